"""Strategies: each turns the features of waiting links into priorities."""

from collections.abc import Callable
from importlib import import_module
from typing import Protocol

import numpy as np
from numpy.typing import ArrayLike

from topic_crawler.errors import CrawlError, unknown
from topic_crawler.model.link_signals import Links
from topic_crawler.model.weights import Values, sigmoid


class Strategy(Protocol):
    """Any class with this method, whose constructor needs no arguments."""

    def score(self, links: Links) -> ArrayLike:
        """A priority from 0 to 1 for each of `links.urls`; the highest is fetched first."""


class BreadthFirst:
    """In the order of discovery."""

    def score(self, links: Links) -> Values:
        return 1 / (1 + links["found"] * 1e-9)


class ByPageRank:
    """The order of Cho, Garcia-Molina and Page (1998), which knows nothing of the topic."""

    def score(self, links: Links) -> Values:
        return links["pagerank"]


class BestFirst:
    """A link is as good as the best page that links to it."""

    def score(self, links: Links) -> Values:
        return links["parent_relevance"]


class Shark:
    """Shark search: relevance inherited with decay, blended with the anchor and its context."""

    def score(self, links: Links) -> Values:
        anchor = links["anchor_similarity"]
        context = np.where(anchor > 0, 1.0, links["context_similarity"])
        return np.asarray(0.5 * links["inherited"] + 0.5 * (0.8 * anchor + 0.2 * context))


class Bayes:
    """Naive Bayes on the anchor and its context, and the relevance of the parents."""

    def score(self, links: Links) -> Values:
        words = links["anchor_bayes"] + 0.7 * links["context_bayes"]
        return sigmoid(words + 0.6 * links["parent_mean"] - 0.2 * links["tunnel"])


class BayesHits(Bayes):
    """The same, with the links of the best hubs and likely authorities favoured."""

    def score(self, links: Links) -> Values:
        graph = 0.5 * links["hub"] + 0.5 * np.tanh(links["authority"])
        return np.asarray(super().score(links) * (0.8 + 0.2 * graph))


class Hybrid:
    """All signals, blended by the link model."""

    def score(self, links: Links) -> Values:
        return links["prediction"]


STRATEGIES: dict[str, Callable[[], Strategy]] = {
    "bfs": BreadthFirst,
    "pagerank": ByPageRank,
    "best-first": BestFirst,
    "shark": Shark,
    "bayes": Bayes,
    "bayes-hits": BayesHits,
    "hybrid": Hybrid,
}


def load_strategy(name: str) -> Strategy:
    """By name, or by an import path such as `package.module.Class`."""
    if name in STRATEGIES:
        return STRATEGIES[name]()
    module, _, attribute = name.replace(":", ".").rpartition(".")
    if not module:
        raise unknown("strategy", name, STRATEGIES)
    try:
        strategy: Strategy = getattr(import_module(module), attribute)()
    except Exception as error:
        raise CrawlError(f"Cannot load the strategy {name}: {error}.") from error
    if not callable(getattr(strategy, "score", None)):
        raise CrawlError(f"The strategy {name} has no score method.")
    return strategy
