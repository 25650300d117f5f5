"""One worker's side of a crawl. Scrapy drives it for a live crawl, and a loop for a replay."""

import math
import secrets
import time
from collections import Counter
from collections.abc import Collection, Sequence
from enum import StrEnum

from topic_crawler.errors import CrawlError
from topic_crawler.frontier import steering
from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.committing import Committer
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.copies import Copies, elect
from topic_crawler.frontier.cycles import BUDGET, Cycles, Lesson
from topic_crawler.frontier.setbacks import WORTH_A_NEW_RUN
from topic_crawler.frontier.settling import Settler
from topic_crawler.frontier.setup import Setup, new_setup, resumed_setup
from topic_crawler.frontier.verdicts import judge
from topic_crawler.frontier.visits import Visit
from topic_crawler.inputs.request import Request
from topic_crawler.rank.knowledge import Knowledge
from topic_crawler.reasons import Reason
from topic_crawler.store.leases import Terms
from topic_crawler.store.records import Kind, PageRow, Tier
from topic_crawler.store.store import Store

HEARTBEAT = 2.0  # seconds between calls of `tend_leases`, at most
_STAND_IN_SEEDS = 10
# While so many links, each so many times better, wait only for their hosts' delay, a weaker link
# is not worth a page of the budget.
_BETTER_LINKS, _TIMES_BETTER = 30, 4


class Stop(StrEnum):
    BUDGET = "max_pages"
    EXHAUSTED = "finished"
    PAUSED = "hosts_paused"
    NO_SEED = "no_seed"
    TIME = "max_time"
    DISK = "max_disk"
    FAULT = "store_error"


class Frontier:
    def __init__(self, store: Store, request: Request, per_host: int = 8) -> None:
        """Starts the crawl, or resumes it. On `CrawlError`, the store is as it was."""
        self.store = store
        store.db.claim()
        with store.db.transaction():
            self.context, judge_again = self._open(request)
        arguments = self.context.arguments
        self.pages_at_start = self.context.counters["pages"]
        most = arguments.max_pages
        if arguments.refresh is not None:
            most = self.pages_at_start + arguments.refresh
            steering.queue_revisits(self.context)
        if judge_again:
            steering.relearn(self.context)
        self._terms = Terms(
            secrets.randbits(62) + 1,
            arguments.lease_time,
            arguments.delay,
            most,
            arguments.max_host_pages,
            per_host,
        )
        self._admission = Admission(self.context)
        self._copies = Copies(self.context)
        self._copies.catch_up()
        committer = Committer(self.context, self._admission, self._copies)
        self._settler = Settler(self.context, self._admission, committer, self._terms.worker)
        self._cycles = Cycles(self.context)
        self._steps: list[list[int] | None] = []
        self.judges = False  # whether the topic was known at the last commit
        self._worthwhile = (-math.inf, 0.0)

    def _open(self, request: Request) -> tuple[Context, bool]:
        store = self.store
        saved = Setup.load(store) if store.notes.get("setup") else None
        if saved is None and not request.seeds:
            raise CrawlError(f"There is no crawl in {store.db.location} to resume: give seeds.")
        setup = resumed_setup(store, saved, request) if saved else new_setup(request)
        setup.save(store)
        if saved is None:
            for positive, examples in (
                (True, request.given.positives),
                (False, request.given.negatives),
            ):
                for number, words in enumerate(examples):
                    store.notes.add_example(2 * number + positive, positive, words)
            for url, positive in request.example_urls.items():
                steering.queue_chosen(store, [url], Kind.POSITIVE if positive else Kind.NEGATIVE)
        context = Context(store, setup)
        if not store.db.shared:  # whoever held them is no longer running
            store.leases.recall(setup.arguments.delay, math.inf)
        steering.queue_chosen(store, request.seeds, Kind.SEED)
        context.follow()
        if saved is None:
            return context, False
        steering.requeue_failed(context, WORTH_A_NEW_RUN)
        store.hosts.unpause(but=Reason.RATE_LIMITED)
        if not setup.same_scope(saved):
            steering.rescreen(context)
        old, new = saved.arguments, setup.arguments
        return context, (old.threshold, old.strategy, old.without) != (
            new.threshold,
            new.strategy,
            new.without,
        )

    def _floor(self) -> float:
        """The least score that this run fetches."""
        if self.context.knowledge is None:
            return Tier.SEED
        return Tier.NORMAL if self.context.arguments.refresh is None else Tier.NEW

    def lease(self, count: int, busy: Counter[int], slow: Collection[int] = ()) -> list[Visit]:
        """The best URLs of the hosts that are ready. `busy` counts downloads by host."""
        floor = max(self._floor(), self._least_worth_fetching(slow))
        entries = self.store.leases.take(self._terms, count, floor, busy)
        return [
            Visit(e, self.store.queue.revisit(e.id) if e.tier == Tier.FREE else None)
            for e in entries
        ]

    def _least_worth_fetching(self, slow: Collection[int]) -> float:
        """Nobody waits for a host that is slow, failing, or asks for a longer delay."""
        terms = self._terms
        if not terms.delay or not terms.max_pages:
            return 0.0
        if time.monotonic() - self._worthwhile[0] > min(terms.delay / 2, 0.5):
            now = self.store.db.now()
            prompt = [
                host
                for host in self.store.hosts.leading(_BETTER_LINKS)
                if host.id not in slow and not host.failures and host.delay <= terms.delay
                and (host.holder or host.next_at <= now + terms.delay)
            ]  # fmt: skip
            top = self.store.queue.best(_BETTER_LINKS, prompt)
            enough = len(top) == _BETTER_LINKS and top[-1].tier == Tier.NORMAL
            self._worthwhile = time.monotonic(), top[-1].score / _TIMES_BETTER if enough else 0.0
        return self._worthwhile[1]

    def mark_copy(self, visit: Visit) -> None:
        """Looks for an earlier copy of the page, ahead of its commit and outside any lock."""
        if visit.reading and not visit.revisit:
            visit.copy_of, visit.compared_up_to = self._copies.look_up(visit.reading.sketch, None)

    def commit(self, visits: Sequence[Visit]) -> list[PageRow | None]:
        """Ends these leases in one transaction. A row is a new page; see `judges`."""
        rows = []
        if visits:
            knowledge = self.context.knowledge
            judge(self.context, visits)  # outside the lock, for which other workers may be waiting
            with self.store.db.transaction():
                self.context.follow(models=not knowledge)
                self.judges = self.context.knowledge is not None
                if not knowledge:
                    judge(self.context, visits)
                self._admission.forget_pending()
                rows = [self._settler.settle(visit) for visit in visits]
                self._admission.flush()
        self.context.follow()
        self._copies.catch_up()
        return rows

    def lesson(self) -> Lesson | None:
        """What to learn from, if a cycle is due. Hand what is learnt to `adopt`."""
        if self._steps:
            return None
        due = self._cycles.claim() if self.context.knowledge else self._seeds_are_in()
        return self._cycles.gather() if due else None

    def _seeds_are_in(self) -> bool:
        store, pages = self.store, self.context.counters["pages"]
        spent = 0 < self._terms.max_pages <= pages
        if pages >= BUDGET.seeds or (spent and not store.queue.opening(examples_only=True)):
            return True
        if store.queue.opening():
            return False
        if self._has_a_topic():
            return True
        # The seeds were sitemaps, feeds or frames: what they point to stands in for them.
        with store.db.transaction():
            links = [e.url for e in store.queue.best(_STAND_IN_SEEDS) if e.tier < Tier.SEED]
            steering.queue_chosen(store, links, Kind.SEED)
        return bool(pages) and not links

    def _has_a_topic(self) -> bool:
        given, counters = self.context.setup.given, self.context.counters
        if given.keywords or given.dewey or self.store.notes.examples(True):
            return counters["pages"] > 0
        return any(self.store.pages.texts(range(1, counters["pages"] + 1)).values())

    def adopt(self, lesson: Lesson, knowledge: Knowledge) -> int:
        """Returns how many pages were waiting for the topic to be known, and are now judged."""
        judged = self._cycles.adopt(lesson, knowledge)
        self.context.follow()
        self._steps = self._cycles.rescoring(thorough=bool(judged))
        while judged and self.rescore():  # until now, links had no scores at all
            pass
        return judged

    def rescore(self) -> bool:
        """Takes one short step of re-scoring, if any is left."""
        if not self._steps:
            return False
        self._cycles.rescore(self._steps[0])
        del self._steps[0]
        return True

    def tend_leases(self, mine: list[int]) -> None:
        """Renews these leases, and takes back those of workers that have gone silent."""
        with self.store.db.transaction():
            self.store.notes.put("alive_until", self.store.db.now() + 3 * HEARTBEAT)
            self.store.notes.put("stopped", None)
            self.store.leases.renew(self._terms, mine)
            self.store.leases.recall(self._terms.delay, self.store.db.now())

    def outlook(self) -> Stop | float:
        """When nothing can be leased: why the crawl is over, or how many seconds to wait."""
        store, context = self.store, self.context
        if store.leases.outstanding():
            return 0.1
        context.follow()
        pages = context.counters["pages"]
        if context.knowledge is None and (store.queue.opening() or self._seeds_are_in()) and pages:
            return 0.05
        spent = 0 < self._terms.max_pages <= pages
        ready = store.hosts.next_ready(Tier.FREE if spent else self._floor())
        wait = ready - store.db.now() if ready is not None and context.counters["waiting"] else None
        if wait is not None and wait <= max(context.arguments.max_wait, self._terms.delay):
            return max(0.0, wait)
        if store.leases.outstanding() or store.pages.last() != pages:  # another worker was quicker
            return 0.05
        if not pages:
            return Stop.NO_SEED
        return Stop.BUDGET if spent else Stop.EXHAUSTED if wait is None else Stop.PAUSED

    def close(self, reason: str) -> None:
        """Gives back unfinished leases, and applies the keep policy."""
        arguments = self.context.arguments
        with self.store.db.transaction():
            self.store.notes.put("alive_until", 0)
            self.store.notes.put("stopped", reason)
            self.store.leases.recall(arguments.delay, 0.0, self._terms.worker)
            if (arguments.keep, arguments.copies) != ("first", 1) or self.store.notes.get(
                "elected"
            ):
                elect(self.store, arguments.keep, arguments.copies)
                self.store.notes.put("elected", (arguments.keep, arguments.copies) != ("first", 1))
