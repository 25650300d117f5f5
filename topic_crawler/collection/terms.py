"""Text as the terms of the index.

jieba reads 航天事业 as one word, and a search for 航天 must still find it. So unspaced scripts
are matched on overlapping pairs of characters, as is Korean, whose particles join their words.
Chinese words, cut as the crawl cuts them, then decide the ranking. Other words are stemmed.
"""

import re
import unicodedata
from collections.abc import Iterable
from dataclasses import dataclass
from functools import partial
from itertools import chain, combinations
from operator import add

from topic_crawler.extraction.language import characters
from topic_crawler.extraction.language.characters import HAN, HAN_RUN, fold, simplify
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.language.stems import LATIN, stem
from topic_crawler.extraction.language.words import Segmenter

PAIRED = (
    f"{HAN}々{characters.KATAKANA}{characters.HIRAGANA}{characters.HANGUL}{characters.UNSPACED}"
)
PAIRED_RUN = re.compile(f"[{PAIRED}]+")
# A run of those scripts, a number such as 3.5, or a word such as C++
CHUNK = re.compile(
    rf"[{PAIRED}]+|[{characters.INDIC}]+|\d+(?:\.\d+)+|[A-Za-z]++(?=\d+\.\d)"
    rf"|[^\W_{PAIRED}]+(?:\+\+|#(?!\w))?"
)
# Such as read_weight, sources.list, std::vector or --dry-run
IDENTIFIER = re.compile(
    r"(?<![\w-])--[A-Za-z][A-Za-z\d-]*+"
    r"|(?<![A-Za-z\d])[A-Za-z][A-Za-z\d]*+(?:(?:_++|::|\.(?=[a-z]))[A-Za-z\d]++)++"
)
CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")
_MOST_PARTS = 6
_CYRILLIC = re.compile(f"[{characters.CYRILLIC}]")


def is_paired(chunk: str) -> bool:
    return PAIRED_RUN.match(chunk) is not None


def stemming(lang: str) -> str:
    """The language by whose rules a page's Latin letters are stemmed; '' is English."""
    return lang if lang in LATIN else ""


def word_term(word: str, lang: str) -> str:
    tag = "ru" if _CYRILLIC.match(word) else stemming(lang)
    return stem(f"{tag}:{unicodedata.normalize('NFKC', word).lower()}" if tag else fold(word))


def _grams(lang: str, chunk: str) -> tuple[str, ...]:
    """A term for each position: the last character of a run has no partner, and stands alone."""
    if is_paired(chunk):
        return (*map(add, chunk, chunk[1:]), chunk[-1])
    return (word_term(chunk, lang),)


_GRAMS = {lang: Memo(partial(_grams, lang), 150_000, 16) for lang in ("", *LATIN)}


def grams(text: str, lang: str = "") -> list[str]:
    chunks = CHUNK.findall(simplify(unicodedata.normalize("NFC", text)))
    return list(chain.from_iterable(map(_GRAMS[stemming(lang)].__getitem__, chunks)))


def _other_forms(chunk: str) -> tuple[str, ...]:
    if is_paired(chunk):
        return ()
    if not chunk.isascii():
        return (fold(chunk),)
    parts = [] if chunk[1:].islower() else CAMEL_PART.findall(chunk)[:_MOST_PARTS]
    runs = ("".join(parts[start:end]) for start, end in combinations(range(len(parts) + 1), 2))
    return tuple(stem(run.lower()) for run in runs if 2 < len(run) < len(chunk))


_OTHER_FORMS = Memo(_other_forms, 100_000, 40)


def other_forms(text: str, chunks: Iterable[str]) -> set[str]:
    """Its identifiers, the parts of its camelCase names, and its words without their accents."""
    forms = {identifier.lower() for identifier in IDENTIFIER.findall(text)}
    return forms.union(*map(_OTHER_FORMS.__getitem__, chunks))


def chinese_words(text: str, segmenter: Segmenter) -> list[str]:
    if text.isascii():
        return []
    return " ".join(segmenter.cut(" ".join(HAN_RUN.findall(text)))).split()


@dataclass(frozen=True)
class Phrase:
    """What a text must hold, in this order. `text` is simplified."""

    text: str

    def positions(self, lang: str) -> list[tuple[int, str]]:
        """A lone last character may be half of a pair in the page, so is left to `characters`."""
        terms = enumerate(grams(self.text, lang))
        return [(at, gram) for at, gram in terms if len(gram) > 1 or not is_paired(gram)]

    @property
    def characters(self) -> list[str]:
        return [run for run in PAIRED_RUN.findall(self.text) if len(run) == 1]

    @property
    def is_identifier(self) -> bool:
        return IDENTIFIER.fullmatch(self.text) is not None

    @property
    def forms(self) -> set[str]:
        """What it would be among a text's `other_forms`."""
        if is_paired(self.text) or not self.text.isalpha():
            return set()
        return {fold(self.text), stem(fold(self.text))}
