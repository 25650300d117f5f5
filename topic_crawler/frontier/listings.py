"""Sitemaps and feeds wait in reserve, so that they take a small share of a crawl's work."""

from topic_crawler.frontier.context import Context
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch

ENTRIES_AS_A_REQUEST = 1000  # so many entries cost as much as one request
LEAF = 0  # the `parent` of one that another host named, and that may name no more
_PAGES_A_REQUEST = 20
_ALLOWANCE = 4  # requests, before there are pages to pay for them


def has_earned_one(batch: Batch) -> bool:
    return batch.counters["listing_cost"] < _ALLOWANCE + batch.counters["pages"] // _PAGES_A_REQUEST


def release_one(context: Context, batch: Batch) -> bool:
    """Queues the next in reserve, unless one is under way. Says whether it did."""
    if not batch.counters["reserve"]:
        return False
    record = batch.url(context.store.queue.next_in_reserve() or 0)
    if record is None or record.reason != Reason.DEFERRED:
        return False
    batch.count("reserve", -1)
    batch.count("listing_cost")
    reason: Reason | None = context.scope.screen_resource(record.url)
    batch.move_url(record, State.SKIPPED if reason else State.QUEUED, reason)
    return True
