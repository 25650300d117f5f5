"""Bytes to a page, by the extractor that their content calls for."""

import re
from collections.abc import Mapping
from contextlib import suppress
from urllib.parse import unquote

from topic_crawler.doctypes import type_by_content
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.decoding import decode, is_binary
from topic_crawler.extraction.documents.conversion import read_document
from topic_crawler.extraction.front_matter import html_of_markdown
from topic_crawler.extraction.head import directives
from topic_crawler.extraction.html import LONGEST_TITLE, read_html
from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.layout import unpack_numbers
from topic_crawler.extraction.links import LONGEST_ANCHOR
from topic_crawler.extraction.markdown import from_text
from topic_crawler.extraction.reading import Reader, Reading, read_alone
from topic_crawler.extraction.result import ExtractedPage, Rules, one_line, printable
from topic_crawler.extraction.source import Source
from topic_crawler.reasons import FetchError, Reason

# The headers in which an imported text has what its record said of it, percent-encoded
STATED = {name: f"topic-crawler-{name}" for name in ("title", "published", "author")}
_MARKDOWN_FILE = re.compile(r"(?:\.md|/llms(?:-full)?\.txt)$")  # servers call these plain text


def parse(
    url: str,
    body: bytes,
    headers: Mapping[str, str] | None = None,
    rules: Rules | None = None,
    reader: Reader = read_alone,
) -> ExtractedPage:
    """`headers` go by lower-case name. Raises `FetchError` for what cannot be read."""
    headers, rules = headers or {}, rules or Rules()
    content_type = headers.get("content-type", "")
    is_markdown = content_type.lower().startswith(("text/markdown", "text/x-markdown")) or (
        content_type.lower().startswith("text/plain")
        and _MARKDOWN_FILE.search(url) is not None
        and not headers.get(STATED["title"])
    )
    if kind := type_by_content(body):
        if not rules.documents:
            raise FetchError(Reason.DOCUMENT, content_type)
        page = read_document(url, body, kind, rules)
    elif is_binary(body):
        raise FetchError(Reason.NOT_HTML, content_type)
    elif content_type.lower().startswith("text/plain") and not is_markdown:
        page = _plain(url, decode(body, content_type)[0], headers)
    else:
        markup, encoding = decode(body, content_type)
        markup = html_of_markdown(markup) if is_markdown else markup
        return read_html(url, markup, encoding, headers, rules, reader)
    rights = directives(rules.agent, headers.get("x-robots-tag", ""))
    page.noindex, page.links = "noindex" in rights, [] if "nofollow" in rights else page.links
    return page


def _plain(url: str, content: str, headers: Mapping[str, str]) -> ExtractedPage:
    text = printable("\n".join(content.splitlines())).strip()
    stated = {
        name: printable(one_line(unquote(headers.get(header, ""))))[:LONGEST_TITLE]
        for name, header in STATED.items()
    }
    return ExtractedPage(
        url,
        title=stated["title"] or text.partition("\n")[0][:LONGEST_ANCHOR],
        lang=language(text),
        published=find_date(stated["published"]) if stated["published"] else None,
        author=stated["author"] or None,
        text=text,
        markdown=from_text(text),
    )


def markdown_of(url: str, content_type: str, body: bytes, blocks: bytes, text: str) -> str:
    """Plain paragraphs, should these blocks of the response no longer give the stored text."""

    def stored_reading(source: Source) -> Reading:
        count = len(source.layout.blocks)
        return Reading([number for number in unpack_numbers(blocks) if number < count], "")

    with suppress(FetchError):
        page = parse(url, body, {"content-type": content_type}, reader=stored_reading)
        if page.text == text:
            return page.markdown
    return from_text(text)
