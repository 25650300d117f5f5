"""PDFs and office files. Each is turned into plain HTML, all of which is its text."""

import re
from dataclasses import dataclass, field
from urllib.parse import unquote

from topic_crawler import urls
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.html import layout_of
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.links import LONGEST_ANCHOR, LinkCollector, Resolver
from topic_crawler.extraction.markdown import MarkdownWriter, plain_text
from topic_crawler.extraction.markup import parse_markup
from topic_crawler.extraction.result import DOCUMENT, ExtractedPage, Rules, printable
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.titles import letters
from topic_crawler.language.detection import language
from topic_crawler.reasons import FetchError, Reason

MOST_MARKUP = 10_000_000  # characters of the HTML that a document turns into
_PDF, _OLE = b"%PDF-", b"\xd0\xcf\x11\xe0"
_OFFICE_ENTRY = re.compile(
    rb"PK\x03\x04.{26}(?:\[Content_Types\]|_rels/|docProps/|word/|xl/|ppt/|customXml/)", re.S
)
_LOCKED_OFFICE = "EncryptedPackage".encode("utf-16-le")
_FILE_NAME = re.compile(
    r"^Microsoft \w+ - |\.\w{3,4}$|^untitled|^(?:PowerPoint|Presentation)\b", re.I
)


@dataclass
class Converted:
    """A document as HTML, and what its properties say."""

    title: str = ""
    created: str = ""
    links: list[str] = field(default_factory=list)  # beyond those in the HTML
    parts: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, markup: str) -> None:
        self.parts.append(markup)
        self.size += len(markup)
        if self.size > MOST_MARKUP:
            raise FetchError(Reason.TOO_LARGE, f"over {MOST_MARKUP:,} characters of text")


def _is_pdf(head: bytes) -> bool:
    """Some servers put a few stray bytes first."""
    before, found, _ = head[:1024].partition(_PDF)
    return bool(found) and len(before.strip()) < 8


def is_document(head: bytes) -> bool:
    return _is_pdf(head) or head.startswith(_OLE) or bool(_OFFICE_ENTRY.match(head))


def read_document(url: str, body: bytes, rules: Rules) -> ExtractedPage:
    # Their libraries are slow to load, and many crawls meet no document.
    if _is_pdf(body):
        from topic_crawler.extraction.pdf import convert
    elif not body.startswith(_OLE):
        from topic_crawler.extraction.office import convert
    elif _LOCKED_OFFICE in body:
        raise FetchError(Reason.LOCKED, "it needs a password")
    else:
        raise FetchError(Reason.DOCUMENT, "an office format from before 2007")
    converted = convert(body)
    layout = layout_of(parse_markup("".join(converted.parts), rules.max_nesting))
    numbers, tables = list(range(len(layout.blocks))), data_tables(layout)
    page, resolver = ExtractedPage(url, kind=DOCUMENT), Resolver(url, "utf-8", rules)
    page.text = plain_text(layout, numbers, tables)
    page.markdown = MarkdownWriter(layout, resolver.with_fragment).write(numbers, tables)
    page.lang, page.published = language(page.text), find_date(converted.created)

    # A title in the properties is often left over from a template, so it must be in the text.
    declared = printable(" ".join(converted.title.split()))
    headings = [b.text for b in layout.blocks[:10] if layout.boxes[b.box].tag in HEADINGS]
    choices = [
        declared * (letters(declared) in letters(page.text[:3000])),
        *headings,
        "" if _FILE_NAME.search(declared) else declared,
        page.text.partition("\n")[0][:LONGEST_ANCHOR],
        printable(unquote(urls.split(url)[2].rpartition("/")[2])),
    ]
    page.title = next(filter(None, choices), "")[:500]
    collector = LinkCollector(page, resolver, rules)
    collector.add_all(layout, range(len(layout.blocks)))
    for href in converted.links:
        collector.add(href)
    page.links = collector.links()
    return page
