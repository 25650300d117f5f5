"""From a home page and some words to a collection, and correcting it afterwards."""

import json
import random

import pytest

from tests.running import json_lines, until
from tests.sites import FILLER, SUBJECTS, cooking, page, prose, solar, tree
from topic_crawler import open_crawl, urls
from topic_crawler.crawl import steering
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

A = "http://a.test"
WIND = "Wind turbines spin offshore. The turbine blades feed wind energy to the grid. "


def portal(articles, text=""):
    links = [(url, f"Today's story number {n} in our news") for n, url in enumerate(articles)]
    return {f"{A}/": page("News", text, links)} | articles


def two_subjects(count=6):
    articles = {f"{A}/sun/{n}": solar(n) for n in range(count)}
    return articles | {f"{A}/food/{n}": cooking(n) for n in range(count)}


def kept(location):
    with open_crawl(location) as crawl:
        return {found.url.removeprefix(A) for found in crawl.pages()}


def under(folder, count=6):
    return {f"/{folder}/{n}" for n in range(count)}


def mixed(number):
    """A page that is partly about each subject, so that verdicts lie close together."""
    chance = random.Random(number)
    share = chance.random() ** 2
    sides = SUBJECTS["solar"].split(), SUBJECTS["cooking"].split() + FILLER
    return page(
        f"Page {number}", " ".join(chance.choice(sides[chance.random() > share]) for _ in range(90))
    )


@pytest.mark.parametrize(
    "topic",
    [
        TopicSpec(["solar", "photovoltaic"]),
        TopicSpec(about="I want pages about solar panels and how they make electricity"),
        TopicSpec(about="我想收集太阳能电池和光伏发电方面的文章", keywords=["inverter"]),
    ],
)
def test_home_page_is_only_a_start_even_if_it_has_the_words(replay, topic):
    pages = portal(two_subjects(), f"Solar news. {prose('cooking', 'home', 20)}")
    assert kept(replay(pages, given=topic)[0]) - {"/"} == under("sun")


def test_article_is_kept_from_a_manuals_index_though_it_has_few_of_the_keywords(replay):
    firewall = (
        "A firewall filters packets by rules, and drops those that no rule allows. "
        "It shields the machines of a network from intruders, who probe their open ports."
    )
    articles = two_subjects() | {f"{A}/filtering": page("Firewall or Packet Filtering", firewall)}
    topic = TopicSpec(["security", "firewall", "attack"])
    assert kept(replay(portal(articles), given=topic)[0]) == {"/filtering"}


def test_in_a_mixed_list_of_seeds_only_the_articles_say_what_the_topic_is(replay, cli):
    pages = portal(two_subjects(), prose("cooking", "home", 30))
    location, _ = replay(pages, [f"{A}/", f"{A}/sun/0", f"{A}/sun/1"])
    assert kept(location) == under("sun")
    assert "guess" not in cli("status", location).out


def test_list_alone_is_told_as_a_guess_with_the_way_to_give_a_topic(site, crawler):
    site.pages = portal(two_subjects(), prose("cooking", "home", 30))
    site.pages[f"{A}/latest"] = site.pages.pop(f"{A}/")
    said = crawler.run(seeds=f"{A}/latest")
    assert "Topic: " in said and "a guess" in said and "keywords or about" in said


@pytest.mark.parametrize(
    "topic",
    [
        TopicSpec(about="Energy and the grid, but not wind energy"),
        TopicSpec(["energy", "grid"], not_about="wind"),
        TopicSpec(["energy", "grid", "-wind"]),
    ],
)
def test_what_is_not_wanted_is_left_out(replay, tmp_path, topic):
    windy = {
        f"{A}/wind/{n}": page("Wind", WIND * 2 + prose("solar", f"w{n}", 60)) for n in range(3)
    }
    pages = portal(two_subjects() | windy)
    without = replay(pages, given=TopicSpec(["energy", "grid"]), location=tmp_path / "all")[0]
    assert kept(without) >= under("wind", 3)
    left = kept(replay(pages, given=topic)[0])
    assert left <= under("sun") and len(left) >= 4


def test_sentence_gives_its_subject_and_not_its_request():
    topic = TopicSpec(about="Please find me articles on pythons. I don't want programming.")
    assert topic.terms(Segmenter()) == ["pythons"]
    assert topic.unwanted_terms(Segmenter()) == ["programming"]


def test_one_model_judges_all_and_the_feed_agrees_with_the_export(site, crawler, cli):
    site.pages = portal({f"{A}/{n}": mixed(n) for n in range(420)})
    crawler.run(keywords="solar,photovoltaic,inverter")
    pages, threshold = crawler.pages().values(), crawler.status()["threshold"]
    assert all(stored.relevant == (stored.relevance >= threshold) for stored in pages)
    exported = {row["url"] for row in json_lines(cli("export", crawler.location).out)}
    fed = [row["url"] for row in crawler.fed()]
    assert len(exported) > 50 and len(fed) == len(set(fed))
    assert crawler.fed() == json_lines(cli("export", crawler.location).out)


def test_sure_pages_reach_the_pipelines_while_the_crawl_goes_on(site, crawler):
    site.pages = tree(2000)
    process = crawler.start(keywords="solar", max_pages=0, delay=0.002)
    until(lambda: crawler.feed.exists() and crawler.feed.read_bytes().count(b"\n") > 1)
    assert process.poll() is None and len(site.fetched()) >= 200


@pytest.fixture
def finished(replay):
    pages = portal({f"{A}/{n}": mixed(n) for n in range(120)})
    return replay(pages, given=TopicSpec(["solar", "photovoltaic", "inverter"]))[0]


def test_mark_changes_a_little_and_an_undo_gives_back_every_score(finished):
    def scores():
        with open_crawl(finished) as crawl:  # it applies what no one else has
            return [(found.relevance, found.relevant) for found in crawl.pages(everything=True)]

    before, kept_before = scores(), kept(finished)
    with Store.open(finished) as store:
        (doubtful,) = store.pages.least_sure(0.5, 1)
        steering.mark(store, {doubtful.number: not doubtful.relevant})
        changed = kept(finished) ^ kept_before
        assert doubtful.url.removeprefix(A) in changed and len(changed) <= 20  # of 120, all alike
        assert scores() != before
        steering.mark(store, {doubtful.number: None})
    assert scores() == before


@pytest.mark.parametrize(
    "url, verdict", [("/food/0", False), ("/sun/0", True), ("/hiking/0", True)]
)
def test_mark_moves_no_page_of_another_subject(replay, url, verdict):
    hiking = "Boots and a rucksack for the trail to summit number {}, with a map and a tent. "
    others = {f"{A}/hiking/{n}": page(f"Hike {n}", hiking.format(n) + FILLER[n]) for n in range(4)}
    location, _ = replay(portal(two_subjects() | others), given=TopicSpec(["solar"]))

    def scores():
        with open_crawl(location) as crawl:
            pages = crawl.pages(everything=True)
            return {p.url: p.relevance for p in pages if "/sun/" in p.url or "/food/" in p.url}

    before = scores()
    with Store.open(location) as store:
        steering.mark(store, {store.pages.by_id(urls.identity(A + url)).number: verdict})
    before.pop(A + url, None)
    assert {address: scores()[address] for address in before} == pytest.approx(before, abs=0.02)
    assert kept(location) - under("hiking") == under("sun")


def test_words_of_a_finished_crawl_change_with_no_fetch(replay, cli, site, crawler):
    location, _ = replay(portal(two_subjects()), given=TopicSpec(["solar"]))
    printed = cli("topic", location, "--keywords", "", "--about", "Recipes with garlic").out
    assert "(6 in, 6 out)" in printed and "About: Recipes with garlic" in printed
    assert kept(location) == under("food")
    assert "No word" in cli("topic", location, "--about", "the", code=1).err

    crawler.run(keywords="photovoltaic", about="")
    assert not site.log
    assert {row["url"].removeprefix(A) for row in crawler.fed()} == under("sun")
    assert json.loads(cli("status", location, "--json").out)["keywords"] == ["photovoltaic"]


def test_words_and_a_new_folder_but_no_seeds_asks_for_seeds(crawler):
    assert crawler.run(seeds=None, keywords="x-ray", code=1).startswith("Give seeds")


def gadget(number):
    """Off topic, yet near enough in meaning that a site named for the topic would be kept whole."""
    text = f"{prose('cooking', number, 30)} {WIND * 4}"
    return page(f"Turbine notes {number}", text)


def test_article_whose_url_is_only_a_number_does_not_name_its_site(replay):
    articles = {f"{A}/?p={n}": solar(n) if n <= 3 else gadget(n) for n in range(1, 25)}
    articles[f"{A}/?page_id=99"] = gadget(99)
    location, _ = replay(portal(articles), given=TopicSpec(["solar"]))
    assert kept(location) - {"/"} == {"/?p=1", "/?p=2", "/?p=3"}


def test_later_page_of_the_home_page_does_not_name_its_site(replay):
    articles = {f"{A}/n/{n}": solar(n) if n <= 3 else gadget(n) for n in range(1, 25)}
    links = [(url, f"Another of our stories, number {n}") for n, url in enumerate(articles)]
    pages = portal(articles | {f"{A}/page/2/": page("Solar roof finished", "", links)})
    location, _ = replay(pages, given=TopicSpec(["solar"]))
    assert kept(location) - {"/"} == {"/n/1", "/n/2", "/n/3"}
