"""All that a crawl has learnt, as one value: made by a cycle, stored, and shared by workers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topic_crawler.rank.evidence import site_numbers
from topic_crawler.rank.neighbourhood import Neighbourhood
from topic_crawler.rank.neighbours import NeighbourFeatures
from topic_crawler.rank.pagerank import PageRank
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import FeatureMap, Values, blend, soft_logit

_MAX_GRAPH_BONUS = 1.5  # log-odds


def page_log_odds(features: FeatureMap) -> Values:
    # Good neighbours can tip a doubtful page, but not one whose text is plainly off topic.
    return np.asarray(np.minimum(blend("page", features), features["text"] + _MAX_GRAPH_BONUS))


@dataclass
class ModelSnapshot:
    """The models of one cycle. Nothing changes it once it is made."""

    topic: TopicModel
    graph: Neighbourhood
    neighbours: NeighbourFeatures
    pagerank: PageRank  # empty unless the strategy may use it
    link_weights: Values
    cut: float  # the log-odds at which a page is worth keeping; relevance is measured from it
    threshold: float
    example_seeds: NDArray[np.int64]  # page numbers
    is_guessed: float  # 1 if the topic comes from nothing but home pages or lists
    authorities: NDArray[np.int64]  # the best URLs, fetched or not
    authority_scores: Values
    edition: float  # the store's count of changes to its pages and topic, when this was learnt

    def log_odds(
        self, texts: Texts, urls: Sequence[str], ids: Sequence[int], children: Sequence[float]
    ) -> Values:
        """By each page's text, its site's record, and the pages round it; before the marks."""
        hosts, folders = np.array(list(map(site_numbers, urls)), dtype=np.int32).T
        features = self.graph.sites(hosts, folders) | self.neighbours.look_up(np.array(ids))
        features["text"] = self.topic.log_odds(texts)
        features["children"] = soft_logit(np.array(children))
        return page_log_odds(features) - self.cut
