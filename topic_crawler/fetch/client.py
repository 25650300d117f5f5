"""HTTP on aiohttp, within limits: addresses, certificates, content, size, time and open files.

TLS is as curl has it: OpenSSL's own ciphers, and the system's or the user's authorities. The limit
on open files is shared out, since on macOS it is as low as 256.
"""

import asyncio
import errno
import ipaddress
import os
import re
import socket
import ssl
import sys
import warnings
from collections.abc import Mapping
from functools import cache, partial
from http.cookies import Morsel
from pathlib import Path
from typing import Any, ClassVar
from weakref import WeakSet

import aiohttp
import aiohttp_socks
import certifi
from aiohttp.client_proto import ResponseHandler
from aiohttp.connector import Connection
from yarl import URL

from topic_crawler import urls
from topic_crawler.fetch.bodies import Limits, read_body
from topic_crawler.fetch.malformed_headers import LONGEST_HEAD, ForgivingRequest, unescaped
from topic_crawler.fetch.proxies import SOCKS, proxy_url
from topic_crawler.fetch.reply import Reply
from topic_crawler.reasons import Blame, FetchError, Reason

_WITHOUT_A_LIMIT = 16_384
_FOR_THE_REST = 64  # the store, the parsers' pipes, feeds and name lookups
_BUNDLES = ("CURL_CA_BUNDLE", "REQUESTS_CA_BUNDLE")  # OpenSSL itself reads SSL_CERT_FILE
_LEGACY_SERVER_CONNECT = 0x4  # servers from before secure renegotiation; named from Python 3.12
_MAX_HEADERS = 2000
_COOKIES = 20_000
_LANGUAGE = re.compile(r"(?!ok|no)[a-z]{2}(?:[-_][a-z]{2,4})?", re.I)
_SOCKS_PORT = 1080
_STALE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")
# A proxy with "fake-IP" DNS answers every name from this range, and routes by the answer.
_FAKE_ADDRESSES = ipaddress.ip_network("198.18.0.0/15")
_ALLOW = "allow_private lets it be fetched"
_SOCKS_ERRORS = (
    aiohttp_socks.ProxyError,
    aiohttp_socks.ProxyConnectionError,
    aiohttp_socks.ProxyTimeoutError,
)
_FAULTS = (
    aiohttp.ClientError,
    aiohttp.http.HttpProcessingError,
    OSError,
    EOFError,
    ValueError,
    *_SOCKS_ERRORS,
)


def _for_connections() -> int:
    if sys.platform == "win32":
        return _WITHOUT_A_LIMIT
    import resource

    limit = resource.getrlimit(resource.RLIMIT_NOFILE)[0]
    return _WITHOUT_A_LIMIT if limit == resource.RLIM_INFINITY else limit - _FOR_THE_REST


def most_downloads() -> int:
    return max(1, _for_connections() * 2 // 3)


def most_idle_connections() -> int:
    return _for_connections() // 3


@cache
def tls_context(verify: bool) -> ssl.SSLContext:
    """Without `verify`, it also speaks TLS 1.0 and takes weak keys."""
    context = ssl.create_default_context()
    context.options |= _LEGACY_SERVER_CONNECT
    context.verify_flags &= ~ssl.VERIFY_X509_STRICT  # which many companies' own authorities fail
    if verify:
        context.set_ciphers("DEFAULT")
        for bundle in (certifi.where(), *(os.environ.get(name, "") for name in _BUNDLES)):
            if Path(bundle).is_file():
                context.load_verify_locations(bundle)
        return context
    context.check_hostname, context.verify_mode = False, ssl.CERT_NONE
    context.set_ciphers("DEFAULT:@SECLEVEL=0")
    with warnings.catch_warnings(action="ignore", category=DeprecationWarning):
        context.minimum_version = ssl.TLSVersion.TLSv1
    return context


def is_refused(address: str) -> bool:
    """Whether a name may not lead to this address."""
    return urls.is_private(address) and ipaddress.ip_address(address) not in _FAKE_ADDRESSES


def _public_socket(address: Any) -> socket.socket:
    """Runs for the very address about to be connected to, so DNS cannot change its answer."""
    family, kind, protocol, _, (number, *_) = address
    if is_refused(number):
        raise OSError(0, f"{number} is a private address; {_ALLOW}")
    return socket.socket(family, kind, protocol)


def _connector(guarded: bool, socks: URL | None) -> aiohttp.TCPConnector:
    if socks is None:
        return aiohttp.TCPConnector(limit=0, socket_factory=_public_socket if guarded else None)
    return aiohttp_socks.ProxyConnector(
        host=socks.host or "",
        port=socks.port or _SOCKS_PORT,
        proxy_type=aiohttp_socks.ProxyType["SOCKS4" if "4" in socks.scheme else "SOCKS5"],
        username=socks.user,
        password=socks.password,
        rdns=True,
        limit=0,
    )


class _Request(ForgivingRequest):
    """aiohttp would keep a connection open to every host, however many there are."""

    _kept_alive: ClassVar[WeakSet[ResponseHandler]] = WeakSet()

    async def send(self, conn: Connection) -> aiohttp.ClientResponse:
        kept, protocol = self._kept_alive, conn.protocol
        if protocol is not None and protocol not in kept:
            if len(kept) >= most_idle_connections():
                kept -= {other for other in kept if other.transport is None}
            if len(kept) < most_idle_connections():
                kept.add(protocol)
            else:
                protocol.force_close()  # once its response has been read
        return await super().send(conn)


async def _without_retry(
    request: aiohttp.ClientRequest, send: aiohttp.ClientHandlerType
) -> aiohttp.ClientResponse:
    """After one of these errors aiohttp would ask again, without the host's delay."""
    try:
        return await send(request)
    except (aiohttp.ClientOSError, aiohttp.ServerDisconnectedError) as error:
        raise _fetch_error(error) from None


class Client:
    """An HTTP client that checks addresses as it connects, and bodies as they arrive."""

    def __init__(self, cookies: bool = True) -> None:
        self._cookies = (
            aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            if cookies
            else aiohttp.DummyCookieJar()
        )
        self._sessions: dict[tuple[bool, URL | None], aiohttp.ClientSession] = {}
        self._requests = 0

    def _session(self, guarded: bool, socks: URL | None) -> aiohttp.ClientSession:
        if (guarded, socks) not in self._sessions:
            self._sessions[guarded, socks] = aiohttp.ClientSession(
                connector=_connector(guarded, socks),
                cookie_jar=self._cookies,
                timeout=aiohttp.ClientTimeout(),
                request_class=_Request,
                middlewares=[_without_retry],
                auto_decompress=False,
                max_field_size=LONGEST_HEAD,
                max_line_size=LONGEST_HEAD,
                max_headers=_MAX_HEADERS,
            )
        self._requests += 1
        if self._requests % 1000 == 0 and len(self._cookies) > _COOKIES:
            self._cookies.clear()
        return self._sessions[guarded, socks]

    async def fetch(
        self,
        url: str,
        headers: Mapping[str, str],
        proxy: str | None,
        limits: Limits,
        method: str = "GET",
        data: bytes = b"",
        cookies: Mapping[str, str] | None = None,
    ) -> Reply:
        """Follows no redirect. Raises `FetchError`, and nothing else, for whatever goes wrong."""
        if not limits.private_too and urls.is_private(urls.hostname(urls.host(url))):
            raise FetchError(Reason.PRIVATE, _ALLOW)
        answered = False
        try:
            via = proxy_url(proxy) if proxy else None
            socks = via if via and via.scheme in SOCKS else None
            async with (
                asyncio.timeout(limits.timeout),
                self._session(not via and not limits.private_too, socks).request(
                    method,
                    URL(url, encoded=True),
                    headers=headers,
                    data=data or None,
                    cookies=cookies,
                    proxy=None if socks else via,
                    ssl=not url.startswith("https") or tls_context(limits.verify),
                    allow_redirects=False,
                ) as response,
            ):
                answered = True
                self._forget_language_switch(url, response)
                if via and response.status == 407:
                    raise _proxy_fault(response.status)
                body = await read_body(response, url, limits)
        except TimeoutError as error:
            reason = Reason.TOO_SLOW if answered else Reason.TIMEOUT
            raise FetchError(reason, f"{limits.timeout:g} s") from error
        except _FAULTS as error:
            raise _fetch_error(error) from None  # its own text might show the proxy's password
        raw_headers = [
            (name, unescaped(value) if name.lower() == b"set-cookie" else value)
            for name, value in response.raw_headers
            if name.lower().decode("latin-1") not in _STALE_HEADERS
        ]
        return Reply(response.status, [*raw_headers, (b"Content-Length", b"%d" % len(body))], body)

    def _forget_language_switch(self, url: str, response: aiohttp.ClientResponse) -> None:
        """A link to another language may set a cookie, which would turn all later pages into it."""
        if "Set-Cookie" not in response.headers:
            return
        in_url = re.split(r"[/?&=]", url.lower())
        for name, morsel in response.cookies.items():
            if _LANGUAGE.fullmatch(value := morsel.value) and value.lower() in in_url:
                self._cookies.clear(partial(_is_cookie, name, value))

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


def _is_cookie(name: str, value: str, morsel: Morsel[str]) -> bool:
    return (morsel.key, morsel.value) == (name, value)


def _proxy_fault(status: int) -> FetchError:
    blame = Blame.OURS if status == 407 else Blame.HOST
    return FetchError(Reason.NETWORK, f"the proxy answered {status}", blame=blame)


def _fetch_error(error: Exception) -> FetchError:
    certificate = getattr(error, "certificate_error", error)
    if isinstance(certificate, ssl.SSLCertVerificationError):
        return FetchError(Reason.CERTIFICATE, certificate.verify_message)
    if isinstance(error, aiohttp.ClientProxyConnectionError | aiohttp_socks.ProxyConnectionError):
        return FetchError(Reason.NETWORK, "the proxy cannot be reached", blame=Blame.OURS)
    if isinstance(error, aiohttp.ClientHttpProxyError):
        return _proxy_fault(error.status)
    if isinstance(error, _SOCKS_ERRORS):
        return FetchError(Reason.NETWORK, f"the proxy said: {error}", blame=Blame.HOST)
    cause = error.os_error if isinstance(error, aiohttp.ClientConnectorError) else error
    if isinstance(cause, ssl.SSLError) and _is_too_old(cause):
        return FetchError(Reason.CERTIFICATE, "its TLS is too old")
    if isinstance(error, aiohttp.ClientConnectorError):
        text = error.os_error.strerror or str(error.os_error)
        if _ALLOW in text:
            return FetchError(Reason.PRIVATE, text)
        blame = Blame.OURS if error.os_error.errno in (errno.ENETDOWN, errno.EMFILE) else Blame.HOST
        return FetchError(Reason.NETWORK, text, blame=blame)
    is_garbled = isinstance(
        error, aiohttp.ClientResponseError | aiohttp.http.HttpProcessingError | ValueError
    )
    text = " ".join(str(getattr(error, "message", error)).split())[:200]
    return FetchError(Reason.BROKEN if is_garbled else Reason.NETWORK, text)


def _is_too_old(error: ssl.SSLError) -> bool:
    signs = ("UNSUPPORTED_PROTOCOL", "PROTOCOL_VERSION", "KEY_TOO_SMALL", "WRONG_SIGNATURE_TYPE")
    return any(sign in str(error) for sign in signs)
