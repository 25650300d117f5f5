"""The collection's own words, from which corrections, suggestions and translations are drawn."""

from bisect import bisect_left
from collections import defaultdict
from functools import cached_property

import numpy as np
from rapidfuzz import process
from rapidfuzz.distance import OSA

from topic_crawler.language.characters import fold, is_chinese
from topic_crawler.language.lexicon import Floats, lexicon
from topic_crawler.language.stems import stem
from topic_crawler.language.stopwords import STOP_WORDS
from topic_crawler.language.vocabulary import WITH_VECTORS
from topic_crawler.search.terms import is_paired
from topic_crawler.topic.embedding import embed

MOST_WORDS = 200_000
_MOST_TRANSLATED = 30_000  # of each language
_ONE_SLIP, _TWO_SLIPS = 4, 8  # letters that a word must have
_ENDING = 2  # letters
_EVERYDAY = 3e-6  # a word that is so frequent in general text is not misspelt
_TRANSLATIONS = 3
_LEAST_LIKENESS, _NEAR_THE_BEST = 0.5, 0.12  # cosines


class Vocabulary:
    """`counted` has each word and the number of pages with it, the commonest first."""

    def __init__(self, counted: list[tuple[str, int]]) -> None:
        self._counts = dict(counted)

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

    def corrections(self, word: str) -> list[str]:
        """The likeliest first. A slip is a letter added, lost, changed or swapped."""
        slips = (len(word) >= _ONE_SLIP) + (len(word) >= _TWO_SLIPS)
        number = lexicon().number(fold(word))
        if not slips or (number < WITH_VECTORS and lexicon().frequency[number] > _EVERYDAY):
            return []
        near = [
            (distance, -self._counts[other], other)
            for length in range(len(word) - slips, len(word) + slips + 1)
            for other, distance, _ in process.extract(
                word, self._by_length[length], scorer=OSA.distance, score_cutoff=slips, limit=20
            )
        ]
        return [other for distance, _, other in sorted(near) if distance][:3] or self._forms(word)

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

    def translations(self, vectors: Floats, into_chinese: bool) -> list[dict[str, float]]:
        """For each vector, the nearest words of that language, with their cosines."""
        words, table = self._chinese if into_chinese else self._english
        found: list[dict[str, float]] = []
        for cosines in vectors @ table.T:
            least = max(_LEAST_LIKENESS, cosines.max(initial=0) - _NEAR_THE_BEST)
            near = sorted(np.flatnonzero(cosines >= least), key=lambda place: -cosines[place])
            found.append({words[place]: float(cosines[place]) for place in near[:_TRANSLATIONS]})
        return found
