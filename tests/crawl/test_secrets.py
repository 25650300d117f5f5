"""Passwords and headers stay with the origin that they were given for, and are never stored."""

import base64
import shutil
from pathlib import Path

import pytest

from tests.running import json_lines, owners_client
from tests.sites import page, prose, redirect, solar
from topic_crawler.arguments import Arguments
from topic_crawler.fetch.headers import RequestHeaders
from topic_crawler.scope import Scope

A, B = "http://a.test", "http://b.test"


def stored_bytes(location):
    return b"".join(path.read_bytes() for path in Path(location).rglob("*") if path.is_file())


def test_a_seeds_password_is_used_for_its_origin_and_never_stored(site, crawler, cli):
    site.pages = {f"{A}/": solar(0, ["/1", f"{B}/"]), f"{A}/1": solar(1), f"{B}/": solar(2)}
    said = crawler.run(seeds="http://anna:hunter%402@a.test/")
    sent = {seen.url: seen.headers.get("Authorization") for seen in site.log}
    basic = f"Basic {base64.b64encode(b'anna:hunter@2').decode()}"
    assert (sent[f"{A}/"], sent[f"{A}/1"], sent[f"{B}/"]) == (basic, basic, None)
    assert "hunter" not in said + crawler.feed.read_text()
    assert b"hunter" not in stored_bytes(crawler.location)
    assert "a password" in crawler.run(seeds=None, refresh=5, code=1)
    assert "never saved" in cli("add", crawler.location, "http://a:b@c.test/", code=1).err


def test_a_released_crawl_stops_showing_its_password(tmp_path, cli):
    archive = Path(__file__).parents[1] / "released/v3/password.tar.gz"
    shutil.unpack_archive(archive, tmp_path, filter="data")
    assert b"hunter2" in stored_bytes(tmp_path)
    exported = cli("export", tmp_path, "--all").out
    assert len(json_lines(exported)) == 6
    client = owners_client(str(tmp_path))
    routes = "/api/search?q=solar", "/feed.atom", "/api/status", "/api/page?url=http://solar.test/"
    assert "hunter2" not in exported + "".join(client.get(route).text for route in routes)


@pytest.mark.parametrize(
    ("seed", "url", "is_sent"),
    [
        ("https://a.test", "https://a.test/x", True),
        ("http://a.test", "https://a.test/x", True),
        ("https://a.test", "http://a.test/x", False),
        ("https://a.test", "https://a.test:8443/x", False),
        ("https://a.test", "https://www.a.test/x", False),
        ("https://a.test", "https://example.test/x", False),
    ],
)
def test_any_header_but_a_harmless_one_goes_to_the_seeds_origins_alone(seed, url, is_sent):
    arguments = Arguments.read({"headers": "X-Auth: 1|Accept-Language: de"})
    scope = Scope(arguments, frozenset({"a.test", "example.test"}), frozenset({seed}))
    sent = RequestHeaders({"X-Session-Id": "2"}, arguments, {}, lambda: scope).for_url(url)
    assert sent["Accept-Language"] == "de"
    assert ("X-Auth" in sent, "X-Session-Id" in sent) == (is_sent, is_sent)


def members_site(stranger):
    def post(number):
        paragraphs = [prose("solar", (number, part), 40) for part in range(6)]

        def answer(handler):
            if handler.headers["Cookie"] == "member=1":
                return page(f"Solar {number}", "</p><p>".join(paragraphs))
            teaser = page(f"Solar {number}", f"{paragraphs[0]}</p><p>Subscribe to read on.")
            return teaser if stranger == "teaser" else redirect(stranger.format(number))

        return answer

    posts = {f"{A}/post/{number}": post(number) for number in range(4)}
    return posts | {f"{A}/": solar(0, list(posts)), f"{A}/login": page("Sign in", "Sign in.")}


@pytest.mark.parametrize("stranger", ["teaser", "/login", "/login?next=/post/{}"])
def test_a_refresh_without_the_cookie_is_refused_and_an_expired_one_loses_nothing(
    site, crawler, stranger
):
    site.pages = members_site(stranger)
    crawler.run(headers="Cookie: member=1", revisit=0.001)
    before, site.log = crawler.pages(), []
    said = crawler.run(refresh=5, code=1)
    assert "header Cookie" in said and "cron" in said and not site.log
    assert "Left as stored: 4 pages" in crawler.run(refresh=5, headers="Cookie: member=old")
    assert {url: page.text for url, page in crawler.pages().items() if not page.gone} == {
        url: page.text for url, page in before.items()
    }


def test_only_the_hosts_that_need_a_secret_are_left_alone_until_it_is_forgotten(site, crawler):
    site.pages = {f"{A}/": solar(0), f"{B}/": solar(1)}
    crawler.run(seeds=f"http://anna:hunter2@a.test/,{B}/", revisit=0.001)
    site.log.clear()
    assert "leaves them alone" in crawler.run(seeds=None, refresh=5, code=3)
    assert site.fetched() == [f"{B}/"]
    crawler.run(seeds=None, refresh=5, forget="secrets")
    assert f"{A}/" in site.fetched()
