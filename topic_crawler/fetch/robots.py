"""Fetching, remembering and obeying each origin's robots.txt, by RFC 9309, on Protego."""

import asyncio
import math
import re
import time
from collections import OrderedDict
from collections.abc import Callable
from typing import Protocol

from protego import Protego

from topic_crawler import urls
from topic_crawler.arguments import product_token
from topic_crawler.extraction.decoding import decode
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Download
from topic_crawler.fetch.statuses import redirect_target, retry_after
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.reasons import SILENCE, Blame, FetchError, Reason
from topic_crawler.scope import Scope

MAX_BYTES = 512 * 1024  # the RFC asks for at least 500 KiB
MAX_REDIRECTS = 5
MAX_AGE = 24 * 3600
# No-break and ideographic spaces, in UTF-8, Latin-1 and GBK, at the ends of a name or a value
_SPACES = r"(?:%C2%A0|%E3%80%80|%E2%80%8[0-9AB]|%A1%A1|%A0|[\x0b\x0c])"
_ODD_SPACE = re.compile(rf"(?<![^\s:*]){_SPACES}{{1,20}}|(?:%C2%A0|%E3%80%80){{1,20}}(?![^\s:#])")
_RULE = re.compile(r"(?im)^[ \t]*(?:dis)?allow[ \t]*:[^\r\n]*")
_HIGH_ESCAPE = re.compile(r"%([89a-f][0-9a-f])", re.I)


class Robots:
    """The rules of one origin for one crawler. An empty body allows everything."""

    def __init__(self, url: str, body: bytes, user_agent: str) -> None:
        if b"\0" in body[:4] or body.startswith((b"\xff\xfe", b"\xfe\xff")):  # UTF-16
            body = decode(body)[0].encode(errors="replace")
        body = re.sub(rb"^\xef(?:\xbb\xbf?)?", b"", body[:MAX_BYTES])
        body += _in_utf8(body)
        # Bytes beyond ASCII are compared as escapes, whatever encoding the file is in.
        text = re.sub(rb"[\x80-\xff]", lambda byte: b"%%%02X" % byte[0][0], body).decode()
        text = _ODD_SPACE.sub(" ", text)
        text = _RULE.sub(lambda rule: _opaque(rule[0]), text)
        self._agent = product_token(user_agent)
        self._rules = Protego.parse(_only_our_groups(text, self._agent))
        self.delay = float(self._rules.crawl_delay(self._agent) or 0)
        self.sitemaps = list(
            filter(None, dict.fromkeys(urls.resolve(s, url) for s in self._rules.sitemaps))
        )

    def allows(self, url: str) -> bool:
        return bool(self._rules.can_fetch(_opaque(url), self._agent))


def _in_utf8(body: bytes) -> bytes:
    """The groups of a file in another encoding once more, as browsers send paths in UTF-8."""
    again = decode(body)[0].encode(errors="replace")
    return b"" if again == body else b"\nUser-agent: 0\nAllow:\n" + again


def _opaque(text: str) -> str:
    """Protego reads escapes as UTF-8, and so would take any two paths in GBK for the same."""
    return _HIGH_ESCAPE.sub(lambda escape: f"~~{escape[1].upper()}", text)


def _only_our_groups(text: str, agent: str) -> str:
    """Protego matches names by substring, so that `crawler` would be us; the RFC does not."""

    def rename(line: re.Match[str]) -> str:
        name = line[1].lower()
        return f"User-agent: {name if name in ('*', agent) else '0'}"

    lines = "\n".join(re.split(r"\r\n?|\n", text))
    return re.sub(r"(?im)^[ \t]*user-agent[ \t]*:[ \t]*(\*(?![^\s#])|[A-Za-z_-]*).*", rename, lines)


_CACHE_SIZE = 5000  # origins
_LONGEST_SLEEP = 15.0  # a longer Crawl-delay is waited out in the frontier, not with a lease held
_Entry = tuple[float, Robots]  # with the time at which it expires


class SharedCopies(Protocol):
    """Where workers leave each robots.txt, so that they ask a host once between them."""

    async def get(self, origin: str) -> tuple[float, str, bytes] | None:
        """Its age in seconds, the URL that it came from, and its body."""

    async def put(self, origin: str, url: str, body: bytes) -> None: ...


class RobotsPolicy:
    """Checks URLs against their origins' rules, which it fetches when needed."""

    def __init__(
        self,
        download: Download,
        user_agent: str,
        scope: Callable[[], Scope],
        throttle: HostThrottle,
        shared: SharedCopies | None = None,
    ) -> None:
        self._download, self._user_agent, self._scope = download, user_agent, scope
        self._throttle, self._shared = throttle, shared
        self._cache: OrderedDict[str, _Entry] = OrderedDict()
        self._loading: dict[str, asyncio.Task[_Entry | FetchError]] = {}

    async def check(self, url: str, lease: Lease | None) -> None:
        """Raises `FetchError` unless the URL may be fetched now. Notes the host's wishes."""
        scheme, host, _, _ = urls.split(url)
        rules = await self._rules(f"{scheme}://{host}")
        delay = min(rules.delay, MAX_AGE / 2) if math.isfinite(rules.delay) else 0.0
        self._throttle.ask_for(host, delay)
        if lease:
            lease.crawl_delay, lease.sitemaps = delay, rules.sitemaps
        if not rules.allows(url):
            raise FetchError(Reason.ROBOTS)
        wait = delay - self._throttle.rested(host)
        if wait > _LONGEST_SLEEP and lease and not lease.hops:
            raise FetchError(Reason.RATE_LIMITED, f"Crawl-delay {delay:g}", wait)

    async def _rules(self, origin: str) -> Robots:
        if origin not in self._cache or self._cache[origin][0] < time.monotonic():
            if origin not in self._loading:
                self._loading[origin] = asyncio.ensure_future(self._load(origin))
                self._loading[origin].add_done_callback(lambda _: self._loading.pop(origin))
            entry = await asyncio.shield(self._loading[origin])
            if isinstance(entry, FetchError):
                raise FetchError(*entry.args)
            self._cache[origin] = entry
            if len(self._cache) > _CACHE_SIZE:
                self._cache.popitem(last=False)
        self._cache.move_to_end(origin)
        return self._cache[origin][1]

    async def _load(self, origin: str) -> _Entry | FetchError:
        copy = await self._shared.get(origin) if self._shared else None
        if copy is None or copy[0] >= MAX_AGE:
            try:
                copy = 0.0, *await self._fetch(f"{origin}/robots.txt")
            except FetchError as error:
                if error.reason in (Reason.BROKEN, Reason.TOO_SLOW):
                    return FetchError(Reason.ROBOTS_UNREACHABLE, error.detail)
                # The URL itself has not been tried.
                is_silent = error.blame == Blame.URL and error.reason in SILENCE
                return (
                    FetchError(error.reason, error.detail, blame=Blame.HOST) if is_silent else error
                )
            if self._shared:
                await self._shared.put(origin, *copy[1:])
        age, url, body = copy
        return time.monotonic() + MAX_AGE - age, Robots(url, body, self._user_agent)

    async def _fetch(self, url: str) -> tuple[str, bytes]:
        """4xx allows everything; 5xx and network errors forbid everything for now."""
        for _ in range(MAX_REDIRECTS + 1):
            reply = await self._download(url)
            if reply.status >= 500 or reply.status == 429:
                raise FetchError(Reason.ROBOTS_UNREACHABLE, str(reply.status), retry_after(reply))
            target = redirect_target(url, reply)
            if target is None or self._scope().screen_host(urls.host(target), chosen=True):
                return url, reply.body if reply.status < 300 else b""
            url = target
        return url, b""
