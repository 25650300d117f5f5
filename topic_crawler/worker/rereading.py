"""Reads pages again beside a live crawl, once their templates are known."""

import asyncio
import math
import time

from topic_crawler.ingest.rereading import Rereader
from topic_crawler.processes.pool import ParserPool
from topic_crawler.worker.tasks import StoreCalls

_POLL = 1.0  # seconds, in which a new template's editions pile up and are applied as one


class Rereading:
    """Has the parser pool read what the rereader hands out."""

    def __init__(self, rereader: Rereader, pool: ParserPool, calls: StoreCalls) -> None:
        self._rereader, self._pool, self._calls = rereader, pool, calls
        self._one_at_a_time = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_POLL)
            await self.catch_up(_POLL)

    async def catch_up(self, seconds: float = math.inf) -> None:
        rereader, deadline = self._rereader, time.monotonic() + seconds
        async with self._one_at_a_time:
            while time.monotonic() < deadline and (
                responses := await self._calls(rereader.responses)
            ):
                parsing = map(self._pool.parse, filter(None, responses.values()))
                await self._calls(rereader.apply, responses, await asyncio.gather(*parsing))
