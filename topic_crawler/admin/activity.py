"""In a few words, what a crawl is doing or why it is not."""

from dataclasses import dataclass

from topic_crawler.page import timestamp
from topic_crawler.reasons import Stop
from topic_crawler.state.current import CrawlState
from topic_crawler.store.store import Store

_STALL_SECONDS = 20.0  # seconds without a page, beyond the delay
_FAILURES = (Stop.FAULT, Stop.OFFLINE, Stop.NO_SEED)
_FINISHED = (Stop.BUDGET, Stop.EXHAUSTED, Stop.HARVEST, Stop.IMPORTED)
_WHY = {
    "outage": "no host can be reached",
    "hosts": "no host may be asked yet",
    "slow": "the hosts being asked do not answer",
    "frozen": "its process has stopped responding",
    "killed": "its process ended without closing the crawl",
    "queued": "it had ended, and URLs have been queued since",
    "shutdown": "it was interrupted",
    Stop.BUDGET: "it reached its page budget",
    Stop.EXHAUSTED: "there is nothing left to fetch",
    Stop.IMPORTED: "its import has read all sources",
    Stop.HARVEST: "its harvest rate stayed under min_harvest",
    Stop.PAUSED: "every host with URLs left is paused",
    Stop.NO_SEED: "no seed could be fetched",
    Stop.TIME: "it reached its time limit",
    Stop.DISK: "it reached its disk limit",
    Stop.OFFLINE: "no host could be reached for too long",
    Stop.FAULT: "it met an error",
}


@dataclass(frozen=True)
class Activity:
    """What a crawl is doing, and why."""

    name: str  # running, waiting, stalled, finished, stopped, failed or killed
    why: str = ""
    detail: str | None = None
    until: str | None = None
    at: str | None = None  # when it ended

    @property
    def explanation(self) -> str:
        return _WHY.get(self.why, self.why)


def _ended(store: Store, state: CrawlState) -> Activity:
    ended = store.metadata.get("stopped_at") or 0
    at = timestamp(last) if (last := max(ended, state.counters.active_at)) else None
    if not (why := store.metadata.get("stopped")):
        is_frozen = store.db.is_claimed()
        return Activity("stalled", "frozen") if is_frozen else Activity("killed", "killed", at=at)
    left = store.metadata.get("left_waiting")
    if why == Stop.EXHAUSTED and left is not None and state.counters.waiting > left:
        return Activity("stopped", "queued", at=at)
    name = "failed" if why in _FAILURES else "finished" if why in _FINISHED else "stopped"
    return Activity(name, why, at=at)


def activity_of(store: Store, state: CrawlState) -> Activity:
    if not store.is_running():
        return _ended(store, state)
    if outage := store.metadata.get("outage"):
        return Activity("waiting", "outage", outage)
    now = store.db.now()
    latest = state.counters.active_at
    if not store.leases.outstanding():
        ready = store.hosts.next_ready(0) or 0
        if ready > now + max(2.0, 2 * state.arguments.delay):
            return Activity("waiting", "hosts", until=timestamp(ready))
    elif now - latest > _STALL_SECONDS + state.arguments.delay:
        return Activity("stalled", "slow")
    return Activity("running")
