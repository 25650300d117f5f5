"""The leases that a worker has open, and how many more it may take.

A download that is merely waiting for its host has a wider limit than `most_in_flight`, which rises
faster, so that slow hosts do not hold quick ones back.
"""

import asyncio
import time
from collections import Counter

from topic_crawler.fetch.lease import Lease
from topic_crawler.frontier.frontier import most_in_flight
from topic_crawler.store.pace import Pace

_FIRST_WAITING, _PAGES_PER_WAITING = 32, 4
SLOW_DOWNLOAD = 0.1  # seconds, after which a download is taken to be waiting for its server
_SLOW = 2.0
_MIN_FREE_SHARE = 0.2  # of the places, before a distant store is asked for more


class InFlightLimit:
    """Counts a worker's open leases, and says how many more there is room for."""

    def __init__(self, downloads: int, pace: Pace) -> None:
        """A distant store is asked before Scrapy has room, and for several leases at once."""
        self._pace, self._ahead = pace, min(1 + downloads // 4, pace.most_ahead)
        self._most_downloads = downloads + self._ahead
        self.changed = asyncio.Event()  # there may be room, or something new to lease
        self._since: dict[Lease, float] = {}
        self._downloading: dict[Lease, float] = {}
        self._slow: set[int] = set()

    def __len__(self) -> int:
        return len(self._since)

    def __contains__(self, lease: Lease) -> bool:
        return lease in self._since

    def enter(self, lease: Lease) -> None:
        self._since[lease] = self._downloading[lease] = time.monotonic()

    def is_downloading(self, lease: Lease) -> bool:
        return lease in self._downloading

    def resumed(self, lease: Lease) -> None:
        """The page is downloading again, in a browser."""
        self._downloading[lease] = time.monotonic()

    def downloaded(self, lease: Lease) -> None:
        self._downloading.pop(lease, None)
        if not self._downloading or (self._ahead and self._free_downloads() >= self._ahead):
            self.changed.set()

    def leave(self, lease: Lease) -> None:
        for leases in (self._since, self._downloading):
            leases.pop(lease, None)
        self.changed.set()

    def older_than(self, seconds: float) -> list[Lease]:
        latest = time.monotonic() - seconds
        return [lease for lease, since in self._since.items() if since <= latest]

    def identities(self) -> list[int]:
        return [lease.record.id for lease in self._since]

    def note_latency(self, host: int, seconds: float) -> None:
        (self._slow.add if seconds > _SLOW else self._slow.discard)(host)

    def room(self, pages: int) -> int:
        now = time.monotonic()
        waiting = sum(now - since > SLOW_DOWNLOAD for since in self._downloading.values())
        limit = most_in_flight(pages, self._pace)
        waiting = min(waiting, _FIRST_WAITING + pages // _PAGES_PER_WAITING)
        room = min(limit - len(self) + waiting, self._free_downloads())
        return room if room >= min(self._ahead, int(limit * _MIN_FREE_SHARE)) else 0

    def _free_downloads(self) -> int:
        return self._most_downloads - len(self._downloading)

    def busy(self) -> Counter[int]:
        """Downloads under way, by host."""
        return Counter(lease.record.host for lease in self._downloading)

    def slow(self) -> set[int]:
        now = time.monotonic()
        overdue = (lease for lease, since in self._downloading.items() if now - since > _SLOW)
        return self._slow | {lease.record.host for lease in overdue}
