"""Ending a lease, whatever its result: every URL reaches a state, with a reason."""

import logging
from collections.abc import Collection
from dataclasses import replace

from topic_crawler import urls
from topic_crawler.extraction.listings import USUAL_SITEMAP
from topic_crawler.fetch.lease import Lease, identity
from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.failures import back_off, may_retry
from topic_crawler.frontier.traps import TrapDetector
from topic_crawler.ingest.page_writer import PageWriter
from topic_crawler.ingest.results import Failed, FetchResult, NotModified, Parsed, Redirected
from topic_crawler.model.spec import example
from topic_crawler.reasons import ABSENT, Blame, FetchError, Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.pages import page_state
from topic_crawler.store.records import Host, Kind, PageRow, Tier, UrlRecord

_NO_PAGE = (Reason.NOT_FOUND, Reason.SOFT_404, Reason.NOT_HTML)
logger = logging.getLogger(__name__)


class StatusUpdater:
    """Applies the results of one batch to their URLs and hosts."""

    def __init__(
        self,
        metadata: Metadata,
        batch: Batch,
        state: CrawlState,
        admission: Admission,
        pages: PageWriter,
        traps: TrapDetector,
        worker: int,
    ) -> None:
        self._metadata, self._batch, self._traps = metadata, batch, traps
        self._state, self._arguments = state, state.arguments
        self._admission, self._pages, self._worker = admission, pages, worker

    def apply(self, result: FetchResult) -> PageRow | None:
        """Returns the page, if the result is a new one."""
        lease, row = result.lease, None
        record = self._batch.url(lease.record.id) or lease.record
        host = self._batch.host(record.host)
        self._release(host, record, lease, result.error if isinstance(result, Failed) else None)
        match result:
            case Parsed():
                if lease.secrets and result.is_page:
                    host.secrets = " ".join(sorted(lease.secrets.union(host.secrets.split())))
                row = self._accept(result, record)
            case Redirected():
                self._redirect(lease, record, result.target)
            case NotModified():
                self._pages.plan_revisit(record.id, lease.revisit, False, None)
                self._restore(record, "unchanged", "304")
            case Failed() if lease.refusal == Reason.TRAP and not self._traps.is_spent(record.url):
                self._batch.move_url(record, State.QUEUED)  # its pattern has yielded meanwhile
            case Failed():
                self._fail(lease, record, result.error)
                self._retract(result.notices, result.error)
                self._refund(result.wrongly_charged)
        return row

    def _release(
        self, host: Host, record: UrlRecord, lease: Lease, error: FetchError | None
    ) -> None:
        now, was_paused = self._batch.now, host.paused
        if lease.crawl_delay is not None:
            host.delay = lease.crawl_delay
        held = host.holder == self._worker
        resting = not held and host.next_at > now
        rest = 0.0 if lease.refusal else max(self._arguments.delay, host.delay)  # nothing was asked
        ready = now - lease.rested + rest
        host.next_at = ready if held else max(host.next_at, ready)
        host.holder = None if held else host.holder
        back_off(host, error, now, resting)
        if host.paused and not was_paused:
            logger.info("%s is paused for %.0f s: %s", host.name, host.next_at - now, host.paused)

    def _end(self, record: UrlRecord, reason: Reason, detail: str = "") -> None:
        self._batch.log_fetch(record.id, reason, detail)
        self._batch.move_url(record, reason.state, reason)

    def _restore(self, record: UrlRecord, event: str, detail: str) -> None:
        """Ends a revisit with the URL done, as it was before."""
        row = self._batch.page(record.id)
        logger.info("%s: revisited, %s", record.url, event)
        self._batch.log_fetch(record.id, event, detail)
        self._batch.move_url(record, State.DONE, page_state(row) if row else Reason.LISTING)

    def _fail(self, lease: Lease, record: UrlRecord, error: FetchError) -> None:
        reason = error.reason
        if may_retry(record, error, self._arguments.retries):
            logger.info("%s: %s %r, to be tried again", record.url, reason, error.detail)
            self._batch.log_fetch(record.id, reason, error.detail)
            self._batch.move_url(record, State.QUEUED, reason)
        elif (row := self._batch.page(record.id)) and row.drop_reason != Reason.SOFT_404:
            outcome = str(reason)
            if reason in (Reason.NOT_FOUND, Reason.SOFT_404):
                outcome = "still gone" if row.drop_reason == Reason.GONE else Reason.GONE
                self._pages.vanished_page(row, lease.revisit)
            self._restore(record, outcome, error.detail)
        elif record.kind == Kind.LISTING and urls.split(record.url)[2] == USUAL_SITEMAP:
            self._batch.log_fetch(record.id, reason, error.detail)
            record.tries = 0  # it was only a guess, and is no failure
            self._batch.move_url(record, State.SKIPPED, reason)
        else:
            logger.info("%s: %s %r", record.url, reason, error.detail)
            self._end(record, reason, error.detail)
            if reason in _NO_PAGE:
                self._traps.note_failure(self._batch, record.url)

    def _retract(self, notices: Collection[int], error: FetchError) -> None:
        """Where the notice was the host's, their pages are yet to be fetched."""
        for url_id in notices:
            record, row = self._batch.url(url_id), self._batch.page(url_id)
            if record is None or row is None or record.state != State.DONE:
                continue
            self._pages.retract_notice(row)
            if error.blame == Blame.URL:
                self._end(record, Reason.SOFT_404, error.detail)
            else:
                self._batch.move_url(record, State.QUEUED)

    def _refund(self, wrongly_charged: Collection[int]) -> None:
        self._batch.load_urls(wrongly_charged)
        for record in filter(None, map(self._batch.url, wrongly_charged)):
            is_over = record.state == State.FAILED or record.reason == Reason.REDIRECT
            is_unvisited = record.state == State.DONE and record.tier == Tier.FREE
            if is_over or is_unvisited or record.state == State.QUEUED:
                record.tries = 0
                self._batch.move_url(
                    record, State.QUEUED, None if record.state == State.DONE else record.reason
                )

    def _redirect(self, lease: Lease, record: UrlRecord, target: str) -> None:
        """Queues the target in the source's place, so that its host's rules and delay apply."""
        batch = self._batch
        wanted, hops = identity(target, record.kind), record.hops + len(lease.hops) + 1
        if wanted == record.id and batch.page(wanted):
            self._restore(record, Reason.REDIRECT, target)
            return
        if hops > self._arguments.max_redirects:
            self._fail(lease, record, FetchError(Reason.REDIRECT_LOOP, target))
            return
        self._alias(lease, record, target)
        host = urls.number(urls.host(target))
        reason = self._state.scope.screen_redirect(lease.url, target, lease.is_chosen)
        if not reason and batch.full_hosts({host}, self._arguments.max_host_pages):
            reason = Reason.HOST_FULL
        logger.info("%s: redirects to %s (%s)", record.url, target, reason or "in scope")
        tier = int(Tier.NEW) if lease.revisit else record.tier
        successor = replace(
            record,
            id=wanted,
            url=target,
            host=host,
            state=int(State.SKIPPED if reason else State.QUEUED),
            reason=reason and str(reason),
            score=tier + 1.0,
            tier=tier,
            tries=0,
            hops=hops,
        )
        if (known := batch.url(wanted)) is None:
            batch.add_url(successor)
        elif not reason and (known.state == State.QUEUED or known.reason == Reason.REDIRECT):
            known.url, known.kind, known.hops = target, max(successor.kind, known.kind), hops
            known.tier, known.score, known.depth = (
                tier,
                successor.score,
                min(successor.depth, known.depth),
            )
            batch.move_url(known, State.QUEUED)

    def _alias(self, lease: Lease, record: UrlRecord, target: str) -> None:
        """Records that the leased URL, and those on the way from it, lead to `target`."""
        if row := self._batch.page(record.id):
            self._pages.vanished_page(row, lease.revisit)
        self._end(record, Reason.REDIRECT, target)
        for hop in lease.hops:
            if identity(hop, record.kind) not in (record.id, identity(target, record.kind)):
                self._end(self._record_for(hop, record), Reason.REDIRECT, target)

    def _record_for(self, url: str, source: UrlRecord) -> UrlRecord:
        """The record of a URL that was reached by a redirect within a host."""
        wanted = identity(url, source.kind)
        if (record := self._batch.url(wanted)) is None:
            record = replace(source, id=wanted, url=url, state=int(State.DONE))
            self._batch.add_url(record)
        return record

    def _accept(self, result: Parsed, record: UrlRecord) -> PageRow | None:
        lease, content, pages, final = result.lease, result.content, self._pages, record
        if identity(lease.url, record.kind) != record.id:
            self._alias(lease, record, lease.url)
            final = self._record_for(lease.url, record)
        if record.kind >= Kind.POSITIVE:
            segmenter = self._state.setup.segmenter()
            words = example(content.page.title, content.page.text, segmenter)
            self._batch.flush()
            self._metadata.add_example(final.id, record.kind == Kind.POSITIVE, words)
            self._batch.count(given=1)
            self._end(final, Reason.EXAMPLE)
        elif content.is_listing:
            changed = pages.listing(content, record)
            pages.plan_revisit(final.id, lease.revisit, changed, content)
            entries = len(content.targets) + len(content.page.feeds)
            logger.info("%s: a sitemap or feed of %d entries", lease.url, entries)
            self._end(final, Reason.LISTING, f"{entries} entries")
        elif (row := self._batch.page(final.id)) is None:
            row = pages.new_page(result, record)
            self._end(final, page_state(row))
            return row
        elif lease.revisit or row.drop_reason in ABSENT:
            changed = pages.revisited_page(result, record, row)
            pages.plan_revisit(final.id, lease.revisit, changed, content)
            self._restore(final, "changed" if changed else "unchanged", "200")
        else:  # another lease reached the same page first
            self._batch.move_url(final, State.DONE, page_state(row))
        return None
