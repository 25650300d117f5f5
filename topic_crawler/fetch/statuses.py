"""What a response's status means for its lease: a page, a redirect to follow, or a failure."""

import re
import time
from collections.abc import Callable
from datetime import UTC
from email.utils import parsedate_to_datetime
from urllib.parse import quote_from_bytes

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.gates import mentions_challenge
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Reply
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.scope import Scope

PERMANENT = (301, 308)
_REDIRECTS = (302, 303, 307, *PERMANENT)
_PRINTABLE = bytes(range(32, 127))


class Moved(Exception):
    """A redirect that the frontier must queue, because it leaves the host or the scope."""

    def __init__(self, target: str, is_permanent: bool) -> None:
        super().__init__(target)
        self.target, self.is_permanent = target, is_permanent


def redirect_target(url: str, reply: Reply) -> str | None:
    """Bytes beyond ASCII are escaped as they are, whatever encoding they are in."""
    location = reply.header(b"location") if reply.status in _REDIRECTS else None
    return urls.resolve(quote_from_bytes(location, _PRINTABLE), url) if location else None


def retry_after(reply: Reply) -> float:
    """In seconds; 0 if the header is missing or makes no sense."""
    value = reply.header(b"retry-after").decode("latin-1").strip()
    if value.isascii() and value.isdigit():
        return float(value[:12])
    try:
        when = parsedate_to_datetime(value)  # the asctime form names no zone, and means GMT
        return max(0.0, when.replace(tzinfo=when.tzinfo or UTC).timestamp() - time.time())
    except (ValueError, OverflowError):
        return 0.0


def is_final(lease: Lease, reply: Reply) -> bool:
    """Whether the response is the whole page, or word that the page has not changed."""
    if reply.status == 206:
        span = re.fullmatch(rb"bytes 0-(\d{1,12})/(\d{1,12})", reply.header(b"content-range"))
        return span is not None and int(span[1]) + 1 == int(span[2])
    return 200 <= reply.status < 300 or (reply.status == 304 and lease.revisit is not None)


def _failure(reply: Reply) -> FetchError:
    status, wait = reply.status, retry_after(reply)
    if status == 429 or (status == 503 and wait):
        return FetchError(Reason.RATE_LIMITED, str(status), wait)
    if status in (403, 503) and mentions_challenge(decode(reply.body)[0]):
        return FetchError(Reason.CHALLENGE, str(status))
    if status >= 500 or status == 408:
        return FetchError(Reason.SERVER_ERROR, str(status))
    if status >= 400:
        return FetchError(Reason.NOT_FOUND if status in (404, 410) else Reason.REFUSED, str(status))
    if status == 206:
        return FetchError(Reason.SERVER_ERROR, "206, only a part of the page")
    return FetchError(Reason.BROKEN, f"status {status}, and no page or usable Location")


class RedirectPolicy:
    """A redirect within a host and the scope is followed on the same lease."""

    def __init__(self, arguments: Arguments, scope: Callable[[], Scope]) -> None:
        self._arguments, self._scope = arguments, scope

    def follow(self, lease: Lease, reply: Reply) -> None:
        """Moves the lease on from a reply that is not final, or raises `Moved` or `FetchError`."""
        if (target := redirect_target(lease.url, reply)) is None:
            raise _failure(reply)
        if len(lease.hops) + lease.record.hops >= self._arguments.max_redirects:
            raise FetchError(Reason.REDIRECT_LOOP, target)
        if len(target) > self._arguments.max_url_length:
            raise FetchError(Reason.BAD_LINK, "a redirect to too long a URL")
        leaves_host = urls.host(target) != urls.host(lease.url)
        has_moved = lease.revisit is not None and urls.identity(target) != lease.record.id
        if (
            leaves_host
            or has_moved
            or self._scope().screen_redirect(lease.url, target, lease.is_chosen)
        ):
            raise Moved(target, reply.status in PERMANENT)
        lease.hops.append(target)
