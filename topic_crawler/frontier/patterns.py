"""Which patterns of URLs have stopped yielding, so that even those that wait are not fetched."""

from collections import Counter

from topic_crawler import urls
from topic_crawler.store.batch import Batch
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import PatternRow

FAILURE = 0.25  # a pattern is spent once its waste adds up to 1
_CREDIT = 0.25  # each page that it has yielded lets it waste this much, where that is more
_PROBES = (4, 16, 64, 256, 1024, 4096)  # which of a spent pattern's URLs are tried all the same


def pattern_id(url: str) -> int:
    return urls.number(urls.host(url) + urls.pattern(url))


def _is_spent(row: PatternRow) -> bool:
    return row.wasted >= max(1.0, _CREDIT * row.yielded) - 1e-6


class PatternYields:
    """Counts each pattern's yield in the store, and remembers the spent ones that it has met."""

    def __init__(self, queue: Queue) -> None:
        self._spent = {row.id for row in queue.wasteful_patterns() if _is_spent(row)}
        self._refused: Counter[int] = Counter()

    def note(self, batch: Batch, url: str, waste: float) -> None:
        """A `waste` of 0 is a page with something new, which ends the pattern's run of waste."""
        row = batch.pattern(pattern_id(url))
        row.yielded += not waste
        row.wasted = row.wasted + waste if waste else 0.0
        (self._spent.add if _is_spent(row) else self._spent.discard)(row.id)

    def refuses(self, url: str) -> bool:
        if not self._spent or (pattern := pattern_id(url)) not in self._spent:
            return False
        self._refused[pattern] += 1
        return self._refused[pattern] not in _PROBES
