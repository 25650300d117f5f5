"""Crawls and then refreshes a web under random faults, and compares the result with a clean run's.

    uv run python -m benchmarks.soak [SEEDS [PAGES [HOSTS [WORKERS]]]]

With WORKERS, so many share a PostgreSQL store; without, the store is SQLite. Each fault begins when
so many requests have come, and lasts a second or two. Once all have passed, the command is run
again until it says that it has finished, as a service manager would do.
"""

import itertools
import os
import random
import signal
import sys
import tempfile
import threading
import time
from collections import defaultdict
from contextlib import suppress
from pathlib import Path

import psutil

from tests.cluster import Cluster
from tests.running import Crawler, until
from tests.sites import Reply, Site, page, prose, redirect, tree
from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.store.store import Store

DELAY = 0.05
_FAULTS_A_PAGE, _MIN_FAULTS = 0.006, 12
_MAX_RUNS = 6


def _cut(handler):
    handler.wfile.write(
        b"HTTP/1.1 200 OK\r\nContent-Length: 9000\r\n\r\n<title>Solar</title><p>Half"
    )


ANSWERS = {
    "outage": Reply(status=503),
    "dropped": lambda _: None,
    "ban": Reply(status=403),
    "rate notice": page("提示", "您的请求过于频繁，请稍后再试"),
    "maintenance": page("Sorry", "The site is down for maintenance."),
    "redirect": redirect("/maintenance"),
    "cut": _cut,
}
FAULTS = [*ANSWERS, "no network", "parsers killed", "kill -9"]


def editions(size, hosts):
    """The web, and the web later on, with some pages rewritten and some gone."""
    first = tree(size, [f"h{n}.test" for n in range(hosts)])
    later, leaves = dict(first), list(first)[size // 2 :]
    later |= {url: page("Rewritten", prose("solar", f"new {url}")) for url in leaves[::20]}
    return first, later | dict.fromkeys(leaves[1::50], Reply(status=404))


class Weather:
    """Answers the site's requests, and brings on each fault when its time comes."""

    def __init__(self, site, crawler, pages, chance):
        self._site, self._crawler, self._pages, self._chance = site, crawler, pages, chance
        count = max(_MIN_FAULTS, int(len(pages) * _FAULTS_A_PAGE)) if chance else 0
        kinds = list(itertools.islice(itertools.cycle(FAULTS), count))
        moments = chance.sample(range(20, len(pages) * 9 // 10), count) if chance else []
        self._plan = sorted(zip(moments, kinds, strict=True), reverse=True)
        self._active, self._requests, self._turn = {}, 0, threading.Lock()
        site.otherwise = self._answer

    def is_calm(self):
        return all(end < time.monotonic() for end, _ in self._active.values())

    def stop(self):
        self._plan.clear()

    def _begin(self, kind, host):
        end = time.monotonic() + self._chance.uniform(0.5, 2)
        running = [process for process in self._crawler.processes if process.poll() is None]
        with suppress(psutil.Error, OSError, IndexError):
            if kind == "kill -9":
                os.kill(self._chance.choice(running).pid, signal.SIGKILL)
            elif kind == "parsers killed":
                for child in psutil.Process(self._chance.choice(running).pid).children():
                    child.kill()
            elif kind == "no network":
                self._active[None] = end, Reply(status=502)
            else:
                self._active[host] = end, ANSWERS[kind]

    def _answer(self, handler):
        host = urls.host(handler.url)
        with self._turn:
            self._requests += 1
            if self._plan and self._requests >= self._plan[-1][0]:
                self._begin(self._plan.pop()[1], host)
        if handler.url.endswith("/maintenance"):
            return ANSWERS["maintenance"]
        for end, answer in filter(None, map(self._active.get, (None, host))):
            if time.monotonic() < end:
                return answer(handler) if callable(answer) else answer
        return self._pages.get(handler.url, Reply(status=404))


def _run_all(crawler, workers, arguments):
    """Whether all finished. A worker that is killed is started again."""

    def start():
        return crawler.start("-s", "LOG_LEVEL=ERROR", **arguments)

    running, statuses = [start() for _ in range(workers)], []
    while running:
        ended = until(lambda: [process for process in running if process.poll() is not None], 3600)[
            0
        ]
        running.remove(ended)
        said = ended.communicate()[1]
        assert "Traceback" not in said and ended.returncode != 1, said
        if ended.returncode == -signal.SIGKILL:
            running.append(start())
        else:
            statuses.append(ended.returncode)
    return not any(statuses)


def collection(webs, seed, store=None, workers=1, clean=(None, None)):
    """Each page's text after the crawl and after the refresh, and the shortest gap at any host."""
    chance, found = None if seed is None else random.Random(seed), []
    with Site() as site, tempfile.TemporaryDirectory() as folder:
        crawler = Crawler(site, Path(folder), store)
        arguments = {"seeds": next(iter(webs[0])), "keywords": "solar", "max_pages": 0}
        arguments |= {"delay": DELAY, "max_wait": 20, "lease_time": 8}
        try:
            for pages, more, expected in zip(webs, ({}, {"refresh": 1000}), clean, strict=True):
                weather = Weather(site, crawler, pages, chance)
                _run_all(crawler, workers, arguments | more)
                weather.stop()
                until(weather.is_calm)
                assert any(_run_all(crawler, 1, arguments | more) for _ in range(_MAX_RUNS))
                found.append(
                    {
                        url: (page.title, page.text, page.gone)
                        for url, page in crawler.pages().items()
                    }
                )
                for url, _ in sorted(found[-1].items() ^ expected.items())[:10] if expected else ():
                    with suppress(CrawlError):  # nothing that was fetched links to it
                        print(
                            url, found[-1].get(url), crawler.story(url)["fetches"], file=sys.stderr
                        )
                with Store.open(crawler.location) as opened, opened.db.transaction():
                    opened.queue.make_all_due()
        finally:
            crawler.end()
        times = defaultdict(list)
        for seen in site.log:
            times[urls.host(seen.url)].append(seen.at)
    return found, min(b - a for moments in times.values() for a, b in itertools.pairwise(moments))


def main(seeds=5, size=5000, hosts=100, workers=0):
    webs, cluster = editions(int(size), int(hosts)), Cluster() if int(workers) else None
    try:
        clean, _ = collection(webs, None)
        for seed in range(int(seeds)):
            began, store = time.monotonic(), cluster and cluster.new_database()
            found, gap = collection(webs, seed, store, int(workers) or 1, clean)
            wrong = [
                len(one.items() ^ other.items()) for one, other in zip(found, clean, strict=True)
            ]
            print(
                f"Seed {seed}: {len(found[1]):,} pages; {wrong[0]} differ after the crawl and "
                f"{wrong[1]} after the refresh; shortest gap {gap:.3f} s for a delay of {DELAY}; "
                f"{time.monotonic() - began:.0f} s",
                flush=True,
            )
    finally:
        if cluster:
            cluster.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
