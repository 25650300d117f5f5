"""The relevance of texts by a saved topic model, outside any crawl."""

import os
from collections.abc import Iterable
from itertools import islice

from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.standalone import on_one_thread
from topic_crawler.inputs.job import read_topic
from topic_crawler.model.keywords import Required
from topic_crawler.model.page_fitting import fit
from topic_crawler.model.profile import Profile, Texts
from topic_crawler.model.relevance import THRESHOLD, of_lone_texts
from topic_crawler.model.spec import TopicSpec

_AT_ONCE = 256  # texts
_LONGEST_TITLE, _LONGEST_TEXT = 150, 1_000_000  # characters


class Topic:
    """Get one from `load_topic`. A relevance of at least `threshold` is on topic."""

    threshold = THRESHOLD

    def __init__(self, given: TopicSpec) -> None:
        segmenter = Segmenter(given.dictionary)
        self._given, self._model = given, fit(given.training_texts(segmenter)).model
        self._numberer, self._required = Numberer(segmenter), Required(given.keywords)

    def __reduce__(self) -> tuple[type["Topic"], tuple[TopicSpec]]:
        return Topic, (self._given,)

    def _profile(self, text: str) -> Profile:
        first, _, rest = text.strip().partition("\n")
        title, body = (first, rest) if rest and len(first) <= _LONGEST_TITLE else ("", text)
        lang = language(body)
        return Profile.of(self._numberer(title, lang), self._numberer.ids(body, lang))

    def score(self, texts: Iterable[str]) -> list[float]:
        """From 0 to 1 for each text, whatever the others are. A short first line is its title."""
        if isinstance(texts, str):
            raise TypeError("score takes several texts: give [text] for one.")
        relevances, left = list[float](), iter(texts)
        with on_one_thread():
            while some := [text[:_LONGEST_TEXT] for text in islice(left, _AT_ONCE)]:
                found = of_lone_texts(self._model, Texts(list(map(self._profile, some))))
                found *= [self._required.is_met("", text) for text in some]
                relevances += found.round(4).tolist()
        return relevances


def load_topic(path: str | os.PathLike[str]) -> Topic:
    """Reads a model that `topic-crawler train` saved. Raises `CrawlError`."""
    return Topic(read_topic(path))
