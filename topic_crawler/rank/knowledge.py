"""All that a crawl has learnt, as one value: made by a cycle, stored, and shared by workers."""

import io
from collections.abc import Iterator, Sequence
from dataclasses import dataclass, fields, is_dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.rank.evidence import site_numbers
from topic_crawler.rank.hits import Graph
from topic_crawler.rank.linkmodel import learn_weights
from topic_crawler.rank.neighbourhood import Neighbourhood, Record, shrunk
from topic_crawler.rank.signals import FEATURES
from topic_crawler.topic.fitting import Material, fit
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import Clues, Values, blend, chance, soft_logit

VERSION = 1
_SEED_WEIGHT = 3  # in a site's record
_LEADERS = 20
_THRESHOLD_RANGE = 0.25, 0.5


@dataclass(frozen=True, slots=True)
class Visited:
    """A fetched page's place in the graph."""

    number: int
    identity: int
    via: int
    url: str
    links: NDArray[np.int64]
    features: bytes  # of its link, when that was fetched; empty for a seed


@dataclass
class Knowledge:
    topic: TopicModel
    graph: Neighbourhood
    link_weights: Values
    threshold: float
    on_topic_seeds: NDArray[np.int64]  # page numbers
    authorities: NDArray[np.int64]  # the best URLs, fetched or not
    authority_scores: Values

    def page_clues(self, texts: Texts, urls: Sequence[str], children: Sequence[float]) -> Clues:
        hosts = np.array([site_numbers(url)[0] for url in urls], dtype=np.int32)
        clues = self.graph.hosts.site_clues(*self.graph.hosts.look_up(hosts))
        return clues | {
            "text": self.topic.log_odds(texts),
            "children": soft_logit(np.array(children)),
        }

    def relevance(self, texts: Texts, urls: Sequence[str], children: Sequence[float]) -> Values:
        """By each page's text, its host's record and the pages that it links to."""
        return _relevance(self.page_clues(texts, urls, children))

    def pack(self) -> bytes:
        buffer = io.BytesIO()
        np.savez(buffer, version=VERSION, **dict(_flatten(self)))
        return buffer.getvalue()

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        with np.load(io.BytesIO(packed), allow_pickle=False) as arrays:
            knowledge: Self = _rebuild(cls, arrays)
        return knowledge


def _flatten(value: Any, prefix: str = "") -> Iterator[tuple[str, Any]]:
    for field in fields(value):
        part = getattr(value, field.name)
        if is_dataclass(part):
            yield from _flatten(part, f"{prefix}{field.name}.")
        else:
            yield prefix + field.name, part


def _rebuild(kind: Any, arrays: Any, prefix: str = "") -> Any:
    def part(name: str, part_kind: Any) -> Any:
        if is_dataclass(part_kind):
            return _rebuild(part_kind, arrays, f"{name}.")
        return float(arrays[name]) if part_kind is float else arrays[name]

    return kind(*(part(prefix + field.name, field.type) for field in fields(kind)))


def _relevance(clues: Clues) -> Values:
    # Good company can tip a doubtful page, but must not carry one whose text is plainly off topic.
    return chance(np.minimum(blend("page", clues), clues["text"] + 2.5))


def best_threshold(relevance: Values) -> float:
    """Half of the best expected F1 is the threshold that attains it, if the chances are true."""
    found = np.cumsum(np.sort(relevance)[::-1])
    expected = 2 * found / (np.arange(1, len(found) + 1) + relevance.sum())
    return float(np.clip(expected.max() / 2, *_THRESHOLD_RANGE))


def learn(material: Material, pages: Sequence[Visited]) -> Knowledge:
    """One cycle's learning. `pages` are those of `material.crawled`, in order of number."""
    fitted = fit(material)
    known = dict.fromkeys(fitted.on_topic_seeds, True) | material.marks
    by_text = chance(fitted.log_odds)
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
    record = Record.of(hosts, by_text, weights)
    totals, counts = record.look_up(hosts)
    clues = record.site_clues(totals - by_text * weights, counts - weights)
    relevance = _relevance(clues | {"text": fitted.log_odds, "children": soft_logit(children)})
    relevance[list(known)] = list(known.values())
    hubs, authorities = graph.topical_hits(relevance)

    predicted = [place for place, page in enumerate(pages) if page.features]
    features = np.frombuffer(b"".join(page.features for page in pages), "<f4")
    by_identity = np.argsort(np.concatenate([identities, aliases]), kind="stable")
    leaders = np.argsort(-authorities, kind="stable")[:_LEADERS]
    return Knowledge(
        fitted.model,
        Neighbourhood(
            numbers, relevance, children, hubs[:size],
            np.concatenate([identities, aliases])[by_identity], by_text[by_identity % size],
            record, Record.of(folders, by_text, weights),
        ),
        learn_weights(features.reshape(-1, len(FEATURES)).astype(float), relevance[predicted]),
        best_threshold(relevance),
        numbers[fitted.on_topic_seeds],
        graph.identities[leaders],
        authorities[leaders],
    )  # fmt: skip
