"""Who wrote a post and when, from the short blocks round its text."""

import re
from bisect import bisect_left
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import date
from functools import cached_property

from topic_crawler.extraction.dates import find_date, is_month_first
from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import STRONG, Anchor, Layout

_LONGEST_STAMP, _LONGEST_NAME = 200, 40
_SURE = 3.5  # the score of a name that a byline or a link to a profile gives
_DIGIT = re.compile(r"\d")
_CLOCK = re.compile(r"(?<![\d:.])[0-2]?\d:[0-5]\d(?!\d)")
_AGO = re.compile(
    r"\d ?\w+ ago\b|\d ?(?:秒|分钟|小时|天|周|个月|年)前|\b(?:vor|il y a|hace) \d", re.I
)
_TWO_WAYS = re.compile(r"(?<!\d)(\d\d?)[-/](\d\d?)[-/]\d{4}")
_WEEKDAYS = "Mon", "Tue", "Wed", "Thu", "Fri", "Sat", "Sun"
_WEEKDAY = re.compile(rf"\b({'|'.join(_WEEKDAYS)})(?:\w*day)?\b")
_PERSON = re.compile(r"auth|user|member|profil|poster|creator|nick|name", re.I)
_PROFILE = re.compile(
    r"[/?&=](?:u|uid|users?|members?(?:list)?|profile|space|people)(?![a-z])", re.I
)
_BYLINE = re.compile(
    r"(?:\b(?:by|von|par|por|door)\s|(?:作者|发信人)\s?[:：]\s?)\s*(\S.{0,39}?)"
    r"(?=\s(?:on|am|le|el|op|at)\b|\s?[»•·|,，(（]|\s[-–—]\s|\s\d|$)",
    re.I,
)
_NO_NAME = re.compile(r"^(?![\W_]*\d{3}[\d*]{4})[\W\d_]*$|[:：]")  # though a long number may be one


@dataclass(frozen=True, slots=True)
class Stamp:
    """A block that tells a time. `day` is None for one such as "2 hours ago"."""

    block: int
    day: str | None
    has_clock: bool


def tells_a_time(text: str) -> bool:
    return bool(_CLOCK.search(text) or _AGO.search(text) or find_date(text))


def is_a_profile(href: str) -> bool:
    return bool(_PROFILE.search(href))


def _is_month_first(texts: Iterable[str], head: Head) -> bool:
    """By a date that can be read in only one way, or fits its weekday in only one."""
    for text in filter(_TWO_WAYS.search, texts):
        days = {order: find_date(text, order) for order in (True, False)}
        found, weekday = _TWO_WAYS.search(text), _WEEKDAY.search(text)
        if found and max(int(found[1]), int(found[2])) > 12:
            return int(found[2]) > 12
        fits = [
            order
            for order, day in days.items()
            if day and weekday and _WEEKDAYS[date.fromisoformat(day).weekday()] == weekday[1]
        ]
        if len(fits) == 1:
            return fits[0]
    return is_month_first(head)


def stamps_of(layout: Layout, head: Head) -> list[Stamp]:
    """In the order of the page."""
    texts = {
        number: text
        for number, block in enumerate(layout.blocks)
        if len(text := block.text) < _LONGEST_STAMP and _DIGIT.search(text)
    }
    month_first, found = _is_month_first(texts.values(), head), dict[int, Stamp]()
    for number, text in texts.items():
        day, has_clock = find_date(text, month_first), bool(_CLOCK.search(text))
        if day or has_clock or _AGO.search(text):
            found[number] = Stamp(number, day, has_clock)
    for number, _, value in reversed(layout.times):
        if number < len(layout.blocks) and (day := find_date(value, month_first)):
            found[number] = Stamp(number, day, True)
    return [found[number] for number in sorted(found)]


@dataclass(frozen=True, slots=True)
class Name:
    """What may be an author's, with its link if it has one."""

    text: str
    href: str
    score: float

    @property
    def is_sure(self) -> bool:
        return self.score > _SURE


def _may_be_a_name(text: str) -> bool:
    return len(text) <= _LONGEST_NAME and not _NO_NAME.search(text) and not tells_a_time(text)


class Bylines:
    """Finds the authors of one page's posts."""

    def __init__(self, layout: Layout) -> None:
        self._layout = layout

    @cached_property
    def _anchor_blocks(self) -> list[int]:
        return [anchor.block for anchor in self._layout.anchors]

    def anchors(self, blocks: range) -> list[Anchor]:
        start, end = (bisect_left(self._anchor_blocks, n) for n in (blocks.start, blocks.stop))
        return self._layout.anchors[start:end]

    def words(self, anchor: Anchor) -> str:
        return " ".join("".join(self._layout.runs[anchor.start : anchor.end]).split())

    def names(self, blocks: Sequence[int], stamp: int) -> list[Name]:
        """The likeliest first. `blocks` stand round a post's text, and `stamp` tells its time."""
        names = (name for number in blocks for name in self._in_block(number, stamp))
        found = [name for name in names if _may_be_a_name(name.text)]
        return sorted(found, key=lambda name: -name.score)

    def _in_block(self, number: int, stamp: int) -> Iterator[Name]:
        layout, block = self._layout, self._layout.blocks[number]
        box = layout.boxes[block.box]
        # The markup may say whose it is, on the element itself or further out.
        hints = block.names, box.names, layout.boxes[box.parent].names
        hint = max(
            (2 / (1 + far) for far, names in enumerate(hints) if _PERSON.search(names)), default=0
        )
        score = hint - abs(number - stamp) / 20 - 2 * box.is_hidden
        alone = 1.5 if hint else 0.5  # for a name that has the block to itself
        if number == stamp and (byline := _BYLINE.search(block.text)):
            yield Name(byline[1].strip(), "", score + 4)
        for anchor in self.anchors(range(number, number + 1)):
            if words := self.words(anchor):
                is_profile, is_alone = is_a_profile(anchor.href), words == block.text
                yield Name(words, anchor.href, score + 0.5 + is_alone * alone + 3 * is_profile)
        runs = (run for run in range(block.start, block.end) if layout.runs[run].strip())
        if (first := next(runs, None)) is not None and not layout.marks[first][0]:
            is_strong, words = bool(layout.marks[first][1] & STRONG), layout.runs[first].strip()
            is_alone = words == block.text
            if is_strong or is_alone or (hint and number == stamp):
                yield Name(" ".join(words.split()), "", score + is_strong + is_alone * alone)
