"""Kills crawls of a finite site at random moments, and checks that each resumes to the same pages.

uv run python -m benchmarks.kills [KILLS]
"""

import random
import sys
import tempfile
import time
from pathlib import Path

from tests.running import Crawler
from tests.sites import Site, tree
from topic_crawler.store.store import Store

_PAGES = 300


def stored(crawler):
    with Store.open(crawler.location) as store:
        return sorted(row.url for batch in store.pages.batches() for row in batch)


def is_whole(crawler, expected):
    kept = [url for url, page in crawler.pages().items() if page.relevant and not page.duplicate_of]
    fed = sorted(page["url"] for page in crawler.fed())
    return stored(crawler) == expected and fed == sorted(kept)


def main(kills=50):
    chance, whole, moments = random.Random(0), 0, []
    with Site(tree(_PAGES, ("a.test", "b.test", "c.test"))) as site:
        with tempfile.TemporaryDirectory() as folder:
            unbroken, began = Crawler(site, Path(folder)), time.monotonic()
            unbroken.run()
            length, expected = time.monotonic() - began, stored(unbroken)
        while len(moments) < int(kills):
            with tempfile.TemporaryDirectory() as folder:
                crawler = Crawler(site, Path(folder))
                site.log.clear()
                process = crawler.start()
                time.sleep(chance.uniform(0, length))
                if process.poll() is None:
                    crawler.end()
                    moments.append(len(site.fetched()))
                    crawler.run()
                    whole += is_whole(crawler, expected)
    print(f"The site has {_PAGES} pages, and an unbroken crawl stores {len(expected)}.")
    print("Pages asked for before each kill:", *sorted(moments))
    print(f"{whole} of {kills} resumed to the same pages, with a whole feed.")


if __name__ == "__main__":
    main(*sys.argv[1:])
