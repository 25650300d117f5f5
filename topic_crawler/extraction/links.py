"""A page's links, each with its anchor and context, and where a page that only redirects leads."""

import re
from collections import Counter
from collections.abc import Collection, Container, Iterable, Mapping, Sequence
from functools import lru_cache
from html import unescape
from itertools import islice
from urllib.parse import parse_qs

from selectolax.lexbor import LexborHTMLParser

from topic_crawler import urls
from topic_crawler.doctypes import type_by_path
from topic_crawler.extraction.elements import scripted_targets
from topic_crawler.extraction.head import Head
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.layout import HEADINGS, Anchor, Layout
from topic_crawler.extraction.result import ExtractedPage, Link, Rules, one_line, printable
from topic_crawler.reasons import FetchError, Reason

LONGEST_ANCHOR = 120
_CONTEXT = 80  # characters on each side of an anchor
_RUNS_OF_CONTEXT, _RUNS_OF_ANCHOR = 6, 50
_LONGEST_REMEMBERED = 300
_ABOVE, _BELOW = 8, 3  # blocks round the text, in which a link may be a label
_MAX_LABELS, _LONGEST_LABEL = 12, 30
_LOOKS_LIKE_A_URL = re.compile(r"^\S*(?:/|\.[a-z]{3,5}$|\?\w+=)")
_LINK_IN_SCRIPT = re.compile(
    r"""<a\b[^<>]{0,200}?\bhref=\\?["']((?:[\w./:?=&%-]|\\/){2,500})\\?["']"""
    r"""[^<>+]{0,200}>([^<>+"']{0,200})<"""
)
_MAX_ATTACHMENTS = 200
_DOCUMENT = re.compile(r"\.(?:pdf|docx?|xlsx?|pptx?|od[tsp]|rtf|wps)(?:$|[?#&])", re.I)
_PDF = re.compile(r"""\.pdf["']""")
_VIEWERS_FILE = re.compile(r"""\s[\w-]+(?:src|url|file|pdf)=["']([^"'<>\s]+)["']$""", re.I)
_REFRESH = re.compile(r"\s*[\d.]*\s*[;,]\s*(?:url\s*=\s*)?[\"']?([^\"']+)", re.I)
_CONDITIONAL = re.compile(r"\bif\s*\(|\bfunction\s+\w|click|\?\s")
_VIEW = re.compile(r"#(?:/|!/?)[^/]")
# Such a link does something, in the user's name if there is a cookie.
_ACTION = re.compile(
    r"[/=](?:log|sign)[-_]?(?:out|off)(?:\.(?:php|aspx?|jsp|do|action|cgi))?/?(?:$|[?&])"
    r"|[/?&=](?:add|remove)[-_]?(?:to|from)[-_]?(?:cart|basket|bag|wish_?list|compare)"
    r"(?:$|[=?&/.])|/(?:cart|basket|wishlist)/(?:add|remove)\b|[?&]mark=(?:topics|forums)\b",
    re.I,
)
_IS_ACTION = Memo(lambda url: _ACTION.search(url) is not None, 20_000)


def _absolute(href: str, base: str, encoding: str) -> str | None:
    url = urls.resolve(href, base, encoding)
    has_parameters = url and len(href) > 20 and "=" in url
    if url and has_parameters and (bare := urls.without_session(url)) != url.rstrip("?&"):
        return bare
    return url


_absolute_again = lru_cache(maxsize=30_000)(_absolute)


class Resolver(dict[str, str | None]):
    """From each link as written to its absolute URL, or None if it is unusable."""

    def __init__(self, base: str, encoding: str, rules: Rules) -> None:
        self._base, self._encoding, self._rules = base, encoding, rules
        self._root = "/".join(base.split("/")[:3]) + "/"

    def __missing__(self, href: str) -> str | None:
        # A site's menu is mostly written so that it means the same on each page.
        if href.startswith(("/", "http://", "https://")) and len(href) < _LONGEST_REMEMBERED:
            url = _absolute_again(href, self._root, self._encoding)
        else:
            url = _absolute(href, self._base, self._encoding)
        if url and self._rules.views and (view := _VIEW.search(href)):
            url = urls.with_fragment(url, href[view.start() :])
        self[href] = url if url and len(url) <= self._rules.max_url_length else None
        return self[href]

    def with_fragment(self, href: str) -> str | None:
        url, at = self[href], href.find("#")
        return urls.with_fragment(url, href[at:]) if url and 0 <= at < len(href) - 1 else url


def refresh_target(value: str) -> str | None:
    """From a Refresh header or meta element."""
    return found[1] if (found := _REFRESH.match(value)) else None


def scripted_redirect(head: Head) -> str | None:
    """Where a script leads, if that does not depend on anything."""
    plain = [script for script in head.scripts if not _CONDITIONAL.search(script)]
    targets = {target for script in plain for target in scripted_targets(script)}
    return targets.pop() if len(targets) == 1 else None


class LinkCollector:
    """Gathers a page's links, one for each URL."""

    def __init__(self, page: ExtractedPage, resolver: Resolver, rules: Rules) -> None:
        self._page, self._resolver, self._rules = page, resolver, rules
        self._links: dict[str, Link] = {}

    def add(self, href: str, words: str = "") -> Link | None:
        if not href or (href[0] == "#" and not (self._rules.views and _VIEW.match(href))):
            return None
        if (target := self._resolver[href]) is None:
            self._page.bad_links += 1
            return None
        if (link := self._links.get(target)) is None:
            if len(self._links) == self._rules.max_links:
                raise FetchError(Reason.TOO_COMPLEX, f"more than {self._rules.max_links} links")
            link = self._links[target] = Link(target)
        # A link to the whole page names it, and one with a fragment only a part of it.
        if not link.anchor or (len(words) > len(link.anchor) and "#" not in href):
            link.anchor = words[:LONGEST_ANCHOR]
        elif "#" in href and len(link.context) < 2 * _CONTEXT:
            link.context = f"{link.context} {words[:_CONTEXT]}".strip()
        return link

    def add_all(self, layout: Layout, main: Container[int] = ()) -> None:
        places, under_headings = _places(layout), dict[str, int]()
        for anchor in layout.anchors:
            runs = layout.runs[anchor.start : min(anchor.end, anchor.start + _RUNS_OF_ANCHOR)]
            words = one_line("".join(runs))
            is_bait = anchor.is_hidden and not words and not anchor.label
            if anchor.nofollow or is_bait:
                continue
            words = printable(words or " ".join(anchor.label.split()))
            if link := self.add(anchor.href, words):
                in_main = anchor.block in main
                if anchor.block < len(layout.blocks) and (in_main > link.in_main or not link.place):
                    link.place = places[layout.blocks[anchor.block].box]
                if in_main:
                    link.in_main = True
                    link.in_heading |= layout.boxes[layout.blocks[anchor.block].box].tag in HEADINGS
                link.context = link.context or _context(layout, anchor)
                if in_main and anchor.block - 1 in main:
                    under_headings[link.url] = anchor.block - 1
        self._name_by_headings(layout, under_headings)

    def _name_by_headings(self, layout: Layout, before: Mapping[str, int]) -> None:
        """Links that all say the same, such as "See more", are named by the block before each."""
        headed = {
            url: layout.blocks[number].text
            for url, number in before.items()
            if layout.boxes[layout.blocks[number].box].tag in HEADINGS
        }
        counts = Counter(self._links[url].anchor for url in headed)
        for url, heading in headed.items():
            if counts[self._links[url].anchor] > 1:
                self._links[url].anchor = heading[:LONGEST_ANCHOR]

    def links(self, side_patterns: Collection[str] = ()) -> list[Link]:
        """Without those on the page's host that have one of these patterns."""
        self._links.pop(self._page.url, None)
        links = [link for url, link in self._links.items() if not _IS_ACTION[url]]
        if not side_patterns:
            return links
        host = urls.host(self._page.url)
        return [
            link
            for link in links
            if urls.pattern(link.url) not in side_patterns or urls.host(link.url) != host
        ]


def _places(layout: Layout) -> list[str]:
    """For each box, its tag and the two nearest names round it."""
    nearest, both = [""], [""]
    for box in layout.boxes[1:]:
        if box.selector:
            both.append(box.selector + nearest[box.parent])
            nearest.append(box.selector)
        else:
            both.append(both[box.parent])
            nearest.append(nearest[box.parent])
    return [box.tag + names for box, names in zip(layout.boxes, both, strict=True)]


def labels(layout: Layout, main: Sequence[int]) -> str:
    """What a page is filed under: its tags, and the short links just above and below its text."""
    if not main:
        return ""
    near = {*range(main[0] - _ABOVE, main[0]), *range(main[-1] + 1, main[-1] + 1 + _BELOW)}
    tagged = [anchor for anchor in layout.anchors if anchor.is_tag][:_MAX_LABELS]
    anchors = tagged or [anchor for anchor in layout.anchors if anchor.block in near]
    texts = ("".join(layout.runs[anchor.start : anchor.end]).strip() for anchor in anchors)
    short = [text for text in texts if len(text.encode()) <= _LONGEST_LABEL]
    return printable("\n".join(short[-_MAX_LABELS:]))


def pager_options(tree: LexborHTMLParser) -> list[tuple[str, str]]:
    """Each href and its words, for the options of a menu that leads to other pages."""
    menus = (menu for menu in tree.tags("select") if "onchange" in menu.attributes)
    options = (option for menu in menus for option in menu.css("option"))
    found = ((node.attributes.get("value") or "", node.text().strip()) for node in options)
    return [(href, words) for href, words in found if _LOOKS_LIKE_A_URL.search(href)]


def _is_a_document(href: str) -> bool:
    return type_by_path(href.partition("#")[0].partition("?")[0]) is not None


def embedded_documents(tree: LexborHTMLParser, markup: str) -> list[tuple[str, str]]:
    """The same for documents that are shown in the page, by the browser or by a viewer."""
    found = []
    for node in (*tree.tags("embed"), *tree.tags("object"), *tree.tags("iframe")):
        get = node.attributes.get
        href = get("src") or get("data") or ""
        href = parse_qs(href.partition("?")[2].partition("#")[0]).get("file", [href])[0]
        if href and (_is_a_document(href) or "pdf" in (get("type") or "")):
            found.append((href, get("title") or ""))
    for ending in islice(_PDF.finditer(markup), _MAX_ATTACHMENTS):  # a viewer's own attribute
        start = max(0, ending.start() - _LONGEST_REMEMBERED)
        if named := _VIEWERS_FILE.search(markup, start, ending.end()):
            found.append((unescape(named[1]), ""))
    return found


def attachments(
    layout: Layout, main: Sequence[int], resolver: Resolver, embedded: Iterable[tuple[str, str]]
) -> list[str]:
    """The documents that are embedded, or linked from the text or from just below it."""
    near = range(main[0], main[-1] + 1 + _BELOW) if main else range(0)
    hrefs = [href for href, _ in embedded]
    for anchor in layout.anchors:
        # A download's URL may have no ending, where its words are the file's name.
        if anchor.block in near and not anchor.href.startswith("#"):
            words = layout.runs[anchor.end - 1].strip() if anchor.end > anchor.start else ""
            hrefs += [anchor.href] * bool(_DOCUMENT.search(anchor.href) or _DOCUMENT.search(words))
    return list(dict.fromkeys(filter(None, map(resolver.__getitem__, hrefs))))[:_MAX_ATTACHMENTS]


def written_by_scripts(scripts: Iterable[str]) -> list[tuple[str, str]]:
    """The same for the plain links in scripts that write markup."""
    matches = (_LINK_IN_SCRIPT.findall(script) for script in scripts if "href" in script)
    return [(href.replace("\\/", "/"), words) for found in matches for href, words in found]


def _context(layout: Layout, anchor: Anchor) -> str:
    if anchor.block >= len(layout.blocks):
        return ""
    block, runs = layout.blocks[anchor.block], layout.runs
    if anchor.start <= block.start and block.end <= anchor.end:  # as in any menu
        return ""
    before = "".join(runs[max(block.start, anchor.start - _RUNS_OF_CONTEXT) : anchor.start])
    after = "".join(runs[anchor.end : min(block.end, anchor.end + _RUNS_OF_CONTEXT)])
    return f"{before[-_CONTEXT:]} {after[:_CONTEXT]}".strip()
