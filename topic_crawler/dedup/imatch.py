"""I-Match: one hash of a text's words, leaving out the commonest and the rarest.

One added word changes that hash, so further hashes each use a random part of the lexicon, and any
one agreeing is a match. Unrelated short texts can share their few words, so there is a floor.
"""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass, replace
from functools import cached_property
from typing import ClassVar, Self

import mmh3
import numpy as np
from numpy.typing import NDArray

from topic_crawler.dedup.detector import Document, GroupedDetector, scramble
from topic_crawler.extraction.language.lexicon import lexicon


@dataclass(frozen=True)
class IMatch(GroupedDetector):
    """Hashes the set of a text's words that are neither common nor rare."""

    name: ClassVar[str] = "imatch"
    min_idf: float = 2.5
    max_idf: float = 9.0
    lexicons: int = 24
    share: float = 0.2  # of the lexicon, in each random part
    min_words: int = 8
    words: tuple[int, ...] = ()  # the lexicon, when built from a corpus; see `for_corpus`

    def for_corpus(self, documents: Iterable[Document]) -> Self:
        """A detector whose lexicon is this corpus's words, but for those in one text or in many."""
        counts: Counter[int] = Counter()
        total = 0
        for document in documents:
            counts.update(set(document.words.tolist()))
            total += 1
        most = max(3, total * np.exp(-self.min_idf))
        return replace(self, words=tuple(sorted(w for w, n in counts.items() if 1 < n <= most)))

    @cached_property
    def _lexicon(self) -> NDArray[np.bool_]:
        idf = lexicon().idf
        if self.words:
            return np.isin(np.arange(len(idf)), self.words)
        return (self.min_idf <= idf) & (idf <= self.max_idf)

    def signature(self, document: Document) -> bytes:
        words = np.unique(document.words)
        words = words[self._lexicon[words]].astype("<i4")
        parts = [words] + [
            words[scramble(words, salt) % np.uint64(1000) < 1000 * self.share]
            for salt in range(1, self.lexicons)
        ]
        return b"".join(
            mmh3.hash_bytes(part.tobytes(), salt)[:8]
            for salt, part in enumerate(parts)
            if len(part) >= self.min_words
        )

    def matches(self, one: bytes, other: bytes) -> bool:
        return not set(self.groups(one)).isdisjoint(self.groups(other))

    def groups(self, signature: bytes) -> Iterable[int]:
        hashes: list[int] = np.frombuffer(signature, "<i8").tolist()
        return hashes
