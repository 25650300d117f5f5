"""The downloader middleware that reads a status: a page, a redirect, or a failure and why."""

from typing import Self

from scrapy import Request, Spider
from scrapy.crawler import Crawler
from scrapy.http import Response

from topic_crawler.crawl.requests import lease_of, lease_request, reply_of
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.fetch.statuses import RedirectPolicy, is_final


class ResponseMiddleware:
    """Follows redirects within a host, and turns other statuses into failures."""

    def __init__(self, redirects: RedirectPolicy, spider: Spider) -> None:
        self._redirects, self._spider = redirects, spider

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring = wiring_of(crawler)
        assert crawler.spider is not None
        return cls(RedirectPolicy(wiring.arguments, wiring.tracker.scope), crawler.spider)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        if (lease := lease_of(request)) is None or response.status == 200:
            return response
        if is_final(lease, reply := reply_of(response)):
            return response
        self._redirects.follow(lease, reply)
        return lease_request(lease, self._spider)
