"""How common each word is in general text, by the wordfreq library and jieba's dictionary.

wordfreq's terms do not allow a copy of its data as a table, so none is shipped. Working the table
out takes a few seconds, and is done once for each user, whose cache folder keeps it.
"""

import math
import warnings
import zipfile
from collections import Counter
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache
from pathlib import Path

import numpy as np
import platformdirs
from filelock import FileLock
from numpy.typing import NDArray

from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.characters import HAN_RUN
from topic_crawler.extraction.language.stems import TAGGED, stem
from topic_crawler.extraction.language.stopwords import STOP_WORDS
from topic_crawler.extraction.language.vocabulary import vocabulary
from topic_crawler.outputs import replacing

_CACHE_NAME = "frequencies-2.npz"  # with the version of the word numbers
_UNLISTED = 1e-7
# Published lists of stop words also hold words such as "work", which could be somebody's topic.
_STOP_WORDS_AMONG = 120  # a language's commonest


@dataclass(frozen=True)
class Background:
    """How common each word is in general text."""

    frequency: NDArray[np.float32]  # by word number
    stop_words: frozenset[str]  # of the tagged languages
    compounds: NDArray[np.int32]  # two rows: the number of a word, and of one that it is a part of


def stem_frequencies(lang: str) -> Counter[str]:
    totals: Counter[str] = Counter()
    for word, frequency in _word_frequencies(lang):
        totals[stem(word)] += frequency  # type: ignore[assignment]
    return totals


def _stop_words(lang: str) -> set[str]:
    import stopwordsiso
    import wordfreq

    commonest = wordfreq.top_n_list(lang, _STOP_WORDS_AMONG, "small")
    return {f"{lang}:{word}" for word in stopwordsiso.stopwords(lang).intersection(commonest)}


def _word_frequencies(lang: str) -> Iterator[tuple[str, float]]:
    import wordfreq

    listed = wordfreq.get_frequency_dict(lang, "small" if lang in TAGGED else "large")
    if lang in TAGGED:
        stop_words = _stop_words(lang)
        for word, frequency in listed.items():
            if word.isalpha() and f"{lang}:{word}" not in stop_words:
                yield f"{lang}:{word}", frequency
    elif lang == "en":
        for word, frequency in listed.items():
            if word.isascii() and word.isalpha() and len(word) > 1 and word not in STOP_WORDS:
                yield word, frequency
    else:  # the mean of wordfreq's and jieba's, for the words that jieba can produce
        with warnings.catch_warnings():  # jieba's own imports are deprecated ones
            warnings.simplefilter("ignore")
            import jieba
        counts, total = jieba.Tokenizer.gen_pfdict(jieba.get_dict_file())
        for word in dict.fromkeys([*listed, *counts]):
            if (counts.get(word) or len(word) == 2) and HAN_RUN.fullmatch(word):
                yield word, (listed.get(word, 0) + counts.get(word, 0) / total) / 2


def _ends(stemmed: str, lang: str) -> Iterator[str]:
    """The starts and ends of a word, in the languages that join words without a space."""
    tag, colon, word = stemmed.rpartition(":")
    shortest, rest = {"zh": (2, 1), "de": (5, 4)}.get(lang, (len(word), 1))
    for size in range(shortest, len(word) - rest + 1):
        yield from (tag + colon + word[:size], tag + colon + word[-size:])


def _work_out() -> Background:
    import wordfreq

    known = vocabulary()
    zipf = np.full(known.size, np.nan, dtype=np.float32)
    compounds = set()
    for lang in ("en", "zh", *TAGGED):
        for stemmed, frequency in stem_frequencies(lang).items():
            if number := known.listed(stemmed):
                zipf[number] = round(math.log10(frequency) + 9, 2)
                parts = map(known.listed, _ends(stemmed, lang))
                compounds |= {(part, number) for part in parts if part}
    stop_words = set().union(*map(_stop_words, TAGGED))
    for loaded in (wordfreq.get_frequency_dict, wordfreq.get_frequency_list):
        loaded.cache_clear()
    by_number = np.nan_to_num(10 ** (zipf - 9), nan=_UNLISTED)
    return Background(by_number, frozenset(stop_words), np.array(sorted(compounds), np.int32).T)


def _cached(path: Path) -> Background:
    damaged = (OSError, ValueError, KeyError, EOFError, zipfile.BadZipFile)
    with suppress(*damaged), np.load(path) as saved:
        return Background(
            saved["frequency"], frozenset(saved["stop_words"].tolist()), saved["compounds"]
        )
    found = _work_out()
    with suppress(CrawlError), replacing(path) as file:
        np.savez(
            file,
            frequency=found.frequency,
            stop_words=sorted(found.stop_words),
            compounds=found.compounds,
        )
    return found


@cache
def background() -> Background:
    path = platformdirs.user_cache_path("topic-crawler") / _CACHE_NAME
    try:
        with FileLock(path.with_suffix(".lock")):  # a crawl's processes all ask at once
            return _cached(path)
    except OSError:  # a cache that cannot be written may still be read
        return _cached(path)
