"""Which patterns of URLs have stopped yielding, so that even those that wait are not fetched."""

from collections import Counter, defaultdict

from topic_crawler import urls
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import PatternRow, UrlRecord

# A pattern is spent once its waste adds up to 1.
_FAILURE, _FIRST_FAILURE = 1 / 40, 1 / 4  # the second, until it has yielded a page
_CREDIT = 0.25  # each page that it has yielded lets it waste this much, where that is more
_MAX_REVIVED = 1000  # URLs that wait again, if a spent pattern yields after all
_PROBES = (4, 16, 64, 256, 1024, 4096)  # which of a spent pattern's URLs are tried all the same


def pattern_id(url: str) -> int:
    return urls.number(urls.host(url) + urls.pattern(url))


def _is_spent(row: PatternRow) -> bool:
    return row.wasted >= max(1.0, _CREDIT * row.yielded) - 1e-6


class PatternYields:
    """Counts each pattern's yield in the store, and remembers the spent ones that it has met."""

    def __init__(self, queue: Queue) -> None:
        self._spent = {row.id for row in queue.wasteful_patterns() if _is_spent(row)}
        self._met: Counter[int] = Counter()  # URLs of each spent pattern
        self._refused: defaultdict[int, list[int]] = defaultdict(list)

    def note(self, batch: Batch, url: str, waste: float) -> None:
        """A `waste` of 0 is a page with something new, which ends the pattern's run of waste."""
        row = batch.pattern(pattern_id(url))
        row.yielded += not waste
        row.wasted = row.wasted + waste if waste else 0.0
        (self._spent.add if _is_spent(row) else self._spent.discard)(row.id)
        if not waste and (refused := self._refused.pop(row.id, None)):
            batch.load_urls(refused)
            for record in filter(None, map(batch.url, refused)):
                if record.reason == Reason.TRAP:
                    batch.move_url(record, State.QUEUED)

    def note_failure(self, batch: Batch, url: str) -> None:
        has_yielded = batch.pattern(pattern_id(url)).yielded
        self.note(batch, url, _FAILURE if has_yielded else _FIRST_FAILURE)

    def is_spent(self, url: str) -> bool:
        return pattern_id(url) in self._spent

    def refuses(self, record: UrlRecord) -> bool:
        if not self._spent or (pattern := pattern_id(record.url)) not in self._spent:
            return False
        self._met[pattern] += 1
        if self._met[pattern] in _PROBES:
            return False
        if len(self._refused[pattern]) < _MAX_REVIVED:
            self._refused[pattern].append(record.id)
        return True
