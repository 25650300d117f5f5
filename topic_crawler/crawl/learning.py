"""The loops that learn beside a live crawl: fitting the models, rereading, asking the advisor."""

import asyncio
import math
import time
from collections.abc import Callable
from functools import partial

from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.tasks import StoreCalls, in_background, wait_for_event
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.advisor import Advisor, batch_size
from topic_crawler.ingest.advice import Questioner
from topic_crawler.ingest.learner import Learner, LearningTrigger
from topic_crawler.ingest.rereading import Rereader
from topic_crawler.reasons import FetchError
from topic_crawler.store.crawl_state import Latest
from topic_crawler.terminal import say

_MARKS_POLL = 1.0  # seconds; marks and other workers' pages come with no signal
_BETWEEN_STEPS = 0.001  # seconds, in which new leases go out and results are committed
_REREAD_POLL = 1.0  # seconds, in which a new template's editions pile up and are applied as one
_ADVICE_POLL, _IDLE_ADVICE_POLL = 0.02, 0.5  # seconds
_LONGEST_PAUSE = 300.0  # seconds, after failures
# A crawl with no delay could spend its whole budget before a trusted advisor had answered. So once
# it is so many pages ahead, it gives the answer until so many seconds after the question.
_LEAD, _LONGEST_HOLD = 12, 1.5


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
                await wait_for_event(self._news, _MARKS_POLL)

    async def cycle(
        self, trigger: LearningTrigger = LearningTrigger.CRAWLING, seconds: float = math.inf
    ) -> bool:
        """Does whatever is due, and says whether anything was. Steps stop after so many seconds."""
        async with self._one_at_a_time:
            training_set = await self._calls(self._learner.training_set, trigger)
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


class RereadLoop:
    """Has the parser pool read what the rereader hands out."""

    def __init__(self, rereader: Rereader, pool: ParserPool, calls: StoreCalls) -> None:
        self._rereader, self._pool, self._calls = rereader, pool, calls
        self._one_at_a_time = asyncio.Lock()

    async def run(self) -> None:
        while True:
            await asyncio.sleep(_REREAD_POLL)
            await self.catch_up(_REREAD_POLL)

    async def catch_up(self, seconds: float = math.inf) -> None:
        rereader, deadline = self._rereader, time.monotonic() + seconds
        async with self._one_at_a_time:
            while time.monotonic() < deadline and (
                responses := await self._calls(rereader.responses)
            ):
                parsing = map(self._pool.parse, filter(None, responses.values()))
                await self._calls(rereader.apply, responses, await asyncio.gather(*parsing))


class AdvisorLoop:
    """Sends questions to the advisor, and has the crawl wait a little for a trusted one."""

    def __init__(
        self, advisor: Advisor | None, questioner: Questioner, latest: Latest, calls: StoreCalls
    ) -> None:
        self._advisor, self._questioner = advisor, questioner
        self._latest, self._calls = latest, calls
        self._asked_at: tuple[float, int] | None = None  # the time, and the pages so far

    def is_worth_waiting_for(self) -> bool:
        counters = self._latest().counters
        if self._asked_at is None or (counters.graded and not counters.trust):
            return False
        when, pages = self._asked_at
        return counters.pages >= pages + _LEAD and time.monotonic() < when + _LONGEST_HOLD

    async def run(self) -> None:
        failures, idle, told = 0, _ADVICE_POLL, set[str]()
        while advisor := self._advisor:
            await asyncio.sleep(idle)
            pages = self._latest().counters.pages
            if not (asked := await self._calls(self._questioner.ask, batch_size(advisor))):
                idle = (
                    min(1.2 * idle, _IDLE_ADVICE_POLL) if self._latest().snapshot else _ADVICE_POLL
                )
                continue
            idle = _ADVICE_POLL
            self._asked_at = None if failures else (time.monotonic(), pages)
            try:
                answer = await in_background(partial(advisor.grade, asked.topic, asked.questions))
                grades, failures = list(answer), 0
            except Exception as error:
                grades, failures = None, failures + 1
                wait = error.wait if isinstance(error, FetchError) else 0.0
                idle = min(max(wait, 2.0 ** min(failures - 1, 10)), _LONGEST_PAUSE)
                is_known = isinstance(error, FetchError | CrawlError)
                cause = str(error).rstrip(".") if is_known else repr(error)
                # Messages may differ by a request's id, so a failure is known by how it begins.
                if (kind := cause.partition(":")[0].partition("(")[0]) not in told:
                    told.add(kind)
                    say(f"The advisor failed ({cause}). The crawl goes on, and will ask again.")
            await self._calls(self._questioner.record, asked, grades)
            self._asked_at = None
