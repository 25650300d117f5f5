"""How complete a crawl is, and whether going on would pay.

Coverage is found / (found + left). What is left shows in what the waiting links promise, once that
is calibrated by how such links have turned out in this crawl, and in how far the harvest rate has
fallen. A blend of those is fitted to crawls of labelled webs, so it also allows for the pages that
nothing fetched links to yet.
"""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.model.link_model import predict, stored_features
from topic_crawler.model.weights import FeatureMap, Values, blend, sigmoid, soft_logit, weights
from topic_crawler.reasons import State
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.database import LOWEST_ID
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.pages import Pages
from topic_crawler.store.store import Store

RECENT = 50  # pages
NO_PAGE_FITS, UNLIKELY_TO_PAY = "no page fits", "unlikely to pay"
_BEST_LINKS, _SAMPLED_URLS = 400, 1500
_OF_A_SEED = {"prediction": 0.5, "parent_relevance": 0.5, "next_name": 0.0}  # no page links to it
_POOR_HARVEST = 0.05
_PRIOR_PAGES = 2
_CALIBRATION_PAGES = 1000
# The slope and bias of the calibration with no pages to go by, and how firmly each is held there
_USUAL_LINE, _PULL = np.array([1.5, -1.0]), np.array([2.0, 0.2])


@dataclass(frozen=True)
class Coverage:
    """The share of the reachable on-topic pages that have been fetched."""

    estimate: float
    low: float  # on the tuning topics, two in three true values lie in this range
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
    has_fetched = counters.pages - counters.imported >= RECENT
    is_poor = counters.waiting and has_fetched and stays_under(pages, _POOR_HARVEST)
    return UNLIKELY_TO_PAY if is_poor else None


def _waiting_links(store: Store, state: CrawlState) -> tuple[FeatureMap, Values]:
    """The features of the best links and of a sample of the rest, and how many each stands for."""
    best = store.queue.best(_BEST_LINKS)
    taken = {record.id for record in best}
    sample = store.queue.after(LOWEST_ID, _SAMPLED_URLS)
    rest = [r for r in sample if r.state == State.QUEUED and r.id not in taken]
    share = max(0, state.counters.waiting - len(best)) / max(1, len(rest))
    counts = np.repeat([1.0, share], [len(best), len(rest)])
    features = {name: np.full(len(counts), value) for name, value in _OF_A_SEED.items()}
    if linked := [record for record in best + rest if record.evidence]:
        links = LinkScorer(store.pages, state.arguments).links(state, LinkColumns.of(linked))
        is_linked = [bool(record.evidence) for record in best + rest]
        for name, values in features.items():
            values[is_linked] = links[name]
    return features, counts


def _followed_links(store: Store, state: CrawlState) -> tuple[Values, NDArray[np.bool_]]:
    """For the latest links that were followed: the prediction, and whether it led on topic."""
    assert state.snapshot is not None
    last, link_weights = state.counters.numbers, state.snapshot.link_weights
    first = max(last - _CALIBRATION_PAGES, state.counters.signals_after)
    rows = store.pages.by_number(range(first + 1, last + 1))
    features = sorted(store.pages.features(rows).items())
    signals = {number: each.signals for number, each in features if each.signals}
    was_on_topic = np.array([rows[number].is_on_topic for number in signals], dtype=bool)
    return predict(stored_features(signals.values()), link_weights), was_on_topic


def _calibrated(predictions: Values, followed: Values, was_on_topic: NDArray[np.bool_]) -> Values:
    """The chance of an on-topic page, by Platt scaling on the links that were followed."""
    from scipy.optimize import minimize

    said = soft_logit(followed)

    def loss(line: Values) -> float:
        log_odds = line[0] * said + line[1]
        log_loss = np.logaddexp(0, log_odds) - was_on_topic * log_odds
        return float(log_loss.sum() + (line - _USUAL_LINE) ** 2 @ _PULL)

    slope, bias = minimize(loss, _USUAL_LINE).x
    return sigmoid(slope * soft_logit(predictions) + bias)


def coverage_features(store: Store, state: CrawlState) -> FeatureMap:
    """All are ratios, so that they mean the same for a crawl of any size."""
    pages, found = state.counters.pages, state.counters.relevant + 1
    waiting, counts = _waiting_links(store, state)
    predictions, parents = waiting["prediction"], waiting["parent_relevance"]
    followed, was_on_topic = _followed_links(store, state)
    harvest, latest = found / (pages + 1), pages // 5 + 1
    ratios: dict[str, Values | float] = {
        "left": (counts @ _calibrated(predictions, followed, was_on_topic) + 0.1) / found,
        "near_good_pages": (counts @ (parents**3 * predictions) + 0.5) / found,
        "harvest": harvest,
        "fall": (store.pages.on_topic_among(latest) / harvest + _PRIOR_PAGES)
        / (latest + _PRIOR_PAGES),
    }
    features = {name: np.log(ratio) for name, ratio in ratios.items()}
    # How far the latest links fall short of the good ones, and whether a named list goes on
    good, last = followed[was_on_topic], followed[-(len(followed) // 4 + 1) :]
    features["shortfall"] = np.append(good, 0.5).mean() - np.append(last, 0.5).mean()
    features["next_name"] = waiting["next_name"].max(initial=0)
    return {name: np.array([value]) for name, value in features.items()}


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
