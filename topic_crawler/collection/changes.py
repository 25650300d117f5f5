"""How the collection differs from what it was at a time, or at an earlier call.

The changes also go out as an Atom feed (RFC 4287), in which all text is plain and never markup.
"""

import re
import time
import uuid
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, NamedTuple, Self
from xml.etree.ElementTree import Element, tostring

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.page import Page, page_id, timestamp
from topic_crawler.store.events import Event, EventKind, without_returns
from topic_crawler.store.pages import page_state
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

NEW, CHANGED, GONE = "new", "changed", "gone"
UPDATED = "updated"  # it says the same, but a field such as its relevance may differ
_CURSOR = re.compile(r"c([0-9a-f]{8})-(\d{1,18})")
_NOT_XML = re.compile("[^\t\n\r\x20-\ud7ff\ue000-\ufffd\U00010000-\U0010ffff]")


@dataclass(frozen=True)
class Cursor:
    """A moment in one crawl's history. Unlike a time, it is exact while the crawl is running."""

    crawl: str
    revision: int

    @classmethod
    def now(cls, store: Store) -> Self:
        return cls(Setup.load(store).name[:8], store.metadata.counters().revision)

    @classmethod
    def read(cls, text: str) -> Self | None:
        found = _CURSOR.fullmatch(text.strip())
        return cls(found[1], int(found[2])) if found else None

    def __str__(self) -> str:
        return f"c{self.crawl}-{self.revision}"


@dataclass(frozen=True)
class Change:
    """The sum of what has happened to one page."""

    row: PageRow
    what: str
    at: float
    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    facts: dict[str, dict[str, str]] = field(default_factory=dict)  # by label: old and new

    @property
    def reason(self) -> str | None:
        """Why it left the collection."""
        return str(page_state(self.row)) if self.what == GONE else None

    def as_dict(self, page: Page) -> dict[str, Any]:
        return {
            "change": self.what,
            "at": timestamp(self.at),
            "id": page_id(self.row.id),
            "url": page.url,
            "title": page.title,
            "reason": self.reason,
            "removed": self.removed,
            "added": self.added,
            "facts": self.facts,
            "page": None if self.what == GONE else page.as_dict(),
        }


def changes_between(store: Store, since: float | Cursor, until: Cursor) -> Iterator[list[Change]]:
    """In batches. Only a cursor also gives the pages that are merely updated."""
    if isinstance(since, Cursor):
        if since.crawl != until.crawl or since.revision > until.revision:
            raise CrawlError(f"The cursor {since} is not from this crawl: start again without it.")
        numbers = store.events.pages_after(since.revision)
    else:
        numbers = store.events.pages_since(since)

    def is_earlier(event: Event) -> bool:
        return event.revision <= since.revision if isinstance(since, Cursor) else event.at < since

    for rows in store.pages.in_order(numbers):
        histories, batch = store.events.of_pages([row.number for row in rows]), []
        for row in store.pages.shown(rows):
            events = [event for event in histories[row.number] if event.revision <= until.revision]
            earlier = sum(map(is_earlier, events))
            change = _sum(row, events[:earlier], events[earlier:])
            if change and (change.what != UPDATED or isinstance(since, Cursor)):
                batch.append(change)
        yield batch


def latest_changes(store: Store, numbers: list[int]) -> list[Change]:
    """What last happened to each of these pages."""
    changes = []
    for rows in store.pages.in_order(numbers):
        histories = store.events.of_pages([row.number for row in rows])
        for row in store.pages.shown(rows):
            events = without_returns(histories[row.number])
            if row.news_at is None:
                events = [event for event in events if event.what != EventKind.EDITED]
            last = [event for event in events if event.revision == events[-1].revision]
            changes.append(_sum(row, events[: -len(last)], last))
    return [change for change in changes if change and change.what != UPDATED]


def _is_kept_after(events: Sequence[Event]) -> bool:
    moves = [event.what for event in events if event.what != EventKind.EDITED]
    return bool(moves) and moves[-1] != EventKind.LEFT


def _sum(row: PageRow, earlier: list[Event], later: list[Event]) -> Change | None:
    was_kept, is_kept = _is_kept_after(earlier), _is_kept_after(earlier + later)
    if was_kept != is_kept:
        return Change(row, NEW if is_kept else GONE, later[-1].at)
    if not is_kept:
        return None
    if not (edits := [event for event in later if event.what == EventKind.EDITED]):
        return Change(row, UPDATED, row.updated_at)
    removed: list[str] = []
    added: list[str] = []
    facts: dict[str, dict[str, str]] = {}
    for edit in map(Event.edit, edits):  # a line that came and went again is left out
        removed += [line for line in edit.removed if line not in added]
        added = [line for line in added if line not in edit.removed] + edit.added
        for label, old, new in edit.facts:
            facts.setdefault(label, {"old": old})["new"] = new
    facts = {label: values for label, values in facts.items() if values["old"] != values["new"]}
    return Change(row, CHANGED, edits[-1].at, removed, added, facts)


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
