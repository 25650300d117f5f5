"""Keeps a stored page from being given up for a login, a consent form, a teaser or a blank.

The host works, or this would be its fault. So the controls here are the page's own neighbours.
"""

from urllib.parse import unquote

from topic_crawler import paging, urls
from topic_crawler.crawl.control_requests import Answer, Controls, SharedCheck, redirected_to
from topic_crawler.crawl.notice_check import Notices, is_short
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.ingest.results import Failed, FetchResult, Parsed, Redirected
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.pages import Pages
from topic_crawler.store.records import StoredPage

_MIN_LENGTH_SHARE = 0.5
_NEIGHBOURS = 3
_GATE_HOLDS = 600.0  # seconds
_CACHE_SIZE = 10_000


def _has_shrunk(page: ExtractedPage, stored: StoredPage) -> bool:
    return len(page.text) < _MIN_LENGTH_SHARE * stored.length


def _is_teaser(page: ExtractedPage, stored: StoredPage) -> bool:
    return _has_shrunk(page, stored) and stored.opening.partition("\n")[0] in page.text


def may_replace_a_page(result: FetchResult) -> bool:
    """Whether a stored page would be lost, or replaced by what may be a notice."""
    if (stored := result.lease.stored) is None:
        return False
    if isinstance(result, Failed):
        return result.error.reason == Reason.NOT_FOUND and result.error.detail != "410"
    if isinstance(result, Parsed):
        page = result.content.page
        return page.title != stored.title or _has_shrunk(page, stored)
    return isinstance(result, Redirected)


class Gates:
    """Looks at the results that threaten stored pages."""

    def __init__(
        self, pages: Pages, calls: StoreCalls, controls: Controls, notices: Notices
    ) -> None:
        self._pages, self._calls, self._controls, self._notices = pages, calls, controls, notices
        self._checks = Memo(lambda _: SharedCheck(_GATE_HOLDS), _CACHE_SIZE)

    async def refusal(self, result: FetchResult) -> FetchError | None:
        """Why the result is not to take the stored page's place, if it is not."""
        if isinstance(result, Redirected) and not result.is_permanent:
            is_gated = await self._redirects_to_a_gate(result)
            return FetchError(Reason.GATE, redirected_to(result)) if is_gated else None
        if not isinstance(result, Parsed) or not (stored := result.lease.stored):
            return None
        page = result.content.page
        if page.noindex and page.title == stored.title:
            return None
        if not page.text:
            return FetchError(Reason.BLANK, "it has no text") if stored.length else None
        if _is_teaser(page, stored):
            is_open = await self._check(result, "teaser")
            return (
                None if is_open else FetchError(Reason.GATE, "its pages show only their openings")
            )
        if not await self._check(result, str(result.content.word_hash)):
            return FetchError(Reason.GATE, "its pages all show the same")
        if is_short(result) and _has_shrunk(page, stored) and page.title != stored.title:
            return FetchError(Reason.SOFT_404, "a notice has taken its place")
        return None

    async def _redirects_to_a_gate(self, result: Redirected) -> bool:
        place, (_, _, path, _) = redirected_to(result), urls.split(result.lease.record.url)
        if len(path) > 1 and unquote(path) in unquote(urls.split(result.target)[3]):
            return True  # it means to send one back afterwards
        if (await self._notices.answer_for_nowhere(result.lease)).target == place:
            return False  # which is where this host sends what it does not have
        return not await self._check(result, place)

    async def _check(self, result: FetchResult, kind: str) -> bool:
        """Whether the neighbours are open. Results of one kind on a host share the check."""
        shared = self._checks[f"{result.lease.record.host} {kind}"]
        return await shared.passes(lambda: self._are_neighbours_open(result))

    async def _are_neighbours_open(self, result: FetchResult) -> bool:
        lease = result.lease
        neighbours = await self._calls(self._neighbours, lease.record.id, lease.record.url)
        is_teaser = (
            isinstance(result, Parsed)
            and lease.stored
            and _is_teaser(result.content.page, lease.stored)
        )
        alike = 0
        for url, stored in neighbours.items():
            answer = await self._controls.ask(url, lease.templates)
            if is_teaser:  # a site may have free pages among its members'
                if answer.content and _is_teaser(answer.content.page, stored):
                    return False
            elif _is_alike(answer, stored, result):
                alike += 1
            elif answer.content:
                return True
        return bool(is_teaser) or not (alike or isinstance(result, Redirected))

    def _neighbours(self, identity: int, url: str) -> dict[str, StoredPage]:
        """Those of the same pattern, if there are any. A home page is seldom behind a gate."""
        near = [x for x in self._pages.neighbours(identity) if paging.list_key(x) != urls.host(x)]
        chosen = ([x for x in near if urls.pattern(x) == urls.pattern(url)] or near)[:_NEIGHBOURS]
        stored = self._pages.stored(list(map(urls.identity, chosen)))
        return {x: stored[urls.identity(x)] for x in chosen}


def _is_alike(answer: Answer, stored: StoredPage, result: FetchResult) -> bool:
    if isinstance(result, Parsed) and answer.content:
        page = answer.content.page
        has_changed = page.title != stored.title or _has_shrunk(page, stored)
        return has_changed and answer.content.word_hash == result.content.word_hash
    return bool(answer.target) and answer.target == redirected_to(result)
