"""Tells a short page from a notice that its host shows in place of pages, in any language.

A notice is what also comes at a URL that cannot exist (Bar-Yossef and others, 2004), or at several
URLs whose links promised other things.
"""

import asyncio
import secrets
from dataclasses import dataclass, field
from urllib.parse import unquote

from topic_crawler import paging, urls
from topic_crawler.crawl.control_requests import Answer, Controls, redirected_to
from topic_crawler.extraction.gates import FEW_LINKS, LONGEST_NOTICE, mentions_challenge
from topic_crawler.extraction.language.memo import Memo
from topic_crawler.extraction.result import DOCUMENT, ExtractedPage
from topic_crawler.extraction.titles import letters
from topic_crawler.fetch.lease import Lease
from topic_crawler.ingest.results import FetchResult, Parsed
from topic_crawler.store.records import Kind

_LONGEST_WALL = 2000  # bytes; a challenge or a consent form may explain itself
_ONE_SENTENCE = 100  # bytes
_MANY_URLS = 3
_CACHE_SIZE = 10_000


def _size(result: Parsed) -> int:
    return len(result.content.page.text[: _LONGEST_WALL + 1].encode())


def is_short(result: Parsed) -> bool:
    return _size(result) <= LONGEST_NOTICE


def _is_dead_end(result: Parsed) -> bool:
    host = urls.host(result.lease.url)
    return all(urls.host(target) != host for target in result.content.targets)


def may_be_a_notice(result: FetchResult) -> bool:
    if not isinstance(result, Parsed) or _size(result) > _LONGEST_WALL:
        return False
    if result.content.is_listing or result.content.page.kind == DOCUMENT:
        return False
    if is_short(result) and result.content.page.text:
        return True
    return (bool(result.content.page.text) and _is_dead_end(result)) or speaks_of_a_challenge(
        result
    )


def speaks_of_a_challenge(result: Parsed) -> bool:
    page = result.content.page
    is_bare = len(result.content.targets) < FEW_LINKS and _size(result) <= _LONGEST_WALL
    return is_bare and mentions_challenge(f"{page.title}\n{page.text * is_short(result)}")


def _signature(page: ExtractedPage) -> int:
    """A hash of its words, without the address that a notice may quote."""
    said, (_, _, path, query) = f"{page.title}\n{page.text}", urls.split(page.url)
    if path != "/":
        for quoted in (page.url, f"{path}?{query}", path):
            said = said.replace(quoted, "").replace(unquote(quoted), "")
    return urls.number(f"{urls.host(page.url)} {letters(said)}")


def _is_as_promised(result: Parsed) -> bool:
    """Whether it is a home page or a seed that leads on, or is titled as the link to it was."""
    record, url = result.lease.record, result.lease.url
    if record.kind == Kind.SEED or paging.list_key(url) == urls.host(url):
        return not _is_dead_end(result)
    title = letters(result.content.page.title)
    anchors = filter(None, map(letters, record.anchors.splitlines()))
    pairs = (sorted((title, anchor), key=len) for anchor in anchors)
    return any(shorter in longer and 2 * len(shorter) > len(longer) for shorter, longer in pairs)


@dataclass
class _Occurrences:
    """The URLs that have given one short text."""

    urls: dict[int, str] = field(default_factory=dict)
    is_page: bool = False
    is_confirmed: bool = False

    def are_many(self) -> bool:
        """A page's own URL with some parameters added is no other."""
        bare = {url for url in self.urls.values() if "?" not in url}
        others = [url for url in self.urls.values() if url.partition("?")[0] not in bare]
        return len(bare) + len(others) >= _MANY_URLS


@dataclass(frozen=True)
class Notice:
    """The finding that a response is no page. A control tells if it is the URL's or the host's."""

    evidence: str
    is_confirmed: bool  # by a second look at some URL, after its host had proved to work
    earlier: list[int]  # the URLs at which it was taken for a page


@dataclass
class _Probe:
    """The latest request for a URL that cannot exist, and how many short pages have wanted one."""

    answer: "asyncio.Future[Answer] | None" = None
    wanted: int = 0


class Notices:
    """Asks a host for a URL that cannot exist at its first short page, its second, fourth..."""

    def __init__(self, controls: Controls) -> None:
        self._controls = controls
        self._probes = Memo(lambda _: _Probe(), _CACHE_SIZE)
        self._occurrences = Memo(lambda _: _Occurrences(), _CACHE_SIZE)
        self._has_bare_pages = Memo(lambda _: False, _CACHE_SIZE)  # by host

    def is_unusual(self, result: FetchResult) -> bool:
        """Whether it is a short dead end that no link promised, on a host not known for those.

        A closure may be too brief for any other URL to show it.
        """
        if not isinstance(result, Parsed) or result.lease.stored or not may_be_a_notice(result):
            return False
        is_bare = is_short(result) and _is_dead_end(result) and not _is_as_promised(result)
        is_linked = result.lease.record.kind == Kind.PAGE
        return is_bare and is_linked and not self._has_bare_pages[urls.host(result.lease.url)]

    def note_bare_page(self, lease: Lease, is_bare: bool) -> None:
        self._has_bare_pages[urls.host(lease.url)] = is_bare

    async def answer_for_nowhere(self, lease: Lease) -> Answer:
        """What the host makes of a URL that cannot exist."""
        probe = self._probes[origin := urls.origin(lease.url)]
        probe.wanted += 1
        if probe.answer is None or (probe.answer.done() and probe.wanted.bit_count() == 1):
            url = f"{origin}/{secrets.token_hex(10)}{urls.ending(lease.url)}"
            probe.answer = asyncio.ensure_future(self._controls.ask(url, lease.templates))
        return await asyncio.shield(probe.answer)

    def note_closure(self, lease: Lease) -> None:
        """What a host has answered while it was closed says nothing of its missing pages."""
        self._probes.pop(urls.origin(lease.url), None)

    def confirm(self, result: Parsed) -> None:
        self._occurrences[str(_signature(result.content.page))].is_confirmed = True

    async def find(self, result: FetchResult) -> Notice | None:
        if not (isinstance(result, Parsed) and may_be_a_notice(result)):
            return None
        page, lease = result.content.page, result.lease
        is_challenge = speaks_of_a_challenge(result)
        is_as_stored = lease.stored is not None and lease.stored.title == page.title
        if not (is_short(result) or is_challenge):
            return None
        signature = _signature(page)
        seen = self._occurrences[str(signature)]
        is_unchanged = is_as_stored and lease.stored and lease.stored.length == len(page.text)
        seen.is_page |= bool(is_unchanged) or _is_as_promised(result)
        if seen.is_page:
            return None
        if lease.stored is None:
            seen.urls[lease.record.id] = lease.url
        if seen.is_confirmed or (is_short(result) and seen.are_many()):
            evidence = "other URLs give the same"
        elif await self._is_shown_for_nowhere(result, signature):
            evidence = "a URL that cannot exist gives the same"
        else:
            return None
        earlier = [identity for identity in seen.urls if identity != lease.record.id]
        seen.urls = {} if seen.is_confirmed else seen.urls
        return Notice(evidence, seen.is_confirmed, earlier)

    async def _is_shown_for_nowhere(self, result: Parsed, signature: int) -> bool:
        answer = await self.answer_for_nowhere(result.lease)
        if answer.content is None:
            return bool(answer.target) and answer.target == redirected_to(result)
        # A challenge has a new number for each request.
        is_alike = (
            speaks_of_a_challenge(result) and answer.content.word_hash == result.content.word_hash
        )
        return is_alike or _signature(answer.content.page) == signature


def is_a_bare_challenge(result: FetchResult) -> bool:
    """One sentence that speaks of a challenge, and not a link. No host opens with such a page."""
    if not isinstance(result, Parsed) or result.content.targets:
        return False
    return _size(result) <= _ONE_SENTENCE and speaks_of_a_challenge(result)
