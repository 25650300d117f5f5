"""Changes as an Atom feed (RFC 4287). All of its text is plain, and never markup."""

import re
import time
import uuid
from collections.abc import Mapping, Sequence
from typing import NamedTuple
from xml.etree.ElementTree import Element, tostring

from topic_crawler import urls
from topic_crawler.export.changes import GONE, Change
from topic_crawler.page import timestamp

_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


class Entry(NamedTuple):
    """A change, with the words to show under its title."""

    change: Change
    summary: str


def element(tag: str, text: str = "", **attributes: str) -> Element:
    made = Element(tag, {name: _NOT_XML.sub("", value) for name, value in attributes.items()})
    made.text = _NOT_XML.sub("", text)
    return made


def _id(name: str) -> Element:
    return element("id", uuid.uuid5(uuid.NAMESPACE_URL, name).urn)


def _entry(crawl: str, change: Change, summary: str) -> Element:
    """A page keeps its id when it is edited, so that a reader updates the entry."""
    row, entry, author = change.row, element("entry"), element("author")
    author.append(element("name", row.author or urls.host(row.url)))
    entry.extend(
        [
            _id(f"{crawl} {row.id} {change.what == GONE}"),
            element("title", row.title or row.url),
            element("link", href=row.url),
            element("updated", timestamp(change.at)),
            element("published", timestamp(row.first_seen or change.at)),
            author,
            element("category", term=change.what),
            element("summary", summary),
        ]
    )
    return entry


def atom_feed(
    crawl: str, title: str, entries: Sequence[Entry], subtitle: str, links: Mapping[str, str]
) -> bytes:
    """`crawl` is the crawl's unique name, and `links` are by relation."""
    updated = max((entry.change.at for entry in entries), default=time.time())
    feed, author = element("feed", xmlns="http://www.w3.org/2005/Atom"), element("author")
    author.append(element("name", "topic-crawler"))
    first = links.get("first") or links.get("self", "")  # all its pages are one feed
    feed.append(_id(f"{crawl} {first.partition('?')[2]}"))
    feed.extend([element("title", title), element("subtitle", subtitle), author])
    feed.append(element("updated", timestamp(updated)))
    feed.extend([element("link", rel=relation, href=url) for relation, url in links.items()])
    feed.extend([_entry(crawl, *entry) for entry in entries])
    written: bytes = tostring(feed, "utf-8", xml_declaration=True)
    return written
