"""Fetching, remembering and obeying each origin's robots.txt, by RFC 9309."""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol

from topic_crawler import urls
from topic_crawler.fetch import robots
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Download
from topic_crawler.fetch.statuses import redirect_target, retry_after
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.reasons import SILENCE, Blame, FetchError, Reason
from topic_crawler.scope import Scope

_CACHE_SIZE = 5000  # origins
_LONGEST_SLEEP = 15.0  # a longer Crawl-delay is waited out in the frontier, not with a lease held
_Entry = tuple[float, robots.Robots]  # with the time at which it expires


class SharedCopies(Protocol):
    """Where workers leave each robots.txt, so that they ask a host once between them."""

    async def get(self, origin: str) -> tuple[float, str, bytes] | None:
        """Its age in seconds, the URL that it came from, and its body."""

    async def put(self, origin: str, url: str, body: bytes) -> None: ...


class RobotsPolicy:
    """Checks URLs against their origins' rules, which it fetches when needed."""

    def __init__(
        self,
        download: Download,
        user_agent: str,
        scope: Callable[[], Scope],
        throttle: HostThrottle,
        shared: SharedCopies | None = None,
    ) -> None:
        self._download, self._user_agent, self._scope = download, user_agent, scope
        self._throttle, self._shared = throttle, shared
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._loading: dict[str, asyncio.Task[_Entry | FetchError]] = {}

    async def check(self, url: str, lease: Lease | None) -> None:
        """Raises `FetchError` unless the URL may be fetched now. Notes the host's wishes."""
        scheme, host, _, _ = urls.split(url)
        rules = await self._rules(f"{scheme}://{host}")
        delay = min(rules.delay, robots.MAX_AGE / 2) if math.isfinite(rules.delay) else 0.0
        self._throttle.ask_for(host, delay)
        if lease:
            lease.crawl_delay, lease.sitemaps = delay, rules.sitemaps
        if not rules.allows(url):
            raise FetchError(Reason.ROBOTS)
        wait = delay - self._throttle.rested(host)
        if wait > _LONGEST_SLEEP and lease and not lease.hops:
            raise FetchError(Reason.RATE_LIMITED, f"Crawl-delay {delay:g}", wait)

    async def _rules(self, origin: str) -> robots.Robots:
        if origin not in self._cache or self._cache[origin][0] < time.monotonic():
            if origin not in self._loading:
                self._loading[origin] = asyncio.ensure_future(self._load(origin))
                self._loading[origin].add_done_callback(lambda _: self._loading.pop(origin))
            entry = await asyncio.shield(self._loading[origin])
            if isinstance(entry, FetchError):
                raise FetchError(*entry.args)
            self._cache[origin] = entry
            if len(self._cache) > _CACHE_SIZE:
                self._cache.popitem(last=False)
        self._cache.move_to_end(origin)
        return self._cache[origin][1]

    async def _load(self, origin: str) -> _Entry | FetchError:
        copy = await self._shared.get(origin) if self._shared else None
        if copy is None or copy[0] >= robots.MAX_AGE:
            try:
                copy = 0.0, *await self._fetch(f"{origin}/robots.txt")
            except FetchError as error:
                if error.reason in (Reason.BROKEN, Reason.TOO_SLOW):
                    return FetchError(Reason.ROBOTS_UNREACHABLE, error.detail)
                # The URL itself has not been tried.
                is_silent = error.blame == Blame.URL and error.reason in SILENCE
                return (
                    FetchError(error.reason, error.detail, blame=Blame.HOST) if is_silent else error
                )
            if self._shared:
                await self._shared.put(origin, *copy[1:])
        age, url, body = copy
        return time.monotonic() + robots.MAX_AGE - age, robots.Robots(url, body, self._user_agent)

    async def _fetch(self, url: str) -> tuple[str, bytes]:
        """4xx allows everything; 5xx and network errors forbid everything for now."""
        for _ in range(robots.MAX_REDIRECTS + 1):
            reply = await self._download(url)
            if reply.status >= 500 or reply.status == 429:
                raise FetchError(Reason.ROBOTS_UNREACHABLE, str(reply.status), retry_after(reply))
            target = redirect_target(url, reply)
            if target is None or self._scope().screen_host(urls.host(target), chosen=True):
                return url, reply.body if reply.status < 300 else b""
            url = target
        return url, b""
