"""The second step of each cycle: learn from what was fetched, run HITS, and re-score."""

from dataclasses import dataclass, replace

import numpy as np

from topic_crawler.frontier.context import Context
from topic_crawler.rank.knowledge import Knowledge, Visited, learn
from topic_crawler.reasons import Reason, State
from topic_crawler.store.queue import LOWEST_ID
from topic_crawler.store.records import Entry, PageRow, Tier
from topic_crawler.topic.fitting import Material
from topic_crawler.topic.given import profile_of
from topic_crawler.topic.profile import Profile, Texts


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


@dataclass
class Lesson:
    """All that one cycle learns from. `learn` touches no store, so any process may run it."""

    material: Material  # without its crawled pages,
    profiles: list[bytes]  # which stay packed, as that is quicker to send to another process
    pages: list[Visited]
    marks: int  # the store's count of marks when this was gathered

    def learn(self) -> Knowledge:
        crawled = list(map(Profile.unpack, self.profiles))
        return learn(replace(self.material, crawled=crawled), self.pages)


class Cycles:
    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._examples: tuple[int, list[Profile], list[Profile]] = (0, [], [])

    def claim(self) -> bool:
        """Whether a cycle is due. If so, it is this worker's."""
        notes = self._store.notes
        if self._context.counters["pages"] < self._context.counters["next_cycle"]:
            return False
        with self._store.db.transaction():
            now = notes.counters()
            if due := now["pages"] >= now["next_cycle"]:
                self._plan_next(now["pages"], now["next_cycle"])
        return due

    def _plan_next(self, pages: int, planned: int) -> None:
        share = BUDGET.growth * (1 + pages / BUDGET.maturity)
        length = min(max(BUDGET.shortest, int(pages * share)), BUDGET.longest)
        self._store.notes.count({"next_cycle": pages + length - planned})

    def gather(self) -> Lesson:
        store, context = self._store, self._context
        counters, last = store.notes.counters(), store.pages.last()
        marks = dict(list(store.notes.marks().items())[-BUDGET.marks :])
        wanted = {*range(max(1, last - BUDGET.recent + 1), last + 1), *marks}
        if knowledge := context.knowledge:
            graph = knowledge.graph
            for scores, most in ((graph.relevance, BUDGET.confident), (graph.hubs, BUDGET.hubs)):
                wanted.update(graph.numbers[np.argsort(-scores, kind="stable")[:most]].tolist())
            wanted.update(knowledge.on_topic_seeds[: BUDGET.seeds].tolist())
        rows = [
            r for r in store.pages.by_number(wanted).values() if not r.surplus or r.number in marks
        ]
        rows = rows or list(store.pages.by_number(wanted).values())
        features = store.pages.features(row.number for row in rows)

        if self._examples[0] != counters["given"]:
            sides = (
                [profile_of(words) for words in store.notes.examples(side)]
                for side in (True, False)
            )
            self._examples = (counters["given"], next(sides), next(sides))
        given = context.setup.given
        material = Material(
            given.keyword_numbers(), given.dewey, *self._examples[1:],
            seeds=[place for place, row in enumerate(rows) if row.seed],
            marks={at: marks[row.number] for at, row in enumerate(rows) if row.number in marks},
        )  # fmt: skip
        pages = []
        for row in rows:
            own = features[row.number]
            links = np.frombuffer(own.links, "<i8")
            links = links[:: len(links) // BUDGET.links + 1]
            pages.append(Visited(row.number, row.id, own.via, row.url, links, own.signals))
        profiles = [features[row.number].profile for row in rows]
        return Lesson(material, profiles, pages, counters["marks"])

    def adopt(self, lesson: Lesson, knowledge: Knowledge) -> int:
        """Publishes what was learnt. The first cycle also judges the pages that were fetched before
        there was a topic, and returns the number of the last of them."""
        store = self._store
        with store.db.transaction():
            now = store.notes.counters()
            is_late = now["cycles"] and not self._context.knowledge
            if is_late or now["marks"] != lesson.marks:  # someone has published better
                return 0
            self._context.publish(knowledge)
            if now["cycles"]:
                return 0
            self._plan_next(now["pages"], now["next_cycle"])
            for batch in store.pages.batches():
                self.judge_again(knowledge, batch)
            store.hosts.recount()
            return now["pages"]

    def judge_again(self, knowledge: Knowledge, rows: list[PageRow]) -> None:
        """Call it in a transaction."""
        store, graph = self._store, knowledge.graph
        features = store.pages.features(row.number for row in rows)
        own = [features[row.number] for row in rows]
        children = [graph.children(np.frombuffer(f.links, "<i8")) for f in own]
        texts = Texts([Profile.unpack(f.profile) for f in own])
        scores = knowledge.relevance(texts, [row.url for row in rows], children).tolist()
        # The model learnt from its cycle's pages, so take what it would have said without each.
        learnt = dict(zip(graph.numbers.tolist(), graph.relevance.tolist(), strict=True))
        learnt |= {number: float(mark) for number, mark in store.notes.marks().items()}
        for row, score in zip(rows, scores, strict=True):
            relevance = learnt.get(row.cluster, learnt.get(row.number, score))
            relevant = int(relevance >= self._context.threshold)
            if relevant != row.relevant or abs(relevance - row.relevance) > 0.005:
                store.notes.count({"relevant": relevant - row.relevant})
                row.changed_at = store.db.now() if relevant != row.relevant else row.changed_at
                row.relevance, row.relevant = relevance, relevant
                store.revise(row)

    def rescoring(self, thorough: bool = False) -> list[list[int] | None]:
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

    def rescore(self, identities: list[int] | None) -> None:
        store = self._store
        with store.db.transaction():
            if identities is None:
                entries = store.queue.after(store.notes.get("tour") or LOWEST_ID, BUDGET.step)
                store.notes.put("tour", entries[-1].id if len(entries) == BUDGET.step else None)
            else:
                entries = list(store.queue.known(identities).values())
            entries = [entry for entry in entries if _is_ranked(entry)]
            before = [entry.score for entry in entries]
            self._context.score(entries)
            moved = (
                e
                for e, old in zip(entries, before, strict=True)
                if abs(e.score - old) > 0.02 * (old - e.tier)
            )
            store.queue.rescore(list(moved))


def _is_ranked(entry: Entry) -> bool:
    """Documents are never fetched, but their scores are exported."""
    wanted = entry.state == State.QUEUED or entry.reason == Reason.DOCUMENT
    return wanted and entry.tier <= Tier.NEW and bool(entry.evidence)
