"""Workers on PostgreSQL, crawling the generated web.

    uv run python -m benchmarks.workers distance [RUNS]
    uv run python -m benchmarks.workers harvest [PAGES]
    uv run python -m benchmarks.workers replay [PAGES]

`distance` runs three workers from a single seed, next to the database and then 20 ms away, on 150
hosts with 15 links a page. The rate is that between the 20th and the 50th second. Harvest is over
the first pages, as many as the shortest run fetched. Round trips and CPU are for whole runs.
`harvest` compares four workers with one, three times. `replay` has eight workers lease and commit
pages that were parsed beforehand, so that nothing but the store's side is measured.
"""

import multiprocessing
import os
import sys
import tempfile
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

os.environ["OMP_NUM_THREADS"] = "1"

import psutil
import psycopg

from benchmarks import generated
from tests.cluster import Cluster
from tests.relay import Relay
from tests.running import Crawler, worker_parts
from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.steering import open_tracker, relearn
from topic_crawler.frontier.opening import begin_run
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.ingest.learner import LearningTrigger
from topic_crawler.ingest.parse_results import RawResponse
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.results import Parsed
from topic_crawler.inputs.job import Job
from topic_crawler.store.pace import SHARED
from topic_crawler.store.records import Kind
from topic_crawler.store.store import Store

_PARSED = {}


def database_cpu(store):
    """Seconds used by the server's processes, those that have ended included."""
    time.sleep(0.5)
    with psycopg.connect(store) as connection:
        server = psutil.Process(connection.info.backend_pid).parent()
        return sum(sum(process.cpu_times()[:4]) for process in (server, *server.children()))


def crawl(cluster, workers, seeds, delay=0.0, **limits):
    """The second at which each page was asked for, and whether it is on topic."""
    proxy, store = generated.Proxy(), cluster.new_database()
    relay, before = Relay(store, delay), database_cpu(store)
    with tempfile.TemporaryDirectory() as folder:
        crawler = Crawler(proxy, Path(folder), relay.url)
        began = time.monotonic()
        processes = [
            crawler.start("-o", f"{folder}/{number}.jsonl", seeds=",".join(seeds), **limits)
            for number in range(workers)
        ]
        for process in processes:
            crawler.finish(process, seconds=3600)
    log = [(at - began, number % generated.SUBJECTS == 0) for at, number in proxy.log]
    print(
        f"{workers} worker(s), {delay * 1000:.0f} ms away: {len(log)} requests,",
        f"harvest {_harvest(log):.3f}; a page costs {relay.round_trips / len(log):.2f} round trips",
        f"and {(database_cpu(store) - before) / len(log) * 1000:.1f} ms of database CPU",
        flush=True,
    )
    return log


def _harvest(log):
    return fmean(is_on_topic for _, is_on_topic in log)


def distance(cluster, runs=3):
    generated.HOSTS, generated.LINKS = 150, 15
    logs = {0.0: [], 0.02: []}
    for _ in range(int(runs)):
        for delay, found in logs.items():
            found.append(crawl(cluster, 3, generated.SEEDS[:1], delay, max_pages=0, max_time=50))
    shortest = min(len(log) for found in logs.values() for log in found)
    for delay, found in logs.items():
        rate = fmean(sum(20 <= at < 50 for at, _ in log) / 30 for log in found)
        share = fmean(_harvest(log[:shortest]) for log in found)
        print(f"{delay * 1000:.0f} ms: {rate:.0f} pages/s, harvest {share:.3f} over {shortest}")


def harvest(cluster, pages=1500):
    one, four = (
        fmean(_harvest(crawl(cluster, n, generated.SEEDS, max_pages=int(pages))) for _ in range(3))
        for n in (1, 4)
    )
    print(f"mean harvest: {one:.3f} with one worker, {four:.3f} with four")


def _commit_all(location, start=None):
    """Leases and commits until the budget is spent."""
    with Store.open(location) as store:
        frontier, ingester = worker_parts(store, open_tracker(store))
        if start:
            start.wait()
        while leases := frontier.lease(SHARED.commit_size, Counter()):
            results = [Parsed(lease, _PARSED[lease.record.id]) for lease in leases]
            while results:
                ended = ingester.complete(results)
                results = [result for result in results if result.lease not in ended]


def replay(cluster, pages=8000):
    location, pages = cluster.new_database(), int(pages)
    addresses = [generated.url(number) for number in range(10, 10 + pages)]
    with Store.open(location, create=True) as store:
        arguments = Arguments(delay=0, max_pages=200)
        tracker = begin_run(store, Job(arguments, set(), addresses[:200]))
        parser = Parser(ParserOptions.of(tracker.latest().setup))
        for url in addresses:
            response = RawResponse(url, [], generated.page(generated.number_of(url)))
            (_PARSED[urls.identity(url)],) = parser.parse_all([response])
        _commit_all(location)
        relearn(store, tracker, LearningTrigger.CLOSE)  # so that pages are judged and links scored
        begin_run(store, Job(Arguments(max_pages=pages), {"max_pages"}, []))
        with store.batch() as batch:
            queue_chosen(batch, addresses, Kind.SEED)
    forking = multiprocessing.get_context("fork")
    start, before = forking.Barrier(9), database_cpu(location)
    workers = [forking.Process(target=_commit_all, args=(location, start)) for _ in range(8)]
    for worker in workers:
        worker.start()
    start.wait()
    began = time.monotonic()
    for worker in workers:
        worker.join()
    seconds = time.monotonic() - began
    with Store.open(location) as store:
        stored, links = store.metadata.counters().pages - 200, store.metadata.counters().found
    print(
        f"{stored:,} pages and {links:,} URLs: {stored / seconds:.0f} pages/s,",
        f"{(database_cpu(location) - before) / stored * 1000:.1f} ms of database CPU a page",
    )


def main(measure, *sizes):
    cluster = Cluster()
    try:
        {"distance": distance, "harvest": harvest, "replay": replay}[measure](cluster, *sizes)
    finally:
        cluster.close()


if __name__ == "__main__":
    main(*sys.argv[1:])
