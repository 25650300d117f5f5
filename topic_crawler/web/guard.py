"""Who may use the site, and for what."""

import hmac
import ipaddress
from dataclasses import dataclass
from urllib.parse import urlsplit

from flask import Request, abort

from topic_crawler import urls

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
    public: bool = False  # it listens on an address other than loopback
    token: str = ""
    names: tuple[str, ...] = ()

    def check_origin(self, request: Request) -> None:
        """A hostile page can point its own name at this address, or post a form to it."""
        host = request.headers.get("Host", "").lower()
        name = urls.hostname(host)
        if not (is_loopback(name) or name in self.names or (self.public and _is_address(name))):
            abort(403, "This host name is not allowed: start the server with --allow-host.")
        origin = request.headers.get("Origin")
        if origin is not None and urlsplit(origin).netloc.lower() != host:
            abort(403, "Requests from other sites are refused.")

    def is_trusted(self, request: Request) -> bool:
        """Whether the visitor may do more than search."""
        if not self.token:
            return not self.public
        offered = request.headers.get("Authorization", "").removeprefix("Bearer ")
        return hmac.compare_digest(offered.encode("latin-1", "replace"), self.token.encode())
