"""One walk over the tree, which flattens a page into blocks of text, boxes and anchors."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from topic_crawler.extraction.result import printable
from topic_crawler.language.memo import Memo

HEADINGS = ("h1", "h2", "h3", "h4", "h5", "h6")
CELLS = ("td", "th")
CODE, STRONG, EMPHASIS = 1, 2, 4
_BOXES = frozenset(
    """address article aside blockquote body button caption center dd details dialog div dl dt
    fieldset figcaption figure footer form frameset h1 h2 h3 h4 h5 h6 header hr label legend li main
    menu nav noscript ol p pre section summary table td th tr ul""".split()
)
_STYLES = {"code": CODE, "kbd": CODE, "samp": CODE, "tt": CODE}
_STYLES |= {"b": STRONG, "strong": STRONG, "i": EMPHASIS, "em": EMPHASIS}
_NAMED_INLINE = frozenset({"span", "font", "time", "abbr", "small", *_STYLES})
_UNSEEN = re.compile(
    r"display\s*:\s*none|visibility\s*:\s*hidden|font-size\s*:\s*0(?:px)?\s*(?:;|!|$)"
    r"|(?:left|text-indent)\s*:\s*-\d{4}",
    re.I,
)
_SCRIPTED_LINK = re.compile(
    r"""(?:location(?:\.href)?\s*=|location\.(?:assign|replace)\s*\(|\bopen\s*\()\s*"""
    r"""(["'])([^"'\s]+)\1(?!\s*\+)"""
)
_PERMALINKS = frozenset("¶§#🔗\u200b\uf0c1")
_LONGEST_NAMES = 200
# The id of a heading or a section repeats its words, which may be any words at all.
_NAMED_BY_WORDS = frozenset({*HEADINGS, "section", "dt"})
_LASTING_NAME = re.compile(r"(?<!\S)[A-Za-z_][A-Za-z_-]{0,40}(?:(?<=[a-z])\d)?(?!\S)")
_FIRST_NAME = Memo(lambda names: found[0] if (found := _LASTING_NAME.search(names)) else "", 5000)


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


Attributes = dict[str, str | None]


def scripted_targets(script: str) -> list[str]:
    """The addresses that a script plainly goes to or opens."""
    return [target.replace("\\/", "/") for _, target in _SCRIPTED_LINK.findall(script)]


def _is_hidden(attributes: Attributes) -> bool:
    style = attributes.get("style")
    return "hidden" in attributes or bool(style and _UNSEEN.search(style))


def _names(tag: str, attributes: Attributes) -> str:
    get = attributes.get
    own_id = "" if tag in _NAMED_BY_WORDS else get("id") or ""
    names = f"{get('role') or ''} {get('itemprop') or ''} {own_id} {get('class') or ''}"
    return names.strip()[:_LONGEST_NAMES]


def _selector(tag: str, attributes: Attributes) -> str:
    if name := _FIRST_NAME[attributes.get("class") or ""]:
        return f".{name}"
    name = "" if tag in _NAMED_BY_WORDS else _FIRST_NAME[attributes.get("id") or ""]
    # A long id is most likely made from a heading, and so is this page's alone.
    return f"#{name}" if name and name.count("-") < 2 and not name.isupper() else ""


def lay_out(root: LexborNode) -> Layout:
    """Takes time linear in the size of the tree, and no recursion."""
    return _Walker().walk(root)


class _Walker:
    def __init__(self) -> None:
        self.layout = Layout(boxes=[Box("body", 0, 0)])
        self.box = self.start = self.linked = self.images = 0
        self.names = ""
        self.mark = PLAIN
        self.in_pre = self.is_muted = False

    def walk(self, root: LexborNode) -> Layout:
        runs, marks = self.layout.runs, self.layout.marks
        # For each open element: the box, mark and muting outside it
        above: list[tuple[LexborNode, int, Mark, bool]] = []
        node = root.first_child
        while node is not None or above:
            if node is None:
                node, box, mark, self.is_muted = above.pop()
                if box != self.box:
                    self._close_box()
                elif self.in_pre and node.tag in _BOXES and runs[-1:] != ["\n"]:
                    self._add("\n")
                if (anchor := self.mark[0]) is not mark[0] and anchor is not None:
                    anchor.end = len(runs)
                self.mark, node = mark, node.next
            elif (tag := node.tag or "") == "-text":
                text = node.text_content or ""
                if not self.is_muted and (self.start < len(runs) or not text.isspace()):
                    if (anchor := self.mark[0]) is not None:
                        if text in _PERMALINKS and "#" in anchor.href:
                            text = ""
                        self.linked += len(text.strip())
                    runs.append(text)
                    marks.append(self.mark)
                node = node.next
            else:
                above.append((node, self.box, self.mark, self.is_muted))
                self._open(tag, node)
                # An iframe's children are raw markup that no browser shows.
                node = None if tag == "iframe" else node.first_child
        self._end_block()
        self.layout.boxes[0].end = len(self.layout.blocks)
        return self.layout

    def _add(self, text: str) -> None:
        self.layout.runs.append(text)
        self.layout.marks.append(self.mark)

    def _open(self, tag: str, node: LexborNode) -> None:
        if tag in _BOXES:
            attributes = node.attributes
            if not self.in_pre:
                self._open_box(tag, attributes)
            if "onclick" in attributes:
                self._open_anchor(tag, attributes)
        elif tag in ("a", "area", "frame", "iframe"):
            self._open_anchor(tag, node.attributes)
        elif tag in _NAMED_INLINE:
            if style := _STYLES.get(tag):
                self.mark = self.mark[0], self.mark[1] | style
            if attributes := node.attributes:
                self._open_inline(tag, attributes)
        elif tag == "br":
            self._add("\n") if self.in_pre else self._end_block()
        elif tag == "img":
            self.images += 1
            if (anchor := self.mark[0]) is not None and not anchor.label:
                anchor.label = node.attributes.get("alt") or " "

    def _open_inline(self, tag: str, attributes: Attributes) -> None:
        get = attributes.get
        self.is_muted |= _is_hidden(attributes)
        if not self.names:
            self.names = (get("class") or get("id") or "")[:_LONGEST_NAMES]
        if when := get("datetime") or (get("title") if tag == "abbr" else get("content")):
            self.layout.times.append((len(self.layout.blocks), _names(tag, attributes), when))
        if "onclick" in attributes:
            self._open_anchor(tag, attributes)

    def _open_anchor(self, tag: str, attributes: Attributes) -> None:
        get = attributes.get
        href = get("src" if "frame" in tag else "href")
        if not href or href.startswith(("#", "javascript:")):
            href = next(iter(scripted_targets(f"{href} {get('onclick')}")), href)
        if href is None:
            return
        place = len(self.layout.runs)
        anchor = Anchor(href, place, place, len(self.layout.blocks))
        if len(attributes) > 1:
            anchor.label = get("title") or get("alt") or get("aria-label") or ""
            rel = (get("rel") or "").lower()
            anchor.nofollow, anchor.is_tag = "nofollow" in rel, "tag" in rel or "category" in rel
            anchor.is_hidden = _is_hidden(attributes)
        anchor.is_hidden |= self.is_muted or self.layout.boxes[self.box].is_hidden
        self.layout.anchors.append(anchor)
        self.mark = anchor, self.mark[1]

    def _open_box(self, tag: str, attributes: Attributes) -> None:
        self._end_block()
        box = Box(tag, self.box, len(self.layout.blocks))
        if attributes:
            box.names, box.is_hidden = _names(tag, attributes), _is_hidden(attributes)
            box.selector = _selector(tag, attributes)
            if tag in CELLS:
                box.spans = attributes.get("colspan"), attributes.get("rowspan")
        self.box, self.in_pre = len(self.layout.boxes), tag == "pre"
        self.layout.boxes.append(box)

    def _close_box(self) -> None:
        self._end_block()
        boxes = self.layout.boxes
        box = boxes[self.box]
        box.end = len(self.layout.blocks)
        if box.start == box.end and box.tag not in CELLS:  # an empty cell still takes a column
            del boxes[self.box :]
        self.box, self.in_pre = box.parent, False

    def _end_block(self) -> None:
        runs = self.layout.runs
        if self.start < len(runs):
            raw = "".join(runs[self.start :])
            text = raw.strip("\n").rstrip() if self.in_pre else " ".join(raw.split())
            if text := text if text.isprintable() else printable(text).strip(" "):
                self.layout.blocks.append(
                    Block(
                        self.start, len(runs), text, self.linked, self.box, self.names, self.images
                    )
                )
                self.images = 0
            self.start, self.linked = len(runs), 0
        self.names = ""
