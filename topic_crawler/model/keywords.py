"""The user's words as terms to look for in a text.

A few words do not show their language. So a term, which is a keyword or a word of a sentence, has
a variant for the rules of each language, and a text holds the term if it holds any one variant.
Required keywords are looked for in the whole text, since a profile has only a page's main words.
"""

import re
import string
from collections.abc import Collection, Iterable
from dataclasses import dataclass
from functools import cached_property
from typing import Any, Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.characters import CYRILLIC, fold, is_chinese, simplify
from topic_crawler.extraction.language.frequencies import background
from topic_crawler.extraction.language.lexicon import Floats, Ids, lexicon
from topic_crawler.extraction.language.stems import LATIN, stem
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.caching import Caching
from topic_crawler.model.embedding import DIMENSIONS, embed, unit
from topic_crawler.model.profile import Texts

_RULES = ("", *LATIN, "ja")
_MAX_IDF = 5.0  # a word's IDF counts up to this
_ORDINARY = 7.0  # an IDF
_ASPECT = 0.3
_LETTER = f"[a-z0-9{CYRILLIC}]"  # of the scripts that have spaces between words and endings
_TOKEN = re.compile(f"{_LETTER}+|(?:(?!{_LETTER})\\S)+")


def _rarity(words: tuple[int, ...]) -> float:
    return float(lexicon().idf[list(words)].sum())


def _with_case(phrase: str) -> str:
    """A lone letter is a word only as a capital. That of "E-commerce" is often written small."""
    if len(phrase) == 1:
        return phrase.upper()
    return re.sub(r"\b[A-Z](?=-)", lambda letter: letter[0].lower(), phrase)


@dataclass
class Query(Caching):
    """Terms, as flat arrays of word numbers."""

    words: Ids  # those of every variant, in a row
    variants: Ids  # where each variant starts in `words`
    terms: Ids  # where each term starts in `variants`
    weights: Floats  # of each term, from 0 to 1
    is_sentence: float = 0.0  # 1 if no term was picked as a keyword

    @classmethod
    def of(
        cls,
        phrases: Iterable[str],
        segmenter: Segmenter,
        chosen: Collection[str] = (),
        aspects: Collection[str] = (),
    ) -> Self:
        """`chosen` are the keywords among them. Each was picked, so its rarity matters less.

        `aspects` tell of a side of the subject, which other subjects have too.
        """
        words: list[int] = []
        variants: list[int] = []
        terms: list[int] = []
        weights = []
        for phrase in phrases:
            cuts = (segmenter.words(_with_case(phrase), lang) for lang in _RULES)
            numbered = [tuple(dict.fromkeys(map(lexicon().number, cut))) for cut in cuts]
            # What Chinese has as a stop word may be a word by the Japanese rules.
            if not numbered[0] and (not numbered[-1] or is_chinese(phrase)):
                continue
            terms.append(len(variants))
            likeliest = sorted(dict.fromkeys(filter(None, numbered)), key=_rarity)
            # The reading that comes first gives the meaning. That is the commonest one, unless the
            # term is ordinary English: in Spanish, "solar" has the far commoner stem "sol".
            if numbered[0] and lexicon().idf[list(numbered[0])].max() < _ORDINARY:
                likeliest.sort(key=lambda variant: variant != numbered[0])
            for variant in likeliest:
                variants.append(len(words))
                words += variant
            weight = min(_rarity(likeliest[0]), _MAX_IDF) / _MAX_IDF
            weight = weight**0.5 if phrase in chosen else weight
            weights.append(weight * (_ASPECT if phrase in aspects else 1))
        ids = (np.array(numbers, dtype=np.int32) for numbers in (words, variants, terms))
        return cls(
            next(ids), next(ids), next(ids), np.array(weights, dtype=np.float32), float(not chosen)
        )

    def __len__(self) -> int:
        return len(self.terms)

    @cached_property
    def distinct(self) -> Ids:
        return np.unique(self.words)

    @cached_property
    def term_vectors(self) -> Floats:
        ends = np.append(self.variants, len(self.words))
        vectors = [embed(self.words[ends[first] : ends[first + 1]]) for first in self.terms]
        return np.array(vectors, dtype=np.float32).reshape(-1, DIMENSIONS)

    @cached_property
    def is_letter(self) -> NDArray[np.bool_]:
        """For each term, whether it is a lone letter."""
        letters = list(map(lexicon().number, string.ascii_lowercase))
        return np.asarray(self._by_term(np.isin(self.words, letters)[None])[0] > 0)

    def vector(self) -> Floats:
        """Each term counts once, however many words it has."""
        return unit(self.weights @ self.term_vectors)

    @cached_property
    def _matches(self) -> tuple[Ids, NDArray[np.intp]]:
        """In order, the query's words and their compounds; and the place of each in `distinct`."""
        parts, compounds = background().compounds
        is_ours = np.isin(parts, self.distinct)
        words, first = np.unique(np.append(self.distinct, compounds[is_ours]), return_index=True)
        return words, self.distinct.searchsorted(np.append(self.distinct, parts[is_ours])[first])

    @cached_property
    def _is_match(self) -> NDArray[np.bool_]:
        """By word number."""
        flags = np.zeros(lexicon().size, dtype=bool)
        flags[self._matches[0]] = True
        return flags

    def _table(self, rows: NDArray[Any], words: Ids, values: Floats | float, size: int) -> Floats:
        """For each text and each of `words`, its value."""
        (known, columns), found = self._matches, np.flatnonzero(self._is_match.take(words))
        table = np.zeros((size, len(self.distinct)), dtype=np.float32)
        entries = values[found] if isinstance(values, np.ndarray) else values
        np.add.at(table, (rows[found], columns[known.searchsorted(words[found])]), entries)
        return table[:, self.distinct.searchsorted(self.words)]

    def _by_term(self, by_word: NDArray[Any]) -> Floats:
        """A phrase is there as often as its scarcest word: a part of it is not the phrase."""
        by_variant = np.minimum.reduceat(by_word, self.variants, axis=1)
        return np.asarray(np.maximum.reduceat(by_variant, self.terms, axis=1), dtype=np.float32)

    def presence(self, texts: Texts) -> Floats:
        """For each text and term, from 0 to 1: how often it occurs, saturated as in BM25."""
        counts = self._table(texts.rows, texts.words, texts.counts, texts.size)
        half = 1.5 + texts.lengths[:, None] / 150
        return self._by_term(counts / (counts + half))

    def mentions(self, texts: Texts) -> Floats:
        return self._by_term(self._table(texts.rows, texts.words, texts.counts, texts.size))

    def in_title(self, texts: Texts) -> Floats:
        return self._by_term(
            self._table(texts.title_rows, texts.title_words, 1.0, texts.size).clip(max=1)
        )

    def in_labels(self, texts: Texts) -> Floats:
        table = self._table(texts.label_rows, texts.label_words, 1.0, texts.size)
        return self._by_term(table.clip(max=1))

    def in_site_name(self, texts: Texts) -> Floats:
        table = self._table(texts.site_rows, texts.site_words, 1.0, texts.size)
        return self._by_term(table.clip(max=1))

    def in_rows(self, rows: Ids) -> Floats:
        """The same for a table with the words of a short text in each row."""
        found, columns = np.nonzero(self._is_match.take(rows))  # few of them
        matched, numbers = np.unique(found, return_inverse=True)
        table = self._table(numbers, rows[found, columns], 1.0, len(matched))
        by_term = np.zeros((len(rows), len(self)), dtype=np.float32)
        by_term[matched] = self._by_term(table.clip(max=1))
        return by_term


def _plain(text: str) -> str:
    return fold(simplify(text))


def _stem(word: str) -> str:
    return stem(word) if word.isascii() else stem(f"ru:{word}").removeprefix("ru:")


class _Phrase:
    def __init__(self, phrase: str) -> None:
        self._stems, parts = [], []
        for token in _TOKEN.findall(_plain(phrase).replace("-", " ")):
            if re.match(_LETTER, token):
                self._stems.append(_stem(token))
                start = token[: max(1, len(self._stems[-1]) - 2)]  # a stem may end otherwise
                parts.append(f"(?<!{_LETTER})({start}{_LETTER}*)")
            else:
                parts.append(re.escape(token))
        self._pattern = re.compile(r"[\s-]*".join(parts))

    def is_in(self, text: str) -> bool:
        found = (match.groups() for match in self._pattern.finditer(text))
        return any(list(map(_stem, words)) == self._stems for words in found)


class Required:
    """It is false if there are none.

    >>> [Required(["+wind turbine"]).is_met("", text) for text in ("Wind-turbines", "turbine wind")]
    [True, False]
    """

    def __init__(self, keywords: Iterable[str]) -> None:
        self._phrases = [_Phrase(word[1:]) for word in keywords if re.match(r"\+\s*\S", word)]

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def is_met(self, title: str, text: str) -> bool:
        if not self._phrases:
            return True
        plain = _plain(f"{title}\n{text}")
        return any(phrase.is_in(plain) for phrase in self._phrases)
