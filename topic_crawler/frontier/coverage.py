"""How complete a crawl is, and whether going on would pay.

Coverage is found / (found + left). What is left shows in what the waiting links promise, and in how
far the harvest rate has fallen. A blend of those is fitted to crawls of labelled webs, so it also
allows for the pages that nothing fetched links to yet.
"""

from dataclasses import dataclass

import numpy as np

from topic_crawler.frontier.scoring import LinkScorer
from topic_crawler.reasons import State
from topic_crawler.state.current import CrawlState
from topic_crawler.store.database import LOWEST_ID
from topic_crawler.store.pages import Pages
from topic_crawler.store.store import Store
from topic_crawler.topic.weights import FeatureMap, Values, blend, sigmoid, weights

RECENT = 50  # pages
NO_PAGE_FITS, UNLIKELY_TO_PAY = "no page fits", "unlikely to pay"
_BEST_LINKS, _SAMPLED_URLS = 400, 1500
_POOR_HARVEST = 0.05
_PRIOR_PAGES = 2


@dataclass(frozen=True)
class Coverage:
    """The share of the reachable on-topic pages that have been fetched."""

    estimate: float
    low: float  # on the tuning topics, four in five true values lie in this range
    high: float


def recent_harvest(pages: Pages) -> float:
    verdicts = pages.latest_verdicts(RECENT)
    return sum(verdicts) / max(1, len(verdicts))


def stays_under(pages: Pages, harvest: float) -> bool:
    """Whether the recent harvest rate is under this, and was so before those pages too."""
    verdicts = pages.latest_verdicts(2 * RECENT)
    best = max(sum(verdicts[:RECENT]), sum(verdicts[RECENT:]))
    return len(verdicts) == 2 * RECENT and best < harvest * RECENT


def outlook(pages: Pages, state: CrawlState) -> str | None:
    """What a user should be told before going on."""
    counters = state.counters
    if state.snapshot and not counters.relevant:
        return NO_PAGE_FITS
    return UNLIKELY_TO_PAY if counters.waiting and stays_under(pages, _POOR_HARVEST) else None


def _waiting_links(store: Store, state: CrawlState) -> tuple[Values, Values]:
    """What the best links and a sample of the rest promise, and how many each stands for."""
    best = store.queue.best(_BEST_LINKS)
    taken = {record.id for record in best}
    sample = store.queue.after(LOWEST_ID, _SAMPLED_URLS)
    rest = [r for r in sample if r.state == State.QUEUED and r.id not in taken]
    share = max(0, state.counters.waiting - len(best)) / max(1, len(rest))
    counts = np.repeat([1.0, share], [len(best), len(rest)])
    promises = np.full(len(counts), 0.5)  # of a seed, which no page links to
    if linked := [record for record in best + rest if record.evidence]:
        links = LinkScorer(store.pages, state.arguments).links(state, linked)
        promises[[bool(record.evidence) for record in best + rest]] = links["prediction"]
    return promises, counts


def coverage_features(store: Store, state: CrawlState) -> FeatureMap:
    """All are ratios, so that they mean the same for a crawl of any size."""
    pages, found = state.counters.pages, state.counters.relevant + 1
    promises, counts = _waiting_links(store, state)
    verdicts = store.pages.latest_verdicts(pages // 2 + 1)

    def fall(latest: list[int]) -> float:
        usual = found / (pages + 1)
        return (sum(latest) + _PRIOR_PAGES * usual) / (len(latest) + _PRIOR_PAGES) / usual

    ratios = {
        "promise": (counts @ promises + 0.1) / found,
        "high_promise": (counts @ promises**3 + 0.1) / found,
        "highest_promise": (counts @ promises**8 + 0.1) / found,
        "waiting": (counts.sum() + 1) / (pages + 1),
        "harvest": found / (pages + 1),
        "last_half": fall(verdicts),
        "last_fifth": fall(verdicts[: pages // 5 + 1]),
        "youth": 1 + RECENT / (pages + 1),
    }
    return {name: np.log(np.array([ratio])) for name, ratio in ratios.items()}


def coverage(store: Store, state: CrawlState) -> Coverage | None:
    """None until the topic is known."""
    if state.snapshot is None:
        return None
    if not state.counters.waiting:
        return Coverage(1.0, 1.0, 1.0)
    if not state.counters.relevant:
        return Coverage(0.0, 0.0, 1.0)
    log_odds, errors = (
        blend("coverage", coverage_features(store, state)),
        weights()["coverage_error"],
    )
    shares = sigmoid(log_odds + np.array([0, errors["low"], errors["high"]]))
    return Coverage(*shares.round(2).tolist())
