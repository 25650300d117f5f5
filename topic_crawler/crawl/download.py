"""Scrapy's download handler for http and https."""

import time
from collections.abc import Callable
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.requests import lease_of
from topic_crawler.crawl.tasks import Interrupter
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.fetch.bodies import Limits
from topic_crawler.fetch.client import Client
from topic_crawler.fetch.proxies import environment_proxy
from topic_crawler.scope import Scope


class DownloadHandler:
    """Fetches bytes within the crawl's limits on addresses, certificates, size and time."""

    lazy = True  # its client needs a running event loop

    def __init__(
        self,
        client: Client,
        arguments: Arguments,
        scope: Callable[[], Scope],
        interrupter: Interrupter,
        uses_proxies: bool,
        verifies: bool,
    ) -> None:
        self._client, self._arguments, self._scope = client, arguments, scope
        self._interruptible = interrupter
        self._uses_proxies, self._verifies = uses_proxies, verifies

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring, is_on = wiring_of(crawler), crawler.settings.getbool
        return cls(
            client=Client(cookies=is_on("COOKIES_ENABLED")),
            arguments=wiring.arguments,
            scope=wiring.tracker.scope,
            interrupter=wiring.interrupter,
            uses_proxies=is_on("HTTPPROXY_ENABLED"),
            verifies=is_on("DOWNLOAD_VERIFY_CERTIFICATES"),
        )

    async def download_request(self, request: Request) -> Response:
        meta, (scheme, host, _, _) = request.meta, urls.split(request.url)
        limits = Limits(
            timeout=meta.get("download_timeout", self._arguments.timeout),
            max_bytes=meta.get("download_maxsize", self._arguments.max_bytes),
            is_page=lease_of(request) is not None,
            truncate=meta.get("truncate", False),
            private_too=self._scope().may_be_private(host),
            verify=self._verifies and not self._scope().is_insecure(host),
            documents=self._arguments.documents,
        )
        proxy = environment_proxy(scheme, host) if self._uses_proxies else None
        cookies = request.cookies
        if not isinstance(cookies, dict):
            cookies = {cookie["name"]: cookie["value"] for cookie in cookies}
        began = time.monotonic()
        fetching = self._client.fetch(
            request.url,
            headers={str(name): value for name, value in request.headers.to_unicode_dict().items()},
            proxy=meta.get("proxy") or proxy,
            limits=limits,
            method=request.method,
            data=request.body,
            cookies={str(name): str(value) for name, value in cookies.items()} or None,
        )
        reply = await self._interruptible(fetching)
        meta["download_latency"] = time.monotonic() - began
        return HtmlResponse(
            request.url, status=reply.status, headers=reply.headers, body=reply.body
        )

    async def close(self) -> None:
        await self._client.close()
