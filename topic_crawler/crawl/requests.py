"""Making Scrapy requests, and reading where and when a response says to ask next."""

import time
from email.utils import parsedate_to_datetime
from typing import Any
from urllib.parse import quote_from_bytes

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from topic_crawler.frontier.visits import Visit
from topic_crawler.page import urls

REDIRECTS = (301, 302, 303, 307, 308)
_PRINTABLE = bytes(range(32, 127))


def request_for(visit: Visit, crawler: Crawler) -> Request:
    headers = {}
    if visit.revisit and not visit.hops:
        validators = {
            "If-None-Match": visit.revisit.etag,
            "If-Modified-Since": visit.revisit.last_modified,
        }
        headers = {name: value for name, value in validators.items() if value}
    spider: Any = crawler.spider
    meta = {"visit": visit, "verbatim_url": True}
    return Request(
        visit.url, spider.parse, headers=headers, meta=meta, errback=spider.failed, dont_filter=True
    )


def resource_request(url: str, **meta: Any) -> Request:
    """For what is not a page: robots.txt, or something that a browser loads."""
    return Request(url, meta={"verbatim_url": True, "resource": True, **meta}, dont_filter=True)


def location_target(location: bytes | None, base: str) -> str | None:
    """Bytes beyond ASCII are escaped as they are, whatever encoding they are in."""
    return urls.resolve(quote_from_bytes(location, _PRINTABLE), base) if location else None


def redirect_target(response: Response) -> str | None:
    return location_target(response.headers.get("Location"), response.url)


def retry_after(response: Response) -> float:
    """In seconds; 0 if the header is missing or makes no sense."""
    value = (response.headers.get("Retry-After") or b"").decode("latin-1").strip()
    if value.isascii() and value.isdigit():
        return float(value[:12])
    try:
        return max(0.0, parsedate_to_datetime(value).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0
