"""Scrapy's item processor: it runs the pipelines, and stores what they made of each page."""

from typing import Any

from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.ingest.outbox import Delivery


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
