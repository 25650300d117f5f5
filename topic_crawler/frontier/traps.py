"""A trap is a pattern of URLs that goes on for ever and yields nothing new.

`judge_novelty` keeps further links into one out of the frontier. `PatternYields` keeps the URLs
that are already waiting from being fetched.
"""

from collections import Counter, defaultdict
from collections.abc import Sequence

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


def judge_novelty(
    batch: Batch, budget: int, url: str, has_new_text: bool, new_links: Sequence[str]
) -> tuple[bool, set[str]]:
    """Whether a page has nothing new, and which of its new links lead further into a trap.

    A page has nothing new if another had the same words, and it has no new link to another series
    of URLs that is still yielding. That keeps a plain list of articles alive, and lets a calendar
    die. Only such a page's links are refused, and only to series that have spent their budget.
    """
    own = urls.number(urls.series(url))
    if has_new_text:
        batch.set_streak(own, 0)
        return False, set()
    series_of = {link: urls.number(urls.series(link)) for link in new_links}
    streaks = batch.streaks({own, *series_of.values()})
    others = [streaks[series] for series in series_of.values() if series != own]
    # A list is one step behind the best of what it lists, so two empty series that lead to each
    # other count up together.
    batch.set_streak(own, min([streaks[own], *others]) + 1)
    if min(others, default=budget) < budget:
        return False, set()
    return True, {link for link, series in series_of.items() if streaks[series] >= budget}
