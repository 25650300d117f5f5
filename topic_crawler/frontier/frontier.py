"""One worker's frontier. Scrapy drives it in a live crawl, and a loop does in a replay."""

import logging
import math
import secrets
import time
from collections import Counter
from collections.abc import Collection, Mapping, Sequence
from enum import StrEnum

from topic_crawler import urls
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.frontier import listings
from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.boilerplate import boilerplate_of
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.duplicates import DuplicateIndex, choose_canonical
from topic_crawler.frontier.pages import PageWriter, record_delivery
from topic_crawler.frontier.results import Delivery, FetchResult, Lease, Parsed, identity
from topic_crawler.frontier.seen import FetchedPages
from topic_crawler.frontier.updater import StatusUpdater
from topic_crawler.frontier.verdicts import explain_fetches, judge
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.pages import standing
from topic_crawler.store.records import PageRow, Tier

HEARTBEAT = 2.0  # seconds between calls of `renew`, at most
# While so many links, each so many times better, wait only for their hosts' delay, a weaker link
# is not worth a page of the budget.
_BETTER_LINKS, _TIMES_BETTER = 30, 4
_OTHERS_AT_WORK = 0.1  # seconds to wait while another worker may yet find links
logger = logging.getLogger(__name__)


class Stop(StrEnum):
    BUDGET = "max_pages"
    EXHAUSTED = "finished"
    PAUSED = "hosts_paused"
    NO_SEED = "no_seed"
    TIME = "max_time"
    DISK = "max_disk"
    OFFLINE = "offline"
    FAULT = "store_error"


class Frontier:
    """Leases the best URLs, and completes each lease with its result."""

    def __init__(self, context: Context, bloom: MultiLayerBloomFilter, per_host: int = 1) -> None:
        """`bloom` is to hold the fetched URLs. `per_host` limits leases where there is no delay."""
        self._context, self._store, arguments = context, context.store, context.arguments
        self.policy = LeasePolicy(
            worker=secrets.randbits(62) + 1,
            lease_time=arguments.lease_time,
            delay=arguments.delay,
            max_pages=arguments.max_pages
            if arguments.refresh is None
            else context.counters["pages"] + arguments.refresh,
            max_host_pages=arguments.max_host_pages,
            per_host=per_host,
            per_domain=2 * arguments.domain_hosts,
        )
        pages = self._store.pages
        self.fetched = FetchedPages(pages, bloom)
        self.duplicates = DuplicateIndex(pages, context.setup.detector, arguments.copies)
        self._admission = Admission(context)
        self._worthwhile = (-math.inf, 0.0)
        self.unsaved: dict[str, bytes] = {}  # blobs that go with the next commit
        self.duplicates.catch_up()
        self._follow()

    def _follow(self) -> None:
        with self._store.db.together():
            self.duplicates.ask_for_news()
            self.fetched.ask_for_news()
            self._context.follow()

    def _floor(self) -> float:
        """The least score that this run fetches."""
        if self._context.snapshot is None:
            return Tier.SEED
        return Tier.NORMAL if self._context.arguments.refresh is None else Tier.NEW

    def lease(self, count: int, busy: Counter[int], slow: Collection[int] = ()) -> list[Lease]:
        """The best URLs of the hosts that are ready. `busy` counts downloads by host."""
        floor = max(self._floor(), self._least_worth_fetching(slow))
        taken = self._store.leases.take(self.policy, count, floor, busy)
        again = [record.id for record, _ in taken if record.tier == Tier.FREE]
        revisits, stored = self._store.queue.revisits(again), self._store.pages.outlines(again)
        return [
            Lease(record, revisits.get(record.id), boilerplate_of(lines), stored.get(record.id))
            for record, lines in taken
        ]

    def _least_worth_fetching(self, slow: Collection[int]) -> float:
        """Nobody waits for a host that is slow, failing, or asks for a longer delay."""
        delay = self.policy.delay
        if not delay or not self.policy.max_pages:
            return 0.0
        if time.monotonic() - self._worthwhile[0] > min(delay / 2, 0.5):
            now = self._store.db.now()
            prompt = [
                host
                for host in self._store.hosts.leading(_BETTER_LINKS)
                if host.id not in slow and not host.failures and host.delay <= delay
                if host.holder or host.next_at <= now + delay
            ]
            top = self._store.queue.best(_BETTER_LINKS, prompt)
            enough = len(top) == _BETTER_LINKS and top[-1].tier == Tier.NORMAL
            self._worthwhile = time.monotonic(), top[-1].score / _TIMES_BETTER if enough else 0.0
        return self._worthwhile[1]

    def complete(self, results: Sequence[FetchResult]) -> dict[Lease, PageRow | None]:
        """Ends these leases in one transaction. A row is a page that is new to the crawl.

        A lease is left out, to be given again, while another worker is committing its page's twin.
        """
        parsed = [result for result in results if isinstance(result, Parsed)]
        explanations = explain_fetches(self._context, [result.lease.record for result in parsed])
        sketches = {
            own.lease.record.id: (own.duplicate and own.content.sketch) or None
            for own in parsed
            if own.is_page and (own.lease.hops or not own.lease.stored)
        }
        blobs = self.unsaved.copy()

        def work(batch: Batch) -> dict[Lease, PageRow | None]:
            batch.save_blobs(blobs)
            return self._apply(batch, results, explanations)

        with self._store.db.together():
            self._store.leases.announce(self.policy.worker, sketches)
            ended = self._store.commit(work, then=self._follow)
        for name in blobs:
            del self.unsaved[name]
        if listings.has_earned_one(self._context.counters):
            listings.release_one(self._context)
        return ended

    def _apply(
        self,
        batch: Batch,
        results: Sequence[FetchResult],
        explanations: Mapping[int, tuple[str, bytes]],
    ) -> dict[Lease, PageRow | None]:
        context, admission = self._context, self._admission
        parsed = [result for result in results if isinstance(result, Parsed)]
        leased = {result.lease.record.id for result in results}
        ends = leased | {identity(own.lease.url, own.lease.record.kind) for own in results}
        batch.load_leases(leased, self.policy.worker)
        batch.load_urls(ends)
        batch.load_pages(ends)
        batch.load_hosts({result.lease.record.host for result in results})
        batch.load_wordings([result.content.wording for result in parsed])
        batch.load_series({result.content.series.article for result in parsed} - {0})
        batch.load_site_lines({result.lease.record.host for result in parsed})
        admission.begin(batch, (result.content for result in parsed))
        if self._store.db.shared:
            self.duplicates.ask_for_news()

        batch.rely_on("marks", "setups")  # a verdict or a scope that no longer stands
        context.follow(batch.counters)
        judge(context, parsed)  # again, where the model has changed meanwhile
        pages = PageWriter(batch, context, admission, self.duplicates, explanations)
        updater = StatusUpdater(batch, context, admission, pages, self.policy.worker)
        ended = {
            result.lease: updater.apply(result) if batch.end_lease(result.lease.record.id) else None
            for result in results
            if not self.duplicates.must_wait(batch.drawn_number(result.lease.record.id))
        }
        admission.finish(batch)
        batch.note_activity()
        return ended

    def record_deliveries(self, deliveries: Mapping[int, Delivery]) -> set[int]:
        """For stored pages, by number. Returns those that no other worker delivered first."""

        def work(batch: Batch) -> set[int]:
            rows = batch.numbered(deliveries)
            rows = [row for row in rows if standing(row) == Reason.ON_TOPIC and not row.delivered]
            for row in rows:
                record_delivery(batch, row, deliveries[row.number])
                batch.save_page(row)
            return {row.number for row in rows}

        return self._store.commit(work)

    def request(self, depths: Mapping[str, int]) -> None:
        """Queues URLs that the user's code asks for, each at its depth."""

        def work(batch: Batch) -> None:
            self._admission.begin(batch, ())
            batch.load_urls(map(urls.identity, depths))
            for url, depth in depths.items():
                self._admission.request(batch, url, depth)
            self._admission.finish(batch)

        self._store.commit(work)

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
            self._follow()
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

    def outlook(self) -> Stop | float:
        """When nothing can be leased: why the crawl is over, or how many seconds to wait."""
        store, context = self._store, self._context
        self._skip_full_hosts()
        context.follow()
        if store.leases.outstanding():
            return _OTHERS_AT_WORK
        pages = context.counters["pages"]
        spent = 0 < self.policy.max_pages <= pages
        ready = store.hosts.next_ready(Tier.FREE if spent else self._floor())
        wait = ready - store.db.now() if ready is not None and context.counters["waiting"] else None
        if wait is not None and wait <= max(context.arguments.max_wait, self.policy.delay):
            return max(0.0, wait)
        if not spent and listings.release_one(context):
            return 0.0
        if store.leases.outstanding() or store.metadata.counters()["pages"] != pages:
            return _OTHERS_AT_WORK  # another worker was quicker
        if not pages:
            return Stop.NO_SEED
        if spent and wait is None:
            return Stop.BUDGET
        # Any large crawl meets hosts that never answer, and is finished all the same.
        is_held_up = wait is not None and store.hosts.any_proven_is_paused()
        return Stop.PAUSED if is_held_up else Stop.BUDGET if spent else Stop.EXHAUSTED

    def release(self, reason: str) -> None:
        """Ends the run: gives back unfinished leases, and applies the `keep` and `raw` policies."""
        store, arguments = self._store, self._context.arguments
        self._skip_full_hosts()
        with store.batch() as batch:
            store.metadata.put("alive_until", 0)
            store.metadata.put("stopped", reason)
            store.leases.recall(arguments.delay, 0.0, self.policy.worker)
            has_policy = (arguments.keep, arguments.copies) != ("first", 1)
            if has_policy or store.metadata.get("elected"):
                choose_canonical(store, batch, arguments.keep, arguments.copies)
                store.metadata.put("elected", has_policy)
            if arguments.raw != "all":
                store.pages.delete_responses(of_relevant_too=arguments.raw == "none")
