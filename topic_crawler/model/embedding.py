"""Word vectors: one space for all languages, from a memory-mapped table."""

from collections.abc import Iterator
from functools import cache, lru_cache

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import Floats, Ids, lexicon
from topic_crawler.extraction.language.vocabulary import BUCKETS, WITH_VECTORS, model_file

DIMENSIONS = 160
_AT_ONCE = 8192  # rows of the table
_SYNONYM = 0.6  # a cosine


@cache
def _table() -> NDArray[np.int8]:
    return np.asarray(np.load(model_file("vectors.npy"), mmap_mode="r"))


@cache
def _rows() -> NDArray[np.int32]:
    """By word number, its row of the table. Another language's word has its translation's."""
    parts = [np.arange(WITH_VECTORS), np.zeros(BUCKETS), np.load(model_file("translations.npy"))]
    return np.concatenate(parts).astype(np.int32)


def _word_vectors(words: Ids) -> Floats:
    """Vectors of equal length; zeros for words outside the table."""
    return _table().take(_rows().take(words), axis=0).astype(np.float32)


def unit(vectors: Floats) -> Floats:
    length = np.sqrt((vectors * vectors).sum(axis=-1, keepdims=True))
    return np.asarray(vectors / np.maximum(length, 1e-9), dtype=np.float32)


def embed(words: Ids, weights: Floats | float = 1.0) -> Floats:
    """A text's meaning: the IDF-weighted mean of its words, as a unit vector.

    `words` may also be a table, with one text in each row and 0 for no word.
    """
    scaled = np.asarray(weights * np.minimum(lexicon().idf[words], 6), dtype=np.float32)
    return unit((scaled[..., None, :] @ _word_vectors(words))[..., 0, :])


def nearness_to(vector: Floats) -> Floats:
    """By word number, its cosine with a unit vector."""
    return _nearness_to(vector.astype(np.float32).tobytes())


def _unit_parts() -> Iterator[Floats]:
    table = _table()
    for start in range(0, len(table), _AT_ONCE):
        yield unit(table[start : start + _AT_ONCE].astype(np.float32))


@lru_cache(maxsize=4)
def _nearness_to(packed: bytes) -> Floats:
    vector = np.frombuffer(packed, np.float32)
    return np.concatenate([part @ vector for part in _unit_parts()])[_rows()]


def synonymy(vectors: Floats, weights: Floats) -> Floats:
    """By word number, how far its cosine with one of these unit vectors passes that of a synonym.

    It is multiplied by that vector's weight.
    """
    return _synonymy(vectors.astype(np.float32).tobytes(), tuple(weights.round(2).tolist()))


@lru_cache(maxsize=4)
def _synonymy(packed: bytes, weights: tuple[float, ...]) -> Floats:
    vectors = np.frombuffer(packed, np.float32).reshape(-1, DIMENSIONS)
    scales = np.array(weights, dtype=np.float32)
    excesses = ((part @ vectors.T - _SYNONYM) * scales for part in _unit_parts())
    return np.concatenate([excess.max(axis=1, initial=0) for excess in excesses])[_rows()]
