"""The Bloom middleware of a focused crawl: it follows the store, which confirms each hit."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.statscollectors import StatsCollector

from topic_crawler import urls
from topic_crawler.crawl.requests import lease_of
from topic_crawler.crawl.seen import AlreadyFetched
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.frontier.fetched_pages import FetchedPages


class FetchedMiddleware:
    """A URL is seen once its page is committed, so neither a retry nor a resume is dropped."""

    def __init__(self, fetched: FetchedPages, calls: StoreCalls, stats: StatsCollector) -> None:
        self._fetched, self._calls, self._stats = fetched, calls, stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring = wiring_of(crawler)
        return cls(wiring.fetched, wiring.calls, crawler.stats)

    async def process_request(self, request: Request) -> None:
        if (lease := lease_of(request)) is None:
            return
        key, fetched = urls.key(lease.url), self._fetched
        may_be_seen = not fetched.is_exempt(lease, key) and fetched.may_hold(key)
        if may_be_seen and await self._calls(fetched.holds, key):
            self._stats.inc_value("bloom/dropped")
            raise AlreadyFetched(request.url)
