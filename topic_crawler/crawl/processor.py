"""Scrapy's item processor: it runs the pipelines, and then has each page committed.

So a page's lease ends whatever a pipeline does with its item, and a feed gets only what is stored.
"""

import asyncio
from typing import Any

from scrapy.exceptions import DropItem
from scrapy.pipelines import ItemPipelineManager

from topic_crawler.crawl.items import PageItem
from topic_crawler.crawl.pipelines import NotKept
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.frontier.results import Delivery


class CommittingProcessor(ItemPipelineManager):
    def __init__(self, *pipelines: Any, crawler: Any = None) -> None:
        super().__init__(*pipelines, crawler=crawler)
        wiring = wiring_of(crawler)
        self._writer, self._backlog, self._in_flight = (
            wiring.writer,
            wiring.backlog,
            wiring.in_flight,
        )
        self._finish, self._deadline = wiring.finish, wiring.context.arguments.deadline

    async def process_item_async(self, item: Any) -> Any:
        if (page := self._page_of(item)) is None:
            return await super().process_item_async(item)
        try:
            async with asyncio.timeout(self._deadline):
                output = await super().process_item_async(page)
            delivery = page.delivery(output)
        except Exception as error:
            # A page on which a pipeline fails stays kept, and the next run offers it again.
            is_users_drop = isinstance(error, DropItem) and not isinstance(error, NotKept)
            if not isinstance(error, DropItem):
                self._backlog.skip(page.page.url)
            await self._commit(page, Delivery(dropped=True) if is_users_drop else None)
            raise
        if not await self._commit(page, delivery):
            raise NotKept("no longer kept when it was committed")
        return output

    def _page_of(self, item: Any) -> PageItem | None:
        """A spider middleware may have put an item of its own making in a page's place."""
        if isinstance(item, PageItem):
            return item
        for result in self._in_flight.parsed.values():
            if result.duplicate is None and (page := PageItem.of(result)).is_rebuilt_as(item):
                page.take_fields(item)
                return page
        return None

    async def _commit(self, page: PageItem, delivery: Delivery | None) -> bool:
        """Says whether the page is now to go to the feeds."""
        if isinstance(page.source, int):
            return delivery is not None and await self._backlog.record(page.source, delivery)
        page.source.delivery = delivery
        row = await self._writer.complete(page.source)
        return row is not None and bool(row.delivered)

    async def close_spider_async(self) -> None:
        """The last verdicts come while the pipelines are still open."""
        await self._finish()
        await super().close_spider_async()
