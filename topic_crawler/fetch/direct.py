"""Fetching a few named pages outside a crawl, by the same rules as in one."""

import asyncio
from collections.abc import Mapping, Sequence
from functools import partial

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import ExtractedPage, Rules
from topic_crawler.fetch import robots
from topic_crawler.fetch.bodies import Limits
from topic_crawler.fetch.client import Client
from topic_crawler.fetch.headers import ACCEPT, RequestHeaders
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.loop import fetch_lease
from topic_crawler.fetch.proxies import environment_proxy
from topic_crawler.fetch.reply import Reply
from topic_crawler.fetch.robots import RobotsPolicy
from topic_crawler.fetch.statuses import Moved, RedirectPolicy
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.scope import Scope
from topic_crawler.store.records import Kind, UrlRecord


class _Fetcher:
    def __init__(self, arguments: Arguments, scope: Scope, logins: Mapping[str, str]) -> None:
        self._arguments, self._scope = arguments, scope
        self.client, self._throttle = Client(), HostThrottle(arguments.delay)
        self._headers = RequestHeaders(ACCEPT, arguments, logins, lambda: scope)
        self._redirects = RedirectPolicy(arguments, lambda: scope)
        download = partial(self._download, is_page=False)
        self._robots = RobotsPolicy(download, arguments.user_agent, lambda: scope, self._throttle)

    async def _download(self, url: str, is_page: bool = True) -> Reply:
        scheme, host, _, _ = urls.split(url)
        limits = Limits(
            timeout=self._arguments.timeout,
            max_bytes=self._arguments.max_bytes if is_page else robots.MAX_BYTES,
            is_page=is_page,
            truncate=not is_page,
            private_too=self._scope.may_be_private(host),
            verify=not self._scope.is_insecure(host),
        )
        headers, proxy = self._headers.for_url(url), environment_proxy(scheme, host)
        await self._throttle.acquire(host)
        try:
            return await self.client.fetch(url, headers, proxy, limits)
        finally:
            self._throttle.release(host)

    async def fetch(self, url: str) -> tuple[str, Reply] | FetchError:
        lease = Lease(UrlRecord(id=0, url=url, host=0, kind=int(Kind.SEED)))
        while True:
            try:
                reply = await fetch_lease(lease, self._download, self._robots, self._redirects)
                assert reply is not None
                return lease.url, reply
            except Moved as moved:
                if reason := self._scope.screen_redirect(lease.url, moved.target, chosen=True):
                    return FetchError(reason, moved.target)
                lease.hops.append(moved.target)
            except FetchError as error:
                return error


def fetch_pages(wanted: Sequence[str], job: Job) -> dict[str, ExtractedPage | str]:
    """For each URL, its page or why there is none. A password in a URL is used for its origin."""
    arguments, addresses = job.arguments, job.take_logins(wanted)

    async def in_turn() -> list[tuple[str, Reply] | FetchError]:
        hosts, origins = map(urls.host, addresses), map(urls.origin, job.seeds)
        scope = Scope(arguments, frozenset(hosts), frozenset(origins))
        fetcher = _Fetcher(arguments, scope, job.logins)
        try:
            return [await fetcher.fetch(url) for url in addresses]
        finally:
            await fetcher.client.close()

    def read(outcome: tuple[str, Reply] | FetchError) -> ExtractedPage | str:
        if isinstance(outcome, FetchError):
            return str(outcome)
        url, reply = outcome
        try:
            headers = {name.lower(): value for name, value in reply.text_headers()}
            page = parse(url, reply.body, headers, Rules(arguments.selector, arguments.fields))
        except FetchError as error:
            return str(error)
        return page if page.text else str(Reason.EMPTY)

    return dict(zip(wanted, map(read, asyncio.run(in_turn())), strict=True))
