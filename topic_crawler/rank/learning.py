"""One cycle's learning: the page model, each page's neighbours, HITS, and the link model."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from topic_crawler import urls
from topic_crawler.rank.evidence import pattern_number, site_numbers
from topic_crawler.rank.hits import Graph
from topic_crawler.rank.linkmodel import learn_weights
from topic_crawler.rank.lists import Lists, harvest
from topic_crawler.rank.neighbourhood import Neighbourhood, SiteRecord, shrunk, site_features
from topic_crawler.rank.neighbours import Adjacency, NeighbourFeatures
from topic_crawler.rank.pagerank import PageRank
from topic_crawler.rank.signals import FEATURES
from topic_crawler.rank.snapshot import ModelSnapshot, page_log_odds
from topic_crawler.topic.fitting import TrainingTexts, fit
from topic_crawler.topic.seeds import is_start
from topic_crawler.topic.weights import FeatureMap, Values, sigmoid, soft_logit

THRESHOLD = 0.5
_KNOWN_WEIGHT = 3  # of a seed or a marked page, in a site's record
_TOP_AUTHORITIES = 20
_CUT_RANGE = 0.2, 0.55  # as probabilities
_PLAUSIBLE, _NEARLY_ALL = 0.33, 0.8
_BY_GROUPS, _FEW_PAGES = 0.8, 10
_OTHER_LANGUAGE = 0.25  # how much of its relevance a page in an unwanted language passes on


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


def best_cut(probabilities: Values) -> float:
    """The log-odds above which to keep pages.

    The model's order is better than its probabilities, which run high or low with the topic. So
    the cut moves from the best one for true probabilities towards where the pages part best into
    two groups (Otsu's method), the further the more pages there are.
    """
    ordered = np.sort(np.append(probabilities, 0))  # so that there are always two groups
    below, totals = np.arange(1, len(ordered)), ordered.cumsum()
    gaps = (totals[-1] - totals[:-1]) / below[::-1] - totals[:-1] / below
    split = int((below * below[::-1] * gaps**2).argmax())
    by_groups = (ordered[split] + ordered[split + 1]) / 2
    found = ordered[::-1].cumsum()
    by_f1 = (found / (np.arange(1, len(found) + 1) + found[-1])).max()  # half the best expected F1
    share = _BY_GROUPS * len(probabilities) / (len(probabilities) + _FEW_PAGES)
    threshold = np.clip(by_f1 + share * (by_groups - by_f1), *_CUT_RANGE)
    # Where nearly all the pages are on topic, Otsu's method would split those. The widest gap
    # then shows where the few others end.
    if (
        np.mean(probabilities > _PLAUSIBLE) > _NEARLY_ALL
        and np.median(probabilities) > _CUT_RANGE[1]
    ):
        log_odds = soft_logit(ordered[1:])
        gap = int(np.diff(log_odds, append=log_odds[-1]).argmax())
        threshold = min(threshold, max(_PLAUSIBLE, sigmoid(log_odds[gap : gap + 2].mean())))
    return float(np.log(threshold / (1 - threshold)))


class PageJudge:
    """Judges a cycle's pages by their texts and their neighbours'. None is its own neighbour."""

    def __init__(
        self, training: TrainingTexts, pages: Sequence[GraphNode], uses_lists: bool = True
    ) -> None:
        self.identities, self.aliases = np.array([(page.identity, page.via) for page in pages]).T
        self.graph = Graph.of(self.identities, [page.links for page in pages], self.aliases)
        sites = np.array([site_numbers(page.url) for page in pages], dtype=np.int32).T
        self.starts = [
            seed
            for seed in training.seeds
            if is_start(pages[seed].url, training.crawled[seed].link_share)
        ]
        self.is_list = np.array([page.is_list for page in pages])
        lists = np.flatnonzero(self.is_list).tolist()
        self.fitted = fit(replace(training, starts=self.starts, lists=lists))
        self.known = dict.fromkeys(self.fitted.example_seeds, True) | training.marks

        graph, size, text = self.graph, self.graph.pages, self.fitted.log_odds
        self.by_text = by_text = sigmoid(text)
        by_text[list(self.known)] = list(self.known.values())
        named = self.fitted.features.get("title", np.zeros(size))
        self.lists = Lists(
            graph,
            entries=[page.entries for page in pages],
            keys=np.array([_list_key(page) for page in pages]),
            named=named * [not urls.is_home(page.url) for page in pages],
            by_text=by_text.copy(),
        )
        hubs, _ = self.lists.hubs(by_text)
        by_text[self.is_list] = hubs[self.is_list]
        by_text[list(self.known)] = list(self.known.values())
        inner = graph.targets < size
        sources, targets = graph.sources[inner], graph.targets[inner]
        totals = np.bincount(sources, by_text[targets], size)
        self.children = shrunk(totals, np.bincount(sources, None, size))

        weights = np.ones(size)
        weights[list(self.known)] = _KNOWN_WEIGHT
        self.hosts, self.folders = (SiteRecord.of(keys, by_text, weights) for keys in sites)
        of_host, of_folder = (
            (totals - by_text * weights, counts - weights)
            for totals, counts in map(SiteRecord.look_up, (self.hosts, self.folders), sites)
        )
        self.of_nodes = Adjacency(graph).features(by_text)
        self.of_nodes |= {
            name: values * uses_lists for name, values in self.lists.authorities(by_text).items()
        }
        self.features: FeatureMap = site_features(self.hosts, of_host, of_folder)
        self.features |= {name: values[:size] for name, values in self.of_nodes.items()}
        self.list_level = float(np.mean(self.features["listed"] + self.features["list_name"]))
        self.features["list_level"] = np.full(size, self.list_level)
        self.features["children"] = soft_logit(self.children) - soft_logit(float(by_text.mean()))
        self.log_odds = np.where(self.is_list, soft_logit(hubs), page_log_odds(text, self.features))


def _list_key(page: GraphNode) -> int:
    return urls.number(urls.without_page(page.url)) if page.is_list else page.identity


def learn(
    training: TrainingTexts,
    pages: Sequence[GraphNode],
    edition: int = 0,
    with_pagerank: bool = False,
    uses_lists: bool = True,
) -> ModelSnapshot:
    """`pages` are those of `training.crawled`, in order of number."""
    judge = PageJudge(training, pages, uses_lists)
    graph, known, fitted = judge.graph, judge.known, judge.fitted
    relevance = sigmoid(judge.log_odds + training.advice)
    cut = best_cut(relevance if judge.is_list.all() else relevance[~judge.is_list])
    relevance[list(known)] = list(known.values())
    relevance *= [1 if page.is_in_wanted_language else _OTHER_LANGUAGE for page in pages]
    hubs, authorities = graph.topical_hits(relevance)
    worth, named = judge.lists.hubs(relevance)
    worth = np.where(judge.lists.is_hub, worth, relevance)
    # A list has yielded only the entries that were new.
    fresh = judge.lists.fresh_entries()
    yields = np.where(judge.is_list, harvest(worth * fresh, fresh), relevance)
    patterns = np.array([pattern_number(page.url) for page in pages], dtype=np.int32)
    places, ones = np.array([page.place for page in pages], dtype=np.int32), np.ones(len(pages))

    numbers = np.array([page.number for page in pages])
    names = np.concatenate([judge.identities, judge.aliases])
    by_name = np.argsort(names, kind="stable")
    leaders = np.argsort(-authorities, kind="stable")[:_TOP_AUTHORITIES]
    return ModelSnapshot(
        topic=fitted.model,
        graph=Neighbourhood(
            numbers=numbers,
            log_odds=judge.log_odds - cut,
            relevance=relevance,
            siblings=judge.children,
            hubs=hubs[: graph.pages],
            worth=worth,
            list_level=judge.list_level,
            named=named,
            identities=names[by_name],
            by_text=judge.by_text[by_name % graph.pages],
            hosts=judge.hosts,
            folders=judge.folders,
            patterns=SiteRecord.of(patterns, yields, ones),
            list_patterns=SiteRecord.of(patterns, judge.is_list * 1.0, ones),
            places=SiteRecord.of(places, yields, ones),
        ),
        neighbours=NeighbourFeatures.of(graph, judge.of_nodes),
        pagerank=PageRank.of(graph if with_pagerank else None),
        link_weights=_link_weights(pages, yields),
        cut=cut,
        threshold=THRESHOLD,
        example_seeds=numbers[fitted.example_seeds],
        is_guessed=float(any(seed in judge.starts for seed in fitted.example_seeds)),
        authorities=graph.identities[leaders],
        authority_scores=authorities[leaders],
        edition=float(edition),
    )


def _link_weights(pages: Sequence[GraphNode], yields: Values) -> Values:
    predicted = [place for place, page in enumerate(pages) if page.features]
    size = 4 * len(FEATURES)  # a feature that is newer than a stored vector counts as 0
    packed = b"".join(pages[place].features.ljust(size, b"\0") for place in predicted)
    features = np.frombuffer(packed, "<f4").reshape(-1, len(FEATURES)).astype(float)
    # Near misses lead to on-topic pages, and the root makes them count for more than far ones.
    return learn_weights(features, np.sqrt(yields[predicted]))
