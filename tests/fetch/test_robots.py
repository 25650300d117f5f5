import ast
import re
from urllib.parse import quote

import pytest

from topic_crawler.fetch.robots import Robots

_STRINGS = r'((?:"(?:[^"\\]|\\.)*"\s*)+)'
# The cases that the suite calls standard but RFC 9309 does not ask for, and why.
EXCEPTIONS = {
    ("non-ascii-paths", "http://foo.bar/foo/bar/baz", "FooBot"): (
        "It wants %62%61%7A not to match baz; the table in section 2.2.2 says that it does."
    ),
}


def _bytes(literals):
    parts = re.findall(r'"(?:[^"\\]|\\.)*"', literals)
    return b"".join(
        ast.literal_eval(part.encode().decode("latin-1")).encode("latin-1") for part in parts
    )


def cases(folder):
    for path in sorted(folder.glob("*.textproto")):
        text = re.sub(r"(?m)^\s*#.*", "", path.read_text("utf-8"))
        for group in text.split("robotstxt:")[1:]:
            body = _bytes(re.match(rf"\s*{_STRINGS}", group)[1])
            for case in group.split("testurl:")[1:]:
                url, agent = (
                    _bytes(found).decode()
                    for found in re.match(rf"\s*{_STRINGS}useragent:\s*{_STRINGS}", case).groups()
                )
                if "GOOGLE_SPECIFIC" not in case:
                    yield path.stem, body, url, agent, "expected_outcome: ALLOWED" in case


def test_standard_cases_of_the_robots_suite(vectors):
    found = list(cases(vectors / "robots"))
    wrong = {
        (name, url, agent)
        for name, body, url, agent, allowed in found
        if Robots("http://a.test/", body, agent).allows(url) != allowed
    }
    assert len(found) > 100
    assert wrong == EXCEPTIONS.keys()


def test_group_is_chosen_by_the_whole_product_name():
    body = b"User-agent: crawler\nDisallow: /a\n\nUser-agent: *\nDisallow: /b\nCrawl-delay: 3"
    rules = Robots("http://a.test/", body, "Mozilla/5.0 (compatible; topic-crawler/1)")
    assert (rules.allows("http://a.test/a"), rules.allows("http://a.test/b"), rules.delay) == (
        True,
        False,
        3,
    )


@pytest.mark.parametrize("in_url", ["gbk", "utf-8"])
def test_rule_in_gbk_forbids_its_own_path_alone(in_url):
    rules = Robots("http://a.test/", "User-agent: *\nDisallow: /管理/".encode("gbk"), "x")
    assert not rules.allows(f"http://a.test/{quote('管理', encoding=in_url)}/1")
    assert rules.allows(f"http://a.test/{quote('新闻', encoding=in_url)}/1")
