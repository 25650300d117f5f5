"""Text to words: jieba's segmentation for Chinese, and the rules of `tagged.py` for others.

Segmentation runs on rjieba, jieba's Rust port, which cuts Chinese the same way many times faster.
"""

import re
import string
import unicodedata
from collections.abc import Iterable

import rjieba

from topic_crawler.extraction.language.characters import AROUND_HAN, HAN, fold, is_chinese, simplify
from topic_crawler.extraction.language.stems import LATIN
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.tagged import OTHER_SCRIPT, split_runs

VERSION = 3  # of the word numbers
_CAPITALS = frozenset(string.ascii_uppercase) - {"A", "I"}  # names, as in "vitamin D" and "R"
# A run of Chinese characters, a number such as 3.5, or a word such as C++.
_CHUNK = re.compile(rf"[{HAN}]+|\d+(?:\.\d+)+|[^\W_{HAN}]+(?:\+\+|#(?!\w))?")
_TO_SPACES = bytes(c if c > 127 or chr(c).isalnum() or c in b"+#" else 32 for c in range(256))
_NEVER_STARTS_HAN = bytes(range(0xE3))  # in UTF-8
_STARTS_ACCENT = 0xCC
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")


class Segmenter:
    """Cuts text into words. `dictionary` holds lines of a jieba user dictionary.

    A crawl keeps the `version` of the word numbers that it began with, as its fingerprints depend
    on it. Version 1 treated every language as English or Chinese, and 2 had no lone capitals.

    >>> Segmenter().words("Solar panels 和太陽能電池, in a C程序")
    ['solar', 'panels', '太阳能', '电池', 'c', '程序']
    """

    def __init__(self, dictionary: Iterable[str] = (), version: int = VERSION) -> None:
        self.dictionary = tuple(dictionary)
        self._multilingual, self._has_capitals = version > 1, version > 2
        self._jieba = rjieba.Jieba() if self.dictionary else rjieba
        for word, frequency in map(_entry, self.dictionary):
            self._jieba.add_word(simplify(word), frequency, None)

    def cut(self, runs: str) -> list[str]:
        """The words of runs of Chinese characters, simplified. What parts the runs is kept too."""
        words: list[str] = self._jieba.cut(simplify(runs))
        return words

    def pieces(self, text: str, lang: str = "") -> list[str]:
        """Text cut at spaces, at ASCII punctuation and between Chinese words, in native code."""
        encoded = text.encode(errors="replace").translate(_TO_SPACES)
        spaced = encoded.decode()
        if _STARTS_ACCENT in encoded:  # saved apart from its letter, it would cut the word in two
            spaced = unicodedata.normalize("NFC", spaced)
        if lang == "ja" and self._multilingual:
            return re.split(r"[\s、。]+", spaced)
        if encoded.translate(None, _NEVER_STARTS_HAN) and (parts := AROUND_HAN.split(spaced))[1:]:
            parts[1::2] = " ".join(self.cut("|".join(parts[1::2]))).split("|")
            spaced = " ".join(parts)
        return spaced.split()

    def piece_words(self, piece: str, lang: str = "") -> list[str]:
        if piece in _CAPITALS and self._has_capitals:
            return [piece.lower()]
        has_own_rules = lang in (*LATIN, "ja") or (
            not piece.isascii() and OTHER_SCRIPT.search(piece)
        )
        if not (self._multilingual and has_own_rules):
            return _plain_words(piece)
        runs = split_runs(piece, lang)
        return [word for words, rest in runs for word in (*words, *_plain_words(rest))]

    def words(self, text: str, lang: str = "") -> list[str]:
        """Unstemmed words in lower case, without stop words and numbers."""
        return [word for piece in self.pieces(text, lang) for word in self.piece_words(piece, lang)]


def _plain_words(piece: str) -> list[str]:
    """The words of one piece that tell of a subject. `camelCase` gives its parts too."""
    if piece.isascii() and piece.isalpha() and piece[1:].islower():  # most are plain words
        return [] if (word := piece.lower()) in STOP_WORDS or len(word) > 40 else [word]
    if piece.isdigit() and piece.isascii():
        return []
    words = []
    for chunk in _CHUNK.findall(piece):
        if is_chinese(chunk):
            words.append(chunk)
            continue
        forms = [fold(chunk)]
        if not chunk[1:].islower() and len(parts := _CAMEL_PART.findall(chunk)) > 1:
            forms += [part.lower() for part in parts if len(part) > 2]
        words += [form for form in forms if 1 < len(form) <= 40 and form[0].isalpha()]
    return [word for word in words if word not in STOP_WORDS]


def _entry(line: str) -> tuple[str, int | None]:
    import warnings

    with warnings.catch_warnings():  # jieba's own imports are deprecated ones
        warnings.simplefilter("ignore")
        import jieba

    entry = jieba.re_userdict.match(line.strip())
    return entry[1], int(entry[2]) if entry[2] else None
