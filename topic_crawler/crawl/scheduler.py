"""Scrapy's scheduler, over the durable frontier."""

import heapq
import itertools
import math
import time
from collections import deque
from collections.abc import Awaitable, Callable
from typing import Self

from scrapy import Request, Spider, signals
from scrapy.core.scheduler import BaseScheduler
from scrapy.crawler import Crawler
from scrapy.dupefilters import BaseDupeFilter
from scrapy.exceptions import CloseSpider
from scrapy.utils.defer import deferred_from_coro
from scrapy.utils.misc import build_from_crawler, load_object
from twisted.internet.defer import Deferred

from topic_crawler import urls
from topic_crawler.crawl.diagnosis import Diagnosis
from topic_crawler.crawl.in_flight import SLOW_DOWNLOAD, InFlightLimit
from topic_crawler.crawl.learning import AdvisorLoop, Trainer
from topic_crawler.crawl.requests import LEASE, lease_of, lease_request
from topic_crawler.crawl.tasks import StoreCalls, Supervisor, wait_for_event
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.crawl.writer import Writer
from topic_crawler.frontier.frontier import HEARTBEAT, Frontier
from topic_crawler.ingest.results import Failed
from topic_crawler.reasons import FetchError, Reason, Stop
from topic_crawler.store.crawl_state import Latest

_MOST_IN_A_ROW = 8  # requests; many more would hold up the event loop
_IDLE_POLL = 0.005, 0.25  # seconds, at least and at most


class FrontierScheduler(BaseScheduler):
    """Leases the best URLs of the hosts that are ready, and says when the crawl is over.

    A request that the user's code yields joins the frontier, if it is a plain GET for a page. One
    with a callback of its own waits here in memory, as it would in Scrapy's scheduler.
    """

    def __init__(
        self,
        crawler: Crawler,
        frontier: Frontier,
        latest: Latest,
        disk_use: Callable[[], int],
        calls: StoreCalls,
        supervisor: Supervisor,
        in_flight: InFlightLimit,
        writer: Writer,
        dupefilter: BaseDupeFilter,
        catch_up: Callable[[], Awaitable[bool]],
        diagnosis: Diagnosis,
        advisor_loop: AdvisorLoop,
        trainer: Trainer,
    ) -> None:
        """`catch_up` does what may yet lead to more URLs, and says whether there was any to do."""
        self._crawler, self._frontier, self._latest = crawler, frontier, latest
        self._calls, self._supervisor, self._in_flight = calls, supervisor, in_flight
        self._writer, self._dupefilter, self._catch_up = writer, dupefilter, catch_up
        self._diagnosis, self._trainer = diagnosis, trainer
        self._advisor_loop, self._disk_use = advisor_loop, disk_use
        self._leased: deque[Request] = deque()
        self._user_requests: list[tuple[int, int, Request]] = []  # a heap
        self._order, self._in_a_row = itertools.count(), 0
        self._requested: dict[str, int] = {}  # URLs for the frontier, with their depths
        self._started, self._renewed = time.monotonic(), -math.inf
        self._stop: Stop | None = None
        self._limit: Stop | None = None

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring = wiring_of(crawler)
        scheduler = cls(
            crawler=crawler,
            frontier=wiring.frontier,
            latest=wiring.tracker.latest,
            disk_use=wiring.store.db.size,
            calls=wiring.calls,
            supervisor=wiring.supervisor,
            in_flight=wiring.in_flight,
            writer=wiring.writer,
            dupefilter=build_from_crawler(
                load_object(crawler.settings["DUPEFILTER_CLASS"]), crawler
            ),
            catch_up=wiring.catch_up,
            diagnosis=wiring.diagnosis,
            advisor_loop=wiring.advisor_loop,
            trainer=wiring.trainer,
        )
        crawler.signals.connect(scheduler._start, signals.engine_started)
        crawler.signals.connect(scheduler._give_reason, signals.spider_idle)
        return scheduler

    # What the engine calls

    def enqueue_request(self, request: Request) -> bool:
        lease, spider = lease_of(request), self._crawler.spider
        if lease and self._in_flight.is_downloading(lease):  # a redirect, or a middleware's retry
            self._leased.appendleft(request)
            return True
        request.meta.pop(LEASE, None)  # it came along with a copy of `response.meta`
        if not (url := urls.resolve(request.url)):
            return False
        self._stop = None
        if spider and request.method == "GET" and request.callback in (None, spider.parse):
            self._requested[url] = request.meta.get("depth", 1)
            self._in_flight.changed.set()
            return True
        if not request.dont_filter and (
            self._latest().scope.screen_host(urls.host(url))
            or self._dupefilter.request_seen(request)
        ):
            return False
        heapq.heappush(self._user_requests, (-request.priority, next(self._order), request))
        return True

    def next_request(self) -> Request | None:
        if self._leased and self._in_a_row >= _MOST_IN_A_ROW:
            self._in_a_row = 0
            self._wake_engine()
            return None
        self._in_a_row = self._in_a_row + 1 if self._leased else 0
        if self._leased:
            self._crawler.stats.inc_value("scheduler/dequeued")
            return self._leased.popleft()
        return (
            heapq.heappop(self._user_requests)[2]
            if self._user_requests and not self._limit
            else None
        )

    def has_pending_requests(self) -> bool:
        """The engine asks only when it is neither downloading nor scraping."""
        if self._leased or (self._user_requests and not self._limit):
            return True
        for lease in self._in_flight.older_than(0):
            lost = FetchError(Reason.IGNORED, "its request or response was dropped")
            self._writer.complete(Failed(lease, lost))
        return bool(self._in_flight) or not (self._stop or self._limit)

    def _give_reason(self, spider: Spider) -> None:
        raise CloseSpider(str(self._limit or self._stop))

    # Leasing

    def _start(self) -> None:
        self._supervisor.spawn(self._lease_continually())

    async def _lease_continually(self) -> None:
        while True:
            await self._tend_leases()
            wait = SLOW_DOWNLOAD if self._limit or not self._may_lease() else await self._lease()
            self._wake_engine()
            await wait_for_event(self._in_flight.changed, wait)

    def _may_lease(self) -> bool:
        engine = self._crawler.engine
        return engine.running and not engine.paused and not (engine._slot and engine._slot.closing)

    def _wake_engine(self) -> None:
        # An idle engine asks again only after five seconds, and has no public way to be woken.
        if (slot := self._crawler.engine._slot) and not slot.closing:
            slot.nextcall.schedule()

    async def _tend_leases(self) -> None:
        """Queues the user's URLs, renews and times out leases, and watches the run's limits."""
        arguments, now = self._latest().arguments, time.monotonic()
        outage = self._diagnosis.outage
        if outage and outage.is_hopeless(arguments.max_wait):
            self._limit = self._limit or Stop.OFFLINE
        await self._queue_requested()
        if now - self._renewed > min(HEARTBEAT, arguments.lease_time / 4):
            self._renewed = now
            for lease in self._in_flight.older_than(arguments.deadline):
                late = Failed(lease, FetchError(Reason.INTERRUPTED, "a component held it too long"))
                self._writer.complete(late)
            await self._calls(
                self._frontier.renew, self._in_flight.identities(), outage and outage.cause
            )
            if 0 < arguments.max_disk <= await self._calls(self._disk_use):
                self._limit = self._limit or Stop.DISK
        if 0 < arguments.max_time <= now - self._started:
            self._limit = self._limit or Stop.TIME

    async def _queue_requested(self) -> None:
        if self._requested:
            requested, self._requested = self._requested, {}
            await self._calls(self._frontier.request, requested)

    def _awaits_learning(self) -> bool:
        """On a quick site, a young crawl would spend many pages while it learns from its first."""
        state = self._latest()
        is_young = self._frontier.wait_policy.awaits_each_page(state.counters.pages)
        return state.snapshot is not None and is_young and self._trainer.is_behind()

    async def _lease(self) -> float:
        """Fills the free places. Returns how long to wait if nothing happens meanwhile."""
        in_flight, spider = self._in_flight, self._crawler.spider
        assert spider is not None
        room = in_flight.room(self._latest().counters.pages)
        if self._advisor_loop.is_worth_waiting_for() or self._awaits_learning():
            return _IDLE_POLL[0]
        if outage := self._diagnosis.outage:
            if in_flight or time.monotonic() < outage.next_probe:
                return SLOW_DOWNLOAD
            room = 1
        if room > 0:
            busy, slow = in_flight.busy(), in_flight.slow()
            for lease in await self._calls(self._frontier.lease, room, busy, slow):
                in_flight.enter(lease)
                if lease.refusal:
                    self._writer.complete(Failed(lease, FetchError(lease.refusal)))
                else:
                    self._leased.append(lease_request(lease, spider))
        if in_flight:
            self._stop = None
            return SLOW_DOWNLOAD / 2
        outlook = await self._calls(self._frontier.stop_or_wait)
        if isinstance(outlook, Stop) and not await self._catch_up() and not self._requested:
            outlook = await self._calls(self._frontier.stop_or_wait)
            self._stop = outlook if isinstance(outlook, Stop) and not self._requested else None
            return _IDLE_POLL[1] if self._stop else 0
        self._stop = None
        return 0 if isinstance(outlook, Stop) else min(max(outlook, _IDLE_POLL[0]), _IDLE_POLL[1])

    def close(self, reason: str) -> "Deferred[None]":
        """URLs that were asked for as the crawl closed wait for the next run."""
        self._dupefilter.close(reason)
        return deferred_from_coro(self._supervisor.attempt(self._queue_requested()))
