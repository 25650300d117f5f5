"""The keywords with a plus in front, of which a kept page must have one.

They are looked for in the whole text, as phrases: a page's profile has only its main words.
"""

import re
from collections.abc import Iterable

from topic_crawler.language.characters import CYRILLIC, fold, simplify
from topic_crawler.language.stems import stem

_LETTER = f"[a-z0-9{CYRILLIC}]"  # of the scripts that have spaces between words and endings
_TOKEN = re.compile(f"{_LETTER}+|(?:(?!{_LETTER})\\S)+")


def _plain(text: str) -> str:
    return fold(simplify(text))


def _stem(word: str) -> str:
    return stem(word) if word.isascii() else stem(f"ru:{word}").removeprefix("ru:")


class _Phrase:
    def __init__(self, phrase: str) -> None:
        self._stems, parts = [], []
        for token in _TOKEN.findall(_plain(phrase).replace("-", " ")):
            if re.match(_LETTER, token):
                self._stems.append(_stem(token))
                start = token[: max(1, len(self._stems[-1]) - 2)]  # a stem may end otherwise
                parts.append(f"(?<!{_LETTER})({start}{_LETTER}*)")
            else:
                parts.append(re.escape(token))
        self._pattern = re.compile(r"[\s-]*".join(parts))

    def is_in(self, text: str) -> bool:
        found = (match.groups() for match in self._pattern.finditer(text))
        return any(list(map(_stem, words)) == self._stems for words in found)


class Required:
    """It is false if there are none.

    >>> [Required(["+wind turbine"]).is_met("", text) for text in ("Wind-turbines", "turbine wind")]
    [True, False]
    """

    def __init__(self, keywords: Iterable[str]) -> None:
        self._phrases = [_Phrase(word[1:]) for word in keywords if re.match(r"\+\s*\S", word)]

    def __bool__(self) -> bool:
        return bool(self._phrases)

    def is_met(self, title: str, text: str) -> bool:
        if not self._phrases:
            return True
        plain = _plain(f"{title}\n{text}")
        return any(phrase.is_in(plain) for phrase in self._phrases)
