"""Sitemaps, sitemap indexes, and RSS and Atom feeds."""

import re
import zlib
from dataclasses import dataclass, field

from lxml import etree

from topic_crawler import urls
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.result import Link, printable
from topic_crawler.reasons import FetchError, Reason

# The limits of the sitemap protocol.
MAX_BYTES = 50 * 1024 * 1024
MAX_ENTRIES = 50_000

GZIP = b"\x1f\x8b"
_ROOT = re.compile(r"<(?:\w+:)?(?:urlset|sitemapindex|rss|feed|RDF)[\s>]")


@dataclass(slots=True)
class Listing:
    links: list[Link] = field(default_factory=list)
    sitemaps: list[str] = field(default_factory=list)


def is_listing(body: bytes) -> bool:
    """Whether a body is XML with a sitemap's or a feed's root, or gzip, which may hold one."""
    head = decode(body[:2048])[0]
    return body.startswith(GZIP) or bool(_ROOT.search(head) and "<html" not in head.lower())


def parse_listing(url: str, body: bytes, content_type: str = "") -> Listing:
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
        lines = (urls.resolve(line) for line in text.splitlines()[:MAX_ENTRIES])
        return Listing([Link(target) for target in lines if target])
    parser = etree.XMLParser(resolve_entities=False, no_network=True, encoding="utf-8")
    try:
        root = etree.fromstring(text.encode(errors="replace"), parser)
    except etree.XMLSyntaxError as error:
        raise FetchError(Reason.BAD_XML, str(error)) from error
    if not _ROOT.match(f"<{etree.QName(root).localname}>"):
        raise FetchError(Reason.BAD_XML, "neither a sitemap nor a feed")

    listing = Listing()
    entries = root.iter("{*}url", "{*}sitemap", "{*}item", "{*}entry")
    for _, entry in zip(range(MAX_ENTRIES), entries, strict=False):
        address = _address(entry)
        if not (target := urls.resolve(address, entry.base or url) if address else None):
            continue
        if etree.QName(entry).localname == "sitemap":
            listing.sitemaps.append(target)
        else:
            title = entry.findtext(".//{*}title") or ""
            summary = entry.findtext("{*}description") or entry.findtext("{*}summary") or ""
            context = re.sub(r"<[^<>]*>", " ", summary[:2000])[:300]
            listing.links.append(Link(target, printable(title.strip())[:120], context, True))
    return listing


def _address(entry: etree._Element) -> str:
    for node in entry.iterchildren("{*}loc", "{*}link"):
        if node.get("rel", "alternate") == "alternate" and not len(node):
            return str(node.get("href") or node.text or "").strip()
    return ""
