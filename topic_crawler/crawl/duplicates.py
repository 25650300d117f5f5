"""The near-duplicate item pipeline, for any Scrapy project."""

from typing import Any, Self

from itemadapter import ItemAdapter
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem

from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import Clusters, choose, sketch_of
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter


class NearDuplicatePipeline:
    """Drops an item whose text nearly repeats an earlier one's. It remembers for one run.

    Settings: `NEAR_DUPLICATE_ALGORITHM`, `NEAR_DUPLICATE_TEXT_FIELD`, `NEAR_DUPLICATE_TITLE_FIELD`.
    """

    def __init__(self, detector: Detector, text_field: str, title_field: str) -> None:
        self._detector, self._fields = detector, (title_field, text_field)
        self._clusters = Clusters(detector)
        self._numberer = Numberer(Segmenter())
        self._names: list[str] = []

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        get = crawler.settings.get
        return cls(
            choose(get("NEAR_DUPLICATE_ALGORITHM", "simhash")),
            get("NEAR_DUPLICATE_TEXT_FIELD", "text"),
            get("NEAR_DUPLICATE_TITLE_FIELD", "title"),
        )

    def process_item(self, item: Any) -> Any:
        fields, number = ItemAdapter(item), len(self._names)
        title, text = (_as_text(fields.get(name)) for name in self._fields)
        first = self._clusters.place(
            number, sketch_of(self._detector, Document(title, text, self._numberer))
        )
        if first != number:
            raise DropItem(f"Near-duplicate of {self._names[first]}")
        self._names.append(str(fields.get("url") or f"item {number + 1}"))
        return item


def _as_text(value: object) -> str:
    """Item loaders and `getall()` leave lists of strings."""
    return "\n".join(map(str, value)) if isinstance(value, list | tuple) else str(value or "")
