"""How many URLs to lease ahead.

Each URL in flight was chosen without what the others in flight will show, and that costs harvest
most when a crawl is young. So the window starts narrow and widens. A download that is merely
waiting for its server does not count against it, so slow hosts never hold quick ones back.
"""

import time
from collections import Counter

from topic_crawler.frontier.visits import Visit

_NARROWEST, _WIDEST = 3, 72
_PAGES_PER_PLACE = 15
PATIENCE = 0.1  # seconds, after which a download is taken to be waiting for its server
_SLOW = 2.0


class Window:
    def __init__(self, concurrency: int) -> None:
        self._concurrency = concurrency
        self.visits: dict[int, Visit] = {}
        self._downloading: dict[int, float] = {}
        self._slow: set[int] = set()

    def enter(self, visit: Visit) -> None:
        self.visits[visit.entry.id] = visit
        self._downloading[visit.entry.id] = time.monotonic()

    def resumed(self, visit: Visit) -> None:
        """The page is downloading again, in a browser."""
        self._downloading[visit.entry.id] = time.monotonic()

    def downloaded(self, visit: Visit) -> None:
        self._downloading.pop(visit.entry.id, None)

    def leave(self, visit: Visit) -> None:
        self.downloaded(visit)
        self.visits.pop(visit.entry.id, None)

    def note_latency(self, host: int, seconds: float) -> None:
        (self._slow.add if seconds > _SLOW else self._slow.discard)(host)

    def room(self, pages: int) -> int:
        now = time.monotonic()
        waiting = sum(now - since > PATIENCE for since in self._downloading.values())
        width = min(_NARROWEST + pages // _PAGES_PER_PLACE, _WIDEST)
        return min(width - len(self.visits) + waiting, self._concurrency - len(self._downloading))

    def is_downloading(self) -> bool:
        return bool(self._downloading)

    def busy(self) -> Counter[int]:
        """Downloads under way, by host."""
        return Counter(self.visits[identity].entry.host for identity in self._downloading)

    def slow(self) -> set[int]:
        now = time.monotonic()
        overdue = (identity for identity, since in self._downloading.items() if now - since > _SLOW)
        return self._slow | {self.visits[identity].entry.host for identity in overdue}
