"""One suite, on both engines."""

import math
import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import pytest

from tests.running import until, worker_parts
from tests.sites import tree
from topic_crawler import urls
from topic_crawler.app.api import open_crawl
from topic_crawler.arguments import Arguments
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.opening import begin_run
from topic_crawler.ingest.parse_results import RawResponse
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.results import Parsed
from topic_crawler.inputs.job import Job
from topic_crawler.model.spec import TopicSpec
from topic_crawler.reasons import State
from topic_crawler.store import schema
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.records import UrlRecord
from topic_crawler.store.store import Store

POLICY = LeasePolicy(
    worker=1, lease_time=60, delay=0, max_pages=0, max_host_pages=0, per_domain=10, per_host=8
)


@pytest.fixture(params=["sqlite", "postgres"])
def location(request, tmp_path):
    return (
        str(tmp_path)
        if request.param == "sqlite"
        else request.getfixturevalue("postgres").new_database()
    )


@pytest.fixture
def store(location):
    with Store.open(location, create=True) as opened:
        yield opened


def queue(store, **scores):
    """`a1=0.5` queues http://a.test/1, on a host that has answered before."""
    found = {f"http://{name[0]}.test/{name[1:]}": score for name, score in scores.items()}
    records = [
        UrlRecord(urls.identity(u), u, urls.number(urls.host(u)), score=s) for u, s in found.items()
    ]
    with store.batch() as batch:
        for record in records:
            batch.add_url(record)
        batch.flush()
        store.db.run("UPDATE hosts SET pages = 1")
    return records


def take(store, count=10, **policy):
    taken = store.leases.take(replace(POLICY, **policy), count, 0.0, Counter())
    return [record.url[7] + record.url[14:] for record, _ in taken]


def test_best_urls_come_first_across_hosts_and_after_rescoring(store):
    last = queue(store, a1=0.9, b1=0.8, a2=0.7, b2=0.6, c1=0.1)[-1]
    assert take(store, 3) == ["a1", "b1", "a2"]
    with store.db.transaction():
        store.queue.rescore(LinkColumns.of([replace(last, score=0.95)]))
    assert take(store) == ["c1", "b2"]


def test_a_hosts_best_url_comes_before_those_that_were_found_earlier(store):
    queue(store, a1=0.2, a2=0.9, a3=0.5)
    assert [take(store, 1) for _ in range(3)] == [["a2"], ["a3"], ["a1"]]


def test_host_with_a_delay_is_held_against_every_worker(store):
    queue(store, a1=0.9, a2=0.8, b1=0.1)
    assert take(store, delay=1) == ["a1", "b1"]
    assert take(store, delay=1, worker=2) == []


def test_a_host_is_one_workers_while_it_has_a_lease_there(store):
    queue(store, a1=0.9, a2=0.8, a3=0.7, b1=0.1)
    assert take(store, 1) == ["a1"]
    assert take(store, worker=2) == ["b1"]
    assert take(store) == ["a2", "a3"]


def test_a_borrowed_host_is_leased_to_nobody_until_it_has_rested(store):
    hosts = [record.host for record in queue(store, a1=0.9, b1=0.8)]
    polite = replace(POLICY, delay=60, worker=2)
    assert take(store, 1, delay=60) == ["a1"]
    assert store.leases.borrow(polite, hosts) == (hosts[1], True)
    assert take(store, delay=60) == []
    store.leases.give_back(polite, hosts[1])
    assert store.leases.borrow(polite, hosts) is None


def test_lease_reserves_budget_and_an_expired_one_gives_it_back(store):
    first, second, _ = queue(store, a1=0.9, b1=0.8, c1=0.7)
    assert take(store, max_pages=2, lease_time=-1) == ["a1", "b1"]
    assert take(store, max_pages=2, worker=2) == []
    with store.db.transaction():
        store.leases.renew(POLICY, [second.id])
        store.leases.recall(0, store.db.now())
    assert take(store, max_pages=2, worker=2) == ["a1"]
    with store.batch() as batch:
        batch.load_leases([first.id, second.id], worker=1)
        assert (batch.end_lease(first.id), batch.end_lease(second.id)) == (False, True)


def test_no_url_is_leased_twice_by_racing_workers(store, location):
    queue(store, **{f"{host}{n}": n / 100 for host in "abcdefghijkl" for n in range(10)})
    taken = []

    def work(worker):
        with Store.open(location) as opened:
            while batch := take(opened, 3, worker=worker):
                taken.extend(batch)

    workers = [threading.Thread(target=work, args=(number,)) for number in (1, 2, 3)]
    for step in (threading.Thread.start, threading.Thread.join):
        list(map(step, workers))
    assert len(taken) == len(set(taken)) == 120


def test_failed_transaction_leaves_nothing(store):
    (record,) = queue(store, a1=0.5)
    with pytest.raises(ZeroDivisionError), store.batch() as batch:
        batch.move_url(record, State.FAILED, "x")
        batch.flush()
        store.leases.recall(0, math.inf)
        raise ZeroDivisionError
    assert store.queue.get(record.id).state == State.QUEUED
    assert store.metadata.counters().waiting == 1


def test_newer_format_is_refused_and_an_older_one_is_migrated(store, location, monkeypatch):
    queue(store, a1=0.5)
    with monkeypatch.context() as newer:
        newer.setattr(schema, "MIGRATIONS", [*schema.MIGRATIONS, "CREATE TABLE later (n {INT})"])
        with Store.open(location) as migrated:
            assert migrated.db.has_table("later")
            assert take(migrated) == ["a1"]
    with pytest.raises(CrawlError, match="upgrade topic-crawler"):
        Store.open(location)


def test_whole_crawl_is_stored_and_read_back(replay, location, cli, tmp_path, monkeypatch):
    monkeypatch.setenv("XDG_CACHE_HOME", str(tmp_path))
    pages = tree(20) | {"http://a.test/7": tree(20)["http://a.test/1"]}
    replay(pages, given=TopicSpec(["solar"]), location=location)
    with open_crawl(location) as crawl:
        assert {page.url for page in crawl.pages(everything=True)} == pages.keys()
        assert len(list(crawl.pages())) == 15
        assert crawl.search("solar 12")[0].url == "http://a.test/12"
    assert "20 pages, 16 on topic" in cli("status", location).out
    assert "1 duplicate" in cli("dedup", location, "--keep", "site", "--algorithm", "shingling").err


def test_statements_of_a_commit_do_not_grow_with_its_pages(location, monkeypatch):
    pages = tree(400)
    job = Job(Arguments(delay=0, max_listings=0), set(), list(pages)[:30])
    with Store.open(location, create=True) as store:
        tracker = begin_run(store, job)
        store.db.run("UPDATE hosts SET pages = 1")
        frontier, ingester = worker_parts(store, tracker, per_host=30)
        parser, statements = Parser(ParserOptions.of(tracker.latest().setup)), []

        def commit(size):
            leases = frontier.lease(size, Counter())
            responses = [RawResponse(lease.url, [], pages[lease.url].encode()) for lease in leases]
            statements.clear()
            rows = ingester.complete(list(map(Parsed, leases, parser.parse_all(responses))))
            assert len(list(filter(None, rows.values()))) == size
            return len(statements)

        def counted(execute):
            return lambda *given, **named: statements.append(given) or execute(*given, **named)

        for name in ("rows", "later", "insert", "update"):
            monkeypatch.setattr(store.db, name, counted(getattr(store.db, name)))
        assert commit(28) < 1.5 * commit(2)


def test_workers_that_start_together_on_an_empty_database_all_open_it(postgres):
    location, together = postgres.new_database(), threading.Barrier(4)

    def start(_):
        together.wait()
        with Store.open(location, create=True) as store:
            return schema.version(store.db)

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(start, range(4))) == [len(schema.MIGRATIONS)] * 4


def test_log_of_a_running_crawl_reaches_the_database_file(tmp_path):
    with Store.open(str(tmp_path), create=True) as store:
        store.db.claim()
        with store.db.transaction():
            store.metadata.put_blobs({"large": bytes(5_000_000)})
        assert until(lambda: (tmp_path / "crawl.db").stat().st_size > 5_000_000)
