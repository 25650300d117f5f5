"""Finds out whose fault a failure is, by control requests for what is known to have worked.

A host is asked for one of its earlier pages when several of its URLs go wrong in a row, and before
a stored page is given up or replaced by something quite different. Other hosts are asked for their
robots.txt before a host or a URL is blamed for silence.
"""

import asyncio
import math
import random
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Awaitable, Callable, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.fetch.reply import Download
from topic_crawler.fetch.statuses import PERMANENT, redirect_target
from topic_crawler.frontier import failures
from topic_crawler.frontier.failures import Outage
from topic_crawler.ingest.results import Failed, FetchResult, Parsed, Redirected
from topic_crawler.parsing.parser import ParseResult, RawResponse
from topic_crawler.reasons import SILENCE, Blame, FetchError, Reason
from topic_crawler.state.current import Latest
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.store import Store
from topic_crawler.terminal import say
from topic_crawler.worker.tasks import StoreCalls

_MAX_STREAK = 3  # URLs in a row; after each control that passes, three times as many
_LONGEST_STREAK = 81
_CONTROLS = 2
_FAILED_CONTROL_SECONDS = 1.0  # seconds for which a failed control holds
_MIN_LENGTH_SHARE = 1 / 3
_MIN_SLEEP_SECONDS = 5.0  # seconds by which the calendar has run ahead of the machine's own clock
_CACHE_SIZE = 10_000  # hosts
Parse = Callable[[RawResponse], Awaitable[ParseResult | FetchError]]


class _Control:
    """One check at a time. Whoever was waiting when it began shares its answer."""

    def __init__(self) -> None:
        self._turn, self._good_until, self._passed = asyncio.Lock(), -math.inf, True

    async def passes(self, check: Callable[[], Awaitable[bool]]) -> bool:
        asked = time.monotonic()
        async with self._turn:
            if asked > self._good_until:
                began = time.monotonic()
                self._passed = await check()
                self._good_until = (
                    began if self._passed else time.monotonic() + _FAILED_CONTROL_SECONDS
                )
        return self._passed


@dataclass
class _Streak:
    """The URLs of a host that have gone wrong in a row, or led to one and the same place."""

    target: str
    identities: set[int] = field(default_factory=set)
    suspicious: int = _MAX_STREAK
    control: _Control = field(default_factory=_Control)


def _place(url: str) -> str:
    return url.partition("?")[0]


def _target(result: FetchResult) -> str:
    if isinstance(result, Redirected):
        return _place(result.target)
    return _place(result.lease.url) if isinstance(result, Parsed) and result.lease.hops else ""


def _threatens_a_page(result: FetchResult) -> bool:
    """Whether a stored page would be lost, or replaced by what may be a notice."""
    if (stored := result.lease.stored) is None:
        return False
    if isinstance(result, Failed):
        error = result.error
        return error.reason in (Reason.NOT_FOUND, Reason.SOFT_404) and error.detail != "410"
    if isinstance(result, Parsed):
        page = result.content.page
        return page.title != stored.title or len(page.text) < _MIN_LENGTH_SHARE * stored.length
    return isinstance(result, Redirected)


def _needs_a_second_look(result: FetchResult) -> bool:
    """Maintenance may have ended between a stored page's redirect and the control."""
    is_for_now = isinstance(result, Redirected) and not result.is_permanent
    is_first = result.lease.record.reason != Reason.INTERRUPTED
    return is_for_now and is_first and _threatens_a_page(result)


def _trouble(result: FetchResult) -> FetchError | None:
    """What has gone wrong, if the host should prove to be at fault."""
    if isinstance(result, Failed) and result.error.reason in failures.MAYBE_THE_HOSTS:
        return result.error
    if target := _target(result):
        return FetchError(Reason.MAINTENANCE, f"its pages redirect to {target}")
    if _threatens_a_page(result):
        return FetchError(Reason.MAINTENANCE, "its earlier pages are not there")
    return None


class Diagnosis:
    """Looks at each result for signs of a ban, of maintenance, or of an outage on our side."""

    def __init__(
        self,
        store: Store,
        latest: Latest,
        calls: StoreCalls,
        policy: LeasePolicy,
        download: Download,
        parse: Parse,
    ) -> None:
        self._store, self._latest, self._calls, self._policy = store, latest, calls, policy
        self._download, self._parse = download, parse
        self._streaks: OrderedDict[int, _Streak] = OrderedDict()
        self._network = _Control()
        self._answered: OrderedDict[int, str] = OrderedDict()  # a URL of each of the latest hosts
        self.outage: Outage | None = None

    async def examine(self, result: FetchResult) -> FetchResult:
        """The same result, or a failure that is not the URL's."""
        lease, host, error = result.lease, result.lease.record.host, _trouble(result)
        if error is None:
            self._streaks.pop(host, None)
            if not isinstance(result, Failed):
                self._note_answer(host, lease.url)
            return result
        if error.reason == Reason.INTERRUPTED:
            return result
        if (
            isinstance(result, Failed)
            and time.time() - time.monotonic() - lease.epoch > _MIN_SLEEP_SECONDS
        ):
            return Failed(
                lease, FetchError(Reason.INTERRUPTED, "the machine slept", blame=Blame.OURS)
            )
        streak = self._streak(host, _target(result))
        streak.identities.add(lease.record.id)
        try:
            blame = await self._blame(result, error, streak)
        except FetchError as interruption:
            return Failed(lease, interruption)
        if blame == Blame.URL:
            again = FetchError(
                Reason.INTERRUPTED, "a redirect is to be confirmed", blame=Blame.OURS
            )
            return Failed(lease, again) if _needs_a_second_look(result) else result
        # Earlier URLs were blamed for what has now proved not to be their fault. This one is
        # named anew: another result may have emptied its streak, too early to refund a leased URL.
        misblamed = {lease.record.id}
        for affected in self._streaks.values() if blame == Blame.OURS else [streak]:
            misblamed |= affected.identities
            affected.identities, affected.suspicious = set(), 1
        return Failed(lease, FetchError(error.reason, error.detail, error.wait, blame), misblamed)

    def _streak(self, host: int, target: str) -> _Streak:
        streak = self._streaks.setdefault(host, _Streak(target))
        if target != streak.target and streak.suspicious > 1:
            streak = self._streaks[host] = _Streak(target)
        if len(self._streaks) > _CACHE_SIZE:
            self._streaks.popitem(last=False)
        return streak

    async def _blame(self, result: FetchResult, error: FetchError, streak: _Streak) -> Blame:
        record, state = result.lease.record, self._latest()
        was_offline = self.outage is not None
        is_hosts = error.blame != Blame.URL or error.reason in failures.ALWAYS_THE_HOSTS
        is_due = len(streak.identities) >= streak.suspicious
        if not is_hosts and (is_due or _threatens_a_page(result)):
            # A host that sets a challenge is not asked once more.
            is_hosts = error.reason == Reason.CHALLENGE or not await streak.control.passes(
                lambda: self._host_works(result, streak)
            )
            if not is_hosts:
                streak.identities = set()
                streak.suspicious = min(
                    max(_MAX_STREAK, streak.suspicious * (3 if is_due else 1)), _LONGEST_STREAK
                )
        # Until a crawl has a page, a wrong seed or proxy is likelier than an outage.
        if error.reason in SILENCE and not error.wait and state.counters.pages:
            is_last = not failures.has_tries_left(record, error, state.arguments.retries)
            if is_hosts or is_last or was_offline or self.outage:
                is_online = error.blame != Blame.OURS and await self._network.passes(
                    lambda: self._network_works(record.host if is_hosts else None)
                )
                self._note_network(None if is_online else error)
                # An outage may have ended between the failure and the control.
                if was_offline or not is_online:
                    return Blame.OURS
        elif error.reason not in SILENCE:
            self._note_network(None)
        return Blame.HOST if is_hosts else Blame.URL

    async def _host_works(self, result: FetchResult, streak: _Streak) -> bool:
        earlier = await self._calls(self._store.pages.some_of_host, result.lease.record.host)
        earlier = [url for url in earlier if urls.identity(url) not in streak.identities]
        earlier = [url for url in earlier if _place(url) != _target(result)]
        if not earlier:
            if isinstance(result, Redirected) and result.lease.stored:
                return result.is_permanent
            return (
                not isinstance(result, Failed)
                or result.error.reason not in failures.MAYBE_THE_HOSTS
            )
        # A control may truly have gone, so each check draws others to stand behind the oldest.
        oldest, *others = earlier
        for url in (oldest, *random.sample(others, min(len(others), _CONTROLS))):
            if (verdict := await self._page_works(url, result)) is not None:
                return verdict
        return False

    async def _page_works(self, url: str, suspect: FetchResult) -> bool | None:
        """None if the page has gone, or has moved, which may be its own affair."""
        try:
            reply = await self._download(url)
        except FetchError as error:
            if error.reason == Reason.INTERRUPTED:
                raise
            return False
        if target := redirect_target(url, reply):  # a site that moves sends each page to its own
            return (reply.status in PERMANENT and _place(target) != _target(suspect)) or None
        if reply.status != 200:
            return {404: None, 410: True}.get(reply.status, False)
        content = await self._parse(
            RawResponse(url, reply.text_headers(), reply.body, templates=suspect.lease.templates)
        )
        if isinstance(content, FetchError):
            return content.reason == Reason.NEEDS_JAVASCRIPT or None
        is_alike = isinstance(suspect, Parsed) and content.wording == suspect.content.wording
        return None if is_alike or content.page.forward else True

    async def _network_works(self, but: int | None) -> bool:
        """Whether a host that has worked, other than this one, still answers."""
        known = dict(reversed(self._answered.items()))
        known |= await self._calls(self._store.pages.latest_hosts)
        known.pop(but or 0, None)
        for _ in range(_CONTROLS):
            async with self._one_of(known) as host:
                if host is not None and await self._answers(known.pop(host)):
                    return True
        return False

    @asynccontextmanager
    async def _one_of(self, hosts: Collection[int]) -> AsyncIterator[int | None]:
        """A host that no other worker will ask meanwhile, so that its delay holds."""
        leases, policy = self._store.leases, self._policy
        if not self._calls.is_shared or not policy.delay:
            yield next(iter(hosts), None)
            return
        host, is_borrowed = await self._calls(leases.borrow, policy, list(hosts)) or (None, False)
        try:
            yield host
        finally:
            if is_borrowed:
                await self._calls(leases.give_back, policy, host)

    async def _answers(self, url: str) -> bool:
        try:
            return (await self._download(urls.resolve("/robots.txt", url) or url)).status < 500
        except FetchError as error:
            if error.reason == Reason.INTERRUPTED:
                raise
            return False

    def _note_answer(self, host: int, url: str) -> None:
        self._answered[host] = url
        self._answered.move_to_end(host)
        if len(self._answered) > _CONTROLS + 1:
            self._answered.popitem(last=False)
        self._note_network(None)

    def _note_network(self, fault: FetchError | None) -> None:
        if fault is None:
            if self.outage:
                say("Hosts answer again, and the crawl goes on.")
            self.outage = None
            return
        if self.outage is None:
            self.outage = Outage(str(fault), time.monotonic())
            say(f"No host can be reached ({fault}). Waiting, and trying now and then.")
        self.outage.failed_again(self._latest().arguments.max_wait)
