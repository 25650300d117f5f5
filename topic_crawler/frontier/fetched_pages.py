"""Which pages the crawl has fetched: a Bloom filter in front of the store."""

from topic_crawler import urls
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.fetch.lease import Lease
from topic_crawler.reasons import ABSENT
from topic_crawler.store.database import Row
from topic_crawler.store.pages import Pages
from topic_crawler.store.records import Kind

_BATCH = 300


class FetchedPages:
    """Says whether a URL's page is stored. Most misses need no query."""

    def __init__(self, pages: Pages, bloom: MultiLayerBloomFilter) -> None:
        self._pages, self.bloom = pages, bloom
        self._last = 0
        self._is_complete = False

    def load_recent(self) -> None:
        """Takes in a few more of the store's pages, so that a resume need not wait for all."""
        self._pages.ask_for_urls(self._last, _BATCH, self._take_in)

    def _take_in(self, rows: list[Row]) -> None:
        for number, url in rows:
            self.bloom.add(urls.key(url))
            self._last = number
        self._is_complete = len(rows) < _BATCH

    def is_exempt(self, lease: Lease, key: str) -> bool:
        """An example may also be a page, and a revisit asks for its page again on purpose."""
        is_revisit = lease.revisit is not None and urls.number(key) == lease.record.id
        return is_revisit or lease.record.kind >= Kind.POSITIVE

    def may_hold(self, key: str) -> bool:
        return not self._is_complete or key in self.bloom

    def holds(self, key: str) -> bool:
        row = self._pages.by_id(urls.number(key))
        return row is not None and row.drop_reason not in ABSENT
