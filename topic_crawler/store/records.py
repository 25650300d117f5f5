"""Rows as objects, and the stored columns that each one's fields stand for."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from enum import IntEnum
from operator import attrgetter
from typing import Any, NamedTuple

from topic_crawler.page import PageMetadata
from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database

UNANSWERED = -1.0


class Kind(IntEnum):
    """Why a URL is in the frontier."""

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


class Delivered(IntEnum):
    """Whether a page has gone to the feeds."""

    NO = 0
    YES = 1
    UNCONFIRMED = 2  # a feed that is appended to may not have it yet


class Pending(IntEnum):
    """What the user's code has yet to pass of a page."""

    NOTHING = 0
    FIRST_VERSION = 1  # until then, the page is not kept
    NEW_VERSION = 2  # until then, the version that it did pass is shown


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
    """A host's politeness, health and yield."""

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
    secrets: str  # the names of those that its pages were fetched with, with spaces between


@dataclass(slots=True)
class PageRow(PageMetadata):
    """A stored page, without its text."""

    number: int = 0
    id: int = 0
    host: int = 0
    seed: int = 0
    depth: int = 0
    relevance: float = 0.0
    relevant: int = 0
    drop_reason: str | None = None  # why the page is no document
    cluster: int = 0  # the number of the best copy of its text, which may be its own
    is_duplicate: int = 0  # whether it is a copy beyond those that stay
    fetched_at: float = 0.0
    updated_at: float = 0.0  # of its content or its state, which `export --since` goes by
    first_seen: float | None = None
    changed_at: float | None = None  # when what it says last changed
    news_at: float | None = None  # when it last entered the collection or was edited, while kept
    revision: int = 0  # rises with every change that a search index must follow
    field_revision: int = 0  # the revision at which anything was last saved of the page itself
    delivered: int = 0
    pending: int = 0
    unmarked: float | None = None  # its relevance without the user's marks, where they change it
    imported: int = 0

    @property
    def is_on_topic(self) -> bool:
        """Whether it counts in the harvest. A list that only leads to such pages does not."""
        return bool(self.relevant) and self.drop_reason != Reason.LIST

    def note_new_version(self) -> None:
        if self.delivered and not self.pending:
            self.pending = int(Pending.NEW_VERSION)


@dataclass(slots=True)
class MultipageRow:
    """A page that may be one of several over which an article runs."""

    number: int
    article: int  # a hash of what their URLs and titles share
    place: int
    has_pager: int


@dataclass(slots=True)
class SiteRow:
    """A host's templates, packed."""

    host: int
    templates: bytes = b""


@dataclass(slots=True)
class SampleRow:
    """What a page shows of its template, until that is final."""

    number: int
    template: int
    sample: bytes


@dataclass(slots=True)
class PatternRow:
    """What the URLs of one pattern on one host have given."""

    id: int
    yielded: int = 0  # pages with something new
    wasted: float = 0.0  # since the last of those


class StoredPage(NamedTuple):
    """What a revisit compares its page with. `text` is given only if a template read it."""

    title: str
    length: int
    opening: str
    text: str


@dataclass(slots=True)
class Features:
    """What learning needs of a page."""

    number: int
    via: int  # the URL that led to it, which differs from its own after a redirect
    why: str  # JSON: the link's score by signal, when it was fetched
    signals: bytes
    profile: bytes
    links: bytes
    entries: bytes = b""  # those of the links that it lists
    place: int = 0  # where the link that led to it stood in its page


@dataclass(slots=True)
class Revisit:
    """When to fetch a URL again, and how to ask whether it has changed."""

    id: int
    due: float
    pause: float
    etag: str
    last_modified: str


class Table:
    """The statements that move one kind of record in and out of its table."""

    def __init__(self, name: str, record: type[Any], key: str) -> None:
        """Each of the record's fields has a column of the same name."""
        self._name = name
        self.columns = [field.name for field in fields(record)]
        rest = [column for column in self.columns if column != key]
        self._values = attrgetter(*self.columns)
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


URLS = Table("urls", UrlRecord, key="id")
HOSTS = Table("hosts", Host, key="id")
PAGES = Table("pages", PageRow, key="number")
FEATURES = Table("features", Features, key="number")
MULTIPAGE = Table("multipage", MultipageRow, key="number")
PATTERNS = Table("patterns", PatternRow, key="id")
SITES = Table("sites", SiteRow, key="host")
SAMPLES = Table("samples", SampleRow, key="number")
REVISITS = Table("revisits", Revisit, key="id")
