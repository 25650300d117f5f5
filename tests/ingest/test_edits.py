"""Which differences between two visits are changes."""

from datetime import UTC, datetime

import pytest

from tests.sites import prose
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules
from topic_crawler.ingest.edits import Version, edit_between

FIRST, SECOND = (datetime(2025, 3, day, 12, tzinfo=UTC).timestamp() for day in (4, 11))


def visit(at, line="", aside="", selector="article"):
    body = (
        f"<title>Panels</title><article><h1>Panels</h1><p>{prose('solar', 1)}<p>{line}"
        f"<p>{prose('solar', 2)}</article><aside><p>{aside}</aside>"
    ).encode()
    return Version(parse("http://a.test/", body, {}, Rules(selector=selector)), at, ([], body))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Views: 1,204", "Views: 1,377"),
        ("By Ann, 12 comments, 3 days ago", "By Ann, 15 comments, 10 days ago"),
        ("来源：本站 浏览次数：88", "来源：本站 浏览次数：102"),
        ("Page generated in 0.021 seconds", "Page generated in 0.034 seconds"),
        ("Tuesday, March 4, 2025 09:15", "Tuesday, March 11, 2025 17:40"),
        ("2025年3月4日 星期二", "2025年3月11日 星期二"),
    ],
)
def test_counters_and_clocks_are_no_change(before, after):
    assert edit_between(visit(FIRST, before), visit(SECOND, after)) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It costs 129 dollars.", "It costs 119 dollars."),
        ("Apply by 2025-06-01.", "Apply by 2025-06-15."),
        ("Doors open at 9:30.", "Doors open at 10:30."),
        ("招生人数：88", "招生人数：102"),
        ("Price 12, views 7", "Price 13, views 9"),
        ("It is safe.", "It is not safe."),
    ],
)
def test_corrections_are_changes(before, after):
    edit = edit_between(visit(FIRST, before), visit(SECOND, after))
    assert (edit.removed[-1], edit.added[-1]) == (before, after)


def test_a_sidebar_and_our_own_extractor_are_no_change():
    old = visit(FIRST, "Views: 1", "Our cat is well.")
    assert edit_between(old, visit(SECOND, "Views: 1", "Our dog is ill.")) is None
    read_more_widely = visit(SECOND, "Views: 2", "Our cat is well.", selector="body")
    assert "cat" in read_more_widely.page.text and edit_between(old, read_more_widely) is None
