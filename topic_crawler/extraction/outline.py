"""A page's markup as templates see it: the path to each box, and the entries that quote others."""

import re
from functools import cached_property
from itertools import accumulate

import mmh3

from topic_crawler import urls
from topic_crawler.extraction import dates, titles
from topic_crawler.extraction.features import COMMENTS
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.result import line_hash
from topic_crawler.extraction.source import Source

_MAX_SKELETON = 150  # paths
_PARAGRAPHS = 200  # the size of its own paragraphs from which a box holds text, and not layout
_LINKED = 0.8  # of a heading
_ENTRY_OPENING = 4  # blocks, among which an entry has its heading
TRAIL = "trail"
_CRUMB_SEPARATOR = re.compile(r"\s*(?:-?>+|[»›→＞]|\s/\s)\s*")
_TRAIL_ANCHORS, _CRUMBS, _LONGEST_CRUMB = 300, 7, 100
_OPENING = 8  # blocks, among which a box would have the page's own headline
_DATE_LINE = 200
_NEAR = 6  # blocks on each side of a text
_SENTENCE = 60
BODY = 1  # the path of the root
_WRAPPERS = frozenset("div section main article nav aside header footer form center".split())


class Outline:
    """A path is a hash of the tags and names from the root down. Sizes are in bytes of UTF-8."""

    def __init__(self, source: Source) -> None:
        self.source = source
        self.blocks, self.boxes = source.layout.blocks, source.layout.boxes
        self.paths = [BODY]
        self._steps = [box.tag + box.selector for box in self.boxes]
        for box, step in zip(self.boxes[1:], self._steps[1:], strict=True):
            self.paths.append(mmh3.hash(step, self.paths[box.parent], signed=False))
        self.first: dict[int, int] = {}  # by path, the first box that has it
        self._repeated: set[int] = set()
        for number, path in enumerate(self.paths):
            if self.first.setdefault(path, number) != number:
                self._repeated.add(path)
        self.sizes = [len(block.text.encode()) for block in self.blocks]
        self.unlinked = [
            size * max(0.0, 1 - block.linked / len(block.text))
            for size, block in zip(self.sizes, self.blocks, strict=True)
        ]

    def only(self, path: int) -> int | None:
        """The box that has this path, if just one does. The body counts only on a bare page."""
        if path in self._repeated or (path == BODY and not self.is_bare):
            return None
        return self.first.get(path)

    def has(self, path: int) -> bool:
        return self.only(path) is not None

    @cached_property
    def is_bare(self) -> bool:
        """Whether most of its text stands directly in the body, with no layout round it."""
        outer = [number for number, box in enumerate(self.boxes) if number and not box.parent]
        if not any(self.boxes[box].tag == "p" for box in outer):
            return False
        wrapped = sum(self.size(box) for box in outer if self.boxes[box].tag in _WRAPPERS)
        in_tables = sum(self.size(box) for box in outer if self.boxes[box].tag == "table")
        return 2 * wrapped < self.size(0) and in_tables < 0.8 * self.size(0)

    def span(self, box: int) -> range:
        return range(self.boxes[box].start, self.boxes[box].end)

    def ancestors(self, box: int) -> list[int]:
        """The box and those round it, from the inside, without the root."""
        chain = []
        while box:
            chain.append(box)
            box = self.boxes[box].parent
        return chain

    def neighbours(self, box: int) -> dict[int, list[int]]:
        """By path, the blocks of prose beside a box, but for comments and other records."""
        boxes, found = self.boxes, dict[int, list[int]]()
        while box and self.span(boxes[box].parent) == self.span(box):  # a mere wrapper
            box = boxes[box].parent
        if not box:
            return found
        parent, own = boxes[box].parent, self.span(box)
        around = self.span(parent)
        before = range(max(around.start, own.start - _NEAR), own.start)
        for block in (*before, *range(own.stop, min(around.stop, own.stop + _NEAR))):
            if self.unlinked[block] < _SENTENCE or self.in_entries[block] or self.is_heading(block):
                continue
            chain = [outer for outer in self.ancestors(self.blocks[block].box) if outer > parent]
            if not any(map(self._is_a_record, chain)):
                found.setdefault(self.paths[chain[-1] if chain else parent], []).append(block)
        return found

    def _is_a_record(self, number: int) -> bool:
        box = self.boxes[number]
        is_one_of_several = box.tag != "p" and self.paths[number] in self._repeated
        return box.tag == "li" or is_one_of_several or bool(COMMENTS.search(box.names))

    def line(self, block: int) -> int:
        return line_hash(self.blocks[block].text)

    def is_heading(self, block: int) -> bool:
        return self.boxes[self.blocks[block].box].tag in HEADINGS

    def selector(self, box: int) -> str:
        """A short CSS selector for a box: the fewest names above it that no other box has."""
        steps = self._steps
        alike = (n for n, step in enumerate(steps) if step == steps[box] and n != box)
        wanted, chains = [], [{steps[n] for n in self.ancestors(rival)} for rival in alike]
        for outer in self.ancestors(box):
            if outer == box or self.boxes[outer].selector:
                wanted.append(steps[outer])
                chains = [chain for chain in chains if steps[outer] in chain]
                if not chains and self.boxes[outer].selector:
                    break
        return " ".join(reversed(wanted)) or "body"

    @cached_property
    def skeleton(self) -> frozenset[int]:
        """The paths of the named boxes, but for those within a text, which are the author's."""
        if self.is_bare:
            return frozenset()
        boxes, paragraphs = self.boxes, [0.0] * len(self.boxes)
        for block, size in zip(self.blocks, self.unlinked, strict=True):
            box = boxes[block.box]
            paragraphs[box.parent if box.tag == "p" else block.box] += size
        in_text, found = [False], dict[int, None]()
        for number, box in enumerate(boxes[1:], 1):
            holds_text = bool(box.parent) and paragraphs[box.parent] >= _PARAGRAPHS
            in_text.append(in_text[box.parent] or holds_text)
            if box.selector and not in_text[number]:
                found[self.paths[number]] = None
        return frozenset(list(found)[:_MAX_SKELETON])

    def leads_away(self, block: int) -> bool:
        """Whether a block is a link to another page of the site."""
        source, found = self.source, self.blocks[block]
        if found.linked < _LINKED * len(found.text.replace(" ", "")):
            return False
        marks = source.layout.marks[found.start : found.end]
        target = next((source.resolver[anchor.href] for anchor, _ in marks if anchor), None)
        if not target or urls.key(target).rstrip("/") == urls.key(source.url).rstrip("/"):
            return False
        hosts = {urls.registered_domain(urls.host(url)) for url in (target, source.url)}
        return len(hosts) == 1 and urls.split(target)[2:] != ("/", "")

    def _is_own_headline(self, block: int) -> bool:
        text = titles.letters(self.blocks[block].text)
        title = titles.letters(self.source.head.title)
        return (
            self.is_heading(block)
            and len(text.encode()) > len(title.encode()) / 3
            and text in title
        )

    @cached_property
    def in_entries(self) -> list[bool]:
        """For each block, whether it is in a box that opens with a heading which leads away.

        That is how an index page shows what belongs to another, whether in part or whole.
        """
        flags, boxes = [False] * len(self.blocks), self.boxes
        headings = [n for n in range(len(flags)) if self.is_heading(n) and self.leads_away(n)]
        for place, heading in enumerate(headings):
            path = self.paths[self.blocks[heading].box]
            later = (n for n in headings[place + 1 : place + 50] if self._path_of(n) == path)
            limit, entry = next(later, len(flags)), range(0)
            for box in self.ancestors(self.blocks[heading].box):
                span = self.span(box)
                opening = span[:_OPENING]
                if heading - span.start >= _ENTRY_OPENING or boxes[box].end > limit:
                    break
                if any(map(self._is_own_headline, opening)):
                    break
                entry = span
                if sum(self.unlinked[heading : span.stop]) >= _PARAGRAPHS:
                    break
            flags[entry.start : entry.stop] = [True] * len(entry)
        return flags

    def _path_of(self, block: int) -> int:
        return self.paths[self.blocks[block].box]

    @cached_property
    def _own_totals(self) -> list[float]:
        """Running totals of the text that is neither linked nor quoted."""
        pairs = zip(self.unlinked, self.in_entries, strict=True)
        return [0, *accumulate(0 if is_quoted else size for size, is_quoted in pairs)]

    def size(self, box: int) -> int:
        return sum(self.sizes[self.boxes[box].start : self.boxes[box].end])

    def _own_size(self, box: int) -> float:
        return self._own_totals[self.boxes[box].end] - self._own_totals[self.boxes[box].start]

    def borrowed_share(self, box: int) -> float:
        """How much of a box is links, or entries that quote other pages."""
        return 1 - self._own_size(box) / max(1, self.size(box))

    def size_outside(self, box: int) -> int:
        """Of the page's own text beyond a box."""
        return int(self._own_totals[-1] - self._own_size(box))

    def headlines(self) -> dict[str, str]:
        """The declared titles and their parts, by place."""
        found: dict[str, str] = {}
        declared = titles.declared_titles(self.source.head)
        for text, origin in declared:
            # A start is counted from the end, as the headline may have separators of its own.
            same = [other for other, its in declared if its == origin]
            order = same[::-1] if origin.endswith("start") else same
            found[f"{origin} {order.index(text)}"] = " ".join(text.split())
        return found

    def trails(self) -> dict[str, str]:
        """By place, the end of each breadcrumb trail: a short run from the home page to here."""
        found = {}
        for anchor in self.source.layout.anchors[:_TRAIL_ANCHORS]:
            is_shown = anchor.href and anchor.end > anchor.start and anchor.block < len(self.blocks)
            target = self.source.resolver[anchor.href] if is_shown else None
            if not target or not urls.is_home(target):
                continue
            box, last = self.blocks[anchor.block].box, anchor.block
            if len(crumbs := _CRUMB_SEPARATOR.split(self.blocks[last].text)) == 1:
                last = self.span(box if len(self.span(box)) > 1 else self.boxes[box].parent)[-1]
                crumbs = [self.blocks[n].text for n in range(anchor.block, last + 1)[:_CRUMBS]]
            is_short = 1 < len(crumbs) < _CRUMBS and 0 < len(crumbs[-1]) < _LONGEST_CRUMB
            if is_short and not self._ends_in_a_link_away(last):
                found[f"{TRAIL} {self.paths[box]}"] = crumbs[-1]
        return found

    def _ends_in_a_link_away(self, number: int) -> bool:
        layout, block = self.source.layout, self.blocks[number]
        last = max((n for n in range(block.start, block.end) if layout.runs[n].strip()), default=0)
        if (anchor := layout.marks[last][0]) is None or anchor.href.startswith("#"):
            return False
        target = self.source.resolver[anchor.href]
        return not target or urls.key(target) != urls.key(self.source.url)

    def headline_at(self, place: str) -> str:
        """A place is a path, a trail, or the name of a declared title."""
        if place.startswith(TRAIL):
            return self.trails().get(place, "")
        if not place.isdigit():
            return self.headlines().get(place, "")
        span = self.span(box) if (box := self.first.get(int(place))) else range(0)
        if not span or self.leads_away(span.start):
            return ""
        is_whole = self.boxes[box or 0].tag in HEADINGS
        return " ".join(self.blocks[n].text for n in (span if is_whole else span[:1]))

    def dates(self, only: str = "") -> dict[str, str]:
        """The first date in each place. A place is a path, or the name of a declared date."""
        source, found = self.source, dict[str, str]()
        if not only.isdigit():
            for mention in dates.declared_mentions(source.url, source.head, source.layout):
                found.setdefault(f"{mention.source} {mention.names}", mention.day.isoformat())
        if only and not only.isdigit():
            return found
        month_first = dates.is_month_first(source.head)
        for number, block in enumerate(self.blocks):
            place = str(self.paths[block.box])
            is_wanted = (
                only in ("", place) and place not in found and self.sizes[number] < _DATE_LINE
            )
            if is_wanted and (day := dates.find_date(block.text, month_first)):
                found[place] = day
        return found
