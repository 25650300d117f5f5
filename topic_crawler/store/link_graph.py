"""The link graph among all of a crawl's pages, and HITS over it."""

from dataclasses import dataclass

import numpy as np

from topic_crawler.model.arrays import find
from topic_crawler.model.hits import Graph, Numbers, Scores
from topic_crawler.store.store import Store


@dataclass(frozen=True)
class PageGraph:
    """Node n is page number n + 1."""

    graph: Graph
    hubs: Scores
    authorities: Scores


def page_graph(store: Store) -> PageGraph:
    """Links to URLs that were not fetched are dropped as they are read, to save memory."""
    last, pages = store.pages.last(), store.pages
    identities, aliases = np.zeros((2, last), dtype=np.int64)
    relevance = np.zeros(last)
    for number, identity, via, score in pages.nodes(last):
        identities[number - 1], aliases[number - 1], relevance[number - 1] = identity, via, score
    names = np.concatenate([identities, aliases])
    order = np.argsort(names, kind="stable")
    names = names[order]
    edges: list[Numbers] = [np.zeros((2, 0), dtype=np.int32)]
    for start in range(1, last + 1, 1000):
        packed = sorted(pages.links(range(start, min(start + 1000, last + 1))).items())
        sources = np.repeat([n - 1 for n, _ in packed], [len(links) // 8 for _, links in packed])
        places, found = find(names, np.frombuffer(b"".join(links for _, links in packed), "<i8"))
        edges.append(np.array([sources[found], order[places[found]] % last], dtype=np.int32))
    graph = Graph(last, identities, *np.hstack(edges))
    return PageGraph(graph, *graph.topical_hits(relevance))
