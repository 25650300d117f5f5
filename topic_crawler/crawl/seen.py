"""The downloader middleware that drops requests for pages that have been fetched."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from topic_crawler import urls
from topic_crawler.dedup.bloom import MultiLayerBloomFilter


class AlreadyFetched(IgnoreRequest):
    """A request for a page that has been fetched."""


class SeenMiddleware:
    """For any Scrapy project. A URL is seen once it has answered 2xx, so retries are not dropped.

    Settings: `BLOOM_CAPACITY` and `BLOOM_ERROR_RATE`. With no store to confirm a hit, that share of
    new URLs is lost. Requests other than GET, and those with `dont_filter`, always pass.
    """

    def __init__(self, bloom: MultiLayerBloomFilter, stats: StatsCollector) -> None:
        self._bloom, self._stats = bloom, stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        capacity = crawler.settings.getint("BLOOM_CAPACITY", 1_000_000)
        error_rate = crawler.settings.getfloat("BLOOM_ERROR_RATE", 1e-6)
        return cls(MultiLayerBloomFilter(capacity, error_rate), crawler.stats)

    @staticmethod
    def _key(request: Request) -> str | None:
        url = urls.resolve(request.url) if request.method == "GET" else None
        return url and urls.key(url)

    async def process_request(self, request: Request) -> None:
        if not request.dont_filter and (key := self._key(request)) and key in self._bloom:
            self._stats.inc_value("bloom/dropped")
            raise AlreadyFetched(request.url)

    def process_response(self, request: Request, response: Response) -> Response:
        if 200 <= response.status < 300 and (key := self._key(request)):
            self._bloom.add(key)
        return response
