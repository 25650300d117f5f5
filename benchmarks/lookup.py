"""Time to look a fingerprint up in the block tables, among 100k random ones and among 1M.

    uv run python -m benchmarks.lookup

Half of the fingerprints asked for lie at the very radius from a stored one, which must be found.
"""

import random
import time

from topic_crawler.dedup.finder import choose

_ASKED = 2000


def milliseconds(detector, count):
    chance, size, index = random.Random(0), detector.bits // 8, detector.index()
    stored = [chance.randbytes(size) for _ in range(count)]
    index.add(range(count), stored)
    asked = [(None, chance.randbytes(size)) for _ in range(_ASKED // 2)]
    for number in chance.sample(range(count), _ASKED // 2):
        flips = sum(1 << bit for bit in chance.sample(range(detector.bits), detector.radius))
        asked.append((number, (int.from_bytes(stored[number]) ^ flips).to_bytes(size)))
    began = time.perf_counter()
    found = [index.candidates(fingerprint) for _, fingerprint in asked]
    seconds = time.perf_counter() - began
    assert all(n is None or n in own for (n, _), own in zip(asked, found, strict=True))
    return seconds / _ASKED * 1000


if __name__ == "__main__":
    for name in ("simhash", "simhash-plain"):
        small, large = (milliseconds(choose(name), count) for count in (100_000, 1_000_000))
        print(f"{name}: {small:.3f} ms among 100k, {large:.3f} ms among 1M ({large / small:.1f}x)")
