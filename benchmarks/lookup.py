"""Time to look a fingerprint up in the block tables, among 100k random ones and among 1M.

    uv run python -m benchmarks.lookup

Half of the fingerprints asked for lie at the very radius from a stored one, which must be found.
The two sizes take turns, so that a change in the machine's speed meets both; times are medians.
"""

import random
import time

import numpy as np

from topic_crawler.dedup.finder import choose

_ASKED, _ROUNDS = 2000, 9


def timer(detector, count):
    chance, size, index = random.Random(0), detector.bits // 8, detector.index()
    stored = [chance.randbytes(size) for _ in range(count)]
    index.add(range(count), stored)
    asked = [(None, chance.randbytes(size)) for _ in range(_ASKED // 2)]
    for number in chance.sample(range(count), _ASKED // 2):
        flips = sum(1 << bit for bit in chance.sample(range(detector.bits), detector.radius))
        asked.append((number, (int.from_bytes(stored[number]) ^ flips).to_bytes(size)))
    assert all(number is None or number in index.candidates(sketch) for number, sketch in asked)

    def milliseconds():
        began = time.perf_counter()
        for _, fingerprint in asked:
            index.candidates(fingerprint)
        return (time.perf_counter() - began) / _ASKED * 1000

    return milliseconds


if __name__ == "__main__":
    for name in ("simhash", "simhash-plain"):
        timers = [timer(choose(name), count) for count in (100_000, 1_000_000)]
        small, large = np.median([[one() for one in timers] for _ in range(_ROUNDS)], axis=0)
        print(f"{name}: {small:.3f} ms among 100k, {large:.3f} ms among 1M ({large / small:.1f}x)")
