"""What every part of one worker's frontier works with."""

from collections.abc import Sequence
from dataclasses import replace

from topic_crawler.frontier.setup import Setup
from topic_crawler.rank.evidence import unpack
from topic_crawler.rank.knowledge import Knowledge
from topic_crawler.rank.ranker import Ranker
from topic_crawler.rank.signals import Links
from topic_crawler.store.records import Entry
from topic_crawler.store.store import Store

_RETRY_DECAY = 0.8
_UNJUDGED = 0.5  # the score of links found before the topic is known


class Context:
    def __init__(self, store: Store, setup: Setup) -> None:
        self.store, self.setup = store, setup
        self.arguments = setup.arguments
        self.scope = setup.scope()
        self.ranker = Ranker(self.arguments.strategy, self.arguments.without)
        self.knowledge: Knowledge | None = None
        self.counters = store.notes.counters()
        self._setups, self._cycles = self.counters["setups"], 0

    def follow(self, models: bool = True) -> None:
        """Takes up what other workers and the user's commands have changed in the store."""
        self.counters = self.store.notes.counters()
        if models and self.counters["cycles"] != self._cycles:
            self.knowledge = load_knowledge(self.store)
            self._cycles = self.counters["cycles"]
        if self.counters["setups"] != self._setups:
            self.setup = replace(Setup.load(self.store), arguments=self.arguments)
            self.scope, self._setups = self.setup.scope(), self.counters["setups"]

    def publish(self, knowledge: Knowledge) -> None:
        self.store.notes.put_blob("knowledge", knowledge.pack())
        self.knowledge, self._cycles = knowledge, self.store.notes.next("cycles")

    @property
    def threshold(self) -> float:
        if self.arguments.threshold is not None:
            return self.arguments.threshold
        return self.knowledge.threshold if self.knowledge else 0.5

    def links(self, knowledge: Knowledge, entries: Sequence[Entry]) -> Links:
        evidence = unpack(e.evidence for e in entries)
        order = [(entry.found, entry.depth) for entry in entries]
        return self.ranker.links(knowledge, evidence, [entry.url for entry in entries], order)

    def score(self, entries: Sequence[Entry]) -> None:
        """Sets each entry's score from its evidence, by the latest knowledge."""
        if self.knowledge and entries:
            scores = self.ranker.scores(self.links(self.knowledge, entries)).tolist()
        else:
            scores = [_UNJUDGED] * len(entries)
        for entry, score in zip(entries, scores, strict=True):
            entry.score = entry.tier + score * _RETRY_DECAY**entry.tries

    def explain(self, entries: Sequence[Entry]) -> list[dict[str, float]]:
        """Each entry's score by signal; nothing for one that no page linked to."""
        linked = [entry for entry in entries if entry.evidence]
        if not self.knowledge or not linked:
            return [{} for _ in entries]
        shares = iter(self.ranker.by_signal(self.knowledge, self.links(self.knowledge, linked)))
        return [next(shares) if entry.evidence else {} for entry in entries]


def load_knowledge(store: Store) -> Knowledge | None:
    packed = store.notes.blob("knowledge")
    return Knowledge.unpack(packed) if packed else None


def open_context(store: Store) -> Context:
    """For commands that look at a crawl or steer it."""
    context = Context(store, Setup.load(store))
    context.follow()
    return context
