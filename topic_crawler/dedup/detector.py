"""What the near-duplicate detectors share: a document, a signature and an index of groups."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import ClassVar, Protocol

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.characters import simplify
from topic_crawler.extraction.language.lexicon import Ids, Numberer

Hashes = NDArray[np.uint64]
_ASCII_NOISE = bytes(code for code in range(128) if not chr(code).isalnum())


@dataclass(frozen=True)
class Document:
    """A text as detectors see it. Each form of it is worked out when first needed."""

    title: str
    text: str
    numberer: Numberer
    lang: str = ""
    kind: str = "article"

    @cached_property
    def words(self) -> Ids:
        return self.numberer.ids(self.text, self.lang)

    @cached_property
    def simplified(self) -> str:
        return simplify(self.text).lower()

    @cached_property
    def letters(self) -> bytes:
        """The text in UTF-8, without spaces and ASCII punctuation."""
        unspaced = self.simplified.replace("\xa0", "").replace("\u3000", "")
        return unspaced.encode(errors="replace").translate(None, _ASCII_NOISE)


def scramble(values: NDArray[np.integer], salt: int = 0) -> Hashes:
    """Well-mixed 64-bit hashes of integers, by the SplitMix64 finaliser."""
    mixed = values.astype(np.uint64) + np.uint64((salt + 1) * 0x9E3779B97F4A7C15 % 2**64)
    mixed = (mixed ^ (mixed >> np.uint64(30))) * np.uint64(0xBF58476D1CE4E5B9)
    mixed = (mixed ^ (mixed >> np.uint64(27))) * np.uint64(0x94D049BB133111EB)
    return np.asarray(mixed ^ (mixed >> np.uint64(31)))


class Index(Protocol):
    """Finds the signatures that may match a given one."""

    def add(self, numbers: Sequence[int], signatures: Sequence[bytes]) -> None: ...

    def candidates(self, signature: bytes) -> list[int]:
        """The documents that share a group with this one, found without a scan."""


class Detector(ABC):
    """One algorithm. Subclasses are frozen dataclasses, whose fields are saved with a crawl."""

    name: ClassVar[str]

    @abstractmethod
    def signature(self, document: Document) -> bytes:
        """Empty if the document is too short for the algorithm to judge."""

    @abstractmethod
    def matches(self, one: bytes, other: bytes) -> bool: ...

    @abstractmethod
    def index(self) -> Index: ...


class GroupedDetector(Detector):
    """A detector whose groups are keys in a hash table."""

    @abstractmethod
    def groups(self, signature: bytes) -> Iterable[int]: ...

    def groups_to_search(self, signature: bytes) -> Iterable[int]:
        return self.groups(signature)

    def index(self) -> Index:
        return _Groups(self)


class _Groups:
    def __init__(self, detector: GroupedDetector) -> None:
        self._detector = detector
        self._members: dict[int, tuple[int, ...]] = {}

    def add(self, numbers: Sequence[int], signatures: Sequence[bytes]) -> None:
        for number, signature in zip(numbers, signatures, strict=True):
            for group in self._detector.groups(signature):
                self._members[group] = (*self._members.get(group, ()), number)

    def candidates(self, signature: bytes) -> list[int]:
        groups = self._detector.groups_to_search(signature)
        return sorted({number for group in groups for number in self._members.get(group, ())})
