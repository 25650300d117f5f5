"""Sitemaps, sitemap indexes, and feeds: RSS, Atom and JSON Feed.

feedparser would not hold the limits here: it expands entities, so that 25 KB can become 50 MB.
"""

import json
import re
import zlib
from dataclasses import dataclass, field
from html import escape, unescape
from itertools import islice

from lxml import etree

from topic_crawler import urls
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.result import Link, printable
from topic_crawler.reasons import FetchError, Reason

# The limits of the sitemap protocol.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000

USUAL_SITEMAP = "/sitemap.xml"

_MAX_NODES = 2_000_000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|$)|&(?:(?P<name>#?\w{1,32});)?", re.S)

GZIP = b"\x1f\x8b"
_ROOT = re.compile(r"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>]")
_HEAD = 4096  # characters, within which the root stands
_PROLOG = re.compile(r"(?:\s|<\?.*?\?>|<!--.*?-->|<!DOCTYPE[^\[>]*(?:\[.*?\]\s*)?>)*+", re.S)
_PAGE = re.compile(r"<(?:html|body|head|p|pre|div|textarea)[\s>]", re.I)
_JSON_FEED = re.compile(r'\s*\{.*"version"\s*:\s*"https?:\\?/\\?/jsonfeed\.org', re.S)


@dataclass(slots=True)
class Listing:
    """What a sitemap or a feed names."""

    links: list[Link] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def _start_of_xml(text: str, content_type: str) -> int | None:
    """A server's warning may stand before a feed, whereas a page that quotes one is none."""
    if (root := _ROOT.search(text, 0, _HEAD)) is None:
        return None
    if _PROLOG.fullmatch(text, 0, root.start()):
        return 0
    start = text.rfind("<?xml ", 0, root.start())
    if "xml" in content_type and "xhtml" not in content_type:
        return start if start >= 0 else root.start()
    is_a_page = "text/plain" in content_type or _PAGE.search(text, 0, root.start())
    return start if start >= 0 and not is_a_page else None


def is_listing(body: bytes, content_type: str = "") -> bool:
    """Whether a body is a sitemap or a feed, or gzip, which may hold one."""
    head = decode(body[:_HEAD])[0]
    is_xml = _start_of_xml(head, content_type) is not None
    return body.startswith(GZIP) or is_xml or bool(_JSON_FEED.match(head))


def _link(target: str, title: str, summary: str) -> Link:
    context = re.sub(r"<[^<>]*>", " ", summary[:2000])[:300]
    return Link(target, printable(" ".join(title.split()))[:120], printable(context), True)


def _json_feed(url: str, text: str, max_url_length: int) -> Listing:
    try:
        items = [item for item in json.loads(text)["items"][:MAX_ENTRIES] if isinstance(item, dict)]
    except (ValueError, KeyError, TypeError, RecursionError) as error:
        raise FetchError(Reason.BAD_XML, "a broken JSON Feed") from error
    listing = Listing()
    for item in items:
        address = item.get("url") or item.get("external_url")
        target = urls.resolve(address, url) if isinstance(address, str) else None
        if target and len(target) <= max_url_length:
            summary = item.get("summary") or item.get("content_text") or item.get("content_html")
            listing.links.append(_link(target, str(item.get("title") or ""), str(summary or "")))
    return listing


def parse_listing(
    url: str, body: bytes, content_type: str = "", max_url_length: int = 4096
) -> Listing:
    """Raises `FetchError` for bad XML or too many bytes. Entities are never expanded."""
    if body.startswith(GZIP):
        try:
            body = zlib.decompressobj(31).decompress(body, MAX_BYTES + 1)
        except zlib.error as error:
            raise FetchError(Reason.BAD_XML, "broken gzip") from error
    if len(body) > MAX_BYTES:
        raise FetchError(Reason.TOO_LARGE, "over the sitemap protocol's 50 MB")
    text = decode(body, content_type)[0].strip()
    if text.startswith("http"):  # a sitemap may be a plain list of URLs
        lines = (line[0] for line in islice(re.finditer(r"[^\r\n]+", text), MAX_ENTRIES))
        targets = (urls.resolve(line) for line in lines if len(line) <= max_url_length)
        return Listing([Link(target) for target in targets if target])
    if _JSON_FEED.match(text, 0, _HEAD):
        return _json_feed(url, text, max_url_length)
    text = text[_start_of_xml(text, content_type) or 0 :]
    if sum(map(text.count, "<=&")) > _MAX_NODES:
        raise FetchError(Reason.TOO_COMPLEX, f"more than {_MAX_NODES:,} tags and attributes")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = etree.fromstring(_mended(text).encode(errors="replace"), parser, base_url=url)
    except etree.XMLSyntaxError as error:
        raise FetchError(Reason.BAD_XML, str(error)) from error
    if not _ROOT.match(f"<{etree.QName(root).localname}>"):
        raise FetchError(Reason.BAD_XML, "neither a sitemap nor a feed")

    listing = Listing()
    entries = root.iter("{*}url", "{*}sitemap", "{*}item", "{*}entry")
    for _, entry in zip(range(MAX_ENTRIES), entries, strict=False):
        address, base = _address(entry)
        target = urls.resolve(address, urls.resolve(base or "", url)) if address else None
        if not target or len(target) > max_url_length:
            continue
        if etree.QName(entry).localname == "sitemap":
            listing.sitemaps.append(target)
        else:
            summary = _words(entry.find("{*}description")) or _words(entry.find("{*}summary"))
            listing.links.append(_link(target, _words(entry.find(".//{*}title")), summary))
    return listing


def _mended(text: str) -> str:
    """Feeds are often written as HTML is: with its entities, bare ampersands and control codes."""
    declared = {"amp", "lt", "gt", "quot", "apos", *re.findall(r"<!ENTITY\s+(\w+)", text[:10_000])}

    def mend(found: re.Match[str]) -> str:
        if found[0].startswith("<") or found["name"] in declared:
            return found[0]
        return escape(_NOT_XML.sub("", unescape(found[0])))

    return _REFERENCE.sub(mend, _NOT_XML.sub("", text))


def _words(node: etree._Element | None) -> str:
    """Atom may have them as XHTML. An entity is left out, and never expanded."""
    if node is None:
        return ""
    inner = (_words(child) if isinstance(child.tag, str) else "" for child in node)
    pairs = zip(inner, node, strict=True)
    return (node.text or "") + "".join(words + (child.tail or "") for words, child in pairs)


def _address(entry: etree._Element) -> tuple[str, str | None]:
    """As it is written, and the `xml:base` that holds for it."""
    for node in entry.iterchildren("{*}loc", "{*}link"):
        if (
            node.get("rel", "alternate") == "alternate"
            and not len(node)
            and (written := str(node.get("href") or node.text or "").strip())
        ):
            return written, node.base
    guid = entry.find("{*}guid")
    is_link = guid is not None and guid.get("isPermaLink", "true").lower() == "true"
    address = (guid.text or "").strip() if is_link else ""
    return (address if address.startswith("http") else ""), None
