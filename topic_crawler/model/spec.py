"""What the user says the topic is, and the file that keeps it for reuse."""

import json
from collections.abc import Iterable
from dataclasses import asdict, dataclass, field, replace
from typing import Any, Self

import numpy as np

from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.characters import fold
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.language.lexicon import Ids, lexicon
from topic_crawler.extraction.language.stems import stem
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.dewey import dewey
from topic_crawler.model.keywords import Query
from topic_crawler.model.page_fitting import TrainingTexts
from topic_crawler.model.profile import Profile
from topic_crawler.model.sentence import split_sentence, subject_words, without_aspects

_FORMAT, _VERSION = "topic-crawler model", 2
_EXAMPLE_WORDS = 5000
Example = dict[str, str]  # "title" and "text", each as its words with spaces between


def example(title: str, text: str, segmenter: Segmenter) -> Example:
    lang = language(text or title)
    return {
        "title": " ".join(segmenter.words(title, lang)),
        "text": " ".join(segmenter.words(text, lang)[:_EXAMPLE_WORDS]),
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
    about: str = ""
    not_about: str = ""

    @property
    def has_words(self) -> bool:
        return bool(self.keywords or self.about or self.dewey)

    @property
    def wanted_keywords(self) -> list[str]:
        """Without the plus of those that are required."""
        return [word.removeprefix("+").strip() for word in self.keywords if word[:1] != "-"]

    @property
    def names_a_subject(self) -> bool:
        """Words that only say what is not wanted do not."""
        return bool(self.wanted_keywords or self.about or self.dewey)

    def terms(self, segmenter: Segmenter) -> list[str]:
        """The keywords and the words of `about`, or else those of the Dewey class."""
        stated = [*self.wanted_keywords, *subject_words(split_sentence(self.about)[0], segmenter)]
        return list(dict.fromkeys(stated or (dewey().words[self.dewey] if self.dewey else [])))

    def unwanted_terms(self, segmenter: Segmenter) -> list[str]:
        """A word that also names the topic, as in "solar power but not wind power", is not one."""
        keywords = [keyword[1:] for keyword in self.keywords if keyword.startswith("-")]
        said = subject_words(f"{self.not_about} {split_sentence(self.about)[1]}", segmenter)
        wanted = set(map(stem, segmenter.words(" ".join(self.terms(segmenter)))))
        return keywords + [word for word in said if stem(fold(word)) not in wanted]

    def training_texts(self, segmenter: Segmenter) -> TrainingTexts:
        terms = self.terms(segmenter)
        main = replace(self, about=without_aspects(self.about)).terms(segmenter)
        aspects = set(terms) - set(main or terms)
        return TrainingTexts(
            query=Query.of(terms, segmenter, self.wanted_keywords, aspects),
            unwanted=Query.of(self.unwanted_terms(segmenter), segmenter),
            dewey=self.dewey,
            positives=list(map(profile_of, self.positives)),
            negatives=list(map(profile_of, self.negatives)),
        )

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
            " ".join(
                [
                    *texts,
                    *given.keywords,
                    *given.dictionary,
                    given.dewey,
                    given.about,
                    given.not_about,
                ]
            )
        except (ValueError, KeyError, TypeError, AttributeError) as error:
            raise CrawlError(f"{name} is not a topic model; `train` makes one.") from error
        return given
