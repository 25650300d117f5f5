"""Text as the terms of the index.

jieba reads 航天事业 as one word, and a search for 航天 must still find it. So Chinese is matched on
overlapping pairs of characters, and its words, cut as the crawl cuts them, decide the ranking.
"""

import unicodedata
from dataclasses import dataclass
from itertools import chain
from operator import add

from topic_crawler.language.words import (
    CHUNK,
    HAN_RUN,
    Memo,
    Segmenter,
    fold,
    is_chinese,
    simplify,
    stem,
)


def _grams(chunk: str) -> tuple[str, ...]:
    """A term for each position: the last character of a run has no partner, and stands alone."""
    if is_chinese(chunk):
        return (*map(add, chunk, chunk[1:]), chunk[-1])
    return (stem(fold(chunk)),)


_GRAMS = Memo(_grams, 150_000, 16)


def grams(text: str) -> list[str]:
    chunks = CHUNK.findall(simplify(unicodedata.normalize("NFC", text)))
    return list(chain.from_iterable(map(_GRAMS.__getitem__, chunks)))


def chinese_words(text: str, segmenter: Segmenter) -> list[str]:
    return (
        [] if text.isascii() else " ".join(segmenter.cut(" ".join(HAN_RUN.findall(text)))).split()
    )


@dataclass(frozen=True)
class Phrase:
    """What a text must hold, in this order. `text` is simplified."""

    text: str

    @property
    def positions(self) -> list[tuple[int, str]]:
        """A lone last character may be half of a pair in the page, so is left to `characters`."""
        return [
            (at, gram)
            for at, gram in enumerate(grams(self.text))
            if len(gram) > 1 or not is_chinese(gram)
        ]

    @property
    def characters(self) -> list[str]:
        return [run for run in HAN_RUN.findall(self.text) if len(run) == 1]
