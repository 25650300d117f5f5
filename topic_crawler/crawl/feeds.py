"""Feeds on a resume: an overwritten one gets the earlier pages again, and an appended one not."""

import os
from pathlib import Path
from typing import Any

from scrapy.extensions.feedexport import ItemFilter
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from topic_crawler.errors import CrawlError


class EarlierPage(dict[str, Any]):
    """A page that an earlier run kept."""


class NewPagesOnly(ItemFilter):
    def accepts(self, item: Any) -> bool:
        return not isinstance(item, EarlierPage) and super().accepts(item)


def _local(uri: object) -> Path | None:
    name = str(uri)
    if "%(" in name or name == "stdout:" or ("://" in name and not name.startswith("file://")):
        return None
    return Path(file_uri_to_path(name) if name.startswith("file://") else name)


def check_feeds(settings: BaseSettings) -> None:
    """Scrapy would find an unwritable feed out only at the first page, and crawl on without it."""
    for path in filter(None, map(_local, settings.getdict("FEEDS"))):
        nearest = next(place for place in (path, *path.absolute().parents) if place.exists())
        if nearest.is_dir() == (nearest == path) or not os.access(nearest, os.W_OK):
            raise CrawlError(f"Cannot write the feed {path}.")


def prepare_feeds(settings: BaseSettings) -> bool:
    """Says whether any feed is overwritten."""
    feeds = {uri: dict(options) for uri, options in settings.getdict("FEEDS").items()}
    for uri, options in feeds.items():
        if not options.get("overwrite"):
            options.setdefault("item_filter", NewPagesOnly)
            if options.get("format") in ("jsonl", "jsonlines", "jl") and (path := _local(uri)):
                _end_last_line(path)
    settings.set("FEEDS", feeds, settings.getpriority("FEEDS") or 0)
    return any(options.get("overwrite") for options in feeds.values())


def _end_last_line(path: Path) -> None:
    """A killed run may have left half a line, which must not swallow the next one."""
    if path.is_file() and path.stat().st_size:
        with path.open("r+b") as file:
            file.seek(-1, os.SEEK_END)
            if file.read(1) != b"\n":
                file.write(b"\n")
