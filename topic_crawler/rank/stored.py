"""A `ModelSnapshot` as the store holds it: named arrays, with a version."""

import io
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from operator import attrgetter
from typing import Any, cast

import numpy as np

from topic_crawler.rank.signals import FEATURES
from topic_crawler.rank.snapshot import ModelSnapshot
from topic_crawler.topic.model import STANDARDISED
from topic_crawler.topic.weights import soft_logit

VERSION = 2
NOT_CURRENT = -1.0  # as an edition: the next cycle must fit the model anew
# From each array's key, which never changes, to the attribute that it holds.
_KEYS = {
    "topic.keyword_vector": "topic.query_vector",
    "topic.grown": "topic.regression",
    "topic.grown_bayes": "topic.pseudo_bayes",
    "on_topic_seeds": "example_seeds",
    "authorities": "authorities",
    "authority_scores": "authority_scores",
    "company.identities": "neighbours.identities",
    "company.neighbours": "neighbours.neighbours",
    "company.parents": "neighbours.parents",
    "cut": "cut",
    "edition": "edition",
    "graph.by_text": "graph.by_text",
    "graph.folders.counts": "graph.folders.counts",
    "graph.folders.keys": "graph.folders.keys",
    "graph.folders.totals": "graph.folders.totals",
    "graph.hosts.counts": "graph.hosts.counts",
    "graph.hosts.keys": "graph.hosts.keys",
    "graph.hosts.totals": "graph.hosts.totals",
    "graph.hubs": "graph.hubs",
    "graph.identities": "graph.identities",
    "graph.log_odds": "graph.log_odds",
    "graph.numbers": "graph.numbers",
    "graph.relevance": "graph.relevance",
    "graph.siblings": "graph.siblings",
    "is_guessed": "is_guessed",
    "link_weights": "link_weights",
    "pagerank.identities": "pagerank.identities",
    "pagerank.scores": "pagerank.scores",
    "threshold": "threshold",
    "topic.bayes": "topic.bayes",
    "topic.centre": "topic.centre",
    "topic.contrast": "topic.contrast",
    "topic.correction": "topic.correction",
    "topic.dewey_nearness": "topic.dewey_nearness",
    "topic.examples": "topic.examples",
    "topic.levels": "topic.levels",
    "topic.local_weights": "topic.local_weights",
    "topic.negatives": "topic.negatives",
    "topic.pages": "topic.pages",
    "topic.pages_with": "topic.pages_with",
    "topic.query.is_sentence": "topic.query.is_sentence",
    "topic.unwanted.is_sentence": "topic.unwanted.is_sentence",
    "topic.query.terms": "topic.query.terms",
    "topic.query.variants": "topic.query.variants",
    "topic.query.weights": "topic.query.weights",
    "topic.query.words": "topic.query.words",
    "topic.scales": "topic.scales",
    "topic.titles": "topic.titles",
    "topic.typical": "topic.typical",
    "topic.unwanted.terms": "topic.unwanted.terms",
    "topic.unwanted.variants": "topic.unwanted.variants",
    "topic.unwanted.weights": "topic.unwanted.weights",
    "topic.unwanted.words": "topic.unwanted.words",
    "topic.words": "topic.words",
}


def pack(snapshot: ModelSnapshot) -> bytes:
    buffer = io.BytesIO()
    arrays = {key: attrgetter(path)(snapshot) for key, path in _KEYS.items()}
    np.savez(buffer, version=VERSION, **arrays)
    return buffer.getvalue()


def unpack(packed: bytes) -> ModelSnapshot:
    with np.load(io.BytesIO(packed), allow_pickle=False) as stored:
        arrays = dict(stored)
    if arrays["version"] == 1:
        arrays |= _lacking_in_version_1(arrays)
    snapshot: ModelSnapshot = _built(ModelSnapshot, {p: arrays[key] for key, p in _KEYS.items()})
    return snapshot


def _built(kind: Any, arrays: Mapping[str, Any], path: str = "") -> Any:
    if not is_dataclass(kind):
        return float(arrays[path]) if kind is float else arrays[path]
    parts = (_built(f.type, arrays, f"{path}.{f.name}".lstrip(".")) for f in fields(kind))
    return cast(Any, kind)(*parts)


def _lacking_in_version_1(old: Mapping[str, Any]) -> dict[str, Any]:
    """Its topic, graph and link model still rank links. It is fitted anew before it judges."""
    keywords, weights = old["topic.keywords"], old["link_weights"]
    places, ones = np.arange(len(keywords), dtype=np.int32), np.ones(len(keywords), np.float32)
    query = {"words": keywords, "variants": places, "terms": places, "weights": ones}
    return {
        **{f"topic.query.{name}": array for name, array in query.items()},
        **{f"topic.unwanted.{name}": array[:0] for name, array in query.items()},
        "topic.local_weights": ones,
        "topic.scales": np.array(list(STANDARDISED.values()), dtype=np.float32),
        "topic.levels": np.zeros(3, dtype=np.float32),
        "graph.log_odds": soft_logit(old["graph.relevance"]),
        "company.identities": np.zeros(1, dtype=np.int64),
        "company.neighbours": np.zeros(1, dtype="<f2"),
        "company.parents": np.zeros(1, dtype="<f2"),
        "link_weights": np.insert(weights, -1, np.zeros(len(FEATURES) + 1 - len(weights))),
        "topic.query.is_sentence": 0.0,
        "topic.unwanted.is_sentence": 0.0,
        "pagerank.identities": np.zeros(1, dtype=np.int64),
        "pagerank.scores": np.zeros(1),
        "cut": 0.0,
        "is_guessed": 0.0,
        "edition": NOT_CURRENT,
    }
