"""`extract`, which needs no crawl."""

import re
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from functools import cache
from typing import Any, cast

from threadpoolctl import ThreadpoolController

from topic_crawler import urls
from topic_crawler.doctypes import type_by_content
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.front_matter import split_front_matter
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.result import ExtractedPage, Rules
from topic_crawler.page import Details
from topic_crawler.reasons import FetchError

NOWHERE = "http://unknown.invalid/"
_OPENING = 100_000  # bytes
_MARKUP = re.compile(
    r"<(?:!doctype|\?xml|html|head|body|meta|script|p|div|h\d|title|article|main|section|table|ul|ol"
    r"|pre|br|span|a)[\s>/]",
    re.I,
)


@dataclass(frozen=True)
class Extraction:
    """What `extract` finds. `kind` is article, thread, list or document."""

    title: str
    text: str
    markdown: str
    kind: str
    published: str | None
    lang: str
    links: list[str]
    author: str | None = None
    description: str | None = None
    posts: list[dict[str, Any]] | None = None
    facts: dict[str, str] = field(default_factory=dict)
    attachments: list[str] = field(default_factory=list)

    @classmethod
    def of(cls, page: ExtractedPage) -> "Extraction":
        links = [link.url for link in page.links if not link.url.startswith(NOWHERE)]
        markdown = page.markdown.replace(f"]({NOWHERE}", "](/")
        found = page.title, page.text, markdown, page.kind, page.published, page.lang, links
        details = Details.unpack(page.details)
        return cls(
            *found,
            author=page.author,
            description=page.description,
            posts=list(details.posts_of(page.text)) or None,
            facts=details.facts,
            attachments=[url.replace(NOWHERE, "/") for url in details.attachments],
        )


@cache
def _thread_pools() -> ThreadpoolController:
    return ThreadpoolController()


def on_one_thread() -> AbstractContextManager[object]:
    """After each small product, spare BLAS threads would spin for longer than a page takes."""
    return cast(AbstractContextManager[object], _thread_pools().limit(limits=1, user_api="blas"))


def guess_type(body: bytes) -> str:
    """The content type of bytes that came with none."""
    if type_by_content(body):
        return "application/octet-stream"
    opening = decode(body[:_OPENING])[0]
    if split_front_matter(opening)[0]:
        return "text/markdown"
    return "text/html" if _MARKUP.search(opening) else "text/plain"


def read_body(body: bytes, url: str, rules: Rules | None = None) -> ExtractedPage:
    """For bytes that came with no headers. Raises `FetchError`."""
    if (address := urls.resolve(url or NOWHERE)) is None:
        raise CrawlError(f"'{url}' is not an http or https URL.")
    return parse(address, body, {"content-type": guess_type(body)}, rules)


def extract(body: bytes | str, url: str = "") -> Extraction:
    """Reads HTML, plain text, or a PDF, Word, Excel or PowerPoint file.

    `url` makes relative links absolute. Raises `CrawlError` for what cannot be read.

    >>> extract(b"<h1>Bees</h1><p>A colony has <b>one</b> queen.</p>").markdown
    'A colony has **one** queen.'
    """
    try:
        raw = body.encode("utf-8-sig", "replace") if isinstance(body, str) else bytes(body)
        with on_one_thread():
            return Extraction.of(read_body(raw, url))
    except FetchError as error:
        raise CrawlError(f"Cannot read {url or 'it'}: {error}.") from error
