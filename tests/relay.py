"""A loopback relay to a database, which holds each reply back and counts round trips."""

import asyncio
import re
import threading
from contextlib import suppress


class Relay:
    """`url` leads through it. A round trip is a reply that follows a request."""

    def __init__(self, url, delay=0.0):
        self._port, self._delay = int(re.search(r":(\d+)/", url)[1]), delay
        self.round_trips = 0
        loop = asyncio.new_event_loop()
        server = loop.run_until_complete(asyncio.start_server(self._serve, "127.0.0.1", 0))
        self.url = url.replace(f":{self._port}/", f":{server.sockets[0].getsockname()[1]}/")
        threading.Thread(target=loop.run_forever, daemon=True).start()

    async def _serve(self, from_client, to_client):
        from_server, to_server = await asyncio.open_connection("127.0.0.1", self._port)
        has_asked = False

        async def requests():
            nonlocal has_asked
            with suppress(ConnectionError):
                while data := await from_client.read(1 << 20):
                    has_asked = True
                    to_server.write(data)
            to_server.close()

        async def replies():
            nonlocal has_asked
            with suppress(ConnectionError):
                while data := await from_server.read(1 << 20):
                    if has_asked:
                        self.round_trips, has_asked = self.round_trips + 1, False
                        await asyncio.sleep(self._delay)
                    to_client.write(data)
            to_client.close()

        await asyncio.gather(requests(), replies())
