"""Sitemaps and feeds wait in reserve, so that they take a small share of a crawl's work."""

from collections import Counter

from topic_crawler.frontier.context import Context
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch

ENTRIES_AS_A_REQUEST = 1000  # so many entries cost as much as one request
LEAF = 0  # the `parent` of one that another host named, and that may name no more
_PAGES_A_REQUEST = 20
_ALLOWANCE = 4  # requests, before there are pages to pay for them


def has_earned_one(counters: Counter[str]) -> bool:
    return counters["listing_cost"] < _ALLOWANCE + counters["pages"] // _PAGES_A_REQUEST


def release_one(context: Context) -> bool:
    """Queues the next in reserve, unless one is under way. Says whether it did."""
    if not context.counters["reserve"] or not (wanted := context.store.queue.next_in_reserve()):
        return False

    def work(batch: Batch) -> bool:
        if (record := batch.url(wanted)) is None or record.reason != Reason.DEFERRED:
            return False  # another worker was quicker
        batch.count("reserve", -1)
        batch.count("listing_cost")
        reason = context.scope.screen_resource(record.url)
        batch.move_url(record, State.SKIPPED if reason else State.QUEUED, reason)
        return True

    return context.store.commit(work, then=context.follow)
