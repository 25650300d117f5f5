"""When to learn, and applying what was learnt: judge stored pages again, and re-score links."""

import logging
from collections import Counter, deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from topic_crawler.frontier.context import Context
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.frontier.verdicts import SETTLED
from topic_crawler.learning.judging import judge_again, with_marks
from topic_crawler.learning.training import SAMPLE, Sampler, TrainingSet
from topic_crawler.rank import stored
from topic_crawler.rank.snapshot import ModelSnapshot
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.database import LOWEST_ID
from topic_crawler.store.records import Kind, Tier, UrlRecord
from topic_crawler.topic.weights import sigmoid


@dataclass(frozen=True)
class Budget:
    """The work of a cycle is bounded by counts, not time, so that runs repeat."""

    growth: float = 0.06  # a cycle is this share of the pages so far,
    maturity: int = 500  # and the share rises by as much with each so many pages
    shortest: int = 3
    longest: int = 500
    top: int = 1000  # re-scoring takes the top of the frontier,
    rolling: int = 2000  # and the next part of a tour of all URLs
    first_tour: int = 50_000
    step: int = 500
    judging_step: int = 125
    top_step: int = 200  # these lie scattered, and may each have to come from the disk


BUDGET = Budget()
_STAND_IN_SEEDS = 10
_NOTABLE = 0.02  # the share by which a score must move to be written
_LONGEST_CYCLE = 30  # seconds, after which a worker that is learning is taken for dead
logger = logging.getLogger(__name__)


class Occasion(Enum):
    CRAWLING = auto()
    CLOSE = auto()  # the verdicts are to be final
    CORRECTION = auto()  # only what the user has changed is to be applied


@dataclass(frozen=True)
class _Publication:
    snapshot: ModelSnapshot
    cycle: int
    marks: int  # the store's count of changes to them, which it reflects
    is_new: bool  # whether it is the first model of its topic


def _plan_next(batch: Batch) -> None:
    pages = batch.counters["pages"]
    share = BUDGET.growth * (1 + pages / BUDGET.maturity)
    length = min(max(BUDGET.shortest, int(pages * share)), BUDGET.longest)
    batch.set_counter("next_cycle", pages + length)


class Learner:
    """Says when a cycle is due and what to learn from, and applies what was learnt.

    Applying it takes many short steps, between which a crawl can commit and lease. The counters
    `judged_pages`, `judged_edition` and `marks_applied` say what the last pass over all pages saw.
    """

    def __init__(self, context: Context, max_pages: int = 0) -> None:
        self._context, self._store, self._max_pages = context, context.store, max_pages
        self._sampler = Sampler(context)
        self._steps: deque[Callable[[], None]] = deque()
        self._occasion = Occasion.CRAWLING

    def training_set(self, occasion: Occasion = Occasion.CRAWLING) -> TrainingSet | None:
        """What to learn from, if a cycle is due. Hand what is learnt to `adopt`.

        Otherwise it plans the steps that new marks or the close need, if any.
        """
        context, self._occasion = self._context, occasion
        at_close = occasion == Occasion.CLOSE
        if not self._store.db.shared or occasion != Occasion.CRAWLING:
            context.follow()  # a worker's commits and heartbeats follow often enough
        snapshot, counters = context.snapshot, context.counters
        if snapshot is None:
            is_due = self._has_a_topic() if at_close else self._seeds_are_in()
        elif (
            counters["given"] != counters["given_learnt"] or snapshot.edition == stored.NOT_CURRENT
        ):
            is_due = True
        elif occasion == Occasion.CRAWLING:
            is_due = self._claim()
        else:
            is_due = at_close and snapshot.edition != context.edition
        if is_due:
            return self._sampler.gather()
        if snapshot and not self._steps and self._needs_judging(snapshot):
            self._publish(snapshot, context.cycle)
        return None

    def _seeds_are_in(self) -> bool:
        store, pages = self._store, self._context.counters["pages"]
        spent = 0 < self._max_pages <= pages
        if pages >= SAMPLE.seeds or (spent and not store.queue.opening(examples_only=True)):
            return True
        if store.queue.opening():
            return False
        if self._has_a_topic():
            return True
        # The seeds were sitemaps, feeds or frames: what they point to stands in for them.
        with store.batch() as batch:
            links = [r.url for r in store.queue.best(_STAND_IN_SEEDS) if r.tier < Tier.SEED]
            queue_chosen(batch, links, Kind.SEED)
        return bool(pages) and not links

    def _has_a_topic(self) -> bool:
        pages = self._context.counters["pages"]
        if self._context.setup.topic.has_words or self._store.metadata.examples(True):
            return pages > 0
        return any(self._store.pages.texts(range(1, self._store.pages.last() + 1)).values())

    def _claim(self) -> bool:
        """Whether a cycle is due. If so, it is this worker's: one learns at a time, for all."""

        def is_due(counters: Counter[str]) -> bool:
            is_taken = self._store.db.shared and self._store.db.now() < counters["learning_until"]
            return counters["pages"] >= counters["next_cycle"] and not is_taken

        def work(batch: Batch) -> bool:
            if due := is_due(batch.counters):
                batch.rely_on("next_cycle")
                batch.set_counter("learning_until", int(batch.now) + _LONGEST_CYCLE)
                _plan_next(batch)
            return due

        return is_due(self._context.counters) and self._store.commit(work, self._context.follow)

    def _needs_judging(self, snapshot: ModelSnapshot) -> bool:
        """A pass over all pages follows each doubling of the crawl, so its cost stays linear."""
        counters = self._context.counters
        if not self._context.is_judged:
            return True
        if self._occasion != Occasion.CRAWLING:
            is_stale = counters["judged_edition"] != snapshot.edition
            return is_stale and self._occasion == Occasion.CLOSE
        pages, judged = counters["pages"], counters["judged_pages"]
        return snapshot.edition != counters["judged_edition"] and (
            pages >= 2 * judged or judged < SETTLED <= pages
        )

    def adopt(self, training_set: TrainingSet, snapshot: ModelSnapshot) -> None:
        """Publishes what was learnt, and plans the steps that apply it."""
        context = self._context
        is_first = context.snapshot is None
        if not self._publish(snapshot, None if context.snapshot else 0, training_set.given):
            return
        logger.info(
            "Cycle %d learnt from %d pages, and keeps those with a chance over %.2f",
            *(context.cycle, len(training_set.pages), sigmoid(np.array(snapshot.cut))),
        )
        while is_first and self.step():  # until now, links had no scores at all
            pass

    def _publish(
        self, snapshot: ModelSnapshot, after: int | None, given: int | None = None
    ) -> bool:
        """It gives way if `after` is not the latest cycle, or a worker has a newer model."""
        context = self._context

        def work(batch: Batch) -> _Publication | None:
            batch.rely_on("cycles", "marks")
            context.follow(now := batch.counters)
            if given is not None:
                batch.set_counter("learning_until", 0)
            is_older = context.snapshot is not None and context.snapshot.edition > snapshot.edition
            if is_older or after not in (None, now["cycles"]):
                return None
            is_new = not now["cycles"] or given not in (None, now["given_learnt"])
            if given is not None:
                batch.set_counter("given_learnt", given)
            if is_new or context.was_fitted_by_an_earlier_release:
                batch.count("marks")  # no stored verdict stands
            if not now["cycles"]:
                _plan_next(batch)
            corrected = with_marks(context, snapshot)
            batch.save_blobs({"knowledge": stored.pack(corrected)})
            batch.count("cycles")
            return _Publication(corrected, now["cycles"], now["marks"], is_new)

        if (published := self._store.commit(work)) is None:
            return False
        context.snapshot, context.cycle = published.snapshot, published.cycle
        context.follow()
        self._steps.clear()
        self._steps += [partial(self._rescore, own) for own in self._rescoring(published.is_new)]
        if self._needs_judging(snapshot):
            few = BUDGET.judging_step
            for first in range(1, context.counters["numbers"] + 1, few):
                self._steps.append(partial(self._judge, range(first, first + few)))
            seen = {
                "judged_pages": context.counters["pages"],
                "judged_edition": int(snapshot.edition),
                "marks_applied": published.marks,
            }
            self._steps.append(partial(self._note_judged, seen))
        return True

    def step(self) -> bool:
        """Takes one short step of applying the latest model, if any is left."""
        if not self._steps:
            return False
        self._steps[0]()
        self._steps.popleft()
        return True

    def catch_up(self, occasion: Occasion = Occasion.CRAWLING) -> None:
        """Does in this process whatever is due."""
        if training_set := self.training_set(occasion):
            self.adopt(training_set, training_set.learn())
        while self.step():
            pass

    def _judge(self, numbers: range) -> None:
        def work(batch: Batch) -> None:
            rows = batch.numbered(numbers)
            batch.rely_on("cycles")
            self._context.follow(batch.counters)
            if rows:
                judge_again(self._context, batch, rows)

        self._store.commit(work)

    def _note_judged(self, seen: dict[str, int]) -> None:
        def work(batch: Batch) -> None:
            for name, value in seen.items():
                batch.set_counter(name, value)

        self._store.commit(work, self._context.follow)

    def _rescoring(self, thorough: bool) -> list[list[int] | None]:
        """The steps for `rescore`: some ids, or None for the next part of the tour."""
        found, step = self._context.counters["found"], BUDGET.step
        tour = BUDGET.first_tour if thorough else BUDGET.rolling
        if found <= tour + BUDGET.top:
            return [None] * (found // step + 1)
        top, few = self._store.queue.best_ids(BUDGET.top), BUDGET.top_step
        return [
            *(top[start : start + few] for start in range(0, len(top), few)),
            *[None] * (tour // step),
        ]

    def _rescore(self, identities: list[int] | None) -> None:
        store = self._store
        with store.db.transaction(deferred=True):
            if identities is None:
                records = store.queue.after(store.metadata.get("tour") or LOWEST_ID, BUDGET.step)
            else:
                records = list(store.queue.known(identities).values())
            ranked = [record for record in records if _is_ranked(record)]
            before = [record.score for record in ranked]
            self._context.score(ranked)
            moved = [
                record
                for record, old in zip(ranked, before, strict=True)
                if abs(record.score - old) > _NOTABLE * (old - record.tier)
            ]
            store.db.begin(exclusive=False)
            store.queue.rescore(moved)
            if identities is None:
                store.metadata.put("tour", records[-1].id if len(records) == BUDGET.step else None)


def _is_ranked(record: UrlRecord) -> bool:
    """Documents are never fetched, but their scores are exported."""
    wanted = record.state == State.QUEUED or record.reason == Reason.DOCUMENT
    return wanted and record.tier <= Tier.NEW and bool(record.evidence)
