"""What an HTML page is, and which of its blocks are its text, by the page model alone."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

from topic_crawler.extraction import dates, maintext, titles
from topic_crawler.extraction.facts import Labels
from topic_crawler.extraction.features import Blocks
from topic_crawler.extraction.kinds import kind_features
from topic_crawler.extraction.model import Model, Table, shipped_model
from topic_crawler.extraction.result import ARTICLE, LIST, THREAD
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.threads import Post, Thread, find_thread

_LIST_PROBABILITY = 0.65  # to lose an article is worse than to keep a list
_MIN_PROBABILITY = 0.15


@dataclass(frozen=True)
class Reading:
    """`main` holds the numbers of the blocks of the main text."""

    main: list[int]
    title: str
    kind: str = ARTICLE
    published: str | None = None
    posts: Sequence[Post] = ()
    labels: Labels = field(default_factory=Labels)
    side_patterns: Collection[str] = ()  # of the links that are not worth following

    @classmethod
    def of_thread(cls, thread: Thread) -> Self:
        main = [number for post in thread.posts for number in post.blocks]
        return cls(
            main,
            thread.title,
            THREAD,
            thread.posts[0].published,
            thread.posts,
            side_patterns=thread.markup.side_patterns,
        )


Reader = Callable[[Source], Reading]


class Judgement:
    """All that the page model makes of a page. Each network runs when it is first needed."""

    def __init__(self, source: Source, model: Model) -> None:
        self._source, self._model = source, model
        self.blocks = blocks = Blocks(source.layout, source.head)
        self.probabilities: Table = maintext.content_probabilities(blocks, model)
        self.main = maintext.choose(blocks, self.probabilities, data_tables(source.layout))
        self._start = titles.text_start(blocks, self.probabilities)
        features = kind_features(source.url, blocks, self.probabilities)
        self.list_probability = float(model.networks["kind"].probability([features])[0])

    @cached_property
    def headlines(self) -> list[tuple[titles.Candidate, float]]:
        """Each with its log-odds."""
        return titles.headlines(self._source.url, self.blocks, self.probabilities, self._model)

    @cached_property
    def reading(self) -> Reading:
        blocks, main, source = self.blocks, self.main, self._source
        best = max(self.headlines, key=lambda pair: pair[1], default=None)
        title, sizes = best[0].text if best else "", blocks.sizes[main]
        is_doubtful = self.probabilities[main] @ sizes < _MIN_PROBABILITY * sizes.sum()
        is_linked = blocks.link_share[main] @ sizes > sizes.sum() / 2
        if self.list_probability > _LIST_PROBABILITY or (is_doubtful and is_linked):
            return Reading(main, title, LIST)
        if is_doubtful and source.embeds:
            return Reading([], title)  # a frame round an image or a script, with the site's text
        day = dates.published(source.url, blocks, self.probabilities, self._start, self._model)
        return Reading(main, title, ARTICLE, day)


def read_alone(source: Source) -> Reading:
    if thread := find_thread(source):
        return replace(Reading.of_thread(thread), side_patterns=())
    return Judgement(source, shipped_model()).reading
