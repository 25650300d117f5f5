"""The link model: a logistic blend of the signals, which each crawl learns for itself.

Every fetched page shows how good the prediction for its link was. The weights start from those
that do well across many topics, and move away as far as this crawl's own results warrant.
"""

import numpy as np

from topic_crawler.rank.signals import FEATURES
from topic_crawler.topic.weights import Values, sigmoid, weights

_ADVICE = 2.2  # log-odds for a trusted top grade. Tuning has no advisor, so this one is set here.
_PRIOR_PAGES = 60  # the shipped weights count for about as much as so many fetched pages


def starting_weights() -> Values:
    """One for each feature, then the bias."""
    shipped = weights()["link"] | {"advice": _ADVICE}
    return np.array([shipped[name] for name in [*FEATURES, "bias"]])


def learn_weights(features: Values, worth: Values) -> Values:
    """The most probable weights, given each link's features and what its page was worth."""
    prior = starting_weights()
    if len(features) < 2:
        return prior
    centre = features.mean(axis=0)
    rows = np.column_stack([features - centre, np.ones(len(features))])
    prior[-1] += prior[:-1] @ centre
    firmness = np.append(_PRIOR_PAGES * 0.2 * (features.var(axis=0) + 0.01), 1.0)
    learnt = prior.copy()
    for _ in range(8):  # Newton steps; the floor on curvature keeps them from overshooting
        predicted = sigmoid(rows @ learnt)
        curvature = (rows.T * np.maximum(predicted * (1 - predicted), 0.1)) @ rows
        gradient = rows.T @ (worth - predicted) - firmness * (learnt - prior)
        learnt += np.linalg.solve(curvature + np.diag(firmness), gradient)
    learnt[-1] -= learnt[:-1] @ centre
    return learnt
