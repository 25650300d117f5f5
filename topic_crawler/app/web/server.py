"""Serving the site with waitress."""

import logging
import secrets
import socket
from collections.abc import Sequence
from urllib.parse import quote

from waitress.server import create_server

from topic_crawler.app.web.guard import Guard, is_loopback, read_origin
from topic_crawler.app.web.public import SiteTitle
from topic_crawler.app.web.routes import create_app
from topic_crawler.errors import CrawlError
from topic_crawler.terminal import say

_TOKEN_BYTES = 24


def serve(
    location: str,
    host: str,
    port: int,
    token: str,
    names: Sequence[str],
    origins: Sequence[str],
    site_title: SiteTitle,
) -> None:
    """Runs until interrupted."""
    if not (token.isascii() and token.isprintable()):
        raise CrawlError("The token must be plain ASCII.")
    token = token or secrets.token_urlsafe(_TOKEN_BYTES)
    # A further name means that a proxy passes visitors on from elsewhere.
    public = not is_loopback(host) or bool(names)
    names_of_host = [host, socket.gethostname()] if public else []
    allowed = tuple(name.lower() for name in (*names_of_host, *names))
    guard = Guard(token, public, allowed, tuple(map(read_origin, origins)))
    app = create_app(location, guard, site_title)
    logging.getLogger("waitress").setLevel(logging.ERROR)
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except (OSError, OverflowError) as error:
        raise CrawlError(
            f"Cannot listen on {host} port {port} ({error}): choose another with --port."
        ) from error
    address = f"http://{f'[{host}]' if ':' in host else host}:{listener.getsockname()[1]}/"
    say(f"Open {address}#token={quote(token)} in a browser. Ctrl-C stops it.")
    say("That link signs you in as the owner. Without its token, a visitor can only search.")
    create_server(app, sockets=[listener], clear_untrusted_proxy_headers=False).run()
