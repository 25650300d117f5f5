"""A few processes beside the crawl's own, which parse and judge pages, and do the learning."""

import asyncio
import math
import pickle
from collections import deque
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from joblib import cpu_count

from topic_crawler.crawl.processes import Process, learner
from topic_crawler.errors import CrawlError
from topic_crawler.ingest.child_work import Work
from topic_crawler.ingest.comparisons import Comparison
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.parser import ParserOptions
from topic_crawler.ingest.results import Parsed
from topic_crawler.ingest.training_set import TrainingSet
from topic_crawler.ingest.verdicts import edition_of_verdicts
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.crawl_state import Latest

MAX_PROCESSES = 64
_MOST_BY_DEFAULT = 8  # more would outrun the one process that commits
_LEARNER = 0  # only this one loads scikit-learn
_BATCH, _BATCH_BYTES = 16, 4_000_000
_SHORTEST_TIMEOUT = 60.0  # a process's first job also waits for it to load
_TRIES_TO_LEARN = 8
_KILLED = -9  # the status of a process that got SIGKILL
_CRASHED = (EOFError, OSError, pickle.UnpicklingError)


def usable_cores() -> int:
    """It heeds CPU affinity and a container's quota."""
    return int(cpu_count())


@dataclass
class _Job:
    work: Work
    outcome: "asyncio.Future[Any]"
    is_suspect: bool = False  # it was in a batch that failed, and is now tried alone
    was_interrupted: bool = False  # a kill from outside is seldom the page's fault

    @property
    def size(self) -> int:
        return len(self.work.body) if isinstance(self.work, RawResponse) else 0


class ParserPool:
    """A process that crashes or hangs is replaced, and its pages are tried again one by one."""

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
        self._latest: Latest | None = None

    def configure(
        self, options: ParserOptions, timeout: float, latest: Latest | None = None
    ) -> None:
        """Pages are judged by the `latest` state."""
        self._latest = latest
        self._options, self._timeout = pickle.dumps(options), max(timeout, _SHORTEST_TIMEOUT)
        for process in self._all:
            process.unsent = self._options

    async def _ask(self, place: int, job: object) -> Any:
        """It raises nothing but `FetchError`, since a job with no answer would hang the crawl."""
        try:
            return await self._exchange(place, job)
        except FetchError:
            raise
        except Exception as error:
            self._all[place].end()  # half a message may be in its pipe
            raise FetchError(Reason.INTERRUPTED, repr(error)) from error

    async def _exchange(self, place: int, job: object) -> Any:
        """Raises `FetchError` if the process ends, which is then replaced."""
        loop, process = asyncio.get_running_loop(), self._running(place)
        messages = [job]
        state = self._latest() if self._latest and not isinstance(job, TrainingSet) else None
        if state and process.edition != edition_of_verdicts(state):
            messages, process.edition = [state, job], edition_of_verdicts(state)
        answer = loop.run_in_executor(self._threads, process.ask, *messages)
        answer.add_done_callback(lambda _: answer.cancelled() or answer.exception())
        await asyncio.wait([answer], timeout=self._timeout)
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
                try:
                    snapshot: ModelSnapshot = await self._ask(_LEARNER, training_set)
                except FetchError as error:
                    failure = error
                else:
                    self._has_learnt = True
                    return snapshot
        raise CrawlError(
            f"The process that learns the topic keeps ending ({failure}): is there enough memory?"
        )

    async def parse(self, response: RawResponse) -> ParseResult | FetchError:
        outcome: ParseResult | FetchError = await self._do(response)
        return outcome

    async def compare(self, comparisons: Mapping[Parsed, Comparison]) -> None:
        """Gives each result its `difference`."""
        outcomes = await asyncio.gather(*map(self._do, comparisons.values()))
        for (result, comparison), outcome in zip(comparisons.items(), outcomes, strict=True):
            has_failed = isinstance(outcome, FetchError)
            result.difference = (
                comparison.without_responses().difference() if has_failed else outcome
            )

    async def _do(self, work: Work) -> Any:
        job = _Job(work, asyncio.get_running_loop().create_future())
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

    def _next_batch(self) -> list[_Job]:
        """What has piled up goes in one hand-over, as each costs thread switches."""
        jobs = self._jobs
        share = math.ceil(len(jobs) / max(1, len(self._all) - 1))  # so that no process is left idle
        batch = [jobs.popleft()]
        size = batch[0].size
        while len(batch) < min(share, _BATCH) and not (batch[0].is_suspect or jobs[0].is_suspect):
            if (size := size + jobs[0].size) > _BATCH_BYTES:
                break
            batch.append(jobs.popleft())
        return batch

    async def _parse_batch(self, place: int) -> None:
        batch = self._next_batch()
        try:
            outcomes = await self._ask(place, [job.work for job in batch])
        except FetchError as error:
            was_killed = error.reason == Reason.INTERRUPTED
            if len(batch) > 1 or (was_killed and not batch[0].was_interrupted):
                again = (replace(job, is_suspect=True, was_interrupted=was_killed) for job in batch)
                self._jobs.extendleft(again)
                return
            outcomes = [error]
        for job, outcome in zip(batch, outcomes, strict=True):
            if not job.outcome.done():
                job.outcome.set_result(outcome)

    def close(self) -> None:
        for task in self._parsers.values():
            task.cancel()
        for process in self._all:
            process.end()
        self._threads.shutdown()
