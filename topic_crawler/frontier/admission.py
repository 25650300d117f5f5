"""Admitting a page's links: new URLs join the frontier, and waiting ones gain evidence."""

from collections.abc import Collection, Iterator
from dataclasses import dataclass, field
from itertools import chain

from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.reading import Reading
from topic_crawler.frontier.scope import BY_PATH
from topic_crawler.page import urls
from topic_crawler.rank.evidence import Evidence, merge, pack, unpack
from topic_crawler.reasons import Reason, State
from topic_crawler.store.records import Entry, Kind, Tier

_ANCHORS = 4  # distinct ones kept for each URL, for search
_RECENT = 50_000
_SMALL_CRAWL = 10_000  # URLs


@dataclass
class Sorted:
    """A page's links by what the store knows of them. The integers are places in its lists."""

    new: list[int] = field(default_factory=list)
    waiting: list[tuple[int, Entry]] = field(default_factory=list)
    settled: list[tuple[int, Entry]] = field(default_factory=list)


class Admission:
    """A miss in its Bloom filter proves a URL new, and saves looking it up in the store.

    That holds only while the filter has seen every URL in the store. So it is dropped as soon as
    anyone else adds one, and is not rebuilt to resume a large crawl: lookups are cheaper than that.
    """

    def __init__(self, context: Context) -> None:
        self._context, self._queue = context, context.store.queue
        self._found = context.store.notes.counters()["found"]
        self._filter: MultiLayerBloomFilter | None = None
        if not context.store.db.shared and self._found <= _SMALL_CRAWL:
            self._filter = MultiLayerBloomFilter(1_000_000, 0.02)
            for entry in chain.from_iterable(self._queue.batches()):
                self._filter.add(urls.key(entry.url))
        self._recent: set[int] = set()  # quicker to ask than the filter
        self._nothing_to_add: set[tuple[int, str]] = set()
        # Scoring costs much the same for one link as for a hundred, so a batch's links wait here.
        self._new: dict[int, Entry] = {}
        self._changed: dict[int, Entry] = {}

    def flush(self) -> None:
        """Scores and writes the links admitted so far. Call it before the transaction ends."""
        new, changed = list(self._new.values()), list(self._changed.values())
        self.forget_pending()
        self._context.score(new + changed)
        self._queue.update(changed)
        self.add(new)

    def forget_pending(self) -> None:
        self._new, self._changed = {}, {}

    def add(self, entries: list[Entry]) -> None:
        """Inserts URLs that the store lacks, numbering them in the order found."""
        if entries and not entries[0].found:
            self._number(entries)
        self._queue.add(entries)
        if self._filter is not None:
            for entry in entries:
                self._filter.add(urls.key(entry.url))

    def _number(self, entries: list[Entry]) -> None:
        last = self._context.store.notes.next("found", len(entries))
        self._found += len(entries)
        for found, entry in enumerate(entries, last - len(entries) + 1):
            entry.found = found

    def sort(self, reading: Reading, ignore: Collection[int] = ()) -> Sorted:
        for memory in (self._recent, self._nothing_to_add):
            if len(memory) > _RECENT:
                memory.clear()
        places = {
            pair[0]: place
            for place, pair in enumerate(zip(reading.identities, reading.anchors, strict=True))
            if pair not in self._nothing_to_add and pair[0] not in ignore
        }
        maybe: Collection[int] = places
        if self._context.counters["found"] > self._found:
            self._filter = None
        if (seen := self._filter) is not None:
            maybe = [
                i
                for i, p in places.items()
                if i in self._recent or urls.key(reading.targets[p]) in seen
            ]
            self._recent.update(places)
        known, links = self._queue.known(maybe), Sorted()
        for identity, place in places.items():
            entry = self._new.get(identity) or self._changed.get(identity) or known.get(identity)
            if entry is None:
                links.new.append(place)
            elif entry.evidence and (entry.state == State.QUEUED or entry.reason in BY_PATH):
                links.waiting.append((place, entry))
            else:
                links.settled.append((place, entry))
        return links

    def admit(
        self,
        reading: Reading,
        links: Sorted,
        evidence: Evidence,
        origin: Entry,
        trapped: Collection[str],
    ) -> None:
        """`origin` holds the depth, parent and tier of the links."""
        new = []
        for place, record in zip(links.new, pack(evidence[links.new]), strict=True):
            url = reading.targets[place]
            entry = Entry(reading.identities[place], url, urls.number(urls.host(url)))
            entry.tier, entry.depth, entry.parent = origin.tier, origin.depth, origin.parent
            entry.anchors, entry.evidence = reading.anchors[place], record
            new.append(entry)
        changed = self._merge(reading, links.waiting, evidence, origin.depth)
        self._changed |= {entry.id: entry for entry in changed if entry.id not in self._new}
        self._queue.update(self._add_anchors(reading, links.settled))

        # A better path to a URL that was skipped may bring it back.
        skipped = [entry for entry in changed if entry.state == State.SKIPPED]
        revived = [e for e in skipped if e.reason != Reason.TRAP or not evidence["barren"][0]]
        if new:
            self._number(new)
            self._new |= {entry.id: entry for entry in new}
        for entry, reason in self._screen(new + revived, trapped):
            if entry.id in self._new:
                entry.state = int(State.SKIPPED if reason else State.QUEUED)
                entry.reason = reason and str(reason)
            elif not reason:
                self._queue.move(entry, State.QUEUED, None)

    def _screen(
        self, entries: list[Entry], trapped: Collection[str]
    ) -> Iterator[tuple[Entry, Reason | None]]:
        context, limit = self._context, self._context.arguments.max_host_pages
        full = (
            context.store.hosts.full({entry.host for entry in entries}, limit) if limit else set()
        )
        tunnels = unpack(entry.evidence for entry in entries)["tunnel"].tolist()
        for entry, tunnel in zip(entries, tunnels, strict=True):
            reason = context.scope.screen(entry.url, entry.depth, tunnel)
            reason = reason or (Reason.TRAP if entry.url in trapped else None)
            yield entry, reason or (Reason.HOST_FULL if entry.host in full else None)

    def _merge(
        self, reading: Reading, waiting: list[tuple[int, Entry]], evidence: Evidence, depth: int
    ) -> list[Entry]:
        """The entries whose evidence changed."""
        if not waiting:
            return []
        records = unpack(entry.evidence for _, entry in waiting)
        worth_writing = merge(records, evidence[[place for place, _ in waiting]]).tolist()
        changed = []
        for (place, entry), record, worth in zip(
            waiting, pack(records), worth_writing, strict=True
        ):
            if _add_anchor(entry, reading.anchors[place]) or depth < entry.depth or worth:
                entry.depth, entry.evidence = min(depth, entry.depth), record
                changed.append(entry)
        return changed

    def _add_anchors(self, reading: Reading, settled: list[tuple[int, Entry]]) -> list[Entry]:
        self._nothing_to_add.update(
            (entry.id, reading.anchors[place])
            for place, entry in settled
            if entry.state != State.QUEUED
        )
        changed = [
            e
            for place, e in settled
            if e.state == State.DONE and _add_anchor(e, reading.anchors[place])
        ]
        if changed:
            store = self._context.store
            store.pages.touch([entry.id for entry in changed], store.notes.next("revision"))
        return changed

    def offer_listings(self, listings: list[str], depth: int, room: int) -> int:
        """Queues at most `room` sitemaps and feeds that the store lacks, and says how many."""
        wanted = {
            urls.identity(url): url
            for url in listings
            if not self._context.scope.screen_resource(url)
        }
        self.flush()
        known = self._queue.known(wanted)
        tier = int(Tier.LISTING)
        entries = [
            Entry(
                i,
                url,
                urls.number(urls.host(url)),
                int(Kind.LISTING),
                score=tier,
                tier=tier,
                depth=depth,
            )
            for i, url in wanted.items()
            if i not in known
        ][: max(0, room)]
        self.add(entries)
        return len(entries)


def _add_anchor(entry: Entry, anchor: str) -> bool:
    if anchor in entry.anchors or entry.anchors.count("\n") >= _ANCHORS - 1:
        return False
    entry.anchors = f"{entry.anchors}\n{anchor}".strip()
    return True
