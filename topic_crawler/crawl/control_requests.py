"""Control requests: what a host now answers at a URL whose right answer is known."""

import asyncio
import math
import time
from collections.abc import Awaitable, Callable
from dataclasses import dataclass

from topic_crawler.fetch.reply import Download
from topic_crawler.fetch.statuses import redirect_target
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.results import FetchResult, Parsed, Redirected
from topic_crawler.reasons import FetchError, Reason

Parse = Callable[[RawResponse], Awaitable[ParseResult | FetchError]]


def without_query(url: str) -> str:
    return url.partition("?")[0]


def redirected_to(result: FetchResult) -> str:
    """Without the query, which may only say where one came from. Empty if it led nowhere else."""
    if isinstance(result, Redirected):
        return without_query(result.target)
    has_moved = isinstance(result, Parsed) and result.lease.hops
    return without_query(result.lease.url) if has_moved else ""


@dataclass(frozen=True)
class Answer:
    """`status` is 0 if there was no response."""

    status: int
    target: str = ""  # of a redirect, without its query
    content: ParseResult | None = None
    error: FetchError | None = None  # why a 200 could not be read


class Controls:
    """Makes requests beside the frontier's. Only an interruption raises `FetchError`."""

    def __init__(self, download: Download, parse: Parse) -> None:
        self._download, self._parse = download, parse

    async def ask(self, url: str, templates: bytes | None = None) -> Answer:
        """The page is read only if its host's templates are given."""
        try:
            reply = await self._download(url)
        except FetchError as error:
            if error.reason == Reason.INTERRUPTED:
                raise
            return Answer(0)
        if reply.status != 200 or templates is None:
            return Answer(reply.status, without_query(redirect_target(url, reply) or ""))
        raw = RawResponse(url, reply.text_headers(), reply.body, templates=templates)
        if isinstance(content := await self._parse(raw), FetchError):
            return Answer(reply.status, error=content)
        return Answer(reply.status, content=content)


class SharedCheck:
    """One check at a time. Whoever was waiting when it began shares its answer."""

    def __init__(self, failure_holds: float = 1.0) -> None:
        """A failure also stands for so many seconds after it."""
        self._turn, self._good_until, self._passed = asyncio.Lock(), -math.inf, True
        self._failure_holds = failure_holds

    async def passes(self, check: Callable[[], Awaitable[bool]]) -> bool:
        asked = time.monotonic()
        async with self._turn:
            if asked > self._good_until:
                began = time.monotonic()
                self._passed = await check()
                self._good_until = began if self._passed else time.monotonic() + self._failure_holds
        return self._passed
