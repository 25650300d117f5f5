"""Ending leases with their results, a batch at a time."""

from collections.abc import Sequence
from dataclasses import replace

from topic_crawler import urls
from topic_crawler.fetch.lease import Lease, identity
from topic_crawler.frontier import queueing
from topic_crawler.frontier.fetched_pages import FetchedPages
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.frontier.traps import pattern_id
from topic_crawler.ingest.comparisons import Comparison, comparisons
from topic_crawler.ingest.duplicates import DuplicateIndex, choose_canonical
from topic_crawler.ingest.held_edits import HeldEdits
from topic_crawler.ingest.page_writer import PageWriter
from topic_crawler.ingest.results import FetchResult, Parsed, Redirected
from topic_crawler.ingest.template_learning import load_templates
from topic_crawler.ingest.updater import StatusUpdater
from topic_crawler.ingest.verdicts import judge
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.records import Kind, PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store


class Ingester:
    """Commits results, and looks each page up among the fingerprints."""

    def __init__(
        self, store: Store, tracker: StateTracker, frontier: Frontier, fetched: FetchedPages
    ) -> None:
        self._store, self._tracker, self._worker = store, tracker, frontier.policy.worker
        self._admission, self._traps = frontier.admission, frontier.traps
        self._fetched = fetched
        setup = tracker.latest().setup
        self.duplicates = DuplicateIndex(store.pages, setup.detector, setup.arguments.copies)
        self.held_edits = HeldEdits(store, tracker)
        self.unsaved: dict[str, bytes] = {}  # blobs that go with the next commit
        fetched.load_recent()
        if setup.arguments.raw != "all":  # their responses are about to go
            with store.db.transaction():
                store.pages.ask_for_all_markdowns()

    def comparisons(self, again: Sequence[Parsed]) -> dict[Parsed, Comparison]:
        """Each is to give its result a `difference`, before `complete`."""
        return comparisons(self._store.pages, again)

    def complete(self, results: Sequence[FetchResult]) -> dict[Lease, PageRow | None]:
        """Ends these leases in one transaction. A row is a page that is new to the crawl.

        A lease is left out, to be given again, while another worker is committing its page's twin.
        """
        store, blobs = self._store, self.unsaved.copy()
        parsed = [result for result in results if isinstance(result, Parsed)]
        sketches = {
            result.lease.record.id: (result.has_own_text and result.content.sketch) or None
            for result in parsed
            if result.is_page and (result.lease.hops or not result.lease.stored)
        }

        def work(batch: Batch, state: CrawlState) -> dict[Lease, PageRow | None]:
            batch.save_blobs(blobs)
            return self._apply(batch, state, results)

        def follow_commit() -> None:
            self.duplicates.load_recent()
            self._fetched.load_recent()

        with store.db.together():
            store.leases.announce(self._worker, sketches)
            ended = self._tracker.commit(
                work, then=follow_commit, load=lambda batch: self._load(batch, results)
            )
        for name in blobs:
            del self.unsaved[name]
        if queueing.has_earned_one(self._tracker.latest().counters):
            queueing.release_one(store.queue, self._tracker)
        return ended

    def _load(self, batch: Batch, results: Sequence[FetchResult]) -> None:
        """Asks for all that the batch will need, in one round trip."""
        parsed = [result for result in results if isinstance(result, Parsed)]
        leased = {result.lease.record.id for result in results}
        ends = leased | {identity(result.lease.url, result.lease.record.kind) for result in results}
        batch.load_leases(leased, self._worker)
        batch.load_urls(ends)
        pages = [result.content.page for result in parsed]
        versions = (url for page in pages for url in (page.canonical, page.short_copy))
        batch.load_pages(ends.union(map(urls.identity, filter(None, versions))))
        batch.load_hosts({result.lease.record.host for result in results})
        batch.load_patterns({pattern_id(result.lease.record.url) for result in results})
        batch.load_word_hashes([result.content.word_hash for result in parsed])
        batch.load_multipage({result.content.multipage.article for result in parsed} - {0})
        load_templates(batch, [(result.lease.record.host, result.content.use) for result in parsed])
        self._admission.load(batch, [result.content for result in parsed])
        if self._store.db.shared:
            self.duplicates.load_recent()

    def _apply(
        self, batch: Batch, state: CrawlState, results: Sequence[FetchResult]
    ) -> dict[Lease, PageRow | None]:
        store, admission = self._store, self._admission
        batch.rely_on("marks", "setups")  # a verdict or a scope that no longer stands
        state = self._with_seeds(batch, state, results)
        # A child has judged them, but the model may have changed since.
        judge(state, [result for result in results if isinstance(result, Parsed)])
        admission.begin(state)
        self.duplicates.begin()
        pages = PageWriter(
            store,
            batch,
            state,
            admission,
            self.duplicates,
            self._traps,
            self.held_edits,
        )
        updater = StatusUpdater(
            store.metadata, batch, state, admission, pages, self._traps, self._worker
        )
        ended = {
            result.lease: updater.apply(result) if batch.end_lease(result.lease.record.id) else None
            for result in results
            if not self.duplicates.must_wait(batch.drawn_number(result.lease.record.id))
        }
        admission.finish(batch)
        batch.set_counters(active_at=int(batch.now))
        return ended

    def _with_seeds(
        self, batch: Batch, state: CrawlState, results: Sequence[FetchResult]
    ) -> CrawlState:
        """What the seeds turn out to be may change which folders are taken whole."""
        whole = state.setup.whole
        for result in results:
            record = result.lease.record
            if record.kind != Kind.SEED or not state.setup.whole_folders:
                continue
            if isinstance(result, Redirected):
                whole = whole.moved(record.url, result.target)
            elif isinstance(result, Parsed) and result.is_page:
                url, links = result.lease.url, result.content.targets
                whole = whole.moved(record.url, url).with_seed(url, links, not state.snapshot)
        if whole == state.setup.whole:
            return state
        setup = replace(state.setup, whole=whole)
        batch.flush()
        replace(Setup.load(self._store), whole=whole).save(self._store)
        batch.count(rewrites=1)  # so that the model is fitted again
        return replace(state, setup=setup, scope=setup.scope())

    def choose_copies(self) -> None:
        """Applies the `keep` policy, at the end of a run."""
        store = self._store
        with self._tracker.batch() as (batch, state):
            arguments = state.arguments
            has_policy = (arguments.keep, arguments.copies) != ("first", 1)
            if has_policy or store.metadata.get("elected"):
                choose_canonical(store, batch, arguments.keep, arguments.copies)
                store.metadata.put("elected", has_policy)

    def close(self) -> None:
        """Applies the `raw` policy, once the pages have been delivered."""
        pages, raw = self._store.pages, self._tracker.latest().arguments.raw
        if raw != "all":
            with self._store.db.transaction():
                pages.delete_responses(of_relevant_too=raw == "none")
