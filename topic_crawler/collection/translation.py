"""A query's words in the other language, Chinese or English.

Three sources vouch for a translation: the dictionary, the collection's own glosses, and the word
vectors. Their support is summed, and every translation is one that some page has.
"""

import math
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

from topic_crawler.collection.glosses import SEPARATOR
from topic_crawler.collection.index_queries import Matcher, Translation
from topic_crawler.collection.indexed_words import Vocabulary
from topic_crawler.collection.terms import Phrase
from topic_crawler.extraction.language.cedict import cedict, english_key
from topic_crawler.extraction.language.characters import is_chinese
from topic_crawler.extraction.language.lexicon import Floats, Numberer
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.model.embedding import embed

_LONGEST_TERM = 4  # words
_MOST_WORDS = 20  # of a query
_MOST_SENSES, _MOST_TRIED, _MOST_TRANSLATIONS = 8, 6, 3
_USUAL = 0.04  # for the logarithm of how many pages have it
_BY_DICTIONARY, _BY_GLOSS, _BY_LONE_GLOSS = 0.5, 0.6, 0.2  # beside the cosine
_LEAST_SUPPORT, _NEAR_THE_BEST = 0.6, 0.4
_FULL_SUPPORT = 1.2


@dataclass
class Translator:
    """For one state of the index."""

    matcher: Matcher
    vocabulary: Vocabulary
    numberer: Numberer

    def translations(self, words: Sequence[Phrase]) -> Iterator[Translation]:
        """The longest term wins, so that 命令行 is "command line" and not "order" and "row"."""
        words, start = words[:_MOST_WORDS], 0
        while start < len(words):
            for end in range(min(start + _LONGEST_TERM, len(words)), start, -1):
                if found := self._of_words(words[start:end]):
                    yield from found
                    break
            start = end

    def _of_words(self, words: Sequence[Phrase]) -> list[Translation]:
        texts = [word.text for word in words]
        in_chinese = all(map(is_chinese, texts))
        is_english = all(text.isascii() and text.isalpha() for text in texts)
        if not (in_chinese or is_english) or not self.matcher.has_pages(not in_chinese):
            return []
        term = ("" if in_chinese else " ").join(texts)
        if others := self._others(term, is_one_word=len(words) == 1):
            whole = Translation(term, others, dict.fromkeys(words, 1.0))
            return [whole, *self._within(whole, words)]
        if not in_chinese or len(words) > 1:
            return []
        # A long word that the dictionary lacks is most often made of words that it has.
        parts = ((part, self._others(part)) for part in _dictionary_words(term))
        return [
            Translation(part, others, {words[0]: len(part) / len(term)})
            for part, others in parts
            if others
        ]

    def _within(self, whole: Translation, words: Sequence[Phrase]) -> Iterator[Translation]:
        """A page may have a term's words apart. The term shows which of their senses are meant."""
        for word in words if len(words) > 1 else ():
            others = self._others(word.text)
            meant = {o: others[o] for o in others if any(o in term for term in whole.others)}
            if others:
                yield Translation(word.text, meant or others, {word: 1.0})

    def _others(self, term: str, is_one_word: bool = True) -> dict[str, float]:
        into_chinese = not is_chinese(term)
        key = english_key(term) if into_chinese else term
        pages_with = self.matcher.pages_with
        listed = sorted(filter(pages_with, cedict().translations(term)), key=pages_with)
        listed = listed[-_MOST_SENSES:]
        support = defaultdict(float, dict.fromkeys(listed, _BY_DICTIONARY))
        for gloss, pages in self.matcher.glosses(f"{key}{SEPARATOR}"):
            other = gloss.partition(SEPARATOR)[2].replace("-", " ")
            is_sure = pages > 1 or " " in f"{term}{other}"
            support[other] += _BY_GLOSS if is_sure else _BY_LONE_GLOSS
        if not support and not is_one_word:
            return {}
        vector = self._vector(term)
        if not support and len(term) > 1:
            support.update(dict.fromkeys(self.vocabulary.nearest(vector, into_chinese), 0.0))
        for other in support:
            other_vector = self._vector(other)
            has_vectors = vector.any() and other_vector.any()
            support[other] += float(vector @ other_vector) if has_vectors else _BY_DICTIONARY / 2
        return self._best(support)

    def _best(self, support: dict[str, float]) -> dict[str, float]:
        """With their weights, from 0 to 1."""
        merits = {
            other: total + _USUAL * math.log1p(self.matcher.pages_with(other))
            for other, total in support.items()
            if total >= _LEAST_SUPPORT
        }
        best: dict[str, float] = {}
        least, keys = 0.0, set()
        for other in sorted(merits, key=lambda other: -merits[other])[:_MOST_TRIED]:
            if merits[other] < least or len(best) == _MOST_TRANSLATIONS:
                break
            key = english_key(other)
            if key and key not in keys and self.matcher.finds_translation(other):
                keys.add(key)
                best[other] = min(1.0, support[other] / _FULL_SUPPORT) ** 0.5
                least = max(least, merits[other] - _NEAR_THE_BEST)
        return best

    def _vector(self, term: str) -> Floats:
        return embed(self.numberer.ids(term))


def _dictionary_words(word: str) -> Iterator[str]:
    """Those of two characters or more within it, the longest first from the left."""
    start = 0
    while start < len(word):
        sizes = range(min(len(word) - 1, len(word) - start), 1, -1)
        parts = (word[start : start + size] for size in sizes)
        part = next((each for each in parts if each in cedict()), "")
        if part and part not in STOP_WORDS:
            yield part
        start += len(part) or 1
