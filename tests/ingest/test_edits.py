"""Which differences between two visits are changes."""

from datetime import UTC, datetime

import pytest

from tests.sites import prose
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import Rules
from topic_crawler.ingest.edits import Version, difference_between

FIRST = datetime(2025, 3, 4, 9, 15, tzinfo=UTC).timestamp()
SECOND = datetime(2025, 3, 11, 17, 40, tzinfo=UTC).timestamp()


def visit(at, line="", aside="", selector="article"):
    body = (
        f"<title>Panels</title><article><h1>Panels</h1><p>{prose('solar', 1)}<p>{line}"
        f"<p>{prose('solar', 2)}</article><aside><p>{aside}</aside>"
    ).encode()
    return Version(parse("http://a.test/", body, {}, Rules(selector=selector)), at, ([], body))


def between(before, after):
    return difference_between(visit(FIRST, before), visit(SECOND, after))


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("By Ann, 3 days ago", "By Ann, 10 days ago"),
        ("刚刚 发布", "1周前 发布"),
        ("Tuesday, March 4, 2025 09:15", "Tuesday, March 11, 2025 17:40"),
        ("2025年3月4日 星期二", "2025年3月11日 星期二"),
        ("Serverzeit 11:15:07", "Serverzeit 19:40:02"),
        (
            "<ul><li>Alder Farm<li>Birch Farm<li>Elm Farm</ul>",
            "<ul><li>Elm Farm<li>Alder Farm<li>Birch Farm</ul>",
        ),
        (
            'See <a href="/a.pdf?sig=1">the rules</a> first.',
            'See <a href="/a.pdf?sig=2">the rules</a> first.',
        ),
    ],
)
def test_the_passing_of_time_a_shuffle_and_a_new_signature_are_no_change(before, after):
    assert between(before, after) is None


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("It costs 129 dollars.", "It costs 119 dollars."),
        ("Now $12", "Now $15"),
        ("A jar is 8.50 euros.", "A jar is 9.50 euros."),
        ("It generated 420 GWh.", "It generated 95 GWh."),
        ("The meter reads 240 V.", "The meter reads 120 V."),
        ("It is loaded with 20 kg. Lift it.", "It is loaded with 20 kg. Never lift it."),
        ("It is safe.", "It is not safe."),
    ],
)
def test_corrections_are_changes(before, after):
    found = between(before, after)
    assert (found.removed[-1], found.added[-1]) == (before, after)


@pytest.mark.parametrize(
    ("before", "after"),
    [
        ("Views: 1,204", "Views: 1,377"),
        ("1 Aufruf", "2 Aufruf"),
        ("招生人数：88", "招生人数：102"),
        ("Bids close at 17:00:00.", "Bids close at 09:30:00."),
        ("It was built 5 years ago.", "It was built 50 years ago."),
    ],
)
def test_a_number_that_rises_is_left_to_the_sites_other_pages(before, after):
    found = between(before, after)
    assert not found.is_sure and [doubt[:2] for doubt in found.doubts] == [(before, after)]


def test_steps_in_another_order_and_a_link_to_a_new_file_are_changes():
    assert between("<ol><li>Lift it<li>Open it</ol>", "<ol><li>Open it<li>Lift it</ol>").is_sure
    line = 'Follow <a href="/rules-{}.pdf">the rules</a> here.'.format
    assert between(line(2024), line(2025)).added == ["the rules <http://a.test/rules-2025.pdf>"]


def test_a_sidebar_and_our_own_extractor_are_no_change():
    old = visit(FIRST, "Hello.", "Our cat is well.")
    assert difference_between(old, visit(SECOND, "Hello.", "Our dog is ill.")) is None
    wider = visit(SECOND, "Hello.<!-- -->", "Our cat is well.", selector="body")
    assert "cat" in wider.page.text and difference_between(old, wider) is None
