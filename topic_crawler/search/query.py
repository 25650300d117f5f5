"""The query language: words, "phrases", -exclusions, and filters such as site:.

Any text is a valid query. What is not one of these forms is searched for as words.
"""

import re
from dataclasses import dataclass, field
from unicodedata import normalize

from topic_crawler.language.characters import (
    HAN_RUN,
    HANGUL,
    HIRAGANA,
    KATAKANA,
    fold,
    simplify,
)
from topic_crawler.language.stems import spelling
from topic_crawler.language.stopwords import STOP_WORDS
from topic_crawler.language.words import Segmenter
from topic_crawler.search.terms import CHUNK, Phrase

_PART = re.compile(
    r'(?:(?<!\S)(-))?(?:(?i:(site|lang|dewey|kind|date|after|before))[:：](\S+)|["“]([^"“”]*)["”]|([^\s"“”]+))'
)
_JAPANESE_OR_KOREAN = re.compile(f"[{KATAKANA}{HIRAGANA}{HANGUL}]")
_LONGEST = 1000  # characters


@dataclass
class Query:
    """A query as typed, taken apart."""

    rest: str = ""  # as typed, without the filters
    text: str = ""  # all but the filters and exclusions
    words: list[Phrase] = field(default_factory=list)
    phrases: list[Phrase] = field(default_factory=list)
    excluded: list[Phrase] = field(default_factory=list)
    filters: dict[str, str] = field(default_factory=dict)
    excluded_sites: list[str] = field(default_factory=list)

    def chunks(self) -> list[str]:
        """What to mark in a text."""
        return [chunk for term in self.words + self.phrases for chunk in CHUNK.findall(term.text)]


def _words(chunk: str, segmenter: Segmenter) -> list[str]:
    if HAN_RUN.fullmatch(chunk):
        return segmenter.cut(chunk)
    if _JAPANESE_OR_KOREAN.search(chunk):  # without the particles, which pages use otherwise
        return list(map(spelling, segmenter.words(chunk, "ja"))) or [chunk]
    return [chunk]


def parse_query(text: str, segmenter: Segmenter) -> Query:
    text = normalize("NFC", text[:_LONGEST])
    query = Query(rest=" ".join(_PART.sub(lambda part: "" if part[2] else part[0], text).split()))
    words: list[str] = []
    for minus, name, value, quoted, bare in _PART.findall(simplify(text)):
        name = name.lower()
        if name == "site" and minus:
            query.excluded_sites.append(value)
        elif name:
            query.filters[name] = value
        elif not CHUNK.search(quoted or bare):
            continue
        elif minus:
            query.excluded.append(Phrase(quoted or bare))
        else:
            query.text += f" {quoted or bare}"
            query.phrases += [Phrase(quoted)] if quoted else []
            for chunk in CHUNK.findall(bare):
                words += _words(chunk, segmenter)
    telling = [word for word in words if fold(word) not in STOP_WORDS]
    query.words = [Phrase(word) for word in dict.fromkeys(telling or words)]
    return query
