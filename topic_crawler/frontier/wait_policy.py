"""With a page budget, a weak link is not fetched just because a better one's host is resting.

A link is worth a page of the budget if it is nearly as good as the few best that will soon be free.
The best link is always fetched at its host's next turn, so the crawl is no slower than on one host.
"""

import math
from collections.abc import Collection

from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.records import Host, Tier
from topic_crawler.store.store import Store

_NEARLY, _NEARLY_WITH_DELAY = 0.8, 0.9  # of a score
# The few best are one link, and one more for each so many pages: those fetched, or those left.
_PAGES_PER_LINK, _MOST_LINKS = 100, 200
# Each of a run's first pages tells so much that it is awaited even with no delay, and so is each
# page of a small budget. A shared store would take too many round trips for that.
_FIRST_PAGES, _SMALL_BUDGET = 100, 250
_SPARE_HOSTS = 10
_LONGEST_REST = 10  # times the delay, for a Crawl-delay or after one failure
_SLOW, _STAYS_SLOW = 2.0, 30.0  # seconds
_LONGEST_MEMORY = 0.5  # seconds for which a floor is used


class WaitPolicy:
    """Says how good a link must be to be fetched now."""

    def __init__(self, store: Store, policy: LeasePolicy, max_time: float, pages: int) -> None:
        """`pages` are those of earlier runs."""
        left = policy.max_pages - pages
        awaited = left if left <= _SMALL_BUDGET else _FIRST_PAGES
        self._awaits_until = 0 if store.db.shared else pages + awaited
        self._store, self._policy = store, policy
        self._ends_at = store.db.now() + max_time if max_time else math.inf
        self._floor, self._until = 0.0, -math.inf
        self._progress: dict[int, tuple[int, float]] = {}  # by host: its pages, and since when
        self._slow_until: dict[int, float] = {}

    def awaits_each_page(self, pages: int) -> bool:
        """Whether the next links are chosen only once the latest pages have been learnt from."""
        return pages < self._awaits_until

    def longest_time(self, pages: int) -> float | None:
        """The seconds that the rest of the budget takes on one host; None if the crawl won't wait.

        That is so where there is no budget, or where the time will run out first.
        """
        seconds = max(0, self._policy.max_pages - pages) * self._policy.delay
        is_in_time = self._store.db.now() + seconds <= self._ends_at
        return seconds if self._policy.max_pages and is_in_time else None

    def floor(self, state: CrawlState, slow: Collection[int] = ()) -> float:
        """`slow` are the hosts that this worker has found so."""
        pages, delay, now = state.counters.pages, self._policy.delay, self._store.db.now()
        if self.longest_time(pages) is None or not (delay or self.awaits_each_page(pages)):
            return 0.0
        if now >= self._until:
            self._until = now + min(delay / 4, _LONGEST_MEMORY)
            few = 1 + max(0, min(pages, self._policy.max_pages - pages)) // _PAGES_PER_LINK
            share = _NEARLY_WITH_DELAY if delay else _NEARLY
            self._floor = share * self._last_of_the_best(min(few, _MOST_LINKS), slow)
        return self._floor

    def _last_of_the_best(self, few: int, slow: Collection[int]) -> float:
        """A link that is being fetched counts too, as it may well lead to others like it."""
        store = self._store
        leased = store.leases.scores()
        hosts = {host.id: host for host in store.hosts.leading(few + len(slow) + _SPARE_HOSTS)}
        asked = {host for host, _ in leased}
        hosts |= {host.id: host for host in store.hosts.known(asked)}
        self._watch(hosts.values(), asked)
        prompt = {n: host for n, host in hosts.items() if n not in slow and self._is_prompt(host)}
        scores = [score for host, score in leased if host in prompt and score < Tier.NEW]
        leading = sorted(prompt.values(), key=lambda host: -host.best)
        scores += [score for score, _ in store.queue.top(few, leading, below=Tier.NEW)]
        return sorted(scores)[-few] if len(scores) >= few else 0.0

    def _watch(self, hosts: Collection[Host], leased: Collection[int]) -> None:
        """Finds the hosts that are slow for any worker: they are being asked, and give no page."""
        now, progress = self._store.db.now(), {}
        self._slow_until = {host: end for host, end in self._slow_until.items() if end > now}
        for host in (host for host in hosts if host.id in leased):
            pages, since = self._progress.get(host.id, (host.pages, now))
            progress[host.id] = host.pages, since if pages == host.pages else now
            if now - progress[host.id][1] > _SLOW + max(host.delay, self._policy.delay):
                self._slow_until[host.id] = now + _STAYS_SLOW
        self._progress = progress

    def _is_prompt(self, host: Host) -> bool:
        """Nobody waits for a host that is slow, failing or full, or asks for a very long delay."""
        delay, limit = self._policy.delay, self._policy.max_host_pages
        if host.id in self._slow_until or host.failures > 1 or 0 < limit <= host.pages:
            return False
        longest = _LONGEST_REST * delay
        is_soon_free = bool(host.holder) or host.next_at <= self._store.db.now() + longest
        return is_soon_free and host.delay <= longest
