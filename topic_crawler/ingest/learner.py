"""When to learn, and applying what was learnt: judge stored pages again, and re-score links."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass
from enum import Enum, auto
from functools import partial

import numpy as np

from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.frontier.seed_sites import (
    LINKS_TO_EXPLORE,
    Site,
    score_exploration,
    underexplored_sites,
)
from topic_crawler.ingest.training_set import SAMPLE, Sampler, TrainingSet
from topic_crawler.ingest.verdicts import SETTLED, judge_again, with_marks
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.counters import Counters
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.database import LOWEST_ID
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.pace import pace_of
from topic_crawler.store.records import Kind, Tier
from topic_crawler.store.store import Store


@dataclass(frozen=True)
class Budget:
    """The work of a cycle is bounded by counts, not time, so that runs repeat."""

    growth: float = 0.06  # a cycle is this share of the pages so far,
    maturity: int = 500  # and the share rises by as much with each so many pages
    shortest: int = 3
    longest: int = 500
    top: int = 1000  # re-scoring takes the top of the frontier,
    rolling: int = 2000  # and the next part of a pass over all URLs
    first_pass: int = 50_000
    exploring_step: int = 20  # sites


BUDGET = Budget()
_STAND_IN_SEEDS = 10
_MIN_CHANGE = 0.02  # the share by which a score must move to be written
_LONGEST_CYCLE = 30  # seconds, after which a worker that is learning is taken for dead
logger = logging.getLogger(__name__)


class LearningTrigger(Enum):
    """Why the learner is asked what is due."""

    CRAWLING = auto()
    CLOSE = auto()  # the verdicts are to be final
    CORRECTION = auto()  # only what the user has changed is to be applied


def _plan_next(batch: Batch) -> None:
    pages = batch.counters.pages
    share = BUDGET.growth * (1 + pages / BUDGET.maturity)
    length = min(max(BUDGET.shortest, int(pages * share)), BUDGET.longest)
    batch.set_counters(next_cycle=pages + length)


class Learner:
    """Says when a cycle is due and what to learn from, and applies what was learnt.

    Applying it takes many short steps, between which a crawl can commit and lease. The counters
    `judged_pages`, `judged_edition` and `marks_applied` say what the last pass over all pages saw.
    """

    def __init__(
        self, store: Store, tracker: StateTracker, scorer: LinkScorer | None, max_pages: int = 0
    ) -> None:
        """Without a `scorer`, waiting URLs are left for the next run to score."""
        self._store, self._tracker, self._scorer = store, tracker, scorer
        self._max_pages, self._sampler = max_pages, Sampler(store)
        self._steps: deque[Callable[[], None]] = deque()
        self._trigger = LearningTrigger.CRAWLING
        self._pace = pace_of(store.db)

    def training_set(
        self, trigger: LearningTrigger = LearningTrigger.CRAWLING
    ) -> TrainingSet | None:
        """What to learn from, if a cycle is due. Hand what is learnt to `adopt`.

        Otherwise it plans the steps that new marks or the close need, if any.
        """
        self._trigger, at_close = trigger, trigger == LearningTrigger.CLOSE
        # On a shared store, a worker's commits and heartbeats read the state often enough.
        is_recent = self._store.db.shared and trigger == LearningTrigger.CRAWLING
        state = self._tracker.latest() if is_recent else self._tracker.read()
        snapshot, counters = state.snapshot, state.counters
        if snapshot is None:
            is_due = self._has_a_topic(state) if at_close else self._seeds_are_in(state)
        elif counters.given != counters.given_learnt or state.was_fitted_by_an_earlier_release:
            is_due = True
        elif trigger == LearningTrigger.CRAWLING:
            is_due = self._claim()
        else:
            is_due = at_close and snapshot.edition != state.edition
        if is_due:
            return self._sampler.gather(self._tracker.latest())
        if snapshot and not self._steps and self._needs_judging(state):
            self._publish(snapshot, counters.cycles)
        return None

    def _seeds_are_in(self, state: CrawlState) -> bool:
        store, pages = self._store, state.counters.pages
        spent = 0 < self._max_pages <= pages
        if pages >= SAMPLE.seeds or (spent and not store.queue.opening(examples_only=True)):
            return True
        if store.queue.opening():
            return False
        if self._has_a_topic(state):
            return True
        # The seeds were sitemaps, feeds or frames: what they point to stands in for them.
        with store.batch() as batch:
            links = [r.url for r in store.queue.best(_STAND_IN_SEEDS) if r.tier < Tier.SEED]
            queue_chosen(batch, links, Kind.SEED)
        return bool(pages) and not links

    def _has_a_topic(self, state: CrawlState) -> bool:
        pages = state.counters.pages
        if state.setup.topic.has_words or self._store.metadata.examples(True):
            return pages > 0
        return any(self._store.pages.texts(range(1, self._store.pages.last() + 1)).values())

    def _claim(self) -> bool:
        """Whether a cycle is due. If so, it is this worker's: one learns at a time, for all."""

        def is_due(counters: Counters) -> bool:
            is_taken = self._store.db.shared and self._store.db.now() < counters.learning_until
            is_time = counters.pages >= counters.next_cycle or bool(counters.stale_scores)
            return is_time and not is_taken

        def work(batch: Batch, state: CrawlState) -> bool:
            if due := is_due(state.counters):
                batch.rely_on("next_cycle")
                batch.set_counters(learning_until=int(batch.now) + _LONGEST_CYCLE)
                _plan_next(batch)
            return due

        return is_due(self._tracker.latest().counters) and self._tracker.commit(work)

    def _needs_judging(self, state: CrawlState) -> bool:
        """A pass over all pages follows each doubling of the crawl, so its cost stays linear."""
        counters, snapshot = state.counters, state.snapshot
        if snapshot is None or not state.is_judged:
            return True
        if self._trigger != LearningTrigger.CRAWLING:
            is_stale = counters.judged_edition != snapshot.edition
            return is_stale and self._trigger == LearningTrigger.CLOSE
        pages, judged = counters.pages, counters.judged_pages
        return snapshot.edition != counters.judged_edition and (
            pages >= 2 * judged or judged < SETTLED <= pages
        )

    def adopt(self, training_set: TrainingSet, snapshot: ModelSnapshot) -> None:
        """Publishes what was learnt, and plans the steps that apply it."""
        is_first = self._tracker.latest().snapshot is None
        if not self._publish(snapshot, 0 if is_first else None, training_set.given):
            return
        logger.info(
            "Cycle %d learnt from %d pages",
            self._tracker.latest().counters.cycles,
            len(training_set.pages),
        )
        while is_first and self.step():  # until now, links had no scores at all
            pass

    def _publish(
        self, snapshot: ModelSnapshot, after: int | None, given: int | None = None
    ) -> bool:
        """It gives way if `after` is not the latest cycle, or a worker has a newer model."""

        def work(batch: Batch, state: CrawlState) -> tuple[int, bool] | None:
            """The count of changes to the marks that it reflects, and whether no score stands."""
            batch.rely_on("cycles", "marks")
            now = state.counters
            if given is not None:
                batch.set_counters(learning_until=0)
            is_older = state.snapshot is not None and state.snapshot.edition > snapshot.edition
            if is_older or after not in (None, now.cycles):
                return None
            is_new_topic = not now.cycles or given not in (None, now.given_learnt)
            if given is not None:
                batch.set_counters(given_learnt=given)
            if is_new_topic or state.was_fitted_by_an_earlier_release:
                batch.count(marks=1)  # every page is to be judged again
            if is_new_topic:
                batch.set_counters(voided=batch.counters.marks)
            if not now.cycles:
                _plan_next(batch)
            batch.set_counters(stale_scores=int(self._scorer is None))
            self._tracker.save_snapshot(batch, with_marks(self._store, state, snapshot))
            return batch.counters.marks, is_new_topic or bool(now.stale_scores)

        if (published := self._tracker.commit(work)) is None:
            return False
        (marks, is_new), state = published, self._tracker.latest()
        self._steps.clear()
        if scorer := self._scorer:
            parts = self._rescoring(state.counters.found, thorough=is_new)
            self._steps += [partial(self._rescore, scorer, part) for part in parts]
            self._steps += self._exploration(scorer, state) if scorer.ranker.explores_sites else []
        if self._needs_judging(state):
            few = self._pace.judging_step
            for first in range(1, state.counters.numbers + 1, few):
                self._steps.append(partial(self._judge, range(first, first + few)))
            seen = {
                "judged_pages": state.counters.pages,
                "judged_edition": int(snapshot.edition),
                "marks_applied": marks,
            }
            self._steps.append(lambda: self._tracker.commit(lambda b, _: b.set_counters(**seen)))
        return True

    def step(self) -> bool:
        """Takes one short step of applying the latest model, if any is left."""
        if not self._steps:
            return False
        self._steps[0]()
        self._steps.popleft()
        return True

    def catch_up(self, trigger: LearningTrigger = LearningTrigger.CRAWLING) -> None:
        """Does in this process whatever is due."""
        if training_set := self.training_set(trigger):
            self.adopt(training_set, training_set.learn())
        while self.step():
            pass

    def _judge(self, numbers: range) -> None:
        def work(batch: Batch, state: CrawlState) -> None:
            batch.rely_on("cycles")
            if rows := batch.numbered(numbers):
                judge_again(self._store, batch, state, rows)

        self._tracker.commit(work)

    def _rescoring(self, found: int, thorough: bool) -> list[list[int] | None]:
        """The steps for `rescore`: some ids, or None for the next part of the pass over all."""
        step = self._pace.rescoring_step
        others = BUDGET.first_pass if thorough else BUDGET.rolling
        if found <= others + BUDGET.top:
            return [None] * (found // step + 1)
        top, few = self._store.queue.best_ids(BUDGET.top), self._pace.top_step
        return [
            *(top[start : start + few] for start in range(0, len(top), few)),
            *[None] * (others // step),
        ]

    def _exploration(self, scorer: LinkScorer, state: CrawlState) -> list[Callable[[], None]]:
        """The steps that raise the best links of the sites that have had too few pages."""
        counters, few = state.counters, BUDGET.exploring_step
        most = max(few, (counters.next_cycle - counters.pages) // LINKS_TO_EXPLORE)
        sites, fair_share = underexplored_sites(self._store, counters.pages, most)

        def explore(some: list[Site]) -> None:
            store = self._store
            with store.db.transaction(deferred=True):
                links = score_exploration(store, scorer, self._tracker.latest(), some, fair_share)
                store.db.begin(exclusive=False)
                store.queue.rescore(LinkColumns.of(links))

        return [partial(explore, sites[start : start + few]) for start in range(0, len(sites), few)]

    def _rescore(self, scorer: LinkScorer, identities: list[int] | None) -> None:
        store = self._store
        with store.db.transaction(deferred=True):
            if identities is None:
                start = store.metadata.get("tour") or LOWEST_ID
                links = store.queue.columns_after(start, self._pace.rescoring_step)
            else:
                links = store.queue.columns(identities)
            old = _ranked(links)
            new = scorer.scored(self._tracker.latest(), old)
            has_moved = np.abs(new.score - old.score) > _MIN_CHANGE * (old.score - old.tier)
            store.db.begin(exclusive=False)
            store.queue.rescore(new.where(has_moved))
            if identities is None:
                store.metadata.put(
                    "tour", int(links.id[-1]) if len(links) == self._pace.rescoring_step else None
                )


def _ranked(links: LinkColumns) -> LinkColumns:
    """Documents are never fetched, but their scores are exported."""
    is_wanted = (links.state == State.QUEUED) | (links.reason == Reason.DOCUMENT)
    return links.where(is_wanted & (links.tier <= Tier.NEW) & links.evidence.astype(bool))
