"""The learning cycles of a live crawl: the fit in a child process, the rest in short steps."""

import asyncio
import math
import time
from collections.abc import Callable

from topic_crawler.learning.cycles import Learner, Occasion
from topic_crawler.processes.pool import ParserPool
from topic_crawler.worker.tasks import StoreCalls, wait_for_event

_POLL = 1.0  # seconds; marks and other workers' pages come with no signal
_BETWEEN_STEPS = 0.001  # seconds, in which new leases go out and results are committed


class Trainer:
    """Runs the learner whenever pages have been committed."""

    def __init__(
        self, learner: Learner, pool: ParserPool, calls: StoreCalls, on_model: Callable[[], None]
    ) -> None:
        self._learner, self._pool, self._calls, self._on_model = learner, pool, calls, on_model
        self._news = asyncio.Event()
        self._one_at_a_time = asyncio.Lock()
        self._commits = self._commits_seen = 0

    def note_commit(self) -> None:
        self._commits += 1
        self._news.set()

    def is_behind(self) -> bool:
        """Whether pages have been committed that may yet change the order of the links."""
        return self._commits_seen < self._commits

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_BETWEEN_STEPS)
            commits = self._commits
            has_worked = await self.cycle()
            self._commits_seen = commits
            if not has_worked:
                await wait_for_event(self._news, _POLL)

    async def cycle(
        self, occasion: Occasion = Occasion.CRAWLING, seconds: float = math.inf
    ) -> bool:
        """Does whatever is due, and says whether anything was. Steps stop after so many seconds."""
        async with self._one_at_a_time:
            training_set = await self._calls(self._learner.training_set, occasion)
            if training_set:
                snapshot = await self._pool.learn(training_set)
                await self._calls(self._learner.adopt, training_set, snapshot)
            has_worked, deadline = bool(training_set), time.monotonic() + seconds
            while time.monotonic() < deadline and await self._calls(self._learner.step):
                has_worked = True
                await asyncio.sleep(_BETWEEN_STEPS)
            if has_worked:
                self._on_model()
            return has_worked
