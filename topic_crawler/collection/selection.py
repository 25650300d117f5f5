"""Which pages to export."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import date

from topic_crawler import urls
from topic_crawler.page import Page
from topic_crawler.scope import domain
from topic_crawler.store.pages import (
    DISTINCT,
    EXPORTABLE,
    KEPT,
    LATER_PAGE_OF_A_THREAD,
    PASSED,
    day_of,
)
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store


@dataclass(frozen=True)
class Selection:
    """Which of a crawl's pages an export holds."""

    everything: bool = False
    min_relevance: float | None = None  # takes the place of the crawl's threshold
    site: str = ""
    after: date | None = None
    before: date | None = None
    since: float = 0.0
    numbers: tuple[int, ...] | None = None  # only these, in the order that a search gave
    min_length: int = 0  # characters of text

    def batches(self, store: Store) -> Iterator[list[PageRow]]:
        if self.everything:
            # The user's code never sees those, so they would have what it took out of a thread.
            later_pages = "false" if Setup.load(store).user_code else LATER_PAGE_OF_A_THREAD
            condition = f"(({EXPORTABLE}) OR ({later_pages}))"
        else:
            condition = KEPT if self.min_relevance is None else f"{DISTINCT} AND {PASSED}"
        site = self.site and domain(self.site)
        first, last = self.after or date.min, self.before or date.max
        batches = store.pages.selected(condition, self.min_relevance or 0.0, self.since)
        for batch in batches if self.numbers is None else store.pages.in_order(self.numbers):
            rows = [
                row
                for row in batch
                if first <= day_of(row) <= last
                and (not site or urls.within(urls.host(row.url), site))
            ]
            if self.min_length:
                pairs = zip(rows, store.pages.publish(rows), strict=True)
                rows = [row for row, page in pairs if len(page.text) >= self.min_length]
            yield rows

    def pages(self, store: Store) -> Iterator[Page]:
        for batch in self.batches(store):
            yield from store.pages.publish(batch)
