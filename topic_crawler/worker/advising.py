"""Asks the advisor beside a live crawl, one batch at a time."""

import asyncio
import time
from functools import partial

from topic_crawler.errors import CrawlError
from topic_crawler.learning.advice import Questioner
from topic_crawler.reasons import FetchError
from topic_crawler.services.advisor import Advisor, batch_size
from topic_crawler.state.current import Latest
from topic_crawler.terminal import say
from topic_crawler.worker.tasks import StoreCalls, in_background

_POLL, _IDLE_POLL = 0.02, 0.5  # seconds
_LONGEST_PAUSE = 300.0  # seconds, after failures
# A crawl with no delay could spend its whole budget before a trusted advisor had answered. So once
# it is so many pages ahead, it gives the answer until so many seconds after the question.
_LEAD, _LONGEST_HOLD = 12, 1.5


class Consultation:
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
        failures, idle, told = 0, _POLL, set[str]()
        while advisor := self._advisor:
            await asyncio.sleep(idle)
            pages = self._latest().counters.pages
            if not (asked := await self._calls(self._questioner.ask, batch_size(advisor))):
                idle = min(1.2 * idle, _IDLE_POLL) if self._latest().snapshot else _POLL
                continue
            idle = _POLL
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
