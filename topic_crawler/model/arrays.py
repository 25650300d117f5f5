"""Looking up keys in sorted arrays, and adding up rows by group."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import Floats

Rows = NDArray[np.intp]


def find(keys: NDArray[Any], wanted: NDArray[Any]) -> tuple[Rows, NDArray[np.bool_]]:
    """Where each wanted value is in the sorted, non-empty `keys`, and whether it is there."""
    places = np.minimum(keys.searchsorted(wanted), len(keys) - 1)
    return places, keys[places] == wanted


def sums_by(groups: NDArray[Any], values: NDArray[Any], size: int) -> Floats:
    """The rows of `values`, added up for each of `size` groups."""
    totals = np.zeros((size, *values.shape[1:]), dtype=np.float32)
    np.add.at(totals, groups, values.astype(np.float32))
    return totals
