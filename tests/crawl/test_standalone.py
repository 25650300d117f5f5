"""The Bloom middleware and the near-duplicate pipeline in somebody else's project."""

import subprocess
import sys

from tests.running import environment, json_lines
from tests.sites import Reply, in_turn, page, prose, redirect, solar

SPIDER = """
import scrapy

class Theirs(scrapy.Spider):
    name = "theirs"
    start_urls = ["http://a.test/"]
    custom_settings = {
        "DUPEFILTER_CLASS": "scrapy.dupefilters.BaseDupeFilter",
        "DOWNLOADER_MIDDLEWARES": {"topic_crawler.crawl.SeenMiddleware": 60},
        "ITEM_PIPELINES": {"topic_crawler.crawl.NearDuplicatePipeline": 300},
        "NEAR_DUPLICATE_TEXT_FIELD": "body",
        "CLOSESPIDER_PAGECOUNT": 20,
        "COOKIES_ENABLED": False,
        "TELNETCONSOLE_ENABLED": False,
        "REMOTE_CONTROL_ENABLED": False,
    }

    def parse(self, response):
        yield {"url": response.url, "body": response.css("p::text").getall()}
        yield from response.follow_all(css="a")
"""


def test_both_work_by_settings_alone(site, tmp_path):
    site.pages = {
        "http://a.test/": solar(0, ["/flaky"]),
        "http://a.test/flaky": in_turn(
            Reply(status=503), solar(1, ["/?utm_source=x", "/back", "/copy"])
        ),
        "http://a.test/back": redirect("/flaky"),
        "http://a.test/copy": page("Copy", f"Reposted. {prose('solar', 0)}"),
    }
    (tmp_path / "theirs.py").write_text(SPIDER)
    command = [sys.executable, "-m", "scrapy", "runspider", "theirs.py", "-O", "items.jsonl"]
    subprocess.run(
        command,
        cwd=tmp_path,
        env=environment(site.address),
        check=True,
        capture_output=True,
        timeout=60,
    )
    paths = sorted(url.removeprefix("http://a.test") for url in site.fetched())
    assert paths == ["/", "/back", "/copy", "/flaky", "/flaky"]
    items = json_lines((tmp_path / "items.jsonl").read_text())
    assert [item["url"] for item in items] == ["http://a.test/", "http://a.test/flaky"]
