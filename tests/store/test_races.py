"""Workers that commit at one moment. Each test steps in between one's reading and its writing."""

from collections import Counter

import psycopg
import pytest

from tests.relay import Relay
from tests.running import worker_parts
from tests.sites import page, prose, solar, tree
from topic_crawler.arguments import Arguments
from topic_crawler.crawl import steering
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.opening import begin_run
from topic_crawler.ingest.parse_results import RawResponse
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.results import Parsed
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import State
from topic_crawler.store.store import Store

A, B = "http://a.test/", "http://b.test/"


class Worker:
    def __init__(self, location, pages, **arguments):
        self.store, self._pages = Store.open(location, create=True), pages
        job = Job(Arguments(delay=0, **arguments), set(arguments), list(pages))
        tracker = begin_run(self.store, job)
        self.frontier, self._ingester = worker_parts(self.store, tracker)
        self._parser = Parser(ParserOptions.of(tracker.latest().setup))

    def fetch(self, count=1):
        leases = self.frontier.lease(count, Counter())
        responses = [
            RawResponse(lease.url, [], self._pages[lease.url].encode()) for lease in leases
        ]
        return list(map(Parsed, leases, self._parser.parse_all(responses)))

    def commit(self, results):
        return list(self._ingester.complete(results).values())


@pytest.fixture
def pair(postgres):
    location, workers = postgres.new_database(), []

    def start(pages, **arguments):
        workers.extend(Worker(location, pages, **arguments) for _ in range(2))
        return workers

    yield start
    for worker in workers:
        worker.store.db.close()


@pytest.fixture
def meanwhile(monkeypatch):
    """Runs something once, when the next commit has read all and written nothing."""

    def step_in(action):
        def finish(admission, batch):
            monkeypatch.undo()
            action()
            admission.finish(batch)

        monkeypatch.setattr(Admission, "finish", finish)

    return step_in


def waiting(store):
    return store.db.value("SELECT count(*) FROM urls WHERE state <= ?", int(State.LEASED))


def test_a_stalled_commit_holds_nobody_up_and_a_link_of_both_counts_once(pair, meanwhile):
    one, other = pair({A: solar(1, ["http://c.test/"]), B: solar(2, ["http://c.test/"])})
    slow, quick = one.fetch(), other.fetch()
    meanwhile(lambda: other.commit(quick))
    assert one.commit(slow)[0].number == 1
    counters = one.store.metadata.counters()
    assert (counters.pages, counters.waiting, waiting(one.store)) == (2, 1, 1)


def test_of_two_copies_committed_at_once_the_later_waits_and_is_the_duplicate(pair, meanwhile):
    one, other = pair(dict.fromkeys((A, B), page("Solar", prose("solar", 1))))
    first, second, early = one.fetch(), other.fetch(), []
    meanwhile(lambda: early.append(other.commit(second)))
    (original,) = one.commit(first)
    (copy,) = other.commit(second)
    assert early == [[]]
    assert (original.is_duplicate, copy.is_duplicate, copy.cluster) == (0, 1, original.number)


def test_a_page_committed_out_of_order_is_still_found_as_an_original(pair, meanwhile):
    pages = {A: solar(1), B: solar(2), "http://c.test/": solar(3)}
    one, other = pair(pages)
    slow, quick = one.fetch(), other.fetch()
    pages.update(dict.fromkeys(pages, pages[slow[0].lease.url]))  # whichever is left is a copy
    meanwhile(lambda: other.commit(quick))
    one.commit(slow)
    assert other.commit(other.fetch())[0].cluster == 1


def test_a_worker_that_thaws_after_its_lease_was_recalled_stores_nothing(pair, meanwhile):
    one, other = pair({A: solar(1)}, lease_time=0.001)

    def take_over():
        other.frontier.renew([])
        other.commit(other.fetch())

    late = one.fetch()
    meanwhile(take_over)
    assert one.commit(late) == [None]
    assert one.store.pages.count("true") == one.store.metadata.counters().pages == 1


def test_a_host_blocked_during_a_commit_gets_no_link(pair, meanwhile):
    one, other = pair({A: solar(1, [B])})
    results = one.fetch()
    meanwhile(lambda: steering.block(other.store, ["b.test"]))
    assert one.commit(results)[0].url == A and waiting(one.store) == 0


def test_a_worker_frozen_in_an_exclusive_transaction_is_cut_off(pair):
    one, other = pair({A: solar(1)})
    with pytest.raises(psycopg.Error), one.store.batch() as batch:
        batch.count(pages=1)
        assert other.commit(other.fetch())[0].url == A
    assert one.store.db.persist(one.store.metadata.counters).pages == 1


def test_a_batch_takes_three_round_trips_however_many_pages_it_has(postgres):
    relay = Relay(postgres.new_database())
    pages = dict(list(tree(200, [f"h{n}.test" for n in range(200)]).items())[:30])
    worker = Worker(relay.url, pages)
    before = relay.round_trips
    assert len(list(filter(None, worker.commit(worker.fetch(30))))) == 30
    assert relay.round_trips - before == 3
    worker.store.db.close()


def test_any_text_and_bytes_come_back_as_they_were(postgres):
    names = ["", "NULL", 'a"b\\c', "{x,y}", "it's 100% ?:name $check$", "太阳\n能"]
    with Store.open(postgres.new_database(), create=True) as store:
        store.metadata.put_blobs({name: name.encode() + b"\0\xff" for name in names})
        assert [store.metadata.blob(name)[:-2].decode() for name in names] == names


def test_latin1_database_is_refused_at_the_start(postgres):
    location = postgres.new_database("ENCODING 'LATIN1' TEMPLATE template0")
    with pytest.raises(CrawlError, match=r"encoded in LATIN1.*UTF8"):
        Store.open(location, create=True)
