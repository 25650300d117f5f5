"""Between Scrapy's requests, responses and exceptions, and the frontier's leases and results."""

import logging
import time
from email.utils import parsedate_tz
from typing import Any

from scrapy import Request, Spider, exceptions
from scrapy.crawler import Crawler
from scrapy.http import Response

from topic_crawler.crawl.seen import AlreadyFetched
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Reply
from topic_crawler.fetch.statuses import Moved
from topic_crawler.ingest.results import Failed, Redirected, already_fetched
from topic_crawler.reasons import FetchError, Reason

LEASE = "lease"  # in a request's meta
# The frontier retries and follows redirects itself, so Scrapy's middlewares leave these alone.
_OURS = {
    "verbatim_url": True,
    "dont_retry": True,
    "dont_redirect": True,
    "handle_httpstatus_all": True,
}
# What the user's middlewares, and download handlers other than ours, raise.
_REASONS: dict[type[Exception], Reason] = {
    exceptions.IgnoreRequest: Reason.IGNORED,
    exceptions.DownloadTimeoutError: Reason.TIMEOUT,
    exceptions.DownloadCancelledError: Reason.TOO_LARGE,
    exceptions.CannotResolveHostError: Reason.NETWORK,
    exceptions.DownloadConnectionRefusedError: Reason.NETWORK,
    exceptions.DownloadFailedError: Reason.NETWORK,
    exceptions.ResponseDataLossError: Reason.NETWORK,
}
logger = logging.getLogger(__name__)


def lease_of(request: Request) -> Lease | None:
    return request.meta.get(LEASE)


def _if_past(last_modified: str) -> str:
    """Since a date that lies ahead, nothing would ever count as modified."""
    parsed = parsedate_tz(last_modified)
    return "" if parsed and parsed[:6] > time.gmtime()[:6] else last_modified


def lease_request(lease: Lease, spider: Spider) -> Request:
    headers = {}
    if lease.revisit and not lease.hops:
        validators = {
            "If-None-Match": lease.revisit.etag,
            "If-Modified-Since": _if_past(lease.revisit.last_modified),
        }
        headers = {name: value for name, value in validators.items() if value}
    return Request(
        lease.url,
        callback=getattr(spider, "_read"),  # noqa: B009 - only `TopicSpider` has these
        errback=getattr(spider, "_lease_failed"),  # noqa: B009
        headers=headers,
        meta={LEASE: lease, **_OURS},
        dont_filter=True,
    )


def resource_request(url: str, **meta: Any) -> Request:
    """For what is not a page: robots.txt, or something that a browser loads."""
    return Request(url, meta={**_OURS, **meta}, dont_filter=True)


async def download(crawler: Crawler, url: str, **meta: Any) -> Reply:
    """One request beside the frontier's, through all the middlewares. Raises `FetchError`."""
    try:
        return reply_of(await crawler.engine.download_async(resource_request(url, **meta)))
    except Exception as error:
        raise as_fetch_error(error) from error


def reply_of(response: Response) -> Reply:
    headers = [(name, value) for name, values in response.headers.items() for value in values]
    return Reply(response.status, headers, response.body)


def as_fetch_error(error: BaseException) -> FetchError:
    if isinstance(error, FetchError):
        return error
    for kind, reason in _REASONS.items():
        if isinstance(error, kind):
            return FetchError(reason, str(error))
    logger.error("A middleware or the download handler failed", exc_info=error)
    return FetchError(Reason.BROKEN, repr(error))


def result_of_error(lease: Lease, error: BaseException) -> Redirected | Failed:
    if isinstance(error, AlreadyFetched):
        return already_fetched(lease)
    if isinstance(error, Moved):
        return Redirected(lease, error.target, error.is_permanent)
    return Failed(lease, as_fetch_error(error))
