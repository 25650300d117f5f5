"""Which pages the crawl has fetched: a Bloom filter in front of the store."""

from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.page import urls
from topic_crawler.reasons import Reason
from topic_crawler.store.pages import Pages

_BATCH = 300


class FetchedPages:
    def __init__(self, pages: Pages, bloom: MultiLayerBloomFilter) -> None:
        self._pages, self.bloom = pages, bloom
        self._last = 0
        self._is_complete = False

    def catch_up(self) -> None:
        """Takes in a few more of the store's pages, so that a resume need not wait for all."""
        batch = self._pages.urls_after(self._last, _BATCH)
        for number, url in batch:
            self.bloom.add(urls.key(url))
            self._last = number
        self._is_complete = len(batch) < _BATCH

    def may_hold(self, key: str) -> bool:
        return not self._is_complete or key in self.bloom

    def holds(self, key: str) -> bool:
        row = self._pages.by_id(urls.number(key))
        return row is not None and row.withheld != Reason.GONE
