"""How complete a crawl is, as plain data and in words."""

from collections.abc import Iterator, Mapping
from typing import Any

from topic_crawler.frontier.coverage import (
    NO_PAGE_FITS,
    RECENT,
    UNLIKELY_TO_PAY,
    coverage,
    outlook,
    recent_harvest,
)
from topic_crawler.state.current import CrawlState
from topic_crawler.store.store import Store

_ADVICE = {
    NO_PAGE_FITS: "No page fits the topic: try other seeds or other words.",
    UNLIKELY_TO_PAY: "Going on is unlikely to pay: few of the latest pages were on topic.",
}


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
