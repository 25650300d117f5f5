"""One crawl of a frozen web, by the same rules as a live one, on a clock of its own."""

import asyncio
import sys
import time
from collections import Counter
from collections.abc import Container, Iterator
from dataclasses import replace

from topic_crawler import urls
from topic_crawler.app.evaluate.webs import NOT_FOUND, Web
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.advisor import Advisor, batch_size
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.loop import fetch_lease
from topic_crawler.fetch.reply import Reply
from topic_crawler.fetch.robots import RobotsPolicy
from topic_crawler.fetch.statuses import Moved, RedirectPolicy
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.frontier.failures import WORTH_A_NEW_RUN
from topic_crawler.frontier.fetched_pages import FetchedPages
from topic_crawler.frontier.frontier import Frontier, most_in_flight
from topic_crawler.frontier.opening import begin_run
from topic_crawler.ingest.advice import Questioner
from topic_crawler.ingest.comparisons import may_be_stored
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.ingest.learner import Learner, LearningTrigger
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.rereading import Rereader
from topic_crawler.ingest.results import (
    Failed,
    FetchResult,
    Redirected,
    already_fetched,
    result_of_page,
)
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import FetchError, Reason, Stop
from topic_crawler.store.records import Kind
from topic_crawler.store.sqlite import SQLite
from topic_crawler.store.store import Store

_REREAD_EVERY = 20  # pages
_FETCH_TIME = 0.02  # seconds, for all that is fetched at once


class _SimulatedTime(SQLite):
    """A store in memory, whose clock moves only when it is told to."""

    def __init__(self) -> None:
        super().__init__(None)
        self.time = time.time()

    def now(self) -> float:
        return self.time


class Replay:
    """Fetches as many pages at once as a live crawl has in flight, and learns between them."""

    def __init__(
        self,
        web: Web,
        job: Job,
        store: Store | None = None,
        advisor: Advisor | None = None,
        hidden: Container[str] = (),
    ) -> None:
        """Without a store, the crawl is held in memory, and keeps a `delay` that the job states.

        Pages with a `hidden` key give 404.
        """
        raw = "all" if store else "none"  # which still keeps those that may be read again
        delay = job.arguments.delay if "delay" in job.stated and not store else 0.0
        arguments = replace(job.arguments, delay=delay, raw=raw, retries=0, max_wait=0.0)
        self._clock = _SimulatedTime()
        self.store, self._began = store or Store(self._clock), self._clock.time
        self._uncommitted: list[FetchResult] = []
        self.tracker = tracker = begin_run(self.store, replace(job, arguments=arguments))
        setup = tracker.latest().setup
        self._web, self._advisor, self._hidden = web, advisor, hidden
        self._parser = Parser(replace(ParserOptions.of(setup), keeps_contexts=True))
        self._frontier = frontier = Frontier(self.store, tracker, most_in_flight(sys.maxsize))
        self._fetched = FetchedPages(self.store.pages, MultiLayerBloomFilter(10_000, 0.01))
        self._ingester = Ingester(self.store, tracker, frontier, self._fetched)
        self.scorer = frontier.admission.scorer
        self._learner = Learner(self.store, tracker, self.scorer, frontier.policy.max_pages)
        self._rereader = Rereader(self.store, setup.arguments, self._ingester.duplicates)
        self._redirects = RedirectPolicy(setup.arguments, tracker.scope)
        self._robots = RobotsPolicy(
            self._download, setup.arguments.user_agent, tracker.scope, HostThrottle(0)
        )

    @property
    def seconds(self) -> float:
        """How long the crawl has taken, if hosts answered at once."""
        return self._clock.time - self._began

    def results(self) -> Iterator[FetchResult]:
        """Crawls to the end, and yields each result before its commit."""
        frontier, reread_at = self._frontier, 0
        with asyncio.Runner() as runner:
            while True:
                if (pages := self.tracker.latest().counters.pages) >= reread_at:
                    reread_at = pages + _REREAD_EVERY
                    self._rereader.reread(self._parser)
                self._learner.catch_up()
                self._consult()
                leases = frontier.lease(most_in_flight(pages), Counter())
                wait = _FETCH_TIME if leases else frontier.stop_or_wait()
                if isinstance(wait, Stop):
                    self.close(wait)
                    return
                self._clock.time += max(wait, _FETCH_TIME)
                for lease in leases:
                    result = runner.get_loop().run_until_complete(self._fetch(lease))
                    lease.crawl_delay = None
                    yield result
                    self._uncommitted.append(result)
                self._commit()

    def _commit(self) -> None:
        results, self._uncommitted = self._uncommitted, []
        for result, comparison in self._ingester.comparisons(may_be_stored(results)).items():
            result.difference = comparison.difference()
        if results:
            self._ingester.complete(results)

    def _consult(self) -> None:
        questioner = Questioner(self.store, self.tracker, self.scorer)
        if (advisor := self._advisor) and (asked := questioner.ask(batch_size(advisor))):
            try:
                grades = list(advisor.grade(asked.topic, asked.questions))
            except Exception as error:  # figures with only some of the advice would mislead
                raise CrawlError(f"The advisor failed: {error}.") from error
            questioner.record(asked, grades)

    def close(self, stop: Stop) -> None:
        """Gives the final verdicts."""
        self._commit()
        self._rereader.reread(self._parser)
        self._learner.catch_up(LearningTrigger.CLOSE)
        self._ingester.choose_copies()
        self._ingester.held_edits.release()
        self._ingester.close()
        self._frontier.release(stop)

    async def _download(self, url: str) -> Reply:
        return NOT_FOUND if urls.key(url) in self._hidden else self._web.reply(url)

    def _is_fetched(self, lease: Lease) -> bool:
        key = urls.key(lease.url)
        return not self._fetched.is_exempt(lease, key) and self._fetched.holds(key)

    async def _fetch(self, lease: Lease) -> FetchResult:
        if lease.refusal:
            return Failed(lease, FetchError(lease.refusal))
        try:
            policies = self._robots, self._redirects
            if await fetch_lease(lease, self._download, *policies, self._is_fetched) is None:
                return already_fetched(lease)
            is_listing = lease.record.kind == Kind.LISTING
            content = self._web.parse(lease.url, self._parser, is_listing, lease.templates)
            return result_of_page(lease, content)
        except Moved as moved:
            return Redirected(lease, moved.target)
        except FetchError as error:  # a frozen web never recovers, so there is nothing to wait for
            may_pass = error.reason in WORTH_A_NEW_RUN
            return Failed(lease, FetchError(Reason.REFUSED, str(error)) if may_pass else error)
