"""Scrapy's scheduler, over the durable frontier."""

from collections import deque
from typing import Self

from scrapy import Request, Spider
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler

from topic_crawler.crawl.requests import request_for
from topic_crawler.crawl.run import Run, run_of


class FrontierScheduler(BaseScheduler):
    """Hands out URLs that the run has leased: the best ones, of hosts that are ready now."""

    def __init__(self, run: Run, crawler: Crawler) -> None:
        self._run, self._crawler = run, crawler
        self._continued: deque[Request] = deque()  # redirects, and others' requests

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler), crawler)

    def open(self, spider: Spider) -> None:
        self._run.wake_engine = self._wake

    def _wake(self) -> None:
        # An idle engine asks again only after five seconds, and has no public way to be woken.
        if slot := self._crawler.engine._slot:
            slot.nextcall.schedule()

    def has_pending_requests(self) -> bool:
        """The run decides when the crawl is over, as other workers may yet find links."""
        return True

    def enqueue_request(self, request: Request) -> bool:
        self._continued.append(request)
        return True

    def next_request(self) -> Request | None:
        if self._continued:
            return self._continued.popleft()
        if not self._run.leased:
            return None
        self._crawler.stats.inc_value("scheduler/dequeued")
        return request_for(self._run.leased.popleft(), self._crawler)
