"""From the evidence about links to the numbers that strategies rank them by."""

from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import lexicon
from topic_crawler.model.arrays import find
from topic_crawler.model.dewey import dewey
from topic_crawler.model.embedding import embed, unit
from topic_crawler.model.link_evidence import ENTRY, Evidence
from topic_crawler.model.lists import list_features
from topic_crawler.model.neighbourhood import Neighbourhood
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.weights import FeatureMap, Values, soft_logit

# Each feature of the link model, and the signal that `without` knows it by. This is the order of
# the stored vectors, so a new one goes at the end. It starts at weight 0 until tuning gives it one.
FEATURES = {
    "anchor_bayes": "anchor",
    "anchor_as_title": "anchor",
    "anchor_keyword": "anchor",
    "context_bayes": "context",
    "anchor_keyword_meaning": "meaning",
    "anchor_grown_meaning": "meaning",
    "context_meaning": "meaning",
    "dewey": "dewey",
    "parent_mean": "parents",
    "parent_count": "parents",
    "parent_focus": "parents",
    "tunnel": "parents",
    "sibling_best": "siblings",
    "sibling_mean": "siblings",
    "hub": "hits",
    "authority": "hits",
    "host": "site",
    "host_share": "site",
    "folder": "site",
    "anchor_terms": "anchor",
    "context_terms": "context",
    "neighbours": "siblings",
    "anchor_sentence_meaning": "meaning",
    "advice": "advisor",
    "listed": "hits",
    "list_name": "hits",
    "next_page": "hits",
    "next_name": "hits",
    "to_list": "site",
    "to_named_list": "hits",
    "pattern": "site",
    "place": "site",
    "anchor_related": "meaning",
    "context_related": "meaning",
    "hope": "site",
    "from_front": "parents",
    "front_terms": "anchor",
}
SIGNALS = list(dict.fromkeys(FEATURES.values()))
_LONGEST_NAME = 3  # words; a longer anchor is a headline
_HEADLINE = 0.3  # how likely one is to lead to a list, beside 1 for a name
_NEWS_PRIOR = 0.5  # that a link in an untried place leads to new titles
_LIST_PRIORS = 0.1, 0.6  # that an untried pattern leads to lists: for an entry, and another link


@dataclass(frozen=True)
class LinkTexts:
    """The text round each of some links."""

    anchors: list[str]
    contexts: list[str]
    page_texts: list[str]


class Links(Mapping[str, Values]):
    """Waiting URLs, as a strategy sees them: by feature name, an array with a value for each.

    Besides the `FEATURES` there are `found` (the order of discovery), `depth`,
    `parent_relevance`, `inherited`, `anchor_similarity`, `context_similarity`, `pagerank`, and the
    link model's `prediction`. `urls`, `anchors`, `contexts` and `page_texts` are lists of text.
    """

    def __init__(
        self,
        urls: list[str],
        features: FeatureMap,
        link_texts: Callable[[], LinkTexts] | None = None,
    ) -> None:
        self.urls = urls
        self._features = features
        self._link_texts = cache(link_texts or (lambda: LinkTexts(*[[""] * len(urls)] * 3)))

    @property
    def anchors(self) -> list[str]:
        """The text of the first link to each URL."""
        return self._link_texts().anchors

    @property
    def contexts(self) -> list[str]:
        """The words before and after that link."""
        return self._link_texts().contexts

    @property
    def page_texts(self) -> list[str]:
        """The main text of a page that links to each URL. It is read when first asked for."""
        return self._link_texts().page_texts

    def __getitem__(self, name: str) -> Values:
        return self._features[name]

    def __iter__(self) -> Iterator[str]:
        return iter(self._features)

    def __len__(self) -> int:
        return len(self._features)


def _mean(values: NDArray[Any], weights: Values, prior: float = 0.0) -> Values:
    return np.asarray((values * weights).sum(axis=1) / (weights.sum(axis=1) + prior + 1e-9))


def _terms(rows: NDArray[Any], hosts: NDArray[np.int32], topic: TopicModel) -> Values:
    """How much of the user's words each short text has. A whole phrase counts most."""
    if not len(topic.query):
        return np.zeros(len(rows))
    telling = topic.sites.telling(topic.query, hosts)
    return np.asarray(np.minimum((topic.query.in_rows(rows) * telling).sum(axis=1), 2))


def _best_term(rows: NDArray[Any], topic: TopicModel) -> Values:
    """A term counts in full here, however common this crawl has made it."""
    if not len(topic.query):
        return np.zeros(len(rows))
    return np.asarray((topic.query.in_rows(rows) * topic.query.weights).max(axis=1))


def text_features(evidence: Evidence, topic: TopicModel) -> FeatureMap:
    anchor, context = np.hstack([evidence["anchor"], evidence["path"]]), evidence["context"]
    anchor_idf, context_idf = (np.minimum(lexicon().idf[words], 5) for words in (anchor, context))
    strength, around = topic.strength(anchor) * (anchor > 0), topic.strength(context)
    # A URL's words say less than an anchor's, and often nothing.
    emphasis = np.where(np.arange(anchor.shape[1]) < evidence["anchor"].shape[1], 1.0, 0.3)
    anchor_idf = anchor_idf * emphasis
    vectors, nearby = embed(anchor, emphasis), embed(context)
    keyword_share = _mean(topic.is_keyword[evidence["anchor"]], (evidence["anchor"] > 0) * 1.0)
    examples = topic.examples if len(topic.examples) else topic.query_vector[None]
    middle = unit(topic.centred(examples).mean(axis=0))
    nearness = dewey().shares(unit(vectors + 0.5 * nearby)) @ topic.dewey_nearness
    return {
        "anchor_terms": _terms(anchor, evidence["host"], topic),
        "anchor_name": _best_term(evidence["anchor"], topic) * keyword_share**2,
        "context_terms": _terms(context, evidence["host"], topic),
        "anchor_bayes": _mean(strength, anchor_idf, 2),
        "anchor_as_title": _mean(topic.titles[topic.column[anchor]], anchor_idf, 2),
        "anchor_keyword": topic.is_keyword[anchor].any(axis=1).astype(float),
        "context_bayes": _mean(around, context_idf, 8),
        "anchor_keyword_meaning": vectors @ (topic.query_vector if len(topic.query) else middle),
        "anchor_grown_meaning": vectors @ unit(topic.direction(topic.regression)),
        "anchor_sentence_meaning": vectors @ topic.query_vector * topic.query.is_sentence,
        "anchor_related": topic.related(evidence["anchor"]).max(axis=1),
        "context_related": np.sqrt(topic.related(context).sum(axis=1)),
        "context_meaning": nearby @ middle,
        "dewey": topic.dewey_fit(nearness, vectors + nearby) - 1,
        "anchor_similarity": _mean((strength > 1) | topic.is_keyword[anchor], anchor_idf),
        "context_similarity": _mean((around > 1) | topic.is_keyword[context], context_idf),
    }


def graph_features(evidence: Evidence, graph: Neighbourhood) -> FeatureMap:
    """A parent that the last cycle looked at is taken as judged then; any other as when fetched."""
    present = evidence["parents"] > 0
    places, found = find(graph.numbers, evidence["parents"])
    stored = evidence["relevance"].astype(np.float32)
    relevance = np.where(found, graph.relevance[places], stored)
    siblings = np.where(found, graph.siblings[places], evidence["siblings"]) * present
    # A page that is newer than the last run of HITS is taken for a hub of middling worth.
    hubs = np.where(found, graph.hubs[places], relevance * graph.hubs.mean())
    focus = present / np.sqrt(np.maximum(evidence["fanout"], 1))
    count = np.maximum(evidence["count"], 1).astype(np.float32)
    total = np.clip(evidence["total"] + (relevance - stored).sum(axis=1), 0, count)
    sites = graph.sites(evidence["host"], evidence["folder"])
    lists, fetched = graph.list_patterns.look_up(evidence["pattern"])
    followed = graph.places.look_up(evidence["place"])[1]
    is_entry = (evidence["roles"] == ENTRY).any(axis=1)
    is_headline = evidence["anchor"][:, _LONGEST_NAME] > 0
    # Each section of a site may have a pattern of its own, but their links stand in one menu.
    by_place = (graph.place_news.look_up(evidence["place"])[0] + _NEWS_PRIOR) / (followed + 1)
    news = graph.pattern_news.look_up(evidence["pattern"])[0]
    new_titles = (news + by_place * ~is_headline) / (fetched + 1)
    return (
        sites
        | list_features(evidence, graph)
        | {
            "to_list": (lists + np.where(is_entry, *_LIST_PRIORS)) / (fetched + 1),
            "new_titles": new_titles
            * np.where(is_headline, np.maximum(_HEADLINE, lists / (fetched + 1)), 1),
            "untried": np.maximum(1 / (1 + fetched), (1 + followed) ** -0.5),
            "pattern": graph.patterns.gain(evidence["pattern"], sites["host_mean"]),
            "place": graph.places.gain(evidence["place"], sites["host_mean"]),
            "parent_relevance": relevance.max(axis=1),
            "parent_mean": soft_logit((total + 0.25) / (count + 1)),
            "parent_count": np.log(count),
            "parent_focus": np.log((relevance * focus).sum(axis=1) + 0.02),
            "tunnel": np.log1p(evidence["tunnel"].astype(np.float32)),
            "sibling_best": soft_logit(siblings.max(axis=1)),
            "sibling_mean": soft_logit(_mean(siblings, focus, 0.02)),
            "hub": np.sqrt(hubs.max(axis=1)),
            "authority": np.log1p(10 * (hubs * relevance * focus).sum(axis=1)),
            "inherited": evidence["inherited"].astype(np.float32),
        }
    )
