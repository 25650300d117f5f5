"""A page as a Scrapy item, and what the user's code has made of it."""

from typing import Any

from itemadapter import ItemAdapter, is_item
from scrapy.exceptions import DropItem
from scrapy.utils.serialize import ScrapyJSONEncoder

from topic_crawler.frontier.results import Delivery, Parsed
from topic_crawler.page import Page, changes
from topic_crawler.store.pages import as_page


class PageItem(dict[str, Any]):
    """A page's fields. Its `source` is a fresh result, or the number of a page that is stored."""

    def __init__(self, page: Page, source: Parsed | int) -> None:
        super().__init__(page.as_dict())
        self.page, self.source = page, source
        self.outcome: DropItem | None = None  # if `parse_page` has not let it through

    @classmethod
    def of(cls, result: Parsed) -> "PageItem":
        page = result.content.page
        return cls(as_page(result.row(), page.text, page.markdown), result)

    def is_rebuilt_as(self, other: Any) -> bool:
        """Whether the user's code has made this other item in its place, as the same URL shows."""
        return is_item(other) and ItemAdapter(other).get("url") == self.page.url

    def take_fields(self, other: Any) -> None:
        fields = ItemAdapter(other).asdict()
        self.clear()
        self.update(fields)

    def delivery(self, output: Any) -> Delivery:
        """`output` is what the last pipeline returned."""
        if not is_item(output):
            return Delivery()
        changed = changes(self.page, ItemAdapter(output).asdict())
        return Delivery(_Encoder(skipkeys=True).encode(changed) if changed else None)


class _Encoder(ScrapyJSONEncoder):
    """As Scrapy's feeds write JSON. What they cannot write is kept as text."""

    def default(self, o: Any) -> Any:
        try:
            return super().default(o)
        except TypeError:
            return str(o)
