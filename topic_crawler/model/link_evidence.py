"""What is known of a URL before it is fetched, as one fixed-size record.

The record holds words and parents, not scores, so that any later model can score it again.
"""

import struct
from collections.abc import Iterable, Sequence
from dataclasses import dataclass, field
from operator import attrgetter
from typing import Any

import mmh3
import numpy as np
from numpy.typing import NDArray

from topic_crawler import paging, urls
from topic_crawler.extraction.language.lexicon import Numberer, word_rules
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.vocabulary import BUCKETS, WITH_VECTORS
from topic_crawler.extraction.result import Link

_ANCHOR, _PATH, _CONTEXT, _PARENTS = 10, 4, 14, 6
_MAX_COUNTED_PARENTS = 12  # parents; after these, only a better one changes the record
VERSION = 2
ENTRY, NEXT_PAGE = 1, 2  # what a link is to its parent: an entry of that list, or its next page
_ROLE_BONUS = 0.5  # a parent with a role is kept as if it were so much more relevant
# Version 1 had no roles. It marked a next page by this number, in its anchor's last place.
_OLD_NEXT_PAGE = WITH_VECTORS + BUCKETS - 1

RECORD = np.dtype(
    [
        ("anchor", "<i4", _ANCHOR),
        ("path", "<i4", _PATH),
        ("context", "<i4", _CONTEXT),
        ("host", "<i4"),
        ("folder", "<i4"),
        ("in_main", "<i4"),  # how many parents link from their main text
        # The best parents: page number (0 for none), relevance, links, and siblings' relevance
        ("parents", "<u4", _PARENTS),
        ("relevance", "<f2", _PARENTS),
        ("fanout", "<u2", _PARENTS),
        ("siblings", "<f2", _PARENTS),
        ("count", "<u2"),  # of all parents
        ("total", "<f2"),  # their summed relevance
        ("inherited", "<f2"),  # relevance passed down through off-topic pages, decaying
        ("tunnel", "u1"),  # off-topic pages since the last on-topic one
        ("no_novelty", "u1"),  # pages with nothing new since the last that had something
        # Version 1 ended here, and is known by its length
        ("pattern", "<i4"),
        ("place", "<i4"),
        ("named", "<f2", _PARENTS),  # how well the topic's words name each parent
        ("roles", "u1", _PARENTS),
        ("version", "<u2"),
    ]
)
Evidence = NDArray[Any]


@dataclass(slots=True, kw_only=True)
class Outlinks:
    """A page's distinct links, in parallel lists, which cross a pipe fast."""

    identities: list[int] = field(default_factory=list)
    targets: list[str] = field(default_factory=list)
    anchors: list[str] = field(default_factory=list)
    contexts: list[str] = field(default_factory=list)  # only if the parser is asked for them
    entries: list[int] = field(default_factory=list)  # the ids of those that the page lists
    evidence: bytes = b""  # a record for each


def unpack(records: Iterable[bytes]) -> Evidence:
    whole = [record.ljust(RECORD.itemsize, b"\0") for record in records]
    evidence = np.frombuffer(bytearray().join(whole), dtype=RECORD)
    if np.count_nonzero(is_old := evidence["version"] < VERSION):
        evidence["roles"][is_old & (evidence["anchor"][:, -1] == _OLD_NEXT_PAGE), 0] = NEXT_PAGE
        evidence["version"] = VERSION
    return evidence


def pack(evidence: Evidence) -> list[bytes]:
    packed, size = evidence.tobytes(), RECORD.itemsize
    return [packed[start : start + size] for start in range(0, len(packed), size)]


def site_numbers(url: str) -> tuple[int, int]:
    return mmh3.hash(urls.host(url)), mmh3.hash(urls.folder(url))


def pattern_number(url: str) -> int:
    return mmh3.hash(urls.host(url) + urls.pattern(url))


def _padded(words: Iterable[int], size: int) -> bytes:
    return struct.pack(f"<{size}i", *[*dict.fromkeys(words), *[0] * size][:size])


def _table(memo: Memo[bytes], texts: Iterable[str], width: int) -> NDArray[np.int32]:
    return np.frombuffer(b"".join(map(memo.__getitem__, texts)), "<i4").reshape(-1, width)


class LinkDescriber:
    """Makes the part of the evidence that a link itself gives. Sites repeat their links a lot."""

    def __init__(self, numberer: Numberer) -> None:
        self._numberer = numberer
        self._memos = Memo(self._new_memos, 10)

    def _new_memos(self, lang: str) -> tuple[Memo[bytes], Memo[bytes], Memo[bytes]]:
        def anchor(text: str) -> bytes:
            words = _padded(self._numberer(text, lang), _ANCHOR)
            return words + struct.pack("<i", paging.leads_onward(text))

        def context(text: str) -> bytes:
            words = self._numberer(text, lang)
            return _padded(words[max(0, len(words) - _CONTEXT) // 2 :], _CONTEXT)

        def address(url: str) -> bytes:
            words = _padded(self._numberer(urls.path_words(url), lang), _PATH)
            return words + struct.pack("<3i", *site_numbers(url), pattern_number(url))

        return Memo(anchor, 40_000), Memo(context, 10_000), Memo(address, 40_000)

    def __call__(
        self, url: str, lang: str, links: Sequence[Link], entries: Sequence[int] = ()
    ) -> Evidence:
        """For the links of the page at `url`. `entries` are the places of those that it lists."""
        anchors, contexts, addresses = self._memos[word_rules(lang)]
        of_anchors = _table(anchors, map(attrgetter("anchor"), links), _ANCHOR + 1)
        of_addresses = _table(addresses, map(attrgetter("url"), links), _PATH + 3)
        evidence = np.zeros(len(links), dtype=RECORD)
        evidence["anchor"], evidence["path"] = of_anchors[:, :_ANCHOR], of_addresses[:, :_PATH]
        evidence["host"], evidence["folder"], evidence["pattern"] = of_addresses[:, _PATH:].T
        evidence["context"] = _table(contexts, map(attrgetter("context"), links), _CONTEXT)
        evidence["in_main"] = [link.in_main for link in links]
        _borrow_context(evidence)
        host = mmh3.hash(urls.host(url), signed=False)
        evidence["place"] = [mmh3.hash(link.place, host) for link in links]
        evidence["roles"][list(entries), 0] = ENTRY
        onward = [
            place
            for place in np.flatnonzero(of_anchors[:, _ANCHOR]).tolist()
            if not entries or paging.stays_in_list(links[place].anchor, links[place].url, url)
        ]
        evidence["roles"][onward, 0], evidence["version"] = NEXT_PAGE, VERSION
        return evidence


def _borrow_context(evidence: Evidence) -> None:
    """In a list, a link has no words round it but the anchors before and after it."""
    alone, half = evidence["context"][:, 0] == 0, _CONTEXT // 2
    nearby = np.zeros_like(evidence["context"])
    nearby[1:, :half] = evidence["anchor"][:-1, :half]
    nearby[:-1, half:] = evidence["anchor"][1:, :half]
    evidence["context"][alone] = nearby[alone]


def credit(
    evidence: Evidence,
    parent: int,
    of_parent: Evidence,
    *,
    relevance: float,
    relevant: bool,
    siblings: float,
    named: float = 0.0,
    no_novelty: bool,
) -> None:
    """Records page `parent`, whose own evidence is `own`, as the one parent of its links."""
    evidence["parents"][:, 0], evidence["count"] = parent, 1
    evidence["relevance"][:, 0] = evidence["total"] = relevance
    evidence["fanout"][:, 0] = min(len(evidence), 65535)
    evidence["siblings"][:, 0], evidence["named"][:, 0] = siblings, named
    evidence["inherited"] = 0.5 * (relevance if relevant else float(of_parent["inherited"][0]))
    evidence["tunnel"] = 0 if relevant else min(255, int(of_parent["tunnel"][0]) + 1)
    evidence["no_novelty"] = min(255, int(of_parent["no_novelty"][0]) + 1) if no_novelty else 0


def merge(old: Evidence, new: Evidence) -> NDArray[np.bool_]:
    """Adds a further parent's evidence to `old`. Returns which records are worth writing back."""
    rows = np.arange(len(old))
    relevance = new["relevance"][:, 0]
    held = np.where(old["parents"] > 0, old["relevance"], -1)
    worth = held + _ROLE_BONUS * (old["roles"] > 0)
    weakest = worth.argmin(axis=1)
    better = relevance + _ROLE_BONUS * (new["roles"][:, 0] > 0) > worth[rows, weakest] + 0.05
    changed = better | (old["count"] < _MAX_COUNTED_PARENTS)
    changed |= (new["tunnel"] < old["tunnel"]) | (new["no_novelty"] < old["no_novelty"])

    has_better_context = (new["context"][:, 0] > 0) & (
        (relevance > held.max(axis=1)) | (old["context"][:, 0] == 0)
    )
    old["context"][has_better_context] = new["context"][has_better_context]
    _add_anchor_words(old["anchor"], new["anchor"])
    if len(taken := rows[better]):
        places = weakest[taken]
        for name in ("parents", "relevance", "fanout", "siblings", "named", "roles"):
            old[name][taken, places] = new[name][taken, 0]
    old["place"] = np.where(new["roles"][:, 0] > 0, new["place"], old["place"])
    for name in ("count", "total", "in_main"):
        old[name] += new[name]
    old["inherited"] = np.maximum(old["inherited"], new["inherited"])
    for name in ("tunnel", "no_novelty"):
        old[name] = np.minimum(old[name], new[name])
    return np.asarray(changed)


def _add_anchor_words(old: NDArray[np.int32], new: NDArray[np.int32]) -> None:
    """As far as there is room. Most links to a URL have the same anchor."""
    if len(rows := np.flatnonzero((old != new).any(axis=1))):
        known = (new[rows, :, None] == old[rows, None, :]).any(axis=2)
        words = np.hstack([old[rows], np.where(known, 0, new[rows])])
        first = np.argsort(words == 0, axis=1, kind="stable")[:, :_ANCHOR]
        old[rows] = np.take_along_axis(words, first, axis=1)
