"""The Bloom middleware of a focused crawl: it follows the store, which confirms each hit."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.http import Response
from scrapy.statscollectors import StatsCollector

from topic_crawler.crawl.run import Run, run_of
from topic_crawler.crawl.seen import SeenMiddleware
from topic_crawler.frontier.visits import Visit
from topic_crawler.page import urls
from topic_crawler.store.records import Kind


class FetchedMiddleware(SeenMiddleware):
    """A URL is seen once its page is committed, so neither a retry nor a resume is dropped."""

    def __init__(self, run: Run, stats: StatsCollector) -> None:
        super().__init__(run.fetched.bloom, stats)
        self._run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler), crawler.stats)

    async def process_request(self, request: Request) -> None:
        visit: Visit | None = request.meta.get("visit")
        if visit is None or visit.entry.kind >= Kind.POSITIVE:
            return
        key, fetched = urls.key(request.url), self._run.fetched
        if visit.revisit and urls.number(key) == visit.entry.id:
            return
        if fetched.may_hold(key) and await self._run.call(fetched.holds, key):
            self._drop(request)

    def process_response(self, request: Request, response: Response) -> Response:
        return response
