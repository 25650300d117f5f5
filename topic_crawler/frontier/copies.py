"""Clusters of near-duplicates in a store: finding a page's, leaving one, and choosing who stays."""

from collections import Counter
from collections.abc import Iterator
from dataclasses import replace

from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import Clusters, Finder, is_exact_copy, sketch
from topic_crawler.dedup.keep import Copy, in_order
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.setup import Setup
from topic_crawler.page import urls
from topic_crawler.page.lexicon import Numberer
from topic_crawler.page.words import Segmenter
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store

_BATCH = 20_000


def _is_home(row: PageRow) -> bool:
    return urls.split(row.url)[2:] == ("/", "")


class Copies:
    """Its index follows the store, so it holds all workers' commits and nothing rolled back."""

    def __init__(self, context: Context) -> None:
        self._context, self._store = context, context.store
        self._finder = Finder(context.setup.detector, self._store.pages.sketches)
        self._indexed = 0

    def catch_up(self) -> None:
        while batch := self._store.pages.sketches_after(self._indexed, _BATCH):
            self._finder.add(batch)
            self._indexed = batch[-1][0]
            if len(batch) < _BATCH:
                break

    def look_up(self, own: bytes, itself: int | None) -> tuple[int | None, int]:
        """The page that a sketch is a copy of, and the last page that was looked in."""
        return self._finder.find(own, itself) if own else None, self._indexed

    def place(self, row: PageRow, own: bytes, first: int | None, looked_up_to: int) -> bool:
        """Puts a page in its cluster. Says whether it merely repeats its site's home page."""
        pages = self._store.pages
        row.cluster, row.surplus = row.number, 0
        if first is None and own:  # the few pages committed since it was looked up
            first = self._finder.first_match(own, pages.sketches_after(looked_up_to, _BATCH))
        original = pages.sketches([first]).get(first) if first else None
        if not first or not original:
            pages.save_sketch(row.number, own)
            if own and row.number <= self._indexed:
                self._finder.add([(row.number, own)])
            return False
        row.cluster = pages.by_number([first])[first].cluster
        best = pages.by_number([row.cluster])[row.cluster]
        stay = self._context.arguments.copies
        row.surplus = int(stay == 1 or len(pages.copies(best.number)) + 1 >= stay)
        if best.host != row.host or not is_exact_copy(own, original):
            return False
        if _is_home(row):  # a site that answers unknown paths with its home page showed one first
            others = [best, *pages.copies(best.number)]
            row.cluster, row.surplus = row.number, 0
            _arrange(self._store, [row, *others], stay)
        return _is_home(best)

    def leave(self, row: PageRow) -> None:
        """Takes a changed or vanished page out of its cluster. The next copy takes its place."""
        pages = self._store.pages
        members = [*pages.by_number([row.cluster]).values(), *pages.copies(row.cluster)]
        rest = [member for member in members if member.number != row.number]
        old = pages.sketches([row.number]).get(row.number)
        pages.save_sketch(row.number, None)
        row.cluster, row.surplus = row.number, 0
        if rest:
            _arrange(self._store, rest, self._context.arguments.copies)
            if old:
                pages.save_sketch(rest[0].number, old)
                self._finder.add([(rest[0].number, old)])


def _arrange(store: Store, ranked: list[PageRow], stay: int) -> None:
    for place, row in enumerate(ranked):
        if (row.cluster, row.surplus) != (ranked[0].number, place >= stay):
            row.cluster, row.surplus = ranked[0].number, int(place >= stay)
            row.changed_at = store.db.now()
            store.revise(row)


def _site_strengths(store: Store) -> Counter[int]:
    """How many on-topic pages a host has that are nobody's copy."""
    alone = (
        "relevant = 1 AND cluster = number "
        "AND number NOT IN (SELECT cluster FROM pages WHERE cluster <> number)"
    )
    return Counter(store.pages.count_by_host(alone))


def elect(store: Store, policy: str, stay: int) -> None:
    """Applies a keep policy to every cluster. Call it in a transaction."""
    strengths = _site_strengths(store) if policy == "site" else Counter()
    for cluster in store.pages.clusters():
        rows = store.pages.by_number([cluster]) | {r.number: r for r in store.pages.copies(cluster)}
        copies = [
            Copy(r.number, r.url, r.canonical, r.published, r.source, strengths[r.host])
            for r in rows.values()
        ]
        ranked = [rows[copy.number] for copy in in_order(copies, policy)]
        home = [row for row in ranked if _is_home(row) and row.host == ranked[0].host][:1]
        _arrange(store, home + [row for row in ranked if row not in home], stay)


def documents(store: Store, setup: Setup) -> Iterator[tuple[PageRow, Document]]:
    numberer = Numberer(Segmenter(setup.given.dictionary))
    for batch in store.pages.batches("withheld IS NULL"):
        texts = store.pages.texts(row.number for row in batch)
        yield from ((row, Document(row.title, texts[row.number], numberer)) for row in batch)


def recluster(store: Store, setup: Setup, detector: Detector) -> Setup:
    """Finds the clusters anew from the stored texts. Call it in a transaction, and then `elect`."""
    clusters = Clusters(detector)
    for row, document in documents(store, setup):
        own = sketch(detector, document)
        first = clusters.place(row.number, own)
        store.pages.save_sketch(row.number, own if first == row.number else None)
        if first != row.cluster:
            row.cluster, row.surplus, row.changed_at = (
                first,
                int(first != row.number),
                store.db.now(),
            )
            store.revise(row)
    return replace(setup, detector=detector)
