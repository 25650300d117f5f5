"""One walk over the tree, which flattens a page into blocks of text, boxes and anchors."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborNode

from topic_crawler.language.memo import Memo

INVISIBLE = [
    "script",
    "style",
    "template",
    "svg",
    "select",
    "textarea",
    "datalist",
    "canvas",
    "noembed",
]
_BOXES = frozenset(
    """address article aside blockquote body button caption center dd details dialog div dl dt
    fieldset figcaption figure footer form frameset h1 h2 h3 h4 h5 h6 header hr legend li main menu
    nav noscript ol p pre section summary table tbody tfoot thead tr ul""".split()
)
_BOILERPLATE_TAGS = frozenset("aside button dialog footer menu nav noscript".split())
_MAYBE_BOILERPLATE_TAGS = frozenset({"figcaption", "form", "header"})
_BOILERPLATE = re.compile(
    r"(?<![a-z])(?:nav|ads?|tags?|side|meta|top|bar|hot|rank|foot|head|share|more|rail|toc|date"
    r"|info|tools?|bio|cta|bottom)(?![a-z])|navbar|navigation|menu|footer|header|masthead|sidebar"
    r"|breadcrumb|crumbs|shar(?:e|ing)|social|related|recommend|promo|advert|sponsor|banner|cookie"
    r"|newsletter|subscri|sign-?up|log-?in|popup|modal|widget|pagination|pager|copyright|byline"
    r"|author|caption|credit|toolbar|trending|popular|teaser|disclaimer|gallery|timestamp"
)
_NEVER_CONTENT = re.compile(r"comment(?!ary)|disqus|sr-only|screen-reader|visually-?hidden")
_CONTENT = re.compile(r"(?:article|entry|post|story)[-_]*(?:body|content|text)(?![\w-])")
_HIDDEN_STYLE = re.compile(r"display\s*:\s*none|visibility\s*:\s*hidden")
_BOILERPLATE_ROLES = frozenset({"navigation", "banner", "contentinfo", "complementary", "dialog"})

# What the markup says of a box.
PLAIN, CONTENT, MAYBE_BOILERPLATE, BOILERPLATE, NEVER_CONTENT = range(5)


def _hint(names: str) -> int:
    names = re.sub(r"(?<=[a-z])(?=[A-Z])", "-", names).lower()
    names = re.sub(r"\b(?:tag|category|has|with|no)-\S+", "", names)
    if _CONTENT.search(names):
        return CONTENT
    if _NEVER_CONTENT.search(names):
        return NEVER_CONTENT
    if "footer" in names.split():
        return BOILERPLATE
    return MAYBE_BOILERPLATE if _BOILERPLATE.search(names) else PLAIN


_HINTS = Memo(_hint, 20_000)


@dataclass(slots=True)
class Block:
    """A paragraph, heading, list item or table row: `runs[start:end]`."""

    start: int
    end: int
    text: str
    linked: int
    tag: str


@dataclass(slots=True)
class Box:
    """An element that holds `blocks[start:end]`."""

    start: int
    end: int
    tag: str
    hint: int


@dataclass(slots=True)
class Anchor:
    """A link whose text is `runs[start:end]`; `label` stands in when there is none."""

    href: str
    start: int
    end: int
    block: int
    label: str
    nofollow: bool


@dataclass(slots=True)
class Layout:
    runs: list[str] = field(default_factory=list)
    blocks: list[Block] = field(default_factory=list)
    boxes: list[Box] = field(default_factory=list)  # inner before outer
    anchors: list[Anchor] = field(default_factory=list)


def _box_hint(tag: str, attributes: dict[str, str | None]) -> int:
    hint = MAYBE_BOILERPLATE if tag in _MAYBE_BOILERPLATE_TAGS else PLAIN
    hint = BOILERPLATE if tag in _BOILERPLATE_TAGS else hint
    if not attributes or tag == "body":
        return hint
    get = attributes.get
    if get("itemprop") == "articleBody":
        return CONTENT
    style = get("style")
    hidden = "hidden" in attributes or (style and _HIDDEN_STYLE.search(style))
    if hidden or get("role") in _BOILERPLATE_ROLES:
        return BOILERPLATE
    # The id of a heading or a section repeats its words, which may be any words at all.
    own_id = "" if tag[0] == "h" or tag in ("section", "dt") else get("id") or ""
    return max(hint, _HINTS[f"{get('class') or ''} {own_id}"])


def lay_out(root: LexborNode, onto: Layout | None = None) -> Layout:
    """Takes time linear in the size of the tree, and no recursion."""
    layout = onto or Layout()
    runs, blocks, anchors = layout.runs, layout.blocks, layout.anchors
    above: list[tuple[LexborNode, Box | Anchor | None]] = []
    open_boxes = [Box(0, 0, "body", PLAIN)]
    anchor: Anchor | None = None
    start, linked = len(runs), 0

    def end_block() -> None:
        nonlocal start, linked
        if start < len(runs):
            tag, raw = open_boxes[-1].tag, "".join(runs[start:])
            if text := raw.strip("\n").rstrip() if tag == "pre" else " ".join(raw.split()):
                blocks.append(Block(start, len(runs), text, linked, tag))
            start, linked = len(runs), 0

    node = root.first_child
    while node is not None or above:
        if node is None:
            node, opened = above.pop()
            if isinstance(opened, Box):
                end_block()
                opened.end = len(blocks)
                if open_boxes.pop().start < opened.end:
                    layout.boxes.append(opened)
            elif opened is not None:
                opened.end, anchor = len(runs), None
            node = node.next
            continue
        tag, opened = node.tag, None
        if tag == "-text":
            text = node.text_content or ""
            if start < len(runs) or not text.isspace():
                runs.append(text)
                if anchor is not None:
                    linked += len(text.strip())
            node = node.next
            continue
        if tag in _BOXES:
            end_block()
            opened = Box(len(blocks), 0, tag, _box_hint(tag, node.attributes))
            open_boxes.append(opened)
        elif tag == "a" or tag == "area" or tag == "frame" or tag == "iframe":
            get = node.attributes.get
            if (href := get("href" if tag[0] == "a" else "src")) is not None:
                label = get("title") or get("alt") or get("aria-label") or ""
                nofollow = "nofollow" in (get("rel") or "").lower()
                anchors.append(Anchor(href, len(runs), len(runs), len(blocks), label, nofollow))
                if tag == "a":
                    opened = anchor = anchors[-1]
            if tag == "iframe":  # its children are raw markup that no browser shows
                node = node.next
                continue
        elif tag == "br":
            runs.append("\n") if open_boxes[-1].tag == "pre" else end_block()
        elif tag == "td" or tag == "th":
            runs.append(" ")
        elif tag == "img" and anchor is not None and not anchor.label:
            anchor.label = node.attributes.get("alt") or ""
        above.append((node, opened))
        node = node.first_child
    end_block()
    layout.boxes.append(Box(0, len(blocks), "body", PLAIN))
    return layout
