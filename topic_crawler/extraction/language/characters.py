"""Characters: which are Chinese, their simplified forms, and letters without case or accents."""

import re
import unicodedata
from functools import cache

import numpy as np
import opencc
from numpy.typing import NDArray

HAN = "\u3400-\u9fff\uf900-\ufaff\U00020000-\U0003ffff"
CHINESE_TEXT = f"{HAN}\u3001-\u303f\uff01-\uff5e"  # with its punctuation
HAN_RUN = re.compile(f"[{HAN}]+")
AROUND_HAN = re.compile(f"([{HAN}]+)")
KATAKANA, HIRAGANA, HANGUL = "\u30a1-\u30fa\u30fc", "\u3041-\u3096", "\uac00-\ud7a3"
CYRILLIC = "\u0400-\u04ff"
UNSPACED = "\u0e00-\u0eff\u1000-\u109f\u1780-\u17d3"  # Thai, Lao, Burmese and Khmer
INDIC = "\u0900-\u0963\u0966-\u0dff"  # whose vowel signs Python does not count as letters


@cache
def _converter(direction: str = "t2s") -> opencc.OpenCC:
    return opencc.OpenCC(direction)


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
    parts = AROUND_HAN.split(text)
    converted = _converter().convert(" ".join(parts[1::2])).split(" ")
    parts[1::2] = [
        new if len(new) == len(old) else old
        for old, new in zip(parts[1::2], converted, strict=True)
    ]
    return "".join(parts)


def written_like(sample: str, text: str) -> str:
    """A simplified text, in traditional characters if the sample has any."""
    return text if simplify(sample) == sample else str(_converter("s2t").convert(text))


def is_chinese(word: str) -> bool:
    return HAN_RUN.match(word) is not None


def fold(word: str) -> str:
    """Lower case, without full-width forms or accents."""
    if word.isascii():
        return word.lower()
    plain = "".join(c for c in unicodedata.normalize("NFKD", word) if not "\u0300" <= c <= "\u036f")
    return unicodedata.normalize("NFC", plain).casefold()
