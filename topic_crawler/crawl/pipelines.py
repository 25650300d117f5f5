"""The pipelines that come before the user's, and the item processor that stores the outcome."""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from topic_crawler.crawl.delivery import PageItem
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.ingest.outbox import Delivery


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


class CommittingProcessor(ItemPipelineManager):
    """A feed gets a page only once the store has what the user's code made of it."""

    def __init__(self, *pipelines: Any, crawler: Any = None) -> None:
        super().__init__(*pipelines, crawler=crawler)
        wiring = wiring_of(crawler)
        self._deliverer, self._feeds, self._finish = wiring.deliverer, wiring.feeds, wiring.finish

    async def process_item_async(self, item: Any) -> Any:
        deliverer = self._deliverer
        if (page := deliverer.page_of(item)) is None:
            output = await super().process_item_async(item)
            self._feeds.note_item(output, None)
            return output
        page.has_reached_pipelines = True
        try:
            output = await deliverer.in_time(super().process_item_async(page))
            delivery = page.delivery(output)
        except DropItem:
            await deliverer.record(page, Delivery(page.offer, dropped=True))
            raise
        except Exception:
            page.has_failed = True
            raise
        if not await deliverer.record(page, delivery):
            raise DropItem("it is not kept", log_level="DEBUG")
        self._feeds.note_item(output, page.offer.number)
        return output

    async def close_spider_async(self) -> None:
        """The last verdicts come while the pipelines are still open."""
        await self._finish()
        await super().close_spider_async()
