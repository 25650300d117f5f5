"""The downloader middleware that obeys robots.txt."""

import logging
from functools import partial
from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest, NotConfigured
from scrapy.statscollectors import StatsCollector

from topic_crawler.crawl.requests import download, lease_of
from topic_crawler.crawl.tasks import BatchedCall, StoreCalls
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.fetch import robots
from topic_crawler.fetch.reply import Reply
from topic_crawler.fetch.robots import RobotsPolicy
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.metadata import Metadata, RobotsCopy

logger = logging.getLogger(__name__)


async def _download(crawler: Crawler, url: str) -> Reply:
    try:
        return await download(
            crawler, url, dont_obey_robotstxt=True, download_maxsize=robots.MAX_BYTES, truncate=True
        )
    except FetchError as error:
        if error.reason != Reason.IGNORED:
            raise
        # As in Scrapy, that counts as no rules.
        logger.warning("A middleware ignored the request for %s, so its rules are not obeyed.", url)
        return Reply(404, [], b"")


class _StoredCopies:
    """A host is one worker's until that worker's commit, so a new copy can wait to go with it."""

    def __init__(self, metadata: Metadata, calls: StoreCalls, unsaved: dict[str, bytes]) -> None:
        self._metadata, self._unsaved = metadata, unsaved
        self._read = BatchedCall[str, None, dict[str, RobotsCopy]](calls, metadata.robots)

    async def get(self, origin: str) -> RobotsCopy | None:
        return (await self._read(origin, None)).get(origin)

    async def put(self, origin: str, url: str, body: bytes) -> None:
        self._unsaved.update(self._metadata.robots_blob(origin, url, body))


class RobotsMiddleware:
    """Refuses the requests that a host's robots.txt forbids."""

    def __init__(self, policy: RobotsPolicy, stats: StatsCollector) -> None:
        self._policy, self._stats = policy, stats

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        if not crawler.settings.getbool("ROBOTSTXT_OBEY"):
            raise NotConfigured
        wiring = wiring_of(crawler)
        store = wiring.store
        copies = _StoredCopies(store.metadata, wiring.calls, wiring.ingester.unsaved)
        policy = RobotsPolicy(
            download=partial(_download, crawler),
            user_agent=wiring.arguments.user_agent,
            scope=wiring.tracker.scope,
            throttle=wiring.throttle,
            shared=copies if store.db.shared else None,
        )
        return cls(policy, crawler.stats)

    async def process_request(self, request: Request) -> None:
        if request.meta.get("dont_obey_robotstxt"):
            return
        lease = lease_of(request)
        try:
            await self._policy.check(request.url, lease)
        except FetchError as error:
            if error.reason == Reason.ROBOTS:
                self._stats.inc_value("robotstxt/forbidden")
            if lease:
                raise
            raise IgnoreRequest(str(error)) from error  # what the user's errback expects
