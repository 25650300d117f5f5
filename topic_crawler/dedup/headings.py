"""Tells a repost from a sibling page, such as the reference for the next method of a class.

Both share most of the text. A repost keeps the headline, or rewrites it freely. A sibling's title
has the same pattern with another subject, which its opening mentions and the other's lacks, or
with another number, as in a series.
"""

import re
from typing import Literal

import mmh3
import numpy as np

from topic_crawler.dedup.detector import Document
from topic_crawler.extraction.language.characters import simplify
from topic_crawler.extraction.language.memo import Memo

_SEPARATOR = re.compile(
    r"\s[-–—·»]\s|[|｜_【】\[\]：]|:\s|(?<=[^\x00-\x7f])\s?[-–—]|[-–—](?=[^\x00-\x7f])"
)
_PARTS, _SUBJECT_WORDS = 6, 8
_HEADLINE = 24  # bytes: a shorter part of a title may be no more than the site's name
_OPENING = 160  # characters
_FILTER_BITS = 1024
_TITLE_WORDS, _NUMBERS = 16, 4
_SENTENCE = 4  # words: a shorter title is a name, and not a headline
_REWRITTEN = 5  # words that only one of two headlines has
_FIRST_SIZE = 2 * (1 + _PARTS + _SUBJECT_WORDS) + _FILTER_BITS // 8  # as the first release had it


def _place(piece: str) -> int:
    """A word's bit in the filter, or 0 for punctuation."""
    word = "".join(filter(str.isalnum, piece)).lower()
    return mmh3.hash(word) % (_FILTER_BITS - 1) + 1 if word else 0


_PLACES = Memo(_place, 20_000)


def heading(document: Document) -> bytes:
    """Hashes of the title's parts and of its words in the opening; the opening's words;
    and the title's words and numbers.
    """
    title = simplify(document.title).lower()
    parts = {"".join(part.split()).encode(errors="replace") for part in _SEPARATOR.split(title)}
    longest_first = sorted(parts - {b""}, key=lambda part: (-len(part), part))[:_PARTS]

    def places(text: str) -> list[int]:
        return list(
            filter(
                None,
                map(_PLACES.__getitem__, document.numberer.segmenter.pieces(text, document.lang)),
            )
        )

    early = places(document.text[: 2 * _OPENING])
    span = min(max(len(document.text), _OPENING), 2 * _OPENING)
    near = set(early[: len(early) * _OPENING // span])
    in_title = places(title)
    subject = list(dict.fromkeys(p for p in in_title if p in near))[:_SUBJECT_WORDS]
    # The filter reaches further than `near`, so that a new byline pushes no word out of it.
    opening = np.zeros(_FILTER_BITS, dtype=np.uint8)
    opening[early] = 1
    values = np.zeros(1 + _PARTS + _SUBJECT_WORDS, dtype="<u2")
    values[0] = bool(longest_first) and len(longest_first[0]) >= _HEADLINE
    values[1 : 1 + len(longest_first)] = [mmh3.hash(part) % 65535 + 1 for part in longest_first]
    values[1 + _PARTS : 1 + _PARTS + len(subject)] = subject
    numbers = [mmh3.hash(number) % 65535 + 1 for number in re.findall(r"\d+", title)]
    of_title = _padded(in_title, _TITLE_WORDS) + _padded(numbers, _NUMBERS)
    return values.tobytes() + np.packbits(opening).tobytes() + np.array(of_title, "<u2").tobytes()


def _padded(values: list[int], size: int) -> list[int]:
    return [*dict.fromkeys(values), *[0] * size][:size]


def _title_words(packed: bytes) -> tuple[set[int], set[int]]:
    """The title's words and its numbers."""
    values = np.frombuffer(packed[_FIRST_SIZE:], "<u2").tolist()
    return set(values[:_TITLE_WORDS]) - {0}, set(values[_TITLE_WORDS:]) - {0}


def compare(one: bytes, other: bytes) -> Literal["same", "retitled", "sibling"]:
    count = 1 + _PARTS + _SUBJECT_WORDS
    first, second = (np.frombuffer(packed, "<u2", count).tolist() for packed in (one, other))
    parts, other_parts = (set(values[1 : 1 + _PARTS]) - {0} for values in (first, second))
    (words, numbers), (other_words, other_numbers) = _title_words(one), _title_words(other)
    if numbers - other_numbers and other_numbers - numbers:
        return "sibling"
    if parts <= other_parts or other_parts <= parts or (first[0] and first[:2] == second[:2]):
        return "same"
    if min(len(words), len(other_words)) >= _SENTENCE:
        if words == other_words:
            return "same"
        if len(words ^ other_words) >= _REWRITTEN:
            return "retitled"
    for values, packed in ((first, other), (second, one)):
        opening = np.unpackbits(np.frombuffer(packed, np.uint8, _FILTER_BITS // 8, 2 * count))
        if any(place and not opening[place] for place in values[1 + _PARTS :]):
            return "sibling"
    return "retitled"
