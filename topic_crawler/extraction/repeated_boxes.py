"""Boxes that a site repeats byte for byte, such as its menus, so that each is not walked again.

A box is known by the hash of its markup. Its part of the layout is kept when that comes a second
time, and copied from then on. The layout is the same as if it had been walked.
"""

from collections import defaultdict
from dataclasses import dataclass
from typing import NamedTuple, Self

from selectolax.lexbor import LexborNode

from topic_crawler.extraction.layout import Anchor, Block, Box, Layout, Picture

_SMALLEST = 400  # characters of markup; a smaller box is quicker to walk
_ROUND, _TRIAL = 40, range(2, 5)  # pages that have a place, and those on which it is always tried
_GAIN, _OVERHEAD = 3, 300  # walking costs so many times comparing; and a comparison, in characters
_MOST_PLACES, _MOST_HASHES, _MOST_CHARACTERS = 20_000, 20_000, 5_000_000
Key = tuple[int, int]  # the hash and the length of a box's markup
Place = tuple[str, str, int]  # the nearest names round a box, its tag and its depth


class Sizes(NamedTuple):
    """The lengths of a layout's lists."""

    runs: int
    blocks: int
    boxes: int
    anchors: int
    times: int
    pictures: int

    @classmethod
    def of(cls, layout: Layout) -> Self:
        return cls(*(len(getattr(layout, name)) for name in cls._fields))


def _moved(part: Layout, runs: int, blocks: int, boxes: int) -> Layout:
    """A copy, whose places are so much further on."""
    anchors = [
        Anchor(
            a.href,
            a.start + runs,
            a.end + runs,
            a.block + blocks,
            a.label,
            a.nofollow,
            a.is_tag,
            a.is_hidden,
        )
        for a in part.anchors
    ]
    copies = dict(zip(map(id, part.anchors), anchors, strict=True))
    return Layout(
        runs=part.runs.copy(),
        marks=[(copies[id(mark[0])], mark[1]) if mark[0] else mark for mark in part.marks],
        blocks=[
            Block(b.start + runs, b.end + runs, b.text, b.linked, b.box + boxes, b.names, b.images)
            for b in part.blocks
        ],
        boxes=[
            Box(
                b.tag,
                b.parent + boxes,
                b.start + blocks,
                b.end + blocks,
                b.names,
                b.selector,
                b.is_hidden,
                b.spans,
                b.label,
            )
            for b in part.boxes
        ],
        anchors=anchors,
        times=[(block + blocks, names, time) for block, names, time in part.times],
        pictures=[Picture(p.block + blocks, p.box + boxes, p.attributes) for p in part.pictures],
    )


@dataclass(frozen=True)
class Contents:
    """What is within a box, with places counted from the box."""

    part: Layout
    last_images: int  # after its last block

    @classmethod
    def since(cls, before: Sizes, layout: Layout, images_before: int, images: int) -> Self:
        """`images` are those that wait for the next block."""
        added = {name: getattr(layout, name)[size:] for name, size in before._asdict().items()}
        part = Layout(marks=layout.marks[before.runs :], **added)
        part = _moved(part, -before.runs, -before.blocks, -before.boxes)
        if not part.blocks:
            return cls(part, images - images_before)
        part.blocks[0].images -= images_before
        return cls(part, images)

    def add_to(self, layout: Layout, images: int) -> int:
        """Takes and returns the number of images that wait for the next block."""
        part = _moved(self.part, len(layout.runs), len(layout.blocks), len(layout.boxes))
        for name in ("marks", *Sizes._fields):
            getattr(layout, name).extend(getattr(part, name))
        if not part.blocks:
            return images + self.last_images
        part.blocks[0].images += images
        return self.last_images


@dataclass(slots=True)
class _Account:
    """What comparing the boxes of one place has saved, in characters."""

    last_page: int = 0
    pages: int = 0
    saved: int = 0
    is_tried: bool = False


class RepeatedBoxes:
    """Writing a box's markup out takes time too, so it learns at which places that saves any."""

    def __init__(self) -> None:
        self._page = 0
        self._accounts: defaultdict[Place, _Account] = defaultdict(_Account)
        self._seen: set[Key] = set()
        self._contents: dict[Key, Contents] = {}
        self._characters = 0

    def begin_page(self) -> None:
        self._page += 1
        if len(self._accounts) >= _MOST_PLACES:
            self._accounts.clear()

    def is_worth_a_look(self, place: Place) -> bool:
        account = self._accounts[place]
        if account.last_page != self._page:
            account.last_page, account.pages = self._page, account.pages + 1
            account.is_tried = account.saved > 0 or account.pages % _ROUND in _TRIAL
            account.saved = max(0, account.saved // 2)
        return account.is_tried

    def look_up(self, place: Place, node: LexborNode) -> tuple[Key, Contents | bool]:
        """The box's contents, or else whether to `keep` them."""
        markup = node.html or ""
        key, account = (hash(markup), len(markup)), self._accounts[place]
        if key in self._seen:
            account.saved += _GAIN * len(markup)
            return key, self._contents.get(key, True)
        account.saved -= len(markup) + _OVERHEAD
        if len(self._seen) >= _MOST_HASHES:
            self._seen = set(self._contents)
        if _SMALLEST <= len(markup) < _MOST_CHARACTERS // 5:
            self._seen.add(key)
        return key, False

    def keep(self, key: Key, contents: Contents) -> None:
        if self._characters > _MOST_CHARACTERS:
            self._contents, self._characters = {}, 0
        self._contents[key] = contents
        self._characters += key[1]
