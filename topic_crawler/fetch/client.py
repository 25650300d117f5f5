"""HTTP on aiohttp, within limits: addresses, certificates, content, size and time."""

import asyncio
import re
import socket
import ssl
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cache, lru_cache
from typing import Any
from urllib.request import getproxies, proxy_bypass

import aiohttp
import certifi
from yarl import URL

from topic_crawler import urls
from topic_crawler.extraction import listings
from topic_crawler.extraction.decoding import is_binary
from topic_crawler.extraction.documents import is_document
from topic_crawler.fetch.reply import Reply
from topic_crawler.reasons import FetchError, Reason

_PAGE_TYPES = re.compile(
    r"text/(?!css|javascript|csv|calendar|event)|xml(?!formats)|html|octet-stream|gzip|^$"
)
_DOCUMENT_TYPES = re.compile(
    r"pdf|msword|ms-excel|ms-powerpoint|officedocument|opendocument|epub|rtf|csv"
)
_MAY_BE_A_DOCUMENT = re.compile(r"(?!image|audio|video|font|text|.*(?:script|json))")
_SNIFFED = 1024
_ERROR_BODY = 64 * 1024
_LONGEST_HEADER = 64 * 1024
_COOKIES = 20_000
_STALE_HEADERS = ("content-encoding", "transfer-encoding", "content-length")


@dataclass(frozen=True)
class Limits:
    timeout: float
    max_bytes: float  # 0 for no limit
    is_page: bool = True  # otherwise any content is accepted
    truncate: bool = False  # whether too long a body is cut short, and not refused
    private_too: bool = False
    verify: bool = True
    documents: bool = True


class _PrivateAddress(OSError):
    pass


def _public_socket(address: Any) -> socket.socket:
    """Runs for the very address about to be connected to, so DNS cannot change its answer."""
    family, kind, protocol, _, (number, *_) = address
    if urls.is_private(number):
        raise _PrivateAddress(0, f"{number} is a private address")
    return socket.socket(family, kind, protocol)


@cache
def _trust() -> ssl.SSLContext:
    context = ssl.create_default_context()
    context.load_verify_locations(certifi.where())
    return context


@lru_cache(maxsize=4096)
def environment_proxy(scheme: str, host: str) -> str | None:
    proxy = getproxies().get(scheme)
    return (
        None if not proxy or proxy_bypass(host) else proxy if "://" in proxy else f"http://{proxy}"
    )


class Client:
    def __init__(self, cookies: bool = True) -> None:
        self._cookies = (
            aiohttp.CookieJar(unsafe=True, quote_cookie=False)
            if cookies
            else aiohttp.DummyCookieJar()
        )
        self._sessions: dict[bool, aiohttp.ClientSession] = {}
        self._requests = 0

    def _session(self, guarded: bool) -> aiohttp.ClientSession:
        if guarded not in self._sessions:
            factory: Callable[[Any], socket.socket] | None = _public_socket if guarded else None
            self._sessions[guarded] = aiohttp.ClientSession(
                connector=aiohttp.TCPConnector(limit=0, socket_factory=factory),
                cookie_jar=self._cookies,
                timeout=aiohttp.ClientTimeout(),
                max_field_size=_LONGEST_HEADER,
                max_line_size=_LONGEST_HEADER,
            )
        self._requests += 1
        if self._requests % 1000 == 0 and len(self._cookies) > _COOKIES:
            self._cookies.clear()
        return self._sessions[guarded]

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
            raise FetchError(Reason.PRIVATE)
        session, answered = self._session(not proxy and not limits.private_too), False
        trust = url.startswith("https") and limits.verify and _trust()
        try:
            async with (
                asyncio.timeout(limits.timeout),
                session.request(
                    method,
                    URL(url, encoded=True),
                    headers=headers,
                    data=data or None,
                    cookies=cookies,
                    proxy=proxy,
                    ssl=trust,
                    allow_redirects=False,
                ) as response,
            ):
                answered = True
                body = await _read(response, url, limits)
        except TimeoutError as error:
            raise FetchError(
                Reason.TOO_SLOW if answered else Reason.TIMEOUT, f"{limits.timeout:g} s"
            ) from error
        except (
            aiohttp.ClientError,
            aiohttp.http.HttpProcessingError,
            OSError,
            ValueError,
        ) as error:
            raise _fetch_error(error) from error
        own = [
            pair
            for pair in response.raw_headers
            if pair[0].lower().decode("latin-1") not in _STALE_HEADERS
        ]
        return Reply(response.status, [*own, (b"Content-Length", b"%d" % len(body))], body)

    async def close(self) -> None:
        for session in self._sessions.values():
            await session.close()


def _fetch_error(error: Exception) -> FetchError:
    if isinstance(error, aiohttp.ClientConnectorCertificateError):
        return FetchError(
            Reason.CERTIFICATE, getattr(error.certificate_error, "verify_message", "")
        )
    if isinstance(error, aiohttp.ClientConnectorError):
        cause = error.os_error.strerror or str(error.os_error)
        return FetchError(
            Reason.PRIVATE if "is a private address" in cause else Reason.NETWORK, cause
        )
    if isinstance(error, aiohttp.ClientHttpProxyError):  # its text would show the proxy's password
        return FetchError(Reason.NETWORK, f"the proxy answered {error.status}")
    garbled = isinstance(
        error, aiohttp.ClientResponseError | aiohttp.http.HttpProcessingError | ValueError
    )
    reason = Reason.BROKEN if garbled or "content-encoding" in str(error) else Reason.NETWORK
    return FetchError(reason, " ".join(str(getattr(error, "message", error)).split())[:200])


async def _read(response: aiohttp.ClientResponse, url: str, limits: Limits) -> bytes:
    successful = 200 <= response.status < 300
    most, truncate = (limits.max_bytes, limits.truncate) if successful else (_ERROR_BODY, True)
    sniffing = successful and limits.is_page
    kind = response.headers.get("Content-Type", "").partition(";")[0].strip().lower()
    refusal = FetchError(Reason.DOCUMENT if _DOCUMENT_TYPES.search(kind) else Reason.NOT_HTML, kind)
    is_page_type = bool(_PAGE_TYPES.search(kind))
    if sniffing and not is_page_type and not (limits.documents and _MAY_BE_A_DOCUMENT.match(kind)):
        raise refusal
    expected, body = response.content_length or 0, bytearray()
    if most and not truncate and expected > max(most, listings.MAX_BYTES):
        raise FetchError(Reason.TOO_LARGE, f"{expected} bytes")
    async for chunk in response.content.iter_chunked(1 << 18):
        body += chunk
        if sniffing and (len(body) >= _SNIFFED or response.content.at_eof()):
            sniffing, head = False, bytes(body[:2048])
            packed = head.startswith(listings.GZIP) and re.search(r"sitemap|\.xml|\.txt", url)
            if is_document(head):
                if not limits.documents:
                    raise FetchError(Reason.DOCUMENT, kind)
            elif not is_page_type or (is_binary(head) and not packed):
                raise refusal
            if most and listings.is_listing(head):
                most = max(most, listings.MAX_BYTES)
        if most and (len(body) > most or (expected > most and not sniffing and not truncate)):
            if truncate:
                break
            raise FetchError(Reason.TOO_LARGE, f"over {most:.0f} bytes")
    return bytes(body)
