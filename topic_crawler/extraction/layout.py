"""A page flattened into blocks of text, boxes, anchors and pictures."""

from dataclasses import dataclass, field

import numpy as np

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th")
CODE, STRONG, EMPHASIS, STRUCK, RAISED, LOWERED = 1, 2, 4, 8, 16, 32
Attributes = dict[str, str | None]


@dataclass(slots=True)
class Block:
    """A paragraph, heading, list item or table cell: `runs[start:end]`, directly in a box."""

    start: int
    end: int
    text: str
    linked: int  # characters
    box: int
    names: str  # of the inline elements in it
    images: int  # since the block before


@dataclass(slots=True)
class Box:
    """An element that holds `blocks[start:end]`. `names` are its class, id and role."""

    tag: str
    parent: int
    start: int
    end: int = 0
    names: str = ""
    selector: str = ""  # its first class or its id, as in CSS, if that holds no serial number
    is_hidden: bool = False
    spans: tuple[str | None, str | None] = (None, None)  # a cell's colspan and rowspan
    label: str = ""  # a list item's number or letter, or what the icon in a cell says


@dataclass(slots=True)
class Anchor:
    """A link whose text is `runs[start:end]`; `label` stands in when there is none."""

    href: str
    start: int
    end: int
    block: int
    label: str = ""
    nofollow: bool = False
    is_tag: bool = False
    is_hidden: bool = False


@dataclass(slots=True)
class Picture:
    """An image that stands before or within `blocks[block]`, in the nearest box that has text."""

    block: int
    box: int
    attributes: Attributes


Mark = tuple[Anchor | None, int]  # the link that a run is in, and its styles
PLAIN: Mark = (None, 0)


@dataclass(slots=True)
class Layout:
    """A page as flat lists, which refer to each other by position."""

    runs: list[str] = field(default_factory=list)
    marks: list[Mark] = field(default_factory=list)  # one for each run
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # outer before inner; the first is the root
    anchors: list[Anchor] = field(default_factory=list)
    times: list[tuple[int, str, str]] = field(default_factory=list)  # block, names and datetime
    pictures: list[Picture] = field(default_factory=list)


def pack_numbers(numbers: list[int]) -> bytes:
    """A bit for each block, which is set for these."""
    return np.packbits(np.bincount(numbers).astype(bool)).tobytes() if numbers else b""


def unpack_numbers(packed: bytes) -> list[int]:
    numbers: list[int] = np.flatnonzero(np.unpackbits(np.frombuffer(packed, np.uint8))).tolist()
    return numbers
