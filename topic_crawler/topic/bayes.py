"""Multinomial naive Bayes, fitted by scikit-learn and scored from its weights."""

from typing import Any

import numpy as np

from topic_crawler.page.lexicon import Floats

_SMOOTHING = 2e-6  # added to every word's probability


def fit_bayes(counts: Any, on_topic: Floats, off_topic: Floats) -> Any:
    """Fits on a sparse matrix whose every row counts in both classes, by these weights."""
    from scipy.sparse import vstack
    from sklearn.naive_bayes import MultinomialNB

    on, off = np.flatnonzero(on_topic), np.flatnonzero(off_topic)
    classes = np.repeat([1, 0], [len(on), len(off)])
    weights = np.concatenate([on_topic[on] / on_topic.sum(), off_topic[off] / off_topic.sum()])
    model = MultinomialNB(alpha=_SMOOTHING, fit_prior=False)
    return model.fit(vstack([counts[on], counts[off]], format="csr"), classes, weights)


def word_weights(model: Any) -> Floats:
    """Each word's log-odds. A text's log-odds is the sum over its words, with no more to add."""
    return np.asarray(model.feature_log_prob_[1] - model.feature_log_prob_[0], dtype=np.float32)


def tempered(weights: Floats) -> Floats:
    """Weights for a topic in whose pages half of all words are general ones.

    A few examples leave out most words of their topic, so a word's absence must count for little.
    """
    return np.asarray(np.logaddexp(weights, 0) - np.log(2), dtype=np.float32)
