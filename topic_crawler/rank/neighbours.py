"""What the link graph says of a URL: how relevant the fetched pages near it are."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.rank.hits import Graph
from topic_crawler.rank.neighbourhood import find
from topic_crawler.topic.weights import FeatureMap, Values, soft_logit

COLUMNS = ("neighbours", "listed", "list_name")
_REACH, _DECAY = 5, 0.65  # places along a page's links, and the weight left after each
_PRIOR = 0.7  # the crawl's mean counts as so much of a neighbour


class Adjacency:
    """Which fetched pages stand near each URL, in the lists and menus that link to it.

    A table of contents, a list of one day's news and a "next" link all put like beside like.
    """

    def __init__(self, graph: Graph) -> None:
        from scipy.sparse import coo_array

        sources, targets = graph.sources, graph.targets
        fetched = np.flatnonzero(targets < graph.pages)
        steps = np.array([step for step in range(-_REACH, _REACH + 1) if step])
        near = np.clip(fetched[:, None] + steps, 0, max(0, len(targets) - 1))
        is_near = (sources[near] == sources[fetched, None]) & (near == fetched[:, None] + steps)
        pages = np.broadcast_to(targets[fetched, None], near.shape)[is_near]
        weights = np.broadcast_to(_DECAY ** (np.abs(steps) - 1), near.shape)[is_near]
        shape = graph.size, graph.pages
        self._near: Any = coo_array((weights, (targets[near[is_near]], pages)), shape).tocsr()
        # A menu that is on every page says no more than one list does.
        self._near.data = np.minimum(self._near.data, np.sqrt(self._near.data.clip(max=2)))

    def features(self, relevance: Values) -> FeatureMap:
        """For each node, how much better its neighbours do than the crawl."""
        mean, near = float(relevance.mean()), self._near
        around = (near @ relevance + _PRIOR * mean) / (near.sum(axis=1) + _PRIOR)
        return {"neighbours": soft_logit(around) - soft_logit(mean)}


@dataclass
class NeighbourFeatures:
    """What the graph says of each node, by URL id, sorted."""

    identities: NDArray[np.int64]
    table: NDArray[np.float16]  # a column for each of `COLUMNS`

    @classmethod
    def of(cls, graph: Graph, features: FeatureMap) -> Self:
        # A fetched page's id is there twice, and its own node comes first.
        identities, nodes = np.unique(graph.identities, return_index=True)
        return cls(identities, np.array([features[name][nodes] for name in COLUMNS], "<f2").T)

    def look_up(self, identities: NDArray[np.int64]) -> FeatureMap:
        places, found = find(self.identities, identities)
        return dict(zip(COLUMNS, self.table[places].T.astype(np.float32) * found, strict=True))
