"""Changing a crawl's course, whether it is running or stopped."""

from collections.abc import Collection, Iterable, Mapping
from dataclasses import replace

from topic_crawler.frontier.context import Context
from topic_crawler.frontier.cycles import Cycles
from topic_crawler.frontier.graph import page_graph
from topic_crawler.frontier.scope import BY_SCOPE, domain
from topic_crawler.frontier.setup import Setup
from topic_crawler.frontier.visits import identity
from topic_crawler.page import urls
from topic_crawler.rank.evidence import unpack
from topic_crawler.reasons import Reason, State
from topic_crawler.store.records import Entry, Kind, Tier
from topic_crawler.store.store import Store


def queue_chosen(store: Store, chosen: Iterable[str], kind: Kind) -> int:
    """Queues seeds or examples ahead of all links, and says how many. Call it in a transaction."""
    tier, queued = int(Tier.SEED if kind == Kind.SEED else Tier.FREE), 0
    for url in chosen:
        entry = store.queue.get(identity(url, kind))
        if entry is None:
            entry = Entry(
                identity(url, kind), url, urls.number(urls.host(url)), state=int(State.SKIPPED)
            )
            entry.found = store.notes.next("found")
            store.queue.add([entry])
        elif entry.state in (State.DONE, State.LEASED) or (entry.kind == kind and not entry.state):
            continue
        entry.url, entry.kind, entry.tier, entry.score = url, int(kind), tier, float(tier)
        entry.depth = entry.tries = entry.hops = 0
        store.queue.move(entry, State.QUEUED, None)
        queued += 1
    return queued


def add_seeds(store: Store, seeds: list[str]) -> int:
    with store.db.transaction():
        setup = Setup.load(store)
        hosts = set(map(urls.host, seeds))
        blocked = tuple(
            name for name in setup.blocked if not any(urls.within(h, name) for h in hosts)
        )
        replace(setup, own_hosts=setup.own_hosts | hosts, blocked=blocked).save(store)
        return queue_chosen(store, seeds, Kind.SEED)


def block(store: Store, names: Iterable[str]) -> int:
    """Blocks domains, and says how many waiting URLs that skipped."""
    domains = list(map(domain, names))
    with store.db.transaction():
        setup = Setup.load(store)
        replace(setup, blocked=tuple(dict.fromkeys([*setup.blocked, *domains]))).save(store)
        hosts = [h for h in store.hosts.all() if any(urls.within(h.name, name) for name in domains)]
        return sum(store.queue.skip_host(host.id, Reason.BLOCKED) for host in hosts)


def requeue_failed(context: Context, reasons: Collection[Reason] | None = None) -> int:
    """Call it in a transaction. Without `reasons`, it takes every failed URL."""
    failed = [e for e in context.store.queue.failed() if reasons is None or e.reason in reasons]
    for entry in failed:
        entry.tries = entry.hops = 0
        context.store.queue.move(entry, State.QUEUED, None)
    return len(failed)


def retry(context: Context) -> tuple[int, int]:
    """Says how many failed URLs and paused hosts will be tried again."""
    with context.store.db.transaction():
        return requeue_failed(context), context.store.hosts.unpause(but=Reason.RATE_LIMITED)


def rescreen(context: Context) -> None:
    """Applies a changed scope to the URLs that wait or were skipped. Call it in a transaction."""
    store, arguments = context.store, context.arguments
    undone = BY_SCOPE | ({Reason.NEEDS_JAVASCRIPT} if arguments.render else set())
    for batch in store.queue.batches():
        limit = arguments.max_host_pages
        full = store.hosts.full({entry.host for entry in batch}, limit) if limit else set()
        for entry in batch:
            if entry.state != State.QUEUED and (
                entry.state != State.SKIPPED or entry.reason not in undone
            ):
                continue
            if entry.kind == Kind.PAGE and entry.evidence:
                tunnel = int(unpack([entry.evidence])["tunnel"][0])
                reason = context.scope.screen(entry.url, entry.depth, tunnel)
            else:
                reason = context.scope.screen_host(urls.host(entry.url), chosen=True)
            reason = reason or (
                Reason.HOST_FULL if entry.host in full and entry.tier < Tier.FREE else None
            )
            if reason or entry.state != State.QUEUED:
                store.queue.move(entry, State.SKIPPED if reason else State.QUEUED, reason)


def queue_revisits(context: Context) -> None:
    """Queues what is due: feeds and sitemaps first, then pages, the best hubs first."""
    store = context.store
    if not (due := store.queue.due(store.db.now())):
        return
    hubs = page_graph(store)
    priority = dict(zip(hubs.graph.identities.tolist(), hubs.hubs.tolist(), strict=True))
    for start in range(0, len(due), 1000):
        with store.db.transaction():
            for entry in store.queue.known(due[start : start + 1000]).values():
                allowed = not context.scope.screen_host(urls.host(entry.url), chosen=True)
                if allowed and entry.state in (State.DONE, State.FAILED):
                    entry.tier, entry.tries, entry.hops = int(Tier.FREE), 0, 0
                    entry.score = Tier.FREE + (
                        0.9 * priority[entry.id] if entry.id in priority else 1.0
                    )
                    store.queue.move(entry, State.QUEUED, None)


def mark(store: Store, verdicts: Mapping[int, bool | None]) -> None:
    """Records the user's verdicts on pages, by number. `relearn` then applies them to the rest."""
    with store.db.transaction():
        for number, verdict in verdicts.items():
            store.notes.mark(number, verdict)
        store.notes.next("marks")


def relearn(context: Context) -> None:
    """Fits the model again, and judges every stored page by it. Nothing is fetched."""
    store, cycles = context.store, Cycles(context)
    context.follow()
    if context.knowledge is None:
        return
    lesson = cycles.gather()
    knowledge = lesson.learn()
    cycles.adopt(lesson, knowledge)
    for batch in store.pages.batches():
        with store.db.transaction():
            cycles.judge_again(
                knowledge, list(store.pages.by_number(r.number for r in batch).values())
            )
    with store.db.transaction():
        store.hosts.recount()
    for step in cycles.rescoring():
        cycles.rescore(step)
