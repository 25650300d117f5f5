"""Runs of like records in a page, each with a text and a time, as the posts of a thread are.

A text is a box that holds an author's own words directly. The times that stand beside such boxes
show which of them are records (Song and others, 2010).
"""

import re
from bisect import bisect_left
from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cached_property

from topic_crawler.extraction.bylines import Stamp
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import HEADINGS, Box, Layout

_WRITTEN = frozenset(
    [*HEADINGS, *"p li ul ol dl dd dt pre blockquote figure figcaption table tr center".split()]
)
_NUMBER = re.compile(r"\d+")
_UNNUMBERED = Memo(lambda names: _NUMBER.sub("", names.partition(" ")[0]), 5000)
_CANDIDATES = 4  # places
_NEAR = 30  # blocks between a text and its time
_STAMPED = 0.6  # of a run's records


@dataclass(frozen=True, slots=True)
class Record:
    """`text` holds the author's blocks, and `frame` those too that belong with them."""

    box: int
    text: range
    frame: range
    stamp: Stamp | None

    @property
    def around(self) -> list[int]:
        return [*range(self.frame.start, self.text.start), *range(self.text.stop, self.frame.stop)]


def _name(box: Box) -> str:
    """Without numbers, which tell one record from the next, or an odd row from an even one."""
    return _UNNUMBERED[box.selector[1:] or box.names]


class Records:
    """A place is the nearest name round a box, with the tags from there down to it."""

    def __init__(self, layout: Layout, stamps: Sequence[Stamp]) -> None:
        self._blocks, self._boxes, self._stamps = layout.blocks, layout.boxes, stamps
        self._stamped = [stamp.block for stamp in stamps]
        self._dated = {stamp.block for stamp in stamps if stamp.day}
        self.places, self._holders = ["body"], [0]
        for number, box in enumerate(self._boxes[1:], 1):
            name = _name(box)
            self.places.append(
                f"{box.tag}.{name}" if name else f"{self.places[box.parent][-60:]}>{box.tag}"
            )
            holds = box.tag in ("td", "article") or (name and box.tag not in _WRITTEN)
            self._holders.append(number if holds else self._holders[box.parent])

    @cached_property
    def own_sizes(self) -> list[float]:
        """For each block, its unlinked bytes; none for a time, or what the page says again."""
        labels = [_NUMBER.sub("", block.text[:40]).partition(":")[0] for block in self._blocks]
        counts = Counter(labels)
        return [
            len(block.text.encode()) * max(0.0, 1 - block.linked / len(block.text))
            if (counts[label] == 1 or len(block.text) > 80) and number not in self._dated
            else 0.0
            for number, (block, label) in enumerate(zip(self._blocks, labels, strict=True))
        ]

    def place_of(self, block: int) -> str:
        return self.places[self._blocks[block].box]

    def held(self, blocks: range) -> Counter[int]:
        """By box, the size of these blocks that it holds directly."""
        sizes = Counter[int]()
        for number in blocks:
            sizes[self._holders[self._blocks[number].box]] += round(self.own_sizes[number])
        return sizes

    def likely_places(self) -> list[str]:
        """Those that several boxes have, and with the most text."""
        by_place: defaultdict[str, list[int]] = defaultdict(list)
        for box, size in self.held(range(len(self._blocks))).items():
            by_place[self.places[box]].append(size)
        totals = Counter({p: sum(sizes) for p, sizes in by_place.items() if len(sizes) > 1})
        return [place for place, total in totals.most_common(_CANDIDATES) if total]

    def at(self, place: str) -> list[Record]:
        """The run of records whose texts are at a place; none if too few of them have times."""
        boxes: list[int] = []
        for number in (n for n, its in enumerate(self.places) if its == place):
            box = self._boxes[number]
            is_inner = boxes and box.start < self._boxes[boxes[-1]].end
            if not is_inner and not self._dated.issuperset(range(box.start, box.end)):
                boxes.append(number)
        records, floor = [], 0
        for order, number in enumerate(boxes):
            before = self._boxes[boxes[order - 1]].end if order else 0
            after = self._boxes[boxes[order + 1]].start if order + 1 < len(boxes) else None
            records.append(self.record(number, floor, self._widest(number, before, after)))
            floor = records[-1].frame.stop
        return self._one_run(records)

    def _widest(self, number: int, before: int, after: int | None) -> range:
        """The blocks of the largest box round a text that holds no other."""
        boxes, text = self._boxes, self._boxes[number]
        while number and (parent := boxes[boxes[number].parent]).start >= before:
            is_far = max(text.start - parent.start, parent.end - text.end) > _NEAR
            if is_far or (after is not None and parent.end > after):
                break
            number = boxes[number].parent
        return range(boxes[number].start, boxes[number].end)

    def record(self, number: int, floor: int, widest: range) -> Record:
        """Its time may stand outside the `widest` box round it, though not before `floor`."""
        box, stamped = self._boxes[number], self._stamped
        text, start = range(box.start, box.end), max(floor, box.start - _NEAR)
        near = self._stamps[bisect_left(stamped, start) : bisect_left(stamped, widest.stop)]
        beside = [stamp for stamp in near if stamp.block not in text]
        # The day on which a member joined has no hour, or stands further from the text.
        stamp = max(
            beside,
            key=lambda s: (
                s.has_clock,
                self._common_box(number, s.block),
                -abs(s.block - box.start),
            ),
            default=None,
        )
        if stamp is None and box.start in self._dated and len(text) > 1:
            stamp, text = next(s for s in near if s.block == box.start), text[1:]
        start = widest.start
        if stamp and stamp.block < start:  # it has a row of its own
            start = max(floor, min(stamp.block, self._row_start(stamp.block, number)))
        return Record(number, text, range(max(start, min(floor, box.start)), widest.stop), stamp)

    def _common_box(self, number: int, block: int) -> int:
        """The innermost box that holds a box and a block."""
        while number and not self._boxes[number].start <= block < self._boxes[number].end:
            number = self._boxes[number].parent
        return number

    def _row_start(self, block: int, text: int) -> int:
        """Where the largest box begins that holds a block and not the text."""
        common, number = self._common_box(text, block), self._blocks[block].box
        while number > common and self._boxes[number].parent != common:
            number = self._boxes[number].parent
        return self._boxes[number].start if number > common else block

    def _one_run(self, records: list[Record]) -> list[Record]:
        """Up to the last whose time stands where most do. The first may have its own markup."""
        where = [r.stamp and self.place_of(r.stamp.block) for r in records]
        if not any(where):
            return []
        usual, most = Counter(filter(None, reversed(where))).most_common(1)[0]
        like = [order for order, place in enumerate(where) if place == usual]
        first = like[0] - bool(like[0] and where[like[0] - 1])
        run = records[first : like[-1] + 1]
        return run if most + 1 >= _STAMPED * len(run) else []
