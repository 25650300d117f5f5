"""A trap is a pattern of URLs that goes on for ever and yields nothing new.

Each pattern has one count: what it has wasted since it last yielded. A page with nothing new, a
missing page and another view of a stored page all add to it.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

from topic_crawler import urls
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import PatternRow, UrlRecord

# Waste, of which a pattern may have 1
_LIMIT = 1 - 1e-6
_FAILURE, _FIRST_FAILURE = 1 / 40, 1 / 4  # the second, until it has yielded a page
_VIEW = 1 / 3
_NO_TEXT = 1e-3  # a page that only leads to new text; a link to its like is no yield
_CREDIT = 0.25  # each page that it has yielded lets its waiting URLs waste this much
_MAX_REVIVED = 1000  # URLs that wait again, if a spent pattern yields after all
_PROBES = (4, 16, 64, 256, 1024, 4096)  # which of a spent pattern's URLs are tried all the same


def pattern_id(url: str) -> int:
    return urls.number(urls.host(url) + urls.pattern(url))


def _is_spent(row: PatternRow) -> bool:
    return row.wasted >= _LIMIT * max(1.0, _CREDIT * row.yielded)


class TrapDetector:
    """Keeps further links into a trap out of the frontier, and refuses those that already wait."""

    def __init__(self, queue: Queue, budget: int) -> None:
        """A pattern may give `budget` pages in a row that have nothing new."""
        self._page_waste = 1 / budget
        self._spent = {row.id for row in queue.wasteful_patterns() if _is_spent(row)}
        self._met: Counter[int] = Counter()  # URLs of each spent pattern
        self._refused: defaultdict[int, list[int]] = defaultdict(list)

    def note_page(
        self, batch: Batch, url: str, has_new_text: bool, is_a_view: bool, new_links: Sequence[str]
    ) -> tuple[bool, set[str]]:
        """Returns whether the page has nothing new, and which of its new links lead into a trap.

        A page without new text is still of use if it has a new link to another pattern that is
        yielding. That keeps a plain list of articles alive, and lets a calendar die.
        """
        row = batch.pattern(pattern_id(url))
        patterns = {} if has_new_text else {link: pattern_id(link) for link in new_links}
        wastes = batch.wastes(set(patterns.values()) - {row.id})
        has_nothing_new = not has_new_text and min(wastes.values(), default=1.0) >= _LIMIT
        if is_a_view:
            self._set_waste(row, row.wasted + _VIEW)
        elif has_new_text:
            self._note_yield(batch, row)
        elif min(wastes.values(), default=1.0) == 0:
            self._note_yield(batch, row)
            self._set_waste(row, _NO_TEXT)
        else:
            # A list is one step behind the best of what it lists, so two empty patterns that lead
            # to each other count up together.
            self._set_waste(row, min([row.wasted, *wastes.values()]) + self._page_waste)
        if not has_nothing_new:
            return False, set()
        wastes[row.id] = row.wasted
        return True, {link for link, pattern in patterns.items() if wastes[pattern] >= _LIMIT}

    def note_failure(self, batch: Batch, url: str) -> None:
        row = batch.pattern(pattern_id(url))
        self._set_waste(row, row.wasted + (_FAILURE if row.yielded else _FIRST_FAILURE))

    def _set_waste(self, row: PatternRow, waste: float) -> None:
        row.wasted = waste
        (self._spent.add if _is_spent(row) else self._spent.discard)(row.id)

    def _note_yield(self, batch: Batch, row: PatternRow) -> None:
        row.yielded += 1
        self._set_waste(row, 0.0)
        refused = self._refused.pop(row.id, [])
        batch.load_urls(refused)
        for record in filter(None, map(batch.url, refused)):
            if record.reason == Reason.TRAP:
                batch.move_url(record, State.QUEUED)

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
