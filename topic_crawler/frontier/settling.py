"""Ending a lease, whatever came of it: every URL reaches a state, with a reason."""

from dataclasses import replace

from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.committing import Committer
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.reading import Reading
from topic_crawler.frontier.setbacks import back_off, may_retry
from topic_crawler.frontier.visits import Visit, identity
from topic_crawler.page import urls
from topic_crawler.page.words import Segmenter
from topic_crawler.reasons import Reason, Refusal, State
from topic_crawler.store.pages import standing
from topic_crawler.store.records import Entry, Host, Kind, PageRow, Tier
from topic_crawler.topic.given import example


class Settler:
    def __init__(
        self, context: Context, admission: Admission, committer: Committer, worker: int
    ) -> None:
        self._context, self._admission, self._committer = context, admission, committer
        self._store, self._queue, self._worker = context.store, context.store.queue, worker

    def settle(self, visit: Visit) -> PageRow | None:
        """Returns the page, if a new one was committed. Call it in a transaction."""
        store, arguments = self._store, self._context.arguments
        entry = self._queue.get(visit.entry.id)
        if not store.leases.end(visit.entry.id, self._worker) or entry is None:
            return None
        host = store.hosts.locked(entry.host)
        self._release(host, entry, visit)
        row = None
        if visit.moved_to or visit.hops:  # their targets are looked up in the store
            self._admission.flush()
        if visit.refusal:
            self._refuse(visit, entry, visit.refusal)
        elif visit.moved_to:
            self._redirect(visit, entry, visit.moved_to)
        elif visit.reading:
            row = self._accept(visit, entry, host, visit.reading)
        else:
            self._committer.plan_revisit(entry.id, visit.revisit, False, None)
            self._restore(entry, "unchanged", "304")
        store.hosts.save(host)
        if row and 0 < arguments.max_host_pages <= host.pages:
            self._admission.flush()
            self._queue.skip_host(host.id, Reason.HOST_FULL)
        return row

    def _release(self, host: Host, entry: Entry, visit: Visit) -> None:
        now = self._store.db.now()
        if visit.crawl_delay is not None:
            host.delay = visit.crawl_delay
        held = host.holder == self._worker
        resting = not held and host.next_at > now
        ready = now - visit.rested + max(self._context.arguments.delay, host.delay)
        host.next_at = ready if held else max(host.next_at, ready)
        host.holder = None if held else host.holder
        back_off(host, entry, visit.refusal, now, resting)

    def _end(self, entry: Entry, reason: Reason, detail: str = "") -> None:
        self._queue.log(entry.id, reason, detail)
        self._queue.move(entry, reason.state, reason)

    def _restore(self, entry: Entry, event: str, detail: str) -> None:
        """Ends a revisit with the URL done, as it was before."""
        row = self._store.pages.by_id(entry.id)
        self._queue.log(entry.id, event, detail)
        self._queue.move(entry, State.DONE, standing(row) if row else Reason.LISTING)

    def _refuse(self, visit: Visit, entry: Entry, refusal: Refusal) -> None:
        reason = refusal.reason
        if may_retry(entry, refusal, self._context.arguments.retries):
            self._queue.log(entry.id, reason, refusal.detail)
            self._queue.move(entry, State.QUEUED, reason)
        elif row := self._store.pages.by_id(entry.id):
            if reason in (Reason.NOT_FOUND, Reason.SOFT_404):
                self._committer.vanished_page(row)
                reason = Reason.GONE
            self._restore(entry, reason, refusal.detail)
        else:
            self._end(entry, reason, refusal.detail)

    def _redirect(self, visit: Visit, entry: Entry, target: str) -> None:
        """Queues the target in the source's place, so that its host's rules and delay apply."""
        wanted, hops = identity(target, entry.kind), entry.hops + len(visit.hops) + 1
        if wanted == entry.id and self._store.pages.by_id(wanted):
            self._restore(entry, Reason.REDIRECT, target)
            return
        if hops > self._context.arguments.max_redirects:
            self._refuse(visit, entry, Refusal(Reason.REDIRECT_LOOP, target))
            return
        self._alias(visit, entry, target)
        reason = self._context.scope.screen_redirect(visit.url, target, visit.is_chosen)
        host, limit = urls.number(urls.host(target)), self._context.arguments.max_host_pages
        reason = reason or (
            Reason.HOST_FULL if limit and self._store.hosts.full([host], limit) else None
        )
        tier = int(Tier.NEW) if visit.revisit else entry.tier
        heir = replace(
            entry, id=wanted, url=target, host=host, tries=0, hops=hops, tier=tier, score=tier + 1.0
        )
        heir.state, heir.reason = (
            int(State.SKIPPED if reason else State.QUEUED),
            reason and str(reason),
        )
        known = self._queue.get(wanted)
        if known is None:
            self._admission.add([heir])
        elif not reason and (known.state == State.QUEUED or known.reason == Reason.REDIRECT):
            heir.state, heir.kind = known.state, max(heir.kind, known.kind)
            self._queue.move(heir, State.QUEUED, None)

    def _alias(self, visit: Visit, entry: Entry, target: str) -> None:
        """Records that the leased URL, and those on the way from it, lead to `target`."""
        if row := self._store.pages.by_id(entry.id):
            self._committer.vanished_page(row)
        self._end(entry, Reason.REDIRECT, target)
        for hop in visit.hops:
            if identity(hop, entry.kind) not in (entry.id, identity(target, entry.kind)):
                self._end(self._entry_for(hop, entry), Reason.REDIRECT, target)

    def _entry_for(self, url: str, source: Entry) -> Entry:
        """The entry of a URL that was reached by a redirect within a host."""
        wanted = identity(url, source.kind)
        if (entry := self._queue.get(wanted)) is None:
            entry = replace(source, id=wanted, url=url, state=int(State.DONE))
            self._admission.add([entry])
        return entry

    def _accept(self, visit: Visit, entry: Entry, host: Host, reading: Reading) -> PageRow | None:
        store, committer = self._store, self._committer
        final = entry
        if identity(visit.url, entry.kind) != entry.id:
            self._alias(visit, entry, visit.url)
            final = self._entry_for(visit.url, entry)
        if entry.kind >= Kind.POSITIVE:
            segmenter = Segmenter(self._context.setup.given.dictionary)
            words = example(reading.page.title, reading.page.text, segmenter)
            store.notes.add_example(final.id, entry.kind == Kind.POSITIVE, words)
            self._end(final, Reason.EXAMPLE)
        elif reading.is_listing:
            changed = committer.listing(reading, entry, host)
            committer.plan_revisit(final.id, visit.revisit, changed, reading)
            self._end(
                final, Reason.LISTING, f"{len(reading.targets) + len(reading.page.feeds)} entries"
            )
        elif (row := store.pages.by_id(final.id)) is None:
            row = committer.new_page(visit, reading, entry, host)
            self._end(final, standing(row))
            return row
        elif visit.revisit or row.withheld == Reason.GONE:
            changed = committer.revisited_page(visit, reading, entry, host, row)
            committer.plan_revisit(final.id, visit.revisit, changed, reading)
            self._restore(final, "changed" if changed else "unchanged", "200")
        else:  # another lease reached the same page first
            self._queue.move(final, State.DONE, standing(row))
        return None
