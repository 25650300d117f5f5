"""The form under which a word is counted.

A word of English or Chinese, or of a language with no rules here, is a plain string. A word of one
of the `TAGGED` languages has that language in front, as in `de:angriffe`.
"""

import threading
from functools import lru_cache

import Stemmer

from topic_crawler.extraction.language.characters import fold

LATIN = ("de", "fr", "es", "pt")  # the page's language tells these apart, and script the others
TAGGED = (*LATIN, "ru", "ja", "ko")
_STEMMERS = {"de": "german", "fr": "french", "es": "spanish", "pt": "portuguese", "ru": "russian"}
_of_thread = threading.local()  # a stemmer holds state, so threads cannot share one


def _stemmed(word: str, algorithm: str) -> str:
    stemmers = vars(_of_thread)
    if algorithm not in stemmers:
        stemmers[algorithm] = Stemmer.Stemmer(algorithm, 0)
    return str(stemmers[algorithm].stemWord(word))


@lru_cache(maxsize=5_000)
def stem(word: str) -> str:
    """Of a folded word, or of a tagged one in lower case.

    >>> stem("attacks"), stem("de:angriffen"), stem("ru:атаками")
    ('attack', 'de:angriff', 'ru:атак')
    """
    if word[2:3] != ":":
        return _stemmed(word, "english") if word.isascii() else word
    tag, rest = word[:3], word[3:]
    if algorithm := _STEMMERS.get(word[:2]):
        return tag + fold(_stemmed(rest, algorithm))
    return tag + (rest.rstrip("ー") or rest)  # Japanese writes both サーバ and サーバー


def spelling(word: str) -> str:
    """A word without its tag."""
    return word[3:] if word[2:3] == ":" else word
