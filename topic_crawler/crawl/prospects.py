"""A guess, before a page is parsed, at whether it will be kept."""

from collections import deque
from collections.abc import Iterable
from itertools import accumulate

from topic_crawler.fetch.lease import Lease
from topic_crawler.ingest.results import FetchResult, Parsed
from topic_crawler.store.records import Tier

_RECENT, _BETWEEN_FITS = 300, 50  # pages
_COST_OF_A_MISS = 12  # times the saving: the page is parsed again, and in the main process


class Prospects:
    """Goes by the link's score, and by the scores of the pages that were lately kept.

    Scores differ with the strategy and the web, so no fixed threshold would do.
    """

    def __init__(self) -> None:
        self._recent: deque[tuple[float, bool]] = deque(maxlen=_RECENT)
        self._since_fit, self._threshold = 0, -1.0

    def is_promising(self, lease: Lease) -> bool:
        """Seeds and revisits always are."""
        return lease.stored is not None or _score(lease) > self._threshold

    def note(self, results: Iterable[FetchResult]) -> None:
        for result in results:
            if isinstance(result, Parsed) and result.is_page and not result.lease.stored:
                is_kept = result.verdict.relevant and not result.drop_reason
                self._recent.append((_score(result.lease), is_kept))
                self._since_fit += 1
        if self._since_fit >= _BETWEEN_FITS:
            self._since_fit, self._threshold = 0, best_threshold(self._recent)


def _score(lease: Lease) -> float:
    record = lease.record
    return record.score if record.tier > Tier.NEW else record.score - record.tier


def best_threshold(pages: Iterable[tuple[float, bool]]) -> float:
    """From scores and whether each page was kept: the score up to which deferring saves most.

    >>> best_threshold([(0.1, False), (0.2, False), (0.3, True), (0.4, False), (0.9, True)])
    0.2
    """
    ordered = sorted(page for page in pages if page[0] <= 1)
    savings = accumulate(-_COST_OF_A_MISS if is_kept else 1 for _, is_kept in ordered)
    # Pages of one score share their fate, so only the last saving of each score counts.
    by_score = {-1.0: 0} | dict(zip((score for score, _ in ordered), savings, strict=True))
    return max(by_score, key=by_score.__getitem__)
