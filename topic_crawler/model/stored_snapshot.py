"""A `ModelSnapshot` as the store holds it: named arrays, with a version."""

import io
from collections.abc import Mapping
from dataclasses import fields, is_dataclass
from operator import attrgetter
from typing import Any, cast

import numpy as np

from topic_crawler.model.link_model import starting_weights
from topic_crawler.model.neighbourhood import COLUMNS
from topic_crawler.model.relevance import SiteTable
from topic_crawler.model.site_terms import SiteTerms
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.model.weights import soft_logit
from topic_crawler.model.whole_sites import WholeFolders

VERSION = 4
NOT_CURRENT = -1.0  # as an edition: the next cycle must fit the model anew
# An array's key is the path of its attribute, but for these, which keep their first keys.
_FIRST_KEYS = {
    "topic.query_vector": "topic.keyword_vector",
    "topic.regression": "topic.grown",
    "topic.pseudo_bayes": "topic.grown_bayes",
    "example_seeds": "on_topic_seeds",
}


def _paths(kind: Any, path: str = "") -> list[str]:
    if not is_dataclass(kind):
        return [path]
    return [p for f in fields(kind) for p in _paths(f.type, f"{path}.{f.name}".lstrip("."))]


_KEYS = {_FIRST_KEYS.get(path, path): path for path in _paths(ModelSnapshot)}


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
    if arrays["version"] <= 2:
        arrays |= _lacking_in_version_2(arrays)
    if arrays["version"] <= 3:
        arrays |= _lacking_in_version_3(arrays)
    snapshot: ModelSnapshot = _built(ModelSnapshot, {p: arrays[key] for key, p in _KEYS.items()})
    return snapshot


def _built(kind: Any, arrays: Mapping[str, Any], path: str = "") -> Any:
    if not is_dataclass(kind):
        return float(arrays[path]) if kind is float else arrays[path]
    parts = (_built(f.type, arrays, f"{path}.{f.name}".lstrip(".")) for f in fields(kind))
    return cast(Any, kind)(*parts)


def _lacking_in_version_1(old: Mapping[str, Any]) -> dict[str, Any]:
    keywords = old["topic.keywords"]
    places, ones = np.arange(len(keywords), dtype=np.int32), np.ones(len(keywords), np.float32)
    query = {"words": keywords, "variants": places, "terms": places, "weights": ones}
    return {
        **{f"topic.query.{name}": array for name, array in query.items()},
        **{f"topic.unwanted.{name}": array[:0] for name, array in query.items()},
        "graph.log_odds": soft_logit(old["graph.relevance"]),
        "topic.query.is_sentence": 0.0,
        "topic.unwanted.is_sentence": 0.0,
        "pagerank.identities": np.zeros(1, dtype=np.int64),
        "pagerank.scores": np.zeros(1),
        "is_guessed": 0.0,
    }


_NO_RECORD = {"keys": np.zeros(1, np.int32), "totals": np.zeros(1), "counts": np.zeros(1)}


def _lacking_in_version_2(old: Mapping[str, Any]) -> dict[str, Any]:
    records = ("patterns", "list_patterns", "places")
    return {
        **{f"graph.{name}.{part}": array for name in records for part, array in _NO_RECORD.items()},
        "graph.worth": old["graph.relevance"],
        "graph.named": 0 * old["graph.relevance"],
    }


def _lacking_in_version_3(old: Mapping[str, Any]) -> dict[str, Any]:
    """Its topic and graph still rank links, until the next run has fitted it anew."""
    records = "host_articles", "pattern_news", "place_news"
    no_terms = np.zeros((1, len(old["topic.query.terms"])), dtype=np.float32)
    return {
        **{f"graph.{name}.{part}": array for name in records for part, array in _NO_RECORD.items()},
        **{f"sites.{part}": array for part, array in vars(SiteTable.empty()).items()},
        **{f"whole.{part}": array for part, array in vars(WholeFolders.of({})).items()},
        "topic.sites.hosts": np.zeros(1, np.int32),
        **{f"topic.sites.{table.name}": no_terms for table in fields(SiteTerms)[1:]},
        "topic.has_crawled": 1.0,
        "neighbours.identities": np.zeros(1, dtype=np.int64),
        "neighbours.table": np.zeros((1, len(COLUMNS)), dtype="<f2"),
        "link_weights": starting_weights(),
        "edition": NOT_CURRENT,
    }
