"""`TopicSpider`, `parse_page` and `run_crawl`, as a user's own programs use them."""

import csv
import io
import json
import re
import shlex

import networkx
import pyarrow.parquet
import pytest
from warcio.archiveiterator import ArchiveIterator

from tests.running import ROOT, json_lines
from tests.sites import Reply, cooking, page, redirect, solar, tree
from topic_crawler import open_crawl
from topic_crawler.app import demo

A = "http://a.test"
SPIDER = """
import datetime
import scrapy
from topic_crawler import TopicSpider

class Shop(TopicSpider):
    name = "shop"
    start_urls = ["http://a.test/"]
    allowed_domains = ["a.test"]

    def parse_page(self, response, item):
        if item["url"].endswith("/1"):
            return
        if item["url"].endswith("/2") and self.colour == "red":
            raise ValueError("a slip")
        item["title"] = item["title"].upper()
        yield {**item, "links": len(response.css("a")), "colour": self.colour,
               "tags": ["=a", "b"], "on": datetime.date(2024, 1, 31)}
        if item["depth"] == 0:
            yield response.follow("/unlinked", meta=response.meta)
            for url in ("/api", "/api", "/secret", "http://b.test/api"):
                yield response.follow(url, self.parse_api, cb_kwargs={"page": item["url"]})

    def parse_api(self, response, page):
        yield {"url": response.url, "page": page, **response.json()}
"""


@pytest.fixture
def project(site, crawler):
    """A new Scrapy project, with Scrapy's own template for its settings."""
    crawler.python("-m", "scrapy", "startproject", "theirs", ".")
    (crawler.folder / "theirs/spiders/shop.py").write_text(SPIDER)
    crawler.project = crawler.folder
    site.pages = tree(8) | {
        f"{A}/robots.txt": "User-agent: *\nDisallow: /secret",
        f"{A}/unlinked": solar("unlinked"),
        f"{A}/api": redirect("/api2"),
        f"{A}/api2": Reply('{"stock": 3}', headers={"Content-Type": "application/json"}),
    }
    return crawler


def test_subclass_in_a_new_project_adds_fields_and_requests_and_survives_a_resume(
    site, project, cli, tmp_path
):
    said = project.run(
        spider="shop", seeds=None, keywords="solar", colour="red", raw="none", tracebacks=True
    )
    assert said.count("ValueError: a slip") == 1
    fed = {row["url"].removeprefix(A): row for row in project.fed()}
    assert fed.pop("/api2") == {"url": f"{A}/api2", "page": f"{A}/", "stock": 3}
    assert fed.keys() == {"/", "/3", "/5", "/6", "/7", "/unlinked"}
    assert (fed["/"]["links"], fed["/"]["title"]) == (4, "SOLAR 0")
    assert site.fetched().count(f"{A}/api") == 1
    assert not {f"{A}/secret", "http://b.test/api"} & set(site.fetched())
    assert project.reason(f"{A}/1") == "dropped by pipeline"
    assert "kept no raw responses" in cli("export", project.location, "-o", "x.warc", code=1).err

    project.run(spider="shop", seeds=None, colour="blue")
    again = {row["url"].removeprefix(A): row for row in project.fed()}
    assert again.pop("/2")["colour"] == "blue"
    for row in (*again.values(), *fed.values()):
        del row["relevance"]  # the latest model may differ
    assert again == fed
    assert "did you mean" in project.run(spider="shop", max_page=1, code=1, tracebacks=True)


def test_own_fields_are_in_every_export(project, cli, tmp_path):
    project.run(spider="shop", seeds=None, colour="blue")
    added = {"links": 4, "colour": "blue", "tags": ["=a", "b"], "on": "2024-01-31"}
    as_cells = added | {"tags": '["=a", "b"]'}
    with open_crawl(project.location) as crawl:
        assert next(crawl.pages()).fields == added

    def exported(ending):
        cli("export", project.location, "-o", path := tmp_path / f"pages.{ending}")
        return path

    assert json_lines(exported("jsonl").read_text())[0].items() >= added.items()
    row = next(csv.DictReader(io.StringIO(exported("csv").read_text("utf-8-sig"))))
    assert row.items() >= (as_cells | {"links": "4", "title": "SOLAR 0"}).items()
    assert (
        pyarrow.parquet.read_table(exported("parquet")).to_pylist()[0].items() >= as_cells.items()
    )
    assert networkx.read_graphml(exported("graphml")).nodes[f"{A}/"].items() >= as_cells.items()
    with exported("warc.gz").open("rb") as file:
        record = next(record for record in ArchiveIterator(file) if record.rec_type == "metadata")
        assert json.loads(record.content_stream().read()).items() >= added.items()


def test_run_crawl_works_twice_and_inside_a_running_event_loop(site, crawler):
    text = "太阳能电池把阳光直接变成电能，逆变器再把直流电送入电网。" * 3
    site.pages = tree(6) | {
        "http://b.test/": Reply(page("光伏", text).encode("gbk")),
        "http://c.test/": cooking(1),
    }
    printed = crawler.python(
        "-c",
        """import asyncio
from topic_crawler import CrawlError, TopicSpider, run_crawl

class Titles(TopicSpider):
    async def parse_page(self, response, item):
        await asyncio.sleep(0)
        yield item | {"own": response.css("title::text").get()}

print(len(list(run_crawl(seeds=["http://a.test/"], keywords="solar", delay=0).pages())))

async def as_in_a_notebook():
    print(*(p.fields["own"] for p in run_crawl(spider=Titles, seeds="b.test", delay=0).pages()))
asyncio.run(as_in_a_notebook())

for bad in ({"seeds": "missing.test"}, {"seeds": "c.test", "max_page": 1}, {}):
    try:
        run_crawl(delay=0, **bad)
    except CrawlError as error:
        print(str(error)[:16])
""",
    )
    assert printed.splitlines() == [
        "5",
        "光伏",
        "No seed could be",
        "Unknown argument",
        "Give seeds, whic",
    ]


def test_the_manuals_examples_run(site, crawler):
    site.otherwise = lambda handler: demo.html_of(handler.url) or Reply(status=404)
    manual = (ROOT / "docs/extending.md").read_text("utf-8")
    programs = {"scrapy": ["-m", "scrapy"], "topic-crawler": ["-m", "topic_crawler"], "python": []}
    for name, code in re.findall(r"```python\n# (\S+)\n(.*?)```", manual, re.S):
        (crawler.folder / name).write_text(code)
    for commands in re.findall(r"```sh\n(.*?)```", manual, re.S):
        for program, *words in map(shlex.split, commands.splitlines()):
            printed = crawler.python(*programs[program], *words)

    scraped = json_lines((crawler.folder / "pages.jsonl").read_text())
    assert ["How a solar cell works"] in [row["headings"] for row in scraped]
    rows = list(csv.DictReader(io.StringIO((crawler.folder / "pages.csv").read_text("utf-8-sig"))))
    assert rows and all(int(row["characters"]) == len(row["text"]) >= 300 for row in rows)
    assert "http://solar.test/cells" in printed
