"""HTML or plain text to a `ExtractedPage`, with one parse."""

import re
from dataclasses import dataclass, field

from selectolax.lexbor import LexborHTMLParser

from topic_crawler import urls
from topic_crawler.extract import metadata
from topic_crawler.extract.decoding import decode
from topic_crawler.extract.layout import INVISIBLE, Anchor, Layout, lay_out
from topic_crawler.extract.maintext import main_blocks
from topic_crawler.language.detection import language
from topic_crawler.reasons import FetchError, Reason

_TAG = re.compile(r"<(/?)([a-zA-Z][\w:-]*)")
_NEVER_NESTED = frozenset(
    """a area base br col dd dt embed frame hr img input li link meta nobr option p param source
    tbody td th thead tr track wbr""".split()
)
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\ud800-\udfff\ufeff]")
_REFRESH = re.compile(r"\s*([\d.]*)\s*[;,]\s*(?:url\s*=\s*)?[\"']?([^\"']+)", re.I)
_CONTEXT = 80  # characters on each side of an anchor
_ANCHOR = 120


@dataclass(frozen=True, slots=True)
class Rules:
    """How to read pages: a CSS selector for the main text, and the limits on one page."""

    selector: str = ""
    max_links: int = 20_000
    max_nesting: int = 5_000
    max_url_length: int = 4_096


@dataclass(slots=True)
class Link:
    url: str
    anchor: str = ""
    context: str = ""
    in_main: bool = False


@dataclass(slots=True)
class ExtractedPage:
    url: str
    title: str = ""
    text: str = ""
    lang: str = "en"
    published: str | None = None
    canonical: str | None = None
    source: str | None = None
    noindex: bool = False
    scripted: bool = False
    forward: str | None = None  # where an immediate meta refresh leads
    links: list[Link] = field(default_factory=list)
    bad_links: int = 0
    feeds: list[str] = field(default_factory=list)


def printable(text: str) -> str:
    """Text without control characters, which terminals obey and databases refuse."""
    return text if text.isprintable() else _CONTROL.sub("", text)


def parse(
    url: str, body: bytes, content_type: str = "", robots: str = "", rules: Rules | None = None
) -> ExtractedPage:
    """Reads a response. `robots` is its X-Robots-Tag header. Raises `FetchError` past a limit."""
    rules = rules or Rules()
    markup, encoding = decode(body, content_type)
    if content_type.lower().startswith("text/plain"):
        text = printable("\n".join(markup.splitlines())).strip()
        title, noindex = text.partition("\n")[0][:_ANCHOR], "noindex" in _directives(robots)
        return ExtractedPage(url, title, text, language(text), noindex=noindex)
    _check_nesting(markup, rules.max_nesting)
    tree = LexborHTMLParser(markup)
    meta, refresh = _meta(tree)
    base_node = tree.css_first("base[href]")
    base = (base_node and urls.resolve(base_node.attributes["href"] or "", url, encoding)) or url
    directives = _directives(robots, meta.get("robots", ""), meta.get("topic-crawler", ""))
    page = ExtractedPage(
        url, noindex="noindex" in directives, scripted=bool(tree.css_first("script"))
    )
    page.published = metadata.declared_date(tree, meta)
    _read_head_links(page, tree, base, encoding)
    # Portals keep the markup of their lower sections in text areas, for a script to show later.
    deferred = "".join(text for node in tree.css("textarea") if "href" in (text := node.text()))
    tree.strip_tags(INVISIBLE, recursive=True)
    title_node = tree.css_first("title")
    title = title_node.text() if title_node else meta.get("og:title", "")
    tree.strip_tags(["title"], recursive=True)
    root = tree.body or tree.root
    layout = lay_out(root) if root else Layout()

    main = main_blocks(layout) if layout.blocks else []
    headings = [block.text for block in layout.blocks if block.tag == "h1"]
    page.title = printable(metadata.headline(" ".join(title.split()), headings[:10]))[:500]
    lines = _selected(tree, rules.selector) or [layout.blocks[number].text for number in main]
    if len(lines) > 1 and lines[0] == page.title:
        del lines[0]
    page.text = "\n".join(map(printable, lines))
    page.lang = language(page.text or page.title, (tree.root and tree.root.attrs.get("lang")) or "")
    if main:
        near = [block.text for block in layout.blocks[max(0, main[0] - 12) : main[0] + 4]]
        page.published = page.published or metadata.dateline(near)
        page.source = metadata.source([*map(printable, near), *page.text[-300:].splitlines()])

    if refresh:
        layout.anchors.insert(0, Anchor(refresh[2], 0, 0, -1, page.title, False))
        target = urls.resolve(refresh[2], base, encoding)
        if target and target != url and len(page.text) < 200:
            page.forward = target
    if "nofollow" not in directives:
        _lay_out_deferred(deferred, layout, rules)
        _read_links(page, layout, set(main), base, encoding, rules)
    return page


def _lay_out_deferred(markup: str, layout: Layout, rules: Rules) -> None:
    if markup:
        _check_nesting(markup, rules.max_nesting)
        tree = LexborHTMLParser(markup)
        tree.strip_tags(INVISIBLE, recursive=True)
        for node in tree.css('[href*="{"], [href*="<%"]'):  # blanks that a script would fill in
            del node.attrs["href"]
        if tree.body:
            lay_out(tree.body, layout)


def _check_nesting(markup: str, limit: int) -> None:
    """The parser takes time quadratic in the depth of the tree, so depth is estimated first."""
    if markup.count("<") <= 2 * limit:
        return
    depths: dict[str, int] = {}
    total = 0
    for closing, name in _TAG.findall(markup):
        name = name.lower()
        if name not in _NEVER_NESTED:
            change = -min(1, depths.get(name, 0)) if closing else 1
            depths[name] = depths.get(name, 0) + change
            total += change
            if total > limit:
                raise FetchError(Reason.TOO_COMPLEX, f"elements nest more than {limit} deep")


def _meta(tree: LexborHTMLParser) -> tuple[dict[str, str], re.Match[str] | None]:
    meta: dict[str, str] = {}
    refresh = None
    for node in tree.css("meta[content]"):
        get = node.attributes.get
        content = get("content") or ""
        if (get("http-equiv") or "").lower() == "refresh":
            if not (node.parent and node.parent.tag == "noscript"):
                refresh = refresh or _REFRESH.match(content)
        elif name := (get("name") or get("property") or get("itemprop") or "").lower():
            meta[name] = f"{meta[name]},{content}" if name in meta and name == "robots" else content
    return meta, refresh


def _directives(*values: str) -> set[str]:
    """Robots directives for every crawler or for this one; `otherbot: noindex` is not for us."""
    found = set()
    for line in "\n".join(values).lower().splitlines():
        ours = True
        for directive in line.split(","):
            name, colon, rest = (part.strip() for part in directive.partition(":"))
            if colon and not name.startswith(("max-", "unavailable_after")):
                ours, directive = name == "topic-crawler", rest
            if ours and not name.startswith("max-"):
                found.update(directive.split())
    return found | {"noindex", "nofollow"} if "none" in found else found


def _read_head_links(page: ExtractedPage, tree: LexborHTMLParser, base: str, encoding: str) -> None:
    for node in tree.css('link[rel~="canonical" i], link[rel~="alternate" i][type*="+xml" i]'):
        get = node.attributes.get
        target = urls.resolve(get("href") or "", base, encoding)
        if "canonical" in (get("rel") or "").lower():
            page.canonical = page.canonical or target
        elif target and re.search("rss|atom", get("type") or "", re.I):
            page.feeds.append(target)


def _selected(tree: LexborHTMLParser, selector: str) -> list[str]:
    lines: list[str] = []
    chosen: set[int] = set()
    for node in tree.css(selector) if selector else ():
        outer = node.parent
        while outer is not None and outer.mem_id not in chosen:
            outer = outer.parent
        chosen.add(node.mem_id)
        if outer is None:
            lines += [block.text for block in lay_out(node).blocks]
    return lines


def _read_links(
    page: ExtractedPage, layout: Layout, main: set[int], base: str, encoding: str, rules: Rules
) -> None:
    runs, blocks = layout.runs, layout.blocks
    resolved: dict[str, str | None] = {}
    links: dict[str, Link] = {}
    for anchor in layout.anchors:
        if anchor.nofollow or anchor.href[:1] in ("#", ""):
            continue
        if anchor.href not in resolved:
            resolved[anchor.href] = urls.resolve(anchor.href, base, encoding)
        target = resolved[anchor.href]
        if target is None or len(target) > rules.max_url_length:
            page.bad_links += 1
            continue
        own = " ".join("".join(runs[anchor.start : min(anchor.end, anchor.start + 50)]).split())
        words = printable(own or " ".join(anchor.label.split()))[:_ANCHOR]
        link = links.get(target)
        if link is None:
            if len(links) == rules.max_links:
                raise FetchError(Reason.TOO_COMPLEX, f"more than {rules.max_links} links")
            link = links[target] = Link(target, words)
        elif len(words) > len(link.anchor):
            link.anchor = words
        link.in_main = link.in_main or anchor.block in main
        if not link.context and 0 <= anchor.block < len(blocks):
            block = blocks[anchor.block]
            before = "".join(runs[max(block.start, anchor.start - 6) : anchor.start])[-_CONTEXT:]
            after = "".join(runs[anchor.end : min(block.end, anchor.end + 6)])[:_CONTEXT]
            link.context = f"{before} {after}".strip()
    if page.canonical and page.canonical not in links:
        links[page.canonical] = Link(page.canonical, page.title[:_ANCHOR])
    links.pop(page.url, None)
    page.links = list(links.values())
