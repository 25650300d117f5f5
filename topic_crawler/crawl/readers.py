"""A few processes that read responses beside the crawl's own."""

import asyncio
import os
import pickle
import subprocess
import sys
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from pathlib import Path

import topic_crawler
from topic_crawler.frontier.reading import Fetched, Reading
from topic_crawler.reasons import Reason, Refusal

_MOST = 3  # more would outrun the one process that commits
_BATCH = 8
_SHORTEST_TIMEOUT = 30.0  # a process's first batch also waits for it to load


class _Process:
    def __init__(self, recipe: bytes = b"") -> None:
        home = str(Path(topic_crawler.__file__).parent.parent)
        path = os.pathsep.join(filter(None, (os.environ.get("PYTHONPATH"), home)))
        self.child = subprocess.Popen(
            [sys.executable, "-P", "-m", "topic_crawler.frontier.worker"],
            stdin=subprocess.PIPE,
            stdout=subprocess.PIPE,
            env={**os.environ, "PYTHONPATH": path},
            start_new_session=True,  # Ctrl-C is for the crawl, which then finishes what it has
        )
        self.unsent = recipe

    def read(self, fetched: list[Fetched]) -> list[Reading | Refusal]:
        assert self.child.stdin and self.child.stdout
        self.child.stdin.write(self.unsent + pickle.dumps(fetched, pickle.HIGHEST_PROTOCOL))
        self.child.stdin.flush()
        self.unsent = b""
        outcomes: list[Reading | Refusal] = pickle.load(self.child.stdout)
        return outcomes

    def end(self) -> None:
        self.child.kill()
        with suppress(OSError, ValueError):
            self.child.communicate()


@dataclass
class _Job:
    fetched: Fetched
    outcome: "asyncio.Future[Reading | Refusal]"
    alone: bool = False  # it was in a batch that crashed, so it may be the cause


class Readers:
    """A page that crashes or hangs the parser costs one process, which is replaced."""

    def __init__(self) -> None:
        """The processes start at once, and load while the crawl does."""
        self._recipe, self._timeout = b"", _SHORTEST_TIMEOUT
        self._all = [_Process() for _ in range(min(os.cpu_count() or 1, _MOST))]
        self._threads = ThreadPoolExecutor(len(self._all))
        self._idle = list(range(len(self._all)))
        self._jobs: deque[_Job] = deque()
        self._tasks: set[asyncio.Task[None]] = set()

    def configure(self, recipe: object, timeout: float) -> None:
        self._recipe, self._timeout = pickle.dumps(recipe), max(timeout, _SHORTEST_TIMEOUT)
        for process in self._all:
            process.unsent = self._recipe

    async def read(self, fetched: Fetched) -> Reading:
        job = _Job(fetched, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        if self._idle:
            task = asyncio.ensure_future(self._work(self._idle.pop()))
            self._tasks.add(task)
            task.add_done_callback(self._tasks.discard)
        if isinstance(outcome := await job.outcome, Refusal):
            raise outcome
        return outcome

    async def _work(self, place: int) -> None:
        """Hands over what has piled up in one go, as each hand-over costs thread switches."""
        loop, jobs = asyncio.get_running_loop(), self._jobs
        while jobs:
            size = 1 if jobs[0].alone else min(len(jobs), _BATCH)
            batch, process = [jobs.popleft() for _ in range(size)], self._all[place]
            deadline = loop.call_later(self._timeout, process.child.kill)
            try:
                outcomes = await loop.run_in_executor(self._threads, process.read, [j.fetched for j in batch])
            except (EOFError, OSError, pickle.UnpicklingError):
                process.end()
                self._all[place] = _Process(self._recipe)
                if not batch[0].alone:
                    jobs.extendleft(replace(job, alone=True) for job in batch)
                    continue
                outcomes = [Refusal(Reason.TOO_COMPLEX, "the parser crashed or ran out of time")]
            finally:
                deadline.cancel()
            for job, outcome in zip(batch, outcomes, strict=True):
                job.outcome.set_result(outcome)
        self._idle.append(place)

    def close(self) -> None:
        for process in self._all:
            process.end()
        self._threads.shutdown()
