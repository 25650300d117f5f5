"""Many sites at once: each gets a look, and a delay costs time but no pages."""

import json
from collections import Counter

import pytest

from tests.running import json_lines
from tests.sites import FILLER, cooking, page, solar
from topic_crawler import urls
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.app.evaluate.webs import FrozenWeb, Response
from topic_crawler.arguments import Arguments
from topic_crawler.inputs.job import Job
from topic_crawler.model.spec import TopicSpec

SOLAR = TopicSpec(["solar", "photovoltaic"])
SUNNY, PLAIN = "Solar panels for the roof of a house", "A recipe for sauce with garlic"


def flat_site(name, size, article=cooking, anchor=PLAIN):
    pages = {f"http://{name}.test/post/{n}": article(f"{name}{n}") for n in range(size)}
    return {f"http://{name}.test/": page("News", links=[(url, anchor) for url in pages])} | pages


def site_with_tags(name):
    """Only its page of tags shows that it has the topic."""
    root = f"http://{name}.test"
    pages = flat_site(name, 30)
    posts = {f"{root}/old/{n}": solar(f"{name}{n}") for n in range(10)}
    tags = [(f"{root}/tag/{word}/", word) for word in (*FILLER[:20], "solar")]
    menu = f'<nav><a href="{root}/tags/">Tags</a></nav>'
    pages[f"{root}/"] += menu
    pages[f"{root}/tags/"] = page("Tags", links=tags)
    pages[f"{root}/tag/solar/"] = page("Solar", links=[(url, SUNNY) for url in posts])
    return pages | posts


def homes(pages):
    return [url for url in pages if url.endswith(".test/")]


def kitchens(count, size=40):
    return {url: html for n in range(count) for url, html in flat_site(f"k{n}", size).items()}


def simulated(pages, **arguments):
    """The hosts of the pages in the order fetched, and the seconds that it took."""
    web = FrozenWeb(Response(url, 200, [], html.encode()) for url, html in pages.items())
    replay = Replay(web, Job(Arguments.read(arguments), set(arguments), homes(pages), SOLAR))
    hosts = [urls.host(result.lease.url) for result in replay.results()]
    return hosts, replay.seconds


def test_a_site_that_never_runs_dry_does_not_keep_another_from_its_look(replay):
    pages = flat_site("rich", 400, solar, SUNNY) | site_with_tags("blog") | kitchens(3)
    _, order = replay(pages, homes(pages), SOLAR, max_pages=250)
    assert sum("blog.test/old/" in url for url in order) >= 5
    assert sum("//k" in url for url in order) <= 25


def test_a_site_alone_is_opened_at_its_tags_before_its_headlines(replay):
    pages = site_with_tags("blog")
    _, order = replay(pages, homes(pages), SOLAR, max_pages=16)
    assert sum("/old/" in url for url in order) == 10


def test_a_delay_costs_time_and_no_pages():
    pages = flat_site("rich", 150, solar, SUNNY) | kitchens(6)
    quick, _ = simulated(pages, max_pages=150, delay=0)
    polite, seconds = simulated(pages, max_pages=150, delay=1)
    assert polite.count("rich.test") >= 0.95 * quick.count("rich.test") > 100
    assert seconds < 1.1 * 150


@pytest.mark.parametrize("limits", [{"max_pages": 0}, {"max_pages": 150, "max_time": 60}])
def test_where_time_is_the_limit_idle_hosts_are_kept_busy(limits):
    pages = flat_site("rich", 40, solar, SUNNY) | kitchens(3)
    hosts, _ = simulated(pages, delay=1, **limits)
    assert min(Counter(hosts[:80]).values()) >= 18


def test_status_tells_how_each_site_has_done(replay, cli):
    pages = flat_site("rich", 300, solar, SUNNY) | flat_site("small", 3, solar, SUNNY) | kitchens(1)
    location, order = replay(pages, [*homes(pages), "http://gone.test/"], SOLAR, max_pages=200)
    sites = {row["site"]: row for row in json.loads(cli("status", location, "--json").out)["sites"]}
    assert {name: row["state"] for name, row in sites.items()} == {
        "rich.test": "yielding",
        "small.test": "run dry",
        "k0.test": "looked at",
        "gone.test": "gave no page",
    }
    fetched = sum("rich.test" in url for url in order)
    rich = sites["rich.test"]
    kept = sum("rich.test" in row["url"] for row in json_lines(cli("export", location).out))
    assert (rich["pages"], rich["kept"], rich["waiting"]) == (fetched, kept, 301 - fetched)
    assert "yielding" in cli("status", location).out


def test_a_crawl_says_how_long_it_may_wait_and_which_sites_it_did_not_reach(site, crawler):
    site.pages = flat_site("rich", 30, solar, SUNNY) | kitchens(2)
    seeds = ",".join(homes(site.pages))
    said = crawler.run(seeds=seeds, keywords="solar", max_pages=6)
    assert "look at 2 sites: k0.test, k1.test." in said and "It waits" not in said
    process = crawler.start(seeds=seeds, max_pages=606, delay=1)
    assert any("up to about 10 minutes" in line for line in process.stderr)


def test_a_home_page_among_others_is_no_example_for_one_mention_of_the_words(replay, cli):
    pages = flat_site("rich", 20, solar, SUNNY) | kitchens(4, 5)
    others = {f"http://other{n}.test/start": cooking(n) for n in range(2)}
    others["http://other9.test/start"] = page("Notes", f"{cooking(9)} solar solar photovoltaic")
    location, _ = replay(pages | others, [*homes(pages), *others], SOLAR, max_pages=40)
    assert "other9" not in cli("export", location).out


def test_a_host_that_the_crawl_finds_gets_a_look_once_it_has_paid(replay):
    pages = flat_site("rich", 400, solar, SUNNY)
    seeds, found = homes(pages), site_with_tags("found")
    pages["http://rich.test/post/0"] += '<a href="http://found.test/first">Solar, photovoltaic</a>'
    links = [("http://found.test/tags/", "Tags"), ("http://found.test/", "Start")]
    found["http://found.test/first"] = solar("first") + page("", links=links)
    _, order = replay(pages | found, seeds, SOLAR, max_pages=250)
    assert "http://found.test/tag/solar/" in order


def test_a_url_that_is_not_asked_for_costs_no_delay():
    pages = flat_site("rich", 20, solar, SUNNY)
    dead = [(f"http://rich.test/like.php?id={n}", SUNNY) for n in range(200)]
    pages["http://rich.test/post/0"] += page("", links=dead)
    _, seconds = simulated(pages, max_pages=100, delay=1)
    assert seconds < 50


def test_a_menu_that_has_led_to_new_titles_is_tried_before_one_that_has_not(replay):
    root, names = "http://campus.test", FILLER[:12]
    sections = {
        f"{root}/{name}/index.html": page(
            name, links=[(f"{root}/{name}/{n}.html", f"{PLAIN} {name} {n}") for n in range(15)]
        )
        for name in names
    }
    offices = {f"http://office{n}.campus.test/": cooking(f"office{n}") for n in range(40)}

    def menu(box, addresses):
        entries = "".join(f'<li><a href="{url}">More</a></li>' for url in addresses)
        return f'<ul class="{box}">{entries}</ul>'

    first, *others = sections
    links = menu("sections", [first]) + menu("offices", offices) + menu("sections", others)
    pages = {f"{root}/": page("Campus") + links} | sections | offices
    _, order = replay(pages, [f"{root}/"], SOLAR, max_pages=30)
    assert set(sections) <= set(order)
