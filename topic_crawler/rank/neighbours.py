"""What the link graph says of a URL: how relevant the fetched pages near it are."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.rank.hits import Graph
from topic_crawler.topic.arrays import find
from topic_crawler.topic.weights import FeatureMap, Values

COLUMNS = "neighbours", "neighbour_count", "parents", "parent_count", "listed", "list_name", "board"
_REACH, _DECAY = 5, 0.65  # places along a page's links, and the weight left after each


def neighbour_sums(graph: Graph, relevance: Values) -> FeatureMap:
    """For each node, the fetched pages that stand near it in the lists and menus that link to it.

    A table of contents, a list of one day's news and a "next" link all put like beside like.
    """
    from scipy.sparse import coo_array

    sources, targets = graph.sources, graph.targets
    fetched = np.flatnonzero(targets < graph.pages)
    steps = np.array([step for step in range(-_REACH, _REACH + 1) if step])
    places = np.clip(fetched[:, None] + steps, 0, max(0, len(targets) - 1))
    is_near = (sources[places] == sources[fetched, None]) & (places == fetched[:, None] + steps)
    pages = np.broadcast_to(targets[fetched, None], places.shape)[is_near]
    weights = np.broadcast_to(_DECAY ** (np.abs(steps) - 1), places.shape)[is_near]
    shape = graph.size, graph.pages
    near: Any = coo_array((weights, (targets[places[is_near]], pages)), shape).tocsr()
    # A menu that is on every page says no more than one list does.
    near.data = np.minimum(near.data, np.sqrt(near.data.clip(max=2)))
    return {"neighbours": near @ relevance, "neighbour_count": near.sum(axis=1)}


def parent_sums(graph: Graph, relevance: Values) -> FeatureMap:
    """For each node, the pages that link to it. One with many fetched children counts for less."""
    children = np.bincount(graph.sources[graph.targets < graph.pages], minlength=graph.pages)
    weights = 1 / np.sqrt(np.maximum(children, 1))[graph.sources]
    return {
        "parents": np.bincount(graph.targets, weights * relevance[graph.sources], graph.size) * 1.0,
        "parent_count": np.bincount(graph.targets, weights, graph.size) * 1.0,
    }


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


def sums_of(nodes: FeatureMap) -> dict[str, tuple[Values, Values]]:
    return {
        "neighbours": (nodes["neighbours"], nodes["neighbour_count"]),
        "parents": (nodes["parents"], nodes["parent_count"]),
    }
