"""The query language: words, "phrases", -exclusions, and filters such as site:.

Any text is a valid query. What is not one of these forms is searched for as words.
"""

import re
from dataclasses import dataclass, field
from itertools import pairwise
from unicodedata import normalize

from topic_crawler.collection.filters import EXCLUDABLE, NAMES
from topic_crawler.collection.terms import CHUNK, IDENTIFIER, Phrase, is_paired
from topic_crawler.extraction.language.characters import (
    HAN_RUN,
    HANGUL,
    HIRAGANA,
    KATAKANA,
    fold,
    simplify,
    written_like,
)
from topic_crawler.extraction.language.stems import spelling
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.words import Segmenter

_PART = re.compile(
    r"(?:(?<!\S)([-－−])(?!-))?"
    rf'(?:(?i:({"|".join(NAMES)}))[:：](\S+)|["“＂]([^"“”＂]*)["”＂]|([^\s"“”＂]+))'
)
_TOKEN = re.compile(f"{IDENTIFIER.pattern}|{CHUNK.pattern}")
_BEFORE_VERSION = re.compile(r"(?<![A-Za-z])[vV](?=\d+\.\d)")
_JAPANESE_OR_KOREAN = re.compile(f"[{KATAKANA}{HIRAGANA}{HANGUL}]")
_LONGEST = 1000  # characters
_MOST_WORDS, _MOST_PAIRS = 60, 20


@dataclass
class Query:
    """A query as typed, taken apart."""

    rest: str = ""  # as typed, without the filters
    text: str = ""  # all but the filters and exclusions
    words: list[Phrase] = field(default_factory=list)  # an identifier is one word
    runs: list[str] = field(default_factory=list)  # of Chinese characters, outside phrases
    pairs: list[Phrase] = field(default_factory=list)  # of words that were typed in a row
    phrases: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    filters: dict[str, str] = field(default_factory=dict)

    @property
    def is_noise(self) -> bool:
        return bool(self.rest) and not (self.text or self.filters or self.excluded)

    def wanted(self) -> list[Phrase]:
        """What to mark in a text."""
        return self.phrases + self.words


def _words(token: str, segmenter: Segmenter) -> list[str]:
    if HAN_RUN.fullmatch(token):
        return segmenter.cut(token)
    if _JAPANESE_OR_KOREAN.search(token):  # without the particles, which pages use otherwise
        return list(map(spelling, segmenter.words(token, "ja"))) or [token]
    return [token]


def _add_filter(filters: dict[str, str], name: str, value: str, is_negated: bool) -> None:
    if name in EXCLUDABLE:
        name = f"not_{name}" if is_negated else name
        value = f"{filters[name]},{value}" if name in filters else value
    elif is_negated:
        name = "after" if name == "before" else "before"
    filters[name] = value


def parse_query(text: str, segmenter: Segmenter) -> Query:
    text = normalize("NFC", text[:_LONGEST])
    query = Query(rest=" ".join(_PART.sub(lambda part: "" if part[2] else part[0], text).split()))
    words: list[str] = []
    for minus, name, value, quoted, bare in _PART.findall(simplify(text)):
        if name:
            _add_filter(query.filters, name.lower(), value, bool(minus))
        elif not CHUNK.search(quoted or bare):
            continue
        elif minus:
            query.excluded.append(Phrase(quoted or bare))
        else:
            query.text += f" {quoted or bare}"
            query.phrases += [Phrase(quoted)] if quoted else []
            for token in _TOKEN.findall(_BEFORE_VERSION.sub("", bare)):
                words += _words(token, segmenter)
                query.runs += [token] if HAN_RUN.fullmatch(token) else []
    telling = [place for place, word in enumerate(words) if fold(word) not in STOP_WORDS]
    distinct = dict.fromkeys([words[place] for place in telling] or words)
    query.words = list(map(Phrase, distinct))[:_MOST_WORDS]
    for first, last in list(pairwise(telling))[:_MOST_PAIRS]:
        run = words[first : last + 1]
        query.pairs.append(Phrase(("" if all(map(is_paired, run)) else " ").join(run)))
    return query


def with_corrections(text: str, corrections: dict[str, str]) -> str:
    """Only plain words are changed: not filters, phrases or exclusions."""

    def word(token: re.Match[str]) -> str:
        meant = corrections.get(simplify(token[0]))
        return written_like(token[0], meant) if meant else token[0]

    def corrected(part: re.Match[str]) -> str:
        if part[1] or not part[5]:
            return part[0]
        return _TOKEN.sub(word, part[0])

    return _PART.sub(corrected, normalize("NFC", text[:_LONGEST]))
