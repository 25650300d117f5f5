"""One long crawl of the generated web: speed, stalls and memory, then a resume, then 10M URLs.

    uv run --group benchmarks python -m benchmarks.scale EMPTY_FOLDER [PAGES [URLS]]

A gap is a time in which no request arrives at the proxy, which has no latency. Stalls of the event
loop are timed inside the crawl. Memory is the proportional set size,
summed over the crawl's processes.
"""

import json
import random
import subprocess
import sys
import threading
import time
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

import numpy as np
import psutil

from benchmarks import generated
from tests.running import Crawler
from topic_crawler import urls
from topic_crawler.store.store import Store

_STALLS = {"benchmarks.stalls.Stalls": 0}
_SILENCE = 600  # seconds


def watch(crawler, proxy, pages):
    proxy.log.clear()
    began, total, largest = time.monotonic(), 0, 0
    words = "-O", crawler.feed, "-s", f"EXTENSIONS={json.dumps(_STALLS)}"
    process = crawler.start(*words, seeds=",".join(generated.SEEDS), max_pages=pages)
    parent = psutil.Process(process.pid)
    said = []
    reader = threading.Thread(target=lambda: said.extend(process.stderr))  # a full pipe would block
    reader.start()
    while process.poll() is None:
        if time.monotonic() - (proxy.log[-1][0] if proxy.log else began) > _SILENCE:
            process.kill()
            sys.exit(f"No request for {_SILENCE} s, after {len(proxy.log)}:\n{''.join(said)}")
        with suppress(psutil.Error):
            sizes = [p.memory_full_info().pss for p in (parent, *parent.children())]
            total, largest = max(total, sum(sizes)), max(largest, *sizes)
        time.sleep(1)
    reader.join()
    assert process.returncode == 0, "".join(said)
    closing = time.monotonic() - proxy.log[-1][0]
    steps = next(line.strip() for line in said if line.startswith("longest stall"))
    times = np.array([at for at, _ in proxy.log])
    with Store.open(crawler.location) as store:
        waiting = store.metadata.counters().waiting
    gaps = np.diff(times[50:])  # the crawl waits for its first model after the seeds
    print(
        f"{len(times):,} pages, {waiting:,} waiting, first request after {times[0] - began:.1f} s,",
        f"{rate(times):.0f} pages/s, {steps}, longest gap {gaps.max() * 1000:.0f} ms",
        f"({(gaps > 0.25).sum()} over 250 ms), peak {total / 1e6:.0f} MB",
        f"(largest process {largest / 1e6:.0f}), exit {closing:.0f} s after the last request",
        flush=True,
    )
    return times


def rate(times):
    return (len(times) - 1) / (times[-1] - times[0])


def inflate(location, size):
    """Adds URLs with the evidence and the scores of those that wait."""
    chance = random.Random(0)
    with Store.open(location) as store:
        store.db.run("PRAGMA cache_size=-4000000")
        models = [e for e in store.queue.after(-(2**63), 100_000) if not e.state]
        while (missing := size - store.metadata.counters().waiting) > 0:
            print(f"{missing:,} URLs to add, at {time.strftime('%X')}")
            first = generated.PAGES + store.metadata.counters().found
            addresses = map(generated.url, range(first, first + min(missing, 1_000_000)))
            with store.batch() as batch:
                for identity, url in sorted((urls.identity(url), url) for url in addresses):
                    host = urls.number(urls.host(url))
                    model = chance.choice(models)
                    batch.add_url(replace(model, id=identity, url=url, host=host, found=0))


def main(folder, pages=100_000, size=10_000_000):
    sys.stdout.reconfigure(line_buffering=True)
    began = time.monotonic()
    command = [Path(sys.executable).with_name("topic-crawler"), "--help"]
    subprocess.run(command, stdout=subprocess.DEVNULL, check=True)
    print(f"--help answers in {time.monotonic() - began:.2f} s")
    proxy, pages = generated.Proxy(), int(pages)
    crawler = Crawler(proxy, Path(folder).resolve())
    crawler.variables = {"PYTHONUNBUFFERED": "1"}  # with any, it is a new process and no fork
    times = watch(crawler, proxy, pages)
    window = pages // 20
    print("pages/s by twentieths:", *(f"{rate(part):.0f}" for part in np.array_split(times, 20)))
    early, late = rate(times[window : 3 * window]), rate(times[-2 * window :])
    print(
        f"round {2 * window:,}: {early:.0f}; the last tenth: {late:.0f} ({late / early - 1:+.0%})"
    )
    print("resumed:")
    watch(crawler, proxy, pages + window)
    if int(size):
        inflate(crawler.location, int(size))
        print("resumed with a larger frontier:")
        watch(crawler, proxy, pages + 2 * window)


if __name__ == "__main__":
    main(*sys.argv[1:])
