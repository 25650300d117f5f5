"""Thirty simulated days of six changing blogs, with a refresh and a call of `changes` each day.

    uv run python -m benchmarks.following [DAYS [CHECKOUT]]

The crawler runs as its own process, with its clock moved on. On every third day a first refresh is
killed at a random moment. A post has changed if the price in its stored text has. A copy is kept
by `changes --cursor` alone, and compared with `export` each day. `CHECKOUT` is another version of
the product, of which only the requests and the posts found are measured.
"""

import random
import re
import subprocess
import sys
import tempfile
import time
from collections import Counter

from tests.living import Blog
from tests.running import ROOT, environment, json_lines
from tests.sites import Site

_CLOCK = """import sys, time
now, ahead = time.time, 86400 * int(sys.argv.pop(1))
time.time = lambda: now() + ahead
from topic_crawler.app.cli import main
main()"""


def prices(pages):
    return {key: re.findall(r"costs (\d+)", page["text"]) for key, page in pages.items()}


def main(days=30, checkout=ROOT):
    blogs = [
        Blog(f"blog{n}.test", 100 + 30 * n, 0.3 + 0.2 * n, is_dated=n != 2, has_feed=n % 2)
        for n in range(6)
    ]
    chance, tally, copy = random.Random(0), Counter(), {}
    with Site() as site, tempfile.TemporaryDirectory() as folder:
        crawl, cursor = f"{folder}/crawl", f"{folder}/cursor"

        def start(day, *words):
            command = [sys.executable, "-c", _CLOCK, str(day), *words]
            pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "encoding": "utf-8"}
            return subprocess.Popen(command, cwd=checkout, env=environment(site.address), **pipes)

        def run(day, *words):
            process = start(day, *words)
            printed, said = process.communicate(timeout=600)
            assert process.returncode == 0, said
            return json_lines(printed)

        def serve():
            site.pages = {url: page for blog in blogs for url, page in blog.pages().items()}
            site.log.clear()

        def new_crawl(day, place):
            seeds = ",".join(f"{blog.root}/" for blog in blogs)
            topic = "--keywords=solar,panel,battery", "--max-pages=0", "--delay=0"
            serve()
            run(day, "crawl", f"--seeds={seeds}", f"--out={place}", *topic)
            return len(site.log)

        first = new_crawl(0, crawl)
        for day in range(int(days) + 1):
            if day:
                for blog in blogs:
                    blog.next_day()
                serve()
                if day % 3 == 0:
                    process, requests = start(day, "refresh", crawl), chance.randrange(10, 40)
                    while len(site.log) < requests and process.poll() is None:
                        time.sleep(0.005)
                    tally["kills"] += process.poll() is None
                    process.kill()
                    process.communicate()
                run(day, "refresh", crawl)
                tally["requests"] += len(site.log)
            kept = {page["url"]: page for page in run(day, "export", crawl)}
            fresh = [
                blog.url(post) in kept
                for blog in blogs
                for post in blog.posts
                if day and post.day == day and post.subject == "solar"
            ]
            tally.update(posts=len(fresh), on_their_day=sum(fresh))
            if checkout == ROOT:
                check(run(day, "changes", crawl, "--json", f"--cursor={cursor}"), copy, kept, tally)
        again = (first + new_crawl(int(days), f"{folder}/again")) / 2
    print(dict(tally))
    print(
        f"{tally['on_their_day'] / tally['posts']:.1%} of new on-topic posts were found on their "
        f"day, with {tally['requests'] / int(days) / again:.1%} "
        f"of a new crawl's {again:.0f} requests"
    )


def check(changes, copy, kept, tally):
    before, now = prices(copy), prices(kept)
    truth = {(url, "new") for url in now.keys() - before.keys()}
    truth |= {(url, "gone") for url in before.keys() - now.keys()}
    truth |= {(url, "changed") for url in now.keys() & before.keys() if now[url] != before[url]}
    told = {(line["url"], line["change"]) for line in changes if line["change"] != "updated"}
    for line in changes:
        if line["page"]:
            copy[line["url"]] = line["page"]
        else:
            del copy[line["url"]]
    tally.update(change for _, change in told)
    tally.update(missed=len(truth - told), false=len(told - truth), unequal_days=int(copy != kept))


if __name__ == "__main__":
    main(*sys.argv[1:])
