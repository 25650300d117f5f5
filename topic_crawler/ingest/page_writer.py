"""Writing a parsed page: its verdict, its cluster, its links and its next revisit."""

import logging
from collections.abc import Collection
from dataclasses import replace

import numpy as np

from topic_crawler import urls
from topic_crawler.extraction.listings import USUAL_SITEMAP
from topic_crawler.extraction.result import LIST, THREAD
from topic_crawler.extraction.templates import forum_of, templates_of
from topic_crawler.fetch.lease import Lease
from topic_crawler.frontier.admission import Admission, Origin
from topic_crawler.frontier.queueing import ENTRIES_AS_A_REQUEST, LEAF
from topic_crawler.frontier.revisits import (
    first_pause,
    next_revisit,
    queue_answered_threads,
    queue_next_page,
)
from topic_crawler.frontier.traps import TrapDetector
from topic_crawler.ingest import joining, views
from topic_crawler.ingest.duplicates import DuplicateIndex
from topic_crawler.ingest.edits import Difference, reads_the_same
from topic_crawler.ingest.held_edits import HeldEdits
from topic_crawler.ingest.parse_results import ParseResult, Verdict
from topic_crawler.ingest.results import Parsed
from topic_crawler.ingest.template_learning import learn_template
from topic_crawler.ingest.verdicts import is_held
from topic_crawler.model.link_evidence import credit, unpack
from topic_crawler.reasons import ABSENT, Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.pages import Part, page_state
from topic_crawler.store.records import Features, PageRow, Pending, Revisit, Tier, UrlRecord
from topic_crawler.store.store import Store

_PINNED_SHARE = 0.2  # of a list's entries, which may stay on top when all the rest are new
_LISTED_RELEVANCE = 0.3  # a sitemap's entry is taken as a link from a page so relevant
_TOO_SHORT_TO_JUDGE = 600  # characters, for a part of an article
_PAGES_TO_PROVE_A_HOST = 3
logger = logging.getLogger(__name__)


class PageWriter:
    """Writes the pages and listings of one batch."""

    def __init__(
        self,
        store: Store,
        batch: Batch,
        state: CrawlState,
        admission: Admission,
        duplicates: DuplicateIndex,
        traps: TrapDetector,
        held_edits: HeldEdits,
    ) -> None:
        self._store, self._batch = store, batch
        self._state, self._arguments = state, state.arguments
        self._admission, self._duplicates = admission, duplicates
        self._held_edits = held_edits
        self._traps = traps

    def new_page(self, result: Parsed, record: UrlRecord) -> PageRow:
        """`record` is the URL that was leased, which may have redirected to the page's own."""
        batch, content = self._batch, result.content
        row = result.row(batch.number_page(record.id))
        row.updated_at = batch.now
        row.pending = int(Pending.FIRST_VERSION if self._state.setup.user_code else Pending.NOTHING)
        why, signals = result.verdict.why, result.verdict.signals
        features = Features(
            row.number, record.id, why, signals, content.profile, _packed(content.identities)
        )
        features.entries = _packed(content.entries)
        features.place = int(unpack([record.evidence])["place"][0])
        self._write(result, record, row, features)
        for short, whole in views.shortened_versions(self._store.pages, batch, row, content.page):
            self._duplicates.give_way(batch, short, whole)
        self._report_replies(row, content)
        batch.host(record.host).pages += 1
        batch.count(scripted_lists=content.page.has_scripted_links, imported=row.imported)
        pause = first_pause(row, self._arguments)
        due = (result.lease.captured_at or batch.now) + pause
        batch.plan_revisit(row.id, Revisit(row.id, due, pause, content.etag, content.last_modified))
        if self._state.snapshot:
            logger.info(
                "%s: %s, at relevance %.2f against a threshold of %.2f. Link score: %s",
                *(row.url, page_state(row), row.relevance, self._state.threshold, why),
            )
        else:
            logger.info("%s: stored, to be judged once the topic is known", row.url)
        return row

    def _report_replies(self, row: PageRow, content: ParseResult) -> None:
        """A thread that an earlier run had has changed, if it has a new page."""
        article, state = content.multipage.article, self._state
        if row.kind != THREAD or row.drop_reason != Reason.PART:
            return
        if joining.first_page(self._batch, row, article).number <= state.counters.settled:
            added = Difference([], content.page.text.splitlines(), [])
            self._held_edits.report(self._batch, state, row, article, added)

    def revisited_page(self, result: Parsed, record: UrlRecord, old: PageRow) -> bool:
        """Says whether the page has changed. Either way, its new links are admitted."""
        batch, store, content = self._batch, self._store, result.content
        if batch.has_unwritten(old.number):
            batch.flush()
        features = store.pages.features([old.number])[old.number]
        old_links = set(old_order := np.frombuffer(features.links, "<i8").tolist())
        if old.kind == LIST and forum_of(templates_of(result.lease.templates)):
            queue_answered_threads(store.pages, batch, old_order, content.identities)
        features.links, features.entries = _packed(content.identities), _packed(content.entries)
        keeps_drop_reason = old.drop_reason in (Reason.DROPPED, Reason.PART)
        text = store.pages.texts([old.number])[old.number]
        page = content.page
        has_same_state = keeps_drop_reason or result.drop_reason == old.drop_reason
        is_same = reads_the_same(page, old, text) and result.difference is None
        if is_same and has_same_state:
            if result.lease.captured_at:  # so that no capture from between the two replaces it
                old.fetched_at = result.fetched_at
                batch.save_page(old)
            if content.use.sample and content.response:  # its markup may be new
                batch.save_part(Part.RESPONSE, old.number, content.response)
                batch.save_markdown(old.number, page)
                learn_template(batch, old, content.use)
            batch.save_features(features)
            verdict = Verdict(link_relevance=old.relevance, siblings=old.relevance)
            self._admit(content, record, old, verdict, True, old_links)
            if old.kind == THREAD and content.multipage.has_pager:  # it may have a new page
                joining.join_if_new(batch, old, content.multipage)
                self._request_parts(old, content)
            return False
        was_notice = old.drop_reason == Reason.SOFT_404
        difference = None if was_notice else result.difference
        is_edited = difference is not None and difference.is_sure
        updated_at = old.updated_at if has_same_state else batch.now
        stays = result.has_own_text and self._duplicates.keeps_place(batch, old, content.sketch)
        if not stays:
            self._duplicates.leave(batch, old)
        batch.count(rewrites=1)
        row = replace(
            result.row(old.number),
            seed=old.seed,
            imported=old.imported,
            depth=old.depth,
            cluster=old.cluster,
            delivered=old.delivered,
            pending=old.pending,
            updated_at=updated_at,
            first_seen=old.first_seen,
            changed_at=old.changed_at,
            news_at=old.news_at,
        )
        if not is_same:
            row.note_new_version()
        features.profile = content.profile
        row.drop_reason = old.drop_reason if keeps_drop_reason else row.drop_reason
        is_open = was_notice or (is_edited and not is_held(self._state, old, row.relevance))
        if not is_open or row.number in store.metadata.marks():
            row.relevance, row.relevant, row.unmarked = old.relevance, old.relevant, old.unmarked
        self._write(result, record, row, features, () if was_notice else old_links, stays)
        if difference:
            self._held_edits.report(batch, self._state, row, content.multipage.article, difference)
        return is_edited or old.drop_reason in ABSENT

    def vanished_page(self, row: PageRow, last: Revisit | None) -> None:
        """It is asked for again, ever more seldom, as it may only be away for a while."""
        if row.drop_reason not in ABSENT:
            self._drop(row, Reason.GONE)
            last = None  # with its validators, which a 304 would answer
        self.plan_revisit(row.id, last, False, None)

    def retract_notice(self, row: PageRow) -> None:
        """For what was stored as a page before its host proved to show it at any URL."""
        if row.drop_reason not in ABSENT:
            row.relevant = 0
            self._drop(row, Reason.SOFT_404)
            self._batch.plan_revisit(row.id, None)

    def _drop(self, row: PageRow, reason: Reason) -> None:
        self._duplicates.leave(self._batch, row)
        row.drop_reason, row.updated_at = str(reason), self._batch.now
        self._batch.save_page(row)
        joining.rejoin(self._batch, self._store.pages.article_of(row.number))

    def listing(self, content: ParseResult, record: UrlRecord) -> bool:
        """Admits a sitemap's or a feed's entries. Says whether any was new."""
        batch, host = self._batch, self._batch.host(record.host)
        links = self._admission.sort(batch, content)
        links.waiting.clear()
        evidence = unpack([content.evidence])
        credit(
            evidence,
            parent=0,
            of_parent=unpack([b""]),
            relevance=_LISTED_RELEVANCE,
            relevant=True,
            siblings=_LISTED_RELEVANCE,
            no_novelty=False,
        )
        self._admission.admit(
            batch, content, links, evidence, self._origin(record, record.id, True)
        )
        batch.count(listing_cost=len(content.targets) // ENTRIES_AS_A_REQUEST)
        # Only an index on the host that named it may name more, so that there is an end.
        if record.parent != LEAF:
            for url in content.page.feeds[: max(0, self._arguments.max_listings - host.listings)]:
                parent = None if urls.host(url) == host.name else LEAF
                host.listings += self._admission.offer_listings(
                    batch, [url], record.depth, 1, parent
                )
        return bool(links.new)

    def plan_revisit(
        self, identity: int, last: Revisit | None, changed: bool, content: ParseResult | None
    ) -> None:
        plan = next_revisit(identity, last, changed, self._batch.now, self._arguments.revisit)
        if content:
            plan.etag, plan.last_modified = content.etag, content.last_modified
        self._batch.plan_revisit(plan.id, plan)

    def _write(
        self,
        result: Parsed,
        record: UrlRecord,
        row: PageRow,
        features: Features,
        old_links: Collection[int] = (),
        has_place: bool = False,
    ) -> None:
        batch, content, verdict = self._batch, result.content, result.verdict
        needs_place = result.has_own_text and not has_place
        repeats_home = needs_place and self._duplicates.place(batch, row, content.sketch)
        batch.save_page(row)
        batch.save_features(features)
        batch.save_part(Part.TEXT, row.number, content.page.text)
        batch.save_markdown(row.number, content.page)
        if content.multipage.article:
            joining.join(batch, row, content.multipage)
        learn_template(batch, row, content.use)
        # A page needs its response for `parse_page`, and to be read again by its template.
        is_wanted = self._arguments.raw == "all" or verdict.may_be_kept or content.use.sample
        batch.save_part(Part.RESPONSE, row.number, (is_wanted and content.response) or None)
        batch.count(bad_links=content.page.bad_links)

        # Each filter or order of a list has other words, so it is worth only what it leads to.
        is_mere_list = row.kind == LIST and not (row.relevant or row.seed)
        is_novel = batch.is_new_word_hash(content.word_hash) and not (
            row.is_duplicate or is_mere_list
        )
        if repeats_home:
            self._traps.note_page(
                batch, record.url, has_new_text=False, is_a_view=False, new_links=()
            )
        else:
            self._admit(content, record, row, verdict, is_novel, old_links)
        self._request_parts(row, content)
        self._note_listings(result.lease, content.page.feeds)

    def _request_parts(self, row: PageRow, content: ParseResult) -> None:
        parts = content.multipage
        first = joining.first_page(self._batch, row, parts.article) if parts.others else row
        is_short = row.kind != THREAD and len(content.page.text) < _TOO_SHORT_TO_JUDGE
        for url in parts.others if first.relevant or is_short else ():
            if not self._traps.is_spent(url):
                self._admission.request(self._batch, url, row.depth)

    def _origin(self, record: UrlRecord, parent: int | None, promising: bool) -> Origin:
        """A refresh crawls only what it finds itself, and goes on only from on-topic pages."""
        is_refresh = self._arguments.refresh is not None
        tier = Tier.NEW if is_refresh and (promising or record.tier == Tier.FREE) else Tier.NORMAL
        return Origin(parent, record.depth + 1, tier)

    def _admit(
        self,
        content: ParseResult,
        record: UrlRecord,
        row: PageRow,
        verdict: Verdict,
        is_novel: bool,
        old_links: Collection[int],
    ) -> None:
        batch, relevant = self._batch, bool(row.relevant)
        links = self._admission.sort(batch, content, old_links)
        new = [content.targets[place] for place in links.new]
        no_novelty, trapped = False, set[str]()
        if not old_links:
            is_a_view = views.is_another_address(batch, row) or views.is_another_order(batch, row)
            no_novelty, trapped = self._traps.note_page(batch, record.url, is_novel, is_a_view, new)
        if trapped:
            logger.info(
                "%s: %d links not followed, as they yield nothing new", row.url, len(trapped)
            )
        evidence = unpack([content.evidence])
        credit(
            evidence,
            parent=row.number,
            of_parent=unpack([record.evidence]),
            relevance=verdict.link_relevance,
            relevant=relevant,
            siblings=verdict.siblings,
            named=verdict.named,
            no_novelty=no_novelty,
        )
        is_paging = row.kind == LIST and record.tier in (Tier.FREE, Tier.LISTING)
        origin = self._origin(record, row.number, relevant or is_paging)
        self._admission.admit(batch, content, links, evidence, origin, trapped)
        if is_paging and self._arguments.refresh is not None and content.entries:
            known = self._admission.known_before(batch, content.entries)
            if known <= _PINNED_SHARE * len(content.entries):  # its next page may have more
                queue_next_page(batch, row.url, content.targets)

    def _note_listings(self, lease: Lease, feeds: list[str]) -> None:
        """A host's sitemaps and feeds wait until it has proved on topic."""
        host, depth = self._batch.host(lease.record.host), lease.record.depth
        room = self._arguments.max_listings - host.listings
        # Now and then is enough, as a URL that is known is not queued again.
        may_guess = host.relevant >= _PAGES_TO_PROVE_A_HOST and host.pages.bit_count() == 1
        sitemaps = lease.sitemaps or [urls.origin(lease.url) + USUAL_SITEMAP] * may_guess
        unread = list(dict.fromkeys([*host.unread.split(), *sitemaps, *feeds]))
        del unread[max(0, room) :]
        if unread and (host.relevant >= _PAGES_TO_PROVE_A_HOST or 2 * host.relevant > host.pages):
            host.listings += self._admission.offer_listings(self._batch, unread, depth, room)
            unread = []
        host.unread = "\n".join(unread)


def _packed(identities: list[int]) -> bytes:
    return np.array(identities, dtype="<i8").tobytes()
