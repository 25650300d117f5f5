"""One process with the default politeness, on a generated web of many hosts.

    uv run python -m benchmarks.polite [HOSTS [PAGES [SECONDS_TO_ANSWER]]]

The rate leaves out the first fifth of the pages. The same crawl with no delay shows what the order
of priority has lost.
"""

import sys
import tempfile
from collections import defaultdict
from itertools import pairwise
from pathlib import Path
from statistics import fmean

from benchmarks import generated
from tests.running import Crawler
from topic_crawler import urls


def measure(pages, latency, delay):
    proxy = generated.Proxy(latency)
    with tempfile.TemporaryDirectory() as folder:
        crawler = Crawler(proxy, Path(folder))
        process = crawler.start(seeds=",".join(generated.SEEDS), max_pages=pages, delay=delay)
        crawler.finish(process, seconds=3600)
    steady, times = proxy.log[pages // 5 :], defaultdict(list)
    for at, number in proxy.log:
        times[urls.host(generated.url(number))].append(at)
    gap = min(later - earlier for moments in times.values() for earlier, later in pairwise(moments))
    harvest = fmean(number % generated.SUBJECTS == 0 for _, number in proxy.log)
    print(
        f"delay {'as by default' if delay is None else delay}:",
        f"{(len(steady) - 1) / (steady[-1][0] - steady[0][0]):.0f} pages/s,",
        f"harvest {harvest:.3f}, shortest gap on a host {gap:.2f} s",
        flush=True,
    )


def main(hosts=500, pages=3000, latency=0.2):
    generated.HOSTS = int(hosts)
    for delay in (None, 0):
        measure(int(pages), float(latency), delay)


if __name__ == "__main__":
    main(*sys.argv[1:])
