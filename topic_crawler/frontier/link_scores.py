"""Scoring waiting URLs by the crawl's model and strategy."""

from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topic_crawler.arguments import Arguments
from topic_crawler.model.advisor_trust import centred_grades
from topic_crawler.model.link_evidence import unpack
from topic_crawler.model.link_signals import Links, LinkTexts
from topic_crawler.model.ranker import Ranker
from topic_crawler.model.weights import FeatureMap
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.link_columns import LinkColumns
from topic_crawler.store.pages import Pages
from topic_crawler.store.records import UrlRecord
from topic_crawler.store.whole_folders import is_inside

_RETRY_DECAY = 0.8
_WHOLE = 0.8  # the least that is expected of a link into a folder that is taken whole
_DEFAULT_SCORE = 0.5  # the score of links found before the topic is known


def link_features(ranker: Ranker, state: CrawlState, links: LinkColumns) -> FeatureMap:
    assert state.snapshot is not None
    advice = state.trust * centred_grades(links.link_grade.tolist())
    _, firsts, host_of = np.unique(links.host, return_index=True, return_inverse=True)
    hope = state.snapshot.hope(links.url[firsts].tolist())[host_of]
    order = links.id, links.found, links.depth
    features = ranker.features(state.snapshot, unpack(links.evidence), order, advice, hope)
    if folders := state.setup.whole_folders:
        is_wanted = np.array([is_inside(url, folders) for url in links.url])
        features["prediction"] += is_wanted * _WHOLE * (1 - features["prediction"])
    return features


class LinkScorer:
    """Only scoring runs the strategy, so a user's own is imported by nothing else."""

    def __init__(self, pages: Pages, arguments: Arguments) -> None:
        self._pages = pages
        self.ranker = Ranker(arguments.strategy, arguments.without)

    def links(self, state: CrawlState, links: LinkColumns) -> Links:
        def link_texts() -> LinkTexts:
            parents = unpack(links.evidence)["parents"][:, 0].tolist()
            texts = self._pages.texts(parents)
            return LinkTexts(
                anchors=[anchors.partition("\n")[0] for anchors in links.anchors],
                contexts=links.context.tolist(),
                page_texts=[texts.get(parent, "") for parent in parents],
            )

        return Links(links.url.tolist(), link_features(self.ranker, state, links), link_texts)

    def scored(self, state: CrawlState, links: LinkColumns) -> LinkColumns:
        """With the scores that their evidence now gives them."""
        has_a_model = state.snapshot is not None and len(links) > 0
        scores = self.ranker.scores(self.links(state, links)) if has_a_model else _DEFAULT_SCORE
        return replace(links, score=links.tier + scores * _RETRY_DECAY**links.tries)

    def score(self, state: CrawlState, records: Sequence[UrlRecord]) -> None:
        scores = self.scored(state, LinkColumns.of(records)).score.tolist()
        for record, score in zip(records, scores, strict=True):
            record.score = score

    def explain(self, state: CrawlState, records: Sequence[UrlRecord]) -> list[dict[str, float]]:
        """Each URL's score by signal; nothing for one that no page linked to."""
        linked = [record for record in records if record.evidence]
        if not state.snapshot or not linked:
            return [{} for _ in records]
        shares = iter(
            self.ranker.by_signal(state.snapshot, self.links(state, LinkColumns.of(linked)))
        )
        return [next(shares) if record.evidence else {} for record in records]
