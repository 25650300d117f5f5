"""Logistic blends of named features. `benchmarks/tune.py` fits their weights, on tuning topics."""

import json
from collections.abc import Iterator, Mapping
from contextlib import contextmanager
from functools import cache
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.vocabulary import model_file

Values = NDArray[np.floating[Any]]
FeatureMap = dict[str, Values]


@cache
def weights() -> dict[str, dict[str, float]]:
    """For each blend, a weight for each feature, and a `bias`."""
    found: dict[str, dict[str, float]] = json.loads(model_file("weights.json").read_text("utf-8"))
    return found


@contextmanager
def other_weights(others: Mapping[str, dict[str, float]]) -> Iterator[None]:
    """These blends take the place of the shipped ones, in all of this process."""
    shipped = dict(weights())
    weights().update(others)
    try:
        yield
    finally:
        weights().update(shipped)


def blend(name: str, features: Mapping[str, Values]) -> Values:
    """Log-odds. A feature that is absent counts as 0."""
    shipped = weights()[name]
    terms = (weight * features[name] for name, weight in shipped.items() if name in features)
    return np.asarray(shipped["bias"] + sum(terms))


def sigmoid(log_odds: Values) -> Values:
    return np.asarray(0.5 + 0.5 * np.tanh(log_odds / 2))


def soft_logit(probability: Values | float) -> Values:
    """Log-odds that stay finite at 0 and 1."""
    return np.asarray(np.log((probability + 0.02) / (1.02 - probability)))
