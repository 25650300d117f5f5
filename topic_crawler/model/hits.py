"""HITS: a good hub links to good authorities, and a good authority is linked from good hubs."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.model.arrays import find

Numbers = NDArray[np.int64]
Scores = NDArray[np.float64]
_FANOUT = 0.4  # at 0.5, a page with two good links would be as good a hub as one with fifty


def hits(
    sources: Numbers, targets: Numbers, weights: Scores, size: int, rounds: int = 30
) -> tuple[Scores, Scores]:
    """Hub and authority scores of `size` nodes, by power iteration; the best of each scores 1.

    Starting from all ones settles ties the same way every time. Without edges, all score 0.
    """
    from scipy.sparse import coo_array

    links = coo_array((weights, (sources, targets)), shape=(size, size))
    backlinks = links.T
    hubs, authorities = np.ones(size), np.zeros(size)
    for _ in range(rounds if size else 0):
        authorities = np.atleast_1d(backlinks @ hubs)
        authorities /= authorities.max() or 1
        previous, hubs = hubs, np.atleast_1d(links @ authorities)
        hubs /= hubs.max() or 1
        if np.abs(hubs - previous).max() < 1e-6:
            break
    return hubs, authorities


@dataclass(frozen=True)
class Graph:
    """Fetched pages, which are nodes 0 to `pages` - 1, and their links to any URL."""

    pages: int
    identities: Numbers  # each node's URL id
    sources: Numbers
    targets: Numbers

    @classmethod
    def of(cls, identities: Numbers, links: Sequence[Numbers], aliases: Numbers) -> Self:
        """`aliases` holds, for each page, the URL by which it was reached."""
        pages = len(identities)
        urls, places = np.unique(np.concatenate([identities, aliases, *links]), return_inverse=True)
        nodes = np.arange(len(urls)) + pages
        nodes[places[pages : 2 * pages]] = nodes[places[:pages]] = np.arange(pages)
        sources = np.repeat(np.arange(pages), [len(targets) for targets in links])
        return cls(pages, np.concatenate([identities, urls]), sources, nodes[places[2 * pages :]])

    @property
    def size(self) -> int:
        return len(self.identities)

    def nodes(self, identities: Numbers) -> tuple[Numbers, NDArray[np.bool_]]:
        """The node of each URL, and whether it has one. A fetched page's own comes first."""
        known, nodes = np.unique(self.identities, return_index=True)
        places, found = find(known, identities)
        return nodes[places], found

    def topical_hits(self, relevance: NDArray[np.floating]) -> tuple[Scores, Scores]:
        """HITS over edges weighted so that the topic wins, not what everything links to.

        An edge counts by the relevance of both its ends, where an unfetched page takes the mean of
        the pages that link to it. It counts for less from a page with many links, and for nothing
        to a target that every page links to, as navigation is.
        """
        inbound = np.bincount(self.targets, minlength=self.size)
        outbound = np.bincount(self.sources, minlength=self.pages)
        of_source = relevance[self.sources]
        topical = np.bincount(self.targets, of_source, self.size) / (inbound + 1)
        topical[: self.pages] = relevance
        rarity = np.log((self.pages + 1) / np.maximum(inbound, 1)) / np.log(self.pages + 2)
        fanout = outbound[self.sources] ** _FANOUT
        weights = (0.1 + of_source) * (topical * rarity)[self.targets] / fanout
        return hits(self.sources, self.targets, np.maximum(weights, 0), self.size)
