"""Running a crawl, and reading one, from Python."""

import os
from collections.abc import Iterator, Mapping
from datetime import date
from typing import TYPE_CHECKING, Any, Self

from topic_crawler.collection.filters import Filters
from topic_crawler.collection.search import Hit, Search
from topic_crawler.collection.selection import Selection
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.page import Page
from topic_crawler.store.store import Store

if TYPE_CHECKING:
    from topic_crawler.spiders.topic import TopicSpider


class Crawl:
    """A crawl, finished or running. Get one from `open_crawl` or `run_crawl`.

    Use it from one thread at a time.
    """

    def __init__(self, location: str | os.PathLike[str]) -> None:
        self._store = Store.open(os.fspath(location))
        self._setup = open_tracker(self._store).latest().setup
        self._search: Search | None = None

    def pages(self, *, everything: bool = False) -> Iterator[Page]:
        """The kept pages, in crawl order; `everything` adds off-topic, duplicate and gone ones."""
        return Selection(everything).pages(self._store)

    def search(
        self,
        query: str,
        *,
        limit: int = 10,
        offset: int = 0,
        site: str = "",
        lang: str = "",
        after: date | None = None,
        before: date | None = None,
    ) -> list[Hit]:
        """The best hits among the kept pages. Both dates are inclusive."""
        self._search = self._search or Search(self._store, self._setup)
        self._search.catch_up()
        return self._search.find(query, Filters(site, lang, "", after, before), limit, offset).hits

    def close(self) -> None:
        self._store.db.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def open_crawl(location: str | os.PathLike[str]) -> Crawl:
    """Opens a crawl by its folder or its PostgreSQL URL. Raises `CrawlError` if there is none."""
    return Crawl(location)


def run_crawl(
    *,
    spider: "type[TopicSpider] | None" = None,
    settings: Mapping[str, Any] | None = None,
    **arguments: Any,
) -> Crawl:
    """Starts or resumes a crawl, and returns it when the run ends. Raises `CrawlError`.

    It takes the crawl's arguments by name, a subclass of `TopicSpider`, and Scrapy settings. It
    may be called again, and from a notebook.
    """
    # Scrapy is slow to load, and reading a crawl does not need it.
    from topic_crawler.crawl.runner import run_spider
    from topic_crawler.spiders.topic import TopicSpider

    closed = run_spider(spider or TopicSpider, settings or {}, arguments)
    if closed.error:
        raise closed.error
    return Crawl(closed._location)
