"""Kernel regression over texts: their TF-IDF vectors and their embeddings, side by side."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.language.lexicon import Floats
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import Values, sigmoid

Rows = NDArray[np.intp]
_VECTOR_SHARE = 0.35  # of ridge regression's kernel, beside 1 for words
_BASE_RATE = 0.1
_MARK_SPREAD = 2.5, 0.75, 0.03  # how far a mark reaches: by words, by vectors, and to all pages
_NEWTON_STEPS = 15


def sparse_rows(model: TopicModel, texts: Texts, values: Floats) -> Any:
    """A matrix with a column for each of the model's words, and a last one that stays empty."""
    from scipy.sparse import csr_array

    columns = model.column[texts.words]
    ends = np.searchsorted(texts.rows, np.arange(texts.size + 1)).astype(np.int32)
    known = values * (columns < len(model.words))
    return csr_array((known, columns, ends), shape=(texts.size, len(model.words) + 1))


class Kernel:
    def __init__(self, tfidf: Any, vectors: Floats, by_words: float, by_vectors: float) -> None:
        self._tfidf, self._vectors, self._shares = tfidf, vectors, (by_words, by_vectors)
        self.matrix = by_words * (tfidf @ tfidf.T).toarray() + by_vectors * vectors @ vectors.T

    def weights(self, dual: Values, constant: float = 0.0) -> Floats:
        """From a weight for each text to one for each word and dimension, and then a constant."""
        by_words, by_vectors = self._shares
        parts = [by_words * (self._tfidf.T @ dual), by_vectors * (dual @ self._vectors)]
        return np.append(np.concatenate(parts), constant * dual.sum()).astype(np.float32)


def ridge(tfidf: Any, vectors: Floats, penalties: Values, labels: Values) -> tuple[Floats, Values]:
    """Ridge regression's weights, and each text's prediction from all the others."""
    kernel, targets = Kernel(tfidf, vectors, 1.0, _VECTOR_SHARE), labels - _BASE_RATE
    inverse = np.linalg.inv(kernel.matrix + np.diag(penalties.astype(np.float32)))
    dual = inverse @ targets
    return kernel.weights(dual), targets - dual / inverse.diagonal()


def fit_correction(model: TopicModel, marked: Texts, log_odds: Values, marks: Values) -> Floats:
    """Kernel logistic regression on the marks, starting from what the model believes of them."""
    if not marked.size:
        return np.zeros_like(model.regression)
    by_words, by_vectors, constant = _MARK_SPREAD
    tfidf = sparse_rows(model, marked, model.tfidf(marked))
    kernel = Kernel(tfidf, marked.vectors - model.centre, by_words, by_vectors)
    matrix, dual = kernel.matrix + constant, np.zeros(marked.size)
    for _ in range(_NEWTON_STEPS):  # damped, because a mark may be a great surprise
        belief = sigmoid(log_odds + matrix @ dual)
        curvature = np.maximum(belief * (1 - belief), 0.1)[:, None] * matrix + np.eye(marked.size)
        dual += np.linalg.solve(curvature, marks - belief - dual)
    weights = kernel.weights(dual, constant)
    weights[-1] -= model.direction(weights) @ model.centre
    return weights
