"""A few processes that read responses beside the crawl's own."""

import asyncio
import os
import pickle
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from pathlib import Path

import topic_crawler
from topic_crawler.frontier.reading import Fetched, Reading
from topic_crawler.reasons import Reason, Refusal

_MOST = 3  # more would outrun the one process that commits


class _Process:
    def __init__(self, recipe: bytes) -> None:
        home = str(Path(topic_crawler.__file__).parent.parent)
        path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "topic_crawler.frontier.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the crawl, which then finishes what it has
        )
        self._unsent = recipe

    def read(self, fetched: Fetched) -> Reading | Refusal:
        assert self.child.stdin and self.child.stdout
        self.child.stdin.write(self._unsent + pickle.dumps(fetched, pickle.HIGHEST_PROTOCOL))
        self.child.stdin.flush()
        self._unsent = b""
        outcome: Reading | Refusal = pickle.load(self.child.stdout)
        return outcome

    def end(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()


class Readers:
    """A page that crashes or hangs the parser costs one process, which is replaced."""

    def __init__(self, recipe: object, timeout: float) -> None:
        self._recipe, self._timeout = pickle.dumps(recipe), max(timeout, 30)
        self._all = [_Process(self._recipe) for _ in range(min(os.cpu_count() or 1, _MOST))]
        self._threads = ThreadPoolExecutor(len(self._all))
        self._idle: asyncio.LifoQueue[int] = asyncio.LifoQueue()
        for place in range(len(self._all)):
            self._idle.put_nowait(place)

    async def read(self, fetched: Fetched) -> Reading:
        place, loop = await self._idle.get(), asyncio.get_running_loop()
        deadline = loop.call_later(self._timeout, self._all[place].child.kill)
        try:
            outcome = await loop.run_in_executor(self._threads, self._all[place].read, fetched)
        except (EOFError, OSError, pickle.UnpicklingError) as error:
            self._all[place].end()
            self._all[place] = _Process(self._recipe)
            raise Refusal(Reason.TOO_COMPLEX, "the parser crashed or ran out of time") from error
        finally:
            deadline.cancel()
            self._idle.put_nowait(place)
        if isinstance(outcome, Refusal):
            raise outcome
        return outcome

    def close(self) -> None:
        for process in self._all:
            process.end()
        self._threads.shutdown()
