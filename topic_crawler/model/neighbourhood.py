"""What the link graph says of a URL: how relevant the pages near it are, and its site's record."""

from dataclasses import dataclass
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.model.arrays import find
from topic_crawler.model.hits import Graph
from topic_crawler.model.weights import FeatureMap, Values, soft_logit

COLUMNS = "neighbours", "neighbour_count", "parents", "parent_count", "listed", "list_name", "board"
_REACH, _DECAY = 5, 0.65  # places along a page's links, and the weight left after each
_PRIOR_RELEVANCE = 0.25  # what is expected of a page about which nothing is known
_HOST_PRIOR, _FOLDER_PRIOR = 2, 3  # in pages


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


def shrunk(total: NDArray[Any] | float, count: NDArray[Any] | float) -> Values:
    """The mean relevance of a few pages, drawn towards the prior."""
    return np.asarray((total + _PRIOR_RELEVANCE) / (count + 1))


@dataclass
class SiteRecord:
    """Relevance summed by host, folder, URL pattern or place in a template."""

    keys: NDArray[np.int32]
    totals: NDArray[Any]
    counts: NDArray[Any]

    @classmethod
    def of(cls, keys: NDArray[np.int32], relevance: Values, weights: Values) -> Self:
        distinct, places = np.unique(keys, return_inverse=True)
        return cls(distinct, np.bincount(places, relevance * weights), np.bincount(places, weights))

    def look_up(self, wanted: NDArray[np.int32]) -> tuple[Values, Values]:
        places, found = find(self.keys, wanted)
        return self.totals[places] * found, self.counts[places] * found

    def expected(self, totals: Values, counts: Values) -> Values:
        """A host starts from how hosts have done in this crawl, so being new is no fault."""
        usual = shrunk((self.totals / self.counts).sum(), len(self.keys))
        return np.asarray((totals + usual * _HOST_PRIOR) / (counts + _HOST_PRIOR))

    def gain(self, wanted: NDArray[np.int32], usual: Values) -> Values:
        """How much better than usual each key has done, in log-odds."""
        totals, counts = self.look_up(wanted)
        mean = (totals + usual * _FOLDER_PRIOR) / (counts + _FOLDER_PRIOR)
        return np.asarray(soft_logit(mean) - soft_logit(usual))

    @property
    def overall(self) -> float:
        return float(
            soft_logit(
                (self.totals.sum() + _PRIOR_RELEVANCE * _HOST_PRIOR)
                / (self.counts.sum() + _HOST_PRIOR)
            )
        )


@dataclass
class Neighbourhood:
    """The scores of a cycle's pages, hosts and folders."""

    # By page number, sorted
    numbers: NDArray[np.int64]
    log_odds: Values  # before the user's marks, and as if the model had not learnt from the page
    relevance: Values  # for ranking links: it still tells near misses from far ones
    siblings: Values  # the mean relevance of the fetched pages that it links to
    hubs: Values
    worth: Values  # as a list
    named: Values  # how well the topic names it, as a list
    # By URL id, sorted
    identities: NDArray[np.int64]
    by_text: Values  # relevance by the text alone
    hosts: SiteRecord
    host_articles: SiteRecord  # without their lists
    folders: SiteRecord
    patterns: SiteRecord  # what their pages have yielded
    list_patterns: SiteRecord  # how many of those are lists
    pattern_news: SiteRecord  # how far they have shown new titles
    places: SiteRecord  # of the links that were followed
    place_news: SiteRecord  # how far those links have led to new titles

    def fetched(self, links: NDArray[np.int64]) -> tuple[float, int]:
        """The summed relevance, and the number, of those of a page's links that were fetched."""
        places, found = find(self.identities, links)
        return float(self.by_text[places[found]].sum()), int(found.sum())

    def sites(self, hosts: NDArray[np.int32], folders: NDArray[np.int32]) -> FeatureMap:
        records = self.hosts.look_up(hosts), self.folders.look_up(folders)
        return site_features(self.hosts, *records)


def site_features(
    hosts: SiteRecord, of_host: tuple[Values, Values], of_folder: tuple[Values, Values]
) -> FeatureMap:
    """How much better a URL's host does than the crawl, and its folder than its host."""
    host = hosts.expected(*of_host)
    folder = (of_folder[0] + host * _FOLDER_PRIOR) / (of_folder[1] + _FOLDER_PRIOR)
    return {
        "host": soft_logit(host) - hosts.overall,
        "host_share": np.log((of_host[1] + 0.5) / (hosts.counts.sum() + 0.5)),
        "folder": soft_logit(folder) - soft_logit(host),
        "crawl": np.full(len(host), hosts.overall),
        "host_mean": host,
    }
