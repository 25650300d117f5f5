"""Who may use the site, and for what."""

import hmac
import ipaddress
from dataclasses import dataclass
from functools import cached_property

from flask import Request, abort

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.web.sessions import Sessions

SHARED = ("search", "suggest", "new", "feed")  # the routes that an allowed origin may read
HEADERS = {
    "Content-Security-Policy": "default-src 'self'; base-uri 'none'; frame-ancestors 'none'",
    "X-Content-Type-Options": "nosniff",
    "Referrer-Policy": "same-origin",
    "Cache-Control": "no-store",
}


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

    public: bool = False  # it listens on an address other than loopback
    token: str = ""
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
        if not _is_proxied(request):
            abort(403, "Requests from other sites are refused.")
        if request.method != "GET" and request.headers.get("Sec-Fetch-Site") != "same-origin":
            abort(
                403,
                "The proxy hides the site's name: pass on the Host header, and give --allow-host.",
            )

    def accepts(self, token: str) -> bool:
        return bool(self.token) and _same(token, self.token)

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
        if not self.token:
            return not (self.public or _is_proxied(request))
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


def _is_proxied(request: Request) -> bool:
    """By default nginx speaks HTTP/1.0, and puts our own address in the Host header."""
    headers = request.headers
    if any(name in headers for name in ("Forwarded", "X-Forwarded-For", "X-Real-Ip")):
        return True
    is_own_page = headers.get("Sec-Fetch-Site") == "same-origin" and "Referer" in headers
    is_renamed = is_own_page and _host_of(headers["Referer"]) != headers.get("Host", "").lower()
    return is_renamed or request.environ.get("SERVER_PROTOCOL") == "HTTP/1.0"
