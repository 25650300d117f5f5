"""A stored page as the site shows it, and the lists that are too long for one screen."""

import feedparser
import pytest

from tests.forums import ROOT, forum
from tests.running import json_lines, owners_client
from tests.sites import page, prose, solar
from topic_crawler.app.web.guard import Guard
from topic_crawler.app.web.page_view import formatted
from topic_crawler.app.web.routes import create_app
from topic_crawler.extraction.markdown import from_text
from topic_crawler.store.store import Store

A = "http://a.test"


def walk(nodes):
    for node in nodes:
        yield node
        yield from walk(() if isinstance(node, str) else node["children"])


def tagged(nodes, tag):
    return [node for node in walk(nodes) if isinstance(node, dict) and node["tag"] == tag]


def words(nodes):
    return "".join(node for node in walk(nodes) if isinstance(node, str))


def test_formulas_are_typeset_whole_and_prices_are_not():
    text = r"Let $x_i^{*}$ and \(y_j^{*}\) be \(n\) apart. $$\frac{a}{b}$$ Pay $5 or $6."
    shown = formatted(from_text(text), [], "en")
    assert [words([math]) for math in tagged(shown, "math")] == ["xi*", "yj*", "n", "ab"]
    assert len(tagged(shown, "msubsup")) == 2 and words(shown).endswith("Pay $5 or $6.")
    assert not tagged(formatted(from_text("From US$5 to 6$ each"), [], "en"), "math")


@pytest.mark.parametrize("tex", [r"\frac{a}^_", r"\def\aa{\aa\aa}\aa"])
def test_tex_that_cannot_be_typeset_is_shown_as_written(tex):
    assert words(tagged(formatted(f"${tex}$", [], "en"), "code")) == tex


def test_a_formula_brings_no_link_and_no_style():
    shown = formatted(r"$\href{javascript:alert(1)}{x} \style{color:red}{y}$", [], "en")
    attributes = {name for node in walk(shown) if "tag" in node for name in node.get("math", ())}
    assert attributes == {"display", "alttext"}


def test_a_thread_is_shown_as_its_posts(replay):
    location, _ = replay(forum([7, 3, 4, 3]), [f"{ROOT}/"], threshold=0)
    asked = {"url": f"{ROOT}/read?id=11"}
    stored = owners_client(location).get("/api/page", query_string=asked).json["page"]
    sections = tagged(stored["formatted"], "section")
    assert len(sections) == 7
    for section, post in zip(sections, stored["posts"], strict=True):
        assert post["author"] in words([section]) and post["text"][:40] in words([section])


@pytest.mark.parametrize("is_shared", [False, pytest.param(True, marks=pytest.mark.slow)])
def test_a_sites_own_description_is_null_in_every_output(replay, cli, request, is_shared):
    def described(n, words):
        return solar(n, head=f'<meta name=description content="{words}">')

    pages = {f"{A}/{n}": described(n, "The best site") for n in range(4)}
    pages[f"{A}/own"] = described("own", "On this one panel")
    store = request.getfixturevalue("postgres").new_database() if is_shared else None
    location, _ = replay(pages, list(pages), location=store, threshold=0)
    client = owners_client(location)
    hits, news = (client.get(f"/api/{route}").json["hits"] for route in ("search", "new?gone=1"))
    for rows in (hits, news, json_lines(cli("export", location).out)):
        assert [row["description"] for row in rows if row["description"]] == ["On this one panel"]


def test_sections_that_have_only_the_sites_name_are_titled_by_their_breadcrumbs(replay, cli):
    names = "Roofs", "Batteries", "Inverters", "Meters", "Cables"
    pages = {
        f"{A}/part/{n}": "<title>Sun College</title><div class=top><h1>Sun College</h1></div>"
        f"<ul class=a><li><a href=/>Home</a><li><a href=/part/0>Parts</a><li>{name}</ul>"
        f"<div class=b><p>{prose('solar', n)}</p></div>"
        for n, name in enumerate(names)
    }
    location, _ = replay(pages, list(pages), threshold=0)
    assert {row["title"] for row in json_lines(cli("export", location).out)} == set(names)


def test_new_pages_the_feed_and_failures_are_paged_to_their_ends(replay):
    pages = {f"{A}/{n}": solar(n) for n in range(60)}
    missing = [f"{A}/no{n}" for n in range(25)]
    location, _ = replay(pages, [*pages, *missing], threshold=0)
    client = owners_client(location)
    parts = [client.get(f"/api/new?offset={offset}").json for offset in (0, 50)]
    assert {hit["url"] for part in parts for hit in part["hits"]} == pages.keys()
    assert parts[0]["total"] == 60

    first = feedparser.parse(client.get("/feed.atom?lang=en").data)
    links = {link.rel: link.href for link in first.feed.links}
    second = feedparser.parse(client.get(links["next"]).data)
    assert {entry.link for entry in first.entries + second.entries} == pages.keys()
    assert links["last"] == links["next"] and first.feed.id == second.feed.id
    assert "next" not in {link.rel for link in second.feed.links}

    parts = [client.get(f"/api/rows?name=failed&offset={offset}").json for offset in (0, 20)]
    assert [part["has_more"] for part in parts] == [True, False]
    assert {row["url"] for part in parts for row in part["rows"]} >= set(missing)


def test_a_facet_says_how_many_values_it_leaves_out(replay):
    pages = {f"http://h{n}.test/1": solar(n) for n in range(43)}
    client = owners_client(replay(pages, list(pages), threshold=0)[0])
    assert client.get("/api/search").json["unlisted"] == {"site": 3}
    assert len(client.get("/api/search?all_facets=1").json["facets"]["site"]) == 43


def test_what_has_gone_is_news_to_all_and_what_was_marked_out_to_the_owner(
    site, crawler, cli, tmp_path
):
    site.pages = {f"{A}/": solar(0, ["/1", "/2", "/3"])} | {f"{A}/{n}": solar(n) for n in (1, 2, 3)}
    crawler.run(revisit=0.01)
    del site.pages[f"{A}/1"]
    crawler.run(seeds=None, refresh=0)
    (marks := tmp_path / "marks.csv").write_text(f"{A}/2,0\n")
    cli("mark", crawler.location, marks)

    def left(client):
        hits = client.get("/api/new?gone=1").json["hits"]
        return {hit["url"]: hit["reason"] for hit in hits if hit["change"] == "gone"}

    assert left(create_app(crawler.location, Guard("t")).test_client()) == {f"{A}/1": "gone"}
    assert left(owners_client(crawler.location)) == {f"{A}/1": "gone", f"{A}/2": "off topic"}


def test_the_rate_is_that_of_the_present_run(replay):
    pages = {f"{A}/{n}": solar(n) for n in range(6)}
    with Store.open(replay(pages, list(pages))[0]) as store:
        store.db.run("UPDATE pages SET fetched_at = number + 1000 * (number > 3)")
        assert store.pages.recent_rate(since=1000) == 1


def test_a_missing_page_says_so_in_both_languages_and_a_preflight_passes(replay):
    client = owners_client(replay({f"{A}/": page("Sun", "Sun")})[0], origins=("https://ours.test",))
    assert client.get("/nowhere").text == "There is no such page.\n没有这个页面。"
    asked = {"Origin": "https://ours.test", "Access-Control-Request-Headers": "content-type"}
    allowed = client.options("/api/search", headers=asked).headers
    assert allowed["Access-Control-Allow-Headers"] == "Content-Type"
