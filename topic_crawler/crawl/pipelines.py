"""The item pipelines that come before the user's, who then see only the pages that are kept."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from topic_crawler.crawl.items import PageItem
from topic_crawler.crawl.wiring import wiring_of


class MarkDuplicates:
    """Drops a page that repeats another, by SimHash or the chosen detector.

    It has fingerprints looked up as pages are committed, where workers cannot miss each other's.
    Without it no page is taken for a copy.
    """

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring_of(crawler).ingester.duplicates.is_enabled = True
        return cls()

    def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem) and (original := item.offer.page.duplicate_of):
            raise DropItem(f"a duplicate of {original}", log_level="DEBUG")
        return item


class DropUnwanted:
    """Keeps off-topic pages from the pipelines. They are not even read from the store."""

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring_of(crawler).deliverer.offers_unwanted = False
        return cls()
