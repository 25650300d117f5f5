"""What every part of one worker's frontier works with."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topic_crawler.frontier.setup import Setup
from topic_crawler.rank import stored
from topic_crawler.rank.evidence import unpack
from topic_crawler.rank.ranker import Ranker
from topic_crawler.rank.signals import Links, Wording
from topic_crawler.rank.snapshot import ModelSnapshot
from topic_crawler.rank.trust import leanings, page_shifts
from topic_crawler.store.records import PageRow, UrlRecord
from topic_crawler.store.store import Store
from topic_crawler.topic.weights import Values

_RETRY_DECAY = 0.8
_UNJUDGED = 0.5  # the score of links found before the topic is known


class Context:
    """One process's view of a crawl: its setup, its scope and the latest model."""

    def __init__(self, store: Store, setup: Setup) -> None:
        self.store, self.setup = store, setup
        self.arguments = setup.arguments
        self.scope = setup.scope()
        self.ranker = Ranker(self.arguments.strategy, self.arguments.without)
        self.snapshot: ModelSnapshot | None = None
        self.counters = store.metadata.counters()
        self.cycle = 0  # the one that made `snapshot`
        self._setups = self.counters["setups"]

    def follow(self, counters: Counter[str] | None = None) -> None:
        """Takes up what other workers and the user's commands have changed in the store."""
        self.counters = counters.copy() if counters else self.store.metadata.counters()
        if self.counters["cycles"] != self.cycle:
            self.snapshot, self.cycle = load_snapshot(self.store), self.counters["cycles"]
        if self.counters["setups"] != self._setups:
            self.setup = replace(Setup.load(self.store), arguments=self.arguments)
            self.scope.update(self.setup.own_hosts, self.setup.blocked)
            self._setups = self.counters["setups"]

    @property
    def edition(self) -> int:
        """Rises with each change to what a model is fitted to: a page's text, or the topic."""
        return self.counters["pages"] + self.counters["rewrites"] + self.counters["given"]

    @property
    def is_judged(self) -> bool:
        """Whether the stored verdicts reflect all that the user has said."""
        now = self.counters
        is_applied = now["marks"] == now["marks_applied"] and now["given"] == now["given_learnt"]
        return self.snapshot is not None and is_applied

    @property
    def was_fitted_by_an_earlier_release(self) -> bool:
        return self.snapshot is not None and self.snapshot.edition == stored.NOT_CURRENT

    @property
    def threshold(self) -> float:
        if self.arguments.threshold is not None:
            return self.arguments.threshold
        return self.snapshot.threshold if self.snapshot else 0.5

    @property
    def trust(self) -> float:
        """In the advisor's grades, from 0 to 1."""
        return self.counters["trust"] / 1000

    def advice(self, records: Sequence[UrlRecord]) -> Values:
        """What the advisor adds to the log-odds of the pages at these URLs."""
        links, pages = [own.link_grade for own in records], [own.page_grade for own in records]
        return page_shifts(links, pages, self.trust)

    def stored_advice(self, rows: Sequence[PageRow]) -> Values:
        if not self.trust:
            return np.zeros(len(rows))
        records = self.store.queue.known([row.id for row in rows])
        return self.advice([records[row.id] for row in rows])

    def links(self, snapshot: ModelSnapshot, records: Sequence[UrlRecord]) -> Links:
        evidence = unpack(e.evidence for e in records)
        order = [(record.id, record.found, record.depth) for record in records]
        advice = self.trust * leanings([record.link_grade for record in records])
        features = self.ranker.features(snapshot, evidence, order, advice)

        def wording() -> Wording:
            parents = evidence["parents"][:, 0].tolist()
            texts = self.store.pages.texts(parents)
            return Wording(
                anchors=[record.anchors.partition("\n")[0] for record in records],
                contexts=[record.context for record in records],
                page_texts=[texts.get(parent, "") for parent in parents],
            )

        return Links([record.url for record in records], features, wording)

    def score(self, records: Sequence[UrlRecord]) -> None:
        """Sets each entry's score from its evidence, by the latest model."""
        if self.snapshot and records:
            scores = self.ranker.scores(self.links(self.snapshot, records)).tolist()
        else:
            scores = [_UNJUDGED] * len(records)
        for record, score in zip(records, scores, strict=True):
            record.score = record.tier + score * _RETRY_DECAY**record.tries

    def explain(self, records: Sequence[UrlRecord]) -> list[dict[str, float]]:
        """Each entry's score by signal; nothing for one that no page linked to."""
        linked = [record for record in records if record.evidence]
        if not self.snapshot or not linked:
            return [{} for _ in records]
        shares = iter(self.ranker.by_signal(self.snapshot, self.links(self.snapshot, linked)))
        return [next(shares) if record.evidence else {} for record in records]


def load_snapshot(store: Store) -> ModelSnapshot | None:
    packed = store.metadata.blob("knowledge")
    return stored.unpack(packed) if packed else None
