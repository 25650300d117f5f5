"""Running the product as its users do, in processes of its own."""

import json
import os
import subprocess
import sys
import time
from pathlib import Path

from tests.forking import ForkedScrapy
from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.routes import create_app
from topic_crawler.crawl.status import overview, story
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.frontier.fetched_pages import FetchedPages
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.store.store import Store

ROOT = Path(__file__).parent.parent


def environment(proxy=None, **extra):
    clean = {k: v for k, v in os.environ.items() if not k.lower().endswith("_proxy")}
    proxies = {"http_proxy": proxy, "https_proxy": proxy} if proxy else {}
    return clean | proxies | extra


def json_lines(text):
    return [json.loads(line) for line in text.split("\n") if line]


def until(condition, seconds=60):
    deadline = time.monotonic() + seconds
    while not (result := condition()):
        assert time.monotonic() < deadline, "it never happened"
        time.sleep(0.01)
    return result


def worker_parts(store, tracker, per_host=1):
    """A frontier and its ingester, to lease and commit by hand."""
    frontier = Frontier(store, tracker, per_host)
    fetched = FetchedPages(store.pages, MultiLayerBloomFilter(1000))
    return frontier, Ingester(store, tracker, frontier, fetched)


class Crawler:
    """`scrapy crawl topic`, with the site as its proxy."""

    def __init__(self, site, folder, store=None):
        self.site, self.store = site, store
        self.location, self.feed = store or str(folder / "crawl"), folder / "feed.jsonl"
        self.proxy = site.address
        self.folder, self.project = folder, ROOT  # modules in the folder can be imported
        self.processes, self.variables = [], {}

    def start(self, *words, preexec_fn=None, spider="topic", **arguments):
        place = {"store" if self.store else "out": self.location}
        arguments = {"seeds": "http://a.test/", "delay": 0} | place | arguments
        pairs = [w for k, v in arguments.items() if v is not None for w in ("-a", f"{k}={v}")]
        words = ["crawl", spider, *pairs, *(words or ("-O", self.feed))]
        path = f"{self.folder}{os.pathsep}{ROOT}"
        place = {
            "cwd": self.project,
            "env": environment(self.proxy, PYTHONPATH=path, **self.variables),
        }
        if preexec_fn or self.variables:
            command = [sys.executable, "-m", "scrapy", *words]
            options = {"stderr": subprocess.PIPE, "encoding": "utf-8", "preexec_fn": preexec_fn}
            self.processes.append(subprocess.Popen(command, **place, **options))
        else:
            self.processes.append(ForkedScrapy(words, **place))
        return self.processes[-1]

    def finish(self, process, code=0, tracebacks=False, seconds=120):
        said = process.communicate(timeout=seconds)[1]
        assert tracebacks or "Traceback" not in said, said
        assert process.returncode == code, said
        return said

    def run(self, *words, code=0, tracebacks=False, **arguments):
        return self.finish(self.start(*words, **arguments), code, tracebacks)

    def python(self, *words):
        """Runs Python in the folder, and returns what it printed."""
        ended = subprocess.run(
            [sys.executable, *map(str, words)],
            cwd=self.folder,
            env=environment(self.proxy),
            capture_output=True,
            encoding="utf-8",
            timeout=120,
        )
        assert ended.returncode == 0 and "Traceback" not in ended.stderr, ended.stderr
        return ended.stdout

    def end(self):
        for process in self.processes:
            if process.poll() is None:
                process.kill()
                process.communicate()

    def fed(self):
        return json_lines(self.feed.read_text("utf-8"))

    def pages(self):
        with Store.open(self.location) as store:
            return {p.url: p for batch in store.pages.batches() for p in store.pages.publish(batch)}

    def story(self, url):
        with Store.open(self.location) as store:
            return story(store, open_tracker(store).latest(), url)

    def reason(self, url):
        return self.story(url)["reason"]

    def status(self):
        with Store.open(self.location) as store:
            return overview(store, open_tracker(store).latest())


def owners_client(location, **guard):
    """A client of the site that sends the token."""
    client = create_app(location, Guard("secret", **guard)).test_client()
    client.environ_base["HTTP_AUTHORIZATION"] = "Bearer secret"
    return client
