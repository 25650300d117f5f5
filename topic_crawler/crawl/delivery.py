"""The one way from the store to the user's code, as Scrapy items, and on to the feeds."""

import asyncio
import json
import math
import time
from collections.abc import Awaitable, Iterable
from typing import Any, TypeVar
from urllib.parse import unquote

from itemadapter import ItemAdapter, is_item
from scrapy import Request, signals
from scrapy.core.scraper import Slot
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response
from scrapy.utils.defer import maybe_deferred_to_future
from scrapy.utils.serialize import ScrapyJSONEncoder

from topic_crawler.crawl.feeds import Feeds
from topic_crawler.crawl.tasks import BatchedCall, Interrupter, StoreCalls, Supervisor
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.trained import text_tokens
from topic_crawler.ingest.outbox import Delivery, Offer, Outbox
from topic_crawler.page import DETAILS, Page, changes
from topic_crawler.store.pages import read_user_fields
from topic_crawler.store.records import PageRow

ITEM = "page_item"  # in a request's meta
_GRACE = 5.0  # seconds for the user's code, once the crawl is told to stop
_T = TypeVar("_T")


class PageItem(dict[str, Any]):
    """A stored page's fields, on their way through `parse_page` and the pipelines."""

    def __init__(self, offer: Offer) -> None:
        super().__init__(offer.page.as_dict())
        self.offer = offer
        self.has_reached_pipelines = self.has_failed = False

    def is_rebuilt_as(self, other: Any) -> bool:
        """Whether the user's code has made this other item in its place, as the same URL shows."""
        return is_item(other) and ItemAdapter(other).get("url") == self.offer.page.url

    def take_fields(self, other: Any) -> None:
        fields = ItemAdapter(other).asdict()
        self.clear()
        self.update(fields)

    def delivery(self, output: Any) -> Delivery:
        """`output` is what the last pipeline returned. It is made to agree with what is stored."""
        if not is_item(output):
            return Delivery(self.offer)
        fields = ItemAdapter(output)
        if not (changed := changes(self.offer.page, _plain(fields))):
            return Delivery(self.offer)
        changed = _without_traces(self.offer.page, changed)
        encoded = _Encoder(skipkeys=True).encode(changed)
        stored, as_given = read_user_fields(encoded), json.loads(encoded)
        for name in stored.keys() & fields.keys():
            if stored[name] is None or name in DETAILS or stored[name] != as_given.get(name):
                fields[name] = stored[name]
        return Delivery(self.offer, json.dumps(stored))


def _without_traces(page: Page, changed: dict[str, Any]) -> dict[str, Any]:
    """Whatever else has a word that was taken out of the text goes, such as a description."""
    if "text" not in changed:
        return changed
    taken_out = text_tokens(page.text) - text_tokens(changed["text"])

    def has_trace(*said: str | None) -> bool:
        return not taken_out.isdisjoint(text_tokens(" ".join(filter(None, said))))

    traces: dict[str, Any] = {
        n: None for n in ("author", "description") if has_trace(getattr(page, n))
    }
    if page.posts and not any(has_trace(post["author"], post["text"]) for post in page.posts):
        traces["posts"] = page.posts
    if page.facts:
        traces["facts"] = {k: v for k, v in page.facts.items() if not has_trace(k, v)}
    if page.attachments:
        traces["attachments"] = [url for url in page.attachments if not has_trace(unquote(url))]
    return traces | changed


def _plain(fields: ItemAdapter) -> dict[str, Any]:
    """`asdict` is slow, and needed only for items within the item."""
    values = dict(fields.item) if isinstance(fields.item, dict) else dict(fields)
    others = (value for name, value in values.items() if name not in DETAILS)
    is_flat = all(isinstance(value, str | int | float | None) for value in others)
    return values if is_flat else fields.asdict()


class _Encoder(ScrapyJSONEncoder):
    """As Scrapy's feeds write JSON. What they cannot write is kept as text."""

    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)


class Deliverer:
    """Hands stored pages to Scrapy's scraper, as if each had just been downloaded.

    So they pass the spider middlewares, `parse_page` and the pipelines, with no lease held.
    """

    def __init__(
        self,
        crawler: Crawler,
        outbox: Outbox,
        feeds: Feeds,
        calls: StoreCalls,
        supervisor: Supervisor,
        interrupter: Interrupter,
        deadline: float,
    ) -> None:
        self._crawler, self._outbox, self._calls = crawler, outbox, calls
        self._feeds = feeds
        self._supervisor, self._interruptible, self._deadline = supervisor, interrupter, deadline
        self.offers_unwanted = True  # off-topic pages too, unless a pipeline would only drop them
        self._not_kept: list[int] = []
        self.failed: dict[int, str] = {}  # URLs by number; they would only fail again in this run
        self._under_way: dict[str, PageItem] = {}
        self._one_at_a_time = asyncio.Lock()
        self._record = BatchedCall(calls, outbox.record)
        crawler.signals.connect(self._note_error, signals.spider_error)

    def note_commit(self, rows: Iterable[PageRow]) -> None:
        """New copies are shown to the pipelines once, for the SimHash pipeline to drop."""
        self._not_kept += [
            row.number
            for row in rows
            if self.offers_unwanted or (row.relevant and row.is_duplicate)
        ]

    async def run(self) -> None:
        while True:
            await self.deliver()
            await asyncio.sleep(self._calls.pace.delivery_wait)

    async def deliver(self, at_close: bool = False, seconds: float = math.inf) -> bool:
        """Says whether any page was waiting."""
        async with self._one_at_a_time:
            had_any, deadline = False, time.monotonic() + seconds
            if at_close:
                self._outbox.rewind()
            while time.monotonic() < deadline:
                others, self._not_kept = self._not_kept, []
                offers = await self._calls(self._outbox.take, at_close, others)
                if offers is None or self._slot().closing:
                    break
                wanted = [offer for offer in offers if offer.number not in self.failed]
                await asyncio.gather(*map(self._deliver, wanted))
                await self._supervisor.attempt(self._feeds.confirm_written())
                had_any |= bool(wanted)
            return had_any

    async def finish(self, seconds: float) -> None:
        """The last pages, once the scraper has closed and while the pipelines are still open."""
        self._slot().closing = None  # or each would close it again
        await self.deliver(at_close=True, seconds=seconds)

    def _slot(self) -> Slot:
        assert self._crawler.engine.scraper.slot is not None
        return self._crawler.engine.scraper.slot

    async def _deliver(self, offer: Offer) -> None:
        url, spider = offer.page.url, self._crawler.spider
        item = self._under_way[url] = PageItem(offer)
        meta = {ITEM: item, "depth": offer.page.depth, "verbatim_url": True}
        request = Request(url, getattr(spider, "_deliver"), meta=meta)  # noqa: B009 - ours has it
        content_type = next((v for name, v in offer.headers if name.lower() == "content-type"), "")
        response = HtmlResponse(
            url,
            headers=[(name, value.encode("latin-1")) for name, value in offer.headers],
            body=offer.body,
            encoding=decode(offer.body, content_type)[1] if offer.body else "utf-8",
            request=request,
        )
        scraper = self._crawler.engine.scraper
        await maybe_deferred_to_future(scraper.enqueue_scrape(response, request))
        del self._under_way[url]
        if item.has_failed:  # the next run offers it again
            self.failed[offer.number] = url
        elif not item.has_reached_pipelines:
            await self.record(item, Delivery(item.offer, dropped=True))

    def _note_error(self, response: Response) -> None:
        item = self._under_way.get(getattr(response, "url", ""))
        if item is not None and not item.has_reached_pipelines:
            item.has_failed = True

    def page_of(self, item: Any) -> PageItem | None:
        """A spider middleware may have put an item of its own making in a page's place."""
        if isinstance(item, PageItem):
            return item
        for page in self._under_way.values():
            if not (page.has_reached_pipelines or page.has_failed) and page.is_rebuilt_as(item):
                page.take_fields(item)
                return page
        return None

    async def in_time(self, work: Awaitable[_T]) -> _T:
        """Awaits the user's code, which must hold up neither the crawl nor its stop for ever."""
        async with asyncio.timeout(self._deadline):
            return await self._interruptible(work, _GRACE)

    async def record(self, item: PageItem, delivery: Delivery) -> bool:
        """Commits a delivery with the others of its moment. False if the page is not for a feed."""
        try:
            return item.offer.is_kept and item.offer.number in await self._record(
                item.offer.number, delivery
            )
        except Exception as error:
            self._supervisor.fail(error)
            return False
