"""Many workers on one PostgreSQL store."""

import asyncio
import signal
import threading
import time
from collections import Counter

import psycopg
import pytest

from tests.cluster import PASSWORD, PGBOUNCER
from tests.conftest import need
from tests.running import Crawler, json_lines, until
from tests.sites import page, prose, tree
from topic_crawler.app.assistant import mcp_server

HOSTS = [f"{name}.test" for name in "abcd"]
RECORD_LESSEES = """
CREATE TABLE lessees (worker bigint);
CREATE FUNCTION note_lessee() RETURNS trigger LANGUAGE plpgsql
    AS 'BEGIN INSERT INTO lessees VALUES (NEW.worker); RETURN NEW; END';
CREATE TRIGGER note_lessee AFTER INSERT ON leases FOR EACH ROW EXECUTE FUNCTION note_lessee()
"""


@pytest.fixture
def shared(site, tmp_path, postgres):
    crawler = Crawler(site, tmp_path, postgres.new_database())
    yield crawler
    crawler.end()


def start_three(shared, **arguments):
    feeds = [shared.feed.with_name(f"{number}.jsonl") for number in range(3)]
    return feeds, [shared.start("-o", feed, **arguments) for feed in feeds]


def test_three_workers_fetch_each_page_once_and_keep_each_hosts_delay(site, shared):
    site.pages = tree(100, HOSTS)
    site.pages["http://d.test/99"] = page("Solar 1", prose("solar", 1))
    all_started, home = threading.Event(), site.pages["http://a.test/"]
    site.pages["http://a.test/"] = lambda _: all_started.wait(60) and home
    feeds, workers = start_three(shared, delay=0.2)
    assert all("Crawling into" in worker.stderr.readline() for worker in workers)
    with psycopg.connect(shared.location) as database:
        database.execute(RECORD_LESSEES)
    all_started.set()
    said = [shared.finish(worker) for worker in workers]
    assert all("nothing left to fetch" in words and PASSWORD not in words for words in said)
    assert Counter(site.fetched()) == Counter(site.pages.keys())
    assert all(min(site.gaps(f"http://{host}")) >= 0.19 for host in HOSTS)
    assert shared.pages()["http://d.test/99"].duplicate_of == "http://b.test/1"
    fed = [[row["url"] for row in json_lines(feed.read_text())] for feed in feeds]
    assert (
        len({url for addresses in fed for url in addresses})
        == sum(map(len, fed))
        == shared.status()["kept"]
    )
    with psycopg.connect(shared.location) as database:
        assert database.execute("SELECT count(DISTINCT worker) FROM lessees").fetchone()[0] > 1


def test_each_page_reaches_the_pipelines_of_one_worker_only(site, shared):
    site.pages, log = tree(40, HOSTS), shared.folder / "seen.txt"
    (shared.folder / "noting.py").write_text(
        "import asyncio\n"
        "class Note:\n"
        "    async def process_item(self, item):\n"
        "        await asyncio.sleep(0.5)\n"
        f"        print(item['url'], file=open({str(log)!r}, 'a'), flush=True)\n"
        "        return item\n"
    )
    workers = [shared.start("-s", 'ITEM_PIPELINES={"noting.Note": 300}') for _ in range(3)]
    for worker in workers:
        shared.finish(worker)
    seen = log.read_text().split()
    assert len(seen) == len(set(seen)) == shared.status()["kept"] > 20


def test_behind_pgbouncer_a_second_run_obeys_the_firsts_robots_txt_and_nothing_leaks(
    site, shared, postgres
):
    need(PGBOUNCER, "PgBouncer")
    site.pages = tree(10) | {"http://a.test/robots.txt": "User-agent: *\nDisallow: /7"}
    with postgres.pooled(shared.location) as shared.location:
        shared.run(max_pages=4)
        del site.pages["http://a.test/robots.txt"]
        shared.run(max_pages=0)
        assert len(shared.pages()) == 9
        assert shared.reason("http://a.test/7") == "forbidden by robots.txt"
        with psycopg.connect(shared.location) as stranger:
            left = "SELECT name FROM pg_settings WHERE source = 'session' AND name !~ '_name$'"
            assert stranger.execute(left).fetchall() == []


def test_statement_pooling_and_a_role_without_rights_are_named_at_once(shared, postgres):
    need(PGBOUNCER, "PgBouncer")
    direct = shared.location
    with postgres.pooled(direct, "statement") as shared.location:
        assert "pool_mode to transaction" in shared.finish(shared.start(), code=1, seconds=30)
    with psycopg.connect(direct, autocommit=True) as owner:
        owner.execute(f"CREATE ROLE guest LOGIN PASSWORD '{PASSWORD}'")
        owner.execute("REVOKE CREATE ON SCHEMA public FROM PUBLIC")
    shared.location = direct.replace("crawler:", "guest:")
    assert "grant it CREATE" in shared.finish(shared.start(), code=1, seconds=30)


def test_sigterm_ends_the_wait_for_a_database(site, shared, postgres):
    site.pages = tree(2000)
    process = shared.start(delay=0.1)
    until(lambda: len(site.fetched()) > 3)
    postgres.control("stop")
    try:
        time.sleep(1)
        process.send_signal(signal.SIGTERM)
        assert shared.finish(process, code=3, seconds=10).count("waiting for it") == 1
    finally:
        postgres.control("start")


def test_an_assistant_outlives_a_restart_of_the_database(site, shared, postgres, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(shared.folder))
    site.pages = tree(3)
    shared.run()
    server = mcp_server(shared.location)
    postgres.control("restart")
    found = asyncio.run(server.call_tool("search", {"query": "solar"}))
    assert found.structured_content["total"] == 3


def test_no_page_is_lost_when_a_worker_is_killed_and_the_database_restarts(site, shared, postgres):
    site.pages, site.latency = tree(150, HOSTS), 0.3
    _, workers = start_three(shared, lease_time=3, max_pages=140)
    until(lambda: len(site.fetched()) > 30)
    workers[0].kill()
    until(lambda: len(site.fetched()) > 70)
    postgres.control("restart")
    assert all("page budget" in shared.finish(worker) for worker in workers[1:])
    assert len(shared.pages()) == 140
    shared.run(max_pages=0)
    assert shared.pages().keys() == site.pages.keys()


def test_moved_crawl_is_whole_and_goes_on(site, crawler, shared, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    site.pages = tree(30)
    crawler.run(max_pages=12)
    assert PASSWORD not in cli("move", crawler.location, shared.location).out
    assert (
        cli("export", shared.location, "--all").out == cli("export", crawler.location, "--all").out
    )
    assert "already a crawl" in cli("move", crawler.location, shared.location, code=1).err
    shared.run(seeds=None, max_pages=0)
    assert Counter(site.fetched()) == Counter(site.pages.keys())
    assert (
        json_lines(cli("search", shared.location, "Solar 27", "--json").out)[0]["url"]
        == "http://a.test/27"
    )
    assert PASSWORD not in cli("status", shared.location).out
    wrong = shared.location.replace(PASSWORD, "wr0ng")
    assert "wr0ng" not in cli("status", wrong, code=1).err
