"""The page model: how likely a text is to be on topic. It scores with numpy alone.

The supervised stage looks only at what the user said. The pseudo-labelled stage also learns from
crawled pages. It takes their labels from the supervised stage, never from itself, so cannot drift.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import Floats, Ids, lexicon
from topic_crawler.model.caching import Caching
from topic_crawler.model.dewey import dewey
from topic_crawler.model.embedding import nearness_to, synonymy, unit
from topic_crawler.model.keywords import Query
from topic_crawler.model.profile import Texts
from topic_crawler.model.site_terms import SiteTerms
from topic_crawler.model.weights import FeatureMap, Values, blend

NO_TEXT = -6.0  # the log-odds of a page with no words
_PRIOR_PAGES = 20  # how many crawled pages the general IDF is worth
_SHORTEST = 90  # words; a still shorter text is no likelier to be on topic
_ENOUGH_TERMS = 4.0  # a page can use only so many terms, however many the user gives
_TERMS_TOGETHER = 3.0
_UNWANTED_PENALTY = 8.0  # log-odds, for a page that is wholly about what is not wanted
_RELATED = 0.35  # the cosine with the user's words, from which on a word is related to them
_BY_SYNONYM = 2.0
_BY_WORDS = ("density_root", "local_density", "related", "rare_related")
_BESIDE_EXAMPLES = 0.5
_LETTER_AS_NAME = 0.3  # a letter in a title is often that of an index or an appendix


@dataclass
class TopicModel(Caching):
    """Per-word arrays have an entry for each of `words`, and a last one for all other words."""

    words: Ids
    pages_with: Floats  # in how many of the `pages` that were looked at
    pages: float
    centre: Floats  # what the vectors of this web's pages have in common
    query: Query
    query_vector: Floats
    sites: SiteTerms
    unwanted: Query
    examples: Floats  # the vectors of on-topic examples; none if there are only words
    dewey_nearness: Floats
    bayes: Floats
    contrast: Floats  # ridge regression of positives against negatives: words, then dimensions
    negatives: float  # from 0 to 1: how far there are enough of them for `contrast`
    regression: Floats  # over pseudo-labelled pages, laid out as `contrast`
    pseudo_bayes: Floats
    titles: Floats  # how relevant the pages are whose titles hold each word, in log-odds
    has_crawled: float  # 1 if there were crawled pages to pseudo-label
    correction: Floats  # what the user's marks add: as `contrast`, then a constant

    @cached_property
    def column(self) -> NDArray[np.int32]:
        """From a word's number to its place in the per-word arrays."""
        columns = np.full(lexicon().size, len(self.words), dtype=np.int32)
        columns[self.words] = np.arange(len(self.words))
        return columns

    @cached_property
    def is_keyword(self) -> NDArray[np.bool_]:
        flags = np.zeros(lexicon().size, dtype=bool)
        flags[self.query.words] = True
        return flags

    @property
    def meaning(self) -> Floats:
        """That of the user's words, or else of the examples."""
        return self.query_vector if len(self.query) else unit(self.examples.sum(axis=0))

    def tfidf(self, texts: Texts) -> Floats:
        """Unit vectors, in which a word that is all over this web counts for little."""
        general = lexicon().idf[texts.words]
        expected = self.pages_with[self.column[texts.words]] + _PRIOR_PAGES * np.exp(-general) + 0.5
        local = np.maximum(np.log((self.pages + _PRIOR_PAGES) / expected), 0)
        values = texts.shares * local * np.sqrt(np.minimum(general, 5))
        return np.asarray(values / np.sqrt(texts.total(values**2) + 1e-18)[texts.rows], np.float32)

    def centred(self, vectors: Floats) -> Floats:
        return unit(vectors - self.centre)

    def linear(self, weights: Floats, texts: Texts, tfidf: Floats) -> Values:
        by_words = texts.total(tfidf * weights[self.column[texts.words]])
        return np.asarray(by_words + texts.vectors @ self.direction(weights))

    def direction(self, weights: Floats) -> Floats:
        """The part of a regression's weights that applies to vectors."""
        return weights[len(self.words) + 1 :][: len(self.centre)]

    def named(self, texts: Texts) -> Values:
        """From 0 to 1: how well the user's words name each text, as they would a category."""
        if not len(self.query):
            return np.zeros(texts.size)
        own, _ = self.sites.weights(self.query, texts.hosts)
        own *= np.where(self.query.is_letter, _LETTER_AS_NAME, 1)
        return np.asarray((self.query.in_title(texts) * own / self.query.weights.max()).max(axis=1))

    def related(self, words: NDArray[Any]) -> Floats:
        """For each word, how near it is in meaning to the user's, if it is not one of them."""
        nearness = nearness_to(self.query_vector)[words]
        rarity = np.minimum(lexicon().idf[words], 5) / 5
        related = np.maximum(nearness - _RELATED, 0) * rarity
        if self.query.is_sentence and len(self.query):
            related = np.maximum(related, _BY_SYNONYM * self._synonyms[words])
        return np.asarray(related * ~self.is_keyword[words])

    @cached_property
    def _synonyms(self) -> Floats:
        """A sentence says "protect" where a site says "security". Its central words count most."""
        vectors = self.query.term_vectors
        centrality = np.maximum(vectors @ self.query_vector, 0)
        return synonymy(vectors, np.sqrt(centrality / (centrality.max() or 1)))

    def word_features(self, texts: Texts) -> FeatureMap:
        """What the user's words say of each text."""
        nearness = dewey().shares(texts.vectors) @ self.dewey_nearness
        features = {
            "length": np.log(np.maximum(texts.lengths + 10, _SHORTEST)) - 6,
            "link_share": texts.link_shares,
            "closeness": texts.vectors @ self.meaning,
            "dewey": self.dewey_fit(nearness, texts.vectors),
        }
        if not len(query := self.query):
            return features
        presence = query.presence(texts)
        own, local = self.sites.weights(query, texts.hosts)
        expected = self.sites.expected(texts.hosts)
        most = np.clip((own * expected).sum(axis=1), 0.1, _ENOUGH_TERMS)
        density = (presence * own).sum(axis=1) / most
        related = np.sqrt(texts.total(texts.shares * self.related(texts.words)))
        labels = query.in_labels(texts) * self.sites.as_labels(texts.hosts)
        enough = np.clip(expected @ query.weights, 0.1, _TERMS_TOGETHER)
        # Rare words are jargon, and a site in that trade is near to them on every page.
        rarity = np.full(texts.size, np.average(query.weights, weights=query.weights))
        return features | {
            "density": density,
            "density_root": np.sqrt(density),
            "local_density": (presence * local).sum(axis=1) / most,
            "together": np.minimum((presence > 0) @ query.weights / enough, 1),
            "terms": np.full(texts.size, np.log(min(len(query), 2 * _ENOUGH_TERMS))),
            "sentence": np.full(texts.size, query.is_sentence),
            "label": (labels * own / query.weights.max()).max(axis=1),
            "title": self.named(texts),
            "query_cosine": texts.vectors @ self.query_vector,
            "related": related,
            "rarity": rarity,
            "rare_related": rarity * related,
            "sentence_related": query.is_sentence * related,
            "sentence_density": query.is_sentence * np.sqrt(density),
        }

    def dewey_fit(self, nearness: Values, vectors: Floats) -> Values:
        """Below 0 for a text that lies far from the topic's class; 0 if it has no place at all."""
        relative = nearness / max(float(self.dewey_nearness.max()), 1e-3)
        return np.asarray((np.log(relative + 0.1) + 1) * vectors.any(axis=-1))

    def example_features(self, texts: Texts, tfidf: Floats) -> FeatureMap:
        """What the examples say of each text."""
        if not len(self.examples):
            return {}
        bayes = texts.total(texts.shares * self.bayes[self.column[texts.words]])
        return {
            "bayes": bayes,
            "bayes_root": np.sqrt(np.maximum(bayes, 0)),
            "contrast": self.negatives * self.linear(self.contrast, texts, tfidf),
        }

    def what_was_given(self, size: int) -> FeatureMap:
        ones = np.ones(size)
        return {
            "examples": ones * bool(len(self.examples)),
            "negatives": ones * self.negatives,
            "no_words": ones * (not len(self.query)),
        }

    def given_features(self, features: FeatureMap) -> FeatureMap:
        """These features, and indicators for what the user gave. What was not given is absent."""
        given = features | self.what_was_given(len(features["length"]))
        if len(self.examples):  # beside them, the words count for less
            return given | {
                name: features[name] * _BESIDE_EXAMPLES for name in _BY_WORDS if name in features
            }
        return given

    def supervised(self, features: FeatureMap) -> Values:
        if not len(self.examples) and not len(self.query):
            return np.zeros(len(features["length"]))
        return blend("supervised", self.given_features(features))

    def penalty(self, texts: Texts) -> Values:
        """For what the user does not want. A passing mention costs little."""
        if not len(self.unwanted):
            return np.zeros(texts.size)
        weights = self.unwanted.weights / self.unwanted.weights.max()
        strength = np.maximum(self.unwanted.presence(texts), 0.8 * self.unwanted.in_title(texts))
        unwanted = (strength * weights).max(axis=1)
        if len(self.query):  # a page on dinosaurs may well say much of birds
            wanted = np.maximum(self.query.presence(texts), 0.8 * self.query.in_title(texts))
            unwanted *= np.clip(2 * (unwanted + 0.05) / (wanted.max(axis=1) + 0.05) - 1, 0, 1)
        return np.asarray(_UNWANTED_PENALTY * unwanted**1.5)

    def text_features(self, texts: Texts) -> FeatureMap:
        tfidf, features = self.tfidf(texts), self.word_features(texts)
        features |= self.example_features(texts, tfidf)
        features["supervised"] = self.supervised(features)
        if self.has_crawled:
            features["regression"] = self.linear(self.regression, texts, tfidf)
        return features

    def log_odds(self, texts: Texts) -> Values:
        """By the text alone, and before the user's marks."""
        return self.by_text(texts, self.text_features(texts))

    def by_text(self, texts: Texts, features: FeatureMap) -> Values:
        log_odds = blend("text", features) if "regression" in features else features["supervised"]
        return np.where(texts.lengths > 0, log_odds - self.penalty(texts), NO_TEXT)

    def corrections(self, texts: Texts) -> Values:
        """What the user's marks add to the log-odds of each text."""
        if not self.correction.any():
            return np.zeros(texts.size)
        constant = float(self.correction[-1])
        return self.linear(self.correction, texts, self.tfidf(texts)) + constant

    def strength(self, words: NDArray[Any]) -> Floats:
        """Naive Bayes log-odds of each word."""
        columns = self.column[words]
        return np.asarray((self.bayes[columns] + self.pseudo_bayes[columns]) / 2)
