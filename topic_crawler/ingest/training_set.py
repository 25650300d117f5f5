"""Gathering what one cycle learns from."""

from dataclasses import dataclass, replace

import numpy as np

from topic_crawler.extraction.result import LIST
from topic_crawler.ingest.verdicts import stored_advice
from topic_crawler.model.cycle import learn
from topic_crawler.model.page_fitting import TrainingTexts
from topic_crawler.model.page_judge import GraphNode
from topic_crawler.model.profile import Profile
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.model.strategies import STRATEGIES
from topic_crawler.page import Details
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.store import Store


@dataclass(frozen=True)
class SampleSizes:
    """How many pages of each sort a cycle looks at, so that its cost does not grow."""

    recent: int = 300
    spread: int = 300  # evenly over the earlier ones, which keeps the verdicts steady
    confident: int = 120  # the most relevant of the last cycle's,
    hubs: int = 50  # and its best hubs
    imported_lists: int = 200  # the most relevant of all,
    imported_others: int = 120  # and of the other pages
    seeds: int = 200
    marks: int = 500
    links: int = 600  # of each page


SAMPLE = SampleSizes()


@dataclass
class TrainingSet:
    """All that one cycle learns from. `learn` touches no store, so any process may run it."""

    texts: TrainingTexts  # without its crawled pages,
    profiles: list[bytes]  # which stay packed, as that is quicker to send to another process
    pages: list[GraphNode]
    edition: int
    given: int  # the store's count of changes to the topic
    with_pagerank: bool = False
    uses_lists: bool = True
    whole: tuple[str, ...] = ()

    def unpacked(self) -> TrainingTexts:
        return replace(self.texts, crawled=list(map(Profile.unpack, self.profiles)))

    def learn(self) -> ModelSnapshot:
        return learn(
            self.unpacked(),
            self.pages,
            self.edition,
            self.with_pagerank,
            self.uses_lists,
            self.whole,
        )


class Sampler:
    """Draws training sets from a store."""

    def __init__(self, store: Store) -> None:
        self._store = store
        self._given: tuple[int, TrainingTexts] | None = None
        self._best: tuple[int, set[int]] | None = None

    def _given_texts(self, state: CrawlState) -> TrainingTexts:
        setup, version = state.setup, state.counters.given
        if self._given is None or self._given[0] != version:
            examples = self._store.metadata.examples
            topic = replace(setup.topic, positives=examples(True), negatives=examples(False))
            self._given = version, topic.training_texts(setup.segmenter())
        return self._given[1]

    def _best_of_all(self, judged_edition: int) -> set[int]:
        """No frontier chose imported pages, so the latest hold little of the topic or its lists."""
        if self._best is None or self._best[0] != judged_edition:
            best = self._store.pages.most_relevant
            numbers = {*best(True, SAMPLE.imported_lists), *best(False, SAMPLE.imported_others)}
            self._best = judged_edition, numbers
        return self._best[1]

    def _numbers(self, state: CrawlState) -> set[int]:
        last = state.counters.numbers
        earlier = max(0, last - SAMPLE.recent)
        # A stride that is a power of two keeps most of the sample from one cycle to the next.
        stride = 1 << (earlier // SAMPLE.spread).bit_length()
        wanted = {*range(earlier + 1, last + 1), *range(1, earlier + 1, stride)}
        if snapshot := state.snapshot:
            graph = snapshot.graph
            for scores, most in ((graph.relevance, SAMPLE.confident), (graph.hubs, SAMPLE.hubs)):
                wanted.update(graph.numbers[np.argsort(-scores, kind="stable")[:most]].tolist())
        if snapshot and state.counters.imported:
            wanted |= self._best_of_all(state.counters.judged_edition)
        return wanted | set(self._store.pages.seed_numbers(SAMPLE.seeds))

    def gather(self, state: CrawlState) -> TrainingSet:
        store = self._store
        marks = dict(list(store.metadata.marks().items())[-SAMPLE.marks :])
        found = list(store.pages.by_number(self._numbers(state) | marks.keys()).values())
        rows = [row for row in found if not row.is_duplicate or row.number in marks] or found
        features = store.pages.features(row.number for row in rows)
        texts = replace(
            self._given_texts(state),
            seeds=[place for place, row in enumerate(rows) if row.seed],
            marks={at: marks[row.number] for at, row in enumerate(rows) if row.number in marks},
            advice=stored_advice(store.queue, state, rows),
        )
        pages = []
        for row in rows:
            stored, details = features[row.number], Details.unpack(row.details)
            links = np.frombuffer(stored.links, "<i8")
            node = GraphNode(
                number=row.number,
                identity=row.id,
                via=stored.via,
                url=row.url,
                links=links[:: len(links) // SAMPLE.links + 1],
                features=stored.signals * (row.number > state.counters.signals_after),
                entries=np.frombuffer(stored.entries, "<i8"),
                is_list=row.kind == LIST,
                place=stored.place,
                is_in_wanted_language=state.arguments.wants_language(row.lang),
                is_thread=bool(details.posts),
                labels=tuple(details.facts),
            )
            pages.append(node)
        profiles = [features[row.number].profile for row in rows]
        strategy = state.arguments.strategy
        with_pagerank = strategy == "pagerank" or strategy not in STRATEGIES
        return TrainingSet(
            texts,
            profiles,
            pages,
            state.edition,
            state.counters.given,
            with_pagerank,
            state.uses_lists,
            tuple(sorted(state.setup.whole_folders)),
        )
