"""Crawling by sections: lists as hubs, patterns that yield nothing, and topics as they are meant."""

import json
import random
import re

import numpy as np
import pytest

from tests.running import json_lines
from tests.sites import FILLER, Reply, cooking, page, prose, solar
from topic_crawler import open_crawl
from topic_crawler.crawl import steering
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Link
from topic_crawler.inputs.job import check_words
from topic_crawler.model import link_evidence
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.store import Store

A = "http://a.test"
SOLAR = TopicSpec(["solar", "photovoltaic"])
PER_PAGE = 10


def headline(number):
    return f"The {FILLER[number % 37]} and the {FILLER[number * 7 % 31]}, part {number}"


def listing(path, name, numbers, menu):
    """A list over as many pages as it needs. Its entries' titles say nothing of the topic."""
    pages = {}
    for start in range(0, len(numbers), PER_PAGE):
        at = start // PER_PAGE + 1
        entries = "".join(
            f"<div class=entry><h2><a href=/post/n{n}/>{headline(n)}</a></h2><p>{prose('cooking', -n, 20)}</div>"
            for n in numbers[start : start + PER_PAGE]
        )
        pager = f"<a href={path}page/{at + 1}/>Older</a>" * (start + PER_PAGE < len(numbers))
        pages[A + path + f"page/{at}/" * (at > 1)] = (
            f"<title>{name}</title>{menu}<main><h1>{name}</h1>{entries}</main><div class=pager>{pager}</div>"
        )
    return pages


def blog(sections, texts, size=200, extra=""):
    """`sections` gives the posts of each category. Every post is also in a month's archive."""
    months = {f"/2020/{month}/": range(month - 1, size, 10) for month in range(1, 11)}
    links = [(f"/category/{name.lower()}/", name) for name in sections]
    links += [(path, f"Month {path[6:-1]}") for path in months]
    menu = (
        "<nav><ul>"
        + "".join(f"<li><a href={url}>{name}</a>" for url, name in links)
        + "</ul></nav>"
    )
    pages = listing("/", "A blog", range(size), menu)
    for name, numbers in sections.items():
        pages |= listing(f"/category/{name.lower()}/", name, numbers, menu)
    for path, numbers in months.items():
        pages |= listing(path, f"Archive of {path}", numbers, menu)
    for n in range(size):
        article = (
            f"<article><h1>{headline(n)}</h1><div class=text><p>{texts(n)}</p></div></article>"
        )
        pages[f"{A}/post/n{n}/"] = f"<title>{headline(n)}</title>{menu}{article}{extra.format(n)}"
    return pages


def sunny_if(numbers):
    return lambda n: prose("solar" if n in numbers else "cooking", n)


def posts(order):
    return [int(url.split("/n")[-1][:-1]) for url in order if "/post/" in url]


def kept(location):
    with open_crawl(location) as crawl:
        return set(posts(found.url for found in crawl.pages()))


SUNNY = range(60, 200, 4)
OTHERS = [n for n in range(200) if n not in SUNNY]


@pytest.mark.usefixtures("one_at_a_time")
def test_the_category_named_after_the_topic_is_drained_before_the_archives(replay, cli):
    pages = blog({"Recipes": OTHERS, "Solar": SUNNY}, sunny_if(SUNNY))
    location, order = replay(pages, given=SOLAR, max_pages=45)
    assert set(SUNNY) <= set(posts(order))
    assert not [url for url in order[:40] if "/2020/" in url]
    told = json.loads(cli("status", location, f"{A}/category/solar/page/3/", "--json").out)
    assert max(told["signals"], key=told["signals"].get) == "hits"


def test_a_post_inherits_its_verdict_from_its_list_and_the_list_is_not_judged_by_its_quotes(
    replay, cli, tmp_path
):
    vague = SUNNY[2::6]

    def text(n):
        return (
            f"{prose('solar', n, 25)} {prose('cooking', n, 65)}"
            if n in vague
            else sunny_if(SUNNY)(n)
        )

    pages = blog({"Recipes": OTHERS, "Solar": SUNNY}, text)
    location, _ = replay(pages, given=SOLAR, max_pages=70)
    assert kept(location) == set(SUNNY)
    told = json.loads(cli("status", location, f"{A}/category/solar/page/2/", "--json").out)
    assert told["page"]["relevant"] and told["reason"] == "list page"

    def relevance(crawl):
        rows = json_lines(cli("export", crawl, "--all").out)
        return [row["relevance"] for row in rows if set(posts([row["url"]])) & set(vague)]

    alone, _ = replay(pages, given=SOLAR, max_pages=120, without="hits", location=tmp_path / "b")
    assert np.mean(relevance(alone)) < np.mean(relevance(location)) - 0.1


def test_a_posts_own_category_links_and_breadcrumbs_count(replay, cli, tmp_path):
    def filed(name):
        text = f"Solar. {prose('solar', name, 25)} {prose('cooking', name, 65)}"
        return f"<title>A day</title><div class=crumbs><a href=/>Home</a> > <a href=/{name}/>{name}</a></div><p>{text}</p>"

    assert parse(f"{A}/x", filed("Solar").encode()).labels.split() == ["Home", "Solar"]
    pages = {f"{A}/a": filed("Solar"), f"{A}/b": filed("Solar").replace("Solar<", "Misc<")}
    relevance = {}
    for url in ("a", "b"):
        alone = {f"{A}/{n}": cooking(n) for n in range(8)} | {f"{A}/x": pages[f"{A}/{url}"]}
        crawl, _ = replay(
            alone | {f"{A}/": page("Home", links=list(alone))}, given=SOLAR, location=tmp_path / url
        )
        relevance[url] = json.loads(cli("status", crawl, f"{A}/x", "--json").out)["page"][
            "relevance"
        ]
    assert relevance["a"] > relevance["b"] + 0.02


def test_the_word_that_labels_every_list_names_none(replay):
    pages = blog({"Recipes": OTHERS, "Solar": SUNNY}, sunny_if(SUNNY))
    pages = {
        url: re.sub("<(title|h1)>Recipes", r"<\1>Panel: Recipes", html)
        for url, html in pages.items()
    }
    seeds = [f"{A}/category/recipes/", f"{A}/category/solar/"]
    _, order = replay(pages, seeds, TopicSpec(["solar", "panel"]), max_pages=30)
    assert set(posts(order)[:20]) <= set(SUNNY)


def test_a_large_section_does_not_starve_another(replay):
    large, small = range(0, 300, 2), range(101, 121, 2)
    pages = blog({"Solar": large, "Photovoltaic": small}, sunny_if({*large, *small}), size=300)
    _, order = replay(pages, given=SOLAR, max_pages=100)
    assert set(small) <= set(posts(order))


def test_a_pattern_that_always_fails_costs_a_handful_of_requests(site, crawler):
    site.pages = blog(
        {"Solar": range(60)}, sunny_if(range(60)), 60, "<iframe src=/like.php?id={}></iframe>"
    )
    crawler.run(keywords="solar", max_pages=0)
    assert 4 <= len(site.fetched(f"{A}/like.php")) <= 15
    assert len(posts(site.fetched())) == 60


def test_a_few_dead_links_do_not_end_a_pattern_that_has_yielded(replay):
    pages = {f"{A}/p/{n}": solar(n) for n in range(60) if not 30 <= n < 36}
    home = {f"{A}/": solar("home", [f"/p/{n}" for n in range(60)])}
    with open_crawl(replay(pages | home, strategy="bfs")[0]) as crawl:
        assert pages.keys() <= {found.url for found in crawl.pages(everything=True)}


def test_a_pattern_that_yields_after_all_gets_its_urls_back(replay, cli):
    pages = {f"{A}/p/{n}": solar(n) for n in range(5, 20)}
    home = {f"{A}/": solar("home", [f"/p/{n}" for n in range(20)])}
    assert len(json_lines(cli("export", replay(pages | home, strategy="bfs")[0]).out)) == 16


def test_filters_that_all_show_one_page_stop_near_the_trap_budget_though_they_wait(replay, cli):
    filters = [f"/shop?colour={n // 20}&size={n % 20}" for n in range(400)]
    pages = {A + path: solar("shop") for path in filters} | {f"{A}/": solar(0, filters)}
    location, _ = replay(pages, max_pages=0, trap_budget=20)
    assert 20 <= json.loads(cli("status", location, "--json").out)["pages"] <= 30


def test_a_calendar_whose_months_and_days_lead_to_each_other_stops(replay, cli):
    months = {f"{A}/month/{n}": page(f"Month {n}", "", [f"/day?d={n}"]) for n in range(200)}
    days = {f"{A}/day?d={n}": page(f"Day {n}", "", [f"/month/{n + 1}"]) for n in range(200)}
    home = {f"{A}/": solar(0, ["/month/0"])}
    location, _ = replay(months | days | home, max_pages=0, trap_budget=10)
    assert 10 <= json.loads(cli("status", location, "--json").out)["pages"] <= 30


def described(url, anchor, parent, relevance):
    describe = link_evidence.LinkDescriber(Numberer(Segmenter()))
    record = describe(url, "en", [Link(f"{A}/list/2", anchor)])
    link_evidence.credit(
        record,
        parent,
        link_evidence.unpack([b""]),
        relevance=relevance,
        relevant=True,
        siblings=0,
        no_novelty=False,
    )
    return record


def test_a_pager_link_keeps_its_mark_when_it_gains_parents():
    record = described(f"{A}/list/1", "Next", 1, 0.6)
    for parent in range(2, 12):
        link_evidence.merge(
            record, described(f"{A}/other", f"the list, {FILLER[parent]}", parent, 0.9)
        )
    assert record["parents"][record["roles"] == link_evidence.NEXT_PAGE].tolist() == [1]


@pytest.mark.parametrize(
    "markup, target",
    [
        ('<embed src="/r.pdf">', "/r.pdf"),
        ('<object data="/get?id=1" type="application/pdf"></object>', "/get?id=1"),
        ('<iframe src="/viewer.html?file=%2Ffiles%2Fr.pdf"></iframe>', "/files/r.pdf"),
        (
            '<select onchange="go(this)"><option value="index_2.html">2<option value=3>3</select>',
            "/index_2.html",
        ),
        ("""<script>document.write('<a href="/n1.html">First notice</a>')</script>""", "/n1.html"),
        (
            '<script type=text/xml><![CDATA[<li><a href="/n2.html">A notice</a></li>]]></script>',
            "/n2.html",
        ),
    ],
)
def test_links_that_are_no_anchors_are_followed(markup, target):
    found = parse(f"{A}/", f"{solar(1)}{markup}".encode())
    assert [link.url for link in found.links if "viewer" not in link.url] == [A + target]


def test_links_in_served_markdown_are_followed():
    found = parse(f"{A}/", b"# Hives\n\nSee [queens](/queens).", {"content-type": "text/markdown"})
    assert (found.title, [link.url for link in found.links]) == ("Hives", [f"{A}/queens"])


def test_a_pager_that_a_script_writes_is_told_of_and_followed_with_render(site, crawler, chromium):
    entries = [(f"/n{n}.html", f"Solar panel notice number {n} of the year") for n in range(12)]
    script = "<script src=/p.js></script><script>createPageHTML(2, 0)</script>"
    writer = (
        "function createPageHTML(n) { document.write('<a href=index_' + n + '.html>Next</a>') }"
    )
    site.pages = {
        f"{A}/": page("Notices", "", entries) + script,
        f"{A}/p.js": Reply(writer, headers={"Content-Type": "text/javascript"}),
        f"{A}/index_2.html": solar(2),
    } | {A + path: solar(path) for path, _ in entries}
    assert "render=true" in crawler.run(keywords="solar")
    assert f"{A}/index_2.html" not in crawler.pages()
    crawler.location += "-rendered"
    crawler.run(keywords="solar", render="true")
    assert f"{A}/index_2.html" in crawler.pages()


@pytest.mark.parametrize(
    "about, wanted, unwanted",
    [
        ("Materials science", "materials science", ""),
        (
            "Charities, not-for-profit groups and fundraising",
            "charities profit groups fundraising",
            "",
        ),
        ("网络故障排除方法和诊断工具", "网络 故障 排除 方法 诊断 工具", ""),
        ("How to back up a database", "backup database", ""),
        ("Pages on web design, not only colours", "web design colours", ""),
        ("我想找信息安全方面的文章，不要广告", "信息 安全", "广告"),
    ],
)
def test_a_sentence_keeps_its_meaning(about, wanted, unwanted):
    topic = TopicSpec(about=about)
    assert topic.terms(Segmenter()) == wanted.split()
    assert topic.unwanted_terms(Segmenter()) == unwanted.split()


def test_the_crawl_prints_how_it_read_the_sentence(site, crawler):
    site.pages = {f"{A}/": solar(0)}
    said = crawler.run(about="Articles on solar panels, but not wind")
    assert "Read as: solar, panels; but not wind" in said


def test_unwanted_words_only_lower_a_page_that_is_on_topic(replay):
    def text(n):
        return (
            f"{prose('solar', n)} " + "The wind has a part in it. " * 3
            if n < 12
            else prose("cooking", n)
        )

    pages = {f"{A}/post/n{n}/": page(f"Day {n}", text(n)) for n in range(24)}
    location, _ = replay(pages, list(pages), TopicSpec(["solar", "photovoltaic"], not_about="wind"))
    assert len(kept(location)) >= 10 and max(kept(location)) < 12


def test_a_changed_topic_crawls_as_well_as_a_fresh_one(replay, tmp_path):
    sunny, tasty = range(0, 300, 3), range(1, 300, 3)

    def text(n):
        return (
            sunny_if(sunny)(n) if n % 3 < 2 else " ".join(FILLER[n * k % 37] for k in range(1, 60))
        )

    pages = blog({"Solar": sunny, "Recipes": tasty, "Misc": range(2, 300, 3)}, text, size=300)
    recipes = TopicSpec(["recipe", "garlic"])
    replay(pages, given=SOLAR, max_pages=60)
    _, changed = replay(pages, given=recipes, max_pages=100)
    _, fresh = replay(pages, given=recipes, max_pages=40, location=tmp_path / "fresh")
    found = [len(set(posts(order)) & set(tasty)) for order in (changed, fresh)]
    assert found[0] >= found[1] - 2 and found[1] >= 25


def test_a_topic_of_stop_words_or_of_nothing_is_refused(demo_crawl):
    with pytest.raises(CrawlError, match="stop words"):
        check_words(TopicSpec(["的", "了"]))
    with Store.open(demo_crawl) as store, pytest.raises(CrawlError, match="empty"):
        steering.change_topic(store, steering.TopicEdit([], "", ""))


def test_the_demos_topic_has_no_word_of_its_recipes(demo_crawl, cli):
    kitchen = {"红烧肉", "饺子", "鲈鱼", "soup", "pasta", "sorbet", "bread"}
    words = json.loads(cli("status", demo_crawl, "--json").out)["topic"]
    assert "solar" in words and not kitchen & set(words)


def test_filters_of_an_off_topic_list_stop_once_they_lead_to_nothing_new(replay):
    def filtered(number):
        entries = "".join(
            f"<div class=entry><h2><a href=/post/n{n}/>{headline(n)}</a></h2></div>"
            for n in random.Random(number).sample(range(20), 12)
        )
        more = "".join(f"<a href=/shop/f{number + step}.html>Filter</a> " for step in (1, 2))
        return f"<title>Shop</title><nav>{more}</nav><main>{entries}</main>"

    pages = {f"{A}/shop/f{n}.html": filtered(n) for n in range(200)}
    pages |= {f"{A}/post/n{n}/": cooking(n) for n in range(20)}
    _, order = replay(pages | {f"{A}/": solar(0, ["/shop/f0.html"])}, given=SOLAR)
    assert sum("/post/" in url for url in order) == 20
    assert sum("/shop/" in url for url in order) < 70
