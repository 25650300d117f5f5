"""The extractor's trained parts, from `models/extractor.npz`. They score with numpy alone."""

import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache
from itertools import chain
from operator import add
from pathlib import Path
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.characters import HAN
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.vocabulary import model_file

Table = NDArray[np.float32]
_NAME_WORD = re.compile(r"[A-Z]?[a-z]+|[A-Z]+(?![a-z])")
_WORD = re.compile(rf"[^\W\d_{HAN}]+|[©|»>$€:：@→]")
_HAN_RUN = re.compile(f"[{HAN}]{{2,}}")
_STEM = 4
OPENING = 60  # characters of a block that are read for cues


def name_tokens(names: str) -> set[str]:
    """The words of class names. Their two ends stand for words that are run together."""
    words = {word.lower() for word in _NAME_WORD.findall(names)}
    long = [word for word in words if len(word) > _STEM]
    starts = {
        f"{word[:size]}-" for word in words for size in (_STEM - 1, _STEM) if len(word) >= size
    }
    return words | starts | {f"-{word[-_STEM:]}" for word in long}


def text_tokens(text: str) -> set[str]:
    """Its words, and each pair of Chinese characters."""
    tokens = set(_WORD.findall(text.lower()))
    for run in () if text.isascii() else _HAN_RUN.findall(text):
        tokens.update(map(add, run, run[1:]))
    return tokens


class Cues(Memo[tuple[float, float, float]]):
    """For a string, the mean, least and most that its tokens say for it, in log-odds."""

    def __init__(self, weights: Mapping[str, float], tokens: Callable[[str], set[str]]) -> None:
        super().__init__(self._score, 20_000)
        self.weights, self._tokens = weights, tokens

    def _score(self, text: str) -> tuple[float, float, float]:
        known = list(filter(None, map(self.weights.get, self._tokens(text))))
        return (sum(known) / (len(known) + 1), min(known), max(known)) if known else (0, 0, 0)

    def table(self, texts: list[str]) -> Table:
        flat = chain.from_iterable(map(self.__getitem__, texts))
        return np.fromiter(flat, np.float32, 3 * len(texts)).reshape(-1, 3)


@dataclass(frozen=True)
class Network:
    """A perceptron with one hidden layer."""

    hidden: Table
    bias: Table
    output: Table  # a weight for each hidden unit, and then a constant

    def log_odds(self, features: Table | list[list[float]]) -> Table:
        active = np.maximum(np.asarray(features, dtype=np.float32) @ self.hidden + self.bias, 0)
        return np.asarray(active @ self.output[:-1] + self.output[-1])

    def probability(self, features: Table | list[list[float]]) -> Table:
        return np.asarray(0.5 + 0.5 * np.tanh(self.log_odds(features) / 2))


# For each table of cues, how its strings are cut into tokens
TOKENS = {
    "names": name_tokens,
    "words": text_tokens,
    "title names": name_tokens,
    "date names": name_tokens,
    "date words": text_tokens,
}
NETWORKS = ("blocks", "context", "kind", "title", "date")


@dataclass
class Model:
    """The tables of cues and the networks, by name."""

    cues: dict[str, Cues]
    networks: dict[str, Network]

    def save(self, path: Path) -> None:
        arrays: dict[str, Any] = {}
        for name, cues in self.cues.items():
            arrays[f"{name}: tokens"] = list(cues.weights)
            arrays[f"{name}: weights"] = np.array(list(cues.weights.values()), dtype=np.float16)
        for name, network in self.networks.items():
            arrays |= {f"{name}: {part}": values for part, values in vars(network).items()}
        np.savez_compressed(path, **arrays)

    @classmethod
    def load(cls, path: Path) -> Self:
        with np.load(path) as arrays:
            cues = {}
            for name, tokens in TOKENS.items():
                known, weights = (
                    arrays[f"{name}: {part}"].tolist() for part in ("tokens", "weights")
                )
                cues[name] = Cues(dict(zip(known, weights, strict=True)), tokens)
            networks = {
                name: Network(*(arrays[f"{name}: {part}"] for part in ("hidden", "bias", "output")))
                for name in NETWORKS
            }
        return cls(cues, networks)


@cache
def shipped_model() -> Model:
    return Model.load(model_file("extractor.npz"))
