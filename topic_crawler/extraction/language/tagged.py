"""Words of the tagged languages, and of scripts that English and Chinese rules would break.

Japanese and Korean are cut by the longest words of the vocabulary, so they need no dictionary of
their own. German compounds also give their parts.
"""

import re
import unicodedata
from collections.abc import Iterator

from topic_crawler.extraction.language.characters import (
    CYRILLIC,
    HAN,
    HANGUL,
    HIRAGANA,
    INDIC,
    KATAKANA,
    UNSPACED,
)
from topic_crawler.extraction.language.frequencies import background
from topic_crawler.extraction.language.stems import LATIN, stem
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.vocabulary import vocabulary

_SCRIPTS = f"{CYRILLIC}{KATAKANA}{HIRAGANA}{HANGUL}{UNSPACED}{INDIC}"
_RUN = re.compile(
    f"(?P<ru>[{CYRILLIC}]+)|(?P<ja>[{KATAKANA}]+)|(?P<han>[{HAN}々]+)|(?P<ko>[{HANGUL}]+)"
    f"|(?P<unspaced>[{UNSPACED}]+)|(?P<indic>[{INDIC}]+)|(?P<grammar>[{HIRAGANA}]+)"
    f"|(?P<other>[^{_SCRIPTS}{HAN}]+)"
)
OTHER_SCRIPT = re.compile(f"[{_SCRIPTS}\uff66-\uff9f]")
_LETTERS = re.compile(r"[^\W\d_][^\W_]+")
_LONGEST_WORD, _LONGEST_MATCH = 40, 12  # characters
_COMPOUND_PART = 4  # letters, at least
_KOREAN_ENDING = re.compile(
    "(?<=..)(?:에서|으로|에게|부터|까지|처럼|보다|이다|입니다|이며|하는|하고|하여|했다|한다|합니다|되는|된다|들)?"
    "(?:[은는이가을를의에와과도만로])?$"
)


def split_runs(piece: str, lang: str) -> Iterator[tuple[list[str], str]]:
    """For each run of one script: its words, or else its text, for the plain rules to take."""
    stop_words = background().stop_words
    for run in _RUN.finditer(unicodedata.normalize("NFKC", piece)):
        words = _words(run[0].lower(), str(run.lastgroup), lang)
        if words is None:
            yield [], run[0]
        else:
            yield [w for w in words if w not in stop_words and len(w) <= _LONGEST_WORD], ""


def _words(run: str, script: str, lang: str) -> list[str] | None:
    if script == "ru":
        return [f"ru:{run}"] * (len(run) > 1)
    if script == "ja":
        return _listed_parts(run, "ja", least=3)
    if script == "han" and lang == "ja":
        return _listed_parts(run, "ja", least=2)
    if script == "ko":
        return _korean(run)
    if script == "unspaced":
        return [run[start : start + 3] for start in range(max(1, len(run) - 2))]
    if script == "indic":
        return [run]
    if script == "grammar":
        return []
    if script == "han" or lang not in LATIN:
        return None
    words = [f"{lang}:{word}" for word in _LETTERS.findall(run) if word not in STOP_WORDS]
    return [part for word in words for part in (word, *_compound_parts(word))]


def _is_listed(word: str) -> bool:
    return bool(vocabulary().listed(stem(word)))


def _listed_parts(run: str, lang: str, least: int) -> list[str]:
    """The longest listed words from the left. What lies between them is a word too."""
    words, start, unlisted = [], 0, 0
    while start < len(run):
        ends = range(min(len(run), start + _LONGEST_MATCH), start + least - 1, -1)
        end = next((end for end in ends if _is_listed(f"{lang}:{run[start:end]}")), None)
        if end is None:
            start += 1
        else:
            words += [run[unlisted:start], run[start:end]]
            start = unlisted = end
    words = list(filter(None, [*words, run[unlisted:]]))
    # Scraps between listed words show a name or a loan word, which is better left whole.
    has_scraps = least > 2 and any(len(word) < least for word in words)
    return [f"{lang}:{word}" for word in ([run] if has_scraps else words)]


def _korean(run: str) -> list[str]:
    """A noun without its particles. Its listed parts follow, as compounds are spaced at will."""
    noun = run if _is_listed(f"ko:{run}") else _KOREAN_ENDING.sub("", run, count=1)
    parts = [part for part in _listed_parts(noun, "ko", least=2) if len(part) > len("ko:가")]
    return list(dict.fromkeys([f"ko:{noun}", *parts]))


def _compound_parts(word: str) -> list[str]:
    """The two words that a German one is made of; the commonest pair, if there are several."""
    if not word.startswith("de:") or not 2 * _COMPOUND_PART < len(word) - 3 < _LONGEST_WORD:
        return []
    frequency, best, parts = background().frequency, 0.0, []
    for cut in range(3 + _COMPOUND_PART, len(word) - _COMPOUND_PART + 1):
        pair = [word[:cut], f"de:{word[cut:]}"]
        stems = list(map(stem, pair))
        numbers = list(map(vocabulary().listed, stems))
        is_pair = all(numbers) and min(map(len, stems)) >= 3 + _COMPOUND_PART
        if is_pair and (worth := float(frequency[numbers].min())) > best:
            best, parts = worth, pair
    return parts if best > frequency[vocabulary().number(stem(word))] else []
