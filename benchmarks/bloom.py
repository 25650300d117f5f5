"""The multi-layer Bloom filter beside a plain one, on real URLs and on generated ones.

    uv run python -m benchmarks.bloom WEBS_FOLDER [GENERATED]

The filters hold one half of a shuffled list of URL keys, and are asked for the other half.
"""

import multiprocessing
import random
import sys
import time
from pathlib import Path

from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.dedup.bloom import BloomFilter, MultiLayerBloomFilter
from topic_crawler.terminal import table

_ERROR_RATE, _ASKED = 0.01, 1_000_000


def generated(start, count):
    """Sites of one to three folders deep, a quarter of whose pages have a query."""
    chance = random.Random(start)
    for number in range(start, start + count):
        folders = "".join(f"d{chance.randrange(20)}/" for _ in range(1 + number % 3))
        name = f"{number}.html" if number % 4 else f"view?id={number}"
        yield f"h{int(50_000 ** chance.random())}.test/{folders}{name}"


def plain_of_size(capacity, size):
    """The most exact plain filter that fits in so many bytes."""
    error_rate = _ERROR_RATE
    while True:
        trial = BloomFilter(capacity, error_rate / 1.5)
        trial.add("")
        if trial.nbytes > size:
            return BloomFilter(capacity, error_rate)
        error_rate /= 1.5


def measure(job):
    kind, name, held, strangers = job
    count = held if isinstance(held, int) else len(held)

    def keys():
        return generated(0, count) if isinstance(held, int) else held

    strangers = list(generated(count, strangers)) if isinstance(held, int) else strangers
    if kind.startswith("plain, equal bits"):
        filters = [BloomFilter(count, _ERROR_RATE)]
    else:
        filters = [MultiLayerBloomFilter(count // (20 if "grown" in kind else 1), _ERROR_RATE)]
    rows = []
    for bloom in filters:
        began = time.process_time()
        for _ in keys():
            pass
        middle = time.process_time()
        for key in keys():
            bloom.add(key)
        added = time.process_time()
        wrong = sum(key in bloom for key in strangers)
        asking = (time.process_time() - added) / len(strangers)
        adding = (added - middle - (middle - began)) / count
        figures = f"{wrong / len(strangers):.4%}", f"{adding * 1e6:.1f}", f"{asking * 1e6:.1f}"
        rows.append((name, kind, f"{bloom.nbytes / count:.1f}", *figures))
        if kind == "multi-layer":
            kind = "plain, equal memory"
            filters.append(plain_of_size(count, bloom.nbytes))
    return rows


def main(folder, count=10_000_000):
    real = []
    for path in sorted(Path(folder).glob("*/pages.warc.*")):
        real += open_web(str(path)).pages
    random.Random(0).shuffle(real)
    half, count = len(real) // 2, int(count)
    sets = (f"{half:,} real", real[:half], real[half:]), (f"{count:,} generated", count, _ASKED)
    kinds = "multi-layer", "plain, equal bits per layer", "multi-layer, grown 20-fold"
    with multiprocessing.Pool() as pool:
        parts = pool.map(measure, [(kind, *members) for members in sets for kind in kinds], 1)
    header = "URLs", "filter", "bytes/URL", "false positives", "µs/add", "µs/lookup"
    print(f"Configured error rate: {_ERROR_RATE:.0%}")
    print(table(header, [row for rows in parts for row in rows]))


if __name__ == "__main__":
    main(*sys.argv[1:])
