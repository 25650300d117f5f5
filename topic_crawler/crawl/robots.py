"""The downloader middleware that obeys robots.txt, by RFC 9309."""

import asyncio
import math
import time
from collections import OrderedDict
from contextlib import suppress
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import NotConfigured

from topic_crawler.crawl.requests import REDIRECTS, redirect_target, resource_request, retry_after
from topic_crawler.crawl.run import Run, run_of
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.visits import Visit
from topic_crawler.page import robots, urls
from topic_crawler.reasons import Reason, Refusal

_REMEMBERED = 5000  # origins
_LONGEST_SLEEP = 15.0  # a longer Crawl-delay is waited out in the frontier, not with a lease held


class RobotsMiddleware:
    def __init__(self, run: Run, crawler: Crawler) -> None:
        self._run, self._crawler = run, crawler
        self._cache: OrderedDict[str, tuple[float, asyncio.Task[robots.Robots | Refusal]]] = (
            OrderedDict()
        )

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        return cls(run_of(crawler), crawler)

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            return
        scheme, host, _, _ = urls.split(request.url)
        rules, pacer = await self._rules(f"{scheme}://{host}"), self._run.pacer
        if isinstance(rules, Refusal):
            raise Refusal(rules.reason, rules.detail, rules.wait)
        delay = min(rules.delay, robots.MAX_AGE / 2) if math.isfinite(rules.delay) else 0.0
        pacer.ask_for(host, delay)
        visit: Visit | None = request.meta.get("visit")
        if visit:
            visit.crawl_delay, visit.sitemaps = delay, rules.sitemaps
        if not rules.allows(request.url):
            self._crawler.stats.inc_value("robotstxt/forbidden")
            raise Refusal(Reason.ROBOTS)
        if delay - pacer.rested(host) > _LONGEST_SLEEP and not (visit and visit.hops):
            raise Refusal(Reason.RATE_LIMITED, f"Crawl-delay {delay:g}", delay - pacer.rested(host))

    async def _rules(self, origin: str) -> robots.Robots | Refusal:
        if origin not in self._cache or time.monotonic() - self._cache[origin][0] > robots.MAX_AGE:
            self._cache[origin] = (
                time.monotonic(),
                asyncio.ensure_future(self._fetch(origin)),
            )
            if len(self._cache) > _REMEMBERED:
                self._cache.popitem(last=False)
        self._cache.move_to_end(origin)
        fetching = self._cache[origin][1]
        rules = fetching.result() if fetching.done() else await asyncio.shield(fetching)
        if isinstance(rules, Refusal):
            self._cache.pop(origin, None)
        return rules

    async def _fetch(self, origin: str) -> robots.Robots | Refusal:
        """Workers on a shared store ask a host once between them."""
        run, store = self._run, self._run.frontier.store
        copy = await run.call(store.notes.robots, origin) if store.db.shared else None
        if copy and (age := store.db.now() - copy[0]) < robots.MAX_AGE:
            _, url, body = copy
            if origin in self._cache:
                self._cache[origin] = time.monotonic() - age, self._cache[origin][1]
        elif isinstance(found := await self._download(f"{origin}/robots.txt"), Refusal):
            return found
        else:
            url, body = found
            if store.db.shared:
                self._to_share = asyncio.ensure_future(self._share(origin, url, body))
        return robots.Robots(url, body, run.arguments.user_agent)

    async def _share(self, origin: str, url: str, body: bytes) -> None:
        with suppress(CrawlError):  # the run meets the same fault, and reports it
            await self._run.call(self._run.frontier.store.notes.put_robots, origin, url, body)

    async def _download(self, url: str) -> tuple[str, bytes] | Refusal:
        """4xx allows everything; 5xx and network errors forbid everything for now."""
        body = b""
        for _ in range(robots.MAX_REDIRECTS + 1):
            request = resource_request(
                url, dont_obey_robotstxt=True, download_maxsize=robots.MAX_BYTES, truncate=True
            )
            try:
                response = await self._crawler.engine.download_async(request)
            except Refusal as refusal:
                garbled = refusal.reason in (Reason.BROKEN, Reason.TOO_SLOW)
                return Refusal(Reason.ROBOTS_UNREACHABLE, refusal.detail) if garbled else refusal
            if response.status >= 500 or response.status == 429:
                return Refusal(
                    Reason.ROBOTS_UNREACHABLE, str(response.status), retry_after(response)
                )
            target = redirect_target(response) if response.status in REDIRECTS else None
            scope = self._run.frontier.context.scope
            if target is None or scope.screen_host(urls.host(target), chosen=True):
                body = response.body if response.status < 300 else b""
                break
            url = target
        return url, body
