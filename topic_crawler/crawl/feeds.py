"""Feeds on a resume: an overwritten one gets the earlier pages again, and an appended one not."""

import asyncio
import math
import os
import re
import time
from pathlib import Path
from typing import Any
from urllib.parse import urlsplit

from scrapy import Spider
from scrapy.crawler import Crawler
from scrapy.extensions.feedexport import FeedExporter, FeedSlot, apply_uri_params
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from topic_crawler.errors import CrawlError
from topic_crawler.page import Page
from topic_crawler.reasons import Reason
from topic_crawler.store.pages import Pages, standing
from topic_crawler.worker.tasks import StoreCalls

_ALWAYS_OVERWRITE = ("s3", "gs")
_OVERWRITE_BY_DEFAULT = ("ftp", "ftps")
_SCRAPYS_PARAMETERS = {"time": "time", "batch_time": "time", "batch_id": 1}
_BATCH_SIZE = 30  # pages, which are written in one turn of the event loop


def _local(uri: str) -> Path | None:
    if uri == "stdout:" or ("://" in uri and not uri.startswith("file://")):
        return None
    return Path(file_uri_to_path(uri) if uri.startswith("file://") else uri)


def _local_feeds(settings: BaseSettings, spider: Spider) -> dict[Path, dict[str, Any]]:
    """By path. A feed whose parameters come from a function of the user's is left out."""
    parameters = {name: getattr(spider, name) for name in dir(spider)} | _SCRAPYS_PARAMETERS
    feeds = {}
    for uri, options in settings.getdict("FEEDS").items():
        if options.get("uri_params") or settings["FEED_URI_PARAMS"]:
            continue
        try:
            path = _local(apply_uri_params(str(uri), parameters))
        except KeyError as error:
            raise CrawlError(
                f"A feed's name has %({error.args[0]})s, which is no argument."
            ) from None
        if path:
            feeds[path] = options
    return feeds


def prepare_feeds(settings: BaseSettings, spider: Spider) -> None:
    """Scrapy would find an unwritable feed out only at the first page, and crawl on without it."""
    for path, options in _local_feeds(settings, spider).items():
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
            raise CrawlError(f"Cannot write the feed {path}.")
        if not options.get("overwrite") and options.get("format") in ("jsonl", "jsonlines", "jl"):
            _end_last_line(path)


def _end_last_line(path: Path) -> None:
    """A killed run may have left half a line, which must not swallow the next one."""
    if path.is_file() and path.stat().st_size:
        with path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")


def _overwrites(slot: FeedSlot) -> bool:
    scheme, stated = urlsplit(slot.uri).scheme, slot.feed_options.get("overwrite")
    if stated or re.search(r"%\((?:batch_)?time\)", slot.uri_template):  # a new name for each run
        return bool(stated)
    return scheme in _ALWAYS_OVERWRITE or (scheme in _OVERWRITE_BY_DEFAULT and stated is None)


class Refill:
    """Writes what earlier runs delivered into the feeds that this run overwrites.

    Those pages have been through the pipelines, so they go straight to the feeds.
    """

    def __init__(self, crawler: Crawler, pages: Pages, calls: StoreCalls) -> None:
        self._crawler, self._pages, self._calls = crawler, pages, calls
        self._waiting = pages.delivered_numbers() if crawler.settings.getdict("FEEDS") else []
        self._not_kept: list[int] = []
        self._one_at_a_time = asyncio.Lock()

    async def run(self, seconds: float = math.inf) -> None:
        deadline, exporter = time.monotonic() + seconds, self._crawler.get_extension(FeedExporter)
        if not exporter or not any(map(_overwrites, exporter.slots)):
            self._waiting = []
        while exporter and self._waiting and time.monotonic() < deadline:
            async with self._one_at_a_time:
                pages = await self._calls(self._kept, self._waiting[:_BATCH_SIZE])
                del self._waiting[:_BATCH_SIZE]
                self._write(exporter, pages)
            await asyncio.sleep(0)

    async def finish(self, seconds: float) -> int:
        """Adds the pages that have come back on topic. Returns how many there was no time for."""
        async with self._one_at_a_time:
            self._waiting, self._not_kept = self._waiting + self._not_kept, []
        await self.run(seconds)
        return len(self._waiting)

    def _kept(self, numbers: list[int]) -> list[Page]:
        rows = self._pages.by_number(numbers).values()
        self._not_kept += [row.number for row in rows if standing(row) != Reason.ON_TOPIC]
        return self._pages.publish([row for row in rows if standing(row) == Reason.ON_TOPIC])

    def _write(self, exporter: FeedExporter, pages: list[Page]) -> None:
        assert self._crawler.spider is not None
        appended = [slot for slot in exporter.slots if not _overwrites(slot)]
        exporter.slots = list(filter(_overwrites, exporter.slots))
        try:
            for page in pages:
                exporter.item_scraped(page.as_dict(), self._crawler.spider)
        finally:
            exporter.slots += appended
