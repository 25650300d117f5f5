"""What the user says the topic is, and the file that keeps it for reuse."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field
from typing import Any, Self

import numpy as np

from topic_crawler.errors import CrawlError
from topic_crawler.language.lexicon import Ids, lexicon
from topic_crawler.language.words import Segmenter
from topic_crawler.topic.dewey import dewey
from topic_crawler.topic.profile import Profile

_FORMAT, _VERSION = "topic-crawler model", 1
_EXAMPLE_WORDS = 5000
Example = dict[str, str]  # "title" and "text", each as its words with spaces between


def example(title: str, text: str, segmenter: Segmenter) -> Example:
    return {
        "title": " ".join(segmenter.words(title)),
        "text": " ".join(segmenter.words(text)[:_EXAMPLE_WORDS]),
    }


def _numbers(words: Iterable[str]) -> Ids:
    return np.array([lexicon().number(word) for word in words], dtype=np.int32)


def profile_of(words: Example) -> Profile:
    return Profile.of(_numbers(words["title"].split()), _numbers(words["text"].split()))


@dataclass
class TopicSpec:
    """It holds words and no fitted numbers, so that every later release can fit it anew."""

    keywords: list[str] = field(default_factory=list)
    dewey: str = ""
    dictionary: list[str] = field(default_factory=list)
    positives: list[Example] = field(default_factory=list)
    negatives: list[Example] = field(default_factory=list)

    def keyword_words(self) -> list[str]:
        """A Dewey class lends its words to a topic that has no keywords."""
        phrases = self.keywords or (dewey().words[self.dewey] if self.dewey else [])
        return list(dict.fromkeys(Segmenter(self.dictionary).words(" ".join(phrases))))

    def keyword_numbers(self) -> Ids:
        return np.unique(_numbers(self.keyword_words()))

    def to_json(self) -> str:
        return json.dumps(
            {"format": _FORMAT, "version": _VERSION, **asdict(self)}, ensure_ascii=False
        )

    @classmethod
    def from_json(cls, text: str, name: str) -> Self:
        try:
            saved: dict[str, Any] = json.loads(text)
            if saved.pop("format") != _FORMAT:
                raise ValueError(name)
            if saved.pop("version") > _VERSION:
                raise CrawlError(f"The model {name} is from a newer topic-crawler: upgrade.")
            given = cls(**saved)
            texts = [
                e[part] for e in given.positives + given.negatives for part in ("title", "text")
            ]
            " ".join([*texts, *given.keywords, *given.dictionary, given.dewey])
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CrawlError(f"{name} is not a topic model; `train` makes one.") from error
        return given
