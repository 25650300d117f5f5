"""Scoring waiting URLs by the crawl's model and strategy."""

from collections.abc import Sequence

import numpy as np

from topic_crawler.arguments import Arguments
from topic_crawler.model.advisor_trust import centred_grades
from topic_crawler.model.link_evidence import unpack
from topic_crawler.model.link_signals import Links, LinkTexts
from topic_crawler.model.ranker import Ranker
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.pages import Pages
from topic_crawler.store.records import UrlRecord
from topic_crawler.store.whole_folders import is_inside

_RETRY_DECAY = 0.8
_WHOLE = 0.8  # the least that is expected of a link into a folder that is taken whole
_DEFAULT_SCORE = 0.5  # the score of links found before the topic is known


class LinkScorer:
    """Only `score` runs the strategy, so a user's own is imported by nothing else."""

    def __init__(self, pages: Pages, arguments: Arguments) -> None:
        self._pages = pages
        self.ranker = Ranker(arguments.strategy, arguments.without)

    def links(self, state: CrawlState, records: Sequence[UrlRecord]) -> Links:
        assert state.snapshot is not None
        evidence = unpack(record.evidence for record in records)
        order = [(record.id, record.found, record.depth) for record in records]
        advice = state.trust * centred_grades([record.link_grade for record in records])
        features = self.ranker.features(
            state.snapshot, evidence, order, advice, [r.url for r in records]
        )

        if folders := state.setup.whole_folders:
            is_wanted = np.array([is_inside(record.url, folders) for record in records])
            features["prediction"] += is_wanted * _WHOLE * (1 - features["prediction"])

        def link_texts() -> LinkTexts:
            parents = evidence["parents"][:, 0].tolist()
            texts = self._pages.texts(parents)
            return LinkTexts(
                anchors=[record.anchors.partition("\n")[0] for record in records],
                contexts=[record.context for record in records],
                page_texts=[texts.get(parent, "") for parent in parents],
            )

        return Links([record.url for record in records], features, link_texts)

    def score(self, state: CrawlState, records: Sequence[UrlRecord]) -> None:
        """Sets each URL's score from its evidence."""
        if state.snapshot and records:
            scores = self.ranker.scores(self.links(state, records)).tolist()
        else:
            scores = [_DEFAULT_SCORE] * len(records)
        for record, score in zip(records, scores, strict=True):
            record.score = record.tier + score * _RETRY_DECAY**record.tries

    def explain(self, state: CrawlState, records: Sequence[UrlRecord]) -> list[dict[str, float]]:
        """Each URL's score by signal; nothing for one that no page linked to."""
        linked = [record for record in records if record.evidence]
        if not state.snapshot or not linked:
            return [{} for _ in records]
        shares = iter(self.ranker.by_signal(state.snapshot, self.links(state, linked)))
        return [next(shares) if record.evidence else {} for record in records]
