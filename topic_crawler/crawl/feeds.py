"""Keeps Scrapy's feeds in step with the store, over resumes and kills."""

import asyncio
import inspect
import math
import re
import time
from collections.abc import Callable, Sequence
from typing import Any
from urllib.parse import urlsplit

from scrapy import signals
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import (
    BlockingFeedStorage,
    FeedExporter,
    FeedSlot,
    FileFeedStorage,
    StdoutFeedStorage,
)

from topic_crawler.crawl.feed_files import local_path, tail
from topic_crawler.crawl.tasks import StoreCalls, Supervisor
from topic_crawler.page import STANDARD_FIELDS, Page
from topic_crawler.reasons import Reason
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.pages import page_state
from topic_crawler.store.store import Store

_ALWAYS_OVERWRITE = ("s3", "gs")
_OVERWRITE_BY_DEFAULT = ("ftp", "ftps")
_BATCH_SIZE = 30  # pages, which are written in one turn of the event loop
_PAGE_FIELDS = frozenset(STANDARD_FIELDS)


def _overwrites(slot: FeedSlot) -> bool:
    scheme, stated = urlsplit(slot.uri).scheme, slot.feed_options.get("overwrite")
    if stated or re.search(r"%\((?:batch_)?time\)", slot.uri_template):  # a new name for each run
        return bool(stated)
    return scheme in _ALWAYS_OVERWRITE or (scheme in _OVERWRITE_BY_DEFAULT and stated is None)


def _is_written_at_once(slot: FeedSlot) -> bool:
    is_local = isinstance(slot.storage, FileFeedStorage | StdoutFeedStorage)
    return is_local and "postprocessing" not in slot.feed_options


def _can_start_again(slot: FeedSlot) -> bool:
    if not _overwrites(slot) or slot.feed_options["batch_item_count"]:
        return False
    if isinstance(slot.storage, FileFeedStorage):
        return (path := local_path(slot.uri)) is not None and path.is_file()
    return isinstance(slot.storage, BlockingFeedStorage)


def _started_again(slot: FeedSlot) -> FeedSlot:
    slot.finish_exporting()
    for file in filter(None, (slot.file, getattr(slot.file, "file", None))):
        file.close()  # a postprocessor first, and then the file under it
    fresh = FeedSlot(
        **{name: getattr(slot, name) for name in inspect.signature(FeedSlot).parameters}
    )
    fresh.start_exporting()
    fresh.store_empty = True
    return fresh


class Feeds:
    """Writes stored pages, which have been through the pipelines, straight to the feeds.

    An overwritten feed gets what earlier runs delivered, and at the end is written anew by the
    final verdicts. An appended feed gets the pages that a killed run did not confirm.
    """

    def __init__(
        self,
        crawler: Crawler,
        store: Store,
        location: str,
        policy: LeasePolicy,
        calls: StoreCalls,
        supervisor: Supervisor,
    ) -> None:
        self._crawler, self._store, self._location = crawler, store, location
        self._policy, self._calls, self._supervisor = policy, calls, supervisor
        has_feeds = bool(crawler.settings.getdict("FEEDS"))
        self._earlier = store.pages.delivered_numbers() if has_feeds else []
        self._offered = set(self._earlier)  # to the overwritten feeds
        self._not_kept: list[int] = []
        self._unconfirmed: list[int] = []
        self._holds_only_pages = True
        self._one_at_a_time = asyncio.Lock()
        crawler.signals.connect(self._confirm_stored, signals.feed_exporter_closed)

    def _slots(self, wanted: Callable[[FeedSlot], bool]) -> list[FeedSlot]:
        exporter = self._crawler.get_extension(FeedExporter)
        return list(filter(wanted, exporter.slots)) if exporter else []

    def appended(self) -> list[FeedSlot]:
        return self._slots(lambda slot: not _overwrites(slot))

    def note_item(self, item: Any, number: int | None) -> None:
        """For each item on its way to the feeds. `number` is its page's, if it is a page."""
        is_whole = isinstance(item, dict) and item.keys() >= _PAGE_FIELDS
        self._holds_only_pages &= number is not None and is_whole
        if number is not None:
            self._offered.add(number)
            self._unconfirmed.append(number)

    async def run(self) -> None:
        await self._repeat_unconfirmed()
        await self._refill(math.inf)

    async def finish(self, seconds: float) -> int:
        """Returns how many earlier pages there was no time for."""
        await self._repeat_unconfirmed()
        async with self._one_at_a_time:  # some may have come back on topic
            self._earlier, self._not_kept = self._earlier + self._not_kept, []
        await self._refill(seconds)
        if seconds == math.inf and self._holds_only_pages:  # or the store could not restore it
            await self._write_anew()
        return len(self._earlier)

    async def _refill(self, seconds: float) -> None:
        deadline = time.monotonic() + seconds
        if not self._slots(_overwrites):
            self._earlier = []
        while self._earlier and time.monotonic() < deadline:
            async with self._one_at_a_time:
                numbers = self._earlier[:_BATCH_SIZE]
                kept = await self._calls(self._kept, numbers)
                del self._earlier[:_BATCH_SIZE]
                self._not_kept += [number for number in numbers if number not in kept]
                self._write(self._slots(_overwrites), list(kept.values()))
            await asyncio.sleep(0)

    async def _write_anew(self) -> None:
        if not (exporter := self._crawler.get_extension(FeedExporter)):
            return
        if not any(map(_can_start_again, exporter.slots)):
            return
        numbers = await self._calls(self._final_numbers)
        exporter.slots = [_started_again(s) if _can_start_again(s) else s for s in exporter.slots]
        for start in range(0, len(numbers), _BATCH_SIZE):
            kept = await self._calls(self._kept, numbers[start : start + _BATCH_SIZE])
            self._write(self._slots(_can_start_again), list(kept.values()))

    def _final_numbers(self) -> list[int]:
        """Another copy may have taken a page's place. What other workers delivered is theirs."""
        pages, offered = self._store.pages, sorted(self._offered)
        if not self._store.db.shared:
            return sorted(pages.kept_numbers())
        return sorted(
            {*offered, *(row.cluster for rows in pages.in_order(offered) for row in rows)}
        )

    async def _repeat_unconfirmed(self) -> None:
        if not self.appended():
            return
        async with self._one_at_a_time:
            stored = await self._calls(self._store.pages.unconfirmed_numbers)
            left = set(stored).difference(self._unconfirmed)
            numbers = sorted(await self._calls(self._store.claims.take, self._policy, left))
            tails = {slot.uri_template: tail(slot.uri) for slot in self.appended() if numbers}
            for start in range(0, len(numbers), _BATCH_SIZE):
                kept = await self._calls(self._kept, numbers[start : start + _BATCH_SIZE])
                for slot in self.appended():
                    written = tails[slot.uri_template]
                    self._write(
                        [slot], [page for page in kept.values() if not _is_in(page, written)]
                    )
                self._unconfirmed += kept
        await self.confirm_written()

    async def confirm_written(self) -> None:
        """Call it when no item is on its way. A feed that is stored at the end must wait."""
        if not (appended := self.appended()):
            self._unconfirmed = []
        elif self._unconfirmed and all(map(_is_written_at_once, appended)):
            numbers, self._unconfirmed = self._unconfirmed, []
            if self._supervisor.error is None:
                await self._calls(self._store.pages.confirm_delivery, numbers)

    def _confirm_stored(self) -> None:
        stats = self._crawler.stats.get_stats()
        has_failed = any(name.startswith("feedexport/failed") for name in stats)
        if self._unconfirmed and self.appended() and not (has_failed or self._supervisor.error):
            with Store.open(self._location) as store:  # the run's own connection has closed
                store.pages.confirm_delivery(self._unconfirmed)

    def _kept(self, numbers: Sequence[int]) -> dict[int, Page]:
        rows = self._store.pages.by_number(numbers).values()
        kept = [row for row in rows if page_state(row) == Reason.ON_TOPIC]
        return dict(zip((row.number for row in kept), self._store.pages.publish(kept), strict=True))

    def _write(self, slots: list[FeedSlot], pages: list[Page]) -> None:
        """The exporter writes to all of its slots, so the others are taken out meanwhile."""
        exporter, spider = self._crawler.get_extension(FeedExporter), self._crawler.spider
        assert exporter is not None and spider is not None
        others = [slot for slot in exporter.slots if slot not in slots]
        exporter.slots = slots
        try:
            for page in pages:
                exporter.item_scraped(page.as_dict(), spider)
        finally:
            exporter.slots += others


def _is_in(page: Page, written: bytes) -> bool:
    return page.id.encode() in written and page.fetched_at.encode() in written
