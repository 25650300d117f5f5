"""All that a crawl has learnt, as one value: made by a cycle, stored, and shared by workers."""

import io
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, fields, is_dataclass
from operator import attrgetter
from typing import Any, Self, cast

import numpy as np
from numpy.typing import NDArray

from topic_crawler.rank.evidence import site_numbers
from topic_crawler.rank.hits import Graph
from topic_crawler.rank.linkmodel import learn_weights
from topic_crawler.rank.neighbourhood import Neighbourhood, SiteRecord, shrunk
from topic_crawler.rank.signals import FEATURES
from topic_crawler.topic.fitting import TrainingTexts, fit
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import FeatureMap, Values, blend, sigmoid, soft_logit

VERSION = 1
_SEED_WEIGHT = 3  # in a site's record
_LEADERS = 20
_THRESHOLD_RANGE = 0.25, 0.5
# From each stored array's key, which never changes, to the attribute that it holds.
_STORED = {
    "topic.words": "topic.words",
    "topic.pages_with": "topic.pages_with",
    "topic.pages": "topic.pages",
    "topic.centre": "topic.centre",
    "topic.keywords": "topic.keywords",
    "topic.keyword_vector": "topic.keyword_vector",
    "topic.examples": "topic.examples",
    "topic.dewey_nearness": "topic.dewey_nearness",
    "topic.bayes": "topic.bayes",
    "topic.contrast": "topic.contrast",
    "topic.negatives": "topic.negatives",
    "topic.typical": "topic.typical",
    "topic.grown": "topic.grown",
    "topic.grown_bayes": "topic.grown_bayes",
    "topic.titles": "topic.titles",
    "topic.correction": "topic.correction",
    "graph.numbers": "graph.numbers",
    "graph.relevance": "graph.relevance",
    "graph.siblings": "graph.siblings",
    "graph.hubs": "graph.hubs",
    "graph.identities": "graph.identities",
    "graph.by_text": "graph.by_text",
    "graph.hosts.keys": "graph.hosts.keys",
    "graph.hosts.totals": "graph.hosts.totals",
    "graph.hosts.counts": "graph.hosts.counts",
    "graph.folders.keys": "graph.folders.keys",
    "graph.folders.totals": "graph.folders.totals",
    "graph.folders.counts": "graph.folders.counts",
    "link_weights": "link_weights",
    "threshold": "threshold",
    "on_topic_seeds": "on_topic_seeds",
    "authorities": "authorities",
    "authority_scores": "authority_scores",
}


@dataclass(frozen=True, slots=True)
class GraphNode:
    """A fetched page's place in the graph."""

    number: int
    identity: int
    via: int
    url: str
    links: NDArray[np.int64]
    features: bytes  # of its link, when that was fetched; empty for a seed


@dataclass
class ModelSnapshot:
    topic: TopicModel
    graph: Neighbourhood
    link_weights: Values
    threshold: float
    on_topic_seeds: NDArray[np.int64]  # page numbers
    authorities: NDArray[np.int64]  # the best URLs, fetched or not
    authority_scores: Values

    def page_features(
        self, texts: Texts, urls: Sequence[str], children: Sequence[float]
    ) -> FeatureMap:
        hosts = np.array([site_numbers(url)[0] for url in urls], dtype=np.int32)
        features = self.graph.hosts.site_features(*self.graph.hosts.look_up(hosts))
        return features | {
            "text": self.topic.log_odds(texts),
            "children": soft_logit(np.array(children)),
        }

    def relevance(self, texts: Texts, urls: Sequence[str], children: Sequence[float]) -> Values:
        """By each page's text, its host's record and the pages that it links to."""
        return _relevance(self.page_features(texts, urls, children))

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        arrays = {key: attrgetter(path)(self) for key, path in _STORED.items()}
        np.savez(buffer, version=VERSION, **arrays)
        return buffer.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            snapshot: Self = _rebuild(cls, {path: arrays[key] for key, path in _STORED.items()})
        return snapshot


def _rebuild(kind: Any, arrays: Mapping[str, Any], path: str = "") -> Any:
    if not is_dataclass(kind):
        return float(arrays[path]) if kind is float else arrays[path]
    parts = (_rebuild(f.type, arrays, f"{path}.{f.name}".lstrip(".")) for f in fields(kind))
    return cast(Any, kind)(*parts)


def _relevance(features: FeatureMap) -> Values:
    # Good company can tip a doubtful page, but must not carry one whose text is plainly off topic.
    return sigmoid(np.minimum(blend("page", features), features["text"] + 2.5))


def best_threshold(relevance: Values) -> float:
    """Half of the best expected F1 is the threshold that attains it, if the chances are true."""
    found = np.cumsum(np.sort(relevance)[::-1])
    expected = 2 * found / (np.arange(1, len(found) + 1) + relevance.sum())
    return float(np.clip(expected.max() / 2, *_THRESHOLD_RANGE))


def learn(training: TrainingTexts, pages: Sequence[GraphNode]) -> ModelSnapshot:
    """One cycle's learning. `pages` are those of `material.crawled`, in order of number."""
    fitted = fit(training)
    known = dict.fromkeys(fitted.on_topic_seeds, True) | training.marks
    by_text = sigmoid(fitted.log_odds)
    by_text[list(known)] = list(known.values())
    numbers = np.array([page.number for page in pages])
    identities, aliases = np.array([(page.identity, page.via) for page in pages]).T
    graph = Graph.of(identities, [page.links for page in pages], aliases)

    inner = graph.targets < graph.pages
    sources, targets = graph.sources[inner], graph.targets[inner]
    size = graph.pages
    children = shrunk(
        np.bincount(sources, by_text[targets], size), np.bincount(sources, None, size)
    )
    hosts, folders = np.array([site_numbers(page.url) for page in pages], dtype=np.int32).T
    weights = np.ones(size)
    weights[list(known)] = _SEED_WEIGHT
    record = SiteRecord.of(hosts, by_text, weights)
    totals, counts = record.look_up(hosts)
    features = record.site_features(totals - by_text * weights, counts - weights)
    relevance = _relevance(features | {"text": fitted.log_odds, "children": soft_logit(children)})
    relevance[list(known)] = list(known.values())
    hubs, authorities = graph.topical_hits(relevance)

    predicted = [place for place, page in enumerate(pages) if page.features]
    link_features = np.frombuffer(b"".join(page.features for page in pages), "<f4")
    by_identity = np.argsort(np.concatenate([identities, aliases]), kind="stable")
    leaders = np.argsort(-authorities, kind="stable")[:_LEADERS]
    return ModelSnapshot(
        fitted.model,
        Neighbourhood(
            numbers,
            relevance,
            children,
            hubs[:size],
            np.concatenate([identities, aliases])[by_identity],
            by_text[by_identity % size],
            record,
            SiteRecord.of(folders, by_text, weights),
        ),
        learn_weights(link_features.reshape(-1, len(FEATURES)).astype(float), relevance[predicted]),
        best_threshold(relevance),
        numbers[fitted.on_topic_seeds],
        graph.identities[leaders],
        authorities[leaders],
    )
