"""Who may use the site, and for what.

Each of the owner's sessions is an empty file in the user's cache, and so outlasts a restart.
"""

import hmac
import ipaddress
import secrets
import time
from contextlib import suppress
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path

import platformdirs
from flask import Request, abort

from topic_crawler import urls
from topic_crawler.errors import CrawlError

LIFETIME = 30 * 86400  # seconds
SHARED = ("search", "suggest", "new", "feed")  # the routes that an allowed origin may read
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


class Sessions:
    """A cookie holds a session's secret. A new token ends every session."""

    def __init__(self, token: str) -> None:
        self._key = token.encode()
        self._folder = platformdirs.user_cache_path("topic-crawler") / "sessions"
        self._unsaved: set[Path] = set()  # where the cache cannot be written

    def _path(self, secret: str) -> Path:
        return (
            self._folder / hmac.digest(self._key, secret.encode(errors="replace"), "sha256").hex()
        )

    def begin(self) -> str:
        path = self._path(secret := secrets.token_hex(16))
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            path.touch()
        except OSError:
            self._unsaved.add(path)
        return secret

    def end(self, secret: str) -> None:
        self._unsaved.discard(path := self._path(secret))
        with suppress(OSError):
            path.unlink()

    def __contains__(self, secret: str) -> bool:
        path = self._path(secret)
        with suppress(OSError):
            return path.stat().st_mtime > time.time() - LIFETIME
        return path in self._unsaved


def is_loopback(name: str) -> bool:
    try:
        return ipaddress.ip_address(name).is_loopback
    except ValueError:
        return name == "localhost"


def _is_address(name: str) -> bool:
    try:
        return bool(ipaddress.ip_address(name))
    except ValueError:
        return False


@dataclass(frozen=True)
class Guard:
    """Tells the owner from readers, and refuses requests that other sites forge."""

    token: str  # whoever has it is the owner
    public: bool = False  # it listens on an address other than loopback
    names: tuple[str, ...] = ()
    origins: tuple[str, ...] = ()  # of the pages that may call search

    def allowed_origin(self, request: Request) -> str | None:
        origin = request.headers.get("Origin")
        is_read = request.endpoint in SHARED and request.method in ("GET", "HEAD", "OPTIONS")
        return origin if is_read and {origin, "*"} & set(self.origins) else None

    def check_origin(self, request: Request) -> None:
        """A hostile page can point its own name at this address, or post a form to it."""
        host = request.headers.get("Host", "").lower()
        name = urls.hostname(host)
        if not (is_loopback(name) or name in self.names or (self.public and _is_address(name))):
            abort(403, "This host name is not allowed: start the server with --allow-host.")
        origin = request.headers.get("Origin")
        if origin is None or _host_of(origin) == host or self.allowed_origin(request):
            return
        # A proxy may hide the site's name, and only a browser itself can set this header.
        if request.headers.get("Sec-Fetch-Site") != "same-origin":
            abort(403, "Requests from other sites are refused.")

    def accepts(self, token: str) -> bool:
        return _same(token, self.token)

    @cached_property
    def sessions(self) -> Sessions:
        return Sessions(self.token)

    @property
    def cookie(self) -> str:
        """Cookies know no ports, so the name tells the servers of one machine apart."""
        return f"owner-{hmac.new(self.token.encode(), b'name', 'sha256').hexdigest()[:4]}"

    def is_trusted(self, request: Request) -> bool:
        """Whether the visitor may do more than search."""
        origin = self.allowed_origin(request)
        if origin and _host_of(origin) != request.headers.get("Host", "").lower():
            return False
        offered = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return self.accepts(offered) or request.cookies.get(self.cookie, "") in self.sessions


def read_origin(text: str) -> str:
    """As a browser would send it."""
    if text == "*":
        return text
    if (url := urls.resolve(text)) is None:
        raise CrawlError(f"'{text}' is not an origin: write it as https://www.example.org.")
    return "/".join(url.split("/")[:3])


def _same(one: str, other: str) -> bool:
    return hmac.compare_digest(one.encode(errors="replace"), other.encode())


def _host_of(url: str) -> str:
    return url.partition("://")[2].partition("/")[0].lower()
