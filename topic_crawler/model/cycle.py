"""One cycle's learning: the page model, each page's neighbours, HITS, and the link model."""

from collections.abc import Collection, Sequence

import numpy as np

from topic_crawler.model.link_evidence import pattern_number
from topic_crawler.model.link_model import learn_weights, stored_features
from topic_crawler.model.lists import harvest
from topic_crawler.model.neighbourhood import NeighbourFeatures, Neighbourhood, SiteRecord
from topic_crawler.model.page_fitting import TrainingTexts
from topic_crawler.model.page_judge import GraphNode, PageJudge
from topic_crawler.model.pagerank import PageRank
from topic_crawler.model.relevance import THRESHOLD, logit
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.model.weights import Values, sigmoid

_TOP_AUTHORITIES = 20
_NEAR_MISS = 0.65
_OTHER_LANGUAGE = 0.25  # how much of its relevance a page in an unwanted language passes on


def learn(
    training: TrainingTexts,
    pages: Sequence[GraphNode],
    edition: int = 0,
    with_pagerank: bool = False,
    uses_lists: bool = True,
    whole: Collection[str] = (),
) -> ModelSnapshot:
    """`pages` are those of `training.crawled`, in order of number."""
    judge = PageJudge(training, pages, uses_lists, whole)
    graph, known, fitted = judge.graph, judge.known, judge.fitted
    relevance = sigmoid(logit(judge.link_relevance) + training.advice)
    relevance[list(known)] = list(known.values())
    relevance *= [1 if page.is_in_wanted_language else _OTHER_LANGUAGE for page in pages]
    hubs, authorities = graph.topical_hits(relevance)
    worth, named = judge.lists.hubs(relevance)
    worth = np.where(judge.lists.is_hub, worth, relevance)
    worth, named = np.maximum(worth, judge.boards), np.maximum(named, judge.boards)
    # A list has yielded only the entries that were new.
    fresh = judge.lists.fresh_entries()
    yields = np.where(judge.is_list, harvest(worth * fresh, fresh), relevance)
    news = judge.lists.news(graph) * judge.is_list
    patterns = np.array([pattern_number(page.url) for page in pages], dtype=np.int32)
    places, ones = np.array([page.place for page in pages], dtype=np.int32), np.ones(len(pages))

    numbers = np.array([page.number for page in pages])
    names = np.concatenate([judge.identities, judge.aliases])
    by_name = np.argsort(names, kind="stable")
    by_name = by_name[~judge.is_site_wide[by_name % graph.pages]]
    leaders = np.argsort(-authorities, kind="stable")[:_TOP_AUTHORITIES]
    return ModelSnapshot(
        topic=fitted.model,
        graph=Neighbourhood(
            numbers=numbers,
            log_odds=judge.log_odds,
            relevance=relevance,
            siblings=judge.children,
            hubs=hubs[: graph.pages],
            worth=worth,
            named=named,
            identities=names[by_name],
            by_text=judge.by_text[by_name % graph.pages],
            hosts=judge.hosts,
            host_articles=judge.host_articles,
            folders=judge.folders,
            patterns=SiteRecord.of(patterns, yields, ones),
            list_patterns=SiteRecord.of(patterns, judge.is_list * 1.0, ones),
            pattern_news=SiteRecord.of(patterns, news, ones),
            places=SiteRecord.of(places, yields, ones),
            place_news=SiteRecord.of(places, news, ones),
        ),
        neighbours=NeighbourFeatures.of(graph, judge.of_nodes),
        pagerank=PageRank.of(graph if with_pagerank else None),
        link_weights=_link_weights(pages, yields),
        sites=judge.sites,
        whole=judge.whole,
        threshold=THRESHOLD,
        example_seeds=numbers[fitted.example_seeds],
        is_guessed=float(
            not whole and any(n in judge.training.starts for n in fitted.example_seeds)
        ),
        authorities=graph.identities[leaders],
        authority_scores=authorities[leaders],
        edition=float(edition),
    )


def _link_weights(pages: Sequence[GraphNode], yields: Values) -> Values:
    predicted = [place for place, page in enumerate(pages) if page.features]
    features = stored_features(pages[place].features for place in predicted)
    # Near misses lead to on-topic pages, and this power makes them count for more than far ones.
    return learn_weights(features, yields[predicted] ** _NEAR_MISS)
