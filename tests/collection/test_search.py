import os
import shutil
import subprocess
import sys
from datetime import date

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.sites import page, tree
from topic_crawler import open_crawl
from topic_crawler.model.spec import TopicSpec

PAGES = {
    "http://a.test/": page(
        "Index",
        "Start here.",
        [("http://zh.b.test/1", "orbital programme"), *(f"/{n}" for n in (2, 3, 4, 5))],
    ),
    "http://zh.b.test/1": page("新闻", "我国航天事业发展迅速，太阳能电池为卫星供电。"),
    "http://a.test/2": page(
        "C++ notes",
        "Version 3.5 runs faster than the compilers of old.",
        head='<meta name=date content="2019-10-09">',
    ),
    "http://a.test/3": page("Plain C", "The compiler was running faster in version 35 or 3 of 5."),
    "http://a.test/4": page("舊聞", "這裏的太陽能很充足，鈣鈦礦電池也很多。"),
    "http://a.test/5": page("\x1b[31m<b>Odd</b> 🌞", "Strange \x1b]0;title\x07 text."),
}


@pytest.fixture
def location(replay):
    return replay(PAGES, given=TopicSpec(dictionary=["钙钛矿"]), threshold=0, lists=True)[0]


def test_queries_find_what_they_should(location):
    expected = {
        "航天": "1",
        "太陽能": "14",
        "太阳能": "14",
        "钙钛矿": "4",
        "卫": "1",
        "orbital": "1",
        "C++": "2",
        "3.5": "2",
        "compiler run": "23",
        '"running faster in"': "3",
        '"faster running"': "",
        "“航天事业发展”": "1",
        '"发展航天"': "",
        "compiler -old": "3",
        "太阳能 -卫星": "4",
        "compiler unicorn": "23",
        "太阳能 site:b.test": "1",
        "太阳能 -site:b.test": "4",
        "lang:zh": "14",
        "compiler before:2019-10-09": "2",
        '"': "",
        "*": "",
        'text:( OR "compilers': "235",
    }
    with open_crawl(location) as crawl:
        found = {q: "".join(sorted(hit.url[-1] for hit in crawl.search(q))) for q in expected}
        assert found == expected
        assert [hit.url[-1] for hit in crawl.search("compiler", after=date(2020, 1, 1))] == ["3"]
        assert crawl.search("compiler", limit=1, offset=1) == crawl.search("compiler")[1:]


def test_snippets_highlight_the_original_text(location):
    with open_crawl(location) as crawl:
        hits = crawl.search("太阳能 site:a.test") + crawl.search("run site:a.test lang:en")
    assert {hit.snippet[start:end] for hit in hits for start, end in hit.highlights} == {
        "太陽能",
        "runs",
        "running",
    }


def test_any_query_is_answered(location):
    @settings(max_examples=60)
    @given(query=st.text() | st.text('"-: a天+.\\'))
    def ask(query):
        assert {hit.url for hit in crawl.search(query)} <= PAGES.keys()

    with open_crawl(location) as crawl:
        ask()


def test_index_catches_up_and_rebuilds_when_damaged(replay, tmp_path):
    location, _ = replay(tree(20), max_pages=5, threshold=0)
    with open_crawl(location) as crawl:
        assert len(crawl.search("", limit=99)) == 5
        replay(tree(20), max_pages=20)
        assert len(crawl.search("", limit=99)) == 20
    (tmp_path / "crawl/index/tantivy/meta.json").write_text("{")
    for _ in range(2):
        with open_crawl(location) as crawl:
            assert len(crawl.search("", limit=99)) == 20
        shutil.rmtree(tmp_path / "crawl/index/tantivy")


def test_terminal_shows_markup_as_text_and_survives_a_narrow_encoding(location):
    command = [sys.executable, "-m", "topic_crawler", "search", location, "strange"]
    shown = subprocess.run(
        command, env=os.environ | {"PYTHONIOENCODING": "gbk"}, capture_output=True, check=True
    ).stdout
    assert b"<b>Odd</b> ?" in shown
    assert b"\x1b" not in shown
