"""The page model: how likely a text is to be on topic. It scores with numpy alone.

The anchored stage looks only at what the user gave. The grown stage also learns from crawled
pages, as the anchored stage labels them. It never learns from its own guesses, so it cannot drift.
"""

from dataclasses import dataclass
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.language.lexicon import Floats, Ids, lexicon
from topic_crawler.topic.dewey import dewey
from topic_crawler.topic.embedding import unit
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import FeatureMap, Values, blend

_PRIOR_PAGES = 20  # how many crawled pages the general IDF is worth


@dataclass
class TopicModel:
    """Per-word arrays have an entry for each of `words`, and a last one for all other words."""

    words: Ids
    pages_with: Floats  # in how many of the `pages` that were looked at
    pages: float
    centre: Floats  # what the vectors of this web's pages have in common
    keywords: Ids
    keyword_vector: Floats
    examples: Floats  # the vectors of on-topic examples; none if there are only keywords
    dewey_nearness: Floats
    bayes: Floats
    contrast: Floats  # ridge regression of positives against negatives: words, then dimensions
    negatives: float  # from 0 to 1: how far there are enough of them for `contrast`
    typical: Floats  # the examples' mean bayes, meaning, keyword and Dewey clues
    grown: Floats  # ridge regression over crawled pages too, laid out as `contrast`
    grown_bayes: Floats
    titles: Floats  # how relevant the pages are whose titles hold each word, in log-odds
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
        flags[self.keywords] = True
        return flags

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

    def keyword_features(self, texts: Texts) -> FeatureMap:
        density = texts.counts / np.maximum(texts.lengths, 30)[texts.rows]
        hits = texts.total(np.log1p(300 * density) * self.is_keyword[texts.words])
        in_title = np.bincount(texts.title_rows, self.is_keyword[texts.title_words], texts.size)
        return {
            # A page can use only so many keywords, however many the user lists.
            "keywords": hits / np.clip(len(self.keywords), 2, 6),
            "keyword_in_title": np.minimum(in_title, 1.0),
            "keyword_meaning": texts.vectors @ self.keyword_vector,
            "length": np.log(texts.lengths + 10) - 6,
        }

    def features(self, texts: Texts, tfidf: Floats) -> FeatureMap:
        """What the anchored stage goes by. A `gap` is measured from the examples' own level."""
        features = self.keyword_features(texts)
        if not len(self.examples):
            return features
        alike = self.centred(texts.vectors) @ self.centred(self.examples).T
        bayes = texts.total(texts.shares * self.bayes[self.column[texts.words]])
        nearness = dewey().shares(texts.vectors) @ self.dewey_nearness
        return features | {
            "bayes": bayes,
            "bayes_gap": bayes - self.typical[0],
            "meaning": alike.mean(axis=1),
            "meaning_gap": alike.mean(axis=1) - self.typical[1],
            "nearest_example": alike.max(axis=1),
            "raw_meaning": texts.vectors @ self.examples.mean(axis=0),
            "keyword_gap": np.log((features["keywords"] + 0.1) / (self.typical[2] + 0.1)),
            "dewey_gap": np.log((nearness + 0.02) / (self.typical[3] + 0.02)),
            "contrast": self.linear(self.contrast, texts, tfidf),
        }

    @property
    def setting(self) -> str:
        """Which blend suits the kinds of evidence that the user gave."""
        if not len(self.examples):
            return "keywords alone"
        return "keywords" if len(self.keywords) else "examples"

    def anchored(self, features: FeatureMap) -> Values:
        plain = blend(self.setting, features)
        if not self.negatives:
            return plain
        contrasted = blend(f"{self.setting} and negatives", features)
        return plain + self.negatives * (contrasted - plain)

    def stages(self, texts: Texts) -> FeatureMap:
        tfidf = self.tfidf(texts)
        features = self.features(texts, tfidf)
        return features | {
            "anchored": self.anchored(features),
            "grown": self.linear(self.grown, texts, tfidf),
            "correction": self.linear(self.correction, texts, tfidf) + self.correction[-1],
        }

    def log_odds(self, texts: Texts) -> Values:
        """By the text alone."""
        stages = self.stages(texts)
        return np.where(texts.lengths > 0, blend("text", stages) + stages["correction"], -6.0)

    def strength(self, words: NDArray[Any]) -> Floats:
        """Naive Bayes log-odds of each word."""
        columns = self.column[words]
        return np.asarray((self.bayes[columns] + self.grown_bayes[columns]) / 2)
