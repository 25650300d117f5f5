"""What a crawl is doing, how complete it is, and how each seed's site has done.

Each is given as plain data and in words.
"""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any

from topic_crawler.frontier.coverage import (
    NO_PAGE_FITS,
    RECENT,
    UNLIKELY_TO_PAY,
    coverage,
    outlook,
    recent_harvest,
)
from topic_crawler.frontier.seed_sites import Site, seed_sites
from topic_crawler.page import timestamp
from topic_crawler.reasons import Stop
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.store import Store
from topic_crawler.terminal import count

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
_ADVICE = {
    NO_PAGE_FITS: "No page fits the topic: try other seeds or other words.",
    UNLIKELY_TO_PAY: "Going on is unlikely to pay: few of the latest pages were on topic.",
}
YIELDING, DRY, LOOKED_AT = "yielding", "run dry", "looked at"
NOT_REACHED, FAILED = "not reached", "gave no page"
_A_LOOK = 3  # pages, with the seed
_LATELY = 20  # pages
_NAMED = 5  # sites, in a sentence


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


def completeness(store: Store, state: CrawlState) -> dict[str, Any]:
    found, advice = coverage(store, state), outlook(store.pages, state)
    return {
        "coverage": found and found.estimate,
        "coverage_range": found and [found.low, found.high],
        "recent_harvest": round(recent_harvest(store.pages), 4),
        "outlook": advice,
        "advice": advice and _ADVICE[advice],
    }


def in_sentences(found: Mapping[str, Any], pages: int) -> Iterator[str]:
    """`found` is from `completeness`."""
    if found["coverage"] is not None and found["outlook"] != NO_PAGE_FITS:
        low, high = found["coverage_range"]
        share = f"about {found['coverage']:.0%} (likely {low:.0%} to {high:.0%})"
        yield (
            f"Coverage: {'all' if low == 1 else share} of the on-topic pages within reach. "
            f"Harvest rate of the last {min(pages, RECENT)}: {found['recent_harvest']:.0%}."
        )
    if found["advice"]:
        yield found["advice"]


def _state(site: Site, waiting: int, since_on_topic: int | None) -> str:
    """`since_on_topic` counts its pages after the last that was; it is None if none was."""
    if not waiting:
        return DRY if site.pages else FAILED
    if site.pages < _A_LOOK:
        return NOT_REACHED
    if since_on_topic is None:
        return LOOKED_AT
    return YIELDING if since_on_topic < _LATELY else DRY


def by_site(store: Store) -> list[dict[str, Any]]:
    """Those with the most kept pages first."""
    sites = seed_sites(store)
    groups = [[host.id for host in site.hosts] for site in sites]
    yields = store.pages.yields_by_host()
    waiting = store.queue.waiting_by_host([host for group in groups for host in group])
    of_sites = [[yields[host] for host in group if host in yields] for group in groups]
    lasts = [max((last for _, last in each), default=0) for each in of_sites]
    since = store.pages.count_after(list(zip(groups, lasts, strict=True)), _LATELY)
    rows = []
    for place, site in enumerate(sites):
        left = sum(waiting.get(host, 0) for host in groups[place])
        rows.append(
            {
                "site": site.name,
                "pages": site.pages,
                "kept": sum(kept for kept, _ in of_sites[place]),
                "waiting": left,
                "state": _state(site, left, since[place] if lasts[place] else None),
            }
        )
    return sorted(rows, key=lambda row: (-row["kept"], -row["pages"]))


def about_unreached(sites: Sequence[dict[str, Any]]) -> Iterator[str]:
    """`sites` is from `by_site`."""
    names = [site["site"] for site in sites if site["state"] == NOT_REACHED]
    if names and len(sites) > 1:
        more = f", and {len(names) - _NAMED:,} more" * (len(names) > _NAMED)
        yield (
            f"The crawl did not get far enough to look at {count(len(names), 'site')}: "
            f"{', '.join(names[:_NAMED])}{more}."
        )
