"""Builds the parts of one run and connects them. Each Scrapy component takes the few it needs."""

import asyncio
import math
from contextlib import suppress
from dataclasses import replace
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from topic_crawler.crawl.delivery import Deliverer
from topic_crawler.crawl.diagnosis import Diagnosis
from topic_crawler.crawl.feeds import Feeds
from topic_crawler.crawl.in_flight import InFlightLimit
from topic_crawler.crawl.learning import AdvisorLoop, RereadLoop, Trainer
from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.rendering import Renderer
from topic_crawler.crawl.report import Report
from topic_crawler.crawl.requests import download
from topic_crawler.crawl.response_reader import ResponseReader
from topic_crawler.crawl.seeding import Seeder
from topic_crawler.crawl.tasks import Interrupter, StoreCalls, Supervisor
from topic_crawler.crawl.writer import Writer
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.errors import CrawlError, Interrupted
from topic_crawler.fetch.advisor import Advisor
from topic_crawler.fetch.client import most_downloads
from topic_crawler.fetch.headers import RequestHeaders
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.frontier.fetched_pages import FetchedPages
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.ingest.advice import Questioner
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.ingest.learner import Learner, LearningTrigger
from topic_crawler.ingest.outbox import Outbox
from topic_crawler.ingest.parser import ParserOptions
from topic_crawler.ingest.rereading import Rereader
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import Stop
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.database import StoreDown
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store
from topic_crawler.terminal import count

_UNLIMITED_DOWNLOADS = 1000
_STOP_POLL = 0.1  # seconds
_SHUTDOWN_SECONDS = 1.5  # each for judging all pages again, delivering, and refilling a feed


def wiring_of(crawler: Crawler) -> "Wiring":
    if not isinstance(wiring := getattr(crawler.spider, "_wiring", None), Wiring):
        raise CrawlError("This component works only with a TopicSpider.")
    return wiring


class Wiring:
    """Builds a run's parts, from which each component's `from_crawler` takes those it needs."""

    def __init__(
        self,
        crawler: Crawler,
        store: Store,
        tracker: StateTracker,
        pool: ParserPool,
        advisor: Advisor | None,
        job: Job,
        needs_responses: bool,
    ) -> None:
        """`needs_responses` says whether the user's code may read a page's response."""
        settings, latest = crawler.settings, tracker.latest
        self._crawler, self._pool, self.store, self.tracker = crawler, pool, store, tracker
        self.arguments = arguments = latest().arguments
        self._parser_options = ParserOptions.of(latest().setup, needs_responses)
        default_headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
        self.headers = RequestHeaders(default_headers, arguments, job.logins, tracker.scope)
        self.calls = calls = StoreCalls(store.db)
        self.supervisor = supervisor = Supervisor(on_failure=self._abort)
        self.throttle = HostThrottle(arguments.delay, arguments.domain_hosts)
        self.interrupter = interrupter = Interrupter()

        # Hits are confirmed in the store, so a loose filter loses nothing.
        bloom = MultiLayerBloomFilter(
            capacity=settings.getint("BLOOM_CAPACITY", 100_000),
            error_rate=settings.getfloat("BLOOM_ERROR_RATE", 0.01),
        )
        self.fetched = FetchedPages(store.pages, bloom)
        per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        self.frontier = frontier = Frontier(store, tracker, per_host)
        policy, scorer = frontier.policy, frontier.admission.scorer
        self.ingester = Ingester(store, tracker, frontier, self.fetched)
        self.ingester.duplicates.is_enabled = False  # until its pipeline is installed
        self.diagnosis = Diagnosis(
            store=store,
            latest=latest,
            calls=calls,
            policy=policy,
            download=partial(download, crawler),
            parse=lambda raw: interrupter(pool.parse(raw)),
        )
        downloads = settings.getint("CONCURRENT_REQUESTS") or _UNLIMITED_DOWNLOADS
        downloads = min(downloads, most_downloads())
        self.in_flight = in_flight = InFlightLimit(downloads, calls.pace)

        self._renderer = Renderer(crawler, arguments, tracker.scope)
        self.reader = ResponseReader(pool, self._renderer, arguments.render, in_flight, interrupter)
        learner = Learner(store, tracker, scorer, policy.max_pages)
        self.trainer = Trainer(learner, pool, calls, on_model=in_flight.changed.set)
        self.writer = Writer(
            self.ingester, pool, calls, supervisor, in_flight, self.throttle, self._note_commit
        )
        self._outbox = Outbox(store, tracker, policy, needs_responses)
        self.feeds = Feeds(crawler, store, job.location, policy, calls, supervisor)
        self.deliverer = Deliverer(
            crawler, self._outbox, self.feeds, calls, supervisor, interrupter, arguments.deadline
        )
        self.advisor_loop = AdvisorLoop(advisor, Questioner(store, tracker, scorer), latest, calls)
        rereader = Rereader(store, arguments, self.ingester.duplicates)
        self._rereading = RereadLoop(rereader, pool, calls)
        self._seeder = Seeder(store, frontier, latest, calls)
        self._report = Report(store, latest, calls, self.writer)
        self._is_closing = self._is_told_to_stop = False
        self._closing: asyncio.Future[Any] | None = None

    def _note_commit(self, rows: list[PageRow]) -> None:
        self.trainer.note_commit()
        self.deliverer.note_commit(rows)

    def start(self) -> None:
        options = self._parser_options
        if self.deliverer.offers_unwanted:  # then the pipelines read every page
            options = replace(options, may_defer_markdown=False)
        self._pool.configure(options, self.arguments.timeout, self.tracker.latest)
        pages = self.tracker.latest().counters.pages
        self._report.begin(self.frontier.wait_policy.longest_time(pages))
        self._outbox.needs_confirmation = bool(self.feeds.appended())
        loops = self.trainer, self._rereading, self.feeds, self.deliverer, self.advisor_loop
        for loop in (*loops, self._report):
            self.supervisor.spawn(loop.run())
        self.supervisor.spawn(self._seeder.start())
        self.supervisor.spawn(self._watch_for_stop())

    async def _watch_for_stop(self) -> None:
        """Scrapy signals a stop only once its downloads and callbacks have ended."""
        while self._crawler.crawling:
            await asyncio.sleep(_STOP_POLL)
        self.store.db.waits_out_outages, self._is_told_to_stop = False, True
        self.interrupter.interrupt()

    def _abort(self) -> None:
        engine = self._crawler.engine
        self.interrupter.interrupt()
        if engine.spider and not self._is_closing:
            self._closing = asyncio.ensure_future(engine.close_spider_async(reason=str(Stop.FAULT)))

    async def catch_up(self) -> bool:
        """When there is nothing to fetch: learns and delivers, and says whether it had to."""
        if await self.trainer.cycle():
            return True
        # Seeds may yet stand in for sitemaps, or examples arrive; else these verdicts are final.
        if not isinstance(outlook := await self.calls(self.frontier.stop_or_wait), Stop):
            return True
        if outlook != Stop.BUDGET and await self._seeder.search():
            return True
        if await self.calls(self.ingester.held_edits.ask_for_evidence):
            return True
        await self._rereading.catch_up()
        if await self.trainer.cycle(LearningTrigger.CLOSE):
            return True
        return await self.deliverer.deliver(at_close=True)

    async def finish(self) -> None:
        """Makes the verdicts final, and completes the feeds."""

        async def last_work() -> None:
            await self.writer.flush()
            seconds = math.inf if self._crawler.crawling else _SHUTDOWN_SECONDS
            await self._rereading.catch_up(seconds)
            await self.trainer.cycle(LearningTrigger.CLOSE, seconds)
            await self._rereading.catch_up(seconds)  # the pages that have turned out to be on topic
            await self.calls(self.ingester.choose_copies)
            await self.deliverer.finish(seconds)
            await self.calls(self.ingester.held_edits.release)
            await self._report.tell_topic()
            self._report.missing_from_feed = await self.feeds.finish(seconds)

        self.store.db.waits_out_outages = False
        if self.supervisor.error is None:
            await self.supervisor.attempt(last_work())

    async def close(self, reason: str) -> None:
        """Raises `CrawlError` if the run has failed."""
        self._is_closing = True
        self._is_told_to_stop |= reason == "shutdown"
        await self.supervisor.close()
        await self._renderer.close()
        self._pool.close()
        try:
            await self._end_run(reason)
        except StoreDown as error:
            if self._is_told_to_stop:
                raise Interrupted(f"{error} Run the same command to resume.") from error
            raise
        finally:
            for name in ("pages", "relevant", "waiting"):
                self._crawler.stats.set_value(
                    f"topic/{name}", getattr(self.tracker.latest().counters, name)
                )
            self.calls.close()

    async def _end_run(self, reason: str) -> None:
        if self.supervisor.error:
            # A store that has failed recovers its leases by itself.
            with suppress(CrawlError):
                await self.calls(self.frontier.release, Stop.FAULT)
            if not (self._is_told_to_stop and isinstance(self.supervisor.error, StoreDown)):
                self._report.failed()
            raise self.supervisor.error
        await self.calls(self.ingester.close)
        await self.calls(self.frontier.release, reason)
        await self.calls(self._report.end, reason, self.diagnosis.outage)
        if (failed := list(self.deliverer.failed.values())) and reason != "shutdown":
            raise CrawlError(
                f"Your code failed on {count(len(failed), 'page')}, such as {failed[0]}. What it "
                "has not passed is not kept, and the next run offers it again."
            )
