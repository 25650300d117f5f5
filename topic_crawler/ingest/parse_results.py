"""What a parser is given, and what it gives back."""

from dataclasses import dataclass, field
from typing import NamedTuple

from topic_crawler.extraction.head import header_value
from topic_crawler.extraction.multipage import Multipage
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.extraction.site_reader import TemplateUse
from topic_crawler.fetch.lease import Lease
from topic_crawler.model.link_evidence import Outlinks
from topic_crawler.reasons import Reason


class RawResponse(NamedTuple):
    """A successful response. The body is decompressed; header values are Latin-1 text."""

    url: str
    headers: list[tuple[str, str]]
    body: bytes
    listing: bool = False  # a sitemap or a feed was expected
    templates: bytes = b""  # its host's, packed
    is_rendered: bool = False
    lease: Lease | None = None  # given for a page that is to be judged
    needs_markdown: bool = True  # False leaves that to its verdict, if it gets one

    def header(self, name: str) -> str:
        return header_value(self.headers, name)


@dataclass(frozen=True, slots=True)
class Verdict:
    """How on-topic a page is. The defaults are for one that comes before the topic is known."""

    relevance: float = 1.0
    relevant: bool = True
    unmarked: float | None = None  # its relevance without the marks, where they change it
    link_relevance: float = 1.0  # its relevance, for ranking its links
    siblings: float = 1.0  # the mean relevance of the fetched pages that it links to
    named: float = 0.0  # how well the topic names it, as a list
    may_be_kept: bool = True  # by this model, or by a later one
    needs_markdown: bool = True  # any other gets it if it is ever kept, exported or shown
    unwanted: Reason | None = None
    why: str = "{}"  # JSON: the score of the link that led to it, by signal
    signals: bytes = b""  # that link's features
    basis: tuple[object, ...] = ()  # the verdict holds for as long as this stays the same


@dataclass(slots=True)
class ParseResult(Outlinks):
    """A page with its links, or a listing with its entries."""

    page: ExtractedPage
    is_listing: bool = False
    profile: bytes = b""
    sketch: bytes = b""
    word_hash: int = 0  # a hash of the words used, blind to their order, numbers and dates
    multipage: Multipage = field(default_factory=Multipage)
    use: TemplateUse = field(default_factory=TemplateUse)
    etag: str = ""
    last_modified: str = ""
    response: bytes = b""  # headers, a blank line and the body, compressed
    verdict: Verdict = field(default_factory=Verdict)
