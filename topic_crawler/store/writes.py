"""What a batch has changed, and the order in which it is written."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from operator import attrgetter

from topic_crawler import urls
from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database, Row
from topic_crawler.store.events import Edit, Events
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.pages import Pages, Part
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import (
    FEATURES,
    MULTIPAGE,
    PATTERNS,
    SAMPLES,
    SITES,
    URLS,
    Features,
    Host,
    MultipageRow,
    PageRow,
    PatternRow,
    Revisit,
    SampleRow,
    SiteRow,
    UrlRecord,
)

# What two workers may both want to change in a page: as attributes, and as columns
_PAGE_VERSION = (
    "number relevant drop_reason cluster delivered pending is_duplicate updated_at"
).split()
page_version = attrgetter(*_PAGE_VERSION)


@dataclass(frozen=True)
class Tables:
    """The parts of a store that a batch writes to."""

    db: Database
    queue: Queue
    hosts: Hosts
    pages: Pages
    metadata: Metadata
    events: Events


class Writes:
    """The changes of a batch that are not yet written."""

    def __init__(self) -> None:
        self.counters: Counter[str] = Counter()
        self.levels: dict[str, int] = {}  # counters that are set, not added to
        self.blobs: dict[str, bytes] = {}
        self.new_urls: dict[int, UrlRecord] = {}
        self.moved_urls: dict[int, UrlRecord] = {}
        self.updated_urls: dict[int, UrlRecord] = {}
        self.reasons: dict[int, Reason] = {}
        self.fetches: list[tuple[int, str, str]] = []
        self.revisits: dict[int, Revisit | None] = {}
        self.hosts: dict[int, Host] = {}
        self.relevant: Counter[int] = Counter()  # changes, by host
        self.pages: dict[int, PageRow] = {}
        self.features: dict[int, Features] = {}
        self.parts: defaultdict[Part, dict[int, str | bytes | int | None]] = defaultdict(dict)
        self.relevance: dict[int, PageRow] = {}
        self.returned: dict[int, float] = {}  # by page number, when it was last news
        self.edits: dict[int, Edit] = {}
        self.touched: set[int] = set()
        self.multipage: dict[int, MultipageRow] = {}
        self.sites: dict[int, SiteRow] = {}
        self.samples: dict[int, SampleRow] = {}
        self.unsampled: set[int] = set()  # templates that need their samples no longer
        self.word_hashes: list[int] = []
        self.patterns: dict[int, PatternRow] = {}
        # What was read, and must still hold when the rest is written
        self.ended_leases: list[Row] = []  # each with its worker and its page's number
        self.url_states: dict[int, int] = {}
        self.page_versions: dict[int, Row] = {}
        self.relied_on: dict[str, int] = {}

    def write(self, tables: Tables, may_be_stale: bool) -> None:
        """First the bulk, which workers write side by side; then the little that takes turns."""
        db = tables.db
        if may_be_stale:
            db.require("leases", ("id", "worker", "number"), self.ended_leases)
            db.lock_urls({*self.moved_urls, *self.updated_urls, *self.reasons} - {*self.new_urls})
            db.require("urls", ("id", "state"), list(self.url_states.items()))
        self._write_bulk(tables)
        db.take_turn()
        if may_be_stale:
            db.require("counters", ("name", "value"), list(self.relied_on.items()))
            db.require("pages", _PAGE_VERSION, list(self.page_versions.values()))
        self._write_in_turn(tables)

    def _write_bulk(self, tables: Tables) -> None:
        db, queue, new = tables.db, tables.queue, self.new_urls
        moved = {i: record for i, record in self.moved_urls.items() if i not in new}
        db.delete("leases", "id", [lease[0] for lease in self.ended_leases])
        URLS.add(db, new.values())
        URLS.save(db, moved.values())
        queue.update(r for i, r in self.updated_urls.items() if i not in new and i not in moved)
        queue.relabel(self.reasons)
        queue.log(self.fetches)
        queue.plan(self.revisits)
        queue.add_word_hashes(self.word_hashes)
        PATTERNS.save(db, self.patterns.values())
        SITES.save(db, self.sites.values())
        SAMPLES.save(db, self.samples.values())
        db.delete("samples", "template", self.unsampled)
        MULTIPAGE.save(db, self.multipage.values())
        FEATURES.save(db, self.features.values())
        blocks = self.parts[Part.BLOCKS]
        for part, values in self.parts.items():
            tables.pages.save_parts(part, values)
        tables.pages.want_rereads([n for n in self.page_versions if self.pages[n].relevant])
        may_lack_markdown = [*self.page_versions, *filter(blocks.get, blocks)]
        written = filter(None, map(self.pages.get, may_lack_markdown))
        tables.pages.ask_for_markdowns({row.number for row in written if row.is_on_topic})
        tables.metadata.put_blobs(self.blobs)

    def _write_in_turn(self, tables: Tables) -> None:
        new = self.new_urls.values()
        one_of_each_host = {record.host: record.url for record in new}
        tables.hosts.add({host: urls.host(url) for host, url in one_of_each_host.items()})
        tables.queue.offer((self.new_urls | self.updated_urls | self.moved_urls).values())
        tables.hosts.save(self.hosts.values())
        tables.hosts.count_relevant(self.relevant)
        self.counters["revision"] += len(self.pages) + bool(self.touched or self.relevance)
        tables.metadata.count(self.counters)
        tables.metadata.set_counters(self.levels)
        tables.queue.discount_overtaken(new)
        tables.pages.save_relevance(self.relevance.values())
        tables.events.record(self.pages.values(), self.edits, self.returned)
        tables.pages.save(self.pages.values(), self.touched)
