"""When to learn, and applying what was learnt: judge stored pages again, and re-score links."""

import logging
from collections import deque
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
from topic_crawler.rank.snapshot import ModelSnapshot
from topic_crawler.rank.stored import NOT_CURRENT
from topic_crawler.reasons import Reason, State
from topic_crawler.store.queue import LOWEST_ID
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
    top_step: int = 200  # these lie scattered, and may each have to come from the disk


BUDGET = Budget()
_STAND_IN_SEEDS = 10
logger = logging.getLogger(__name__)


class Occasion(Enum):
    CRAWLING = auto()
    CLOSE = auto()  # the verdicts are to be final
    CORRECTION = auto()  # only what the user has changed is to be applied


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
        context.follow()
        snapshot, counters = context.snapshot, context.counters
        if snapshot is None:
            is_due = self._has_a_topic() if at_close else self._seeds_are_in()
        elif counters["given"] != counters["given_learnt"] or snapshot.edition == NOT_CURRENT:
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
        return any(self._store.pages.texts(range(1, pages + 1)).values())

    def _claim(self) -> bool:
        """Whether a cycle is due. If so, it is this worker's."""
        if self._context.counters["pages"] < self._context.counters["next_cycle"]:
            return False
        with self._store.db.transaction():
            now = self._store.metadata.counters()
            if due := now["pages"] >= now["next_cycle"]:
                self._plan_next(now["pages"], now["next_cycle"])
        return due

    def _plan_next(self, pages: int, planned: int) -> None:
        share = BUDGET.growth * (1 + pages / BUDGET.maturity)
        length = min(max(BUDGET.shortest, int(pages * share)), BUDGET.longest)
        self._store.metadata.count({"next_cycle": pages + length - planned})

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
        store, context = self._store, self._context
        with store.batch() as batch:
            context.follow(now := batch.counters)
            is_older = context.snapshot is not None and context.snapshot.edition > snapshot.edition
            if is_older or after not in (None, now["cycles"]):
                return False
            has_new_topic = given not in (None, now["given_learnt"])
            if given is not None:
                batch.count("given_learnt", given - now["given_learnt"])
            if has_new_topic or not now["cycles"] or context.was_fitted_by_an_earlier_release:
                batch.count("marks")  # no stored verdict stands
            if not now["cycles"]:
                self._plan_next(now["pages"], now["next_cycle"])
            is_thorough = has_new_topic or not now["cycles"]
            context.publish(with_marks(context, snapshot))
        context.follow()
        self._steps.clear()
        self._steps += [partial(self._rescore, part) for part in self._rescoring(is_thorough)]
        if self._needs_judging(snapshot):
            pages = now["pages"]
            for first in range(1, pages + 1, BUDGET.step):
                numbers = range(first, min(first + BUDGET.step, pages + 1))
                self._steps.append(partial(self._judge, numbers))
            seen = {"judged_pages": pages, "judged_edition": int(snapshot.edition)}
            self._steps.append(partial(self._note_judged, seen | {"marks_applied": now["marks"]}))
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
        with self._store.batch() as batch:
            self._context.follow(batch.counters)
            judge_again(self._context, batch, batch.numbered(numbers))

    def _note_judged(self, seen: dict[str, int]) -> None:
        with self._store.batch() as batch:
            for name, value in seen.items():
                batch.count(name, value - batch.counters[name])
            self._store.hosts.recount()
        self._context.follow()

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
        with store.db.transaction():
            if identities is None:
                records = store.queue.after(store.metadata.get("tour") or LOWEST_ID, BUDGET.step)
                store.metadata.put("tour", records[-1].id if len(records) == BUDGET.step else None)
            else:
                records = list(store.queue.known(identities).values())
            records = [record for record in records if _is_ranked(record)]
            before = [record.score for record in records]
            self._context.score(records)
            moved = (
                e
                for e, old in zip(records, before, strict=True)
                if abs(e.score - old) > 0.02 * (old - e.tier)
            )
            store.queue.rescore(list(moved))


def _is_ranked(record: UrlRecord) -> bool:
    """Documents are never fetched, but their scores are exported."""
    wanted = record.state == State.QUEUED or record.reason == Reason.DOCUMENT
    return wanted and record.tier <= Tier.NEW and bool(record.evidence)
