"""One worker's frontier. Scrapy drives it in a live crawl, and a loop does in a replay."""

import logging
import secrets
from collections import Counter
from collections.abc import Collection, Mapping

from topic_crawler import urls
from topic_crawler.fetch.lease import Lease
from topic_crawler.frontier import queueing
from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.coverage import RECENT, stays_under
from topic_crawler.frontier.traps import TrapDetector
from topic_crawler.frontier.wait_policy import WaitPolicy
from topic_crawler.reasons import Reason, Stop
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.pace import LOCAL, Pace
from topic_crawler.store.records import Kind, Tier, UrlRecord
from topic_crawler.store.store import Store

HEARTBEAT = 2.0  # seconds between calls of `renew`, at most
_NARROWEST, _PAGES_PER_PLACE = 3, 15
_PAGES_BETWEEN_CHECKS = 5
_WORKER_POLL = 0.1  # seconds to wait while another worker may yet find links
logger = logging.getLogger(__name__)


def most_in_flight(pages: int, pace: Pace = LOCAL) -> int:
    """Each URL in flight was chosen without what the others will show, and that costs harvest most
    when a crawl is young. So the limit starts low, and rises with the pages fetched.
    """
    return min(_NARROWEST + pages // _PAGES_PER_PLACE, pace.most_in_flight)


class Frontier:
    """Leases the best URLs, keeps the leases alive, and says when there are no more."""

    def __init__(self, store: Store, tracker: StateTracker, per_host: int = 1) -> None:
        """`per_host` limits leases where there is no delay."""
        self._store, self._tracker = store, tracker
        arguments, pages = tracker.latest().arguments, tracker.latest().counters.pages
        self.policy = LeasePolicy(
            worker=secrets.randbits(62) + 1,
            lease_time=arguments.lease_time,
            delay=arguments.delay,
            max_pages=tracker.latest().page_limit
            if arguments.refresh is None
            else pages + arguments.refresh,
            max_host_pages=arguments.max_host_pages,
            per_host=per_host,
            per_domain=2 * arguments.domain_hosts,
        )
        self.admission = Admission(store, arguments)
        self.traps = TrapDetector(store.queue, arguments.trap_budget)
        self.wait_policy = WaitPolicy(store, self.policy, arguments.max_time, pages)
        self._worth_fetching = 0.0  # the least score at the last lease
        self._next_check, self._has_run_dry = pages + RECENT, False

    def _watch_harvest(self) -> None:
        """Each run fetches some pages first, as it may have new seeds or a new topic."""
        state = self._tracker.latest()
        least, pages = state.arguments.min_harvest, state.counters.pages
        if least and pages >= self._next_check and state.arguments.refresh is None:
            self._next_check = pages + _PAGES_BETWEEN_CHECKS
            self._has_run_dry = stays_under(self._store.pages, least)

    def _floor(self) -> float:
        """The least score that this run fetches."""
        if (state := self._tracker.latest()).snapshot is None or self._has_run_dry:
            return Tier.SEED
        return Tier.NORMAL if state.arguments.refresh is None else Tier.NEW

    def lease(self, count: int, busy: Counter[int], slow: Collection[int] = ()) -> list[Lease]:
        """The best URLs of the hosts that are ready. `busy` counts downloads by host."""
        self._watch_harvest()
        self._worth_fetching = self.wait_policy.floor(self._tracker.latest(), slow)
        floor = max(self._floor(), self._worth_fetching)
        taken = self._store.leases.take(self.policy, count, floor, busy)
        again = [record.id for record, _ in taken if record.tier == Tier.FREE]
        revisits, stored = self._store.queue.revisits(again), self._store.pages.stored(again)
        return [
            Lease(
                record,
                revisits.get(record.id),
                templates,
                stored.get(record.id),
                self._refusal(record),
            )
            for record, templates in taken
        ]

    def _refusal(self, record: UrlRecord) -> Reason | None:
        """What has come to be known since a URL was queued."""
        if self._tracker.scope().is_blocked(urls.host(record.url)):
            return Reason.BLOCKED
        is_a_link = record.kind == Kind.PAGE and record.tier <= Tier.NEW
        return Reason.TRAP if is_a_link and self.traps.refuses(record) else None

    def request(self, depths: Mapping[str, int]) -> None:
        """Queues URLs that the user's code asks for, each at its depth."""

        def work(batch: Batch, state: CrawlState) -> None:
            self.admission.load(batch, ())
            self.admission.begin(state)
            batch.load_urls(map(urls.identity, depths))
            for url, depth in depths.items():
                self.admission.request(batch, url, depth)
            self.admission.finish(batch)

        self._tracker.commit(work)

    def renew(self, mine: list[int], outage: str | None = None) -> None:
        """Renews these leases, and takes back those of workers that have gone silent."""
        store = self._store
        with store.db.together():
            with store.db.transaction(deferred=True):
                store.db.begin(exclusive=False)
                store.leases.renew(self.policy, mine)
                store.metadata.put("alive_until", store.db.now() + 3 * HEARTBEAT)
                store.metadata.put("stopped", None)
                store.metadata.put("outage", outage)
            self._tracker.read()
        if store.leases.any_has_expired():
            with store.db.transaction():
                store.leases.recall(self.policy.delay, store.db.now())
        self._skip_full_hosts()

    def _skip_full_hosts(self) -> None:
        store = self._store
        if full := store.hosts.full_with_urls(self.policy.max_host_pages):
            with store.db.transaction():
                for host in full:
                    skipped = store.queue.skip_host(host.id, Reason.HOST_FULL)
                    logger.info(
                        "%s has reached max_host_pages: %d URLs skipped", host.name, skipped
                    )

    def stop_or_wait(self) -> Stop | float:
        """When nothing can be leased: why the crawl is over, or how many seconds to wait."""
        self._skip_full_hosts()
        store, state = self._store, self._tracker.read()
        if store.leases.outstanding():
            return _WORKER_POLL
        pages = state.counters.pages
        spent = 0 < self.policy.max_pages <= pages
        ready = store.hosts.next_ready(Tier.FREE if spent else self._floor())
        wait = ready - store.db.now() if ready is not None and state.counters.waiting else None
        if wait is not None and wait <= max(state.arguments.max_wait, self.policy.delay):
            return max(0.0, wait, self._until_a_better_link())
        if self._has_run_dry and not spent and state.counters.waiting:
            return Stop.HARVEST
        if not spent and queueing.release_one(store.queue, self._tracker):
            return 0.0
        if store.leases.outstanding() or store.metadata.counters().pages != pages:
            return _WORKER_POLL  # another worker was quicker
        if not pages:
            return Stop.NO_SEED
        if spent and wait is None:
            return Stop.BUDGET
        # Any large crawl meets hosts that never answer, and is finished all the same.
        is_held_up = wait is not None and store.hosts.any_proven_is_paused()
        return Stop.PAUSED if is_held_up else Stop.BUDGET if spent else Stop.EXHAUSTED

    def _until_a_better_link(self) -> float:
        """The seconds for which the hosts that are ready will only offer links too weak to take."""
        ready = self._worth_fetching and self._store.hosts.next_ready(self._worth_fetching)
        return min(ready - self._store.db.now(), self.policy.delay) if ready else 0.0

    def release(self, reason: str, settles: bool = True) -> None:
        """Ends the run, and gives back unfinished leases. `settles` holds the verdicts so far."""
        store = self._store
        self._skip_full_hosts()
        with store.db.transaction():
            store.metadata.put("alive_until", 0)
            store.metadata.put("stopped", reason)
            store.leases.recall(self.policy.delay, 0.0, self.policy.worker)
            store.metadata.put("stopped_at", store.db.now())
            counters = store.metadata.counters()
            store.metadata.put("left_waiting", counters.waiting)
            if settles:
                store.metadata.set_counters({"settled": counters.numbers if counters.cycles else 0})
            store.claims.release(self.policy.worker)
