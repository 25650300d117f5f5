"""Work that is put off for a page until it is kept, exported or shown."""

from functools import partial

import pytest

from tests.sites import prose
from topic_crawler import open_crawl
from topic_crawler.app.evaluate import webs
from topic_crawler.extraction.media import markdown_of
from topic_crawler.ingest.parse_results import RawResponse
from topic_crawler.model.spec import TopicSpec
from topic_crawler.store.pages import Pages
from topic_crawler.store.store import Store

A = "http://a.test"
SOLAR = TopicSpec(["solar", "photovoltaic"])


def article(subject, number, links=""):
    first, last = (prose(subject, f"{number} {side}") for side in ("first", "last"))
    return (
        f"<title>{subject} {number}</title><nav><a href=/>Steps</a>{links}</nav>"
        f"<div class=words><h1>{subject} {number}</h1><p>{first}</p><h2>Steps</h2>"
        f"<ol><li>Take <b>{number}</b> <a href=../notes#{number}>notes</a></ol><p>{last}</p></div>"
    )


def markdown(subject, number):
    first, last = (prose(subject, f"{number} {side}") for side in ("first", "last"))
    return f"{first}\n\n## Steps\n\n1. Take **{number}** [notes]({A}/notes#{number})\n\n{last}"


NAMES = [(subject, number) for number in range(12) for subject in ("solar", "cooking")]
PAGES = {f"{A}/{subject}/{number}": article(subject, number) for subject, number in NAMES}
EXPECTED = {f"{A}/{subject}/{number}": markdown(subject, number) for subject, number in NAMES}


@pytest.fixture
def deferred(replay, monkeypatch):
    """A crawl that deferred the Markdown of every page."""
    monkeypatch.setattr(webs, "RawResponse", partial(RawResponse, needs_markdown=False))
    with monkeypatch.context() as patch:
        patch.setattr(Pages, "ask_for_markdowns", lambda *_: None)
        location, _ = replay(PAGES, list(PAGES), SOLAR)
    assert count(location, "text_blocks") >= len(PAGES) / 2
    return location


def count(location, table):
    with Store.open(location) as store:
        return store.db.value(f"SELECT count(*) FROM {table}")


def markdowns(location):
    with open_crawl(location) as crawl:
        return {page.url: page.markdown for page in crawl.pages(everything=True)}


def test_page_stored_without_markdown_has_it_when_exported(deferred):
    assert markdowns(deferred) == EXPECTED


def test_page_that_turns_out_to_be_on_topic_is_read_again_for_its_markdown(replay, monkeypatch):
    monkeypatch.setattr(webs, "RawResponse", partial(RawResponse, needs_markdown=False))
    location, _ = replay(PAGES, list(PAGES), SOLAR)
    with Store.open(location) as store:
        written = store.pages.written_markdowns(store.pages.kept_numbers())
    assert set(written.values()) == {markdown("solar", number) for number in range(12)}


def test_run_that_deletes_the_responses_writes_the_markdown_first(deferred, crawler):
    crawler.location = deferred
    crawler.run(seeds=None, raw="none", max_pages=len(PAGES))
    assert count(deferred, "responses") == 0
    assert markdowns(deferred) == EXPECTED


def test_stored_blocks_keep_their_meaning():
    """Stores hold these bits, so a change to how blocks are cut needs a migration."""
    first, last = (prose("solar", f"3 {side}") for side in ("first", "last"))
    text, body = f"{first}\nSteps\nTake 3 notes\n{last}", article("solar", 3).encode()
    read = partial(markdown_of, f"{A}/solar/3", "text/html", body)
    assert read(bytes([0b00111100]), text) == markdown("solar", 3)
    assert read(bytes([0b11000011, 255]), text) == text.replace("\n", "\n\n")


@pytest.mark.parametrize("is_shared", [False, True])
def test_live_crawl_defers_markdown_and_its_feed_lacks_none(crawler, site, postgres, is_shared):
    # The first 200 pages all get it, as their verdicts are not yet firm.
    names = [("solar", 0), *(("cooking", n) for n in range(250)), ("solar", 1), ("solar", 2)]
    for place, (subject, number) in enumerate(names):
        later = "".join(f" <a href=/p/{n}>more</a>" for n in range(len(names))[place + 1 :][:4])
        site.pages[f"{A}/p/{place}"] = article(subject, number, later)
    if is_shared:
        crawler.store = crawler.location = postgres.new_database()
    crawler.run(seeds=f"{A}/p/0", keywords="solar", strategy="bfs", max_tunnel=300)
    fed = {page["markdown"] for page in crawler.fed()}
    assert fed == {markdown("solar", number) for number in range(3)}
    assert count(crawler.location, "text_blocks") > 10
    assert set(markdowns(crawler.location).values()) == {markdown(*name) for name in names}
