"""A page's way to the feed: mark a duplicate, commit, and only then drop what is not wanted.

`DropItem` skips the later stages, and a duplicate or off-topic page must still give its links.
"""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from topic_crawler.crawl.run import Run, run_of
from topic_crawler.frontier.visits import Visit
from topic_crawler.reasons import Reason
from topic_crawler.store.pages import published_form, standing
from topic_crawler.store.records import PageRow


class PageItem(dict[str, Any]):
    """The page's fields, which its commit fills in."""

    def __init__(self, visit: Visit) -> None:
        super().__init__(url=visit.url)
        self.visit = visit
        self.row: PageRow | None = None


class _Stage:
    def __init__(self, run: Run) -> None:
        self.run = run

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler))


class MarkDuplicates(_Stage):
    async def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem):
            await self.run.call(self.run.frontier.mark_copy, item.visit)
        return item


class Commit(_Stage):
    async def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem) and item.visit.reading:
            item.row = await self.run.settle(item.visit)
            if item.row:
                item.update(published_form(item.row, item.visit.reading.page.text, None).as_dict())
        return item


class DropUnwanted:
    def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem):
            if item.row is None:
                raise DropItem("not a new page, or one that waits for the topic to be known")
            if (reason := standing(item.row)) != Reason.ON_TOPIC:
                raise DropItem(str(reason))
        return item
