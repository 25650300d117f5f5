"""PDFs and office files. Each is turned into plain HTML, all of which is its text."""

import re
from dataclasses import dataclass, field
from importlib import import_module
from urllib.parse import unquote

from topic_crawler import urls
from topic_crawler.doctypes import DocumentType
from topic_crawler.extraction.credits import stated
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.links import LONGEST_ANCHOR, LinkCollector, Resolver
from topic_crawler.extraction.markdown import MarkdownWriter, plain_text
from topic_crawler.extraction.markup import parse_markup
from topic_crawler.extraction.result import DOCUMENT, ExtractedPage, Rules, printable
from topic_crawler.extraction.tables import data_tables
from topic_crawler.extraction.titles import letters
from topic_crawler.extraction.walker import layout_of
from topic_crawler.reasons import FetchError, Reason

MAX_MARKUP = 10_000_000  # characters of the HTML that a document turns into
# The readers lack these styles, so such text passes them between private characters.
SHIFTS = {"superscript": "\U000f0000\U000f0001", "subscript": "\U000f0002\U000f0003"}
_SHIFT_TAGS = str.maketrans(
    dict(zip("".join(SHIFTS.values()), ("<sup>", "</sup>", "<sub>", "</sub>"), strict=True))
)
_FILE_NAME = re.compile(
    r"^Microsoft \w+ - |\.\w{3,4}$|^untitled|^(?:PowerPoint|Presentation)\b", re.I
)


def shifted(text: str, shift: str) -> str:
    """`shift` is superscript or subscript; any other leaves the text as it is."""
    marks = SHIFTS.get(shift)
    return f"{marks[0]}{text}{marks[1]}" if marks else text


@dataclass
class Converted:
    """A document as HTML, and what its properties say."""

    title: str = ""
    author: str = ""
    description: str = ""
    created: str = ""
    links: list[str] = field(default_factory=list)  # beyond those in the HTML
    parts: list[str] = field(default_factory=list)
    size: int = 0

    def add(self, markup: str) -> None:
        self.parts.append(markup)
        self.size += len(markup)
        if self.size > MAX_MARKUP:
            raise FetchError(Reason.TOO_LARGE, f"over {MAX_MARKUP:,} characters of text")


def read_document(url: str, body: bytes, kind: DocumentType, rules: Rules) -> ExtractedPage:
    # Their libraries are slow to load, and many crawls meet no document.
    converted: Converted = import_module(f"{__package__}.{kind.reader}").convert(body)
    layout = layout_of(
        parse_markup("".join(converted.parts).translate(_SHIFT_TAGS), rules.max_nesting)
    )
    numbers, tables = list(range(len(layout.blocks))), data_tables(layout)
    page, resolver = ExtractedPage(url, kind=DOCUMENT), Resolver(url, "utf-8", rules)
    page.text = plain_text(layout, numbers, tables, numbered=True)
    page.markdown = MarkdownWriter(layout, resolver.with_fragment).write(numbers, tables)
    page.lang, page.published = language(page.text), find_date(converted.created)
    page.author, page.description = stated(converted.author), stated(converted.description)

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
