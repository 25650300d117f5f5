"""The item pipelines that come before the user's, who then see only the pages that are kept.

Whatever a pipeline drops is still committed, with its links; see `processor.py`.
"""

from typing import Any, Self

from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from topic_crawler.crawl.inflight import InFlightLimit
from topic_crawler.crawl.items import PageItem
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.crawl.wiring import wiring_of
from topic_crawler.frontier.duplicates import DuplicateIndex
from topic_crawler.frontier.results import Parsed


class NotKept(DropItem):
    """The crawler's own drop, as against the user's."""

    def __init__(self, why: str) -> None:
        super().__init__(why, log_level="DEBUG")


def _fresh(item: Any) -> Parsed | None:
    return item.source if isinstance(item, PageItem) and isinstance(item.source, Parsed) else None


class MarkDuplicates:
    """Decides which page a new one repeats, by SimHash or the chosen detector, and drops it."""

    def __init__(
        self, index: DuplicateIndex, calls: StoreCalls, in_flight: InFlightLimit, copies: int
    ) -> None:
        self._index, self._calls, self._in_flight, self._copies = index, calls, in_flight, copies

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        wiring = wiring_of(crawler)
        copies = wiring.context.arguments.copies
        return cls(wiring.frontier.duplicates, wiring.calls, wiring.in_flight, copies)

    async def process_item(self, item: Any) -> Any:
        if (result := _fresh(item)) is None or not result.has_own_text:
            return item
        sketch = result.content.sketch
        # An original that is still on its way to the store must get there first.
        while True:
            check = await self._calls(self._index.check, sketch)
            if check.original or not self._has_twin_ahead(sketch):
                break
            await self._in_flight.next_departure()
        result.duplicate = check
        if check.original and self._copies == 1:
            raise NotKept("duplicate")
        return item

    def _has_twin_ahead(self, sketch: bytes) -> bool:
        return any(
            other.duplicate is not None
            and other.duplicate.original is None
            and self._index.are_copies(sketch, other.content.sketch)
            for other in self._in_flight.parsed.values()
        )


class DropUnwanted:
    """Drops pages that are off topic, or whose verdict must wait. Those are delivered later."""

    def process_item(self, item: Any) -> Any:
        if isinstance(item, PageItem) and item.outcome:
            raise item.outcome
        if (result := _fresh(item)) and not result.is_deliverable:
            raise NotKept("not known to be on topic")
        return item


class Commit:
    """Does nothing, for settings that name it: every page is committed after the last pipeline."""
