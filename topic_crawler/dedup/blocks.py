"""Finds every fingerprint within a Hamming radius, by multi-index hashing.

A fingerprint is cut into b blocks, with a table for each. If two differ in at most r bits, some
block differs in at most r // b, so a lookup probes each table with its own block and with those few
bits flipped. The cost follows the number of probes, and hardly the number of fingerprints. While
those are few, it is quicker to compare with them all, and the tables stay empty.
"""

from collections.abc import Sequence
from itertools import combinations

import numpy as np
from numpy.typing import NDArray

_BLOCK_BITS = 21
_MOST_SCANNED = 20_000  # fingerprints


def distance(one: int, other: int) -> int:
    """Hamming distance.

    >>> distance(0b110001, 0b101010)
    4
    """
    return (one ^ other).bit_count()


class BlockTables:
    """An index of signatures that begin with a fingerprint of 64 or 128 bits."""

    def __init__(self, bits: int, radius: int) -> None:
        self._words, self._radius = bits // 64, radius
        self._shifts = np.arange(3, dtype=np.uint64) * np.uint64(_BLOCK_BITS)
        count = 3 * self._words
        self._offsets = np.arange(count) << _BLOCK_BITS
        # With r = q * b + s, the first s + 1 blocks need q flips and the others one fewer.
        depth, wide = divmod(radius, count)
        probes = [
            (table, sum(1 << bit for bit in flipped))
            for table in range(count)
            for flips in range(depth + (table <= wide))
            for flipped in combinations(range(_BLOCK_BITS), flips)
        ]
        self._tables, self._flips = (np.array(column) for column in zip(*probes, strict=True))
        # Each bucket is a linked list of entries; entry = row * count + table, and row 0 is unused.
        self._heads = np.zeros(count << _BLOCK_BITS, dtype=np.int32)
        self._next = np.zeros(1024 * count, dtype=np.int32)
        self._prints = np.zeros((1024, self._words), dtype=np.uint64)
        self._numbers = np.zeros(1024, dtype=np.int64)
        self._rows = 1

    def _unpack(self, signatures: Sequence[bytes]) -> NDArray[np.uint64]:
        packed = b"".join(signature[: 8 * self._words] for signature in signatures)
        return np.frombuffer(packed, dtype="<u8").reshape(-1, self._words)

    def _buckets(self, prints: NDArray[np.uint64]) -> NDArray[np.int64]:
        blocks = prints[:, :, None] >> self._shifts & np.uint64((1 << _BLOCK_BITS) - 1)
        return (blocks.reshape(len(prints), -1).astype(np.int64) + self._offsets).ravel()

    def add(self, numbers: Sequence[int], signatures: Sequence[bytes]) -> None:
        start, end, count = self._rows, self._rows + len(numbers), len(self._offsets)
        if start == end:
            return
        if end > len(self._numbers):
            room = end + end // 2
            self._numbers = np.resize(self._numbers, room)
            self._next = np.resize(self._next, room * count)
            self._prints = np.resize(self._prints, (room, self._words))
        self._rows, self._numbers[start:end] = end, numbers
        self._prints[start:end] = self._unpack(signatures)
        if end > _MOST_SCANNED:
            self._enter(start if start > _MOST_SCANNED else 1, end)

    def _enter(self, start: int, end: int) -> None:
        """Puts these rows in the tables."""
        buckets, count = self._buckets(self._prints[start:end]), len(self._offsets)
        order = np.argsort(buckets, kind="stable")
        buckets, entries = buckets[order], order + start * count
        follows = np.append(False, buckets[1:] == buckets[:-1])
        self._next[entries] = np.where(follows, np.append(0, entries[:-1]), self._heads[buckets])
        last = np.append(~follows[1:], True)
        self._heads[buckets[last]] = entries[last]

    def _probe(self, wanted: NDArray[np.uint64]) -> NDArray[np.int64]:
        """The rows that have a block near one of the fingerprint's."""
        entries = self._heads.take(self._buckets(wanted).take(self._tables) ^ self._flips)
        found = [np.zeros(0, np.int64)]
        while len(entries := entries.compress(entries > 0)):
            found.append(entries)
            entries = self._next.take(entries)
        return np.concatenate(found) // len(self._offsets)

    def candidates(self, signature: bytes) -> list[int]:
        wanted = self._unpack([signature])
        rows = self._probe(wanted) if self._rows > _MOST_SCANNED else np.arange(1, self._rows)
        differing = np.bitwise_count(self._prints.take(rows, axis=0) ^ wanted)
        distances = differing[:, 0] + differing[:, 1] if self._words == 2 else differing[:, 0]
        return sorted(set(self._numbers[rows[distances <= self._radius]].tolist()))
