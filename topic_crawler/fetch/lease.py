"""A lease on a URL."""

import time
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.reasons import Reason
from topic_crawler.store.records import Kind, Revisit, StoredPage, UrlRecord


def identity(url: str, kind: int) -> int:
    """An example has an id of its own, so that a link to the same URL is still followed."""
    return urls.number(f"example {urls.key(url)}") if kind >= Kind.POSITIVE else urls.identity(url)


@dataclass(slots=True, eq=False)
class Lease:
    """The right to fetch one URL, and what is learnt of its host on the way."""

    record: UrlRecord
    revisit: Revisit | None = None
    templates: bytes = b""  # its host's, packed
    stored: StoredPage | None = None
    refusal: Reason | None = None  # why it is to end without a request
    epoch: float = field(default_factory=lambda: time.time() - time.monotonic())
    hops: list[str] = field(default_factory=list)  # redirects followed; the last is the final URL
    crawl_delay: float | None = None
    sitemaps: list[str] = field(default_factory=list)
    secrets: set[str] = field(default_factory=set)  # the names of those that it was sent with
    rested: float = 0.0  # how long the host has been left alone, when the lease ends
    captured_at: float | None = None  # for an imported page, which is not fetched

    @property
    def url(self) -> str:
        return self.hops[-1] if self.hops else self.record.url

    @property
    def is_chosen(self) -> bool:
        """Whether it is a seed, example or listing, which need not match the scope's pattern."""
        return self.record.kind != Kind.PAGE
