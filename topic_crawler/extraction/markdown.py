"""Chosen blocks as plain text and as Markdown (CommonMark, with GitHub's tables)."""

import re
from collections.abc import Callable, Iterator
from itertools import groupby

from topic_crawler.extraction import pictures
from topic_crawler.extraction.layout import (
    CODE,
    EMPHASIS,
    HEADINGS,
    PLAIN,
    STRONG,
    STRUCK,
    Anchor,
    Block,
    Box,
    Layout,
    Picture,
)
from topic_crawler.extraction.result import one_line, printable
from topic_crawler.extraction.tables import DataTable

_SPECIAL = re.compile(r"[\\`*\[\]<~]|&(?=#?\w+;)|_(?:(?<![^\W_]_)|(?![^\W_]))|!$")
_MAYBE_SPECIAL = re.compile(r"[\\`*\[\]<~&_!]")
TEX = re.compile(
    r"\$\$([^$`]{1,3000})\$\$|\$(?!\s)([^$`]{1,3000})(?<!\s)\$(?!\d)"
    r"|\\\(((?:[^$`\\]|\\[^()]){1,3000}+)\\\)|\\\[((?:[^$`\\]|\\[^\[\]]){1,3000}+)\\\]"
)
_TEX_SIGN = re.compile(r"\\[a-zA-Z]{2}|[_^]\S|[=<>]")
_LIVE = re.compile(r"<(?=[a-zA-Z/!?])|\](?=\()")
_LINE_START = re.compile(r"^(\d{1,9}(?=[.)](?:\s|$))|(?=[#>+=|-]))")
_CLOSING_HASHES = re.compile(r"(?<!\S)#(?=#*$)")
_BACKTICKS = re.compile("`+")
_CODE_LANGUAGE = re.compile(r"(?:lang(?:uage)?-|highlight-|brush:\s*)(?!default)([\w+#]+)")
_ENDS_A_URL = re.compile(r"[()<>\\| `]")
_LISTS = ("ul", "ol")
_DEEPEST = 8  # lists and quotations


def _escape(text: str) -> str:
    return _SPECIAL.sub(r"\\\g<0>", text)


def is_surely_tex(text: str) -> bool:
    return _TEX_SIGN.search(text) is not None


def _escape_inline(text: str) -> str:
    """TeX is left as it is, between dollars, and only kept from making a tag or a link."""
    if not _MAYBE_SPECIAL.search(text):
        return text
    parts, end = [], 0
    for found in TEX.finditer(text) if "$" in text or "\\" in text else ():
        tex = found[found.lastindex or 0].strip()
        if is_surely_tex(tex):
            dollars = "$$" if found[0].startswith(("$$", "\\[")) else "$"
            parts += [
                _escape(text[end : found.start()]),
                dollars,
                _LIVE.sub(r"\g<0> ", tex),
                dollars,
            ]
            end = found.end()
    return "".join(parts) + _escape(text[end:])


def _escape_start(line: str) -> str:
    start = _LINE_START.match(line)
    return f"{start[1]}\\{line[start.end() :]}" if start else line


def _escape_url(url: str) -> str:
    return _ENDS_A_URL.sub(lambda found: f"%{ord(found[0]):02X}", url)


def from_text(text: str) -> str:
    """Plain text as Markdown that shows the same, with a paragraph for each line."""
    lines = filter(None, map(str.strip, text.split("\n")))
    return "\n\n".join(_escape_start(_escape_inline(line)) for line in lines)


def _fence(code: str, least: int) -> str:
    longest = max(map(len, _BACKTICKS.findall(code))) if "`" in code else 0
    return "`" * max(least, longest + 1)


def _pieces(numbers: list[int], tables: list[DataTable]) -> Iterator[int | DataTable]:
    """Block numbers, with a table in the place of its cells."""
    within = {number: table for table in tables for number in range(table.start, table.end)}
    last = None
    for number in numbers:
        if (table := within.get(number)) is None:
            yield number
        elif table is not last:
            yield (last := table)


def plain_text(
    layout: Layout, numbers: list[int], tables: list[DataTable], numbered: bool = False
) -> str:
    """A line for each block, and for each row of a table. `numbered` keeps lists' numbers."""
    blocks, lines = layout.blocks, []
    labels = {box.start: box.label for box in layout.boxes if box.tag == "li"} if numbered else {}
    for piece in _pieces(numbers, tables):
        if isinstance(piece, int):
            label = labels.get(piece)
            lines.append(f"{label}. {blocks[piece].text}" if label else blocks[piece].text)
        else:
            for row in piece.rows:
                cells = (
                    " ".join([block.text for block in blocks[cell.start : cell.end]])
                    or printable(cell.label)
                    for cell in row
                )
                lines.append(" ".join(filter(None, cells)))
    return "\n".join(filter(None, lines))


class MarkdownWriter:
    """Writes blocks of one layout as Markdown."""

    def __init__(self, layout: Layout, resolve: Callable[[str], str | None]) -> None:
        """`resolve` makes a link absolute."""
        self._layout, self._resolve = layout, resolve
        self._containers: dict[int, tuple[int, ...]] = {0: ()}
        self._markers: dict[int, str] = {}  # of the list items begun

    def write(self, numbers: list[int], tables: list[DataTable]) -> str:
        blocks, boxes = self._layout.blocks, self._layout.boxes
        parts, last_lists = list[str](), set[int]()
        figures = pictures.figures(self._layout, numbers)
        for piece in _pieces(numbers, tables):
            number = piece if isinstance(piece, int) else piece.start
            block = blocks[number]
            containers = self._around(block.box)
            if number in figures and (shown := self._figures(figures[number], containers)):
                parts += shown
                last_lists = set()
            tags = [boxes[n].tag for n in containers]
            heading = next(filter(HEADINGS.__contains__, tags), "")
            if isinstance(piece, DataTable):
                lines = self._table(piece)
            elif boxes[block.box].tag == "pre":
                lines = self._code(block)
            elif heading:
                words = _CLOSING_HASHES.sub(r"\\#", self._inline(block, STRONG))
                lines = [f"{'#' * int(heading[1])} {words}"]
            else:
                lines = [_escape_start(self._inline(block))]
            items = [n for n in containers if boxes[n].tag == "li"]
            lists = {boxes[item].parent for item in items}
            is_next_item = bool(lists & last_lists) and items[-1] not in self._markers
            parts.append("\n" if is_next_item else "\n\n")
            parts.append("\n".join([self._prefix(containers) + line for line in lines]))
            last_lists = lists
        parts += self._figures(figures.get(numbers[-1] + 1, []), ()) if figures else []
        return "".join(parts[1:])

    def _figures(self, found: list[Picture], containers: tuple[int, ...]) -> list[str]:
        """Each with the gap before it. They stay within the list items that have begun."""
        indent = " " * sum(len(self._markers.get(number, "")) for number in containers)
        shown: dict[str, str] = {}
        for picture in found:
            if (href := pictures.source(picture)) and (url := self._resolve(href)):
                alt = printable(" ".join((picture.attributes.get("alt") or "").split()))
                shown.setdefault(url, f"{indent}![{_escape(alt)}]({_escape_url(url)})")
        return [part for image in shown.values() for part in ("\n\n", image)]

    def _around(self, box: int) -> tuple[int, ...]:
        """The list items, quotations and headings that hold a box, from the outside."""
        boxes, path = self._layout.boxes, []
        while box not in self._containers:
            path.append(box)
            box = boxes[box].parent
        containers = self._containers[box]
        for box in reversed(path):
            if boxes[box].tag in ("li", "blockquote", *HEADINGS) and len(containers) < _DEEPEST:
                containers += (box,)
            elif boxes[box].tag in _LISTS and len(containers) < _DEEPEST:
                containers += self._item_before(box)
            self._containers[box] = containers
        return containers

    def _item_before(self, box: int) -> tuple[int, ...]:
        """A list that stands directly in a list is shown under the item before it."""
        boxes, outer, before = self._layout.boxes, self._layout.boxes[box].parent, box - 1
        if boxes[outer].tag not in _LISTS:
            return ()
        while boxes[before].parent > outer:
            before = boxes[before].parent
        return (before,) if before in self._markers else ()

    def _prefix(self, containers: tuple[int, ...]) -> str:
        """A list item's first line has its marker, and the others are indented as far."""
        boxes, prefix = self._layout.boxes, ""
        for number in containers:
            box = boxes[number]
            if box.tag == "blockquote":
                prefix += "> "
            elif number in self._markers:
                prefix += " " * len(self._markers[number])
            elif box.tag == "li":
                if box.label.isdecimal():
                    self._markers[number] = f"{box.label}. "
                    prefix += self._markers[number]
                else:  # Markdown has no letters for lists
                    self._markers[number] = "- "
                    prefix += f"- {box.label}. " if box.label else "- "
        return prefix

    def _code(self, block: Block) -> list[str]:
        boxes, fence = self._layout.boxes, _fence(block.text, 3)
        box = boxes[block.box]
        outer = boxes[box.parent]
        names = f"{block.names} {box.names} {outer.names} {boxes[outer.parent].names}"
        named = _CODE_LANGUAGE.search(names)
        return [fence + (named[1] if named else ""), *block.text.split("\n"), fence]

    def _table(self, table: DataTable) -> list[str]:
        rows = [[self._cell(cell) if cell else "" for cell in row] for row in table.grid()]
        width = max(map(len, rows))
        rows[:1] = [rows[0] + [""] * (width - len(rows[0])), ["---"] * width]
        return [f"| {' | '.join(row)} |" for row in rows]

    def _cell(self, cell: Box) -> str:
        parts = [
            "<br>".join(_styled(line, CODE) for line in block.text.split("\n"))
            if self._layout.boxes[block.box].tag == "pre"
            else self._inline(block)
            for block in self._layout.blocks[cell.start : cell.end]
        ]
        return (" ".join(parts) or _escape(printable(cell.label))).replace("|", "\\|")

    def _inline(self, block: Block, implied: int = 0) -> str:
        """`implied` are the styles that need no marks here."""
        marks = self._layout.marks[block.start : block.end]
        if marks.count(PLAIN) == len(marks):
            return _escape_inline(block.text)
        if marks.count(marks[0]) == len(marks):  # as for most entries of a list
            return self._linked(marks[0][0], _styled(block.text, _shown(marks[0][1] & ~implied)))
        runs, parts = zip(marks, self._layout.runs[block.start : block.end], strict=True), []
        for anchor, linked in groupby(runs, lambda pair: pair[0][0]):
            text = "".join(
                _styled("".join([run for _, run in alike]), styles)
                for styles, alike in groupby(linked, lambda pair: _shown(pair[0][1] & ~implied))
            )
            parts.append(self._linked(anchor, text))
        return printable(one_line("".join(parts)))

    def _linked(self, anchor: Anchor | None, text: str) -> str:
        target = anchor and text.strip() and self._resolve(anchor.href)
        return _wrap(text, "[", f"]({_escape_url(target)})") if target else text


def _shown(styles: int) -> int:
    """Struck text and code take no other style, and two spans that touch would be read as one."""
    return styles & STRUCK or styles & CODE or styles & (STRONG | EMPHASIS)


def _wrap(text: str, opening: str, closing: str) -> str:
    """Leaves spaces outside the marks."""
    before, after = " " * text[0].isspace(), " " * text[-1].isspace()
    return f"{before}{opening}{text.strip()}{closing}{after}"


def _styled(text: str, styles: int) -> str:
    if not styles or not (core := text.strip()):
        return _escape_inline(text)
    if styles & STRUCK:  # its marks are in the text already
        return _escape_inline(text).replace("\\~\\~", "~~")
    if styles & CODE:
        fence, padding = _fence(text, 1), " " * ("`" in text)
        return _wrap(text, fence + padding, padding + fence)
    # Next to punctuation, CommonMark may show the stars themselves.
    if not (core[0].isalnum() and core[-1].isalnum()):
        return _escape_inline(text)
    stars = "**" * bool(styles & STRONG) + "*" * bool(styles & EMPHASIS)
    return _wrap(_escape_inline(text), stars, stars)
