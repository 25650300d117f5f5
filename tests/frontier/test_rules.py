"""The frontier's rules, on webs replayed offline."""

import json

import pytest

from tests.sites import cooking, page, prose, solar, tree
from topic_crawler.errors import CrawlError
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

A = "http://a.test"


def story(cli, location, url):
    return json.loads(cli("status", location, url, "--json").out)


@pytest.mark.parametrize(
    ("limit", "fetched"),
    [
        ({"max_depth": 1}, {0, 1, 2, 3}),
        ({"allowed_domains": "*.A.test"}, {0, 2, 8}),
        ({"blocked_domains": "http://b.test/"}, {0, 2, 8}),
        ({"allow": r"/[14]$"}, {0, 1, 4}),
        ({"deny": r"/[12]$"}, {0, 3, 10, 11, 12}),
    ],
)
def test_scope_limits_hold_and_a_wider_scope_brings_the_rest(replay, limit, fetched):
    pages = tree(13, ("a.test", "b.test"))
    _, order = replay(pages, **limit)
    assert {list(pages).index(url) for url in order} == fetched
    _, rest = replay(pages, **dict.fromkeys(limit, ""))
    assert sorted(order + rest) == sorted(pages)


def test_pages_per_host_are_limited(replay):
    _, order = replay(tree(60, ("a.test", "b.test")), max_host_pages=5)
    assert sorted(url.split("/")[2] for url in order) == ["a.test"] * 5 + ["b.test"] * 5


@pytest.mark.parametrize(
    ("limit", "reached"), [({}, True), ({"max_tunnel": 3}, True), ({"max_tunnel": 2}, False)]
)
def test_it_tunnels_through_off_topic_pages(replay, limit, reached):
    pages = {f"{A}/": page("Home", prose("solar", 0), ["/1"]), f"{A}/4": solar(4)} | {
        f"{A}/{n}": cooking(n, [f"/{n + 1}"]) for n in (1, 2, 3)
    }
    topic = TopicSpec(["solar", "photovoltaic", "inverter"])
    assert (f"{A}/4" in replay(pages, given=topic, **limit)[1]) is reached


@pytest.mark.usefixtures("one_at_a_time")
def test_waiting_url_rises_when_better_evidence_arrives(replay):
    vague = [(f"/{n}", "this one") for n in range(20)]
    pages = {
        f"{A}/": solar(0, [("/hub", "solar panel"), *vague]),
        f"{A}/hub": solar(1, [("/19", "solar inverter")]),
    }
    assert replay(pages, given=TopicSpec(["solar"]), max_pages=3)[1][1:3] == [f"{A}/hub", f"{A}/19"]


@pytest.mark.slow
def test_traps_stop_and_the_real_list_beside_them_is_complete(replay, cli):
    real = {f"{A}/": solar(0, ["/list/1", "/cal/1"])}
    for n in range(1, 201):
        real[f"{A}/list/{n}"] = page(
            f"Page {n}", "", [(f"/item/{n}/", f"Item {n}"), (f"/list/{n + 1}", "next")]
        )
        real[f"{A}/item/{n}/"] = solar(n, [("more/", "more")])
    traps = {
        f"{A}/cal/{n}": page(f"Day {n}", f"No solar events on day {n}.", [f"/cal/{n + 1}"])
        for n in range(2000)
    }
    traps |= {
        f"{A}/item/{n}/{'more/' * k}": real[f"{A}/item/{n}/"]
        for n in range(1, 201)
        for k in range(1, 30)
    }
    location, order = replay(real | traps, max_pages=0)
    assert real.keys() <= set(order)
    assert len([url for url in order if "/cal/" in url]) < 50
    assert len([url for url in order if "more/" in url]) < 700
    assert "trap" in cli("status", location).out


def test_trap_that_alternates_between_two_shapes_stops(replay):
    pages = {f"{A}/": solar(0, ["/day/1"])}
    for n in range(1, 500):
        pages[f"{A}/day/{n}"] = page("Day", f"No solar events on day {n}.", [f"/week/{n}"])
        pages[f"{A}/week/{n}"] = page("Week", f"Nothing in week {n}.", [f"/day/{n + 1}"])
    assert len(replay(pages, max_pages=0)[1]) < 100


@pytest.mark.parametrize("home_first", [True, False])
def test_home_page_served_for_unknown_paths_is_not_kept_but_the_real_one_is(
    replay, cli, home_first
):
    home = solar(0, ["/", "/typo/", "deeper/"])
    pages = {
        f"{A}/": home,
        f"{A}/typo/": home,
        f"{A}/typo/deeper/": home,
        f"{A}/start": solar(1, ["/typo/"]),
    }
    location, order = replay(pages, [f"{A}/" if home_first else f"{A}/start"])
    assert story(cli, location, f"{A}/")["reason"] == "on topic"
    assert story(cli, location, f"{A}/typo/")["reason"] == "duplicate"
    assert (f"{A}/typo/deeper/" in order) is not home_first


def test_every_fetch_records_why(demo_crawl, cli):
    told = story(cli, demo_crawl, "solar.test/inverters")
    assert told["found_on"] == "http://solar.test/"
    assert "inverters" in told["anchors"]
    assert told["signals"].keys() >= {"anchor", "context", "parents", "siblings", "hits", "dewey"}
    assert told["page"]["dewey"] == "621"
    assert "By signal:" in cli("status", demo_crawl, "solar.test/inverters").out


def test_list_of_on_topic_pages_is_the_best_hub_and_lifts_its_waiting_links(replay, cli):
    def listing(name, subject):
        return page(name, "Further reading.", [(f"/{subject}/{n}", "more") for n in range(30)])

    pages = {
        f"{A}/": solar(0, ["/a", "/b"]),
        f"{A}/a": listing("A", "x"),
        f"{A}/b": listing("B", "y"),
    }
    pages |= {f"{A}/x/{n}": cooking(n) for n in range(30)}
    pages |= {f"{A}/y/{n}": solar(n + 1) for n in range(30)}
    location, _ = replay(pages, given=TopicSpec(["solar"]), max_pages=25)
    status = json.loads(cli("status", location, "--json").out)
    assert status["hubs"][0]["url"] == f"{A}/b"
    waiting = [story(cli, location, f"{A}/{folder}/29")["signals"]["hits"] for folder in "xy"]
    assert waiting[0] < waiting[1]


@pytest.mark.slow
def test_what_was_learnt_survives_a_resume(replay, tmp_path):
    pages = tree(120)
    whole = replay(pages, location=tmp_path / "whole")[1]
    location, first = replay(pages, max_pages=50)
    with Store.open(location) as store:
        best = store.queue.best(1)[0].url
    rest = replay(pages, max_pages=1000)[1]
    assert first == whole[:50] and rest[0] == best and sorted(first + rest) == sorted(whole)


def test_threshold_can_be_overridden_on_a_finished_crawl(replay, cli):
    location, _ = replay(tree(10), given=TopicSpec(["solar"]))
    assert len(cli("export", location).out.splitlines()) == 8
    replay(tree(10), threshold=0)
    assert len(cli("export", location).out.splitlines()) == 10


@pytest.mark.parametrize(
    "change",
    [{"seeds": ["http://b.test/"]}, {"given": TopicSpec(dewey="598")}, {"dedup": "imatch"}],
)
def test_another_topic_for_an_old_folder_is_refused_and_changes_nothing(replay, tmp_path, change):
    location, _ = replay(tree(5), given=TopicSpec(["solar"]))
    before = (tmp_path / "crawl/crawl.db").read_bytes()
    with pytest.raises(CrawlError, match=location):
        replay(tree(5), **change)
    assert (tmp_path / "crawl/crawl.db").read_bytes() == before


def test_keep_policy_and_algorithm_change_on_a_finished_crawl(replay, cli):
    def dated(day, links):
        return page(
            "Solar news",
            prose("solar", 1),
            links,
            f'<meta property="article:published_time" content="2019-10-0{day}">',
        )

    pages = {f"{A}/": solar(0, ["/copy"]), f"{A}/copy": dated(9, ["http://b.test/x"])}
    pages |= {
        "http://b.test/x": dated(1, ["http://c.test/x"]),
        "http://c.test/x": dated(5, ["/1", "/2"]),
    }
    location, _ = replay(pages | {f"http://c.test/{n}": solar(n + 5) for n in (1, 2)})

    def kept(*options):
        keep = json.loads(cli("dedup", location, "--json", *options).out)["keep"]
        exported = [json.loads(line) for line in cli("export", location).out.splitlines()]
        assert {row["url"] for row in exported if row["title"] == "Solar news"} == set(keep)
        hits = [
            json.loads(line)
            for line in cli("search", location, '"solar news"', "--json").out.splitlines()
        ]
        assert [(hit["url"], len(hit["duplicates"])) for hit in hits] == [(keep[0], 2)]
        return keep

    assert kept() == [f"{A}/copy"]
    assert kept("--keep", "original") == ["http://b.test/x"]
    assert kept("--algorithm", "shingling", "--copies", "2") == [
        "http://b.test/x",
        "http://c.test/x",
    ]
    assert kept("--keep", "site", "--copies", "1") == ["http://c.test/x"]


def test_marks_change_the_verdict_on_similar_pages_without_fetching(replay, cli, tmp_path):
    pages = tree(60)
    location, _ = replay(pages)
    recipes = [url for url, html in pages.items() if "Cooking" in html]
    (tmp_path / "marks.csv").write_text(
        "".join(f"{url},yes\n" for url in [*recipes[:6], "http://no.test/"])
    )
    assert "Skipped 1 URL" in cli("mark", location, tmp_path / "marks.csv").err
    assert all(story(cli, location, url)["reason"] == "on topic" for url in recipes)
    with Store.open(location) as store:
        assert store.metadata.counters().relevant == 60


def test_lifting_a_block_wakes_no_trap(replay, cli):
    days = {f"http://a.test/day/{n}": page("Day", "", [f"/day/{n + 1}"]) for n in range(20)}
    home = solar(0, ["/day/0", "http://b.test/"])
    location, _ = replay(days | {"http://a.test/": home}, trap_budget=3, blocked_domains="b.test")
    assert "trap" in cli("status", location).out
    assert "queued 1 URL again" in "".join(cli("unblock", location, "b.test"))
    assert "trap" in cli("status", location).out
