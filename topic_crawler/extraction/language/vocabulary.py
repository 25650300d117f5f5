"""Each stem's number, from `models/vocabulary.npy`, which holds the stems' hashes.

Number 0 is no word. Then come the English and Chinese stems, which have vectors; then buckets
that all unlisted stems share by hash; then the stems of the other languages.
"""

from array import array
from bisect import bisect_right
from functools import cache
from pathlib import Path

import mmh3
import numpy as np

WITH_VECTORS = 128_001
BUCKETS = 1 << 17
_PREFIX_BITS = 16  # of a hash, which say where among the sorted ones to search


def model_file(name: str) -> Path:
    """A file of `models/`, which lies inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parents[2]
    installed = package / "models" / name
    return installed if installed.exists() else package.parent / "models" / name


def stem_hash(stemmed: str) -> int:
    return mmh3.mmh3_x64_128_utupledigest(stemmed.encode(errors="replace"))[0]


class Vocabulary:
    """The shipped list of words."""

    def __init__(self) -> None:
        # Sorted hashes take a tenth of the memory of a dict, in each of a crawl's processes.
        hashes = np.load(model_file("vocabulary.npy"))
        order = np.argsort(hashes)
        numbers = order + np.where(order + 1 < WITH_VECTORS, 1, 1 + BUCKETS)
        self._hashes = array("Q", hashes[order].astype(np.uint64).tobytes())
        self._numbers = array("i", numbers.astype(np.intc).tobytes())
        starts = np.arange(1 << _PREFIX_BITS, dtype=np.uint64) << np.uint64(64 - _PREFIX_BITS)
        self._by_prefix = array("i", [*hashes[order].searchsorted(starts).tolist(), len(hashes)])
        self.size = len(hashes) + 1 + BUCKETS

    def listed(self, stemmed: str) -> int:
        """The stem's own number, or 0 if it has none."""
        wanted = stem_hash(stemmed)
        prefix = wanted >> (64 - _PREFIX_BITS)
        start, end = self._by_prefix[prefix], self._by_prefix[prefix + 1]
        place = bisect_right(self._hashes, wanted, start, end) - 1
        return self._numbers[place] if self._hashes[place] == wanted else 0

    def number(self, stemmed: str) -> int:
        if number := self.listed(stemmed):
            return number
        return WITH_VECTORS + mmh3.hash(stemmed.encode(errors="replace")) % BUCKETS


@cache
def vocabulary() -> Vocabulary:
    return Vocabulary()
