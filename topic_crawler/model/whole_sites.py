"""Sites and sections that are on topic as a whole, though their pages seldom say so.

The evidence is what a site repeats: its name and its first page. Where the user's other words
single out some of its pages, as in "Debian, firewall", that part is meant and not the site.
"""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler import urls
from topic_crawler.extraction.language.lexicon import lexicon
from topic_crawler.model.arrays import Rows, find
from topic_crawler.model.caching import Caching
from topic_crawler.model.embedding import unit
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.profile import Texts
from topic_crawler.model.weights import FeatureMap, Values

SUREST = 0.98  # only the user can say that every page of a folder is on topic
_DENSE = 0.6  # a page in which a term has this presence is about it
_PRIOR_PAGES = 5
_UNLIKE = 0.5  # a cosine distance that hardly any site on one subject has between its pages
_TINY = 1e-9
_FEW_SEEDS = 2  # more of them are examples, and not their sites' first pages


@dataclass
class WholeFolders(Caching):
    """Folders, such as `a.test/` or `a.test/docs/`, and how likely each is to be all on topic."""

    folders: NDArray[np.str_]
    shares: Values

    @classmethod
    def of(cls, shares: dict[str, float]) -> Self:
        return cls(np.array(list(shares), dtype=np.str_), np.array(list(shares.values())))

    @cached_property
    def _by_folder(self) -> dict[str, float]:
        return dict(zip(self.folders.tolist(), self.shares.tolist(), strict=True))

    def look_up(self, addresses: Sequence[str]) -> Values:
        """For each URL, the highest share of a folder above it."""
        if not (known := self._by_folder):
            return np.zeros(len(addresses))
        above = map(urls.folders_above, addresses)
        return np.array([max(known.get(folder, 0.0) for folder in each) for each in above])


class Sections:
    """Each host of some pages, and each folder whose first page is among them."""

    def __init__(self, addresses: Sequence[str], seeds: Sequence[int], starts: Sequence[int]):
        from scipy.sparse import csr_array

        above = list(map(urls.folders_above, addresses))
        fronts = [(above[n][-1], n) for n, url in enumerate(addresses) if urls.is_folder_index(url)]
        led_to = {folder for each in above for folder in each[:-1]} | {
            each[-1]
            for each, url in zip(above, addresses, strict=True)
            if not urls.is_folder_index(url)
        }
        own_fronts = [(folder, n) for folder, n in fronts if folder in led_to]
        # A site's first page may have any URL.
        stand_ins = [(above[n][0], n) for n in (seeds if len(seeds) <= _FEW_SEEDS else starts)]
        self.folders = sorted({each[0] for each in above} | {f for f, _ in own_fronts})
        places = {folder: place for place, folder in enumerate(self.folders)}

        def matrix(pairs: Sequence[tuple[str, int]]) -> Any:
            cells = np.array([(places[f], n) for f, n in set(pairs) if f in places], dtype=np.intp)
            rows, columns = cells.reshape(-1, 2).T
            return csr_array((np.ones(len(rows)), (rows, columns)), (len(places), len(above)))

        self.pages = matrix([(folder, n) for n, each in enumerate(above) for folder in each])
        self._own_fronts = matrix(own_fronts)
        self._fronts = matrix(own_fronts + stand_ins)

    def features(
        self, model: TopicModel, texts: Texts, is_article: NDArray[np.bool_]
    ) -> FeatureMap:
        """For each folder, what says that it is meant as a whole, and what that a part of it is."""
        query = model.query
        weights, presence, in_title = query.weights, query.presence(texts), query.in_title(texts)
        own_name = np.maximum(self._site_names(model, texts), _highest(self._own_fronts, in_title))
        named = np.maximum(own_name, _highest(self._fronts, in_title))
        others = (1 - named) * model.sites.expected(self._hosts(texts))
        unnamed = others * weights
        articles = self.pages.multiply(is_article).tocsr()
        count = articles.sum(axis=1)[:, None]
        in_text = np.maximum(in_title, presence > _DENSE)
        is_about = np.maximum(in_text, query.in_labels(texts))
        # The rest are the pages that no term singles out, but for those that name the folder.
        cells = articles.tocoo(copy=True)
        cells.data *= 1 - (is_about[cells.col] * (1 - named[cells.row])).max(axis=1)
        singled_out = (count[:, 0] - cells.sum(axis=1)) / (count[:, 0] + _PRIOR_PAGES)
        rest = unit((cells + self._fronts) @ texts.vectors)
        return {
            "two_subjects": _two_subjects(articles, texts.vectors, in_text.max(axis=1) > 0),
            "own_name": (own_name * weights).max(axis=1),
            "rest_cosine": rest @ query.vector(),
            "other_terms": np.log1p(unnamed.sum(axis=1)),
            "other_words": np.log1p(others.sum(axis=1)) * query.is_sentence,
            "singled_out": np.sqrt(np.maximum(singled_out, 0)),
            "is_section": np.array([folder.count("/") > 1 for folder in self.folders]) * 1.0,
        }

    def discounted_by_rivals(self, shares: Values) -> Values:
        """Where another folder of its host fits the topic better, that is likelier to be meant."""
        hosts = [folder.partition("/")[0] for folder in self.folders]
        _, host_of = np.unique(hosts, return_inverse=True)
        best = np.full(len(hosts), _TINY)
        np.maximum.at(best, host_of, shares)
        return np.asarray(shares**2 / best[host_of])

    def _hosts(self, texts: Texts) -> NDArray[np.int32]:
        """Of each folder."""
        first_page: Rows = self.pages.indices[self.pages.indptr[:-1]]
        return texts.hosts[first_page]

    def _site_names(self, model: TopicModel, texts: Texts) -> Values:
        """For each folder and term, how far it is the name of the folder's site, or in its host."""
        hosts = [re.findall(r"[a-z]{3,}", folder.partition("/")[0])[:-1] for folder in self.folders]
        words = np.zeros((len(hosts), max(map(len, hosts)) + 1), dtype=np.int32)
        for row, labels in zip(words, hosts, strict=True):
            row[: len(labels)] = list(map(lexicon().number, labels))
        sites, _ = find(model.sites.hosts, self._hosts(texts))
        return np.maximum(model.sites.named[sites], model.query.in_rows(words))


def _highest(members: Any, values: Values) -> Values:
    """For each row of a sparse matrix, the highest of its pages' rows of `values`."""
    cells, highest = members.tocoo(), np.zeros((members.shape[0], values.shape[1]))
    np.maximum.at(highest, cells.row, values[cells.col])
    return highest


def _two_subjects(articles: Any, vectors: Values, is_about: NDArray[np.bool_]) -> Values:
    """For each folder, how unlike its other pages are to those that are about the user's terms."""
    some, rest = (unit(articles @ (vectors * side[:, None])) for side in (is_about, ~is_about))
    unlike = (1 - (some * rest).sum(axis=1)) * (some.any(axis=1) & rest.any(axis=1))
    return np.asarray(np.maximum(unlike - _UNLIKE, 0))
