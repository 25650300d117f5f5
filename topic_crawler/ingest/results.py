"""The four results in which a lease can end."""

import time
from collections.abc import Collection
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.extraction.gates import mentions_login
from topic_crawler.fetch.lease import Lease
from topic_crawler.ingest.edits import Difference
from topic_crawler.ingest.parse_results import ParseResult, Verdict
from topic_crawler.reasons import BY_CHOICE, FetchError, Reason
from topic_crawler.store.records import Kind, PageRow


@dataclass(slots=True, eq=False)
class Parsed:
    """The URL gave a page or a listing."""

    lease: Lease
    content: ParseResult
    fetched_at: float = field(default_factory=time.time)
    difference: Difference | None = None  # from the stored version, if there is one

    @property
    def verdict(self) -> Verdict:
        return self.content.verdict

    @property
    def is_page(self) -> bool:
        """Sitemaps, feeds and examples are read, but are no part of the collection."""
        return not self.content.is_listing and self.lease.record.kind < Kind.POSITIVE

    @property
    def drop_reason(self) -> Reason | None:
        if self.content.page.noindex:
            return Reason.NOINDEX
        if not self.content.page.text:
            return Reason.EMPTY
        return self.verdict.unwanted

    @property
    def has_own_text(self) -> bool:
        """Whether it has a place among the clusters of near-duplicates."""
        return self.drop_reason is None or self.drop_reason in BY_CHOICE

    def row(self, number: int) -> PageRow:
        """The page as it is to be stored."""
        record, page = self.lease.record, self.content.page
        return PageRow(
            **page.metadata(),
            number=number,
            id=urls.identity(page.url),
            host=record.host,
            seed=int(record.kind == Kind.SEED),
            depth=record.depth,
            relevance=self.verdict.relevance,
            relevant=int(self.verdict.relevant),
            unmarked=self.verdict.unmarked,
            drop_reason=self.drop_reason and str(self.drop_reason),
            cluster=number,
            fetched_at=self.fetched_at,
            updated_at=self.fetched_at,
            first_seen=self.fetched_at,
            changed_at=self.fetched_at,
            imported=int(self.lease.captured_at is not None),
        )


@dataclass(frozen=True, slots=True)
class Redirected:
    """The URL leads to one that the frontier must queue, or has fetched already."""

    lease: Lease
    target: str
    is_permanent: bool = False


@dataclass(frozen=True, slots=True)
class NotModified:
    """The server says that a revisited page is as it was."""

    lease: Lease


@dataclass(frozen=True, slots=True)
class Failed:
    """The URL gave no page."""

    lease: Lease
    error: FetchError
    # URLs that were blamed for the same fault, and get their tries back
    wrongly_charged: Collection[int] = ()
    notices: Collection[int] = ()  # URLs at which the same notice was taken for a page


FetchResult = Parsed | Redirected | NotModified | Failed


def result_of_page(lease: Lease, content: ParseResult) -> Parsed | Redirected | Failed:
    """A page may itself forward to another, by a meta refresh, or be a gate before another."""
    page, record = content.page, lease.record
    if page.forward:
        return Redirected(lease, page.forward)
    is_asked_for = not (lease.hops or record.hops or lease.stored or record.kind == Kind.SEED)
    if page.gate and not (is_asked_for and mentions_login(f"{lease.url} {record.anchors}")):
        return Failed(lease, FetchError(Reason.GATE, page.gate))
    return Parsed(lease, content)


def already_fetched(lease: Lease) -> Redirected:
    """The result of a lease whose next request is for a page that the crawl has."""
    return Redirected(lease, lease.hops.pop() if lease.hops else lease.url)
