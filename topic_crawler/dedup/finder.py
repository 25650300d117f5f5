"""The one interface to all four detectors: name one, sketch texts, and find earlier copies."""

import re
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from dataclasses import asdict
from typing import Any

import mmh3

from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.imatch import IMatch
from topic_crawler.dedup.shingling import Shingling
from topic_crawler.dedup.simhash import SimHash
from topic_crawler.dedup.spotsigs import SpotSigs
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.extraction.result import LIST, one_line
from topic_crawler.page import tell_apart

_PRESETS: dict[str, Detector] = {
    "simhash": SimHash(),
    "simhash-plain": SimHash(bits=64, radius=3, overlap=0.0),
    "shingling": Shingling(),
    "imatch": IMatch(),
    "spotsigs": SpotSigs(),
}
_DIGEST = 8


def parameters(detector: Any) -> dict[str, Any]:
    """The detector as JSON, for `restore`."""
    return {"name": detector.name, **asdict(detector)}


def restore(saved: Mapping[str, Any]) -> Detector:
    values = {key: tuple(v) if isinstance(v, list) else v for key, v in saved.items()}
    return type(_PRESETS[str(values.pop("name"))])(**values)


def choose(spec: str) -> Detector:
    """A detector from a name and its options, such as `simhash:bits=64,radius=6`."""
    name, _, options = spec.strip().partition(":")
    if name not in _PRESETS:
        raise unknown("duplicate algorithm", name, _PRESETS)
    values = parameters(_PRESETS[name])
    known = [key for key in values if key not in ("name", "words")]
    try:
        for option in filter(None, re.split(r"\s*,\s*", options)):
            key, _, value = option.partition("=")
            if key not in known:
                raise unknown(f"{name} option", key, known)
            kind = type(values[key])
            values[key] = value.split() if kind is tuple else kind(value)
        return restore(values)
    except ValueError as error:
        raise CrawlError(f"Cannot use the duplicate algorithm '{spec}': {error}.") from error


def sketch_of(detector: Detector, document: Document) -> bytes:
    """A digest for exact copies, then the signature. Empty text has no sketch."""
    if not document.letters:
        return b""
    # Two lists that share most of their entries are still different pages.
    signature = b"" if document.kind == LIST else detector.signature(document)
    # A few words alone say little, so a very short text must have the same title too.
    if signature:
        exact = one_line(document.simplified.replace("\n", " "))
    else:
        exact = " ".join([document.title, *document.text.split()])
    return mmh3.hash_bytes(exact.encode(errors="replace"))[:_DIGEST] + signature


def is_exact_copy(one: bytes, other: bytes) -> bool:
    return bool(one) and one[:_DIGEST] == other[:_DIGEST]


class Finder:
    """An index of sketches. `load` gives the present sketches of the documents it is asked for."""

    def __init__(
        self, detector: Detector, load: Callable[[list[int]], Mapping[int, bytes]]
    ) -> None:
        self.detector = detector
        self._load = load
        self._index = detector.index()
        self._short: dict[bytes, int] = {}

    def add(self, sketches: Sequence[tuple[int, bytes]]) -> None:
        self._short.update(
            (sketch, number) for number, sketch in sketches if len(sketch) == _DIGEST
        )
        signed = [
            (number, sketch[_DIGEST:]) for number, sketch in sketches if len(sketch) > _DIGEST
        ]
        self._index.add([number for number, _ in signed], [signature for _, signature in signed])

    def find(self, wanted: bytes, itself: int | None = None) -> Iterator[int]:
        """The documents that this sketch is a copy of, the lowest-numbered first."""
        if len(wanted) > _DIGEST:
            numbers = self._index.candidates(wanted[_DIGEST:])
        else:
            numbers = [self._short[wanted]] if wanted in self._short else []
        numbers = [number for number in numbers if number != itself]
        return self.among(wanted, sorted(self._load(numbers).items()) if numbers else ())

    def among(self, wanted: bytes, sketches: Iterable[tuple[int, bytes]]) -> Iterator[int]:
        return (number for number, other in sketches if self._matches(wanted, other))

    def _matches(self, one: bytes, other: bytes) -> bool:
        if min(len(one), len(other)) <= _DIGEST:
            return is_exact_copy(one, other)
        return self.detector.matches(one[_DIGEST:], other[_DIGEST:])


class Clusters:
    """Puts texts into clusters as they come, all in memory."""

    def __init__(self, detector: Detector) -> None:
        self._sketches: dict[int, bytes] = {}
        self._details: dict[int, str | None] = {}
        self._finder = Finder(detector, lambda numbers: {n: self._sketches[n] for n in numbers})

    def place(self, number: int, sketch: bytes, details: str | None = None) -> int:
        """The number of the first text in this one's cluster.

        Only first texts are indexed, so that small differences cannot add up along a chain.
        """
        for first in self._finder.find(sketch):
            if not tell_apart(details, self._details[first]):
                return first
        self._sketches[number], self._details[number] = sketch, details
        self._finder.add([(number, sketch)])
        return number
