"""Sitemaps and feeds wait in reserve, so that they take a small share of a crawl's work."""

from topic_crawler.reasons import Reason, State
from topic_crawler.state.current import CrawlState, StateTracker
from topic_crawler.store.batch import Batch
from topic_crawler.store.counters import Counters
from topic_crawler.store.queue import Queue

ENTRIES_AS_A_REQUEST = 1000  # so many entries cost as much as one request
LEAF = 0  # the `parent` of one that another host named, and that may name no more
_PAGES_A_REQUEST = 20
_ALLOWANCE = 4  # requests, before there are pages to pay for them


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
