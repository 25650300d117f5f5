"""Queueing URLs for a reason other than a link: seeds, retries, a wider scope, and listings.

Sitemaps and feeds wait in reserve, so that they take a small share of a crawl's work.
"""

from collections.abc import Callable, Iterable

from topic_crawler import urls
from topic_crawler.fetch.lease import identity
from topic_crawler.frontier.revisits import queue_again
from topic_crawler.model.link_evidence import unpack
from topic_crawler.reasons import Reason, State
from topic_crawler.scope import BY_SCOPE
from topic_crawler.store.batch import Batch
from topic_crawler.store.counters import Counters
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import Kind, Tier, UrlRecord
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

ENTRIES_AS_A_REQUEST = 1000  # so many entries cost as much as one request
LEAF = 0  # the `parent` of one that another host named, and that may name no more
_PAGES_A_REQUEST = 20
_ALLOWANCE = 4  # requests, before there are pages to pay for them


def queue_chosen(batch: Batch, chosen: Iterable[str], kind: Kind) -> int:
    """Queues seeds or examples ahead of all links, and says how many."""
    tier, queued = int(Tier.SEED if kind == Kind.SEED else Tier.FREE), 0
    wanted = {identity(url, kind): url for url in chosen}
    batch.load_urls(wanted)
    for url_id, url in wanted.items():
        if (record := batch.url(url_id)) is None:
            record = UrlRecord(url_id, url, urls.number(urls.host(url)), state=int(State.SKIPPED))
            batch.add_url(record)
        if record.reason == Reason.GONE and record.state == State.DONE:
            queue_again(batch, record, 1.0)
            queued += 1
            continue
        is_queued_already = record.state == State.QUEUED and record.kind == kind
        if is_queued_already or record.state in (State.DONE, State.LEASED):
            continue
        record.url, record.kind, record.tier, record.score = url, int(kind), tier, float(tier)
        record.depth = record.tries = record.hops = 0
        batch.move_url(record, State.QUEUED)
        queued += 1
    return queued


def requeue_failed(store: Store, batch: Batch, wanted: Callable[[UrlRecord], bool] = bool) -> int:
    batch.flush()
    failed = list(filter(wanted, store.queue.failed()))
    for record in failed:
        # A refusal's tries are counted over runs.
        record.tries, record.hops = record.tries * (record.reason == Reason.REFUSED), 0
        batch.move_url(record, State.QUEUED)
    return len(failed)


def requeue_gone(store: Store, batch: Batch) -> int:
    records = [
        r for r in store.queue.known(store.pages.gone_ids()).values() if r.state == State.DONE
    ]
    for record in records:
        queue_again(batch, record, 0.0)
    return len(records)


def rescreen(queue: Queue, batch: Batch, setup: Setup, only: Reason | None = None) -> None:
    """Applies a changed scope to waiting and skipped URLs. `only` is the one reason to undo."""
    scope, arguments = setup.scope(), setup.arguments
    undone = BY_SCOPE | ({Reason.NEEDS_JAVASCRIPT} if arguments.render else set())
    undone |= {Reason.DOCUMENT} if arguments.documents else set()
    undone &= {only} if only else undone
    batch.flush()
    for records in queue.batches():
        full = batch.full_hosts({record.host for record in records}, arguments.max_host_pages)
        for record in records:
            is_skipped = record.state == State.SKIPPED and record.reason in undone
            if record.state != State.QUEUED and not is_skipped:
                continue
            if record.kind == Kind.PAGE and record.evidence:
                tunnel = int(unpack([record.evidence])["tunnel"][0])
                reason = scope.screen(record.url, record.depth, tunnel)
            else:
                reason = scope.screen_host(urls.host(record.url), chosen=True)
            if not reason and record.host in full and record.tier < Tier.FREE:
                reason = Reason.HOST_FULL
            if reason or is_skipped:
                batch.move_url(record, State.SKIPPED if reason else State.QUEUED, reason)
        batch.flush_and_forget()


def about_blocked(seeds: list[str]) -> str:
    more = f" and {len(seeds) - 3:,} more" * (len(seeds) > 3)
    return f"Skipping {', '.join(seeds[:3])}{more}, on a blocked domain; `unblock` lifts a block."


def has_earned_one(counters: Counters) -> bool:
    return counters.listing_cost < _ALLOWANCE + counters.pages // _PAGES_A_REQUEST


def release_one(queue: Queue, tracker: StateTracker) -> bool:
    """Queues the next in reserve, unless one is under way. Says whether it did."""
    if not tracker.latest().counters.reserve or not (wanted := queue.next_in_reserve()):
        return False

    def work(batch: Batch, state: CrawlState) -> bool:
        if (record := batch.url(wanted)) is None or record.reason != Reason.DEFERRED:
            return False  # another worker was quicker
        batch.count(reserve=-1)
        batch.count(listing_cost=1)
        reason = state.scope.screen_resource(record.url)
        batch.move_url(record, State.SKIPPED if reason else State.QUEUED, reason)
        return True

    return tracker.commit(work)
