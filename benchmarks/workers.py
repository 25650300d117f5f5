"""One worker and four on PostgreSQL, against hosts that take 200 ms to answer.

    uv run --group benchmarks python -m benchmarks.workers [PAGES]

Each worker has two requests under way at most. The rate leaves out the first fifth of the pages, in
which workers start. The database's cost is the CPU time of all its processes, and the time for
which commits hold their lock is sampled from `pg_locks`.
"""

import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil
import psycopg

from benchmarks import generated
from tests.cluster import Cluster
from tests.running import Crawler

_LOCKED = "SELECT count(*) FROM pg_locks WHERE locktype = 'advisory' AND objid = 1 AND granted"


def cpu(server):
    """Seconds used by the server's processes, those that have ended included."""
    return sum(sum(p.cpu_times()[:4]) for p in (server, *server.children()))


def measure(cluster, workers, pages):
    proxy, store, samples = generated.Proxy(0.2), cluster.new_database(), []
    with (
        tempfile.TemporaryDirectory() as folder,
        psycopg.connect(store, autocommit=True) as watcher,
    ):
        backend = psutil.Process(watcher.info.backend_pid)
        server, crawler = backend.parent(), Crawler(proxy, Path(folder), store)
        before = cpu(server) - cpu(backend)
        seeds = ",".join(generated.SEEDS)
        processes = [
            crawler.start("-s", "CONCURRENT_REQUESTS=2", seeds=seeds, max_pages=pages)
            for _ in range(workers)
        ]
        while any(process.poll() is None for process in processes):
            if len(proxy.log) > pages // 5:
                samples.append(watcher.execute(_LOCKED).fetchone()[0])
            time.sleep(0.05)
        for process in processes:
            crawler.finish(process)
        time.sleep(1)
        cost = (cpu(server) - cpu(backend) - before) / pages
    steady = proxy.log[pages // 5 :]
    rate = (len(steady) - 1) / (steady[-1][0] - steady[0][0])
    harvest = fmean(number % generated.SUBJECTS == 0 for _, number in proxy.log)
    print(
        f"{workers} worker(s): {len(proxy.log)} requests, {rate:.1f} pages/s,",
        f"harvest {harvest:.3f},",
        f"a page costs {cost * 1000:.1f} ms of database CPU",
        f"and {fmean(samples) / rate * 1000:.1f} ms of the commit lock",
        flush=True,
    )
    return rate


def main(pages=1500):
    cluster = Cluster()
    try:
        one, four = (measure(cluster, workers, int(pages)) for workers in (1, 4))
    finally:
        cluster.close()
    print(f"ratio {four / one:.2f}")


if __name__ == "__main__":
    main(*sys.argv[1:])
