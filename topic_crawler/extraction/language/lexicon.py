"""Words as numbers, with how common each is in general text.

Stored term counts, link evidence and fingerprints depend on this numbering, so a crawl records
`words.VERSION`. Each version adds words, and leaves every number of the earlier ones as it was.
"""

from array import array
from functools import cache, partial

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.frequencies import background
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.stems import LATIN, stem
from topic_crawler.extraction.language.vocabulary import vocabulary
from topic_crawler.extraction.language.words import Segmenter

_WORDS_PER_DOCUMENT = 300
_REMEMBERED = 250_000  # pieces

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]


class Lexicon:
    """Gives each word a number, and knows how rare it is."""

    def __init__(self) -> None:
        self._vocabulary = vocabulary()
        self.size = self._vocabulary.size
        self.frequency = background().frequency
        # The chance that a document holds a word, if words fell at random.
        self.idf: Floats = -np.log(-np.expm1(-self.frequency * _WORDS_PER_DOCUMENT))
        self.idf[0] = 0

    def number(self, word: str) -> int:
        """The number of one of a segmenter's words."""
        return self._vocabulary.number(stem(word))


@cache
def lexicon() -> Lexicon:
    return Lexicon()


def word_rules(lang: str) -> str:
    """The languages that are cut into words in the same way share one name, which is ''."""
    return lang if lang in LATIN or lang == "ja" else ""


class Numberer:
    """Turns text into word numbers, remembering the pieces that it has met."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        self._pieces = Memo(lambda lang: Memo(partial(self._numbers, lang), _REMEMBERED), 10)

    def _numbers(self, lang: str, piece: str) -> bytes:
        stems = map(stem, self.segmenter.piece_words(piece, lang))
        return array("i", map(vocabulary().number, stems)).tobytes()

    def _packed(self, text: str, lang: str) -> bytes:
        known = self._pieces[word_rules(lang)].__getitem__
        return b"".join(map(known, self.segmenter.pieces(text, lang)))

    def __call__(self, text: str, lang: str = "") -> list[int]:
        return array("i", self._packed(text, lang)).tolist()

    def ids(self, text: str, lang: str = "") -> Ids:
        """The same as an array, which is quicker for a long text."""
        return np.frombuffer(self._packed(text, lang), np.int32)
