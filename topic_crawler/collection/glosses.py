"""Terms that a page gives in both languages, as in 协同过滤 (collaborative filtering)."""

import re
from collections.abc import Iterator

from topic_crawler.extraction.language.cedict import english_key
from topic_crawler.extraction.language.characters import HAN
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.words import Segmenter

_ENGLISH = r"[A-Za-z]{2,20}(?:[ -][A-Za-z]{1,20}){0,4}"
_IN_BRACKETS = re.compile(rf"[(（] ?(?:({_ENGLISH}) ?[,，)）]|([{HAN}]{{2,10}})[)）])")
_CHINESE_BEFORE = re.compile(rf"([{HAN}]+) ?$")
_ENGLISH_BEFORE = re.compile(rf"(?:^|[{HAN}，。、：\n]) ?({_ENGLISH}) ?$")
_REACH = 60  # characters before a bracket
_CHARACTERS_A_WORD = 2
SEPARATOR = "|"


def _last_words(run: str, english: str, segmenter: Segmenter) -> str:
    """Nothing shows where a Chinese term begins, so it is taken to be as long as the English."""
    size = len(english) if english.isupper() else english_key(english).count("_") + 1
    term = ""
    for word in reversed(segmenter.cut(run)[-size:]):
        if word in STOP_WORDS or len(term) >= _CHARACTERS_A_WORD * size:
            break
        term = word + term
    return term


def glosses(text: str, segmenter: Segmenter) -> Iterator[str]:
    """As terms of the index, which are looked up by their start: one for each direction."""
    for found in () if text.isascii() else _IN_BRACKETS.finditer(text):
        english, chinese = found.groups()
        before = text[max(0, found.start() - _REACH) : found.start()]
        if english and (run := _CHINESE_BEFORE.search(before)):
            chinese = _last_words(run[1], english, segmenter)
        elif chinese and (run := _ENGLISH_BEFORE.search(before)):
            english = run[1]
        if english and len(chinese or "") > 1 and (key := english_key(english)):
            yield f"{key}{SEPARATOR}{chinese}"
            yield f"{chinese}{SEPARATOR}{english.lower().replace(' ', '-')}"
