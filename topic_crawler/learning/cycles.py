"""The second step of each cycle: learn from what was fetched, run HITS, and re-score."""

import logging
from collections import deque
from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial

import numpy as np

from topic_crawler.frontier.context import Context
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.rank.snapshot import GraphNode, ModelSnapshot, learn
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.queue import LOWEST_ID
from topic_crawler.store.records import Kind, PageRow, Tier, UrlRecord
from topic_crawler.topic.fitting import TrainingTexts
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.spec import profile_of


@dataclass(frozen=True)
class Budget:
    """The work of a cycle is bounded by counts, not time, so that runs repeat."""

    growth: float = 0.06  # a cycle is this share of the pages so far,
    maturity: int = 500  # and the share rises by as much with each so many pages
    shortest: int = 6
    longest: int = 500
    recent: int = 500  # learning looks at the latest pages,
    confident: int = 150  # the most relevant earlier ones,
    hubs: int = 50  # the best earlier hubs,
    seeds: int = 200  # and the seeds and marked pages
    marks: int = 500
    links: int = 400  # of each page
    top: int = 1000  # re-scoring takes the top of the frontier,
    rolling: int = 2000  # and the next part of a tour of all URLs
    first_tour: int = 50_000
    step: int = 500
    top_step: int = 200  # these lie scattered, and may each have to come from the disk


BUDGET = Budget()
_STAND_IN_SEEDS = 10
logger = logging.getLogger(__name__)


@dataclass
class TrainingSet:
    """All that one cycle learns from. `learn` touches no store, so any process may run it."""

    training: TrainingTexts  # without its crawled pages,
    profiles: list[bytes]  # which stay packed, as that is quicker to send to another process
    pages: list[GraphNode]
    marks: int  # the store's count of marks when this was gathered

    def learn(self) -> ModelSnapshot:
        crawled = list(map(Profile.unpack, self.profiles))
        return learn(replace(self.training, crawled=crawled), self.pages)


class Learner:
    """Says when a cycle is due and what to learn from, and applies what was learnt.

    Applying it takes many short steps, between which a crawl can commit and lease.
    """

    def __init__(self, context: Context, max_pages: int = 0) -> None:
        self._context, self._store, self._max_pages = context, context.store, max_pages
        self._steps: deque[Callable[[], None]] = deque()
        self._examples: tuple[int, list[Profile], list[Profile]] = (0, [], [])

    def training_set(self, at_close: bool = False) -> TrainingSet | None:
        """What to learn from, if a cycle is due. Hand what is learnt to `adopt`."""
        context = self._context
        context.follow()
        if context.snapshot is None:
            is_due = self._has_a_topic() if at_close else self._seeds_are_in()
        else:
            is_due = not context.is_judged or (not at_close and self._claim())
        return self._gather() if is_due else None

    def _seeds_are_in(self) -> bool:
        store, pages = self._store, self._context.counters["pages"]
        spent = 0 < self._max_pages <= pages
        if pages >= BUDGET.seeds or (spent and not store.queue.opening(examples_only=True)):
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
        topic, pages = self._context.setup.topic, self._context.counters["pages"]
        if topic.keywords or topic.dewey or self._store.metadata.examples(True):
            return pages > 0
        return any(self._store.pages.texts(range(1, pages + 1)).values())

    def _claim(self) -> bool:
        """Whether a cycle is due. If so, it is this worker's."""
        metadata = self._store.metadata
        if self._context.counters["pages"] < self._context.counters["next_cycle"]:
            return False
        with self._store.db.transaction():
            now = metadata.counters()
            if due := now["pages"] >= now["next_cycle"]:
                self._plan_next(now["pages"], now["next_cycle"])
        return due

    def _plan_next(self, pages: int, planned: int) -> None:
        share = BUDGET.growth * (1 + pages / BUDGET.maturity)
        length = min(max(BUDGET.shortest, int(pages * share)), BUDGET.longest)
        self._store.metadata.count({"next_cycle": pages + length - planned})

    def _gather(self) -> TrainingSet:
        store, context = self._store, self._context
        counters, last = store.metadata.counters(), store.pages.last()
        marks = dict(list(store.metadata.marks().items())[-BUDGET.marks :])
        wanted = {*range(max(1, last - BUDGET.recent + 1), last + 1), *marks}
        if snapshot := context.snapshot:
            graph = snapshot.graph
            for scores, most in ((graph.relevance, BUDGET.confident), (graph.hubs, BUDGET.hubs)):
                wanted.update(graph.numbers[np.argsort(-scores, kind="stable")[:most]].tolist())
            wanted.update(snapshot.on_topic_seeds[: BUDGET.seeds].tolist())
        rows = [
            r
            for r in store.pages.by_number(wanted).values()
            if not r.is_duplicate or r.number in marks
        ]
        rows = rows or list(store.pages.by_number(wanted).values())
        features = store.pages.features(row.number for row in rows)

        if self._examples[0] != counters["given"]:
            sides = (
                [profile_of(words) for words in store.metadata.examples(side)]
                for side in (True, False)
            )
            self._examples = (counters["given"], next(sides), next(sides))
        given = context.setup.topic
        training = TrainingTexts(
            given.keyword_numbers(),
            given.dewey,
            *self._examples[1:],
            seeds=[place for place, row in enumerate(rows) if row.seed],
            marks={at: marks[row.number] for at, row in enumerate(rows) if row.number in marks},
        )
        pages = []
        for row in rows:
            own = features[row.number]
            links = np.frombuffer(own.links, "<i8")
            links = links[:: len(links) // BUDGET.links + 1]
            pages.append(GraphNode(row.number, row.id, own.via, row.url, links, own.signals))
        profiles = [features[row.number].profile for row in rows]
        return TrainingSet(training, profiles, pages, counters["marks"])

    def adopt(self, training_set: TrainingSet, snapshot: ModelSnapshot) -> None:
        """Publishes what was learnt, and plans the steps that apply it."""
        store, context = self._store, self._context
        with store.db.transaction():
            now = store.metadata.counters()
            is_first = not now["cycles"]
            is_late = not is_first and not context.snapshot
            if is_late or now["marks"] != training_set.marks:  # someone has, or will have, better
                return
            context.publish(snapshot)
            if is_first:
                self._plan_next(now["pages"], now["next_cycle"])
        context.follow()
        logger.info(
            "Cycle %d learnt from %d pages; the threshold is %.2f",
            *(context.cycle, len(training_set.pages), context.threshold),
        )
        self._steps.clear()
        if is_first or not context.is_judged:
            for first in range(1, now["pages"] + 1, BUDGET.step):
                last = min(first + BUDGET.step - 1, now["pages"])
                self._steps.append(partial(self._judge_again, snapshot, range(first, last + 1)))
            self._steps.append(partial(self._finish_judging, training_set.marks))
        self._steps += [partial(self._rescore, part) for part in self._rescoring(is_first)]
        while is_first and self.step():  # until now, links had no scores at all
            pass

    def step(self) -> bool:
        """Takes one short step of applying the latest model, if any is left."""
        if not self._steps:
            return False
        self._steps[0]()
        self._steps.popleft()
        return True

    def catch_up(self, at_close: bool = False) -> None:
        """Does a whole cycle in this process, if one is due."""
        if training_set := self.training_set(at_close):
            self.adopt(training_set, training_set.learn())
        while self.step():
            pass

    def _finish_judging(self, marks: int) -> None:
        with self._store.batch() as batch:
            batch.count("marks_applied", marks - batch.counters["marks_applied"])
            self._store.hosts.recount()
        self._context.follow()

    def _judge_again(self, snapshot: ModelSnapshot, numbers: range) -> None:
        with self._store.batch() as batch:
            self._judge(batch, snapshot, batch.numbered(numbers))

    def _judge(self, batch: Batch, snapshot: ModelSnapshot, rows: list[PageRow]) -> None:
        store, graph = self._store, snapshot.graph
        features = store.pages.features(row.number for row in rows)
        own = [features[row.number] for row in rows]
        children = [graph.children(np.frombuffer(f.links, "<i8")) for f in own]
        texts = Texts([Profile.unpack(f.profile) for f in own])
        scores = snapshot.relevance(texts, [row.url for row in rows], children).tolist()
        # The model learnt from its cycle's pages, so take what it would have said without each.
        learnt = dict(zip(graph.numbers.tolist(), graph.relevance.tolist(), strict=True))
        learnt |= {number: float(mark) for number, mark in store.metadata.marks().items()}
        for row, score in zip(rows, scores, strict=True):
            relevance = learnt.get(row.cluster, learnt.get(row.number, score))
            relevant = int(relevance >= self._context.threshold)
            if relevant != row.relevant or abs(relevance - row.relevance) > 0.005:
                batch.count("relevant", relevant - row.relevant)
                row.changed_at = store.db.now() if relevant != row.relevant else row.changed_at
                row.relevance, row.relevant = relevance, relevant
                batch.save_page(row)

    def _rescoring(self, thorough: bool = False) -> list[list[int] | None]:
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
