"""Feed storages that hold nothing back, and exporters for a page's nested fields.

Scrapy's own storages would lose their buffers to a kill, and only log a failed write. Here that
ends the crawl.
"""

import io
import json
import sys
from collections.abc import Callable
from pathlib import Path
from typing import IO, Any

from scrapy import Spider, exporters
from scrapy.extensions import feedexport

from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.errors import CrawlError
from topic_crawler.page import DETAILS


class _FeedFile(io.FileIO):
    def __init__(self, place: str | int, mode: str, spider: Spider) -> None:
        super().__init__(place, mode, closefd=isinstance(place, str))
        self._spider, self._has_failed = spider, False
        self._fail: Callable[[CrawlError], None] = wiring_of(spider.crawler).supervisor.fail

    def write(self, data: Any) -> int:
        if not self._has_failed:
            try:
                rest = memoryview(data)
                while rest:
                    rest = rest[super().write(rest) or 0 :]
            except OSError as cause:
                self._has_failed, name = True, self.name if self.closefd else "on standard output"
                error = CrawlError(
                    f"Cannot write the feed {name} ({cause.strerror}), so it is cut short: "
                    "the next run completes it."
                )
                self._fail(error)
                setattr(self._spider, "error", error)  # noqa: B010 - the crawl may have closed by now
        return len(data)


class FileFeedStorage(feedexport.FileFeedStorage):
    """A feed in a local file."""

    def open(self, spider: Spider) -> IO[bytes]:
        Path(self.path).parent.mkdir(parents=True, exist_ok=True)
        return _FeedFile(self.path, self.write_mode, spider)


class StdoutFeedStorage(feedexport.StdoutFeedStorage):
    """A feed on standard output."""

    def open(self, spider: Spider) -> IO[bytes]:
        if sys.stdout is not sys.__stdout__:  # as in a notebook
            return super().open(spider)
        return _FeedFile(self._stdout.fileno(), "wb", spider)

    def store(self, file: IO[bytes]) -> None:
        file.flush()


class XmlItemExporter(exporters.XmlItemExporter):
    """Scrapy would make an element's name of each fact's label, which is crawled text."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name == "facts" and isinstance(value, dict):
            value = [{"label": label, "value": stated} for label, stated in value.items()]
        return super().serialize_field(field, name, value)


class CsvItemExporter(exporters.CsvItemExporter):
    """Scrapy would write posts and facts as Python shows them. They are JSON, as in `export`."""

    def serialize_field(self, field: Any, name: str, value: Any) -> Any:
        if name in DETAILS and isinstance(value, list | dict):
            return json.dumps(value, ensure_ascii=False, default=str) if value else ""
        return super().serialize_field(field, name, value)
