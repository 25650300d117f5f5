"""Reading a response's body within limits: on its type, its first bytes and its unpacked size."""

import re
import zlib
from dataclasses import dataclass

import aiohttp
import brotli

from topic_crawler.doctypes import is_document_type, type_by_content
from topic_crawler.extraction import listings
from topic_crawler.extraction.decoding import is_binary
from topic_crawler.packing import ZSTD_MAGIC, zstd
from topic_crawler.reasons import FetchError, Reason

_CUT_SHORT = "the compressed body is cut short"
_PAGE_TYPES = re.compile(
    r"text/(?!css|javascript|csv|calendar|event)|xml(?!formats)|html|octet-stream|gzip|^$"
)
_MAY_BE_A_DOCUMENT = re.compile(r"(?!image|audio|video|font|text|.*(?:script|json))")
_SNIFFED = 2048
_ERROR_BODY = 64 * 1024
_NO_LIMIT = 2**40
_MAX_CODINGS = 3


@dataclass(frozen=True)
class Limits:
    """What one request may do and cost."""

    timeout: float
    max_bytes: float  # 0 for no limit
    is_page: bool = True  # otherwise any content is accepted
    truncate: bool = False  # whether too long a body is cut short, and not refused
    private_too: bool = False
    verify: bool = True
    documents: bool = True


def _inflate(data: bytes, is_zstd: bool, most: int, is_whole: bool) -> bytes:
    """zstd, gzip, zlib or bare deflate. Further members are read, and other trailing bytes not."""
    has_header = data.startswith(listings.GZIP) or int.from_bytes(data[:2]) % 31 == 0
    found = bytearray()
    while True:
        stream = (
            zstd.ZstdDecompressor() if is_zstd else zlib.decompressobj(47 if has_header else -15)
        )
        found += stream.decompress(data, most - len(found))
        if is_whole and len(found) < most and not stream.eof:
            raise FetchError(Reason.NETWORK, _CUT_SHORT)
        data = stream.unused_data
        if len(found) >= most or not data.startswith(ZSTD_MAGIC if is_zstd else listings.GZIP):
            return bytes(found)


def _unpack(data: bytes, codings: list[str], most: int, is_whole: bool) -> bytes:
    """At least the first `most` bytes, and not many more."""
    try:
        for place, coding in enumerate(reversed(codings), 1):
            limit = most if place == len(codings) else 2 * most + _SNIFFED
            if data and coding in ("gzip", "x-gzip", "deflate", "zstd"):
                data = _inflate(data, coding == "zstd", limit, is_whole)
            elif data and coding == "br":
                stream = brotli.Decompressor()
                data = stream.process(data, output_buffer_limit=limit)
                if is_whole and len(data) < limit and not stream.is_finished():
                    raise FetchError(Reason.NETWORK, _CUT_SHORT)
    except FetchError:
        raise
    except Exception as error:  # each library has an error of its own
        raise FetchError(Reason.BROKEN, "its Content-Encoding does not fit its body") from error
    return data


def _refusal(media_type: str) -> FetchError:
    is_listed = is_document_type(media_type)
    return FetchError(Reason.DOCUMENT if is_listed else Reason.NOT_HTML, media_type)


def _size_limit(head: bytes, media_type: str, url: str, limits: Limits) -> int:
    """For a page that starts so. Raises `FetchError` if it is none."""
    most = int(limits.max_bytes) or _NO_LIMIT
    if type_by_content(head):
        if not limits.documents:
            raise FetchError(Reason.DOCUMENT, media_type)
        return most
    is_packed = head.startswith(listings.GZIP) and re.search(r"sitemap|\.xml|\.txt", url)
    is_a_page = _PAGE_TYPES.search(media_type) or (
        "json" in media_type and listings.is_listing(head)
    )
    if not is_a_page or (is_binary(head) and not is_packed):
        raise _refusal(media_type)
    return max(most, listings.MAX_BYTES) if listings.is_listing(head) else most


async def read_body(response: aiohttp.ClientResponse, url: str, limits: Limits) -> bytes:
    """Stops as soon as it shows that the body is not wanted."""
    is_success = 200 <= response.status < 300
    most, truncate = (
        (int(limits.max_bytes) or _NO_LIMIT, limits.truncate) if is_success else (_ERROR_BODY, True)
    )
    sniffing, headers = is_success and limits.is_page, response.headers
    media_type = headers.get("Content-Type", "").partition(";")[0].strip().lower()
    codings = re.findall(r"[\w-]+", ",".join(headers.getall("Content-Encoding", ())).lower())[
        :_MAX_CODINGS
    ]
    is_wanted = _PAGE_TYPES.search(media_type) or _MAY_BE_A_DOCUMENT.match(media_type)
    if sniffing and not (
        is_wanted or media_type.endswith(("/json", "feed+json"))
    ):  # it may be a JSON Feed
        raise _refusal(media_type)
    expected, raw = response.content_length or 0, bytearray()
    if not truncate and expected > max(most, listings.MAX_BYTES):
        raise FetchError(Reason.TOO_LARGE, f"{expected} bytes")
    while len(raw) <= most and (truncate or sniffing or expected <= most):
        chunk = await response.content.read(1 << 18)
        raw += chunk
        if sniffing and (len(raw) >= _SNIFFED or not chunk):
            head = _unpack(bytes(raw), codings, _SNIFFED, is_whole=False)[:_SNIFFED]
            if len(head) == _SNIFFED or not chunk:
                sniffing, most = False, _size_limit(head, media_type, url, limits)
        if not chunk:
            break
    is_over = max(len(raw), expected) > most
    body = b"" if is_over and not truncate else _unpack(bytes(raw), codings, most + 1, not truncate)
    if not truncate and (is_over or len(body) > most):
        raise FetchError(Reason.TOO_LARGE, f"over {most} bytes")
    return body
