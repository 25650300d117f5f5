"""What is read from a response, and the rules by which it is read."""

import re
from collections.abc import Callable
from dataclasses import dataclass, field

import mmh3

from topic_crawler.page import PageMetadata

ARTICLE, LIST, DOCUMENT, THREAD = "article", "list", "document", "thread"
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\ud800-\udfff\u200b\u2060\ufeff]")


@dataclass(frozen=True, slots=True)
class Rules:
    """How to read pages: a CSS selector for the main text, and the limits on one page."""

    selector: str = ""
    fields: tuple[tuple[str, str], ...] = ()  # the user's own, each with its CSS selector
    max_links: int = 20_000
    max_nesting: int = 5_000
    max_url_length: int = 4_096
    documents: bool = True
    agent: str = "topic-crawler"  # the name by which pages address this crawler
    views: bool = False  # whether `#/` links lead to other pages, as in a rendered application
    defers_markdown: bool = False  # whether an HTML page's waits for `write_markdown`


@dataclass(slots=True)
class Link:
    """An absolute URL, with its anchor and the words round that."""

    url: str
    anchor: str = ""
    context: str = ""
    in_main: bool = False
    in_heading: bool = False
    place: str = ""  # the names of the boxes round it


@dataclass(slots=True)
class ExtractedPage(PageMetadata):
    """A page as its extractor gives it."""

    text: str = ""
    markdown: str = ""
    blocks: bytes = b""  # which of them are its text, where its Markdown is yet to be written
    markdown_writer: Callable[[], str] | None = None  # for as long as its layout is at hand
    labels: str = ""  # the anchors of its breadcrumbs, categories and tags
    site_name: str = ""  # what its head says beside its headline; on a home page, all that it says
    has_scripted_links: bool = False  # whether a script writes links that a browser would find
    gate: str = ""  # the kind of gate that it is, such as a login
    short_copy: str | None = None  # the URL of its AMP version
    noindex: bool = False
    scripted: bool = False
    forward: str | None = None  # where a page that only redirects leads
    links: list[Link] = field(default_factory=list)
    bad_links: int = 0
    feeds: list[str] = field(default_factory=list)

    def write_markdown(self) -> None:
        """If that was deferred."""
        if self.markdown_writer:
            self.markdown, self.markdown_writer, self.blocks = self.markdown_writer(), None, b""


def printable(text: str) -> str:
    """Without invisible and control characters, which terminals obey and databases refuse."""
    return text if text.isprintable() else _CONTROL.sub("", text)


def line_hash(text: str) -> int:
    return mmh3.hash(text.encode(errors="replace"), signed=False)


def one_line(text: str) -> str:
    """With single spaces between its words. Most texts have those already."""
    text = text.strip()
    return text if text.isprintable() and "  " not in text else " ".join(text.split())
