"""Keeps this process's requests to a host apart.

The frontier spaces leases, between all workers. One lease can take several requests (robots.txt,
redirects, a browser's scripts), and this spaces those.
"""

import asyncio
import math
import time
from collections import OrderedDict
from collections.abc import AsyncIterator
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

_REMEMBERED = 10_000


@dataclass
class _Pace:
    lock: asyncio.Lock = field(default_factory=asyncio.Lock)
    finished: float = -math.inf
    crawl_delay: float = 0.0


class Pacer:
    def __init__(self, delay: float) -> None:
        self._delay = delay
        self._hosts: OrderedDict[str, _Pace] = OrderedDict()

    def _pace(self, host: str) -> _Pace:
        if host not in self._hosts:
            self._hosts[host] = _Pace()
            if len(self._hosts) > _REMEMBERED:
                self._hosts.popitem(last=False)
        self._hosts.move_to_end(host)
        return self._hosts[host]

    def ask_for(self, host: str, crawl_delay: float) -> None:
        self._pace(host).crawl_delay = crawl_delay

    def delay(self, host: str) -> float:
        return max(self._delay, self._pace(host).crawl_delay)

    def rested(self, host: str) -> float:
        """Seconds since the host's last response ended."""
        return min(time.monotonic() - self._pace(host).finished, 86400)

    @asynccontextmanager
    async def turn(self, host: str) -> AsyncIterator[None]:
        pace, delay = self._pace(host), self.delay(host)
        if delay:
            await pace.lock.acquire()
        try:
            while (wait := delay - self.rested(host)) > 0:
                await asyncio.sleep(wait)
            yield
        finally:
            pace.finished = time.monotonic()
            if delay:
                pace.lock.release()
