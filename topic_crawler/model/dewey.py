"""Dewey Decimal classes: where a text belongs, and how near two classes are in the tree."""

from functools import cache

import numpy as np

from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.lexicon import Floats, Numberer
from topic_crawler.extraction.language.vocabulary import model_file
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.embedding import embed

_SHARPNESS = 20.0
_NEARNESS = (0.0, 0.25, 0.7, 1.0)  # by the number of leading digits shared


class Dewey:
    """The classes of `models/dewey.tsv`, each placed among the word vectors by its own words."""

    def __init__(self) -> None:
        lines = model_file("dewey.tsv").read_text(encoding="utf-8").splitlines()[1:]
        rows = sorted((line.split("\t") + [""] * 2)[:5] for line in lines)
        self.numbers = [row[0] for row in rows]
        self.names = {row[0]: {"en": row[1], "zh": row[2]} for row in rows}
        self.words = {row[0]: f"{row[3]} {row[4]}".split() for row in rows}
        numberer = Numberer(Segmenter())
        # A class has a vector in each language, and a text is as near as the nearer one.
        self._vectors = np.array([embed(numberer.ids(words)) for row in rows for words in row[3:]])
        prefixes = np.array([[number[:size] for size in (1, 2, 3)] for number in self.numbers])
        shared = (prefixes[:, None] == prefixes).sum(axis=2)
        self.nearness: Floats = np.array(_NEARNESS, dtype=np.float32)[shared]

    def _fits(self, vectors: Floats) -> Floats:
        both = vectors @ self._vectors.T
        return np.maximum(both[..., ::2], both[..., 1::2])

    def shares(self, vectors: Floats) -> Floats:
        """For each text's vector, a probability for each class."""
        odds = np.exp(_SHARPNESS * self._fits(vectors))
        return np.asarray(odds / odds.sum(axis=-1, keepdims=True))

    def classify(self, vector: Floats) -> str | None:
        return self.numbers[int(self._fits(vector).argmax())] if vector.any() else None

    def listed(self, number: str) -> str:
        """The narrowest listed class that holds a number such as 598.9, or 4 for 004."""
        whole = number.strip().partition(".")[0].zfill(3)
        if len(whole) == 3 and whole.isascii() and whole.isdigit():
            found = next(n for n in (whole, whole[:2] + "0") if n in self.names)
            if self.words[found]:
                return found
        raise CrawlError(f"'{number}' is not a Dewey class: give three digits, such as 598.")


@cache
def dewey() -> Dewey:
    return Dewey()
