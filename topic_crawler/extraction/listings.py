"""Sitemaps, sitemap indexes, and RSS and Atom feeds."""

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

_MAX_NODES = 2_000_000
_NOT_XML = re.compile("[\x00-\x08\x0b\x0c\x0e-\x1f\ufffe\uffff]")
_REFERENCE = re.compile(r"<!\[CDATA\[.*?(?:\]\]>|$)|&(?:(?P<name>#?\w{1,32});)?", re.S)

GZIP = b"\x1f\x8b"
_ROOT = re.compile(r"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>]")


@dataclass(slots=True)
class Listing:
    """What a sitemap or a feed names."""

    links: list[Link] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def is_listing(body: bytes) -> bool:
    """Whether a body is XML with a sitemap's or a feed's root, or gzip, which may hold one."""
    head = decode(body[:2048])[0]
    root = _ROOT.search(head)
    return body.startswith(GZIP) or bool(root and "<html" not in head[: root.start()].lower())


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
    if sum(map(text.count, "<=&")) > _MAX_NODES:
        raise FetchError(Reason.TOO_COMPLEX, f"more than {_MAX_NODES:,} tags and attributes")
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = etree.fromstring(_mended(text).encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise FetchError(Reason.BAD_XML, str(error)) from error
    if not _ROOT.match(f"<{etree.QName(root).localname}>"):
        raise FetchError(Reason.BAD_XML, "neither a sitemap nor a feed")

    listing = Listing()
    entries = root.iter("{*}url", "{*}sitemap", "{*}item", "{*}entry")
    for _, entry in zip(range(MAX_ENTRIES), entries, strict=False):
        address = _address(entry)
        target = urls.resolve(address, entry.base or url) if address else None
        if not target or len(target) > max_url_length:
            continue
        if etree.QName(entry).localname == "sitemap":
            listing.sitemaps.append(target)
        else:
            title = entry.findtext(".//{*}title") or ""
            summary = entry.findtext("{*}description") or entry.findtext("{*}summary") or ""
            context = re.sub(r"<[^<>]*>", " ", summary[:2000])[:300]
            listing.links.append(Link(target, printable(title.strip())[:120], context, True))
    return listing


def _mended(text: str) -> str:
    """Feeds are often written as HTML is: with its entities, bare ampersands and control codes."""
    declared = {"amp", "lt", "gt", "quot", "apos", *re.findall(r"<!ENTITY\s+(\w+)", text[:10_000])}

    def mend(found: re.Match[str]) -> str:
        if found[0].startswith("<") or found["name"] in declared:
            return found[0]
        return escape(_NOT_XML.sub("", unescape(found[0])))

    return _REFERENCE.sub(mend, _NOT_XML.sub("", text))


def _address(entry: etree._Element) -> str:
    for node in entry.iterchildren("{*}loc", "{*}link"):
        if (
            node.get("rel", "alternate") == "alternate"
            and not len(node)
            and (written := str(node.get("href") or node.text or "").strip())
        ):
            return written
    guid = entry.find("{*}guid")
    is_link = guid is not None and guid.get("isPermaLink", "true").lower() == "true"
    return address if is_link and (address := (guid.text or "").strip()).startswith("http") else ""
