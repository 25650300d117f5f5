"""A few processes beside the crawl's own, which read responses and do each cycle's learning."""

import asyncio
import pickle
from collections import deque
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import Any

from topic_crawler.crawl.process import Process, learner
from topic_crawler.frontier.cycles import Lesson
from topic_crawler.frontier.reading import Fetched, Reading
from topic_crawler.rank.knowledge import Knowledge
from topic_crawler.reasons import Reason, Refusal

_COUNT = 2  # more would outrun the one process that commits
_LEARNER = 0  # only this one loads scikit-learn
_BATCH = 16
_SHORTEST_TIMEOUT = 60.0  # a process's first job also waits for it to load
_CRASHED = (EOFError, OSError, pickle.UnpicklingError)


@dataclass
class _Job:
    fetched: Fetched
    outcome: "asyncio.Future[Reading | Refusal]"
    alone: bool = False  # it was in a batch that crashed, so it may be the cause


class Assistants:
    """A page that crashes or hangs the parser costs one process, which is replaced."""

    def __init__(self) -> None:
        """The processes start at once, and load while the crawl does."""
        self._recipe, self._timeout = b"", _SHORTEST_TIMEOUT
        self._all = [learner(), *(Process(learns=False) for _ in range(1, _COUNT))]
        self._turns = [asyncio.Lock() for _ in self._all]
        self._threads = ThreadPoolExecutor(_COUNT)
        self._readers: dict[int, asyncio.Task[None]] = {}
        self._jobs: deque[_Job] = deque()
        self._has_learnt = False

    def configure(self, recipe: object, timeout: float) -> None:
        self._recipe, self._timeout = pickle.dumps(recipe), max(timeout, _SHORTEST_TIMEOUT)
        for process in self._all:
            process.unsent = self._recipe

    async def _ask(self, place: int, job: object) -> Any:
        loop, process = asyncio.get_running_loop(), self._all[place]
        deadline = loop.call_later(self._timeout, process.child.kill)
        try:
            return await loop.run_in_executor(self._threads, process.ask, job)
        except _CRASHED:
            process.end()
            self._all[place] = Process(place == _LEARNER, self._recipe)
            raise
        finally:
            deadline.cancel()

    async def learn(self, lesson: Lesson) -> Knowledge:
        async with self._turns[_LEARNER]:
            try:
                knowledge: Knowledge = await self._ask(_LEARNER, lesson)
            except _CRASHED:  # it may have been killed while idle; a second crash is the lesson's
                knowledge = await self._ask(_LEARNER, lesson)
        self._has_learnt = True
        return knowledge

    async def read(self, fetched: Fetched) -> Reading:
        job = _Job(fetched, asyncio.get_running_loop().create_future())
        self._jobs.append(job)
        for place in reversed(range(_COUNT)):
            # The learner is slower to load, and no seed should wait for it.
            if place not in self._readers and (place != _LEARNER or self._has_learnt):
                self._readers[place] = asyncio.ensure_future(self._read_all(place))
                break
        if isinstance(outcome := await job.outcome, Refusal):
            raise outcome
        return outcome

    async def _read_all(self, place: int) -> None:
        while self._jobs:
            async with self._turns[place]:
                if self._jobs:
                    await self._read_batch(place)
        del self._readers[place]

    async def _read_batch(self, place: int) -> None:
        """Hands over what has piled up in one go, as each hand-over costs thread switches."""
        jobs = self._jobs
        batch = [jobs.popleft() for _ in range(1 if jobs[0].alone else min(len(jobs), _BATCH))]
        try:
            outcomes = await self._ask(place, [job.fetched for job in batch])
        except _CRASHED:
            if not batch[0].alone:
                jobs.extendleft(replace(job, alone=True) for job in batch)
                return
            outcomes = [Refusal(Reason.TOO_COMPLEX, "the parser crashed or ran out of time")]
        for job, outcome in zip(batch, outcomes, strict=True):
            job.outcome.set_result(outcome)

    def close(self) -> None:
        for process in self._all:
            process.end()
        self._threads.shutdown()
