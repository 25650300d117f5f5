"""Shingling: the Jaccard overlap of two texts' overlapping runs of characters or words.

MinHash estimates the overlap from `bands * rows` numbers a text. LSH compares only texts that agree
on a whole band, which a pair with overlap J does with probability 1 - (1 - J**rows)**bands.
"""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from typing import ClassVar

import mmh3
import numpy as np

from topic_crawler.dedup.detector import Document, GroupedDetector, scramble
from topic_crawler.extraction.language.characters import HAN

UNIT = re.compile(rf"[{HAN}]|[^\W{HAN}]+")
_MIN_SHINGLES = 15


def shingles(text: str, size: int = 4, unit: str = "words") -> list[str]:
    """Runs of `size` units. A Chinese character is a unit of either kind.

    >>> shingles("新浪发布财报")
    ['新浪发布', '浪发布财', '发布财报']
    """
    units = UNIT.findall(text) if unit == "words" else re.findall(r"\w", text)
    if unit == "words":
        units = [word if len(word) == 1 and word > "\u3000" else f"{word} " for word in units]
    return ["".join(units[start : start + size]) for start in range(len(units) - size + 1)]


@dataclass(frozen=True)
class Shingling(GroupedDetector):
    """Compares texts by the runs of words that they share."""

    name: ClassVar[str] = "shingling"
    size: int = 4
    unit: str = "words"  # or "characters"
    overlap: float = 0.55
    bands: int = 32
    rows: int = 4

    def __post_init__(self) -> None:
        if self.unit not in ("words", "characters"):
            raise ValueError("unit must be words or characters")
        if min(self.size, self.bands, self.rows) < 1:
            raise ValueError("size, bands and rows must be at least 1")

    def signature(self, document: Document) -> bytes:
        distinct = set(shingles(document.simplified, self.size, self.unit))
        if len(distinct) < _MIN_SHINGLES:
            return b""
        hashes = np.fromiter((mmh3.hash64(s, signed=False)[0] for s in distinct), np.uint64)
        factors = scramble(np.arange(self.bands * self.rows)) | np.uint64(1)
        parts = np.array_split(hashes, len(hashes) // 4096 + 1)
        least = np.min([np.outer(part, factors).min(axis=0) for part in parts], axis=0)
        return bytes((least >> np.uint64(32)).astype("<u4").tobytes())

    def matches(self, one: bytes, other: bytes) -> bool:
        agree = np.frombuffer(one, "<u4") == np.frombuffer(other, "<u4")
        return bool(agree.mean() >= self.overlap)

    def groups(self, signature: bytes) -> Iterable[int]:
        width = 4 * self.rows
        for band in range(self.bands):
            yield mmh3.hash64(signature[band * width : (band + 1) * width], band)[0]
