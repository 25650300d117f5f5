"""The reads and writes of one transaction, as a few statements however many pages it holds.

A batch keeps each row that it has read, so it sees its own changes before they are written. Load
rows in bulk with the `load_` methods; one that was not loaded costs a statement of its own.
"""

from collections import Counter, defaultdict
from collections.abc import Iterable, Mapping

from topic_crawler.reasons import Reason, State
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.pages import Pages, Part, standing
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import (
    Features,
    Host,
    PageRow,
    Revisit,
    SeriesRow,
    SiteLines,
    UrlRecord,
)


class _Writes:
    """What has changed since the last flush."""

    def __init__(self) -> None:
        self.counters: Counter[str] = Counter()
        self.new_urls: dict[int, UrlRecord] = {}
        self.moved_urls: dict[int, UrlRecord] = {}
        self.updated_urls: dict[int, UrlRecord] = {}
        self.reasons: dict[int, Reason] = {}
        self.fetches: list[tuple[int, str, str]] = []
        self.revisits: dict[int, Revisit | None] = {}
        self.pages: dict[int, PageRow] = {}
        self.features: dict[int, Features] = {}
        self.parts: defaultdict[Part, dict[int, str | bytes | int | None]] = defaultdict(dict)
        self.relevance: dict[int, float] = {}
        self.touched: set[int] = set()
        self.series: list[SeriesRow] = []
        self.site_lines: dict[int, SiteLines] = {}
        self.wordings: list[int] = []
        self.streaks: dict[int, int] = {}


class Batch:
    """Get one from `Store.batch`."""

    def __init__(
        self, queue: Queue, hosts: Hosts, pages: Pages, metadata: Metadata, now: float
    ) -> None:
        self._queue, self._hosts, self._pages, self._metadata = queue, hosts, pages, metadata
        self.now = now
        self.counters = metadata.counters()
        self._writes = _Writes()
        self._urls: dict[int, UrlRecord | None] = {}
        self._locked_hosts: dict[int, Host] = {}
        self._pages_by_id: dict[int, PageRow | None] = {}
        self._pages_by_number: dict[int, PageRow] = {}
        self._series: dict[int, dict[int, SeriesRow]] = {}
        self._site_lines: dict[int, SiteLines] = {}
        self._wordings: set[int] = set()
        self._streaks: dict[int, int] = {}

    def count(self, name: str, change: int = 1) -> int:
        """Adds to a counter, and returns its new value."""
        self._writes.counters[name] += change
        self.counters[name] += change
        return self.counters[name]

    def note_activity(self) -> None:
        self.count("active_at", int(self.now) - self.counters["active_at"])

    # URLs

    def load_urls(self, identities: Iterable[int], absent: Iterable[int] = ()) -> None:
        """`absent` are those that the caller knows the store to lack."""
        wanted = [identity for identity in identities if identity not in self._urls]
        self._urls = dict.fromkeys([*absent, *wanted]) | self._queue.known(wanted) | self._urls

    def url(self, identity: int) -> UrlRecord | None:
        if identity not in self._urls:
            self._urls[identity] = self._queue.get(identity)
        return self._urls[identity]

    def add_url(self, record: UrlRecord) -> None:
        """Adds a URL that the store lacks, and numbers it in the order found."""
        record.found = record.found or self.count("found")
        self.count("waiting", record.state <= State.LEASED)
        self._urls[record.id] = self._writes.new_urls[record.id] = record

    def update_url(self, record: UrlRecord) -> None:
        """Saves new evidence, anchors or a new score, and leaves the state to whoever leases."""
        self._writes.updated_urls[record.id] = record

    def move_url(self, record: UrlRecord, state: State, reason: str | None = None) -> None:
        """Changes a URL's state, and saves all of its other fields too."""
        self.count("waiting", (state <= State.LEASED) - (record.state <= State.LEASED))
        record.state, record.reason = int(state), reason and str(reason)
        self._urls[record.id] = self._writes.moved_urls[record.id] = record
        self._writes.reasons.pop(record.id, None)

    def skip_host(self, host: int, reason: Reason) -> int:
        """Skips the host's waiting URLs, and says how many."""
        self.flush()
        skipped = self._queue.skip_host(host, reason)
        for record in self._urls.values():
            if record and record.host == host and record.state == State.QUEUED:
                stored = self._queue.get(record.id) or record
                record.state, record.reason = stored.state, stored.reason
        return skipped

    def log_fetch(self, identity: int, outcome: str, detail: str = "") -> None:
        self._writes.fetches.append((identity, outcome, detail))

    def plan_revisit(self, identity: int, revisit: Revisit | None) -> None:
        self._writes.revisits[identity] = revisit

    # Hosts

    def load_hosts(self, identities: Iterable[int]) -> None:
        """Locks these hosts. Whatever is then changed in them is saved."""
        self._locked_hosts |= {host.id: host for host in self._hosts.locked(identities)}

    def host(self, identity: int) -> Host:
        return self._locked_hosts[identity]

    def site_lines(self, hosts: set[int]) -> Mapping[int, SiteLines]:
        self._site_lines |= self._hosts.lines(hosts - self._site_lines.keys())
        return self._site_lines

    def save_site_lines(self, lines: SiteLines) -> None:
        self._writes.site_lines[lines.host] = lines

    def full_hosts(self, identities: set[int], limit: int) -> set[int]:
        """Those that have reached a limit on pages; 0 is no limit."""
        if not limit:
            return set()
        full_now = {host.id for host in self._locked_hosts.values() if host.pages >= limit}
        return self._hosts.full(identities, limit) | (full_now & identities)

    # Pages

    def _keep(self, rows: Iterable[PageRow]) -> list[PageRow]:
        kept = [self._pages_by_number.setdefault(row.number, row) for row in rows]
        self._pages_by_id |= {row.id: row for row in kept}
        return kept

    def load_pages(self, identities: Iterable[int]) -> None:
        """By the ids of their URLs."""
        wanted = set(identities) - self._pages_by_id.keys()
        self._pages_by_id |= dict.fromkeys(wanted)
        self._keep(self._pages.by_ids(wanted) if wanted else ())

    def page(self, identity: int) -> PageRow | None:
        self.load_pages([identity])
        return self._pages_by_id[identity]

    def numbered(self, numbers: Iterable[int]) -> list[PageRow]:
        numbers = list(numbers)
        if missing := set(numbers) - self._pages_by_number.keys():
            self._keep(self._pages.by_number(missing).values())
        return [self._pages_by_number[number] for number in numbers]

    def cluster(self, best: int) -> list[PageRow]:
        """A cluster's best page, and then its copies."""
        self.flush()
        return self.numbered([best]) + self._keep(self._pages.copies(best))

    def save_page(self, row: PageRow) -> None:
        """Saves a new or changed page, so that its URL's reason and search indexes follow."""
        row.revision = self.count("revision")
        self._pages_by_id[row.id] = self._pages_by_number[row.number] = row
        self._writes.pages[row.number] = row
        self._writes.reasons[row.id] = standing(row)

    def save_relevance(self, row: PageRow) -> None:
        """Saves a change so small that search indexes need not follow it."""
        self._writes.relevance[row.number] = row.relevance

    def touch_page(self, identity: int) -> None:
        """Has search indexes read a page again, as its incoming anchors have changed."""
        self._writes.touched.add(identity)

    def save_features(self, features: Features) -> None:
        self._writes.features[features.number] = features

    def save_part(self, part: Part, number: int, value: str | bytes | int | None) -> None:
        self._writes.parts[part][number] = value

    def load_series(self, articles: set[int]) -> None:
        missing = articles - self._series.keys()
        self._series |= {article: {} for article in missing}
        for row in self._pages.series(missing):
            self._series[row.article][row.number] = row

    def join_series(self, row: SeriesRow) -> list[SeriesRow]:
        """Returns all the article's pages so far."""
        self.load_series({row.article})
        self._series[row.article][row.number] = row
        self._writes.series.append(row)
        return list(self._series[row.article].values())

    # What trap detection counts

    def load_wordings(self, wordings: Iterable[int]) -> None:
        self._wordings |= self._queue.known_wordings(wordings)

    def is_new_wording(self, wording: int) -> bool:
        """Records a page's wording, which was loaded, and says whether it is the first with it."""
        if is_new := wording not in self._wordings:
            self._wordings.add(wording)
            self._writes.wordings.append(wording)
        return is_new

    def streaks(self, templates: set[int]) -> Mapping[int, int]:
        if missing := templates - self._streaks.keys():
            self._streaks |= dict.fromkeys(missing, 0) | self._queue.streaks(missing)
        return self._streaks

    def set_streak(self, template: int, streak: int) -> None:
        self._streaks[template] = self._writes.streaks[template] = streak

    def flush_and_forget(self) -> None:
        """Keeps memory flat in a pass over a whole crawl."""
        self.flush()
        for rows in (self._urls, self._pages_by_id, self._pages_by_number):
            rows.clear()

    def flush(self) -> None:
        """Writes what has changed. Call it before reading the store in any other way."""
        if self._writes.touched:
            self.count("revision")
        writes, self._writes = self._writes, _Writes()
        queue, pages, new = self._queue, self._pages, writes.new_urls
        moved = {i: record for i, record in writes.moved_urls.items() if i not in new}
        queue.add(list(new.values()))
        queue.replace(list(moved.values()))
        queue.update([r for i, r in writes.updated_urls.items() if i not in new and i not in moved])
        queue.relabel(writes.reasons)
        queue.log(writes.fetches)
        queue.plan(writes.revisits)
        queue.add_wordings(writes.wordings)
        queue.save_streaks(writes.streaks)
        self._hosts.save(self._locked_hosts.values())
        self._hosts.save_lines(writes.site_lines.values())
        pages.save_series(writes.series)
        pages.save_relevance(writes.relevance)
        pages.save(writes.pages.values())
        pages.save_features(writes.features.values())
        for part, values in writes.parts.items():
            pages.save_parts(part, values)
        if writes.touched:
            pages.touch(writes.touched, self.counters["revision"])
        self._metadata.count(writes.counters)
