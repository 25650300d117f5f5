"""Clusters of near-duplicates in a store: finding a page's, leaving one, and choosing who stays."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace
from itertools import chain

from topic_crawler import urls
from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import Clusters, Finder, is_exact_copy, sketch_of
from topic_crawler.dedup.keep import Copy, in_order
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.page import tell_apart
from topic_crawler.store.batch import Batch
from topic_crawler.store.database import Row
from topic_crawler.store.pages import WITH_TEXT, Pages, Part
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_BATCH = 20_000


def _is_home(row: PageRow) -> bool:
    return urls.split(row.url)[2:] == ("/", "")


class DuplicateIndex:
    """The sketches of a store's pages: all workers' commits, and nothing that was rolled back."""

    def __init__(self, pages: Pages, detector: Detector, copies: int) -> None:
        """`copies` is how many pages of a cluster stay."""
        self._pages, self._copies = pages, copies
        self._finder = Finder(detector, pages.sketches)
        self.is_enabled = True
        self._last, self._is_behind = 0, True
        self._coming: dict[int, tuple[bytes, int]] = {}  # by number: a sketch, and its worker
        self._in_batch: dict[int, bytes] = {}  # the originals of the batch under way
        while self._is_behind:
            self.load_recent()

    def begin(self) -> None:
        """Call it at the start of each batch."""
        self._in_batch = {}

    def load_recent(self) -> None:
        """Workers commit out of order, so the pages that were coming are looked for again."""
        awaited = [number for number in self._coming if number < self._last]
        self._pages.ask_for_sketches(self._last, awaited, _BATCH, self._take_in)

    def _take_in(self, rows: list[Row]) -> None:
        committed = [(number, sketch) for number, sketch, worker in rows if not worker]
        self._coming = {number: (sketch, worker) for number, sketch, worker in rows if worker}
        self._finder.add(committed)
        self._last = max([self._last, *(number for number, _ in committed)])
        self._is_behind = len(committed) >= _BATCH

    def must_wait(self, number: int | None) -> bool:
        """Whether another worker is about to commit an earlier copy of this numbered page."""
        if not self.is_enabled or number not in self._coming:
            return False
        sketch, worker = self._coming[number]
        earlier = [(n, its) for n, (its, by) in self._coming.items() if n < number and by != worker]
        return any(self._finder.among(sketch, earlier))

    def _original(self, batch: Batch, row: PageRow, sketch: bytes) -> tuple[int, bytes] | None:
        """The number and sketch of the earlier page that this one repeats."""
        if not sketch or not self.is_enabled:
            return None
        stored = self._finder.find(sketch, itself=row.number)
        for first in chain(stored, self._finder.among(sketch, self._in_batch.items())):
            if not tell_apart(row.details, batch.numbered([first])[0].details):
                return first, self._in_batch.get(first) or self._pages.sketches([first])[first]
        return None

    def place(self, batch: Batch, row: PageRow, sketch: bytes) -> bool:
        """Puts a page in its cluster. Says whether it merely repeats its site's home page."""
        if (found := self._original(batch, row, sketch)) is None:
            batch.save_part(Part.SKETCH, row.number, sketch or None)
            self._in_batch[row.number] = sketch
            if sketch and row.number <= self._last and row.number not in self._coming:
                self._finder.add([(row.number, sketch)])
            return False
        first, original = found
        (best,) = batch.numbered([batch.numbered([first])[0].cluster])
        row.cluster = best.number
        row.is_duplicate = int(self._copies == 1 or len(batch.cluster(best.number)) >= self._copies)
        if best.host != row.host or not is_exact_copy(sketch, original):
            return False
        if _is_home(row):  # a site that answers unknown paths with its home page showed one first
            row.cluster, row.is_duplicate = row.number, 0
            _arrange(batch, [row, *batch.cluster(best.number)], self._copies)
        return _is_home(best)

    def keeps_place(self, batch: Batch, row: PageRow, sketch: bytes) -> bool:
        """Whether the new version of a page that has copies still belongs with them.

        Then it stays, as the copies may not have been revisited, and would show the old text.
        """
        if row.is_duplicate or len(batch.cluster(row.cluster)) < 2:
            return False
        first = next(self._finder.find(sketch), None) if sketch else None
        return first is not None and batch.numbered([first])[0].cluster == row.cluster

    def give_way(self, batch: Batch, short: PageRow, whole: PageRow) -> None:
        """Makes a shortened version of a page one of its copies."""
        if self.is_enabled and short.cluster != whole.cluster:
            batch.save_page(short)
            self.leave(batch, short)
            _arrange(batch, [*batch.cluster(whole.cluster), short], self._copies)

    def leave(self, batch: Batch, row: PageRow) -> None:
        """Takes a changed or vanished page out of its cluster. The next copy takes its place."""
        rest = [member for member in batch.cluster(row.cluster) if member.number != row.number]
        old = self._pages.sketches([row.number]).get(row.number)
        self._in_batch.pop(row.number, None)
        batch.save_part(Part.SKETCH, row.number, None)
        row.cluster, row.is_duplicate = row.number, 0
        if rest:
            _arrange(batch, rest, self._copies)
            if old:
                batch.save_part(Part.SKETCH, rest[0].number, old)
                self._finder.add([(rest[0].number, old)])
        batch.flush()


def _arrange(batch: Batch, ranked: list[PageRow], stay: int) -> None:
    # A feed that has had one copy of a text is not given another.
    was_delivered = stay == 1 and any(row.delivered for row in ranked)
    for place, row in enumerate(ranked):
        if (row.cluster, row.is_duplicate) != (ranked[0].number, place >= stay):
            row.cluster, row.is_duplicate = ranked[0].number, int(place >= stay)
            row.delivered = row.delivered or int(was_delivered and not row.is_duplicate)
            row.updated_at = batch.now
            batch.save_page(row)


def choose_canonical(store: Store, batch: Batch, policy: str, stay: int) -> None:
    """Applies a keep policy to every cluster."""
    batch.flush()
    strengths = Counter(store.pages.originals_by_host() if policy == "site" else {})
    for cluster in store.pages.clusters():
        rows = {row.number: row for row in batch.cluster(cluster)}
        copies = [
            Copy(r.number, r.url, r.canonical, r.published, r.source, strengths[r.host])
            for r in rows.values()
        ]
        ranked = [rows[copy.number] for copy in in_order(copies, policy)]
        home = [row for row in ranked if _is_home(row) and row.host == ranked[0].host][:1]
        _arrange(batch, home + [row for row in ranked if row not in home], stay)


def documents(store: Store, setup: Setup) -> Iterator[tuple[PageRow, Document]]:
    numberer = Numberer(setup.segmenter())
    for rows in store.pages.batches(WITH_TEXT):
        texts = store.pages.texts(row.number for row in rows)
        for row in rows:
            yield row, Document(row.title, texts[row.number], numberer, row.lang, row.kind)


def recluster(store: Store, batch: Batch, setup: Setup, detector: Detector) -> Setup:
    """Finds the clusters anew from the stored texts. Call `choose_canonical` after it."""
    clusters = Clusters(detector)
    for row, document in documents(store, setup):
        sketch = sketch_of(detector, document)
        first = clusters.place(row.number, sketch, row.details)
        batch.save_part(Part.SKETCH, row.number, sketch if sketch and first == row.number else None)
        if first != row.cluster:
            row.cluster, row.is_duplicate = first, int(first != row.number)
            row.updated_at = batch.now
            batch.save_page(row)
    return replace(setup, detector=detector)
