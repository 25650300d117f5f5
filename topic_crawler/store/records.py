"""Rows as objects, and the stored columns that each one's fields stand for."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum
from operator import attrgetter
from typing import Any

from topic_crawler.store.database import Database

UNANSWERED = -1.0


class Kind(IntEnum):
    PAGE = 0
    SEED = 1
    LISTING = 2
    POSITIVE = 3
    NEGATIVE = 4


class Tier(IntEnum):
    """Added to a score, which is from 0 to 1, so that a higher tier always goes first."""

    NORMAL = 0
    NEW = 2  # found during a refresh
    LISTING = 4
    SEED = 6
    FREE = 8  # examples and revisits, which use no budget


@dataclass(slots=True)
class UrlRecord:
    """A URL in the frontier."""

    id: int
    url: str
    host: int
    kind: int = 0
    state: int = 0
    reason: str | None = None
    score: float = 0.0
    tier: int = 0
    found: int = 0
    depth: int = 0
    tries: int = 0
    hops: int = 0
    parent: int | None = None  # the number of the page that led to it, or the id of the listing
    anchors: str = ""  # a few distinct ones, each on a line
    evidence: bytes = b""
    context: str = ""  # the words round its first link, if an advisor or a strategy may want them
    # The advisor's, from 0 to 1; `UNANSWERED` once it has been asked
    link_grade: float | None = None
    page_grade: float | None = None


@dataclass(slots=True)
class Host:
    id: int
    name: str
    best: float  # no waiting URL of the host scores higher; negative if none waits
    next_at: float
    holder: int | None  # the worker whose one request at a time is under way
    delay: float  # from robots.txt
    failures: int  # in a row
    paused: str | None
    pages: int
    relevant: int
    listings: int  # how many sitemaps and feeds have been queued
    unread: str  # those that wait for the host to prove on topic, each on a line
    domain: int  # the hash of its registered domain


@dataclass(slots=True)
class PageRow:
    number: int
    id: int
    url: str
    host: int
    seed: int
    depth: int
    title: str
    lang: str
    published: str | None
    canonical: str | None
    source: str | None
    dewey: str | None
    relevance: float
    relevant: int
    withheld: str | None  # why the page is no document
    cluster: int  # the number of the best copy of its text, which may be its own
    is_duplicate: int  # whether it is a copy beyond those that stay
    fetched_at: float
    changed_at: float
    revision: int  # rises with every change that a search index must follow
    delivered: int  # whether it has passed the user's pipelines and gone to the feeds
    kind: str


@dataclass(slots=True)
class SeriesRow:
    """A page that may be one of several over which an article runs."""

    number: int
    article: int  # a hash of what their URLs and titles share
    place: int
    has_pager: int


@dataclass(slots=True)
class SiteLines:
    """Hashes of the outer lines of a host's latest pages, and of those that proved to repeat."""

    host: int
    recent: bytes = b""
    boilerplate: bytes = b""


@dataclass(slots=True)
class Features:
    """What learning needs of a page."""

    number: int
    via: int  # the URL that led to it, which differs from its own after a redirect
    why: str  # JSON: the link's score by signal, when it was fetched
    signals: bytes
    profile: bytes
    links: bytes


@dataclass(slots=True)
class Revisit:
    id: int
    due: float
    pause: float
    etag: str
    last_modified: str


class Table:
    """The statements that move one kind of record in and out of its table."""

    def __init__(self, name: str, record: type[Any], stored: str) -> None:
        """`stored` names the column of each of the record's fields, in their order."""
        self._name, self.columns = name, stored.split()
        key, *rest = self.columns
        self._values = attrgetter(*(field.name for field in fields(record)))
        self.select = f"SELECT {', '.join(f'{name}.{c}' for c in self.columns)} FROM {name}"
        updates = ", ".join(f"{column} = excluded.{column}" for column in rest)
        self._replace = f"ON CONFLICT ({key}) DO UPDATE SET {updates}"

    def add(self, database: Database, records: Iterable[object]) -> None:
        """Leaves alone those that are there already."""
        rows = list(map(self._values, records))
        database.insert(self._name, self.columns, rows, "ON CONFLICT DO NOTHING")

    def save(self, database: Database, records: Iterable[object], **computed: str) -> None:
        rows = list(map(self._values, records))
        database.insert(self._name, self.columns, rows, self._replace, computed)


URLS = Table(
    "urls",
    UrlRecord,
    "id url host kind state reason score tier found depth tries hops parent anchors evidence "
    "context link_grade page_grade",
)
HOSTS = Table(
    "hosts",
    Host,
    "id name best next_at holder delay failures paused pages relevant listings unread domain",
)
PAGES = Table(
    "pages",
    PageRow,
    "number id url host seed depth title lang published canonical source dewey relevance relevant "
    "withheld cluster surplus fetched_at changed_at revision delivered kind",
)
FEATURES = Table("features", Features, "number via why signals profile links")
SERIES = Table("series", SeriesRow, "number article place pager")
SITE_LINES = Table("site_lines", SiteLines, "host recent boilerplate")
REVISITS = Table("revisits", Revisit, "id due pause etag last_modified")
