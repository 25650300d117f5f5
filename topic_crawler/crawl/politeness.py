"""The downloader middlewares that name the crawler and keep its delay, whatever the handler."""

import time
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response

from topic_crawler import urls
from topic_crawler.crawl.in_flight import InFlightLimit
from topic_crawler.crawl.requests import lease_of
from topic_crawler.crawl.tasks import Interrupter
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.fetch.headers import RequestHeaders
from topic_crawler.fetch.throttle import HostThrottle


class HeadersMiddleware:
    """Adds the User-Agent and the user's headers, where a request has none of its own."""

    def __init__(self, headers: RequestHeaders) -> None:
        self._headers = headers

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(wiring_of(crawler).headers)

    def process_request(self, request: Request) -> None:
        # Scrapy copies a request's headers when it redirects one of the user's to another host.
        for name, value in self._headers.secrets:
            if request.headers.get(name) == value.encode():
                del request.headers[name]
        for name, value in self._headers.for_url(request.url).items():
            request.headers.setdefault(name, value)
        if lease := lease_of(request):
            lease.secrets = self._headers.secret_names(request.url)


class DelayMiddleware:
    """Holds each request until its host's turn. It comes last, so it sees each download's end."""

    def __init__(
        self, throttle: HostThrottle, in_flight: InFlightLimit, interrupter: Interrupter
    ) -> None:
        self._throttle, self._in_flight, self._interruptible = throttle, in_flight, interrupter
        self._began: dict[Request, float] = {}

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring = wiring_of(crawler)
        return cls(wiring.throttle, wiring.in_flight, wiring.interrupter)

    async def process_request(self, request: Request) -> None:
        await self._interruptible(self._throttle.acquire(urls.host(request.url)))
        self._began[request] = time.monotonic()

    def process_response(self, request: Request, response: Response) -> Response:
        self._release(request)
        return response

    def process_exception(self, request: Request, exception: Exception) -> None:
        self._release(request)

    def _release(self, request: Request) -> None:
        if (began := self._began.pop(request, None)) is not None:
            host = urls.host(request.url)
            self._throttle.release(host)
            self._in_flight.note_latency(urls.number(host), time.monotonic() - began)
