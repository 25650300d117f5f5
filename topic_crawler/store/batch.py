"""The reads and writes of one transaction, as a few statements however many pages it holds.

A batch keeps each row that it has read, so it sees its own changes before they are written. Ask for
rows in bulk with the `load_` methods: all come in one round trip, when the first is needed. A row
that was not loaded costs a round trip of its own.
"""

from collections.abc import Callable, Collection, Iterable, Mapping

from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.reasons import State
from topic_crawler.store import counters
from topic_crawler.store.counters import Counters
from topic_crawler.store.database import Row
from topic_crawler.store.events import Edit
from topic_crawler.store.pages import Part, page_state
from topic_crawler.store.records import (
    HOSTS,
    MULTIPAGE,
    PAGES,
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
from topic_crawler.store.writes import Tables, Writes, page_version


class Batch:
    """Get one from `Store.batch` or `Store.commit`."""

    def __init__(self, tables: Tables) -> None:
        self._tables, self._db = tables, tables.db
        self.now = self._db.now()
        self._writes = Writes()
        self._counters: dict[str, int] = {}
        self._leases: dict[int, Row] = {}
        self._urls: dict[int, UrlRecord | None] = {}
        self._hosts: dict[int, Host] = {}
        self._host_pages: dict[int, int] = {}
        self._pages_by_id: dict[int, PageRow | None] = {}
        self._pages_by_number: dict[int, PageRow] = {}
        self._page_versions: dict[int, Row] = {}
        self._on_topic: dict[int, bool] = {}  # by page number, as it is counted
        self._multipage: dict[int, dict[int, MultipageRow]] = {}
        self._sites: dict[int, SiteRow] = {}
        self._samples: dict[int, dict[int, bytes]] = {}
        self._word_hashes: set[int] = set()
        self._patterns: dict[int, PatternRow] = {}
        self._db.later(
            counters.SELECT, then=lambda rows: self._counters.update(counters.by_name(rows))
        )

    def _load(
        self, select: str, key: str, wanted: Collection[int], keep: Callable[[list[Row]], object]
    ) -> None:
        if wanted:
            sql = f"{select} WHERE {key} {self._db.among}"
            self._db.later(sql, self._db.listed(wanted), then=keep)

    # Counters

    @property
    def counters(self) -> Counters:
        self._db.send()
        return Counters(**self._counters)

    def count(self, **changes: int) -> None:
        """Adds to the named counters."""
        self._db.send()
        for name, change in changes.items():
            self._counters[name] += change
            self._writes.counters[name] += change

    def set_counters(self, **values: int) -> None:
        self._db.send()
        for name, value in values.items():
            if value != self._counters[name]:
                self._counters[name] = self._writes.levels[name] = value

    def rely_on(self, *names: str) -> None:
        """Nothing is to be written if another worker changes one of these counters first."""
        self._db.send()
        self._writes.relied_on |= {name: self._counters[name] for name in names}

    def save_blobs(self, blobs: Mapping[str, bytes]) -> None:
        self._writes.blobs |= blobs

    # Leases

    def load_leases(self, identities: Collection[int], worker: int) -> None:
        def keep(rows: list[Row]) -> None:
            self._leases |= {row[0]: row for row in rows if row[1] == worker}

        self._load("SELECT id, worker, number FROM leases", "id", identities, keep)

    def end_lease(self, identity: int) -> bool:
        """False if it had expired, and is no longer this worker's."""
        self._db.send()
        if lease := self._leases.get(identity):
            self._writes.ended_leases.append(lease)
        return lease is not None

    def drawn_number(self, identity: int) -> int | None:
        """The number that was drawn for a lease's page, on a shared store."""
        self._db.send()
        return self._leases[identity][2] if identity in self._leases else None

    def number_page(self, leased: int) -> int:
        """Counts a new page, and gives its number."""
        drawn = self.drawn_number(leased)
        self.count(pages=1, numbers=not drawn)
        return drawn or self._counters["numbers"]

    # URLs

    def load_urls(self, identities: Iterable[int]) -> None:
        wanted = [identity for identity in identities if identity not in self._urls]
        self._urls |= dict.fromkeys(wanted)

        def keep(rows: list[Row]) -> None:
            self._urls |= {row[0]: UrlRecord(*row) for row in rows}

        self._load(URLS.select, "id", wanted, keep)

    def url(self, identity: int) -> UrlRecord | None:
        if identity not in self._urls:
            self.load_urls([identity])
        self._db.send()
        return self._urls[identity]

    def add_url(self, record: UrlRecord) -> None:
        """Adds a URL that the store lacks, and numbers it in the order found."""
        self.count(found=not record.found, waiting=record.state <= State.LEASED)
        record.found = record.found or self._counters["found"]
        self._urls[record.id] = self._writes.new_urls[record.id] = record

    def update_url(self, record: UrlRecord) -> None:
        """Saves new evidence, anchors or a new score, and leaves the state to whoever leases."""
        self._writes.updated_urls[record.id] = record

    def move_url(self, record: UrlRecord, state: State, reason: str | None = None) -> None:
        """Changes a URL's state, and saves all of its other fields too."""
        if record.id not in self._writes.new_urls:
            self._writes.url_states.setdefault(record.id, record.state)
        self.count(waiting=(state <= State.LEASED) - (record.state <= State.LEASED))
        record.state, record.reason = int(state), reason and str(reason)
        self._urls[record.id] = self._writes.moved_urls[record.id] = record
        self._writes.reasons.pop(record.id, None)

    def log_fetch(self, identity: int, outcome: str, detail: str = "") -> None:
        self._writes.fetches.append((identity, outcome, detail))

    def plan_revisit(self, identity: int, revisit: Revisit | None) -> None:
        self._writes.revisits[identity] = revisit

    # Hosts

    def load_hosts(self, identities: Collection[int]) -> None:
        """Those on which this worker has leases, and which are therefore its own to change."""

        def keep(rows: list[Row]) -> None:
            self._hosts |= {row[0]: Host(*row) for row in rows}

        self._load(HOSTS.select, "id", identities, keep)

    def host(self, identity: int) -> Host:
        """Whatever is changed in it is saved."""
        self._db.send()
        return self._writes.hosts.setdefault(identity, self._hosts[identity])

    def load_host_pages(self, identities: set[int]) -> None:
        missing = identities - self._host_pages.keys()
        self._host_pages |= dict.fromkeys(missing, 0)
        self._load("SELECT id, pages FROM hosts", "id", missing, self._host_pages.update)

    def full_hosts(self, identities: set[int], limit: int) -> set[int]:
        """Those that have reached a limit on pages; 0 is no limit."""
        if not limit:
            return set()
        self.load_host_pages(identities)
        self._db.send()
        self._host_pages |= {host.id: host.pages for host in self._hosts.values()}
        return {host for host in identities if self._host_pages[host] >= limit}

    # Templates

    def load_sites(self, hosts: set[int]) -> None:
        def keep(rows: list[Row]) -> None:
            self._sites |= {row[0]: SiteRow(*row) for row in rows}

        missing = hosts - self._sites.keys()
        self._sites |= {host: SiteRow(host) for host in missing}
        self._load(SITES.select, "host", missing, keep)

    def site(self, host: int) -> SiteRow:
        self.load_sites({host})
        self._db.send()
        return self._sites[host]

    def save_site(self, site: SiteRow) -> None:
        self._sites[site.host] = self._writes.sites[site.host] = site

    def load_samples(self, templates: set[int]) -> None:
        def keep(rows: list[Row]) -> None:
            for number, template, sample in sorted(rows):
                self._samples[template][number] = sample

        missing = templates - self._samples.keys()
        self._samples |= {template: {} for template in missing}
        self._load(SAMPLES.select, "template", missing, keep)

    def samples(self, template: int) -> Mapping[int, bytes]:
        """By page number."""
        self.load_samples({template})
        self._db.send()
        return self._samples[template]

    def save_sample(self, template: int, number: int, sample: bytes) -> None:
        self._samples.setdefault(template, {})[number] = sample
        self._writes.samples[number] = SampleRow(number, template, sample)

    def forget_samples(self, template: int) -> None:
        self._writes.unsampled.add(template)

    # Pages

    def _keep(self, rows: Iterable[PageRow]) -> list[PageRow]:
        kept = []
        for row in rows:
            self._page_versions.setdefault(row.number, page_version(row))
            self._on_topic.setdefault(row.number, row.is_on_topic)
            kept.append(self._pages_by_number.setdefault(row.number, row))
        self._pages_by_id |= {row.id: row for row in kept}
        return kept

    def load_pages(self, identities: Iterable[int]) -> None:
        """By the ids of their URLs."""
        wanted = set(identities) - self._pages_by_id.keys()
        self._pages_by_id |= dict.fromkeys(wanted)
        self._load(PAGES.select, "id", wanted, lambda rows: self._keep(PageRow(*r) for r in rows))

    def page(self, identity: int) -> PageRow | None:
        self.load_pages([identity])
        self._db.send()
        return self._pages_by_id[identity]

    def numbered(self, numbers: Iterable[int]) -> list[PageRow]:
        """It leaves out the numbers that no page has."""
        numbers, known = list(numbers), self._pages_by_number
        if missing := set(numbers) - known.keys():
            self._keep(self._tables.pages.by_number(missing).values())
        return [known[number] for number in numbers if number in known]

    def cluster(self, best: int) -> list[PageRow]:
        """A cluster's best page, and then its copies."""
        self.flush()
        return self.numbered([best]) + self._keep(self._tables.pages.copies(best))

    def articles_and_lists(self, host: int) -> list[tuple[int, str]]:
        """The numbers and URLs of a host's pages of those kinds."""
        self.flush()
        sql = "SELECT number, url FROM pages WHERE host = ? AND kind IN ('article', 'list')"
        return self._db.rows(sql, host)

    def read_by(self, host: int, template: int) -> set[int]:
        """The numbers of the pages that fit one of a host's templates."""
        sql = "SELECT number, template FROM pages JOIN page_templates USING (number)"
        stored = self._db.rows(f"{sql} WHERE host = ? AND template = ?", host, template)
        now = dict[int, object](stored) | self._writes.parts[Part.TEMPLATE]
        return {number for number, fitting in now.items() if fitting == template}

    def save_page(self, row: PageRow) -> None:
        """Saves a new page, or one that this batch has read. Counters and indexes follow."""
        if version := self._page_versions.get(row.number):
            self._writes.page_versions[row.number] = version
        self._pages_by_id[row.id] = self._pages_by_number[row.number] = row
        self._writes.pages[row.number] = row
        self._writes.reasons[row.id] = page_state(row)
        if change := row.is_on_topic - self._on_topic.get(row.number, False):
            self.count(relevant=change)
            self._writes.relevant[row.host] += change
            if row.host in self._hosts:
                self._hosts[row.host].relevant += change
        self._on_topic[row.number] = row.is_on_topic

    def save_return(self, row: PageRow, news_at: float) -> None:
        """For a page that a mark had taken out of the collection. Its return is no news."""
        self._writes.returned[row.number] = news_at
        self.save_page(row)

    def save_edit(self, row: PageRow, edit: Edit) -> None:
        row.changed_at = row.updated_at = self.now
        self._writes.edits[row.number] = edit
        self.save_page(row)

    def has_unwritten(self, number: int) -> bool:
        return number in self._writes.pages or number in self._writes.features

    def save_relevance(self, row: PageRow) -> None:
        """Saves a change so small that search indexes need not follow it."""
        self._writes.relevance[row.number] = row

    def touch_page(self, identity: int) -> None:
        """Has search indexes read a page again, as its incoming anchors have changed."""
        self._writes.touched.add(identity)

    def save_features(self, features: Features) -> None:
        self._writes.features[features.number] = features

    def save_part(self, part: Part, number: int, value: str | bytes | int | None) -> None:
        self._writes.parts[part][number] = value

    def save_markdown(self, number: int, page: ExtractedPage) -> None:
        """Or else what it can be written from, with the page's response."""
        self.save_part(Part.MARKDOWN, number, None if page.blocks else page.markdown)
        self.save_part(Part.BLOCKS, number, page.blocks or None)

    def load_multipage(self, articles: set[int]) -> None:
        def keep(rows: list[Row]) -> None:
            for row in (MultipageRow(*values) for values in rows):
                self._multipage[row.article][row.number] = row

        missing = articles - self._multipage.keys()
        self._multipage |= {article: {} for article in missing}
        self._load(MULTIPAGE.select, "article", missing, keep)

    def multipage(self, article: int) -> list[MultipageRow]:
        """An article's pages so far."""
        self.load_multipage({article})
        self._db.send()
        return list(self._multipage[article].values())

    def save_multipage(self, row: MultipageRow) -> None:
        self.multipage(row.article)
        self._multipage[row.article][row.number] = self._writes.multipage[row.number] = row

    # What trap detection counts

    def load_word_hashes(self, word_hashes: Collection[int]) -> None:
        def keep(rows: list[Row]) -> None:
            self._word_hashes.update(word_hash for (word_hash,) in rows)

        self._load("SELECT id FROM word_hashes", "id", word_hashes, keep)

    def is_new_word_hash(self, word_hash: int) -> bool:
        """Records a hash that was loaded, and says whether its page is the first with it."""
        self._db.send()
        if is_new := word_hash not in self._word_hashes:
            self._word_hashes.add(word_hash)
            self._writes.word_hashes.append(word_hash)
        return is_new

    def load_patterns(self, identities: set[int]) -> None:
        def keep(rows: list[Row]) -> None:
            self._patterns |= {row[0]: PatternRow(*row) for row in rows}

        missing = identities - self._patterns.keys()
        self._patterns |= {identity: PatternRow(identity) for identity in missing}
        self._load(PATTERNS.select, "id", missing, keep)

    def pattern(self, identity: int) -> PatternRow:
        """Whatever is changed in it is saved."""
        self.load_patterns({identity})
        self._db.send()
        return self._writes.patterns.setdefault(identity, self._patterns[identity])

    def wastes(self, patterns: set[int]) -> dict[int, float]:
        self.load_patterns(patterns)
        self._db.send()
        return {identity: self._patterns[identity].wasted for identity in patterns}

    # Writing

    def flush_and_forget(self) -> None:
        """Keeps memory flat in a pass over a whole crawl."""
        self.flush()
        for rows in (self._urls, self._pages_by_id, self._pages_by_number, self._host_pages):
            rows.clear()

    def flush(self, is_last: bool = False) -> None:
        """Writes what has changed. Call it before reading or writing the store in any other way.

        Unless it `is_last`, all other workers must then wait until the batch ends.
        """
        writes, self._writes = self._writes, Writes()
        writes.write(self._tables, may_be_stale=self._db.begin(exclusive=not is_last))
        self._writes.hosts = writes.hosts  # whoever holds one may yet change it
