"""What people who know Scrapy do first: components by setting, scripts, commands and feeds."""

import json
import signal
import socket
import subprocess
import sys
import threading

import pytest
from pyftpdlib.authorizers import DummyAuthorizer
from pyftpdlib.handlers import FTPHandler
from pyftpdlib.servers import FTPServer

from tests.running import ROOT, environment, json_lines, until
from tests.sites import Reply, cooking, page, prose, redirect, solar, tree

A = "http://a.test"
MINE = """
import asyncio
from scrapy.exceptions import DropItem, IgnoreRequest

class Pipeline:
    async def process_item(self, item):
        number = item["url"].rpartition("/")[2]
        if number == "1":
            raise DropItem("not this one")
        if number == "2":
            raise ValueError("a slip")
        if number == "3":
            await asyncio.sleep(1000)
        return {**item, "words": len(item["text"].split())}

class Downloader:
    def process_request(self, request):
        if request.url.endswith("/2"):
            raise IgnoreRequest("not today")
        request.headers["X-Mine"] = "yes"

class Spider:
    async def process_spider_output(self, response, result):
        async for item in result:
            if not item["url"].endswith("/1"):
                yield {**item, "seen": True}

class Unscheduler:
    @classmethod
    def from_crawler(cls, crawler):
        from scrapy import signals
        crawler.signals.connect(cls.refuse, signals.request_scheduled)
        return cls()

    @staticmethod
    def refuse(request):
        raise IgnoreRequest
"""


@pytest.fixture
def mine(crawler):
    (crawler.folder / "mine.py").write_text(MINE)

    def run(settings, **arguments):
        pairs = [f"{k}={v if isinstance(v, str) else json.dumps(v)}" for k, v in settings.items()]
        words = [word for pair in pairs for word in ("-s", pair)]
        return crawler.run("-O", crawler.feed, *words, **arguments)

    return run


def paths(rows):
    return sorted(row["url"].removeprefix(A) for row in rows)


@pytest.mark.parametrize("place", [50, 300])
def test_pipeline_that_adds_drops_raises_or_hangs_works_and_the_crawl_ends(
    site, crawler, mine, cli, place
):
    site.pages = tree(8)
    said = mine(
        {"ITEM_PIPELINES": {"mine.Pipeline": place}},
        keywords="solar",
        timeout=0.5,
        tracebacks=True,
        code=1,
    )
    assert said.count("ValueError: a slip") == 1 and "Your code failed on 2 pages" in said
    assert crawler.pages().keys() == site.pages.keys()
    assert paths(crawler.fed()) == ["/", "/5", "/6", "/7"]
    assert all(row["words"] == len(row["text"].split()) for row in crawler.fed())
    assert crawler.reason(f"{A}/1") == "dropped by pipeline"
    assert paths(json_lines(cli("export", crawler.location).out)) == paths(crawler.fed())
    assert crawler.reason(f"{A}/2") == "waiting for your code"

    assert "your pipeline Pipeline" in crawler.run(code=1)
    crawler.run(forget="code")  # the pages on which the pipeline failed are offered again
    assert paths(crawler.fed()) == ["/", "/2", "/3", "/5", "/6", "/7"]


def test_downloader_middleware_joins_ours_and_only_none_removes_one(site, crawler, mine):
    site.pages = tree(4) | {f"{A}/robots.txt": "User-agent: *\nDisallow: /1"}
    mine({"DOWNLOADER_MIDDLEWARES": {"mine.Downloader": 543}})
    assert all(seen.headers["X-Mine"] == "yes" for seen in site.log)
    assert sorted(site.fetched()) == [f"{A}/", f"{A}/3"]
    assert crawler.reason(f"{A}/1") == "forbidden by robots.txt"
    skipped = crawler.story(f"{A}/2")
    assert (skipped["state"], skipped["reason"]) == ("skipped", "ignored by middleware")
    assert skipped["fetches"][0]["detail"] == "not today"

    without = {"DOWNLOADER_MIDDLEWARES": {"topic_crawler.crawl.robots.RobotsMiddleware": None}}
    mine(without, seeds=f"{A}/,{A}/1")
    assert f"{A}/1" in crawler.pages()


def test_requests_and_items_that_vanish_without_a_word_still_end_their_leases(site, crawler, mine):
    site.pages = tree(8) | {f"{A}/3": redirect("/moved")}
    mine(
        {"SPIDER_MIDDLEWARES": {"mine.Spider": 543}, "EXTENSIONS": {"mine.Unscheduler": 0}},
        keywords="solar",
    )
    assert crawler.reason(f"{A}/3") == "ignored by middleware"
    assert crawler.pages().keys() == site.pages.keys() - {f"{A}/3"}
    assert paths(crawler.fed()) == ["/", "/2", "/5", "/6", "/7"]
    assert all(row["seen"] for row in crawler.fed())
    assert crawler.reason(f"{A}/1") == "dropped by pipeline"


def test_scrapys_own_handler_keeps_the_delay_and_the_name_and_says_what_is_lost(
    site, crawler, mine
):
    handler = "scrapy.core.downloader.handlers.http11.HTTP11DownloadHandler"
    site.pages = tree(4) | {f"{A}/1": redirect("/moved"), f"{A}/moved": solar(1)}
    site.pages[f"{A}/2"] = Reply("x" * 20_000)
    said = mine({"DOWNLOAD_HANDLERS": {"http": handler}}, delay=0.2, max_bytes="10KB")
    assert "private address is not refused" in said
    assert min(site.gaps(A)) >= 0.2
    assert all(seen.headers["User-Agent"].startswith("topic-crawler/") for seen in site.log)
    assert paths(crawler.fed()) == ["/", "/3", "/moved"]
    assert crawler.reason(f"{A}/2") == "too large"


@pytest.mark.parametrize("process", ["CrawlerProcess", "AsyncCrawlerProcess"])
def test_crawler_process_runs_it(site, crawler, process):
    site.pages = tree(6)
    crawler.python(
        "-c",
        f"""from scrapy.crawler import {process}
from topic_crawler import TopicSpider
process = {process}({{"FEEDS": {{"feed.jsonl": {{"format": "jsonl"}}}}, "LOG_LEVEL": "WARNING"}})
process.crawl(TopicSpider, seeds=["{A}/"], keywords="solar", delay=0, out="crawl")
process.start()""",
    )
    assert paths(crawler.fed()) == ["/", "/1", "/2", "/3", "/5"]


@pytest.mark.parametrize("words", [["fetch"], ["shell", "-c", "response.css('title').get()"]])
@pytest.mark.slow
def test_fetch_and_shell_work_in_the_project(site, words):
    site.pages = tree(1)
    command = [sys.executable, "-m", "scrapy", *words, f"{A}/"]
    ended = subprocess.run(
        command, cwd=ROOT, env=environment(site.address), capture_output=True, timeout=60
    )
    assert b"<title>Solar 0</title>" in ended.stdout and b"Traceback" not in ended.stderr


def test_scrapyds_argument_passes_and_arguments_name_a_feed(site, crawler):
    site.pages = tree(3)
    crawler.run("-o", crawler.folder / "%(keywords)s-%(_job)s.jsonl", keywords="solar", _job=1)
    assert len(json_lines((crawler.folder / "solar-1.jsonl").read_text())) == 3
    assert "%(typo)s" in crawler.run("-o", crawler.folder / "%(typo)s.jsonl", code=1)


def test_stop_before_the_topic_is_known_still_feeds_what_is_kept(site, crawler):
    site.pages = tree(30)
    said = crawler.run("-O", crawler.feed, "-s", "CLOSESPIDER_PAGECOUNT=2")
    assert "WARNING" not in said and "1 kept" in said and paths(crawler.fed()) == ["/"]


def test_stop_while_a_resume_refills_the_feed_is_prompt_and_leaves_it_whole(site, crawler):
    site.pages = tree(3000)
    crawler.run(max_pages=450)
    before = len(crawler.fed())
    crawler.run("-O", crawler.feed, "-s", "CLOSESPIDER_ITEMCOUNT=3", max_pages=0)
    assert before < len(crawler.fed()) == crawler.status()["kept"] < before + 150

    process = crawler.start(delay=0.05)
    crawler.feed.unlink()
    until(crawler.feed.exists)
    process.send_signal(signal.SIGINT)
    assert "interrupted" in crawler.finish(process, code=3)
    assert len(crawler.fed()) == crawler.status()["kept"]


@pytest.fixture
def ftp(tmp_path):
    (folder := tmp_path / "ftp").mkdir()
    handler = type("Handler", (FTPHandler,), {"authorizer": DummyAuthorizer()})
    handler.authorizer.add_user("me", "word", str(folder), perm="elradfmw")
    server = FTPServer(socket.create_server(("127.0.0.1", 0)), handler)
    stopped = threading.Event()

    def serve():
        while not stopped.is_set():
            server.serve_forever(timeout=0.05, blocking=False)
        server.close_all()

    (thread := threading.Thread(target=serve)).start()
    yield f"ftp://me:word@127.0.0.1:{server.address[1]}/pages.jsonl", folder / "pages.jsonl"
    stopped.set()
    thread.join()


def test_resume_gives_all_pages_to_a_remote_feed_and_only_new_ones_to_a_local_one(
    site, crawler, ftp
):
    site.pages, (address, uploaded) = tree(10), ftp
    for budget in (4, 10):
        crawler.run("-o", address, "-o", crawler.feed, keywords="solar", max_pages=budget)
    kept = sorted(url.removeprefix(A) for url, html in site.pages.items() if "Solar" in html)
    assert paths(json_lines(uploaded.read_text())) == paths(crawler.fed()) == kept


def test_info_log_says_what_was_decided_and_why(site, crawler):
    site.pages = {
        f"{A}/": solar(0, ["/soup", "/copy", "/lost"]),
        f"{A}/soup": cooking(1),
        f"{A}/copy": page("Solar 0", prose("solar", 0)),
    }
    said = crawler.run("-s", "LOG_LEVEL=INFO", keywords="photovoltaic,inverter")
    wanted = ("/soup: off topic, at relevance", "/copy: duplicate", "/lost: not found", "Cycle 1")
    assert [words for words in wanted if words not in said] == []


def test_settings_are_read_before_numpy_starts_a_thread_for_each_core():
    script = "import sys, topic_crawler.crawl.settings; print('numpy' in sys.modules)"
    assert subprocess.check_output([sys.executable, "-c", script], text=True).strip() == "False"
