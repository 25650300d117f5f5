"""Keeps this process's requests to a host apart.

The frontier spaces leases, between all workers. One lease can take several requests (robots.txt,
redirects, a browser's scripts), and this spaces those.
"""

import asyncio
import math
import time
from collections import OrderedDict
from dataclasses import dataclass, field

from topic_crawler import urls

_CACHE_SIZE = 10_000


@dataclass
class _Pace:
    released: asyncio.Event = field(default_factory=asyncio.Event)
    requests: int = 0  # under way
    finished: float = -math.inf
    crawl_delay: float = 0.0
    domain_asked: float = -math.inf  # when any host under this name last was


class HostThrottle:
    """Keeps the delay between requests to a host."""

    def __init__(self, delay: float, domain_hosts: int = 1) -> None:
        """A registered domain gets at most `domain_hosts` requests in each `delay`."""
        self._delay, self._domain_delay = delay, delay / domain_hosts
        self._hosts: OrderedDict[str, _Pace] = OrderedDict()

    def _pace(self, host: str) -> _Pace:
        if host not in self._hosts:
            self._hosts[host] = _Pace()
            if len(self._hosts) > _CACHE_SIZE:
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

    async def acquire(self, host: str) -> None:
        """Waits for the host's turn. Call `release` when the response has ended."""
        pace = self._pace(host)
        while self.delay(host):
            if pace.requests:
                pace.released.clear()
                await pace.released.wait()
                continue
            domain = self._pace(urls.registered_domain(host))
            for_domain = domain.domain_asked + self._domain_delay - time.monotonic()
            if (wait := max(self.delay(host) - self.rested(host), for_domain)) <= 0:
                domain.domain_asked = time.monotonic()
                break
            await asyncio.sleep(wait)
        pace.requests += 1

    def release(self, host: str) -> None:
        pace = self._pace(host)
        pace.requests, pace.finished = max(0, pace.requests - 1), time.monotonic()
        pace.released.set()
