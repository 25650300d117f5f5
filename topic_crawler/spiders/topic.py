"""The `topic` spider. It only carries things between Scrapy and the frontier."""

import asyncio
from collections.abc import AsyncIterator
from dataclasses import replace
from typing import Any, Self

from scrapy import Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from twisted.python.failure import Failure

from topic_crawler.crawl.assistants import Assistants
from topic_crawler.crawl.feeds import EarlierPage, check_feeds, prepare_feeds
from topic_crawler.crawl.pipelines import PageItem
from topic_crawler.crawl.rendering import configure_browser
from topic_crawler.crawl.report import Report
from topic_crawler.crawl.responses import Moved
from topic_crawler.crawl.run import Run
from topic_crawler.crawl.seen import AlreadyFetched
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.frontier.reading import Fetched, Reading
from topic_crawler.frontier.setup import new_setup
from topic_crawler.frontier.visits import Visit
from topic_crawler.inputs.request import read_request
from topic_crawler.reasons import Reason, Refusal
from topic_crawler.store.pages import KEPT, Page
from topic_crawler.store.records import Kind
from topic_crawler.store.store import Store
from topic_crawler.terminal import say

# Scrapy's users know these settings, so each stands for an argument that was not given.
_SETTINGS = {
    "DEPTH_LIMIT": "max_depth",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_MAXSIZE": "max_bytes",
    "DOWNLOAD_TIMEOUT": "timeout",
    "REDIRECT_MAX_TIMES": "max_redirects",
    "RETRY_TIMES": "retries",
    "URLLENGTH_LIMIT": "max_url_length",
    "USER_AGENT": "user_agent",
}


def _from_settings(settings: BaseSettings) -> dict[str, Any]:
    stated = [
        name
        for name in _SETTINGS
        if (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["default"]
    ]
    return {
        _SETTINGS[name]: settings[name]
        for name in stated
        if name != "DEPTH_LIMIT" or settings.getint(name)
    }


def _open(settings: BaseSettings, arguments: dict[str, Any]) -> Frontier:
    request = read_request(_from_settings(settings) | arguments, say)
    settings.set("DOWNLOAD_DELAY", 0, "cmdline")  # the frontier keeps the delay
    check_feeds(settings)
    new_setup(request)
    if request.arguments.render:
        configure_browser(settings)
    store = Store.open(request.location, create=bool(request.seeds))
    try:
        per_host = settings.getint("CONCURRENT_REQUESTS_PER_DOMAIN")
        frontier = store.db.persist(lambda: Frontier(store, request, per_host))
        if frontier.context.arguments.render and not request.arguments.render:
            configure_browser(settings)
    except BaseException:
        store.db.close()
        raise
    return frontier


class TopicSpider(Spider):
    name = "topic"
    run: Run
    error: CrawlError | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler, *_: Any, **arguments: Any) -> Self:
        """Raises `CrawlError` for bad input, before any feed is opened."""
        assistants = Assistants()
        try:
            frontier = _open(crawler.settings, arguments)
        except BaseException:
            assistants.close()
            raise
        spider = super().from_crawler(crawler)
        spider._begin(Run(frontier, assistants, crawler), prepare_feeds(crawler.settings))
        return spider

    def _begin(self, run: Run, overwrites: bool) -> None:
        self.run, self._overwrites, self._report = run, overwrites, Report(run)
        self._was_judged = run.frontier.context.knowledge is not None
        self.crawler.signals.connect(self._opened, signals.engine_started)

    def _opened(self) -> None:
        self._report.begin()
        self.run.start()

    async def start(self) -> AsyncIterator[Any]:
        """Feeds the pages that are owed: earlier runs', and those that waited for the topic."""
        run = self.run
        try:
            await run.topic_known.wait()
            await self._report.topic()
            earlier = run.frontier.pages_at_start if self._was_judged else 0
            number, last = 0 if self._overwrites else earlier, max(earlier, run.judged_late)
            while batch := await run.call(self._kept, number, last):
                for number, page in batch:
                    yield (EarlierPage if number <= earlier else dict)(page.as_dict())
                await asyncio.sleep(0)  # Scrapy would take all, before it feeds any or downloads
            await asyncio.sleep(0)
        except CrawlError:  # the run meets the same fault, and reports it
            pass
        finally:
            run.backlog_fed.set()

    def _kept(self, after: int, last: int) -> list[tuple[int, Page]]:
        pages = self.run.frontier.store.pages
        rows = pages.where(
            f"number > ? AND number <= ? AND {KEPT} ORDER BY number LIMIT 50", after, last
        )
        return [(row.number, page) for row, page in zip(rows, pages.publish(rows), strict=True)]

    async def parse(self, response: Response, **_: Any) -> PageItem | None:
        visit: Visit = response.meta["visit"]
        self.run.downloaded(visit)
        try:
            if response.status != 304:
                reading = await self._read(visit, response)
                visit.moved_to = reading.page.forward
                if not visit.moved_to:
                    visit.reading = reading
                    return PageItem(visit)
        except Refusal as refusal:
            visit.refusal = refusal
        await self.run.settle(visit)
        return None

    async def _read(self, visit: Visit, response: Response) -> Reading:
        headers = [
            (k.decode("latin-1"), v.decode("latin-1"))
            for k, values in response.headers.items()
            for v in values
        ]
        fetched = Fetched(visit.url, headers, response.body, visit.entry.kind == Kind.LISTING)
        try:
            return await self.run.assistants.read(fetched)
        except Refusal as refusal:
            if refusal.reason != Reason.NEEDS_JAVASCRIPT or not self.run.arguments.render:
                raise
        self.run.window.resumed(visit)
        body = await self.run.renderer.render(response)
        # A shell's validators say nothing of what its scripts fetch, so they are not kept.
        headers = [pair for pair in headers if pair[0].lower() == "x-robots-tag"]
        headers += [
            ("Content-Type", "text/html; charset=utf-8"),
            ("Content-Length", str(len(body))),
        ]
        return await self.run.assistants.read(replace(fetched, headers=headers, body=body))

    async def failed(self, failure: Failure) -> None:
        failed: Any = failure
        visit, error = failed.request.meta["visit"], failure.value
        if isinstance(error, AlreadyFetched):
            visit.moved_to = visit.hops.pop() if visit.hops else visit.url
        elif isinstance(error, Moved):
            visit.moved_to = error.args[0]
        else:
            visit.refusal = (
                error if isinstance(error, Refusal) else Refusal(Reason.BROKEN, repr(error))
            )
        await self.run.settle(visit)

    async def closed(self, reason: str) -> None:
        run = self.run
        await run.close(reason)
        try:
            await run.call(self._report.end, reason)
        except CrawlError as error:
            self.error = error
        self.error = run.error or self.error
        counters = run.frontier.context.counters
        for name in ("pages", "relevant", "waiting"):
            self.crawler.stats.set_value(f"topic/{name}", counters[name])
        run.frontier.store.db.close()
