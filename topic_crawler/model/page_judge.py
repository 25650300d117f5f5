"""Judging the pages that a cycle learns from. No page is evidence for itself."""

from collections.abc import Collection, Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from topic_crawler import paging, urls
from topic_crawler.model import relevance
from topic_crawler.model.arrays import sums_by
from topic_crawler.model.boards import board_shares, has_common_facts
from topic_crawler.model.embedding import unit
from topic_crawler.model.hits import Graph
from topic_crawler.model.link_evidence import site_numbers
from topic_crawler.model.lists import Lists
from topic_crawler.model.neighbourhood import (
    SiteRecord,
    neighbour_sums,
    parent_sums,
    shrunk,
    sums_of,
)
from topic_crawler.model.page_fitting import TrainingTexts, fit
from topic_crawler.model.profile import Texts
from topic_crawler.model.seed_examples import is_start
from topic_crawler.model.weights import FeatureMap, Values, blend, sigmoid, soft_logit
from topic_crawler.model.whole_sites import SUREST, Sections, WholeFolders

_KNOWN_WEIGHT = 3  # of a seed or a marked page, in its host's record
_FEW_LINKS, _SITE_WIDE = 8, 0.6  # links to a page: a count, and a share of its host's pages
_MANY_ITEMS = 0.15  # of a site's articles
_NEGLIGIBLE = 0.005  # the probability that a folder is all on topic


@dataclass(frozen=True, slots=True)
class GraphNode:
    """A fetched page's place in the graph."""

    number: int
    identity: int
    via: int
    url: str
    links: NDArray[np.int64]
    features: bytes  # of its link, when that was fetched; empty for a seed
    entries: NDArray[np.int64]
    is_list: bool
    place: int  # of the link that led to it
    is_in_wanted_language: bool = True
    is_thread: bool = False
    labels: tuple[str, ...] = ()  # of its facts


def _list_key(page: GraphNode) -> int:
    return urls.number(paging.list_key(page.url)) if page.is_list else page.identity


class PageJudge:
    """Its arrays have a value for each page. `whole` are the folders that the user takes whole."""

    def __init__(
        self,
        training: TrainingTexts,
        pages: Sequence[GraphNode],
        uses_lists: bool = True,
        whole: Collection[str] = (),
    ) -> None:
        self._pages, self._uses_lists = pages, uses_lists
        self._addresses = [page.url for page in pages]
        self._whole = dict.fromkeys(whole, 1.0)
        self.identities, self.aliases = np.array([(page.identity, page.via) for page in pages]).T
        self.graph = Graph.of(self.identities, [page.links for page in pages], self.aliases)
        self.is_list = np.array([page.is_list for page in pages])
        self._hosts, self._folders = np.array(list(map(site_numbers, self._addresses)), "i4").T
        self._is_home = np.array(list(map(urls.is_home, self._addresses)))
        self._is_home_list = np.array(list(map(paging.is_home_list, self._addresses)))
        self._site_numbers = list(map(relevance.site_number, self._addresses))
        self.training = self._described(training)
        self.fitted = fit(self.training)
        self.known = dict.fromkeys(self.fitted.example_seeds, True) | training.marks
        self._texts = Texts(training.crawled, self.training.hosts)
        self._is_article = ~self.is_list & (self._texts.lengths > 0)
        self._sites, self._site_of = np.unique(
            np.array(self._site_numbers, "i4"), return_inverse=True
        )
        self.given = self.fitted.model.given_features(self.fitted.features)
        self._look_around()
        self._find_boards()
        self._judge()

    def _described(self, training: TrainingTexts) -> TrainingTexts:
        """With what the URLs and the kinds say of the pages."""
        shares = [profile.link_share for profile in training.crawled]
        return replace(
            training,
            hosts=self._hosts.tolist(),
            sites=self._site_numbers,
            starts=[n for n in training.seeds if is_start(self._addresses[n], shares[n])],
            homes=np.flatnonzero(self._is_home).tolist(),
            lists=np.flatnonzero(self.is_list).tolist(),
            whole=np.flatnonzero(WholeFolders.of(self._whole).look_up(self._addresses)).tolist(),
        )

    def _with_known(self, probabilities: Values) -> Values:
        probabilities[list(self.known)] = list(self.known.values())
        return probabilities

    def _by_site(self, values: Values, prior: float) -> Values:
        """The mean over each site's articles, and one more that has the prior."""
        size = len(self._sites)
        totals = np.bincount(self._site_of, values * self._is_article, size)
        return (totals + prior) / (np.bincount(self._site_of, self._is_article, size) + 1)

    def _site_wide(self) -> NDArray[np.bool_]:
        """Whether most pages of its host link to it, so that such a link says nothing of them."""
        inbound = np.bincount(self.graph.targets, minlength=self.graph.size)[: self.graph.pages]
        _, host_of, pages = np.unique(self._hosts, return_inverse=True, return_counts=True)
        found = inbound > np.maximum(_FEW_LINKS, _SITE_WIDE * pages[host_of])
        return np.asarray(found & ~found.all())  # a small site may have all its pages in its menu

    def _look_around(self) -> None:
        """What each page's host, lists and neighbours say, by their texts alone."""
        graph, size, pages = self.graph, self.graph.pages, self._pages
        self._own = self._with_known(sigmoid(self.fitted.log_odds))
        self.lists = Lists(
            graph,
            entries=[page.entries for page in pages],
            keys=np.array([_list_key(page) for page in pages]),
            named=self.fitted.features.get("title", np.zeros(size)) * ~self._is_home_list,
            by_text=self._own,
        )
        self._hubs, _ = self.lists.hubs(self._own)
        self.by_text = by_text = self._with_known(np.where(self.is_list, self._hubs, self._own))
        self.of_nodes = neighbour_sums(graph, by_text) | parent_sums(graph, by_text)
        for name, values in self.lists.authorities(by_text).items():
            self.of_nodes[name] = values * self._uses_lists
        weights = np.ones(size)
        weights[list(self.known)] = _KNOWN_WEIGHT
        self.hosts = SiteRecord.of(self._hosts, by_text, weights)
        self.folders = SiteRecord.of(self._folders, by_text, weights)
        self.host_articles = SiteRecord.of(self._hosts, by_text, self._is_article * 1.0)
        total, count = self.host_articles.look_up(self._hosts)
        self.is_site_wide = self._site_wide()
        inner = np.flatnonzero(graph.targets < size)
        inner = inner[~self.is_site_wide[graph.targets[inner]]]
        sources, targets = graph.sources[inner], graph.targets[inner]
        children = np.bincount(sources, by_text[targets], size), np.bincount(sources, None, size)
        self.children = shrunk(*children)
        nodes = {name: values[:size] for name, values in self.of_nodes.items()}
        sums = sums_of(nodes) | {
            "host": relevance.host_sums(
                total - by_text * self._is_article, count - self._is_article
            ),
            "children": (children[0] * 1.0, children[1] * 1.0),
        }
        self._of_sites = {
            "mean": self._by_site(by_text, relevance.USUAL_MEAN),
            "list_level": self._by_site(nodes["listed"] + nodes["list_name"], 0.0),
        }
        mean, list_level = (values[self._site_of] for values in self._of_sites.values())
        articles = np.bincount(self._site_of, self._is_article)[self._site_of]
        # A page is left out of its site's mean.
        mean = mean + self._is_article * (mean - by_text) / np.maximum(articles, 1)
        self.features: FeatureMap = self.given | nodes | relevance.surroundings(sums, mean)
        self.features |= {"text": self.fitted.log_odds, "list_level": list_level}

    def _site_table(self) -> relevance.SiteTable:
        size, site_of, best = len(self._sites), self._site_of, self._own * self._is_article
        highest = np.zeros((size, 3))
        together, title = (self.fitted.features.get(n, 0 * best) for n in ("together", "title"))
        np.maximum.at(highest, site_of, np.column_stack([best, best * title, together]))
        middles = unit(sums_by(site_of, self._texts.vectors * best[:, None] ** 2, size))
        ordered, of_articles = sigmoid(self.order)[self._is_article], site_of[self._is_article]
        columns = self._of_sites | {
            "cut": np.array([relevance.otsu_cut(ordered[of_articles == n]) for n in range(size)]),
            "articles": np.bincount(of_articles, minlength=size) * 1.0,
            "best": highest[:, 0],
            "titled": highest[:, 1],
            "together": highest[:, 2],
            "closeness": middles @ self.fitted.model.meaning,
        }
        return relevance.SiteTable.of(self._sites, columns)

    def _whole_folders(self) -> WholeFolders:
        if not len(self.fitted.model.query):
            return WholeFolders.of(self._whole)
        self.sections = Sections(self._addresses, self.training.seeds, self.training.starts)
        self.of_sections = self.sections.features(self.fitted.model, self._texts, self._is_article)
        seen = self.sections.pages @ (self._is_article & ~self._is_home)
        # A name says nothing until a page has confirmed it.
        shares = SUREST * sigmoid(blend("whole", self.of_sections)) * (seen > 0)
        found = zip(
            self.sections.folders, self.sections.discounted_by_rivals(shares).tolist(), strict=True
        )
        return WholeFolders.of(
            {f: share for f, share in found if share > _NEGLIGIBLE} | self._whole
        )

    def _find_boards(self) -> None:
        """Only a forum or a shop files each page in one place. An index or a tag is no board."""
        is_thread = np.array([page.is_thread for page in self._pages])
        is_product = has_common_facts([page.labels for page in self._pages], self._site_numbers)
        items = self._by_site((is_thread | is_product) * 1.0, 0.0)
        has_boards = items[self._site_of] >= _MANY_ITEMS
        may_be_one = self.is_list & ~self._is_home_list & has_boards & self._uses_lists
        self.boards = board_shares(
            query=self.fitted.model.query,
            texts=self._texts,
            lists=self.lists,
            entries=np.array([len(page.entries) for page in self._pages]) * may_be_one,
            is_article=self._is_article,
            site_of=self._site_of,
        )
        self.of_nodes["board"] = self.lists.passed_on(self.boards)

    def _judge(self) -> None:
        self.order = np.where(self.is_list, soft_logit(self._hubs), blend("page", self.features))
        self.sites, self.whole = self._site_table(), self._whole_folders()
        self.of_site = self.sites.look_up(self._sites[self._site_of])
        board = np.maximum(self.boards, self.of_nodes["board"][: self.graph.pages])
        folder = (
            np.maximum(self.whole.look_up(self._addresses), board),
            self.fitted.model.penalty(self._texts),
        )
        by_page = relevance.by_page(self.order, self.of_site, self.given)
        self.log_odds = relevance.logit(relevance.either(by_page, *folder))
        # Links are ranked by the order too where the topic has yet to be found, as near misses
        # lead to it.
        self.link_relevance = relevance.either(sigmoid(self.order), *folder)
