"""User's code that overrides, hangs or rewrites."""

import gzip
import json
import re
import signal

import pytest

from tests.running import json_lines, owners_client, until
from tests.sites import page, prose, solar, tree

A = "http://a.test"
THEIRS = """
import asyncio, datetime, pathlib
from topic_crawler import TopicSpider

class Plain(TopicSpider):
    name = "plain"
    def parse(self, response):
        yield {"heading": response.css("title::text").get()}

class Wrapping(TopicSpider):
    name = "wrapping"
    async def parse(self, response):
        async for item in super().parse(response):
            yield item | {"heading": response.css("title::text").get()}

class Hanging(TopicSpider):
    name = "hanging"
    async def parse_page(self, response, item):
        if item["url"].endswith("/1"):
            pathlib.Path(__file__).with_name("hangs").touch()
            await asyncio.Event().wait()
        yield item

class Redact:
    def process_item(self, item):
        item["text"] = item["text"].replace("hunter2", "[gone]")
        return item | {"published": datetime.date(2020, 2, 29), "ratio": float("nan")}

class Show:
    def process_item(self, item):
        print("shown", item["url"], file=__import__("sys").stderr)
        return item
"""


@pytest.fixture
def theirs(crawler):
    (crawler.folder / "theirs.py").write_text(THEIRS)
    return "-O", crawler.feed, "-s", "SPIDER_MODULES=theirs,topic_crawler.spiders"


@pytest.mark.parametrize("spider", ["plain", "wrapping"])
def test_subclass_may_override_parse(site, crawler, theirs, spider):
    site.pages = tree(4)
    crawler.run(*theirs, spider=spider)
    headings = [row["heading"] for row in crawler.fed() if "heading" in row]
    assert sorted(headings) == [f"Solar {n}" for n in range(4)]
    assert crawler.status()["kept"] == 4


def test_parse_page_that_hangs_meets_a_deadline_and_does_not_hold_up_a_stop(site, crawler, theirs):
    site.pages = tree(4)
    process = crawler.start(*theirs, spider="hanging")
    until((crawler.folder / "hangs").exists)
    process.send_signal(signal.SIGTERM)
    crawler.finish(process, code=3, tracebacks=True, seconds=20)
    said = crawler.run(*theirs, spider="hanging", timeout=0.2, tracebacks=True, code=1)
    assert "TimeoutError" in said and "nothing left to fetch" in said
    assert {row["url"] for row in crawler.fed()} == site.pages.keys() - {f"{A}/1"}


def test_redacted_text_is_in_no_export_and_dates_and_nan_are_valid_json(site, crawler, theirs, cli):
    site.pages = {f"{A}/": page("Solar", f"The password is hunter2. {prose('solar', 1)}")}
    crawler.run(*theirs, "-s", 'ITEM_PIPELINES={"theirs.Redact": 300}')
    written = {"feed": crawler.feed.read_text()}
    for name in ("jsonl", "csv", "chunks"):
        written[name] = cli("export", crawler.location, "--format", name).out
    cli("export", crawler.location, "-o", warc := crawler.folder / "pages.warc.gz")
    written["warc"] = gzip.decompress(warc.read_bytes()).decode()
    assert [name for name, text in written.items() if "hunter2" in text or "gone" not in text] == []
    for name in ("feed", "jsonl"):
        row = json.loads(written[name], parse_constant=pytest.fail)
        assert (row["published"], row["ratio"]) == ("2020-02-29", None)


def test_what_a_pipeline_took_out_is_shown_nowhere_even_after_an_edit(site, crawler, theirs, cli):
    def post(line):
        text = f"The password is hunter2. {prose('solar', 1)}</p><p>{line}"
        return page("Solar", text, head='<meta name="description" content="On hunter2">')

    def everything_shown():
        client = owners_client(crawler.location)
        routes = "search?q=password", "search?q=hunter2", "suggest?q=hunt", "new", "status"
        answers = [client.get(f"/api/{route}").json for route in routes]
        assert answers[0]["total"] == 1 and answers[1].pop("words") and not answers[1]["total"]
        commands = ["export", "--all"], ["changes", "--json", "--since", cursor]
        printed = (cli(name, crawler.location, *words).out for name, *words in commands)
        return f"{answers}{client.get('/feed.atom').text}{''.join(printed)}"

    words = *theirs, "-s", 'ITEM_PIPELINES={"theirs.Redact": 300}'
    site.pages = dict.fromkeys([f"{A}/", f"{A}/copy"], post("Ask hunter2 on Monday."))
    crawler.run(*words, seeds=",".join(site.pages), revisit=0.001, delay=0.01)
    cursor = cli("changes", crawler.location).err.split()[-1]
    assert "hunter2" not in everything_shown()
    site.pages = dict.fromkeys(site.pages, post("Ask hunter2 on Friday.</p><p>Bring a ladder."))
    crawler.run(*words, seeds=None, refresh=1)
    shown = everything_shown()
    assert re.findall(".{0,200}hunter2.{0,50}", shown) == []
    assert "Friday" in shown and '"added": ["Bring a ladder."]' in shown


def test_a_page_that_the_pipeline_never_saw_shows_none_of_its_old_lines(site, crawler, theirs, cli):
    words = *theirs, "-s", 'ITEM_PIPELINES={"theirs.Redact": 300}'
    secret = page("Solar", f"The password is hunter2. {prose('solar', 1)}")
    site.pages = dict.fromkeys([f"{A}/", f"{A}/copy"], secret)
    crawler.run(*words, seeds=",".join(site.pages), revisit=0.001, delay=0.01)
    site.pages[f"{A}/copy"] = page("Solar", prose("solar", 2))
    crawler.run(*words, seeds=None, refresh=1)
    assert len(json_lines(cli("export", crawler.location).out)) == 2
    client = owners_client(crawler.location)
    assert "hunter2" not in client.get("/api/new").text + client.get("/feed.atom").text


def test_an_edited_page_does_not_give_way_to_its_outdated_copy(site, crawler, cli):
    text = " ".join(prose("solar", number) for number in range(4))
    site.pages = dict.fromkeys([f"{A}/", f"{A}/copy"], page("Solar", text))
    crawler.run(seeds=",".join(site.pages), revisit=0.001, delay=0.01)
    cursor = cli("changes", crawler.location).err.split()[-1]
    site.pages[f"{A}/"] = page("Solar", f"{text}</p><p>Bring a ladder.")
    crawler.run(seeds=None, refresh=1)
    (change,) = json_lines(cli("changes", crawler.location, "--json", "--since", cursor).out)
    assert (change["url"], change["added"]) == (f"{A}/", ["Bring a ladder."])
    assert crawler.pages()[f"{A}/copy"].duplicate_of == f"{A}/"


def test_a_refresh_says_how_to_run_the_spider_that_made_the_crawl(site, crawler, theirs):
    site.pages = tree(2)
    crawler.run(*theirs, spider="wrapping")
    said = crawler.run(refresh=7, code=1)
    assert f"`scrapy crawl wrapping -a out={crawler.location} -a refresh=7`" in said


@pytest.mark.parametrize(
    "removed, shown, kept",
    [("MarkDuplicates", ["/", "/copy"], 2), ("DropUnwanted", ["/", "/x"], 1)],
)
@pytest.mark.quick
def test_each_of_our_pipelines_keeps_its_pages_from_the_users(
    site, crawler, theirs, cli, removed, shown, kept
):
    soup = page("Soup", prose("cooking", 1))
    site.pages = {f"{A}/": solar(0, ["/copy", "/x"]), f"{A}/copy": solar(0), f"{A}/x": soup}
    pipelines = {"theirs.Show": 300, f"topic_crawler.crawl.pipelines.{removed}": None}
    said = crawler.run(*theirs, "-s", f"ITEM_PIPELINES={json.dumps(pipelines)}", keywords="solar")
    lines = sorted(line for line in said.splitlines() if line.startswith("shown"))
    assert lines == [f"shown {A}{path}" for path in shown]
    assert len(crawler.fed()) == len(json_lines(cli("export", crawler.location).out)) == kept
