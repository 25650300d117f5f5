"""Delivers stored pages that proved on topic after their commit, as if they had just arrived."""

import asyncio
import math
import time
from collections.abc import AsyncIterator, Callable
from typing import Any

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from twisted.python.failure import Failure

from topic_crawler.crawl.items import PageItem
from topic_crawler.crawl.tasks import Pooled, StoreCalls, Supervisor
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.frontier.results import Delivery
from topic_crawler.frontier.verdicts import doubtful_range

_AT_ONCE = 50
_POLL, _SHARED_POLL = 0.25, 1.0  # seconds
Outputs = Callable[[Response, PageItem], AsyncIterator[Any]]


class Backlog:
    def __init__(
        self,
        crawler: Crawler,
        frontier: Frontier,
        context: Context,
        calls: StoreCalls,
        supervisor: Supervisor,
        outputs: Outputs | None,
    ) -> None:
        """`outputs` runs the user's `parse_page`, if there is one."""
        self._crawler, self._context = crawler, context
        self._calls, self._supervisor, self._outputs = calls, supervisor, outputs
        self._cursor = 0, 0  # the revision and number of the last page looked at
        self._skipped: set[str] = set()
        self._one_at_a_time = asyncio.Lock()
        self._record = Pooled(calls, frontier.record_deliveries)

    def skip(self, url: str) -> None:
        """The user's code has failed on this page, and would only fail again in this run."""
        self._skipped.add(url)

    async def run(self) -> None:
        while True:
            await self.deliver()
            await asyncio.sleep(_SHARED_POLL if self._calls.is_shared else _POLL)

    async def deliver(self, at_close: bool = False, seconds: float = math.inf) -> bool:
        """Says whether any page was waiting. Doubtful ones wait for the close."""
        async with self._one_at_a_time:
            had_any, deadline = False, time.monotonic() + seconds
            if at_close:
                self._cursor = 0, 0
            while (
                self._context.snapshot
                and time.monotonic() < deadline
                and (pages := await self._calls(self._next_pages, at_close))
            ):
                wanted = [pair for pair in pages if pair[1].page.url not in self._skipped]
                await asyncio.gather(*(self._deliver(*pair) for pair in wanted))
                had_any |= bool(wanted)
            return had_any

    def _next_pages(self, at_close: bool) -> list[tuple[Response, PageItem]]:
        if not self._context.is_judged:
            return []
        store = self._context.store.pages
        least = 0.0 if at_close else doubtful_range(self._context)[1]
        if not (rows := store.undelivered(*self._cursor, least, _AT_ONCE)):
            return []
        pages: list[tuple[Response, PageItem]] = []
        for row, page in zip(rows, store.publish(rows), strict=True):
            headers, body = (self._outputs and store.response(row.number)) or ([], b"")
            raw = [(name, value.encode("latin-1")) for name, value in headers]
            request = Request(row.url, meta={"verbatim_url": True})
            response = HtmlResponse(row.url, headers=raw, body=body, request=request)
            pages.append((response, PageItem(page, row.number)))
        self._cursor = rows[-1].revision, rows[-1].number
        return pages

    async def _deliver(self, response: Response, item: PageItem) -> None:
        engine = self._crawler.engine
        if self._outputs is None:
            await self._process(item, response)
            return
        try:
            async for output in self._outputs(response, item):
                if isinstance(output, Request):
                    engine.crawl(output)
                else:
                    await self._process(output, response)
        except Exception:
            assert response.request is not None
            failure = Failure()  # type: ignore[no-untyped-call]
            engine.scraper.handle_spider_error(failure, response.request, response)

    async def _process(self, item: Any, response: Response) -> None:
        scraper = self._crawler.engine.scraper
        await scraper.start_itemproc_async(item, response=response)
        # A closing scraper waits for its items, but looks again only when a response is done.
        if scraper.slot and scraper.slot.closing and not scraper.slot.closing.called:
            scraper._check_if_closing()

    async def record(self, number: int, delivery: Delivery) -> bool:
        """Commits a delivery with the others of its moment. False if another worker was first."""
        try:
            return number in await self._record(number, delivery)
        except Exception as error:
            self._supervisor.fail(error)
            return False
