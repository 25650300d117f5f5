"""One walk over the tree, which makes a page's `Layout`."""

import re

from selectolax.lexbor import LexborHTMLParser, LexborNode

from topic_crawler.extraction import elements, formulas, notation, pictures
from topic_crawler.extraction.elements import PURPOSES, TAGS_BY_ROLE, Purpose
from topic_crawler.extraction.language.characters import CHINESE_TEXT
from topic_crawler.extraction.layout import (
    CELLS,
    CODE,
    EMPHASIS,
    HEADINGS,
    LOWERED,
    PLAIN,
    RAISED,
    STRONG,
    STRUCK,
    Anchor,
    Attributes,
    Block,
    Box,
    Layout,
    Mark,
    Picture,
)
from topic_crawler.extraction.repeated_boxes import Contents, Key, RepeatedBoxes, Sizes
from topic_crawler.extraction.result import one_line, printable

_BOXES = frozenset(
    """address article aside blockquote body button caption center dd details dialog div dl dt
    fieldset figcaption figure footer form frameset h1 h2 h3 h4 h5 h6 header hr label legend li main
    menu nav noscript ol p pre section summary table td th tr ul""".split()
)
# An iframe's children are raw markup that no browser shows.
_NEVER_ENTERED = frozenset(
    """script style template svg select textarea datalist canvas noembed title rt rp iframe math
    img br -comment""".split()
)
_STYLES = {"code": CODE, "kbd": CODE, "samp": CODE, "tt": CODE}
_STYLES |= {"b": STRONG, "strong": STRONG, "i": EMPHASIS, "em": EMPHASIS}
_STYLES |= {"del": STRUCK, "s": STRUCK, "strike": STRUCK, "sup": RAISED, "sub": LOWERED}
_NAMED_INLINE = frozenset({"span", "font", "time", "abbr", "small", *_STYLES})
_PERMALINKS = frozenset("¶§#🔗\u200b\uf0c1")
_BREAK_IN_CHINESE = re.compile(rf"\n(?<=[{CHINESE_TEXT}]\n)\s*(?=[{CHINESE_TEXT}])")
_TIME_IN_A_TITLE = re.compile(r"\d{4}-\d\d?-\d\d? \d")  # beside words such as "3 days ago"
_MAX_PICTURES = 500
_MAY_REPEAT = frozenset("aside div dl footer form header li nav section table ul".split())
_MOST_COMPARED = 5_000_000  # characters of one page's boxes, which may lie within each other
_REPEATED = RepeatedBoxes()


def layout_of(tree: LexborHTMLParser) -> Layout:
    """Takes time linear in the size of the tree, and no recursion."""
    root = tree.body or tree.root
    _REPEATED.begin_page()
    return _Walker().walk(root) if root else Layout()


class _Walker:
    def __init__(self) -> None:
        self.layout = Layout(boxes=[Box("body", 0, 0)])
        self.box = self.start = self.linked = self.images = 0
        self.names = ""
        self.mark = PLAIN
        self.in_pre = self.is_muted = self.has_notation = False
        self.cell: Box | None = None
        self.numberings: dict[int, elements.Numbering] = {}  # by box
        self.line_end = self.formula_end = -1  # places in the runs
        self.compared = 0
        # The repeated box that is being walked: its number, its key, and what was there before it
        self.repeat: tuple[int, Key, Sizes, int] | None = None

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
                elif self.in_pre and node.tag in _BOXES:
                    self._end_line()
                if (anchor := self.mark[0]) is not mark[0] and anchor is not None:
                    anchor.end = len(runs)
                self.mark, node = mark, node.next
            elif (tag := node.tag or "") == "-text":
                text = node.text_content or ""
                if self.is_muted:
                    pass
                elif self.in_pre:
                    self._add_code(text)
                elif self.start < len(runs) or not text.isspace():
                    if (anchor := self.mark[0]) is not None:
                        if text in _PERMALINKS and "#" in anchor.href:
                            text = ""
                        self.linked += len(text.strip())
                    if "\n" in text and not text.isascii():
                        text = _BREAK_IN_CHINESE.sub("", text)
                    runs.append(text)
                    marks.append(self.mark)
                node = node.next
            elif tag in _NEVER_ENTERED:
                self._pass(tag, node)
                node = node.next
            else:
                above.append((node, self.box, self.mark, self.is_muted))
                if tag in _BOXES:
                    self._open_box(tag, node, node.attributes)
                    if tag in _MAY_REPEAT and self._copy_if_repeated(node, len(above)):
                        node = None
                        continue
                elif tag in _NAMED_INLINE:
                    self._open_inline(tag, node)
                elif tag in ("a", "area", "frame"):
                    self._open_anchor(tag, node.attributes)
                node = node.first_child
        self._end_block()
        self.layout.boxes[0].end = len(self.layout.blocks)
        return self.layout

    def _add(self, text: str) -> None:
        self.layout.runs.append(text)
        self.layout.marks.append(self.mark)

    def _add_code(self, text: str) -> None:
        is_between_lines = self.line_end == len(self.layout.runs) and "\n" in text
        if not (is_between_lines and text.isspace()):
            self.linked += len(text.strip()) if self.mark[0] else 0
            self._add(text.replace("\xa0", " "))

    def _end_line(self) -> None:
        runs = self.layout.runs
        if self.start < len(runs) and not runs[-1].endswith("\n"):
            self._add("\n")
            self.line_end = len(runs)

    def _follows_formula(self) -> bool:
        runs, end = self.layout.runs, self.formula_end
        return len(runs) - 3 < end and end > 0 and not "".join(runs[end:]).strip()

    def _add_formula(self, text: str) -> None:
        """Pages often have a formula in two forms, one after the other."""
        is_again = self._follows_formula() and self.layout.runs[self.formula_end - 1] == text
        if text and not self.is_muted and not is_again:
            self._add(text)
            self.formula_end = len(self.layout.runs)

    def _pass(self, tag: str, node: LexborNode) -> None:
        """For an element whose children are not text of the page."""
        if tag == "br":
            self._add("\n") if self.in_pre else self._end_block()
        elif tag == "img":
            self._add_image(node.attributes)
        elif tag == "iframe":
            outside = self.mark
            self._open_anchor(tag, node.attributes)
            self.mark = outside
        elif tag == "math":
            self._add_formula(formulas.delimited(formulas.from_mathml(node)))
        elif tag == "script" and (node.attributes.get("type") or "").startswith("math/tex"):
            self._add_formula(formulas.delimited(node.text()))
        elif tag == "svg" and self.cell and not self.cell.label:
            self.cell.label = pictures.icon_label({"title": node.text()[:50]} | node.attributes)

    def _add_image(self, attributes: Attributes) -> None:
        if text := pictures.as_text(attributes):
            self._add_formula(text)
            return
        self.images += 1
        if (anchor := self.mark[0]) is not None and not anchor.label:
            anchor.label = attributes.get("alt") or " "
        if self.cell and not self.cell.label:
            self.cell.label = pictures.icon_label(attributes)
        layout = self.layout
        if not self.is_muted and len(layout.pictures) < _MAX_PICTURES:
            block = len(layout.blocks) + (self.start < len(layout.runs))
            layout.pictures.append(Picture(block, self.box, attributes))

    def _set_style(self, style: int) -> None:
        self.mark = self.mark[0], self.mark[1] | style
        self.has_notation |= style >= STRUCK

    def _open_inline(self, tag: str, node: LexborNode) -> None:
        if style := _STYLES.get(tag):
            self._set_style(style)
            if tag == "code":
                self._open_code(node)
        if not (attributes := node.attributes):
            return
        get = attributes.get
        if classes := get("class"):
            if purpose := PURPOSES[classes]:
                self._serve(purpose, node)
            if self.cell and not self.cell.label:
                self.cell.label = pictures.icon_label(attributes)
        if not self.names:
            self.names = (classes or get("id") or "")[: elements.LONGEST_NAMES]
        if len(attributes) > bool(classes):
            self._open_unusual_inline(tag, node, attributes)

    def _open_code(self, node: LexborNode) -> None:
        if self.in_pre:
            if (before := node.prev) is not None and before.tag == "code":
                self._end_line()
        elif self.start == len(self.layout.runs) and node.next is None and node.css_first("br"):
            self._open_box("pre", node, node.attributes)

    def _open_unusual_inline(self, tag: str, node: LexborNode, attributes: Attributes) -> None:
        get = attributes.get
        self.is_muted |= elements.is_hidden(attributes)
        if css := get("style"):
            self._set_style(elements.STYLES[css])
            if self.in_pre and "user-select" in css:
                self._serve(Purpose.GUTTER, node)
        if tex := get("data-tex") or get("data-latex") or get("data-formula"):
            self._add_formula(formulas.delimited(tex))
            self.is_muted = True
        title = get("title") or ""
        is_a_time = tag == "abbr" or _TIME_IN_A_TITLE.match(title)
        if when := get("datetime") or (title if is_a_time else get("content")):
            names = elements.names(tag, attributes)
            if tag != "del":
                self.layout.times.append((len(self.layout.blocks), names, when))
        if self.cell and not self.cell.label:
            self.cell.label = pictures.icon_label(attributes)
        if get("role") in TAGS_BY_ROLE:
            self._open_box(tag, node, attributes)
        elif "onclick" in attributes:
            self._open_anchor(tag, attributes)

    def _serve(self, purpose: Purpose, node: LexborNode) -> None:
        """Acts on what an element's class shows it to be."""
        runs = self.layout.runs
        if purpose is Purpose.LINE and self.in_pre:
            self._end_line()
        elif purpose is Purpose.SPOKEN:  # elsewhere they may be all the words that a link has
            self.is_muted |= self.layout.boxes[self.box].tag in HEADINGS
        elif purpose is Purpose.TYPESET:
            self.is_muted |= self._follows_formula()
        elif purpose is Purpose.DENOMINATOR:
            if self.start < len(runs) and not self.is_muted and runs[-1].strip() not in ("/", "⁄"):
                self._add("/")
        elif not self.is_muted:
            self.is_muted = elements.is_boilerplate(purpose, node, self.in_pre)

    def _open_anchor(self, tag: str, attributes: Attributes) -> None:
        get = attributes.get
        href = get("src" if "frame" in tag else "href")
        if not href or href.startswith(("#", "javascript:")):
            href = next(iter(elements.scripted_targets(f"{href} {get('onclick')}")), href)
        if href is None:
            return
        place = len(self.layout.runs)
        anchor = Anchor(href, place, place, len(self.layout.blocks))
        if len(attributes) > 1:
            anchor.label = get("title") or get("alt") or get("aria-label") or ""
            rel = (get("rel") or "").lower()
            anchor.nofollow, anchor.is_tag = "nofollow" in rel, "tag" in rel or "category" in rel
            anchor.is_hidden = elements.is_hidden(attributes)
        anchor.is_hidden |= self.is_muted or self.layout.boxes[self.box].is_hidden
        self.layout.anchors.append(anchor)
        self.mark = anchor, self.mark[1]

    def _open_box(self, tag: str, node: LexborNode, attributes: Attributes) -> None:
        purpose = PURPOSES[attributes.get("class") or ""] if attributes else None
        if purpose:
            self._serve(purpose, node)
        if self.in_pre:
            self.is_muted |= tag == "button"
            return
        self._end_block()
        boxes = self.layout.boxes
        box = Box(tag, self.box, len(self.layout.blocks))
        if attributes:
            self._describe(box, attributes)
            if purpose is Purpose.LISTING and elements.holds_lines(node):
                box.tag = "pre"
        if box.tag in CELLS:
            self.cell, box.spans = box, (attributes.get("colspan"), attributes.get("rowspan"))
        elif box.tag == "ol":
            self.numberings[len(boxes)] = elements.Numbering(node, attributes)
        elif tag == "li" and boxes[self.box].tag == "ol":
            box.label = self.numberings[self.box].next_label(attributes.get("value"))
        self.box, self.in_pre = len(boxes), box.tag == "pre"
        boxes.append(box)
        if "onclick" in attributes:
            self._open_anchor(tag, attributes)

    def _describe(self, box: Box, attributes: Attributes) -> None:
        box.names = elements.names(box.tag, attributes)
        box.selector = elements.selector(box.tag, attributes)
        if len(attributes) > ("class" in attributes):
            box.is_hidden = elements.is_hidden(attributes)
            box.tag = TAGS_BY_ROLE.get(attributes.get("role") or "", box.tag)
            if css := attributes.get("style"):
                self._set_style(elements.STYLES[css] & STRUCK)
                box.tag = "pre" if box.tag == "div" and elements.keeps_spaces(css) else box.tag

    def _is_plain(self) -> bool:
        """Whether nothing round the open box bears on how its contents are read."""
        is_special = self.in_pre or self.is_muted or self.cell or self.mark != PLAIN
        return not is_special and self.line_end == self.formula_end == -1

    def _copy_if_repeated(self, node: LexborNode, depth: int) -> bool:
        layout, box = self.layout, self.layout.boxes[self.box]
        parent = layout.boxes[box.parent]
        place = (
            box.selector or parent.selector or layout.boxes[parent.parent].selector,
            box.tag,
            depth,
        )
        if not _REPEATED.is_worth_a_look(place):
            return False
        if self.compared > _MOST_COMPARED or not self._is_plain():
            return False
        key, found = _REPEATED.look_up(place, node)
        self.compared += key[1]
        if isinstance(found, bool):
            if found and self.repeat is None:
                self.repeat = self.box, key, Sizes.of(layout), self.images
            return False
        if len(layout.pictures) + len(found.part.pictures) > _MAX_PICTURES:
            return False
        self.images = found.add_to(layout, self.images)
        self.start = len(layout.runs)
        return True

    def _close_box(self) -> None:
        self._end_block()
        if self.repeat and self.repeat[0] == self.box:
            (_, key, before, images), self.repeat = self.repeat, None
            if self._is_plain() and len(self.layout.pictures) < _MAX_PICTURES:
                _REPEATED.keep(key, Contents.since(before, self.layout, images, self.images))
        boxes = self.layout.boxes
        box = boxes[self.box]
        box.end = len(self.layout.blocks)
        if box.tag in CELLS:  # an empty cell still takes a column
            self.cell = None
        elif box.start == box.end:
            del boxes[self.box :]
            for picture in reversed(self.layout.pictures):
                if picture.box < self.box:
                    break
                picture.box = box.parent
        self.box, self.in_pre = box.parent, False

    def _without_breaks_in_chinese(self, raw: str) -> str:
        """Those between two elements. Where these are links or have names, a space is meant."""
        if "\n" not in raw.strip():
            return raw
        runs = self.layout.runs
        for place in range(self.start + 1, len(runs) - 1):
            around = f"{runs[place - 1][-1:]}\n{runs[place + 1][:1]}"
            if runs[place].isspace() and "\n" in runs[place] and _BREAK_IN_CHINESE.search(around):
                runs[place] = ""
        return "".join(runs[self.start :])

    def _end_block(self) -> None:
        runs = self.layout.runs
        if self.start < len(runs):
            if self.has_notation:
                notation.rewrite(self.layout, self.start)
                self.has_notation = self.mark[1] >= STRUCK
            raw = "".join(runs[self.start :])
            if not (self.in_pre or self.linked or self.names or raw.isascii()):
                raw = self._without_breaks_in_chinese(raw)
            text = _code_text(raw) if self.in_pre else one_line(raw)
            if text := text if text.isprintable() else printable(text).rstrip(" "):
                text = text if self.in_pre else text.lstrip(" ")
                self.layout.blocks.append(
                    Block(
                        self.start, len(runs), text, self.linked, self.box, self.names, self.images
                    )
                )
                self.images = 0
            self.start, self.linked = len(runs), 0
        self.names = ""


def _code_text(raw: str) -> str:
    """Without blank lines at its ends. The first line keeps its indent."""
    first = len(raw) - len(raw.lstrip())
    return raw[raw.rfind("\n", 0, first) + 1 :].rstrip()
