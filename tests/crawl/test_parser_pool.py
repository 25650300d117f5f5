"""The child processes: what crosses to them, and what follows when that fails."""

import asyncio
import io
import os
import pickle
import signal
from functools import cached_property

import pytest

from tests.sites import solar
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.processes import Process
from topic_crawler.ingest.parse_results import RawResponse
from topic_crawler.ingest.parser import ParserOptions
from topic_crawler.ingest.training_set import TrainingSet
from topic_crawler.inputs.job import Job
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.setup import new_setup
from topic_crawler.store.store import Store

OPTIONS = ParserOptions.of(new_setup(Job(Arguments(), set())))


class Fatal(list):
    """Headers that end the process which reads them, as a fault in a C library would."""

    def __iter__(self):
        signal.raise_signal(signal.SIGABRT)

    def __reduce__(self):
        return Fatal, ()


class Unsendable(list):
    def __reduce__(self):
        raise MemoryError


@pytest.mark.parametrize(("headers", "cause"), [(Fatal, "crashed"), (Unsendable, "MemoryError")])
def test_page_that_fails_its_batch_is_tried_alone_once_and_costs_no_other_page(
    monkeypatch, headers, cause
):
    pool, replaced = ParserPool(), []
    replace = pool._replace
    monkeypatch.setattr(pool, "_replace", lambda place: replaced.append(replace(place)))
    pool.configure(OPTIONS, timeout=60)
    responses = [
        RawResponse(f"http://a.test/{n}", headers() if n == 2 else [], solar(n).encode())
        for n in range(5)
    ]

    async def parse_all():
        return await asyncio.wait_for(asyncio.gather(*map(pool.parse, responses)), 120)

    outcomes = asyncio.run(parse_all())
    pool.close()
    assert cause in str(outcomes.pop(2)) and len(replaced) == 2
    assert [outcome.page.title for outcome in outcomes] == [f"Solar {n}" for n in (0, 1, 3, 4)]


class UnsendableAtFirst(TrainingSet):
    tries = 0

    def __init__(self):
        pass

    def __reduce__(self):
        UnsendableAtFirst.tries += 1
        if self.tries == 1:
            raise MemoryError
        return list, ()  # an empty batch, whose answer is empty too


def test_learning_that_could_not_be_sent_is_tried_again():
    pool = ParserPool(1)
    pool.configure(OPTIONS, timeout=60)
    try:
        assert asyncio.run(pool.learn(UnsendableAtFirst())) == []
    finally:
        pool.close()
    assert UnsendableAtFirst.tries == 2


class PicklerBesideAReader(pickle.Pickler):
    """Between any two objects, a cached property is used, as another thread might use it."""

    def __init__(self, file):
        super().__init__(file)
        self.unused = []

    def reducer_override(self, value):
        for owner, name in self.unused:
            getattr(owner, name)
        members = vars(type(value)).items()
        self.unused = [(value, name) for name, one in members if isinstance(one, cached_property)]
        return NotImplemented


def test_state_can_be_sent_while_another_thread_reads_it(demo_crawl):
    with Store.open(demo_crawl) as store:
        state = StateTracker(store).latest()
    PicklerBesideAReader(sent := io.BytesIO()).dump(state)
    assert pickle.loads(sent.getvalue()).threshold == state.snapshot.threshold


def test_parser_gives_way_to_the_crawl_and_is_out_of_reach_of_ctrl_c():
    process = Process(learns=False, options=pickle.dumps(OPTIONS))
    try:
        process.ask([])
        child = process.child.pid
        assert os.getpriority(os.PRIO_PROCESS, child) > os.getpriority(os.PRIO_PROCESS, 0)
        assert os.getsid(child) == os.getsid(0)  # niceness counts only within a session
        assert os.getpgid(child) != os.getpgid(0)
    finally:
        process.end()
