import os
import shutil
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")
os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")
os.environ.setdefault("NUMPY_MADVISE_HUGEPAGE", "0")  # short processes only pay for them

import pytest
from hypothesis import settings

from tests import cluster
from tests.running import Crawler
from tests.sites import Site
from topic_crawler.app import demo
from topic_crawler.app.cli import main
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.app.evaluate.webs import FrozenWeb, Response
from topic_crawler.arguments import Arguments
from topic_crawler.inputs.job import Job
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

settings.register_profile("seeded", derandomize=True, deadline=None, database=None)
settings.load_profile("seeded")


def need(thing, name):
    """Without it a test is skipped, and says so; in CI it fails."""
    if not thing:
        (pytest.fail if os.environ.get("REQUIRE_ALL") else pytest.skip)(f"{name} is not available")
    return thing


@pytest.fixture(scope="session")
def vectors():
    folder = os.environ.get("TEST_VECTORS")
    if not folder:
        pytest.skip("TEST_VECTORS does not name the folder of public test files")
    return Path(folder)


@pytest.fixture(scope="session")
def chromium():
    return need(shutil.which("chromium") or shutil.which("google-chrome"), "Chromium")


@pytest.fixture(scope="session")
def postgres():
    need(cluster.programs(), "PostgreSQL")
    server = cluster.Cluster()
    yield server
    server.close()


@pytest.fixture
def site():
    with Site() as server:
        yield server


@pytest.fixture
def crawler(site, tmp_path):
    running = Crawler(site, tmp_path)
    yield running
    running.end()


@pytest.fixture
def cli(capfd):
    """Runs a command in this process. Returns what it printed on standard output and error."""

    def run(*words, code=0):
        try:
            main(list(map(str, words)))
            ended = 0
        except SystemExit as exit:
            ended = exit.code
        printed = capfd.readouterr()
        assert ended == code, printed.err
        if code == 1:
            assert len(printed.err.strip().splitlines()) == 1, printed.err
        return printed

    return run


@pytest.fixture
def replay(tmp_path):
    """Crawls pages offline. Returns the store's location, and the URLs in the order fetched."""

    def run(pages, seeds=("http://a.test/",), given=None, location=None, **arguments):
        location = str(location or tmp_path / "crawl")
        web = FrozenWeb(
            html if isinstance(html, Response) else Response(url, 200, [], html.encode())
            for url, html in pages.items()
        )
        job = Job(Arguments.read(arguments), set(arguments), list(seeds), given or TopicSpec())
        with Store.open(location, create=True) as store:
            order = [result.lease.url for result in Replay(web, job, store).results()]
        web.close()
        return location, [url for url in order if url in pages or not url.endswith("/sitemap.xml")]

    return run


@pytest.fixture
def one_at_a_time(monkeypatch):
    """A replay then chooses each page by all the pages before it."""
    monkeypatch.setattr("topic_crawler.app.evaluate.replay.most_in_flight", lambda _: 1)


@pytest.fixture
def demo_crawl(replay):
    pages = {url: html for url, (html, _) in demo.articles().items()}
    return replay(pages, demo.SEEDS, TopicSpec(demo.KEYWORDS))[0]


@pytest.hookimpl(tryfirst=True)
def pytest_collection_modifyitems(items):
    """A test that starts a crawl, a database or a browser is `slow`, unless marked `quick`."""
    for item in items:
        starts_one = {"crawler", "crawled", "postgres", "chromium", "vectors"} & {
            *item.fixturenames
        }
        if starts_one and not item.get_closest_marker("quick"):
            item.add_marker("slow")
