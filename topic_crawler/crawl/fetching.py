"""Fetching a few named pages outside a crawl, as politely as in one."""

import asyncio
from collections.abc import Sequence

from topic_crawler.arguments import Arguments
from topic_crawler.crawl.network import Client, Limits, Reply, environment_proxy
from topic_crawler.crawl.pacing import Pacer
from topic_crawler.crawl.requests import REDIRECTS, location_target
from topic_crawler.page import robots, urls
from topic_crawler.page.html import Page, parse
from topic_crawler.reasons import Reason, Refusal


class _Fetcher:
    def __init__(self, own_hosts: set[str], arguments: Arguments) -> None:
        self._own_hosts, self._arguments = own_hosts, arguments
        self.client, self._pacer = Client(), Pacer(arguments.delay)
        self._rules: dict[str, robots.Robots] = {}

    async def _get(self, url: str, is_page: bool) -> tuple[str, Reply]:
        own = self._arguments
        for _ in range(own.max_redirects + 1):
            scheme, host, _, _ = urls.split(url)
            if is_page and not (await self._robots(f"{scheme}://{host}")).allows(url):
                raise Refusal(Reason.ROBOTS)
            limits = Limits(
                own.timeout, own.max_bytes, is_page, private_too=host in self._own_hosts
            )
            async with self._pacer.turn(host):
                reply = await self.client.fetch(
                    url, {"User-Agent": own.user_agent}, environment_proxy(scheme, host), limits
                )
            if reply.status not in REDIRECTS or not (
                target := location_target(reply.header(b"location"), url)
            ):
                return url, reply
            url = target
        raise Refusal(Reason.REDIRECT_LOOP)

    async def _robots(self, origin: str) -> robots.Robots:
        if origin not in self._rules:
            url, reply = await self._get(f"{origin}/robots.txt", False)
            if reply.status >= 500:
                raise Refusal(Reason.ROBOTS_UNREACHABLE)
            self._rules[origin] = robots.Robots(
                url, reply.body if reply.status < 300 else b"", self._arguments.user_agent
            )
            self._pacer.ask_for(
                urls.host(f"{origin}/"), min(self._rules[origin].delay, self._arguments.max_wait)
            )
        return self._rules[origin]

    async def page(self, url: str) -> Page | str:
        try:
            url, reply = await self._get(url, True)
            if reply.status >= 300:
                return f"status {reply.status}"
            page = parse(url, reply.body, reply.header(b"content-type").decode("latin-1"))
        except Refusal as refusal:
            return ", ".join(filter(None, (refusal.reason, refusal.detail)))
        return page if page.text else str(Reason.EMPTY)


def fetch_pages(wanted: Sequence[str], arguments: Arguments) -> dict[str, Page | str]:
    """For each URL, its page or why there is none."""

    async def fetch_all() -> dict[str, Page | str]:
        fetcher = _Fetcher(set(map(urls.host, wanted)), arguments)
        try:
            return {url: await fetcher.page(url) for url in wanted}
        finally:
            await fetcher.client.close()

    return asyncio.run(fetch_all())
