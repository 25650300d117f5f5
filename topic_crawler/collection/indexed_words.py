"""The collection's own words, from which corrections, suggestions and translations are drawn."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA, Prefix

from topic_crawler.collection.terms import is_paired
from topic_crawler.extraction.language.cedict import cedict
from topic_crawler.extraction.language.characters import is_chinese
from topic_crawler.extraction.language.lexicon import Floats, lexicon
from topic_crawler.extraction.language.stems import stem
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.vocabulary import WITH_VECTORS
from topic_crawler.model.embedding import embed

MOST_WORDS = 200_000
_MOST_TRANSLATED = 30_000  # of each language
_ONE_SLIP, _TWO_SLIPS = 4, 8  # letters that a word must have
_ENDING = 2  # letters
_NEAREST, _LEAST_LIKENESS = 3, 0.5  # words, and a cosine
_KEYBOARD = "1234567890", "qwertyuiop", "asdfghjkl", "zxcvbnm"
_KEYS = {key: (row, place) for row, keys in enumerate(_KEYBOARD) for place, key in enumerate(keys)}
# Each slip's negative log-likelihood
_SWAPPED, _LOST, _NEAR_KEY, _ANY_KEY, _AT_THE_START = 0.0, 0.5, 1.5, 3.5, 1.5
_SECOND_SLIP = 7.0


def _are_near(key: str, other: str) -> bool:
    (row, place), (other_row, other_place) = _KEYS.get(key, (9, 0)), _KEYS.get(other, (-9, 0))
    are_vowels = key in "aeiouy" and other in "aeiouy"
    return are_vowels or (abs(row - other_row) <= 1 and abs(place - other_place) <= 1)


def _cost(typed: str, meant: str) -> float:
    """Of the one slip between them."""
    place = Prefix.similarity(typed, meant)
    if len(typed) < len(meant):
        cost = _LOST
    elif len(typed) > len(meant):
        beside = typed[max(0, place - 1) : place] + typed[place + 1 : place + 2]
        cost = _NEAR_KEY if any(_are_near(typed[place], key) for key in beside) else _ANY_KEY
    elif sorted(typed) == sorted(meant):
        cost = _SWAPPED
    else:
        cost = _NEAR_KEY if _are_near(typed[place], meant[place]) else _ANY_KEY
    return cost + _AT_THE_START * (place == 0)


def _digits(word: str) -> str:
    return "".join(filter(str.isdigit, word))


class Vocabulary:
    """`counted` has each word and the number of pages with it, the commonest first."""

    def __init__(self, counted: list[tuple[str, int]]) -> None:
        self._counts = dict(counted)

    def pages_with(self, word: str) -> int:
        return self._counts.get(word, 0)

    @cached_property
    def _sorted(self) -> tuple[list[str], np.ndarray]:
        words = sorted(word for word in self._counts if len(word) > 1 and word not in STOP_WORDS)
        return words, np.array([self._counts[word] for word in words])

    def completions(self, start: str, limit: int) -> list[str]:
        words, counts = self._sorted
        first, end = bisect_left(words, start), bisect_left(words, f"{start}\U0010ffff")
        return [words[first + n] for n in np.argsort(-counts[first:end], kind="stable")[:limit]]

    @cached_property
    def _by_length(self) -> dict[int, list[str]]:
        found = defaultdict(list)
        for word in self._counts:
            if not is_paired(word):
                found[len(word)].append(word)
        return found

    def near(self, word: str) -> dict[str, float]:
        """The words of which it may be a slip, each with that slip's negative log-likelihood.

        Another number is no slip: Windows 11 is not Windows 10.
        """
        is_a_word = lexicon().number(word) < WITH_VECTORS
        slips = (len(word) >= _ONE_SLIP) + (len(word) >= _TWO_SLIPS and not is_a_word)
        found = {
            other: _cost(word, other) if distance == 1 else _SECOND_SLIP
            for length in range(len(word) - slips, len(word) + slips + 1)
            for other, distance, _ in process.extract(
                word, self._by_length[length], scorer=OSA.distance, score_cutoff=slips, limit=20
            )
            if distance and _digits(word) == _digits(other)
        }
        if found or not slips or not word.isalpha():
            return found
        return dict.fromkeys(self._forms(word), _NEAR_KEY)

    def _forms(self, word: str) -> list[str]:
        """Words with an ending, without which they would be one slip away."""
        found = [
            other
            for length in range(len(word), len(word) + _ENDING + 2)
            for other, _, _ in process.extract(
                word, self._by_length[length], scorer=OSA.distance, score_cutoff=_ENDING + 1
            )
            for size in range(len(word) - 1, len(word) + 2)
            if OSA.distance(word, other[:size]) == 1 and stem(other[:size]) == stem(other)
        ]
        return sorted(set(found), key=lambda other: (-self._counts[other], other))[:3]

    @cached_property
    def _by_sound(self) -> dict[str, list[str]]:
        found = defaultdict(list)
        for word in self._counts:
            if len(word) > 1 and is_chinese(word):
                found[cedict().sound(word)].append(word)
        return found

    def sounding(self, pinyin: str) -> list[str]:
        """The Chinese words that have this loose pinyin, the commonest first."""
        return self._by_sound.get(pinyin, [])

    def _with_vectors(self, in_chinese: bool) -> tuple[list[str], Floats]:
        """One spelling of each stem."""
        words: dict[int, str] = {}
        for word in self._counts:
            if (is_chinese(word) if in_chinese else word.isascii()) and word not in STOP_WORDS:
                if (number := lexicon().number(word)) < WITH_VECTORS:
                    words.setdefault(number, word)
                if len(words) == _MOST_TRANSLATED:
                    break
        return list(words.values()), embed(np.array(list(words), dtype=np.int32)[:, None])

    @cached_property
    def _chinese(self) -> tuple[list[str], Floats]:
        return self._with_vectors(in_chinese=True)

    @cached_property
    def _english(self) -> tuple[list[str], Floats]:
        return self._with_vectors(in_chinese=False)

    def nearest(self, vector: Floats, in_chinese: bool) -> list[str]:
        words, table = self._chinese if in_chinese else self._english
        cosines = table @ vector
        near = sorted(np.flatnonzero(cosines >= _LEAST_LIKENESS), key=lambda n: -cosines[n])
        return [words[place] for place in near[:_NEAREST]]
