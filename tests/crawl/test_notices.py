"""Short pages, notices and gates are told apart by what their hosts do, in any language."""

from urllib.parse import urlsplit

import pytest

from tests.running import json_lines
from tests.sites import Reply, in_turn, page, prose, redirect, solar, tree

A = "http://a.test"
SHORT_PAGES = [
    page("Scheduled maintenance", "Scheduled maintenance keeps a panel clean. Wash it in March."),
    page("Proof of work", "Proof of work shows that effort was spent, often of solar power."),
    page("安全验证", "逆变器出厂前要通过安全验证。"),
    page("Page not found", "What to do when the inverter's manual says: page not found."),
]


def test_short_pages_are_stored_whatever_their_words(site, crawler):
    notes = {f"{A}/{number}": html for number, html in enumerate(SHORT_PAGES)}
    site.pages = notes | {f"{A}/": solar(0, list(notes))}
    assert "Paused" not in crawler.run()
    assert crawler.pages().keys() == site.pages.keys()
    assert len([url for url in site.fetched() if url not in site.pages]) <= 3


@pytest.mark.parametrize(
    "notice",
    [
        lambda handler: page("Fehler", f"Die Seite {urlsplit(handler.url).path} gibt es nicht."),
        lambda handler: page("エラー", "お探しのページは見つかりませんでした。", ["/", "/next"]),
        lambda handler: (
            page("Oups", "Page introuvable.") if "oups" in handler.url else redirect("/oups")
        ),
    ],
    ids=["quotes its URL", "has links", "by a redirect"],
)
def test_a_notice_that_a_url_that_cannot_exist_also_gives_is_no_page(site, crawler, notice):
    site.pages = {f"{A}/": solar(0, ["/1", "/dead"]), f"{A}/1": solar(1)}
    site.pages[f"{A}/robots.txt"], site.otherwise = Reply(status=404), notice
    crawler.run()
    assert crawler.pages().keys() == {f"{A}/", f"{A}/1"}
    assert crawler.reason(f"{A}/dead") == "soft 404"


def test_notice_that_only_one_url_shows_for_a_moment_is_not_stored(site, crawler):
    brief = in_turn(page("Tut uns leid", "Gleich geht es weiter."), solar(1, ["/2"]))
    site.pages = {f"{A}/": solar(0, ["/1"]), f"{A}/1": brief, f"{A}/2": solar(2)}
    crawler.run()
    assert [row["title"] for row in crawler.fed()] == ["Solar 0", "Solar 1", "Solar 2"]


def test_a_notice_at_many_urls_is_no_page_until_the_page_is_there(site, crawler, cli):
    dead = {f"{A}/view?id={n}": page("Fehler", "Kein solcher Artikel.") for n in range(4)}
    site.pages = dead | {f"{A}/": solar(0, list(dead))}
    crawler.run(delay=0.01, threshold=0)
    exported = json_lines(cli("export", crawler.location, "--all").out)
    assert [row["url"] for row in exported] == [row["url"] for row in crawler.fed()] == [f"{A}/"]
    assert {crawler.reason(url) for url in dead} == {"soft 404"}
    site.pages |= {url: solar(url) for url in dead}
    cli("retry", crawler.location)
    crawler.run()
    assert {row["url"] for row in crawler.fed()} == site.pages.keys()


def test_a_host_that_closes_in_mid_crawl_is_paused_and_no_notice_is_kept(site, crawler):
    pages, closed = tree(40), page("Suljettu", "Sivusto on suljettu. Yritä myöhemmin uudelleen.")
    site.otherwise = lambda h: closed if len(site.log) > 10 else pages.get(h.url, Reply(status=404))
    assert "is paused" in crawler.run(delay=0.01, max_wait=0, code=3)
    site.pages = pages
    crawler.run(max_wait=30)
    assert {
        url: "Suljettu" in page.title for url, page in crawler.pages().items()
    } == dict.fromkeys(pages, False)


@pytest.mark.parametrize(
    "answer",
    [
        redirect("/consent?from=1"),
        page("Your privacy", f"We use cookies. {prose('cooking', 'consent', 120)}"),
        Reply(),
    ],
    ids=["redirect", "in place", "empty"],
)
def test_a_wall_before_the_articles_but_not_the_home_page_loses_nothing(
    replay, site, crawler, answer
):
    replay(pages := tree(6), revisit=0.001)
    before = crawler.pages()
    site.pages = {f"{A}/": pages[f"{A}/"]} | dict.fromkeys(list(pages)[1:], answer)
    assert "0 changed, 0 gone" in crawler.run(refresh=10, retries=0, max_wait=30)
    assert {url: (page.text, page.gone) for url, page in crawler.pages().items()} == {
        url: (page.text, False) for url, page in before.items()
    }


@pytest.mark.parametrize("way", ["refresh", "link", "retry", "add"])
def test_a_page_that_was_away_comes_back(replay, site, crawler, cli, way):
    replay(pages := tree(5), revisit=0.001)
    away = f"{A}/3"
    site.pages = pages | {away: in_turn(Reply(status=404), pages[away])}
    assert "1 gone" in crawler.run(refresh=10, revisit=0.001 if way == "refresh" else "1d")
    if way == "link":
        site.pages[f"{A}/new"] = solar("new", [away])
        cli("add", crawler.location, f"{A}/new")
    elif way != "refresh":
        cli(way, crawler.location, *[away] * (way == "add"))
    crawler.run(refresh=10 if way == "refresh" else None)
    assert not crawler.pages()[away].gone and away in {row["url"] for row in crawler.fed()}


def test_a_last_modified_in_the_future_hides_no_edit(site, crawler):
    def dated(html):
        headers = {"Last-Modified": "Sat, 16 Nov 2041 19:11:00 GMT"}
        return lambda h: (
            Reply(status=304) if h.headers["If-Modified-Since"] else Reply(html, headers=headers)
        )

    site.pages[f"{A}/"] = dated(solar(0))
    crawler.run(revisit=0.001)
    site.pages[f"{A}/"] = dated(page("Solar 0", f"{prose('solar', 0)} Zeppelin."))
    assert "1 changed" in crawler.run(refresh=1)
