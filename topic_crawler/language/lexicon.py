"""Words as numbers, with how common each is in general text.

Stored term counts, link evidence and fingerprints depend on this numbering, so a crawl records
`VERSION`. A change to `models/words.tsv` or to the rules in `words.py` needs a new version.
"""

from array import array
from bisect import bisect_right
from functools import cache
from itertools import chain, islice
from pathlib import Path

import mmh3
import numpy as np
from numpy.typing import NDArray

from topic_crawler.language.words import Memo, Segmenter, piece_words, stem

VERSION = 1
BUCKETS = 1 << 17  # words outside the table share these numbers, by hash
_UNLISTED_FREQUENCY = 1e-7
_WORDS_PER_DOCUMENT = 300
_hash = mmh3.mmh3_x64_128_utupledigest

Ids = NDArray[np.int32]
Floats = NDArray[np.float32]


def model_file(name: str) -> Path:
    """A file of `models/`, which lies inside the package in a wheel and beside it in a checkout."""
    package = Path(__file__).resolve().parent.parent
    installed = package / "models" / name
    return installed if installed.exists() else package.parent / "models" / name


class Lexicon:
    """Number 0 is no word; 1 to `listed` - 1 are the table's stems; the rest are hash buckets."""

    def __init__(self) -> None:
        # Sorted hashes take a tenth of the memory of a dict, in each of a crawl's processes.
        hashes, zipf = array("Q"), array("f")
        with model_file("words.tsv").open("rb") as table:
            for word, commonness in map(bytes.split, islice(table, 1, None)):
                hashes.append(_hash(word)[0])
                zipf.append(float(commonness))
        order = np.argsort(hashes)
        self._hashes = array("Q", np.array(hashes)[order].tobytes())
        self._numbers = array("i", (order + 1).astype(np.intc).tobytes())
        self.listed = len(hashes) + 1
        self.size = self.listed + BUCKETS
        self.frequency: Floats = np.full(self.size, _UNLISTED_FREQUENCY, dtype=np.float32)
        self.frequency[1 : self.listed] = 10 ** (np.array(zipf) - 9)
        # The chance that a document holds a word, if words fell at random.
        self.idf: Floats = -np.log(-np.expm1(-self.frequency * _WORDS_PER_DOCUMENT))
        self.idf[0] = 0

    def number(self, word: str) -> int:
        """The number of a folded word."""
        stemmed = stem(word).encode()
        wanted = _hash(stemmed)[0]
        place = bisect_right(self._hashes, wanted) - 1
        if self._hashes[place] == wanted:
            return self._numbers[place]
        return self.listed + mmh3.hash(stemmed) % BUCKETS


@cache
def lexicon() -> Lexicon:
    return Lexicon()


class Numberer:
    """Turns text into word numbers, remembering the pieces that it has met."""

    def __init__(self, segmenter: Segmenter) -> None:
        self.segmenter = segmenter
        number = lexicon().number
        self._pieces = Memo(lambda piece: tuple(map(number, piece_words(piece))), 100_000)

    def __call__(self, text: str) -> list[int]:
        return list(chain.from_iterable(map(self._pieces.__getitem__, self.segmenter.pieces(text))))
