"""Kernel regression over texts: their TF-IDF vectors and their embeddings, side by side."""

from typing import Any

import numpy as np

from topic_crawler.extraction.language.lexicon import Floats
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.profile import Texts
from topic_crawler.model.weights import Values

_VECTOR_SHARE = 0.35  # of ridge regression's kernel, beside 1 for words
_BASE_RATE = 0.1
_MARK_REACH = 0.8, 0.2  # the kernel of the marks: by words, and by vectors
_MARK_PENALTY = 0.3
_MARK_MARGIN = 1.0  # log-odds beyond the threshold, to which a mark moves its page


def sparse_rows(model: TopicModel, texts: Texts, values: Floats) -> Any:
    """A matrix with a column for each of the model's words, and a last one that stays empty."""
    from scipy.sparse import csr_array

    columns = model.column[texts.words]
    ends = np.searchsorted(texts.rows, np.arange(texts.size + 1)).astype(np.int32)
    known = values * (columns < len(model.words))
    return csr_array((known, columns, ends), shape=(texts.size, len(model.words) + 1))


class _Kernel:
    def __init__(self, tfidf: Any, vectors: Floats, by_words: float, by_vectors: float) -> None:
        self._tfidf, self._vectors, self._shares = tfidf, vectors, (by_words, by_vectors)
        self._matrix = by_words * (tfidf @ tfidf.T).toarray() + by_vectors * vectors @ vectors.T

    def fit(self, targets: Values, penalties: Values) -> Values:
        """Kernel ridge regression's weight for each text, and for each column of `targets`."""
        from sklearn.kernel_ridge import KernelRidge

        fitted = KernelRidge(kernel="precomputed").fit(self._matrix, targets, 1 / penalties)
        return np.asarray(fitted.dual_coef_)

    def weights(self, dual: Values) -> Floats:
        """From a weight for each text to one for each word and dimension, and then a constant."""
        by_words, by_vectors = self._shares
        parts = [by_words * (self._tfidf.T @ dual), by_vectors * (dual @ self._vectors), [0]]
        return np.concatenate(parts).astype(np.float32)


def ridge(tfidf: Any, vectors: Floats, penalties: Values, labels: Values) -> tuple[Floats, Values]:
    """Ridge regression's weights, and each text's prediction from all the others."""
    kernel, targets = _Kernel(tfidf, vectors, 1.0, _VECTOR_SHARE), labels - _BASE_RATE
    # The weights are linear in the targets, so a fit to the identity matrix gives that map.
    influence = kernel.fit(np.eye(len(labels), dtype=np.float32), penalties.astype(np.float32))
    dual = influence @ targets
    return kernel.weights(dual), targets - dual / influence.diagonal()


def fit_correction(model: TopicModel, marked: Texts, margins: Values, marks: Values) -> Floats:
    """Regression on how far each marked page must move, so a mark that agrees moves nothing.

    `margins` are their log-odds, measured from the threshold.
    """
    if not marked.size:
        return np.zeros_like(model.regression)
    tfidf = sparse_rows(model, marked, model.tfidf(marked))
    kernel = _Kernel(tfidf, marked.vectors - model.centre, *_MARK_REACH)
    sides = 2 * marks - 1
    shifts = np.where(sides * margins < 0, sides * _MARK_MARGIN - margins, 0)
    weights = kernel.weights(kernel.fit(shifts, np.full(marked.size, _MARK_PENALTY)))
    weights[-1] = -model.direction(weights) @ model.centre
    return weights
