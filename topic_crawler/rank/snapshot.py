"""All that a crawl has learnt, as one value: made by a cycle, stored, and shared by workers."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from topic_crawler import urls
from topic_crawler.rank.evidence import site_numbers, unpack
from topic_crawler.rank.lists import borne_out, list_features, worth
from topic_crawler.rank.neighbourhood import Neighbourhood, shrunk
from topic_crawler.rank.neighbours import NeighbourFeatures
from topic_crawler.rank.pagerank import PageRank
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import FeatureMap, Values, sigmoid, soft_logit, weights

_MAX_GRAPH_BONUS = 1.5  # log-odds
_BY_LISTS = ("listed", "list_name")


def page_log_odds(text: Values, features: FeatureMap) -> Values:
    """Good neighbours can tip a doubtful page, but not one whose text is plainly off topic.

    A list can do more, as its author has filed the page there.
    """
    shares = {name: weights()["page"].get(name, 0.0) * values for name, values in features.items()}
    by_lists = sum(shares.pop(name) for name in (*_BY_LISTS, "list_level", "crawl"))
    return np.asarray(text + by_lists + np.minimum(sum(shares.values()), _MAX_GRAPH_BONUS))


@dataclass(frozen=True)
class Fetched:
    """What is judged of a page."""

    url: str
    profile: Profile
    links: NDArray[np.int64]
    entries: NDArray[np.int64]
    is_list: bool
    evidence: bytes  # of the link that led to it


@dataclass(frozen=True)
class Scores:
    """For each of some pages."""

    texts: Texts
    log_odds: Values  # from the cut, and before the marks
    siblings: Values  # the mean relevance of the fetched pages that it links to
    named: Values  # how well the topic names it, as a list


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

    def score(self, pages: Sequence[Fetched], uses_lists: bool) -> Scores:
        """By each page's text, its site's record, its lists, and the pages round it."""
        graph, texts = self.graph, Texts([page.profile for page in pages])
        hosts, folders = np.array([site_numbers(page.url) for page in pages], dtype=np.int32).T
        features = graph.sites(hosts, folders)
        features |= self.neighbours.look_up(np.array([urls.identity(page.url) for page in pages]))
        led = list_features(unpack(page.evidence for page in pages), graph)
        features |= {name: np.maximum(features[name], led[name]) * uses_lists for name in _BY_LISTS}
        siblings = shrunk(*np.array([graph.fetched(page.links) for page in pages]).T)
        features["children"] = soft_logit(siblings) - soft_logit(float(graph.by_text.mean()))
        features["list_level"] = np.full(len(pages), graph.list_level)
        text = self.topic.log_odds(texts)

        may_be_named = [len(page.entries) > 0 and not urls.is_home(page.url) for page in pages]
        named = np.maximum(self.topic.named(texts), led["next_name"]) * may_be_named
        expected = np.maximum(sigmoid(text), led["next_page"])
        hubs = worth(expected, named, *np.array([graph.fetched(page.entries) for page in pages]).T)
        is_list = [page.is_list for page in pages]
        log_odds = np.where(is_list, soft_logit(hubs), page_log_odds(text, features))
        return Scores(texts, log_odds - self.cut, siblings, borne_out(named, hubs))
