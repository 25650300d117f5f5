"""A Scrapy extension that says how long the event loop was held up, and by which calls."""

import asyncio
import gc
import sys
import time
from collections import defaultdict

from scrapy import signals

from topic_crawler.store.sqlite import SQLite

_TICK, _LONG = 0.005, 0.1  # seconds


class Stalls:
    """It times a tick of its own, from the first page until there is nothing left to fetch."""

    def __init__(self, crawler):
        self._stalls, self._longest_calls, self._ticking = [0.0], defaultdict(float), None
        SQLite.persist = self._timed
        gc.callbacks.append(self._time_collection)
        crawler.signals.connect(self._start, signals.response_received)
        crawler.signals.connect(self._tell, signals.spider_idle)

    @classmethod
    def from_crawler(cls, crawler):
        return cls(crawler)

    def _timed(self, work):
        began = time.monotonic()
        result = work()
        name = getattr(work, "func", work).__qualname__
        self._longest_calls[name] = max(self._longest_calls[name], time.monotonic() - began)
        return result

    def _time_collection(self, phase, _):
        if phase == "start":
            self._collecting = time.monotonic()
        elif self._ticking:
            seconds = time.monotonic() - self._collecting
            self._longest_calls["gc"] = max(self._longest_calls["gc"], seconds)

    def _start(self):
        self._ticking = self._ticking or asyncio.ensure_future(self._tick())

    async def _tick(self):
        while True:
            began = time.monotonic()
            await asyncio.sleep(_TICK)
            if (late := time.monotonic() - began - _TICK) > _LONG / 2:
                self._stalls.append(late)

    def _tell(self):
        calls = sorted(self._longest_calls.items(), key=lambda pair: -pair[1])[:8]
        print(
            f"longest stall {max(self._stalls) * 1000:.0f} ms",
            f"({sum(stall > _LONG for stall in self._stalls)} over {_LONG * 1000:.0f} ms;",
            "longest calls:",
            ", ".join(f"{name} {seconds * 1000:.0f}" for name, seconds in calls) + ")",
            file=sys.stderr,
        )
