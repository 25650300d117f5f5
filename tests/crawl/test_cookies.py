"""Gates, a browser's cookie file, and sites that choose a language."""

import time
from pathlib import Path

import pytest

from tests.running import json_lines
from tests.sites import Reply, page, redirect, solar
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.cookies import read_cookies

LOGIN = page("Sign in", "Members only.") + "<form><input type=password></form>"
AGE = page("Welcome", "You must be 18 or over to go on.") + "<button>Enter</button>"
CONSENT = page("Privacy", "We use cookies, and so do our partners.") + "<button>Accept</button>"


def line(domain, name="pass", expires=0, secure="FALSE", path="/"):
    return f"{domain}\tTRUE\t{path}\t{secure}\t{expires}\t{name}\ts3cret\n"


def behind(gate, number):
    return lambda asked: solar(number) if "pass=" in asked.headers.get("Cookie", "") else gate


@pytest.mark.parametrize(
    ("gate", "name"),
    [(redirect("/login"), "a login"), (AGE, "an age check"), (CONSENT, "a consent wall")],
)
def test_a_gate_is_named_once_and_its_pages_come_with_a_cookie(site, crawler, cli, gate, name):
    gated = {f"http://a.test/{n}": behind(gate, n) for n in range(2)}
    home = solar("home", [*gated, ("/login", "Sign in"), "http://bank.test/"])
    site.pages = gated | {"http://a.test/": home, "http://a.test/login": LOGIN}
    said = crawler.run(seeds="http://a.test/", keywords="solar", threshold=0)
    assert said.count("behind") == 1 and f"a.test has 2 pages behind {name}." in said
    assert [row["url"] for row in json_lines(cli("export", crawler.location).out)] == [
        "http://a.test/"
    ]

    (jar := crawler.folder / "cookies.txt").write_text(line(".a.test") + line(".bank.test"))
    cli("retry", crawler.location)
    crawler.run(cookies=jar)
    assert {row["url"] for row in json_lines(cli("export", crawler.location).out)} > set(gated)
    assert not any("Cookie" in seen.headers for seen in site.log if "bank" in seen.url)
    stored = (path.read_bytes() for path in Path(crawler.location).rglob("*") if path.is_file())
    assert not any(b"s3cret" in content for content in stored)


def test_a_later_run_reads_the_file_again_and_is_refused_once_the_cookies_have_gone(site, crawler):
    site.pages = {"http://a.test/": behind(LOGIN, 1)}
    (jar := crawler.folder / "cookies.txt").write_text(line("a.test"))
    crawler.run(seeds="http://a.test/", keywords="solar", cookies=jar)
    assert "1 unchanged" in crawler.run(refresh=5, revisit="0.1s")
    jar.write_text(line("a.test", expires=int(time.time()) - 5))
    assert "export them again" in crawler.run(refresh=5, code=1)


def test_a_cookie_goes_only_where_a_browser_would_send_it(tmp_path):
    lines = line("#HttpOnly_.a.test", "all"), line("a.test", "safe", secure="TRUE", path="/in")
    (jar := tmp_path / "jar.txt").write_text("# Cookies\n\n" + "".join(lines), "utf-16")

    def sent(url):
        return [c.pair.partition("=")[0] for c in read_cookies(str(jar)) if c.is_for(url)]

    assert sent("https://www.a.test/in/x") == ["all", "safe"]
    assert sent("http://a.test/in") == sent("https://a.test/inner") == ["all"]
    assert sent("https://notta.test/") == []
    jar.write_text('[{"name": "pass", "value": "s3cret"}]')
    with pytest.raises(CrawlError, match=r"Line 1 of .* is no cookie") as error:
        read_cookies(str(jar))
    assert "s3cret" not in str(error.value)


def test_the_wanted_language_is_asked_for_and_no_switch_changes_it(site, crawler):
    switch = Reply(solar("en", ["/next"]), headers={"Set-Cookie": "lang=en"})
    home = Reply(solar("home", ["/?lang=en"]), headers={"Set-Cookie": "visit=7"})
    site.pages = {"http://a.test/": home, "http://a.test/?lang=en": switch}
    crawler.run(seeds="http://a.test/", keywords="solar", languages="de")
    (last,) = (seen.headers for seen in site.log if seen.url.endswith("/next"))
    assert last["Accept-Language"].startswith("de,") and last["Cookie"] == "visit=7"
