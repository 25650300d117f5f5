"""Finds out whose fault a failure is, by control requests for what is known to have worked.

A host is asked for one of its earlier pages when several of its URLs go wrong in a row, and before
a stored page is given up or replaced by something quite different. Other hosts are asked for their
robots.txt before a host or a URL is blamed for silence.
"""

import random
import time
from collections import OrderedDict
from collections.abc import AsyncIterator, Collection
from contextlib import asynccontextmanager
from dataclasses import dataclass, field

from topic_crawler import paging, urls
from topic_crawler.crawl.control_requests import (
    Controls,
    Parse,
    SharedCheck,
    redirected_to,
    without_query,
)
from topic_crawler.crawl.gate_check import Gates, may_replace_a_page
from topic_crawler.crawl.notice_check import (
    Notice,
    Notices,
    is_a_bare_challenge,
    may_be_a_notice,
    speaks_of_a_challenge,
)
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Download
from topic_crawler.fetch.statuses import PERMANENT
from topic_crawler.frontier import failures
from topic_crawler.frontier.failures import Outage
from topic_crawler.ingest.results import Failed, FetchResult, Parsed, Redirected
from topic_crawler.reasons import SILENCE, Blame, FetchError, Reason
from topic_crawler.store.crawl_state import Latest
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.store import Store
from topic_crawler.terminal import say

_MAX_STREAK = 3  # URLs in a row; after each control that passes, three times as many
_LONGEST_STREAK = 81
_CONTROLS = 2
_MIN_SLEEP_SECONDS = 5.0  # seconds by which the calendar has run ahead of the machine's own clock
_CACHE_SIZE = 10_000  # hosts


@dataclass
class _Streak:
    """The URLs of a host that have gone wrong in a row, or given one and the same answer."""

    answer: str
    identities: set[int] = field(default_factory=set)
    pages: set[int] = field(default_factory=set)  # those that were stored for the first time
    suspicious: int = _MAX_STREAK
    control: SharedCheck = field(default_factory=SharedCheck)


def _answer(result: FetchResult) -> str:
    """What a host that is closed would give for every URL: a redirect's target, or a notice."""
    if isinstance(result, Parsed) and not result.lease.hops and may_be_a_notice(result):
        return f"notice {result.content.word_hash}"
    return redirected_to(result)


def _second_look(lease: Lease) -> Failed | None:
    """Maintenance may have ended between an answer and the control that found its host working."""
    again = FetchError(Reason.INTERRUPTED, "its answer is to be confirmed", blame=Blame.OURS)
    return Failed(lease, again) if lease.record.reason != Reason.INTERRUPTED else None


def _trouble(result: FetchResult) -> FetchError | None:
    """What has gone wrong, if the host should prove to be at fault."""
    if isinstance(result, Failed) and result.error.reason in failures.MAYBE_THE_HOSTS:
        return result.error
    if isinstance(result, Parsed) and may_be_a_notice(result) and speaks_of_a_challenge(result):
        return FetchError(Reason.CHALLENGE)
    if target := redirected_to(result):
        return FetchError(Reason.MAINTENANCE, f"its pages redirect to {target}")
    if may_replace_a_page(result):
        return FetchError(Reason.MAINTENANCE, "its earlier pages are not there")
    if may_be_a_notice(result):
        return FetchError(Reason.MAINTENANCE, "its URLs all give one notice")
    return None


def _seems_to_work(result: FetchResult, notice: Notice | None) -> bool:
    """For a host that has no other page to ask for."""
    lease = result.lease
    if isinstance(result, Failed):
        return result.error.reason not in failures.MAYBE_THE_HOSTS
    if isinstance(result, Redirected):
        return result.is_permanent or not lease.stored
    if notice and isinstance(result, Parsed):
        is_home = paging.list_key(lease.record.url) == urls.host(lease.url)
        return not (is_home or lease.stored or speaks_of_a_challenge(result))
    return not is_a_bare_challenge(result)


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
        self._controls = Controls(download, parse)
        self._notices = Notices(self._controls)
        self._gates = Gates(store.pages, calls, self._controls, self._notices)
        self._streaks: OrderedDict[int, _Streak] = OrderedDict()
        self._network = SharedCheck()
        self._answered: OrderedDict[int, str] = OrderedDict()  # a URL of each of the latest hosts
        self.outage: Outage | None = None

    async def examine(self, result: FetchResult) -> FetchResult:
        """The same result, or a failure that is not the URL's."""
        lease, host, error = result.lease, result.lease.record.host, _trouble(result)
        if error is None:
            self._streaks.pop(host, None)
            if lease.record.reason == Reason.INTERRUPTED:  # a second look has found a page
                self._notices.note_bare_page(lease, False)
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
        try:
            return await self._diagnose(result, error)
        except FetchError as interruption:
            return Failed(lease, interruption)

    async def _diagnose(self, result: FetchResult, error: FetchError) -> FetchResult:
        lease, notice = result.lease, await self._notices.find(result)
        streak = self._streak(lease.record.host, _answer(result))
        streak.identities.add(lease.record.id)
        if isinstance(result, Parsed) and not lease.stored and streak.answer == _answer(result):
            streak.pages.add(lease.record.id)
        streak.identities.update(notice.earlier if notice else ())
        if (blame := await self._blame(result, error, streak, notice)) == Blame.URL:
            return await self._as_the_urls_own(result, notice)
        self._notices.note_closure(lease)
        retracted, streak.pages = streak.pages.union(notice.earlier if notice else ()), set()
        # Earlier URLs were blamed for what has now proved not to be their fault. This one is
        # named anew: another result may have emptied its streak, too early to refund a leased URL.
        wrongly_charged = {lease.record.id}
        for affected in self._streaks.values() if blame == Blame.OURS else [streak]:
            wrongly_charged |= affected.identities
            affected.identities, affected.suspicious = set(), 1
        error = FetchError(error.reason, error.detail, error.wait, blame)
        return Failed(
            lease, error, wrongly_charged, retracted if isinstance(result, Parsed) else ()
        )

    async def _as_the_urls_own(self, result: FetchResult, notice: Notice | None) -> FetchResult:
        """For a result whose host works."""
        lease = result.lease
        if notice and isinstance(result, Parsed):
            if not notice.is_confirmed and (again := _second_look(lease)):
                return again
            self._notices.confirm(result)
            error = FetchError(Reason.SOFT_404, notice.evidence)
            return Failed(lease, error, notices=notice.earlier)
        if may_replace_a_page(result):
            refusal = await self._gates.refusal(result)
            is_for_now = isinstance(result, Redirected) and not result.is_permanent
            is_a_loss = refusal.reason == Reason.SOFT_404 if refusal else is_for_now
            if is_a_loss and (again := _second_look(lease)):
                return again
            if refusal:
                return Failed(lease, refusal)
        if self._notices.is_unusual(result):
            self._notices.note_bare_page(lease, True)
            if again := _second_look(lease):
                return again
        if isinstance(result, Parsed):
            self._note_answer(lease.record.host, lease.url)
        return result

    def _streak(self, host: int, answer: str) -> _Streak:
        streak = self._streaks.setdefault(host, _Streak(answer))
        if answer != streak.answer and streak.suspicious > 1:
            streak = self._streaks[host] = _Streak(answer)
        if len(self._streaks) > _CACHE_SIZE:
            self._streaks.popitem(last=False)
        return streak

    async def _blame(
        self, result: FetchResult, error: FetchError, streak: _Streak, notice: Notice | None
    ) -> Blame:
        record, state = result.lease.record, self._latest()
        was_offline = self.outage is not None
        is_hosts = error.blame != Blame.URL or error.reason in failures.ALWAYS_THE_HOSTS
        is_due = len(streak.identities) >= streak.suspicious
        is_challenge = error.reason == Reason.CHALLENGE
        is_suspect = (notice and not notice.is_confirmed) or (
            is_challenge and isinstance(result, Parsed)
        )
        if not is_hosts and (is_due or is_suspect or may_replace_a_page(result)):
            # A host that refuses with a challenge is not asked once more.
            is_hosts = (
                is_challenge and isinstance(result, Failed)
            ) or not await streak.control.passes(lambda: self._host_works(result, streak, notice))
            if not is_hosts:
                streak.identities, streak.pages = set(), set()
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

    async def _host_works(
        self, result: FetchResult, streak: _Streak, notice: Notice | None
    ) -> bool:
        earlier = await self._calls(self._store.pages.some_of_host, result.lease.record.host)
        earlier = [url for url in earlier if urls.identity(url) not in streak.identities]
        earlier = [url for url in earlier if without_query(url) != redirected_to(result)]
        if not earlier:
            is_closed = notice is not None and await self._home_gives_the_same(result)
            return not is_closed and _seems_to_work(result, notice)
        # A control may truly have gone, so each check draws others to stand behind the oldest.
        oldest, *others = earlier
        for url in (oldest, *random.sample(others, min(len(others), _CONTROLS))):
            if (verdict := await self._page_works(url, result)) is not None:
                return verdict
        return False

    async def _home_gives_the_same(self, suspect: FetchResult) -> bool:
        """Then a notice is the host's, and not that of a missing page."""
        lease = suspect.lease
        if not isinstance(suspect, Parsed) or urls.is_home(lease.record.url):
            return False
        answer = await self._controls.ask(f"{urls.origin(lease.url)}/", lease.templates)
        if answer.content:
            return answer.content.word_hash == suspect.content.word_hash
        return bool(answer.target) and answer.target == redirected_to(suspect)

    async def _page_works(self, url: str, suspect: FetchResult) -> bool | None:
        """None if the page has gone, or has moved, which may be its own affair."""
        answer = await self._controls.ask(url, suspect.lease.templates)
        if answer.target:  # a site that moves sends each page to its own
            return (answer.status in PERMANENT and answer.target != redirected_to(suspect)) or None
        if answer.error:
            return answer.error.reason == Reason.NEEDS_JAVASCRIPT or None
        if (content := answer.content) is None:
            return {404: None, 410: True}.get(answer.status, False)
        if isinstance(suspect, Parsed) and content.word_hash == suspect.content.word_hash:
            stored = await self._calls(self._store.pages.stored, [urls.identity(url)])
            is_as_stored = any(content.page.text.startswith(p.opening) for p in stored.values())
            return is_as_stored or (False if speaks_of_a_challenge(suspect) else None)
        return None if content.page.forward else True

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
        if not self._store.db.shared or not policy.delay:
            yield next(iter(hosts), None)
            return
        host, is_borrowed = await self._calls(leases.borrow, policy, list(hosts)) or (None, False)
        try:
            yield host
        finally:
            if is_borrowed:
                await self._calls(leases.give_back, policy, host)

    async def _answers(self, url: str) -> bool:
        return 0 < (await self._controls.ask(f"{urls.origin(url)}/robots.txt")).status < 500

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
