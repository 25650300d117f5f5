"""The whole crawl, against real servers."""

import os
import pty
import subprocess
import sys

import pytest

from tests.running import ROOT, environment
from tests.sites import Reply, cooking, page, prose, redirect, solar, tree

FIELDS = {
    "url",
    "title",
    "text",
    "lang",
    "relevance",
    "relevant",
    "depth",
    "fetched_at",
    "duplicate_of",
}


def test_fetch_order_follows_the_scores(site, crawler):
    links = [(f"/off{n}", "garlic butter recipe") for n in range(6)]
    links += [(f"/on{n}", "solar panel inverter") for n in range(6)]
    site.pages = {"http://a.test/": solar(0, links)}
    site.pages |= {f"http://a.test/on{n}": solar(n + 1) for n in range(6)}
    site.pages |= {f"http://a.test/off{n}": cooking(n) for n in range(6)}
    said = crawler.run(keywords="solar", delay=0.01)
    assert ["/on" in url for url in site.fetched()[1:]] == [True] * 6 + [False] * 6
    assert {row["url"] for row in crawler.fed()} == {url for url in site.pages if "off" not in url}
    assert all(row.keys() >= FIELDS for row in crawler.fed())
    assert "Topic: " in said and "nothing left to fetch" in said
    assert len(said.splitlines()) < 10


def test_budget_is_exact_over_the_crawls_life_and_failures_do_not_count(site, crawler):
    site.pages = tree(80)
    del site.pages["http://a.test/2"]
    assert "page budget" in crawler.run(max_pages=17)
    assert len(crawler.pages()) == 17
    assert len(site.fetched()) == 18

    crawler.run(max_pages=30)
    assert len(crawler.pages()) == 30
    assert len(site.fetched()) == len(set(site.fetched())) == 31
    fed = sorted(row["url"] for row in crawler.fed())
    assert fed == sorted(url for url, stored in crawler.pages().items() if stored.relevant)

    crawler.run("-o", crawler.feed, max_pages=40)
    fed = sorted(row["url"] for row in crawler.fed())
    assert fed == sorted(url for url, stored in crawler.pages().items() if stored.relevant)


def test_repost_is_dropped_and_redirect_to_a_fetched_page_is_stopped_by_bloom(site, crawler):
    site.pages = {
        "http://a.test/": solar(0, ["/first"]),
        "http://a.test/first": solar(1, ["http://b.test/repost", "/again"]),
        "http://b.test/repost": page(
            "Solar 1 - B", f"By a staff writer. {prose('solar', 1)}", ["/more"]
        ),
        "http://b.test/more": solar(2),
        "http://a.test/again": redirect("/first"),
    }
    said = crawler.run("-O", crawler.feed, "-s", "LOG_LEVEL=INFO")
    assert "'bloom/dropped': 1" in said
    assert site.fetched().count("http://a.test/first") == 1
    assert crawler.reason("http://a.test/again") == "redirect"
    assert crawler.pages()["http://b.test/repost"].duplicate_of == "http://a.test/first"
    assert [row["url"] for row in crawler.fed()] == [
        "http://a.test/",
        "http://a.test/first",
        "http://b.test/more",
    ]


def test_example_urls_teach_the_topic_and_use_no_budget(site, crawler):
    links = [("/bake", "butter dough recipe"), ("/sun", "solar inverter")]
    site.pages = {
        "http://a.test/": page("Portal", "Weather, football, stocks, films and travel.", links),
        "http://a.test/bake": cooking(1),
        "http://a.test/sun": solar(1),
        **{f"http://b.test/{n}": cooking(n + 10) for n in range(3)},
        "http://b.test/no": solar(5),
    }
    positives = ",".join(f"http://b.test/{n}" for n in range(3))
    crawler.run(positives=positives, negatives="http://b.test/no", max_pages=2)
    assert list(crawler.pages()) == ["http://a.test/", "http://a.test/bake"]
    assert crawler.pages()["http://a.test/bake"].relevant


def test_headers_are_sent_but_credentials_stay_with_the_seeds_and_are_not_saved(site, crawler):
    site.pages = {"http://a.test/": solar(0, ["http://b.test/"]), "http://b.test/": solar(1)}
    crawler.run(
        "-s", "USER_AGENT=mine/2 (me@a.test)", headers="X-Team: blue | Authorization: Bearer hush"
    )
    sent = {seen.url: seen.headers for seen in site.log}
    assert all(h["User-Agent"] == "mine/2 (me@a.test)" for h in sent.values())
    assert [url for url, h in sent.items() if "X-Team" in h] == [
        "http://a.test/robots.txt",
        "http://a.test/",
    ]
    assert sent["http://a.test/"]["Authorization"] == "Bearer hush"
    assert "Authorization" not in sent["http://b.test/"]
    assert not any(
        b"hush" in path.read_bytes() for path in crawler.feed.with_name("crawl").iterdir()
    )


@pytest.mark.parametrize(("limit", "value"), [("max_time", "1.5s"), ("max_disk", "1kb")])
def test_time_and_disk_limits_end_the_run(site, crawler, limit, value):
    site.pages = tree(100)
    assert f"reached {limit}" in crawler.run(delay=0.2, **{limit: value})
    assert len(site.fetched()) < 20


@pytest.mark.slow
def test_terminal_shows_a_progress_line(site, tmp_path):
    site.pages = tree(8)
    ours, theirs = pty.openpty()
    words = ["crawl", "--seeds", "a.test", "--delay", "0.1", "--out", tmp_path]
    subprocess.run(
        [sys.executable, "-m", "topic_crawler", *words],
        stderr=theirs,
        env=environment(site.address),
        check=True,
        timeout=60,
    )
    shown = os.read(ours, 1 << 16).decode()
    assert all(part in shown for part in ("on topic | harvest", "queue", "pages/s"))


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"seeds": "missing/seeds.txt"}, "The seed file missing/seeds.txt does not exist."),
        ({"seeds": "ftp://a.test/x"}, "No usable seed"),
        ({"max_page": 5}, "did you mean 'max_pages'?"),
        ({"out": ROOT / "scrapy.cfg" / "crawl"}, "Cannot write to the folder"),
    ],
)
def test_bad_input_gets_one_sentence_and_leaves_the_feed_alone(crawler, arguments, cause):
    crawler.feed.write_text("precious")
    (said,) = crawler.run(code=1, **arguments).splitlines()
    assert cause in said
    assert crawler.feed.read_text() == "precious"


def test_no_fetchable_seed_is_an_error_that_says_why(site, crawler):
    site.pages["http://a.test/robots.txt"] = Reply("User-agent: *\nDisallow: /")
    said = crawler.run(code=1, seeds="http://a.test/,http://b.test/").splitlines()[-1]
    assert (
        said == "No seed could be fetched: http://a.test/ (forbidden by robots.txt); "
        "http://b.test/ (not found, 404)."
    )
