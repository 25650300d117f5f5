"""Builds the parts of one run and connects them. Each Scrapy component takes the few it needs."""

import asyncio
import math
import time
from contextlib import suppress
from functools import partial
from typing import Any

from scrapy.crawler import Crawler

from topic_crawler.crawl.advising import Consultation
from topic_crawler.crawl.backlog import Backlog, Outputs
from topic_crawler.crawl.diagnosis import Diagnosis
from topic_crawler.crawl.feeds import Refill
from topic_crawler.crawl.inflight import InFlightLimit
from topic_crawler.crawl.pool import ParserPool
from topic_crawler.crawl.reading import ResponseReader
from topic_crawler.crawl.rendering import Renderer
from topic_crawler.crawl.report import Report
from topic_crawler.crawl.requests import download
from topic_crawler.crawl.seeding import Seeder
from topic_crawler.crawl.tasks import Interrupter, StoreCalls, Supervisor
from topic_crawler.crawl.trainer import Trainer
from topic_crawler.crawl.writer import Writer
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.frontier import Frontier, Stop
from topic_crawler.frontier.rereading import Rereader
from topic_crawler.learning.cycles import Learner, Occasion
from topic_crawler.services.advisor import Advisor

_UNLIMITED_DOWNLOADS = 1000
_MOST_AHEAD = 12
_AFTER_A_SIGNAL = 1.5  # seconds each for judging all pages again, delivering, and refilling a feed


def wiring_of(crawler: Crawler) -> "Wiring":
    if not isinstance(wiring := getattr(crawler.spider, "_wiring", None), Wiring):
        raise CrawlError("This component works only with a TopicSpider.")
    return wiring


class Wiring:
    def __init__(
        self,
        crawler: Crawler,
        context: Context,
        pool: ParserPool,
        outputs: Outputs | None,
        advisor: Advisor | None,
    ) -> None:
        settings, store, arguments = crawler.settings, context.store, context.arguments
        self._crawler, self._pool, self.context = crawler, pool, context
        pool.configure(context.setup.parser_options(bool(outputs)), arguments.timeout)
        self.calls = calls = StoreCalls(store.db)
        self.supervisor = supervisor = Supervisor(on_failure=self._abort)
        self.throttle = HostThrottle(arguments.delay, arguments.domain_hosts)
        self.interrupter = interrupter = Interrupter()

        # Hits are confirmed in the store, so a loose filter loses nothing.
        bloom = MultiLayerBloomFilter(
            capacity=settings.getint("BLOOM_CAPACITY", 100_000),
            error_rate=settings.getfloat("BLOOM_ERROR_RATE", 0.01),
        )
        per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        self.frontier = frontier = Frontier(context, bloom, per_host)
        self.diagnosis = Diagnosis(
            context=context,
            calls=calls,
            policy=frontier.policy,
            download=partial(download, crawler),
            parse=lambda raw: interrupter(pool.parse(raw)),
        )
        downloads = settings.getint("CONCURRENT_REQUESTS") or _UNLIMITED_DOWNLOADS
        ahead = min(1 + downloads // 4, _MOST_AHEAD) if store.db.shared else 0
        self.in_flight = in_flight = InFlightLimit(downloads, ahead)

        self._renderer = Renderer(crawler, arguments, context.scope)
        self.reader = ResponseReader(pool, self._renderer, context, in_flight, interrupter)
        learner = Learner(context, frontier.policy.max_pages)
        self._trainer = Trainer(learner, pool, calls, on_model=in_flight.changed.set)
        self.writer = Writer(
            frontier, calls, supervisor, in_flight, self.throttle, self._trainer.note_commit
        )
        self.backlog = Backlog(crawler, frontier, context, calls, supervisor, outputs)
        self.consultation = Consultation(advisor, context, calls)
        self._seeder = Seeder(frontier, context, calls)
        self._refill = Refill(crawler, store.pages, calls)
        self._report = Report(context, calls, self.writer)
        self._is_closing = False
        self._closing: asyncio.Future[Any] | None = None

    def start(self) -> None:
        self._report.begin()
        for loop in (self._trainer, self._refill, self.backlog, self.consultation, self._report):
            self.supervisor.spawn(loop.run())
        self.supervisor.spawn(self._seeder.start())

    def _abort(self) -> None:
        engine = self._crawler.engine
        self.interrupter.interrupt()
        if engine.spider and not self._is_closing:
            self._closing = asyncio.ensure_future(engine.close_spider_async(reason=str(Stop.FAULT)))

    async def catch_up(self) -> bool:
        """When there is nothing to fetch: learns and delivers, and says whether it had to."""
        if await self._trainer.cycle():
            return True
        # Seeds may yet stand in for sitemaps, or examples arrive; else these verdicts are final.
        if not isinstance(outlook := await self.calls(self.frontier.outlook), Stop):
            return True
        if outlook != Stop.BUDGET and await self._seeder.search():
            return True
        await self._reread(math.inf)
        has_learnt = await self._trainer.cycle(Occasion.CLOSE)
        return await self.backlog.deliver(at_close=True) or has_learnt

    async def _reread(self, seconds: float) -> None:
        """Takes the site's boilerplate out of the pages that came before it was known."""
        rereader, deadline = (
            Rereader(self.context, self.frontier.duplicates),
            time.monotonic() + seconds,
        )
        while time.monotonic() < deadline and (responses := await self.calls(rereader.responses)):
            outcomes = await asyncio.gather(
                *map(self._pool.parse, filter(None, responses.values()))
            )
            await self.calls(rereader.apply, responses, outcomes)

    async def finish(self) -> None:
        """Gives the feeds all that they are owed."""

        async def last_work() -> None:
            await self.writer.flush()
            seconds = math.inf if self._crawler.crawling else _AFTER_A_SIGNAL
            await self._reread(seconds if self._crawler.crawling else 0)
            await self._trainer.cycle(Occasion.CLOSE, seconds)
            await self.backlog.deliver(at_close=True, seconds=seconds)
            await self._report.tell_topic()
            self._report.missing_from_feed = await self._refill.finish(seconds)

        self.context.store.db.patient = False
        if self.supervisor.error is None:
            await self.supervisor.attempt(last_work())

    async def close(self, reason: str) -> None:
        """Raises `CrawlError` if the run has failed."""
        self._is_closing = True
        await self.supervisor.close()
        await self._renderer.close()
        self._pool.close()
        try:
            if self.supervisor.error:
                # A store that has failed recovers its leases by itself.
                with suppress(CrawlError):
                    await self.calls(self.frontier.release, Stop.FAULT)
                self._report.failed()
                raise self.supervisor.error
            await self.calls(self.frontier.release, reason)
            await self.calls(self._report.end, reason, self.diagnosis.outage)
        finally:
            for name in ("pages", "relevant", "waiting"):
                self._crawler.stats.set_value(f"topic/{name}", self.context.counters[name])
            self.calls.close()
