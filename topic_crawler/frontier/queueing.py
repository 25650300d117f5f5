"""Queueing URLs for a reason other than a link: seeds, retries, a wider scope, and revisits."""

from collections.abc import Callable, Iterable

from topic_crawler import urls
from topic_crawler.fetch.lease import identity
from topic_crawler.rank.evidence import unpack
from topic_crawler.reasons import Reason, State
from topic_crawler.scope import BY_SCOPE, Scope
from topic_crawler.state.graph import page_graph
from topic_crawler.state.setup import Setup
from topic_crawler.store.batch import Batch
from topic_crawler.store.queue import Queue
from topic_crawler.store.records import Kind, Tier, UrlRecord
from topic_crawler.store.store import Store

_REVISITS_AT_ONCE = 1000


def queue_chosen(batch: Batch, chosen: Iterable[str], kind: Kind) -> int:
    """Queues seeds or examples ahead of all links, and says how many."""
    tier, queued = int(Tier.SEED if kind == Kind.SEED else Tier.FREE), 0
    wanted = {identity(url, kind): url for url in chosen}
    batch.load_urls(wanted)
    for url_id, url in wanted.items():
        if (record := batch.url(url_id)) is None:
            record = UrlRecord(url_id, url, urls.number(urls.host(url)), state=int(State.SKIPPED))
            batch.add_url(record)
        is_queued_already = record.state == State.QUEUED and record.kind == kind
        if is_queued_already or record.state in (State.DONE, State.LEASED):
            continue
        record.url, record.kind, record.tier, record.score = url, int(kind), tier, float(tier)
        record.depth = record.tries = record.hops = 0
        batch.move_url(record, State.QUEUED)
        queued += 1
    return queued


def requeue_failed(store: Store, batch: Batch, wanted: Callable[[UrlRecord], bool] = bool) -> int:
    batch.flush()
    failed = list(filter(wanted, store.queue.failed()))
    for record in failed:
        # A refusal's tries are counted over runs.
        record.tries, record.hops = record.tries * (record.reason == Reason.REFUSED), 0
        batch.move_url(record, State.QUEUED)
    return len(failed)


def rescreen(queue: Queue, batch: Batch, setup: Setup) -> None:
    """Applies a changed scope to the URLs that wait or were skipped."""
    scope, arguments = setup.scope(), setup.arguments
    undone = BY_SCOPE | ({Reason.NEEDS_JAVASCRIPT} if arguments.render else set())
    undone |= {Reason.DOCUMENT} if arguments.documents else set()
    batch.flush()
    for records in queue.batches():
        full = batch.full_hosts({record.host for record in records}, arguments.max_host_pages)
        for record in records:
            is_skipped = record.state == State.SKIPPED and record.reason in undone
            if record.state != State.QUEUED and not is_skipped:
                continue
            if record.kind == Kind.PAGE and record.evidence:
                tunnel = int(unpack([record.evidence])["tunnel"][0])
                reason = scope.screen(record.url, record.depth, tunnel)
            else:
                reason = scope.screen_host(urls.host(record.url), chosen=True)
            if not reason and record.host in full and record.tier < Tier.FREE:
                reason = Reason.HOST_FULL
            if reason or is_skipped:
                batch.move_url(record, State.SKIPPED if reason else State.QUEUED, reason)
        batch.flush_and_forget()


def queue_revisits(store: Store, scope: Scope) -> None:
    """Queues what is due: feeds and sitemaps first, then pages, the best hubs first."""
    if not (due := store.queue.due(store.db.now())):
        return
    scored = page_graph(store)
    hubs = dict(zip(scored.graph.identities.tolist(), scored.hubs.tolist(), strict=True))
    for start in range(0, len(due), _REVISITS_AT_ONCE):
        with store.batch() as batch:
            for record in store.queue.known(due[start : start + _REVISITS_AT_ONCE]).values():
                allowed = not scope.screen_host(urls.host(record.url), chosen=True)
                if allowed and record.state in (State.DONE, State.FAILED):
                    record.tier, record.tries, record.hops = int(Tier.FREE), 0, 0
                    record.score = Tier.FREE + (0.9 * hubs[record.id] if record.id in hubs else 1.0)
                    batch.move_url(record, State.QUEUED)
