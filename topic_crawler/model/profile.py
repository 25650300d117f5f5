"""What the classifier sees of a text: its telling words, its title's words and its meaning."""

import struct
from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Self

import numpy as np

from topic_crawler.extraction.language.lexicon import Floats, Ids, lexicon
from topic_crawler.model.embedding import DIMENSIONS, embed

_MAX_WORDS = 300
_TITLE_WEIGHT = 4
_LEAD = 60  # the first words say what a page is about, and count double


@dataclass(frozen=True, slots=True)
class Profile:
    """One text's words, by number, and its vector."""

    words: Ids
    counts: Floats
    title: Ids
    vector: Floats
    length: int
    link_share: float = 0.0  # of its anchors, in those and its prose together
    labels: Ids = field(default_factory=lambda: np.zeros(0, np.int32))  # what it is filed under
    site_name: Ids = field(default_factory=lambda: np.zeros(0, np.int32))

    @classmethod
    def of(
        cls,
        title: Sequence[int] | Ids,
        text: Sequence[int] | Ids,
        link_share: float = 0.0,
        labels: Sequence[int] | Ids = (),
        site_name: Sequence[int] | Ids = (),
    ) -> Self:
        heading, body = np.asarray(title, dtype=np.int32), np.asarray(text, dtype=np.int32)
        everything = np.concatenate([body, body[:_LEAD], *[heading] * _TITLE_WEIGHT])
        words, whole_counts = np.unique(everything, return_counts=True)
        counts = np.minimum(whole_counts, 65535).astype(np.float32)
        if len(words) > _MAX_WORDS:
            worth = counts * np.minimum(lexicon().idf[words], 5)
            telling = np.sort(np.argsort(-worth, kind="stable")[:_MAX_WORDS])
            words, counts = words[telling], counts[telling]
        vector = embed(words, counts**0.75).astype("<f2").astype(np.float32)
        return cls(
            words,
            counts,
            np.unique(heading[:50]),
            vector,
            len(everything),
            round(link_share * 255) / 255,
            np.unique(np.asarray(labels, dtype=np.int32)),
            np.unique(np.asarray(site_name, dtype=np.int32)),
        )

    def pack(self) -> bytes:
        arrays = (
            (self.words, "<i4"),
            (self.title, "<i4"),
            (self.counts, "<u2"),
            (self.vector, "<f2"),
        )
        sizes = struct.pack("<HHI", len(self.words), len(self.title), self.length)
        packed = b"".join(array.astype(kind).tobytes() for array, kind in arrays)
        names = np.concatenate([self.labels, -self.site_name])  # told apart by their signs
        return (
            sizes + packed + bytes([round(self.link_share * 255)]) + names.astype("<i4").tobytes()
        )

    @classmethod
    def unpack(cls, packed: bytes) -> Self:
        words, title, length = struct.unpack_from("<HHI", packed)
        numbers = np.frombuffer(packed, "<i4", words + title, 8)
        counts = np.frombuffer(packed, "<u2", words, 8 + numbers.nbytes).astype(np.float32)
        start = 8 + numbers.nbytes + 2 * words
        vector = np.frombuffer(packed, "<f2", DIMENSIONS, start).astype(np.float32)
        rest = packed[start + 2 * DIMENSIONS :]  # earlier releases stored less of it, or none
        names = np.frombuffer(rest[1:], "<i4")
        return cls(
            words=numbers[:words],
            counts=counts,
            title=numbers[words:],
            vector=vector,
            length=length,
            link_share=sum(rest[:1]) / 255,
            labels=names[names > 0],
            site_name=-names[names < 0],
        )


class Texts:
    """Profiles side by side, as the entries of a sparse matrix whose rows each sum to one."""

    def __init__(self, profiles: Sequence[Profile], hosts: Sequence[int] = ()) -> None:
        """`hosts` are the hashes of those of the first texts. The others are from no site."""
        self.size = len(profiles)
        self.hosts = np.array([*hosts, *[0] * (self.size - len(hosts))], dtype=np.int32)
        none = np.zeros(0, dtype=np.int32)
        self.rows = np.repeat(np.arange(self.size), [len(p.words) for p in profiles])
        self.words = np.concatenate([none, *(p.words for p in profiles)])
        self.counts = np.concatenate([none.astype(np.float32), *(p.counts for p in profiles)])
        damped = self.counts**0.75
        self.shares = damped / self.total(damped)[self.rows]
        self.title_rows = np.repeat(np.arange(self.size), [len(p.title) for p in profiles])
        self.title_words = np.concatenate([none, *(p.title for p in profiles)])
        self.label_rows = np.repeat(np.arange(self.size), [len(p.labels) for p in profiles])
        self.label_words = np.concatenate([none, *(p.labels for p in profiles)])
        self.site_rows = np.repeat(np.arange(self.size), [len(p.site_name) for p in profiles])
        self.site_words = np.concatenate([none, *(p.site_name for p in profiles)])
        self.vectors = np.array([p.vector for p in profiles], np.float32).reshape(-1, DIMENSIONS)
        self.lengths = np.array([p.length for p in profiles], dtype=np.float32)
        self.link_shares = np.array([p.link_share for p in profiles], dtype=np.float32)

    def total(self, values: Floats) -> Floats:
        """For each text, the sum of its entries' values."""
        return np.bincount(self.rows, values, self.size).astype(np.float32)
