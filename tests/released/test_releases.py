"""What each release offered and stored, against what it printed itself. See `make.py`."""

import json
import shutil
import subprocess
from importlib import import_module
from pathlib import Path

import pytest

from tests import cluster
from tests.released.make import BLOCKED, PARTS, demo_page
from tests.released.surface import surface
from tests.running import Crawler, json_lines
from topic_crawler import open_crawl
from topic_crawler.app import demo
from topic_crawler.crawl import steering
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

COMPONENTS = {
    "SCHEDULER": "topic_crawler.crawl.scheduler.FrontierScheduler",
    "DOWNLOAD_HANDLERS": {"http": "topic_crawler.crawl.download.DownloadHandler"},
    "DOWNLOADER_MIDDLEWARES": {
        "topic_crawler.crawl.fetched.FetchedMiddleware": 50,
        "topic_crawler.crawl.robots.RobotsMiddleware": 100,
        "topic_crawler.crawl.responses.ResponseMiddleware": 600,
    },
    "ITEM_PIPELINES": {
        "topic_crawler.crawl.pipelines.MarkDuplicates": 100,
        "topic_crawler.crawl.pipelines.DropUnwanted": 120,
    },
}


@pytest.fixture(params=["v1", "v2", "v3"])
def release(request):
    return Path(__file__).with_name(request.param)


def released(release, name):
    return json.loads((release / name).read_text("utf-8"))


def within(old, new):
    """The part of `new` that `old` has keys for: a later release may add, but not change."""
    if isinstance(old, dict):
        return {key: within(value, new.get(key)) for key, value in old.items()}
    if isinstance(old, list) and len(old) == len(new):
        return list(map(within, old, new))
    return new


@pytest.fixture
def demo_site(site):
    site.otherwise = demo_page
    return site


@pytest.fixture(params=["crawl", "postgresql"])
def stopped(request, release, demo_site, tmp_path, monkeypatch):
    """A crawler on a crawl that the release left in mid-run, and what the release said of it."""
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    store = None
    if request.param == "crawl":
        shutil.unpack_archive(release / "crawl.tar.gz", tmp_path / "crawl", filter="data")
    else:
        store = request.getfixturevalue("postgres").new_database()
        restore = [cluster.programs() / "pg_restore", "--no-owner", "--dbname", store]
        subprocess.run([*restore, release / "postgresql.dump"], check=True)
    crawler = Crawler(demo_site, tmp_path, store)
    yield crawler, released(release, f"{request.param}.json")
    crawler.end()


def test_stopped_crawl_is_exported_searched_and_described_as_the_release_did(stopped, cli):
    crawler, then = stopped
    exported = json_lines(cli("export", crawler.location, "--all").out)
    assert within(then["export"], exported) == then["export"]
    hits = json_lines(cli("search", crawler.location, "battery", "--json").out)
    in_english = {hit["url"] for hit in hits if hit["lang"] == "en"}
    assert in_english == {hit["url"] for hit in then["search"]}
    (status,) = then["status"]
    lasting = ("pages", "on_topic", "kept", "threshold", "states", "hosts", "hubs", "authorities")
    before = {name: status[name] for name in lasting}
    assert within(before, crawler.status()) == before


@pytest.mark.parametrize("release", ["v3"], indirect=True)
def test_a_cursor_file_goes_on_where_it_stood(release, stopped, cli, tmp_path):
    crawler, then = stopped
    name = "postgresql" if crawler.store else "crawl"
    cursor = shutil.copy(release / f"{name}.cursor", tmp_path)
    told = json_lines(cli("changes", crawler.location, "--json", "--cursor", cursor).out)
    assert {"new", "changed", "gone"} <= {change["change"] for change in told}
    assert within(then["changes"], told) == then["changes"]
    assert crawler.status()["templates"] == then["status"][0]["templates"]


@pytest.mark.slow
def test_stopped_crawl_resumes_with_its_pages_marks_and_fingerprints(stopped, demo_site):
    crawler, then = stopped
    before = {page["url"]: page for page in then["export"] if not page["gone"]}
    demo_site.pages["http://late.test/"] = demo.html_of("http://solar.test/cells")
    shutil.copy(Path(__file__).with_name("theirs.py"), crawler.folder)
    # The calendar's pages are all alike, so its host might be asked for an old page as a control.
    crawler.run(seeds=",".join([*demo.SEEDS, "http://late.test/"]), deny="/calendar/")
    pages = crawler.pages()
    assert before.keys() & set(demo_site.fetched()) == set()
    assert {url for url, (_, wanted) in demo.articles().items() if wanted} <= pages.keys()
    assert all(pages[url].text == page["text"] for url, page in before.items())
    assert pages["http://late.test/"].duplicate_of == "http://solar.test/cells"
    marked_off = [url for url, page in before.items() if page["relevance"] == 0]
    assert marked_off and all(pages[url].relevance == 0 for url in marked_off)
    with open_crawl(crawler.location) as crawl:
        kept = [page.url for page in crawl.pages()]
    assert sorted(row["url"] for row in crawler.fed()) == sorted(kept)
    assert not set(PARTS[1:]) & set(kept)
    assert all(pages[url].fields.get("words") == page.get("words") for url, page in before.items())
    if then["status"][0].get("blocked"):
        assert not demo_site.fetched(f"http://{BLOCKED}")


def test_stopped_crawl_keeps_its_ways_and_can_be_read_again(release, stopped, cli):
    crawler, then = stopped
    with Store.open(crawler.location) as store:
        arguments, marks = Setup.load(store).arguments, store.metadata.marks()
        is_first = release.name == "v1"
        assert (arguments.documents, arguments.lists) == (not is_first, is_first)
        assert all(page.markdown for page in crawler.pages().values() if page.text)
        cli("extract", crawler.location)
        assert marks and store.metadata.marks() == marks
    copies = {page["url"]: page["duplicate_of"] for page in then["export"]}
    assert {url: crawler.pages()[url].duplicate_of for url in copies} == copies


def test_reading_and_steering_a_crawl_import_neither_its_strategy_nor_its_advisor(
    tmp_path, cli, monkeypatch
):
    crawl = tmp_path / "crawl"
    shutil.unpack_archive(Path(__file__).with_name("v2") / "crawl.tar.gz", crawl, filter="data")
    (tmp_path / "theirs.py").write_text("raise SystemExit('it was imported')")
    monkeypatch.syspath_prepend(tmp_path)
    with Store.open(str(crawl)) as store:
        arguments = Setup.load(store).arguments
        assert (arguments.strategy, arguments.advisor) == ("theirs.Shallow", "theirs.Advisor")
        steering.mark(store, {1: False})  # which whoever opens the crawl next must apply
    for words in (["export"], ["search", "solar"], ["status"], ["topic", "--keywords", "soup"]):
        assert cli(words[0], crawl, *words[1:]).out


def test_topic_model_judges_pages(release, cli, tmp_path):
    def verdict(url):
        (tmp_path / "page.html").write_text(demo.html_of(url), "utf-8")
        printed = cli("score", tmp_path / "page.html", "--model", release / "model.json", "--json")
        return json.loads(printed.out)["relevant"]

    assert verdict("http://solar.test/shade")
    assert not verdict("http://kitchen.test/soup")


def test_topic_file_starts_a_crawl(release, demo_site, crawler):
    crawler.run(seeds=None, topic=release / "topic.toml")
    assert len(crawler.pages()) == 12
    assert "http://solar.test/cells" in {row["url"] for row in crawler.fed()}


@pytest.mark.usefixtures("one_at_a_time")
def test_evaluation_results_keep_every_key_and_the_figures_of_breadth_first(release, cli, tmp_path):
    cli("evaluate", "--strategies", "bfs,hybrid", "--report", tmp_path)
    then, now = (
        released(release, "results.json"),
        json.loads((tmp_path / "results.json").read_text()),
    )
    assert then.keys() <= now.keys()
    for old, new in zip(then["results"], now["results"], strict=True):
        assert old.keys() <= new.keys() and old["figures"].keys() <= new["figures"].keys()
    assert now["results"][0]["recall"] == then["results"][0]["recall"]


def test_every_name_that_the_manual_showed_is_still_offered(demo_crawl):
    then, now = released(Path(__file__).with_name("v3"), "surface.json"), surface(demo_crawl)
    then["arguments"] = [name for name in then["arguments"] if not name.startswith("user_agent")]
    for path, parameters in then.pop("calls").items():
        present = now["calls"][path]
        positional = [parameter for parameter in parameters if parameter.startswith("POSITIONAL")]
        assert present[: len(positional)] == positional, path
        assert set(parameters) <= set(present), path
        assert all("=" in added for added in set(present) - set(parameters)), path
    assert {kind: set(names) - set(now[kind]) for kind, names in then.items()} == {
        kind: set() for kind in then
    }


def test_settings_that_name_the_released_components_still_crawl(demo_site, crawler):
    assert import_module("topic_crawler.spiders.topic").TopicSpider.name == "topic"
    words = ["-O", crawler.feed]
    for name, value in COMPONENTS.items():
        words += ["-s", f"{name}={value if isinstance(value, str) else json.dumps(value)}"]
    crawler.run(*words, seeds=",".join(demo.SEEDS), keywords="solar,光伏", max_pages=20)
    assert len(crawler.fed()) == crawler.status()["kept"] > 10
