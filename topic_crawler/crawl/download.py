"""Scrapy's download handler for http and https."""

import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import HtmlResponse, Response

from topic_crawler.crawl.network import Client, Limits, environment_proxy
from topic_crawler.crawl.run import Run, run_of
from topic_crawler.page import urls

_CREDENTIALS = ("authorization", "cookie", "key", "token", "secret")


class DownloadHandler:
    lazy = False

    def __init__(self, run: Run, crawler: Crawler) -> None:
        settings = crawler.settings
        self._run = run
        self._client = Client(settings.getbool("COOKIES_ENABLED"))
        self._uses_proxies = settings.getbool("HTTPPROXY_ENABLED")
        self._verifies = settings.getbool("DOWNLOAD_VERIFY_CERTIFICATES")
        headers = {
            **settings.getdict("DEFAULT_REQUEST_HEADERS"),
            "User-Agent": run.arguments.user_agent,
        }
        self._own_headers = {
            name.title(): str(value)
            for name, value in (headers | dict(run.arguments.headers)).items()
        }
        # The user's credentials go only to the hosts that the user named.
        self._headers = {
            k: v
            for k, v in self._own_headers.items()
            if not any(c in k.lower() for c in _CREDENTIALS)
        }

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler), crawler)

    async def download_request(self, request: Request) -> Response:
        run, meta = self._run, request.meta
        scheme, host, _, _ = urls.split(request.url)
        scope = run.frontier.context.scope
        limits = Limits(
            run.arguments.timeout,
            meta.get("download_maxsize", run.arguments.max_bytes),
            is_page=not meta.get("resource"),
            truncate=meta.get("truncate", False),
            private_too=scope.may_be_private(host),
            verify=self._verifies and not scope.is_insecure(host),
        )
        headers = self._own_headers if scope.is_own(host) else self._headers
        headers = headers | dict(request.headers.to_unicode_dict())
        proxy = meta.get("proxy") or (
            environment_proxy(scheme, host) if self._uses_proxies else None
        )
        async with run.pacer.turn(host):
            began = time.monotonic()
            try:
                reply = await self._client.fetch(
                    request.url, headers, proxy, limits, request.method, request.body
                )
            finally:
                meta["download_latency"] = time.monotonic() - began
                run.window.note_latency(urls.number(host), meta["download_latency"])
        return HtmlResponse(
            request.url, status=reply.status, headers=reply.headers, body=reply.body
        )

    async def close(self) -> None:
        await self._client.close()
