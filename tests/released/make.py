"""Writes the files of a release into a folder, with the topic-crawler that is installed.

    python tests/released/make.py FOLDER

Run it from the root of a checkout of the release. It crawls the demo web into a folder and into
PostgreSQL, kills each crawl while a download hangs, marks two pages, and records what the release
itself then printed. Later releases are held to those records.
"""

import json
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from tests import cluster
from tests.running import Crawler, environment
from tests.sites import Reply, Site
from topic_crawler.demo import web as demo

PAGES_BEFORE_THE_KILL = 30
TOPIC_FILE = """version = 1
seeds = ["http://solar.test/", "http://guangfu.test/"]
keywords = ["solar", "photovoltaic", "光伏", "太阳能"]
dewey = "621"
model = "model.json"
deny = "/calendar/"
max_pages = 12
delay = 0
"""


def run(*words, proxy=None):
    command = [sys.executable, "-m", "topic_crawler", *map(str, words)]
    return subprocess.run(
        command, env=environment(proxy), check=True, capture_output=True, encoding="utf-8"
    ).stdout


def demo_page(handler):
    return demo.html_of(handler.url) or Reply(status=404)


def crawl_and_kill(scratch, store=None):
    hanging = threading.Event()

    def serve(handler):
        if len(site.fetched()) <= PAGES_BEFORE_THE_KILL:
            return demo_page(handler)
        hanging.set()
        return Reply(wait=30)

    with Site() as site:
        site.otherwise = serve
        crawler = Crawler(site, scratch, store)
        crawler.start(seeds=",".join(demo.SEEDS), keywords=",".join(demo.KEYWORDS), trap_budget=5)
        assert hanging.wait(60)
        threading.Event().wait(3)  # what was downloaded is committed meanwhile
        crawler.end()
    pages = crawler.pages().values()
    assert any(page.duplicate_of for page in pages)
    off_topic = next(page.url for page in pages if not page.relevant)
    (scratch / "marks.csv").write_text(f"http://solar.test/cells,1\n{off_topic},0\n")
    run("mark", crawler.location, scratch / "marks.csv")
    return crawler.location


def record(location, path):
    printed = {
        "export": run("export", location, "--all").splitlines(),
        "search": run("search", location, "battery", "--json").splitlines(),
        "status": run("status", location, "--json").splitlines(),
    }
    parsed = {name: list(map(json.loads, lines)) for name, lines in printed.items()}
    del parsed["status"][0]["crawl"]
    path.write_text(json.dumps(parsed, ensure_ascii=False) + "\n", "utf-8")


def main(folder):
    with tempfile.TemporaryDirectory() as scratch:
        location = crawl_and_kill(Path(scratch))
        record(location, folder / "crawl.json")
        shutil.make_archive(folder / "crawl", "gztar", location)

        server = cluster.Cluster()
        location = crawl_and_kill(Path(scratch), server.new_database())
        record(location, folder / "postgresql.json")
        dump = [cluster.programs() / "pg_dump", "--no-owner", "--format=custom"]
        subprocess.run([*dump, "--file", folder / "postgresql.dump", location], check=True)
        server.close()

        with Site() as site:
            site.otherwise = demo_page
            examples = {
                side: [url for url, (_, wanted) in demo.articles().items() if wanted == side][:4]
                for side in (True, False)
            }
            topic = ["--keywords", "solar", "--positives", ",".join(examples[True])]
            topic += ["--negatives", ",".join(examples[False])]
            run("train", *topic, "-o", folder / "model.json", proxy=site.address)
        (folder / "topic.toml").write_text(TOPIC_FILE, "utf-8")
        run("evaluate", "--strategies", "bfs,hybrid", "--report", scratch)
        shutil.copy(Path(scratch, "results.json"), folder)


if __name__ == "__main__":
    main(Path(sys.argv[1]))
