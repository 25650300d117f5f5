"""SpotSigs: the chains of words that follow common stop words.

Prose is full of stop words and navigation has few, so these signatures sample the article. Two
texts match when the Jaccard overlap of their signatures reaches `overlap`. That bounds the ratio of
their counts, so texts are grouped by count; within a group, an inverted index holds just enough of
each text's signatures that every matching pair shares one.
"""

import math
import re
from collections.abc import Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar

import mmh3
import numpy as np

from topic_crawler.dedup.detector import Document, GroupedDetector
from topic_crawler.dedup.shingling import UNIT
from topic_crawler.extraction.language.characters import is_chinese
from topic_crawler.extraction.language.stopwords import STOP_WORDS

_ANCHORS = "a an the is are was were be can will have has had do does to of 的 了 是 在 和 有 说 也"
_MIN_SIGNATURES = 6


@dataclass(frozen=True)
class SpotSigs(GroupedDetector):
    """A chain's links are words, or characters in Chinese; stop words in it are passed over.

    >>> SpotSigs(("你", "吗", "的", "说"), ("他们",)).chains("你知道吗新浪发布的财报说他们用户破亿")
    ['你:知:道', '吗:新:浪', '的:财:报', '说:用:户']
    """

    name: ClassVar[str] = "spotsigs"
    anchors: tuple[str, ...] = tuple(_ANCHORS.split())
    stop_words: tuple[str, ...] = tuple(sorted(STOP_WORDS))
    length: int = 2
    overlap: float = 0.55

    def __post_init__(self) -> None:
        if not 0 < self.overlap <= 1 or self.length < 1:
            raise ValueError("overlap must be above 0 and at most 1, and length at least 1")

    @cached_property
    def _skipped(self) -> frozenset[str]:
        return frozenset((*self.anchors, *self.stop_words))

    @cached_property
    def _unit(self) -> re.Pattern[str]:
        whole = sorted(word for word in self._skipped if len(word) > 1 and is_chinese(word))
        return re.compile("|".join([*map(re.escape, reversed(whole)), UNIT.pattern]))

    def chains(self, text: str) -> list[str]:
        anchors, content, spots = set(self.anchors), [], []
        for unit in self._unit.findall(text):
            if unit not in self._skipped:
                content.append(unit)
            elif unit in anchors:
                spots.append((unit, len(content)))
        return [
            ":".join([anchor, *content[start : start + self.length]])
            for anchor, start in spots
            if start + self.length <= len(content)
        ]

    def signature(self, document: Document) -> bytes:
        hashes = sorted({mmh3.hash(chain) for chain in self.chains(document.simplified)})
        return np.array(hashes, "<i4").tobytes() if len(hashes) >= _MIN_SIGNATURES else b""

    def matches(self, one: bytes, other: bytes) -> bool:
        first, second = np.frombuffer(one, "<i4"), np.frombuffer(other, "<i4")
        shared = len(np.intersect1d(first, second, assume_unique=True))
        return shared >= self.overlap * (len(first) + len(second) - shared)

    def _keys(self, signature: bytes, fewest: float, most: float) -> list[int]:
        hashes = np.frombuffer(signature, "<i4")
        prefix = hashes[: len(hashes) - math.floor(self.overlap * len(hashes)) + 1].tolist()
        sizes = range(int(fewest).bit_length(), math.ceil(most).bit_length() + 1)
        return [value << 8 | size for size in sizes for value in prefix]

    def groups(self, signature: bytes) -> Iterable[int]:
        return self._keys(signature, len(signature) // 4, len(signature) // 4)

    def groups_to_search(self, signature: bytes) -> Iterable[int]:
        count = len(signature) // 4
        return self._keys(signature, count * self.overlap, count / self.overlap)
