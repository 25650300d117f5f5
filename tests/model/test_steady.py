"""What has been delivered stays as it was judged, until a mark or a new topic."""

import json

import pytest

from tests.model.test_verdicts import A, kept, mixed, portal, two_subjects, under
from tests.running import json_lines, owners_client
from tests.sites import page, prose
from topic_crawler import open_crawl, urls
from topic_crawler.crawl import steering
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

SOLAR = TopicSpec(["solar", "photovoltaic", "inverter"])


@pytest.fixture
def news(cli, tmp_path):
    """What a subscriber is told since it last asked."""

    def since_last(location):
        printed = cli("changes", location, "--cursor", tmp_path / "cursor", "--json").out
        return [(row["change"], row["url"].removeprefix(A)) for row in json_lines(printed)]

    return since_last


def mark(location, path, verdict):
    with Store.open(location) as store:
        steering.mark(store, {store.pages.by_id(urls.identity(A + path)).number: verdict})
        steering.open_tracker(store)


def test_resume_leaves_the_first_runs_pages_as_they_were(replay, news):
    pages = portal({f"{A}/{n}": mixed(n) for n in range(240)})
    location, first = replay(pages, given=SOLAR, max_pages=60)
    before, _ = kept(location), news(location)
    replay(pages, given=SOLAR, max_pages=241)
    old = {url.removeprefix(A) for url in first}
    assert len(before) > 5 and kept(location) & old == before
    assert {change for change, path in news(location) if path in old} == set()


def test_refresh_tells_of_the_one_page_that_changed(site, crawler, cli, news):
    site.pages = portal({f"{A}/{n}": mixed(n) for n in range(80)} | two_subjects(1))
    crawler.run(keywords=",".join(SOLAR.keywords))
    news(crawler.location)
    site.pages[f"{A}/sun/0"] = page("Solar 0", prose("solar", 0) + prose("solar", "more", 30))
    crawler.python("-m", "topic_crawler", "refresh", crawler.location, "--all")
    assert news(crawler.location) == [("changed", "/sun/0")]


def test_mark_and_its_undo_are_no_news(replay, news):
    location, _ = replay(portal({f"{A}/{n}": mixed(n) for n in range(80)}), given=SOLAR)

    def dates():
        with Store.open(location) as store:
            rows = (row for batch in store.pages.batches() for row in batch)
            return {row.url: row.news_at for row in rows if row.news_at}

    news(location)
    before, collection = dates(), kept(location)
    mark(location, min(collection), False)
    assert kept(location) < collection
    mark(location, min(collection), None)
    assert dates() == before and {change for change, _ in news(location)} <= {"updated"}


def test_words_that_no_page_has_keep_nothing_and_bring_a_warning(replay, cli, news):
    location, _ = replay(portal(two_subjects()), given=SOLAR)
    news(location)
    words = {"keywords": "chemotherapy,tumour", "about": "", "not_about": ""}
    assert owners_client(location).post("/api/topic/check", json=words).json["fits_no_page"]
    assert kept(location) == under("sun")
    assert "No stored page" in cli("topic", location, "--keywords", words["keywords"]).err
    assert kept(location) == set() and {change for change, _ in news(location)} == {"gone"}


@pytest.mark.parametrize(("answer", "left"), [("y", {"/sun/0"}), ("n", set())])
def test_owner_is_asked_whether_marks_count_for_a_new_topic(replay, cli, monkeypatch, answer, left):
    location, _ = replay(portal(two_subjects()), given=SOLAR)
    mark(location, "/sun/0", True)
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("builtins.input", lambda *_: answer)
    assert "your 1 mark" in cli("topic", location, "--keywords", "garlic,recipe,oven").out
    assert kept(location) & {"/sun/0"} == left and kept(location) >= under("food")


def test_topic_of_unwanted_words_alone_is_refused(replay, cli):
    location, _ = replay(portal(two_subjects()), given=SOLAR)
    assert "empty" in cli("topic", location, "--keywords=-python", code=1).err
    assert json.loads(cli("status", location, "--json").out)["keywords"] == SOLAR.keywords
    with open_crawl(location) as crawl:
        assert len(list(crawl.pages())) == 6
