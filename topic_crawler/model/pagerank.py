"""PageRank over a cycle's pages and all that they link to, as a baseline for ordering links."""

from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.model.arrays import find
from topic_crawler.model.hits import Graph
from topic_crawler.model.weights import Values


@dataclass
class PageRank:
    """Scores by URL id."""

    identities: NDArray[np.int64]  # in order
    scores: Values  # the best is 1

    @classmethod
    def of(cls, graph: Graph | None) -> Self:
        if graph is None:
            return cls(np.zeros(1, dtype=np.int64), np.zeros(1))
        import networkx

        network = networkx.DiGraph(zip(graph.sources.tolist(), graph.targets.tolist(), strict=True))
        ranks = networkx.pagerank(network, tol=1e-9, max_iter=200) or {0: 1.0}
        identities, scores = graph.identities[list(ranks)], np.array(list(ranks.values()))
        order = np.argsort(identities)
        return cls(identities[order], scores[order] / scores.max())

    def look_up(self, identities: NDArray[np.int64]) -> Values:
        places, found = find(self.identities, identities)
        return np.asarray(self.scores[places] * found)
