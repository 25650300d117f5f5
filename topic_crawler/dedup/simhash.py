"""SimHash: similar bags of weighted words get fingerprints a few bits apart.

Each word votes, with its weight, for or against each bit. Fingerprints within `radius` bits are
candidates. A wide radius finds edited reposts but also different pages on one subject, so a second
check compares samples of the two texts' shingles. Sibling pages of a reference can share most of
their text, and differ in their titles; so where the titles differ, the check asks for much more.
"""

from dataclasses import dataclass
from typing import ClassVar

import numpy as np

from topic_crawler.dedup.blocks import BlockTables, distance
from topic_crawler.dedup.detector import Detector, Document, Index, scramble
from topic_crawler.dedup.headings import compare, heading
from topic_crawler.extraction.language.lexicon import lexicon

_MIN_WORDS = 15
_SAMPLES = 256
_BRIEF = 170  # samples in use, which a text of about 280 bytes fills
_LEAD = 100  # words: by position, one at the very start counts double, and one this far in 1.5


@dataclass(frozen=True)
class SimHash(Detector):
    """Fingerprints that differ in few bits when their texts differ in few words."""

    name: ClassVar[str] = "simhash"
    bits: int = 128
    radius: int = 20
    weights: str = "tfidf"  # or "position": frequency, with early words counting for more
    overlap: float = 0.45  # least Jaccard overlap of shingles; 0 turns the second check off
    overlap_retitled: float = 0.75

    def __post_init__(self) -> None:
        if self.bits not in (64, 128):
            raise ValueError("bits must be 64 or 128")
        if not 0 <= self.radius <= self.bits * 7 // 32:
            raise ValueError(f"radius must be from 0 to {self.bits * 7 // 32} at {self.bits} bits")
        if self.weights not in ("tfidf", "position"):
            raise ValueError("weights must be tfidf or position")

    def signature(self, document: Document) -> bytes:
        if len(document.words) < _MIN_WORDS:
            return b""
        words, counts = np.unique(document.words, return_counts=True)
        if self.weights == "tfidf":
            # Without a cap, the few rare words of a byline would outvote a short article.
            weights = counts * np.minimum(lexicon().idf[words], 4)
        else:
            places = words.searchsorted(document.words)
            weights = np.bincount(places, 1 + _LEAD / (_LEAD + np.arange(len(places))))
        hashes = scramble(words[:, None].astype(np.int64) << 1 | np.arange(self.bits // 64))
        # Whole numbers add up alike on every machine.
        weights = np.rint(weights * 16).astype(np.float32)
        votes = weights @ np.unpackbits(hashes.astype("<u8").view(np.uint8), axis=1)
        fingerprint = np.packbits(2 * votes > weights.sum()).tobytes()
        return fingerprint + _sample(document) + heading(document) if self.overlap else fingerprint

    def matches(self, one: bytes, other: bytes) -> bool:
        size = self.bits // 8
        if distance(int.from_bytes(one[:size]), int.from_bytes(other[:size])) > self.radius:
            return False
        if not self.overlap:
            return True
        first, second = (np.frombuffer(s, np.uint8, _SAMPLES, size) for s in (one, other))
        used = (first | second) > 0
        overlap = int(((first == second) & used).sum()) / max(1, int(used.sum()))
        relation = compare(one[size + _SAMPLES :], other[size + _SAMPLES :])
        if relation != "same" and used.sum() < _BRIEF:
            return False  # such as a disclaimer, which is all the text under a video
        needed = {"same": self.overlap, "retitled": self.overlap_retitled, "sibling": 1.0}
        return bool(overlap >= needed[relation])

    def index(self) -> Index:
        return BlockTables(self.bits, self.radius)


def _sample(document: Document) -> bytes:
    """One-permutation MinHash over runs of 12 bytes: four characters, or two or three words."""
    letters = document.letters.ljust(12)
    count = len(letters) - 11
    head = np.ndarray(count, "<u8", letters, 0, (1,))
    tail = np.ndarray(count, "<u8", letters, 4, (1,))
    hashes = scramble(head * np.uint64(0x2545F4914F6CDD1D) + tail)
    empty = np.iinfo(np.uint64).max
    least = np.full(_SAMPLES, empty, dtype=np.uint64)
    np.minimum.at(least, (hashes >> np.uint64(56)).astype(np.intp), hashes)
    return np.where(least == empty, 0, least % np.uint64(255) + 1).astype(np.uint8).tobytes()
