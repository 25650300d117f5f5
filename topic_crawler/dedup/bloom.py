"""Bloom filters that grow, plain and in layers."""

import math
from collections.abc import Iterator

import mmh3

_MIX = 0x9E3779B97F4A7C15
_PATH_LAYERS = 6  # deeper segments share the last of these


class _Slice:
    """k hashes over m bits."""

    __slots__ = ("bits", "hashes", "room", "size")

    def __init__(self, capacity: int, error_rate: float) -> None:
        self.room = capacity
        self.hashes = range(max(1, round(-math.log2(error_rate))))
        k = len(self.hashes)
        self.size = math.ceil(-k * capacity / math.log1p(-(error_rate ** (1 / k)))) + 64
        self.bits = bytearray(self.size // 8 + 1)

    def holds(self, first: int, step: int) -> bool:
        bits, size = self.bits, self.size
        for extra in self.hashes:
            place = first % size
            if not bits[place >> 3] >> (place & 7) & 1:
                return False
            first += step
            step += extra + _MIX
        return True

    def add(self, first: int, step: int) -> None:
        bits, size = self.bits, self.size
        for extra in self.hashes:
            place = first % size
            bits[place >> 3] |= 1 << (place & 7)
            first += step
            step += extra + _MIX
        self.room -= 1


class BloomFilter:
    """A set of strings that never forgets one, and wrongly claims at most `error_rate` of others.

    When full, it adds a slice of twice the capacity and half the error rate, so that the rates
    sum to less than `error_rate` however far it grows (a scalable Bloom filter).
    """

    def __init__(self, capacity: int = 1_000_000, error_rate: float = 1e-6) -> None:
        if capacity < 1 or not 0 < error_rate < 1:
            raise ValueError("capacity must be positive, and error_rate between 0 and 1")
        self._capacity, self._error_rate = capacity, error_rate
        self._slices: list[_Slice] = []

    def __contains__(self, item: str) -> bool:
        first, step = mmh3.mmh3_x64_128_utupledigest(item.encode(errors="replace"))
        return any(part.holds(first, step) for part in self._slices)

    def add(self, item: str) -> None:
        first, step = mmh3.mmh3_x64_128_utupledigest(item.encode(errors="replace"))
        for part in self._slices:
            if part.holds(first, step):
                return
        if not self._slices or not self._slices[-1].room:
            growth = 2 ** len(self._slices)
            # The rates sum to 0.8 of the goal, which leaves a margin for probability.
            self._slices.append(_Slice(self._capacity * growth, 0.4 * self._error_rate / growth))
        self._slices[-1].add(first, step)

    @property
    def nbytes(self) -> int:
        return sum(len(part.bits) for part in self._slices)


class MultiLayerBloomFilter:
    """A set of URL keys, with a Bloom filter for each level of the tree that URLs form.

    The levels are the host, each path segment, and the query. A layer hashes the whole way from
    the host down to its level, which ties the layers together. A key is seen only if every layer
    says so. Each layer is allocated when first needed, and grows by itself.

    >>> seen = MultiLayerBloomFilter(capacity=1000)
    >>> seen.add("h.test/a/x"); seen.add("h.test/b/y")
    >>> "h.test/a/x" in seen, "h.test/a/y" in seen, "h.test/a" in seen
    (True, False, False)
    """

    def __init__(self, capacity: int = 1_000_000, error_rate: float = 1e-6) -> None:
        self._layers = [BloomFilter(capacity, error_rate) for _ in range(_PATH_LAYERS + 2)]

    def _levels(self, key: str) -> Iterator[tuple[BloomFilter, str]]:
        # The query's layer comes first: it holds whole keys, so it refuses most strangers.
        yield self._layers[-1], key
        way = ""
        segments = key.partition("?")[0].split("/", _PATH_LAYERS)
        for layer, segment in zip(self._layers, segments, strict=False):
            way = f"{way}/{segment}"
            yield layer, way

    def __contains__(self, key: str) -> bool:
        return all(way in layer for layer, way in self._levels(key))

    def add(self, key: str) -> None:
        for layer, way in self._levels(key):
            layer.add(way)

    @property
    def nbytes(self) -> int:
        return sum(layer.nbytes for layer in self._layers)
