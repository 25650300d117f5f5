"""Scores links with one strategy and what the crawl has learnt, and says why."""

from collections.abc import Mapping, Sequence
from functools import cache, cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.errors import CrawlError, unknown
from topic_crawler.extraction.language.lexicon import Floats, Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.embedding import embed
from topic_crawler.model.link_evidence import Evidence
from topic_crawler.model.link_model import predict, starting_weights
from topic_crawler.model.link_signals import FEATURES, SIGNALS, Links, graph_features, text_features
from topic_crawler.model.neighbourhood import sums_of
from topic_crawler.model.relevance import surroundings
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.model.strategies import BreadthFirst, Strategy, load_strategy
from topic_crawler.model.weights import FeatureMap, Values

# Words near to these in meaning count too, in any language that has vectors.
_EXAMPLES = "tags categories archives sitemap contents index topics sections directory catalog "
_EXAMPLES += "reference 标签 分类 目录 归档 栏目 导航 频道"
_UNRELATED, _SAME = 0.5, 0.8  # cosines
_LONGEST = 3  # words
_MANY_LINKS = 60
_DEEPEST = 2  # links from a seed
_NO_NOVELTY_DECAY = 0.7  # for each page with nothing new on the way to a link
# What a link gains for what it may show. These tell when all else is poor.
_EXPLORATION = {
    "untried": 0.1,  # its URL pattern or its place has hardly been tried
    "new_titles": 0.3,  # it leads to a list with titles that have not been seen
    "overview": 0.4,  # it leads to its site's tags, categories or contents
    "new_name": 0.4,  # it is untried, and its anchor is nothing but the user's words
}
_OF_SIGNAL = np.array([[signal == name for name in SIGNALS] for signal in FEATURES.values()])


@cache
def _examples() -> Floats:
    return embed(np.array(Numberer(Segmenter())(_EXAMPLES), dtype=np.int32)[:, None])


def overview(evidence: Evidence, depths: Values) -> Values:
    """From 0 to 1. The anchor must be short, and say so itself."""
    found, near = np.zeros(len(evidence)), np.flatnonzero(depths <= _DEEPEST)
    words = evidence["anchor"][near, :_LONGEST]
    cosines = (embed(words[..., None]) @ _examples().T).max(axis=2)
    fits = np.clip((cosines - _UNRELATED) / (_SAME - _UNRELATED), 0, 1).max(axis=1)
    length = np.count_nonzero(evidence["anchor"][near], axis=1)
    # A page with very many links is an overview itself.
    is_needed = np.minimum(_MANY_LINKS / evidence["fanout"][near].max(axis=1).clip(min=1), 1)
    found[near] = fits * is_needed * (length <= _LONGEST) / depths[near].clip(min=1)
    return found


class Ranker:
    """Works out the features of links, and has the strategy score them."""

    def __init__(self, strategy: str, without: Sequence[str] = ()) -> None:
        switches = [*SIGNALS, "learning", "exploration"]
        for name in without:
            if name not in switches:
                raise unknown("signal", name, switches)
        self._name = strategy
        self._off = [feature for feature, signal in FEATURES.items() if signal in without]
        self._learns = "learning" not in without
        self._explores = "exploration" not in without
        self.explores_sites = self._explores and strategy == "hybrid"

    @cached_property
    def strategy(self) -> Strategy:
        return load_strategy(self._name)

    def _weights(self, snapshot: ModelSnapshot) -> Values:
        return snapshot.link_weights if self._learns else starting_weights()

    def features(
        self,
        snapshot: ModelSnapshot,
        evidence: Evidence,
        order: tuple[NDArray[Any], NDArray[Any], NDArray[Any]],
        advice: Values,
        hope: Values,
    ) -> FeatureMap:
        """`order` holds the links' ids, places in the order of discovery, and depths."""
        features = text_features(evidence, snapshot.topic) | graph_features(
            evidence, snapshot.graph
        )
        identities, found, depths = order
        sums = sums_of(snapshot.neighbours.look_up(identities))
        features["neighbours"] = surroundings(sums, features["host_mean"])["neighbours"]
        features["to_named_list"] = features["to_list"] * features["anchor_name"]
        features["hope"] = np.log(hope)
        features["from_front"] = 1 / np.maximum(depths, 1) ** 2
        features["front_terms"] = features["from_front"] * features["anchor_terms"]
        features["new_name"] = features["anchor_name"] * features["untried"]
        features["overview"] = overview(evidence, depths)
        features["advice"], features["pagerank"] = advice, snapshot.pagerank.look_up(identities)
        features |= dict.fromkeys(self._off, np.zeros(len(evidence)))
        features["found"], features["depth"] = found.astype(float), depths.astype(float)
        features["no_novelty"] = evidence["no_novelty"].astype(float)
        expected = predict(feature_table(features), self._weights(snapshot))
        features["prediction"] = expected + self._exploration(features) * (1 - expected)
        return features

    def _exploration(self, features: FeatureMap) -> Values:
        """What a link is worth for what it may show. On a site without the topic that is little."""
        worths = [weight * features[name] for name, weight in _EXPLORATION.items()]
        return np.asarray(np.max(worths, axis=0) * np.exp(features["hope"]) * self._explores)

    def scores(self, links: Links) -> Values:
        strategy = self.strategy
        try:
            scores = np.broadcast_to(np.asarray(strategy.score(links), float), len(links.urls))
        except Exception as error:
            raise CrawlError(f"The strategy {self._name} failed: {error!r}.") from error
        if not isinstance(strategy, BreadthFirst):
            scores = scores * _NO_NOVELTY_DECAY ** links["no_novelty"]
        return np.asarray(np.clip(np.nan_to_num(scores), 0, 1))

    def by_signal(
        self, snapshot: ModelSnapshot, links: Mapping[str, Values]
    ) -> list[dict[str, float]]:
        """What each signal adds to the log-odds that the link model gives each link."""
        weights = self._weights(snapshot)
        shares = ((feature_table(links) * weights[:-1]) @ _OF_SIGNAL).round(2)
        base = round(float(weights[-1]), 2)
        told = [dict(zip(SIGNALS, row, strict=True)) | {"base": base} for row in shares.tolist()]
        for by_signal, advice in zip(told, links["advice"], strict=True):
            if not advice:
                del by_signal["advisor"]
        return told


def feature_table(features: Mapping[str, Values]) -> Values:
    """A row for each link, and a column for each of `FEATURES`."""
    return np.array([features[name] for name in FEATURES]).T
