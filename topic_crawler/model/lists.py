"""Lists as the hubs of HITS: a list is worth what it lists, and a page its best list.

Sums would favour the longest lists, so a hub takes the mean of its authorities, and an authority
the best of its hubs. A list's name and its entries' titles stand in for entries not yet fetched.
"""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.model.arrays import find
from topic_crawler.model.hits import Graph, Numbers
from topic_crawler.model.link_evidence import ENTRY, NEXT_PAGE, Evidence
from topic_crawler.model.neighbourhood import Neighbourhood
from topic_crawler.model.weights import FeatureMap, Values

_PRIOR_ENTRIES = 3  # what a list itself says counts as so many entries
_NAMED = 0.8  # what is expected of the entries of a list that the topic's words name
_BAD_ENTRIES_FETCHED = 0.3  # of a list's off-topic entries, as their titles betray the rest
_FULL_LIST = 12  # entries
_CONFIRMING_HUB_SCORE = 0.3  # a list that is worth less has not lived up to its name


def worth(by_text: Values, named: Values, total: Values | float, count: Values | float) -> Values:
    """A list's hub score, given the summed relevance and the number of its fetched entries."""
    expected = np.maximum(by_text, _NAMED * named)
    return np.asarray((_PRIOR_ENTRIES * expected + total) / (_PRIOR_ENTRIES + count))


def confirmed_name_score(named: Values, hub: Values) -> Values:
    return np.asarray(named * np.minimum(hub / _CONFIRMING_HUB_SCORE, 1))


class Lists:
    """The entries of a cycle's pages. All the pages of one list count as one hub."""

    def __init__(
        self,
        graph: Graph,
        entries: Sequence[Numbers],
        keys: Numbers,
        named: Values,
        by_text: Values,
    ) -> None:
        """Each argument has a value for each fetched page. `keys` are equal within a list."""
        self._size, self._pages = graph.size, graph.pages
        nodes, is_known = graph.nodes(np.concatenate([np.zeros(0, np.int64), *entries]))
        sources = np.repeat(np.arange(graph.pages), list(map(len, entries)))
        self.is_hub = np.bincount(sources, minlength=graph.pages) > 0
        self.list_of = np.unique(keys, return_inverse=True)[1]
        self._sources, self._targets = sources[is_known], nodes[is_known]
        self._is_fetched = self._targets < graph.pages
        self._named = _highest(self.list_of, named * self.is_hub, graph.pages)[self.list_of]
        self._by_text = by_text

    def _totals(self, relevance: Values) -> tuple[Values, Values]:
        lists, pages = self.list_of[self._sources[self._is_fetched]], self._pages
        totals = np.bincount(lists, relevance[self._targets[self._is_fetched]], pages)
        return totals[self.list_of] * 1.0, np.bincount(lists, None, pages)[self.list_of] * 1.0

    def hubs(self, relevance: Values) -> tuple[Values, Values]:
        """For each page, its worth as a list, and how well the topic names it."""
        hubs = worth(self._by_text, self._named, *self._totals(relevance))
        return hubs, confirmed_name_score(self._named, hubs)

    def authorities(self, relevance: Values) -> FeatureMap:
        """For each node, its best list. A page is left out of its own list's score."""
        sources, targets = self._sources, self._targets
        totals, counts = self._totals(relevance)
        itself = relevance[np.minimum(targets, self._pages - 1)] * self._is_fetched
        named, others = self._named[sources], counts[sources] - self._is_fetched
        hubs = worth(self._by_text[sources], named, totals[sources] - itself, others)
        return {
            "listed": _highest(targets, hubs, self._size),
            "list_name": _highest(targets, confirmed_name_score(named, hubs), self._size),
        }

    def members(self) -> Any:
        """A sparse matrix, with a row for each list and a column for each fetched page."""
        from scipy.sparse import csr_array

        cells = self.list_of[self._sources[self._is_fetched]], self._targets[self._is_fetched]
        return csr_array((np.ones(len(cells[0])), cells), (self._pages, self._pages)).sign()

    def passed_on(self, values: Values) -> Values:
        """For each node, the highest value of a page that lists it."""
        return _highest(self._targets, values[self._sources], self._size)

    def fresh_entries(self) -> Values:
        """For each page, how many of its entries had not been fetched before it."""
        return np.bincount(self._sources, self._targets > self._sources, self._pages) * 1.0

    def news(self, graph: Graph) -> Values:
        """For each page, from 0 to 1: how much it lists that no earlier page had linked to."""
        first = np.full(graph.size, graph.pages)
        np.minimum.at(first, graph.targets, graph.sources)
        new = np.bincount(self._sources, first[self._targets] >= self._sources, self._pages)
        return np.asarray(np.minimum(new / _FULL_LIST, 1))


def harvest(good: Values | float, entries: Values | float) -> Values:
    """The on-topic share of the fetches that a list leads to, its own included."""
    return np.asarray(good / (1 + good + _BAD_ENTRIES_FETCHED * (entries - good)))


def _highest(places: NDArray[Any], values: Values, size: int) -> Values:
    highest = np.zeros(size)
    np.maximum.at(highest, places, values)
    return highest


def list_features(evidence: Evidence, graph: Neighbourhood) -> FeatureMap:
    """What the lists that lead to each URL pass on to it, as an entry or as their next page."""
    places, found = find(graph.numbers, evidence["parents"])
    hubs = np.where(found, graph.worth[places], evidence["relevance"])
    named = np.where(found, graph.named[places], evidence["named"])
    is_entry, is_next = evidence["roles"] == ENTRY, evidence["roles"] == NEXT_PAGE
    return {
        "listed": (hubs * is_entry).max(axis=1),
        "list_name": (named * is_entry).max(axis=1),
        "next_page": (hubs * is_next).max(axis=1),
        "next_name": (named * is_next).max(axis=1),
    }
