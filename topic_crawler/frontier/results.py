"""A lease on a URL, and the four results in which one can end."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.frontier.parser import ParseResult
from topic_crawler.reasons import BY_CHOICE, FetchError, Reason
from topic_crawler.store.records import Kind, PageRow, Revisit, UrlRecord


def identity(url: str, kind: int) -> int:
    """An example has an id of its own, so that a link to the same URL is still followed."""
    return urls.number(f"example {urls.key(url)}") if kind >= Kind.POSITIVE else urls.identity(url)


@dataclass(slots=True, eq=False)
class Lease:
    """The right to fetch one URL, and what is learnt of its host on the way."""

    record: UrlRecord
    revisit: Revisit | None = None
    boilerplate: frozenset[int] = frozenset()  # hashes of the lines that its host repeats
    stored: tuple[str, int] | None = None  # a revisited page's title, and its text's length
    epoch: float = field(default_factory=lambda: time.time() - time.monotonic())
    hops: list[str] = field(default_factory=list)  # redirects followed; the last is the final URL
    crawl_delay: float | None = None
    sitemaps: list[str] = field(default_factory=list)
    rested: float = 0.0  # how long the host has been left alone, when the lease ends

    @property
    def url(self) -> str:
        return self.hops[-1] if self.hops else self.record.url

    @property
    def is_chosen(self) -> bool:
        """Whether it is a seed, example or listing, which need not match the scope's pattern."""
        return self.record.kind != Kind.PAGE


@dataclass(frozen=True, slots=True)
class Verdict:
    """How on-topic a page is. The defaults are for one that comes before the topic is known."""

    relevance: float = 1.0
    relevant: bool = True
    siblings: float = 1.0  # the mean relevance of the fetched pages that it links to
    is_firm: bool = False  # whether it may be acted on: a feed cannot take a page back
    unwanted: Reason | None = None
    cycle: int = 0  # whose model gave it


@dataclass(frozen=True, slots=True)
class DuplicateCheck:
    original: int | None  # the number of the page that this one repeats
    compared: int  # how many sketches the index had taken in


@dataclass(frozen=True, slots=True)
class Delivery:
    """What the user's `parse_page` and pipelines made of a page."""

    fields: str | None = None  # JSON: what they added or rewrote
    dropped: bool = False


@dataclass(slots=True, eq=False)
class Parsed:
    """The URL gave a page or a listing. Each stage on its way to the writer adds one finding."""

    lease: Lease
    content: ParseResult
    fetched_at: float = field(default_factory=time.time)
    verdict: Verdict = field(default_factory=Verdict)
    duplicate: DuplicateCheck | None = None
    delivery: Delivery | None = None

    @property
    def is_page(self) -> bool:
        """Sitemaps, feeds and examples are read, but are no part of the collection."""
        return not self.content.is_listing and self.lease.record.kind < Kind.POSITIVE

    @property
    def withheld(self) -> Reason | None:
        if self.content.page.noindex:
            return Reason.NOINDEX
        if not self.content.page.text:
            return Reason.EMPTY
        return self.verdict.unwanted

    @property
    def has_own_text(self) -> bool:
        """Whether it has a place among the clusters of near-duplicates."""
        return self.withheld is None or self.withheld in BY_CHOICE

    @property
    def is_deliverable(self) -> bool:
        """Whether it is a new page that is known to be on topic, and may go to the user now."""
        is_new_page = self.is_page and not self.lease.revisit and not self.withheld
        return is_new_page and self.verdict.relevant and self.verdict.is_firm

    def row(self, number: int = 0) -> PageRow:
        """The page as it is to be stored."""
        record, page = self.lease.record, self.content.page
        return PageRow(
            number=number,
            id=urls.identity(page.url),
            url=page.url,
            host=record.host,
            seed=int(record.kind == Kind.SEED),
            depth=record.depth,
            title=page.title,
            lang=page.lang,
            published=page.published,
            canonical=page.canonical,
            source=page.source,
            dewey=self.content.dewey,
            relevance=self.verdict.relevance,
            relevant=int(self.verdict.relevant),
            withheld=self.withheld and str(self.withheld),
            cluster=number,
            is_duplicate=0,
            fetched_at=self.fetched_at,
            changed_at=self.fetched_at,
            revision=0,
            delivered=0,
            kind=page.kind,
        )


@dataclass(frozen=True, slots=True)
class Redirected:
    """The URL leads to one that the frontier must queue, or has fetched already."""

    lease: Lease
    target: str
    is_permanent: bool = False


@dataclass(frozen=True, slots=True)
class NotModified:
    lease: Lease


@dataclass(frozen=True, slots=True)
class Failed:
    lease: Lease
    error: FetchError
    wronged: Collection[
        int
    ] = ()  # URLs that were blamed for the same fault, and get their tries back


FetchResult = Parsed | Redirected | NotModified | Failed


def parsed_or_redirected(lease: Lease, content: ParseResult) -> Parsed | Redirected:
    """A page may itself forward to another, by a meta refresh."""
    target = content.page.forward
    return Redirected(lease, target) if target else Parsed(lease, content)


def already_fetched(lease: Lease) -> Redirected:
    """The result of a lease whose next request is for a page that the crawl has."""
    return Redirected(lease, lease.hops.pop() if lease.hops else lease.url)
