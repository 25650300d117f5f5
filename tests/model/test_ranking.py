import networkx
import numpy as np
import pytest

from topic_crawler.model.hits import Graph, hits
from topic_crawler.model.link_model import learn_weights, starting_weights
from topic_crawler.model.link_signals import FEATURES


@pytest.mark.parametrize("seed", range(3))
def test_hits_agrees_with_networkx(seed):
    network = networkx.gnp_random_graph(60, 0.1, seed, directed=True)
    sources, targets = np.array(network.edges).T
    weights = np.random.default_rng(seed).uniform(0.1, 1, len(sources))
    network.add_weighted_edges_from(zip(sources, targets, weights, strict=True))
    for ours, theirs in zip(
        hits(sources, targets, weights, 60, 500), networkx.hits(network), strict=True
    ):
        assert ours / ours.sum() == pytest.approx([theirs[node] for node in range(60)], abs=1e-4)


def test_graph_without_edges_scores_nothing():
    graph = Graph.of(np.array([5]), [np.array([], dtype=int)], np.array([5]))
    assert not np.concatenate(graph.topical_hits(np.ones(1))).any()


def test_what_every_page_links_to_is_no_authority():
    pages, everywhere, topical = np.arange(20), 100, 101
    links = [np.array([everywhere, topical] if page < 5 else [everywhere]) for page in pages]
    graph = Graph.of(pages, links, pages)
    _, authorities = graph.topical_hits(np.where(pages < 5, 0.9, 0.1))
    assert graph.identities[authorities.argmax()] == topical


def test_link_model_learns_which_signal_to_trust():
    features = np.random.default_rng(0).normal(size=(400, len(FEATURES)))
    useful, useless = map(list(FEATURES).index, ("context_bayes", "hub"))
    before, after = starting_weights(), learn_weights(features, (features[:, useful] > 0) * 1.0)
    assert after[useful] > before[useful] + 1
    assert abs(after[useless]) < before[useless] / 2
