import json

import pytest
from hypothesis import given
from hypothesis import strategies as st

from topic_crawler import urls

BASE = "http://a.test/dir/page"


def test_every_http_case_of_the_whatwg_suite(vectors):
    """The crawler drops fragments, and takes every other scheme for no URL."""
    cases = [
        c
        for c in json.loads((vectors / "urltestdata.json").read_text("utf-8"))
        if isinstance(c, dict)
    ]
    wrong = []
    for case in cases:
        is_web = case.get("protocol") in ("http:", "https:")
        if urls.resolve(case["input"], case["base"], with_login=True) != (
            case["href"].partition("#")[0] if is_web else None
        ):
            wrong.append(case["input"])
        elif is_web and urls.host(case["href"]) != case["host"]:
            wrong.append(case["href"])
    assert len(cases) > 800
    assert wrong == []


@pytest.mark.parametrize(
    ("href", "expected"),
    [
        ("\n  /x\n", "http://a.test/x"),
        ("..\\up\\y", "http://a.test/up/y"),
        ("//例子.test/", "http://xn--fsqu00a.test/"),
        ("http://A_b.test:80", "http://a_b.test/"),
        ("http://[bad", None),
        ("javascript:;", None),
    ],
)
def test_links_resolve_as_in_a_browser(href, expected):
    assert urls.resolve(href, BASE) == expected


def test_query_takes_the_pages_encoding_and_path_stays_utf8():
    assert urls.resolve("/中?q=中文", BASE, "gb18030") == "http://a.test/%E4%B8%AD?q=%D6%D0%CE%C4"


@pytest.mark.parametrize(
    ("one", "other", "same"),
    [
        ("/s?b=2&a=1", "/s?a=1&b=2", True),
        ("/%7euser", "/~user", True),
        ("/a?p=1&utm_source=x", "/a;jsessionid=AB?p=1", True),
        ("/a%2Fb", "/a/b", False),
        ("/s?a=1&a=2", "/s?a=2&a=1", False),
        ("/s?q=%D0%C2", "/s?q=%C5%A9", False),
        ("/p/100%25", "/p/100%", False),
    ],
)
def test_keys_merge_spellings_of_one_page_only(one, other, same):
    assert (urls.key("http://a.test" + one) == urls.key("https://a.test" + other)) is same


@given(st.text() | st.text("ab/?&=%25;.:@#\\ 中"), st.sampled_from(["utf-8", "gb18030", "cp1252"]))
def test_any_link_gives_no_url_or_a_stable_one_with_a_key(href, encoding):
    if url := urls.resolve(href, BASE, encoding):
        assert url.isascii()
        assert urls.resolve(url) == url
        assert urls.key(url).startswith(urls.host(url))
        assert urls.key(url + ("&" if "?" in url else "?") + "utm_medium=x") == urls.key(url)


@pytest.mark.parametrize(
    "name",
    [
        "localhost",
        "a.localhost.",
        "127.0.0.2",
        "10.0.0.1",
        "192.168.1.1",
        "169.254.0.1",
        "0.0.0.0",
        "100.64.0.1",
        "::1",
        "fe80::1",
        "fc00::1",
        "::ffff:7f00:1",
        "64:ff9b::a00:1",
        "224.0.0.1",
    ],
)
def test_private_addresses(name):
    assert urls.is_private(name)


def test_public_names_and_disguised_private_ones():
    assert not any(
        map(urls.is_private, ["example.org", "notlocal.host", "8.8.8.8", "2606:4700::1"])
    )
    assert all(map(urls.is_private, ["intranet", "wiki.", "db.corp.internal", "printer.local"]))
    assert urls.is_private(urls.host(urls.resolve("http://0x7f.1/")))
