"""The link model: a logistic blend of the signals, which each crawl learns for itself.

Every fetched page shows how good the prediction for its link was. The weights start from those
that do well across many topics, and move away as far as this crawl's own results warrant.
"""

from collections.abc import Iterable

import numpy as np

from topic_crawler.model.link_signals import FEATURES
from topic_crawler.model.weights import Values, sigmoid, weights

_ADVICE = 2.2  # log-odds for a trusted top grade. Tuning has no advisor, so this one is set here.
_PRIOR_PAGES = 200  # the shipped weights count for about as much as so many fetched pages
_BIAS_PAGES = 5
# The prior's rows do the regularising, so all rows are made to outweigh scikit-learn's own penalty.
# Its argument for the penalty's strength has another name from version 1.10 on.
_OVER_PENALTY = 1e4


def starting_weights() -> Values:
    """One for each feature, then the bias."""
    shipped = weights()["link"] | {"advice": _ADVICE}
    return np.array([shipped.get(name, 0.0) for name in [*FEATURES, "bias"]])


def stored_features(packed: Iterable[bytes]) -> Values:
    """A row for each link. A feature that is newer than a stored vector counts as 0."""
    padded = b"".join(vector.ljust(4 * len(FEATURES), b"\0") for vector in packed)
    return np.frombuffer(padded, "<f4").reshape(-1, len(FEATURES)).astype(float)


def predict(features: Values, link_weights: Values) -> Values:
    return sigmoid(features @ link_weights[:-1] + link_weights[-1])


def learn_weights(features: Values, worth: Values) -> Values:
    """Logistic regression on each link's features and what its page was worth."""
    from sklearn.linear_model import LogisticRegression

    prior = starting_weights()
    if len(features) < 2:
        return prior
    centre, spread = features.mean(axis=0), np.sqrt(features.var(axis=0) + 0.01)
    seen = np.column_stack([(features - centre) / spread, np.ones(len(features))])
    # The prior is one made-up link for each feature, which turned out as its weight predicts.
    expected = sigmoid(np.append(prior[:-1] * spread, prior[-1] + prior[:-1] @ centre))
    rows, labels = np.vstack([seen, np.eye(len(prior))]), np.append(worth, expected)
    counts = np.concatenate([np.ones(len(seen)), np.full(len(centre), _PRIOR_PAGES), [_BIAS_PAGES]])
    # A label between 0 and 1 is a row of each class, weighted.
    fitted = LogisticRegression(fit_intercept=False, solver="newton-cholesky", tol=1e-3).fit(
        np.vstack([rows, rows]),
        np.repeat([1, 0], len(rows)),
        sample_weight=_OVER_PENALTY * np.append(counts * labels, counts * (1 - labels)),
    )
    slopes = fitted.coef_[0, :-1] / spread
    return np.append(slopes, fitted.coef_[0, -1] - slopes @ centre)
