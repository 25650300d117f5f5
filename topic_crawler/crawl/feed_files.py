"""Local feed files, checked and mended before a run opens them."""

import json
import mmap
import os
from pathlib import Path
from typing import Any

from scrapy import Spider
from scrapy.extensions.feedexport import apply_uri_params
from scrapy.settings import BaseSettings
from w3lib.url import file_uri_to_path

from topic_crawler.errors import CrawlError

_SCRAPYS_PARAMETERS = {"time": "time", "batch_time": "time", "batch_id": 1}
_TAIL = 50_000_000  # bytes


def local_path(uri: str) -> Path | None:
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
            path = local_path(apply_uri_params(str(uri), parameters))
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
    """A killed run may have left half a page, which is written again. Any other line is ended."""
    if not (path.is_file() and path.stat().st_size):
        return
    with path.open("r+b") as file:
        with mmap.mmap(file.fileno(), 0) as content:
            start = content.rfind(b"\n") + 1
            line = content[start:]
        if _is_half_a_page(line):
            file.truncate(start)
        elif line:
            file.seek(0, os.SEEK_END)
            file.write(b"\n")


def _is_half_a_page(line: bytes) -> bool:
    try:
        json.loads(line)
    except ValueError:
        return line.startswith(b'{"url": ')
    return False


def tail(uri: str) -> bytes:
    """The end of a local feed, which has the pages that were written last."""
    if not ((path := local_path(uri)) and path.is_file()):
        return b""
    with path.open("rb") as file:
        file.seek(max(0, path.stat().st_size - _TAIL))
        return file.read()
