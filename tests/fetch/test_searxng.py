"""Seeds from a scripted SearXNG."""

import json
from urllib.parse import parse_qs, urlsplit

import pytest

from tests.sites import Reply, Site, cooking, prose, redirect, solar
from topic_crawler.inputs.seeds import parse_urls


def result(name, subject):
    return {
        "url": f"http://{name}.test/",
        "title": f"On {subject}, part\n{name}",
        "content": prose(subject, name, 25),
    }


@pytest.fixture
def engine():
    with Site() as server:
        server.queries = []

        def answer(handler):
            asked = {
                name: value for name, (value,) in parse_qs(urlsplit(handler.url).query).items()
            }
            assert asked["format"] == "json" and urlsplit(handler.url).path == "/search"
            server.queries.append((asked["q"], int(asked["pageno"])))
            pages = [[result("late", "solar")]]
            if asked["q"] == "solar photovoltaic":
                odd = [
                    {"url": "javascript:x"},
                    None,
                    result("x", "solar") | {"url": f"{server.address}/admin"},
                ]
                pages = [
                    [result("a", "solar"), result("food", "cooking"), *odd],
                    [result("b", "solar")],
                ]
            return json.dumps({"results": pages[min(int(asked["pageno"]), len(pages)) - 1]})

        server.otherwise = answer
        yield server


def test_crawl_finds_its_seeds_and_searches_again_with_learnt_words(site, crawler, engine):
    site.pages = {f"http://{name}.test/": solar(name) for name in ("a", "b", "late")}
    site.pages["http://food.test/"] = cooking(1)
    crawler.run(
        seeds=None,
        keywords="solar,photovoltaic",
        search_engine=engine.address,
        headers="Cookie: a=1",
    )
    assert {row["url"] for row in crawler.fed()} == site.pages.keys() - {"http://food.test/"}
    assert engine.queries[:3] == [("solar photovoltaic", number) for number in (1, 2, 3)]
    assert engine.queries[3][0].split()[1] in prose("solar", "a") + prose("solar", "b")
    assert not any(
        "Cookie" in seen.headers or "admin" in seen.url for seen in site.log + engine.log
    )
    crawler.run(seeds=None)
    assert len(set(engine.queries)) == len(engine.queries)


def test_command_prints_a_judged_seed_file(cli, engine):
    printed = cli(
        "seeds", "--search-engine", engine.address, "--keywords", "solar,photovoltaic", "--delay", 0
    ).out
    found, bad = parse_urls(printed)
    assert set(found) == {"http://a.test/", "http://b.test/", f"{engine.address}/admin"} and not bad
    assert printed.splitlines()[-1].startswith("# http://food.test/  # 0.")


@pytest.mark.parametrize(
    ("reply", "cause"),
    [
        (Reply(status=403), "search.formats"),
        (Reply(status=429), "server.limiter"),
        (Reply("<html>"), "does not answer as SearXNG does"),
        (Reply('{"results": 3}', 500), "status 500"),
        (redirect("https://b.test/search?q=x"), "moved to https://b.test/search"),
        (lambda _: None, "Cannot reach"),
    ],
)
def test_each_refusal_is_one_sentence(cli, engine, reply, cause):
    engine.otherwise = reply
    assert cause in cli("seeds", "--search-engine", engine.address, "--about", "Bees", code=1).err


def test_crawl_with_no_other_start_fails_with_the_refusal(crawler, engine):
    engine.otherwise = Reply(status=403)
    assert "JSON switched off" in crawler.run(
        seeds=None, keywords="bees", search_engine=engine.address, code=1
    )


def test_a_query_that_the_engines_failed_is_sent_again(site, crawler, engine):
    site.pages, working = {"http://a.test/": solar("a")}, engine.otherwise
    engine.otherwise = json.dumps({"results": [], "unresponsive_engines": [["bing", "timeout"]]})
    arguments = {"seeds": None, "keywords": "solar,photovoltaic", "search_engine": engine.address}
    assert "bing: timeout" in crawler.run(code=1, **arguments)
    engine.otherwise = working
    crawler.run(**arguments)
    assert engine.queries[0] == ("solar photovoltaic", 1) and crawler.fed()
