"""A few processes beside the crawl's own, which parse responses and do each cycle's learning."""

import asyncio
import math
import pickle
import time
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, replace
from typing import Any

from joblib import cpu_count

from topic_crawler.crawl.processes import Process, learner
from topic_crawler.errors import CrawlError
from topic_crawler.ingest.parser import ParseResult, ParserOptions, RawResponse
from topic_crawler.ingest.training_set import TrainingSet
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.reasons import FetchError, Reason

MAX_PROCESSES = 64
_MOST_BY_DEFAULT = 8  # more would outrun the one process that commits
_LEARNER = 0  # only this one loads scikit-learn
_BATCH = 16
_SHORTEST_TIMEOUT = 60.0  # a process's first job also waits for it to load
_TRIES_TO_LEARN = 8
_KILLED = -9  # the status of a process that got SIGKILL
_CRASHED = (EOFError, OSError, pickle.UnpicklingError)


def usable_cores() -> int:
    """It heeds CPU affinity and a container's quota."""
    return int(cpu_count())


@dataclass
class _Job:
    response: RawResponse
    outcome: "asyncio.Future[ParseResult | FetchError]"
    was_interrupted: bool = False  # a kill from outside is seldom the page's fault


class ParserPool:
    """A page that crashes or hangs the parser costs one process, which is replaced."""

    def __init__(self, count: int = 0, learns: bool = True) -> None:
        """The processes start at once, and load while the crawl does. By default, one to a core."""
        count = count or max(2, min(usable_cores(), _MOST_BY_DEFAULT))
        self.size, self._options, self._timeout = count, b"", _SHORTEST_TIMEOUT
        self._all = [learner()] if learns else []
        self._all += [Process(learns=False) for _ in range(len(self._all), count)]
        self._turns = [asyncio.Lock() for _ in self._all]
        self._threads = ThreadPoolExecutor(count)
        self._parsers: dict[int, asyncio.Task[None]] = {}
        self._jobs: deque[_Job] = deque()
        self._learns, self._has_learnt = learns, False

    def configure(self, options: ParserOptions, timeout: float) -> None:
        self._options, self._timeout = pickle.dumps(options), max(timeout, _SHORTEST_TIMEOUT)
        for process in self._all:
            process.unsent = self._options

    async def _ask(self, place: int, job: object) -> Any:
        """Raises `FetchError` if the process ends, which is then replaced."""
        loop, process = asyncio.get_running_loop(), self._running(place)
        answer = loop.run_in_executor(self._threads, process.ask, job)
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        process.since = time.monotonic()
        while not answer.done() and (left := process.since + self._timeout - time.monotonic()) > 0:
            await asyncio.wait([answer], timeout=left)
        if is_late := not answer.done():
            process.child.kill()
        try:
            return await answer
        except _CRASHED as error:
            self._replace(place)
            if not is_late and process.child.returncode == _KILLED:
                raise FetchError(Reason.INTERRUPTED, "the parser was killed") from error
            cause = "ran out of time" if is_late else "crashed, or ran out of memory"
            raise FetchError(Reason.TOO_COMPLEX, f"the parser {cause}") from error

    def _running(self, place: int) -> Process:
        if self._all[place].child.poll() is not None:
            self._replace(place)
        return self._all[place]

    def _replace(self, place: int) -> None:
        self._all[place].end()
        self._all[place] = Process(self._learns and place == _LEARNER, self._options)

    async def learn(self, training_set: TrainingSet) -> ModelSnapshot:
        async with self._turns[_LEARNER]:
            for _ in range(_TRIES_TO_LEARN):
                with suppress(FetchError):
                    snapshot: ModelSnapshot = await self._ask(_LEARNER, training_set)
                    self._has_learnt = True
                    return snapshot
        raise CrawlError("The process that learns the topic keeps ending: is there enough memory?")

    async def parse(self, response: RawResponse) -> ParseResult | FetchError:
        job = _Job(response, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        for place in reversed(range(len(self._all))):
            # The learner is slower to load, and no seed should wait for it.
            is_loading = self._learns and place == _LEARNER and not self._has_learnt
            is_ready = not is_loading or len(self._all) == 1
            if place not in self._parsers and is_ready:
                self._parsers[place] = asyncio.ensure_future(self._parse_all(place))
                break
        return await job.outcome

    async def _parse_all(self, place: int) -> None:
        while self._jobs:
            async with self._turns[place]:
                if self._jobs:
                    await self._parse_batch(place)
        del self._parsers[place]

    async def _parse_batch(self, place: int) -> None:
        """Hands over what has piled up in one go, as each hand-over costs thread switches."""
        jobs = self._jobs
        share = math.ceil(len(jobs) / max(1, len(self._all) - 1))  # so that no process is left idle
        batch = [jobs.popleft() for _ in range(min(share, _BATCH))]
        process = self._running(place)
        try:
            outcomes = await self._ask(place, [job.response for job in batch])
        except FetchError as error:
            culprit = batch.pop(process.at)
            jobs.extendleft(reversed(batch))
            if error.reason == Reason.INTERRUPTED and not culprit.was_interrupted:
                jobs.appendleft(replace(culprit, was_interrupted=True))
                return
            batch, outcomes = [culprit], [error]
        for job, outcome in zip(batch, outcomes, strict=True):
            if not job.outcome.done():
                job.outcome.set_result(outcome)

    def close(self) -> None:
        for task in self._parsers.values():
            task.cancel()
        for process in self._all:
            process.end()
        self._threads.shutdown()
