"""Text to words: jieba's segmentation for Chinese, stems for English.

Segmentation runs on rjieba, jieba's Rust port, which cuts Chinese the same way many times faster.
"""

import re
import unicodedata
from collections.abc import Callable, Iterable
from functools import cache, lru_cache
from typing import TypeVar

import numpy as np
import opencc
import rjieba
import Stemmer
from numpy.typing import NDArray

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
HAN_RUN = re.compile(f"[{HAN}]+")
_AROUND_HAN = re.compile(f"([{HAN}]+)")
# A run of Chinese characters, a number such as 3.5, or a word such as C++.
CHUNK = re.compile(rf"[{HAN}]+|\d+(?:\.\d+)+|[^\W_{HAN}]+(?:\+\+|#(?!\w))?")
_TO_SPACES = bytes(c if c > 127 or chr(c).isalnum() or c in b"+#" else 32 for c in range(256))
_NEVER_STARTS_HAN = bytes(range(0xE3))  # in UTF-8
_STARTS_ACCENT = 0xCC
_CAMEL_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[a-z]+")

_ENGLISH_STOP_WORDS = """
a about above after again against all almost along already also although always am among an and
another any are aren around as at be because been before being below between both but by can
cannot could couldn did didn do does doesn doing don down during each either else etc even ever
every few for from further had hadn has hasn have haven having he her here hers herself him
himself his how however i if in into is isn it its itself just ll many may me might more most much
must my myself neither no nor not now of off often on once one only onto or other others our ours
ourselves out over own per rather re same several shall she should shouldn since so some still
such than that the their theirs them themselves then there therefore these they this those though
through thus to too toward towards under until up upon us ve very via was wasn we were weren what
when where whereas whether which while who whom whose why will with within without would wouldn
yet you your yours yourself yourselves
"""
_CHINESE_STOP_WORDS = """
的 地 得 了 着 过 是 在 和 与 及 或 而 且 但 也 都 就 还 又 再 才 很 更 最 太 不 没 有 无 为 以
于 从 到 向 对 把 被 给 让 由 将 会 能 要 可 该 其 之 这 那 哪 此 各 每 某 我 你 您 他 她 它 们
吗 呢 吧 啊 呀 哦 嘛 么 个 些 等 所 则 即 并 如 若 因 上 下 中 里 内 时 后 前 来 去 说 已 一 二
我们 你们 他们 她们 它们 自己 这个 那个 这些 那些 这样 那样 这里 那里 这种 一个 一些 一种 什么
怎么 怎样 如何 为什么 因为 所以 因此 但是 不过 然而 而且 并且 或者 以及 如果 虽然 即使 只是 只有
还是 还有 就是 不是 没有 已经 正在 可以 可能 应该 对于 关于 由于 为了 通过 其中 其他 之后 之前
之间 以后 以前 同时 然后 非常 比较 所有 进行 作为 不会 不能 时候
"""
STOP_WORDS = frozenset((_ENGLISH_STOP_WORDS + _CHINESE_STOP_WORDS).split())

_T = TypeVar("_T")


class Memo(dict[str, _T]):
    """A bounded cache of a function, several times faster to look up in bulk than `lru_cache`."""

    def __init__(self, function: Callable[[str], _T], size: int, longest: int = 300) -> None:
        self._function, self._size, self._longest = function, size, longest

    def __missing__(self, key: str) -> _T:
        if len(key) > self._longest:
            return self._function(key)
        if len(self) >= self._size:
            self.clear()
        value = self[key] = self._function(key)
        return value


@cache
def _converter() -> opencc.OpenCC:
    return opencc.OpenCC("t2s")


@cache
def _may_be_traditional() -> NDArray[np.bool_]:
    """By code point: the Chinese characters outside GB2312, which holds simplified forms only."""
    flags = np.zeros(0x40001, dtype=bool)
    flags[0x3400:0xA000] = flags[0xF900:0xFB00] = flags[0x20000:0x40000] = True
    codes = (bytes((row, cell)) for row in range(0xB0, 0xF8) for cell in range(0xA1, 0xFF))
    flags[list(map(ord, "".join(code.decode("gb2312", "ignore") for code in codes)))] = False
    return flags


def simplify(text: str) -> str:
    """Traditional characters as simplified ones, each in its own place."""
    if text.isascii():
        return text
    points = np.frombuffer(text.encode("utf-32-le", "replace"), "<u4")
    if not _may_be_traditional().take(points, mode="clip").any():
        return text
    parts = _AROUND_HAN.split(text)
    converted = _converter().convert(" ".join(parts[1::2])).split(" ")
    parts[1::2] = [
        new if len(new) == len(old) else old
        for old, new in zip(parts[1::2], converted, strict=True)
    ]
    return "".join(parts)


def is_chinese(word: str) -> bool:
    return HAN_RUN.match(word) is not None


def fold(word: str) -> str:
    """Lower case, without full-width forms or accents."""
    if word.isascii():
        return word.lower()
    plain = "".join(c for c in unicodedata.normalize("NFKD", word) if not "\u0300" <= c <= "\u036f")
    return unicodedata.normalize("NFC", plain).casefold()


@lru_cache(maxsize=5_000)
def stem(word: str) -> str:
    """The form under which a folded word is counted."""
    # A stemmer holds state, so threads cannot share one; making one is cheap.
    return str(Stemmer.Stemmer("english", 0).stemWord(word)) if word.isascii() else word


def language(text: str, declared: str = "") -> str:
    """'zh' or 'en' by the text itself; any other language by what the page declares."""
    sample = text[:3000]
    declared = declared.strip().lower().replace("_", "-").split("-")[0]
    chinese = sum(map(len, HAN_RUN.findall(sample)))
    if len(re.findall("[\u3040-\u30ff]", sample)) * 5 > chinese + 25:
        return "ja"
    if chinese and chinese * (50 if declared == "zh" else 10) > len(sample):
        return "zh"
    return declared if re.fullmatch("[a-z]{2,3}", declared) and declared != "zh" else "en"


class Segmenter:
    """Cuts text into words. `dictionary` holds lines of a jieba user dictionary.

    >>> Segmenter().words("Solar panels 和太陽能電池")
    ['solar', 'panels', '太阳能', '电池']
    """

    def __init__(self, dictionary: Iterable[str] = ()) -> None:
        self.dictionary = tuple(dictionary)
        self._jieba = rjieba.Jieba() if self.dictionary else rjieba
        for word, frequency in map(_entry, self.dictionary):
            self._jieba.add_word(simplify(word), frequency, None)

    def cut(self, runs: str) -> list[str]:
        """The words of runs of Chinese characters, simplified. What parts the runs is kept too."""
        words: list[str] = self._jieba.cut(simplify(runs))
        return words

    def pieces(self, text: str) -> list[str]:
        """Text cut at spaces, at ASCII punctuation and between Chinese words, in native code."""
        encoded = text.encode(errors="replace").translate(_TO_SPACES)
        spaced = encoded.decode()
        if _STARTS_ACCENT in encoded:  # saved apart from its letter, it would cut the word in two
            spaced = unicodedata.normalize("NFC", spaced)
        if encoded.translate(None, _NEVER_STARTS_HAN) and (parts := _AROUND_HAN.split(spaced))[1:]:
            parts[1::2] = " ".join(self.cut("|".join(parts[1::2]))).split("|")
            spaced = " ".join(parts)
        return spaced.split()

    def words(self, text: str) -> list[str]:
        """Folded but unstemmed words, without stop words and numbers."""
        return [word for piece in self.pieces(text) for word in piece_words(piece)]


def piece_words(piece: str) -> list[str]:
    """The words of one piece that tell of a subject. `camelCase` gives its parts too."""
    if piece.isascii() and piece.isalpha() and piece[1:].islower():  # most are plain words
        return [] if (word := piece.lower()) in STOP_WORDS or len(word) > 40 else [word]
    words = []
    for chunk in CHUNK.findall(piece):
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
