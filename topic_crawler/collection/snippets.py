"""The part of a page's own text that best shows why it is a hit."""

import re
from collections import Counter
from collections.abc import Iterator, Sequence
from functools import lru_cache
from itertools import islice

from topic_crawler.collection.terms import (
    CAMEL_PART,
    CHUNK,
    PAIRED,
    PAIRED_RUN,
    Phrase,
    is_paired,
    word_term,
)
from topic_crawler.extraction.language.characters import fold, is_chinese, simplify
from topic_crawler.extraction.language.stems import spelling, stem

Span = tuple[int, int]
Match = tuple[int, int, Phrase]
_WIDTH = 220  # characters, or half as many in Chinese
_WINDOW = 20_000  # characters; later ones are searched only for what is still missing
_MAX_MATCHES = 40  # of one word in a window
_ACCENTED = {code: plain for code in range(0xC0, 0x530) if len(plain := fold(chr(code))) == 1}
_HAS_ACCENT = re.compile("[\xc0-\u052f]")
_LETTER = re.compile(rf"[^\W_{PAIRED}]")
_LATIN_LETTER = "[0-9a-z\xdf-\xf6\xf8-\u024f]"  # it compiles many times faster


def _comparable(text: str) -> str:
    """In lower case, simplified and without accents, with each character in its own place."""
    if not text.isascii():
        text = simplify(text.translate(_ACCENTED) if _HAS_ACCENT.search(text) else text)
    return text.lower()


@lru_cache(maxsize=1000)
def _pattern(phrase: Phrase, lang: str) -> re.Pattern[str]:
    """Stemming changes only a word's end, so its start picks the few words worth stemming."""
    parts = []
    for chunk in CHUNK.findall(phrase.text):
        if chunk.isalpha() and not is_paired(chunk):
            length = max(1, min(len(spelling(word_term(chunk, lang))), len(chunk)) - 2)
            letter = _LATIN_LETTER if chunk.isascii() else _LETTER.pattern
            parts.append(f"{re.escape(_comparable(chunk)[:length])}{letter}*+")
        else:
            parts.append(re.escape(_comparable(chunk)))
    return re.compile(r"[\W_]*?".join(parts))


def _matches(text: str, comparable: str, phrase: Phrase, lang: str) -> Iterator[Match]:
    if is_chinese(phrase.text) and phrase.text[0] not in comparable:
        return
    terms = [word_term(chunk, lang) for chunk in CHUNK.findall(phrase.text)]
    for found in _pattern(phrase, lang).finditer(comparable):
        start, end = found.span()
        is_inside = phrase.text[0].isalpha() and start and _LETTER.match(text, start - 1)
        if PAIRED_RUN.search(phrase.text) or (
            not is_inside
            and (
                found[0] == fold(phrase.text)
                or [word_term(chunk, lang) for chunk in CHUNK.findall(text[start:end])] == terms
            )
        ):
            yield start, end, phrase
        elif not is_inside or text[start].isupper():  # it may be a part of a camelCase name
            for part in CAMEL_PART.finditer(text, start, end):
                if (is_inside or part.end() < end) and stem(
                    text[start : part.end()].lower()
                ) in phrase.forms:
                    yield start, part.end(), phrase


def matches_in(text: str, wanted: Sequence[Phrase], lang: str) -> list[Match]:
    comparable = _comparable(text)
    found = [
        match
        for phrase in wanted
        for match in islice(_matches(text, comparable, phrase, lang), _MAX_MATCHES)
    ]
    return sorted(found, key=lambda match: match[:2])


def _merged(spans: list[Span]) -> list[Span]:
    merged: list[Span] = []
    for start, end in spans:
        if merged and merged[-1][1] >= start:
            merged[-1] = merged[-1][0], max(end, merged[-1][1])
        else:
            merged.append((start, end))
    return merged


def marked_spans(text: str, wanted: Sequence[Phrase], lang: str) -> list[Span]:
    return _merged([(start, end) for start, end, _ in matches_in(text, wanted, lang)])


def _anchor(text: str, wanted: Sequence[Phrase], lang: str, reach: int) -> int:
    """Where the most of the wanted words stand together. Longer and rarer ones count for more."""
    matches: list[Match] = []
    for offset in range(0, len(text), _WINDOW):
        met = {phrase for _, _, phrase in matches}
        if not (missing := [phrase for phrase in wanted if phrase not in met]):
            break
        found = matches_in(text[offset : offset + _WINDOW + reach], missing, lang)
        matches += [(offset + start, offset + end, phrase) for start, end, phrase in found]
    counts = Counter(phrase for _, _, phrase in matches)

    def worth(first: int) -> float:
        last = matches[first][0] + reach
        near = {phrase for _, end, phrase in matches[first : first + 12] if end <= last}
        return sum(1 + phrase.text.count(" ") + 1 / counts[phrase] for phrase in near)

    return matches[max(range(len(matches)), key=worth)][0] if matches else 0


def snippet(text: str, wanted: Sequence[Phrase], lang: str = "") -> tuple[str, list[Span]]:
    """An excerpt, and where in it the wanted words are."""
    width = _WIDTH // 2 if len("".join(PAIRED_RUN.findall(text[:200]))) > 40 else _WIDTH
    lead = width // 5
    anchor = _anchor(text, wanted, lang, width - lead)
    start = max(0, min(anchor - lead, len(text) - width))
    if start and (space := re.search(r"[\s。，]", text[start:anchor])):
        start += space.end()
    end = min(len(text), start + width)
    if end < len(text) and (gap := text.rfind(" ", end - 20, end)) > anchor:
        end = gap
    excerpt = "…" * bool(start) + re.sub(r"\s", " ", text[start:end]) + "…" * (end < len(text))
    return excerpt, marked_spans(excerpt, wanted, lang)
