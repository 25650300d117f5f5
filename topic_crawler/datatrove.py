"""A saved topic model as a block of a datatrove pipeline. It needs the extra `datatrove`."""

import os

from datatrove.data import Document
from datatrove.pipeline.filters.base_filter import BaseFilter
from datatrove.pipeline.writers.disk_base import DiskWriter

from topic_crawler.app.scoring import Topic, load_topic

_Verdict = bool | tuple[bool, str]
_OFF_TOPIC = False, "off_topic"


class TopicFilter(BaseFilter):  # type: ignore[misc]
    """Keeps the documents that are on topic, and gives each a `relevance` in its metadata.

    The model's file is read at once and travels with the block, so workers need no copy of it.
    """

    name = "Topic"

    def __init__(
        self,
        model: str | os.PathLike[str],
        threshold: float = Topic.threshold,
        exclusion_writer: DiskWriter | None = None,
        batch_size: int = 64,
    ) -> None:
        super().__init__(exclusion_writer, batch_size)
        self._topic, self.threshold = load_topic(model), threshold

    def filter(self, doc: Document) -> _Verdict:
        return self.filter_batch([doc])[0]

    def filter_batch(self, batch: list[Document]) -> list[_Verdict]:
        titled = (f"{doc.metadata.get('title') or ''}\n{doc.text}" for doc in batch)
        for doc, relevance in zip(batch, self._topic.score(titled), strict=True):
            doc.metadata["relevance"] = relevance
        return [doc.metadata["relevance"] >= self.threshold or _OFF_TOPIC for doc in batch]
