"""Stopping and resuming."""

import json
import random
import resource
import signal
from contextlib import ExitStack

from tests.running import until
from tests.sites import Reply, Site, solar, tree
from topic_crawler.store.store import Store


def test_kill_at_several_points_loses_nothing_and_repeats_nothing(site, crawler):
    site.pages, site.latency = tree(120), 0.02
    for requests in (1, 12, 80):
        process = crawler.start()
        until(lambda wanted=requests: len(site.log) >= wanted)
        process.kill()
        process.communicate()
    before = set(crawler.pages())
    site.log.clear()
    crawler.run()
    pages = crawler.pages()
    assert pages.keys() == site.pages.keys()
    assert before and before.isdisjoint(site.fetched())
    assert sorted(row["url"] for row in crawler.fed()) == sorted(
        u for u, p in pages.items() if p.relevant
    )
    assert crawler.status()["pages"] == 120


def test_resume_takes_back_the_leases_of_a_killed_run_at_once(site, crawler):
    site.pages = tree(4) | {"http://a.test/1": Reply(wait=60)}
    process = crawler.start(lease_time="1h")
    until(lambda: "http://a.test/1" in site.fetched())
    process.kill()
    process.communicate()
    site.pages = tree(4)
    assert "nothing left to fetch" in crawler.run(max_time=30)


def test_second_crawl_is_refused_and_ctrl_c_stops_cleanly(site, crawler):
    site.pages = tree(400)
    first = crawler.start(delay=0.05)
    until(lambda: len(site.fetched()) > 3)
    assert crawler.status()["running"]
    assert "already running" in crawler.run(code=1)
    first.send_signal(signal.SIGINT)
    assert "interrupted. Run the same command to resume" in crawler.finish(first, code=3)
    status = crawler.status()
    assert (status["running"], status["states"]["leased"]) == (False, 0)
    assert len(crawler.fed()) == status["kept"] > 0


def test_full_disk_stops_with_the_cause_and_the_store_resumes(site, crawler):
    def small_disk():
        resource.setrlimit(resource.RLIMIT_FSIZE, (1_500_000, 1_500_000))

    # The pages outweigh the store's file and its log together, however often the log is emptied.
    site.pages = {
        url: f"{markup}<!-- {random.Random(url).randbytes(40_000).hex()} -->"
        for url, markup in tree(100).items()
    }
    said = crawler.finish(crawler.start(preexec_fn=small_disk), code=1)
    assert "disk" in said and "resume" in said
    assert 0 < len(crawler.pages()) < 100
    crawler.run()
    assert crawler.pages().keys() == site.pages.keys()


def test_an_appended_feed_gets_each_page_once_whatever_a_kill_left(site, crawler):
    site.pages = tree(8)
    crawler.run("-o", crawler.feed)
    whole = crawler.feed.read_bytes().splitlines(keepends=True)
    with Store.open(crawler.location) as store:  # as if the last had not been confirmed
        store.db.run("UPDATE pages SET delivered = 2 WHERE delivered = 1")
    crawler.feed.write_bytes(b"".join(whole[:3]) + whole[3][:100])
    crawler.run("-o", crawler.feed)
    assert sorted(row["url"] for row in crawler.fed()) == sorted(
        json.loads(line)["url"] for line in whole
    )


def test_pages_that_are_in_an_appended_feed_are_there_at_once(site, crawler):
    site.pages = tree(4) | {"http://a.test/3": Reply(wait=60)}
    process = crawler.start("-o", crawler.feed, threshold=0)
    until(lambda: crawler.feed.exists() and crawler.feed.read_bytes().count(b"\n") == 3)
    process.kill()
    process.communicate()
    site.pages = tree(4)
    crawler.run("-o", crawler.feed)
    assert sorted(row["url"] for row in crawler.fed()) == sorted(site.pages)


def test_more_hosts_than_open_files(crawler):
    def few_files():
        resource.setrlimit(resource.RLIMIT_NOFILE, (256, 256))

    with ExitStack() as servers:
        seeds = []
        for number in range(300):
            site = servers.enter_context(Site())
            site.otherwise = solar(number)
            seeds.append(f"{site.address}/")
        crawler.proxy = None
        crawler.finish(crawler.start(seeds=",".join(seeds), preexec_fn=few_files))
    assert len(crawler.pages()) == 300
