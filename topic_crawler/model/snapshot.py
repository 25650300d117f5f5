"""All that a crawl has learnt, as one value: made by a cycle, stored, and shared by workers."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from topic_crawler import paging, urls
from topic_crawler.model import relevance
from topic_crawler.model.arrays import find
from topic_crawler.model.caching import Caching
from topic_crawler.model.link_evidence import site_numbers, unpack
from topic_crawler.model.lists import confirmed_name_score, list_features, worth
from topic_crawler.model.neighbourhood import NeighbourFeatures, Neighbourhood, shrunk, sums_of
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.pagerank import PageRank
from topic_crawler.model.profile import Profile, Texts
from topic_crawler.model.relevance import SiteTable
from topic_crawler.model.weights import Values, blend, sigmoid, soft_logit
from topic_crawler.model.whole_sites import WholeFolders

_TELLING_ARTICLES = 3  # after so many that are off topic, half of the hope for a site is left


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
    log_odds: Values  # before the marks
    link_relevance: Values  # its relevance, for ranking its links
    siblings: Values  # the mean relevance of the fetched pages that it links to
    named: Values  # how well the topic names it, as a list


@dataclass
class ModelSnapshot(Caching):
    """The models of one cycle. Nothing changes it once it is made."""

    topic: TopicModel
    graph: Neighbourhood
    neighbours: NeighbourFeatures
    pagerank: PageRank  # empty unless the strategy may use it
    link_weights: Values
    sites: SiteTable
    whole: WholeFolders
    threshold: float
    example_seeds: NDArray[np.int64]  # page numbers
    is_guessed: float  # 1 if the topic comes from nothing but home pages or lists
    authorities: NDArray[np.int64]  # the best URLs, fetched or not
    authority_scores: Values
    edition: float  # the store's count of changes to its pages and topic, when this was learnt

    def hope(self, addresses: Sequence[str]) -> Values:
        """How likely each URL's site is to have the topic, beside 1 for the likeliest site.

        A site has the benefit of the doubt until some of its articles have been seen.
        """
        sites = np.array(list(map(relevance.site_number, addresses)), dtype=np.int32)
        places, found = find(self.sites.keys, sites)
        return np.where(found, self._hopes[places], 1.0)

    @cached_property
    def _hopes(self) -> Values:
        sites = self.sites.look_up(self.sites.keys)
        likely = relevance.has_topic(sites, self.topic.what_was_given(len(self.sites.keys)))
        doubt = _TELLING_ARTICLES / (_TELLING_ARTICLES + sites["articles"])
        hopes = likely + (1 - likely) * doubt
        return np.asarray(hopes / hopes.max())

    def score(self, pages: Sequence[Fetched], uses_lists: bool) -> Scores:
        """By each page's text, its site's record, its lists, and the pages round it."""
        graph, addresses = self.graph, [page.url for page in pages]
        hosts = np.array([site_numbers(url)[0] for url in addresses], dtype=np.int32)
        texts = Texts([page.profile for page in pages], hosts.tolist())
        of_text = self.topic.text_features(texts)
        text, given = self.topic.by_text(texts, of_text), self.topic.given_features(of_text)
        site = self.sites.look_up(np.array(list(map(relevance.site_number, addresses)), np.int32))
        nodes = self.neighbours.look_up(np.array(list(map(urls.identity, addresses))))
        led = list_features(unpack(page.evidence for page in pages), graph)
        total, count = np.array([graph.fetched(page.links) for page in pages]).T
        sums = sums_of(nodes) | {
            "host": relevance.host_sums(*graph.host_articles.look_up(hosts)),
            "children": (total, count),
        }
        features = given | relevance.surroundings(sums, site["mean"])
        features |= {n: np.maximum(nodes[n], led[n]) * uses_lists for n in ("listed", "list_name")}
        features |= {"text": text, "list_level": site["list_level"]}

        may_be_named = [
            len(page.entries) > 0 and not paging.is_home_list(page.url) for page in pages
        ]
        named = np.maximum(self.topic.named(texts), led["next_name"]) * may_be_named
        expected = np.maximum(sigmoid(text), led["next_page"])
        hubs = worth(expected, named, *np.array([graph.fetched(page.entries) for page in pages]).T)
        is_list = np.array([page.is_list for page in pages])
        order = np.where(is_list, soft_logit(hubs), blend("page", features))

        site = relevance.with_page(site, sigmoid(text) * ~is_list, of_text)
        folder = (
            np.maximum(self.whole.look_up(addresses), nodes["board"]),
            self.topic.penalty(texts),
        )
        return Scores(
            texts=texts,
            log_odds=relevance.logit(
                relevance.either(relevance.by_page(order, site, given), *folder)
            ),
            link_relevance=relevance.either(sigmoid(order), *folder),
            siblings=shrunk(total, count),
            named=confirmed_name_score(named, hubs),
        )
