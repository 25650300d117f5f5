"""Multinomial naive Bayes, fitted by scikit-learn and scored from its weights."""

from typing import Any

import numpy as np

from topic_crawler.extraction.language.lexicon import Floats

_SMOOTHING = 2e-6  # added to every word's probability


def fit_bayes(counts: Any, on_topic: Floats, off_topic: Floats) -> Any:
    """Fits on a sparse matrix whose every row counts in both classes, by these weights."""
    from sklearn.naive_bayes import MultinomialNB

    # Naive Bayes sees only each class's totals, and adding them up here saves copying the rows.
    totals = np.array([(weights / weights.sum()) @ counts for weights in (off_topic, on_topic)])
    return MultinomialNB(alpha=_SMOOTHING, fit_prior=False).fit(totals, [0, 1])


def word_weights(model: Any) -> Floats:
    """Each word's log-odds. A text's log-odds is the sum over its words, with no more to add."""
    return np.asarray(model.feature_log_prob_[1] - model.feature_log_prob_[0], dtype=np.float32)


def tempered(weights: Floats) -> Floats:
    """Weights for a topic in whose pages half of all words are general ones.

    A few examples leave out most words of their topic, so a word's absence must count for little.
    """
    return np.asarray(np.logaddexp(weights, 0) - np.log(2), dtype=np.float32)
