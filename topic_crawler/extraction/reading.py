"""What an HTML page is, and which of its blocks are its text, by the page model alone."""

import re
from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Self

import numpy as np

from topic_crawler import urls
from topic_crawler.extraction import dates, maintext, titles
from topic_crawler.extraction.facts import Labels
from topic_crawler.extraction.features import Blocks, columns, declared_types
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.result import ARTICLE, LIST, THREAD
from topic_crawler.extraction.source import Source
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.threads import Post, Thread, find_thread
from topic_crawler.extraction.trained import Model, Table, shipped_model

_LIST_PATH = re.compile(
    r"/(?:categor\w+|collections?|tags?|topics?|archives?|list\w*|search|shop|c|news|blog|page/\d+)"
    r"(?:/[^/]*)?/?$"
)
_ITEM_PATH = re.compile(r"\d{5}|/products?/|/20\d\d/")
_CURRENCIES = "$€£¥￥"
_PRICE = re.compile(rf"[{_CURRENCIES}]\s?\d")
_HEADLINE = 25  # in the unit of `Blocks.sizes`
_LONG = 250
_LIST_PROBABILITY = 0.65  # to lose an article is worse than to keep a list
_MIN_PROBABILITY = 0.15


def kind_features(url: str, blocks: Blocks, probabilities: Table) -> list[float]:
    layout, sizes, link_share = blocks.layout, blocks.sizes, blocks.link_share
    tags = [layout.boxes[block.box].tag for block in layout.blocks]
    is_heading = np.array([tag in HEADINGS for tag in tags])
    is_teaser = (link_share > 0.6) & (sizes > _HEADLINE)
    has_image = np.array([block.images > 0 for block in layout.blocks])
    is_cut = np.array([text.endswith(("...", "…", "…]")) for text in blocks.texts])
    sorts = columns(
        link_share,
        is_teaser,
        is_teaser & is_heading,
        is_heading,
        has_image,
        is_cut,
        blocks.prose > 0,
        blocks.prose > _LONG,
        np.array(tags) == "p",
    )
    # By the main text, and by all the page, as the model may have missed a list's entries
    weights = np.array(
        [probabilities * sizes, probabilities, np.sqrt(probabilities), sizes, np.ones(blocks.count)]
    )
    totals = weights.sum(axis=1)
    shares = weights @ sorts / (totals[:, None] + 1)
    own_prose = blocks.prose * probabilities
    in_one_box = np.bincount(blocks.levels[0], own_prose).max()
    path, text = urls.split(url)[2].lower(), "".join(blocks.texts)
    return [
        *np.log1p(totals),
        *shares.ravel(),
        *np.log1p([own_prose.sum(), own_prose.max(), in_one_box, is_teaser.sum(), is_cut.sum()]),
        in_one_box / (own_prose.sum() + 10),
        (probabilities**2) @ sizes / (totals[0] + 10),
        np.log1p(len(_PRICE.findall(text)) if any(sign in text for sign in _CURRENCIES) else 0),
        *declared_types(blocks.head),
        any(rel == "next" for rel, _, _ in blocks.head.links),
        bool(blocks.head.values("datePublished")),
        bool(_LIST_PATH.search(path)),
        bool(_ITEM_PATH.search(path)),
        min(path.rstrip("/").rpartition("/")[2].count("-"), 5),
    ]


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
