"""Writes the files of a release into a folder, with the topic-crawler that is installed.

    python tests/released/make.py FOLDER

Run it from the root of a checkout of the release. It crawls the demo web, a blog, a document and an
article in parts, with a user's strategy, advisor and pipeline, into a folder and into PostgreSQL.
It saves a cursor, and refreshes the crawl after the blog has changed. Then it kills a further run
while a download hangs, marks two pages, blocks a domain, and records what the release itself
printed. Later releases are held to those records.
"""

import json
import os
import shutil
import subprocess
import sys
import tempfile
import threading
from pathlib import Path

sys.path.insert(0, str(Path.cwd()))

from tests import cluster
from tests.documents import pdf
from tests.living import Blog
from tests.released.surface import surface
from tests.running import Crawler, environment
from tests.sites import Reply, Site, prose
from topic_crawler.app import demo
from topic_crawler.store.store import Store

FIRST_RUN, PAGES_BEFORE_THE_KILL = 110, 8
BLOG = Blog("journal.test", 90)
BLOCKED = "kitchen.test"
PARTS = [f"http://files.test/year{ending}.html" for ending in ("", "_2", "_3")]
DOCUMENT = "http://files.test/survey.pdf"
THEIR_CODE = {"strategy": "theirs.Shallow", "advisor": "theirs.Advisor"}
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


def demo_page(handler, blog=BLOG):
    if handler.url == DOCUMENT:
        return Reply(pdf("Solar survey", prose("solar", "survey"), PARTS[0]))
    if handler.url in PARTS:
        pager = "".join(f'<a href="{url}">{n}</a> ' for n, url in enumerate(PARTS, 1))
        return f"<title>A year of sun</title><p>{prose('solar', handler.url)}</p><nav>{pager}</nav>"
    if handler.url.startswith(blog.root):
        return blog.pages().get(handler.url) or Reply(status=404)
    return demo.html_of(handler.url) or Reply(status=404)


def change_and_refresh(crawler, blog, cursor, words):
    run("changes", crawler.location, "--cursor", cursor)
    kept = {page.url for page in crawler.pages().values() if page.relevant}
    edited, removed, *_ = (post for post in blog.posts if blog.url(post) in kept)
    edited.price, removed.is_gone = 250, True
    blog.publish(0, "solar")
    with Store.open(crawler.location) as store, store.db.transaction():
        store.queue.make_all_due()
    crawler.run(*words, seeds=None, refresh=1)


def crawl_and_kill(scratch, cursor, store=None):
    hanging, blog, last_served = threading.Event(), Blog("journal.test", 90), None

    def serve(handler):
        if last_served is None or len(site.fetched()) <= last_served:
            return demo_page(handler, blog)
        hanging.set()
        return Reply(wait=30)

    with Site() as site:
        site.otherwise = serve
        crawler = Crawler(site, scratch, store)
        shutil.copy(Path(__file__).with_name("theirs.py"), scratch)
        words = "-s", 'ITEM_PIPELINES={"theirs.Fields": 300}'
        seeds = [*demo.SEEDS, DOCUMENT, f"{blog.root}/"]
        topic = {"seeds": ",".join(seeds), "keywords": ",".join(demo.KEYWORDS)}
        crawler.run(*words, max_pages=FIRST_RUN, trap_budget=5, **topic, **THEIR_CODE)
        change_and_refresh(crawler, blog, cursor, words)
        last_served = len(site.fetched()) + PAGES_BEFORE_THE_KILL
        crawler.start(*words, max_pages=1000, **topic)
        assert hanging.wait(60)
        threading.Event().wait(3)  # what was downloaded is committed meanwhile
        crawler.end()
    assert crawler.status()["templates"]
    with Store.open(crawler.location) as opened:
        assert opened.pages.without_markdown(1)
    pages = crawler.pages().values()
    assert any(page.duplicate_of for page in pages)
    assert any(page.fields for page in pages) and {DOCUMENT, *PARTS} <= {p.url for p in pages}
    off_topic = next(page.url for page in pages if not page.relevant)
    (scratch / "marks.csv").write_text(f"http://solar.test/cells,1\n{off_topic},0\n")
    run("mark", crawler.location, scratch / "marks.csv")
    run("block", crawler.location, BLOCKED)
    return crawler.location


def record(location, path):
    cursor = path.with_suffix(".cursor").read_text().strip()
    printed = {
        "changes": run("changes", location, "--json", "--since", cursor).splitlines(),
        "export": run("export", location, "--all").splitlines(),
        "search": run("search", location, "battery", "--json").splitlines(),
        "status": run("status", location, "--json").splitlines(),
    }
    parsed = {name: list(map(json.loads, lines)) for name, lines in printed.items()}
    del parsed["status"][0]["crawl"]
    path.write_text(json.dumps(parsed, ensure_ascii=False) + "\n", "utf-8")


def main(folder):
    os.environ["PYTHONPATH"] = str(Path(__file__).parent)  # the second release needs it to read
    with tempfile.TemporaryDirectory() as scratch:
        location = crawl_and_kill(Path(scratch), folder / "crawl.cursor")
        record(location, folder / "crawl.json")
        shutil.make_archive(folder / "crawl", "gztar", location)

        (folder / "surface.json").write_text(json.dumps(surface(location), indent=1) + "\n")

        server = cluster.Cluster()
        location = crawl_and_kill(
            Path(scratch), folder / "postgresql.cursor", server.new_database()
        )
        record(location, folder / "postgresql.json")
        dump = [cluster.programs() / "pg_dump", "--no-owner", "--format=custom"]
        subprocess.run([*dump, "--file", folder / "postgresql.dump", location], check=True)
        server.close()

        with Site() as site:
            site.otherwise = demo_page
            seed = "http://anna:hunter2@solar.test/"
            place = Path(scratch, "password")
            words = "--seeds", seed, "--out", place, "--max-pages", 6, "--delay", 0
            run("crawl", *words, "--keywords", "solar", proxy=site.address)
            shutil.make_archive(folder / "password", "gztar", place)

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
