"""What a refresh fetches: the places where new pages appear, and then the pages that are due."""

import heapq
from collections import Counter, defaultdict
from dataclasses import replace
from datetime import UTC, datetime

import numpy as np

from topic_crawler import paging, urls
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.result import LIST, THREAD
from topic_crawler.page import Details
from topic_crawler.reasons import Reason, State
from topic_crawler.store.batch import Batch
from topic_crawler.store.link_graph import page_graph
from topic_crawler.store.pages import WITH_TEXT, Pages
from topic_crawler.store.records import Kind, PageRow, Revisit, Tier, UrlRecord
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_AT_ONCE = 1000
_DAY = 86400
_EARLY = 0.1  # of `revisit`: a daily run may start before the time at which yesterday's ended
# In units of `revisit`
_OFF_TOPIC_PAUSE = 4  # times that of an on-topic page
_SHORTEST, _LONGEST = 1 / 24, 64
_UNDATED, _LIST = 4, 32
_PAUSE_PER_AGE = 0.5
_FEEDS_A_HOST = 3
_WATCHED_SHARE, _FEWEST_WATCHED = 0.05, 10  # lists, against pages


def _last_written(row: PageRow) -> str | None:
    posts = Details.unpack(row.details).posts if row.kind == THREAD else []
    return posts[-1].published if posts else row.published


def first_pause(row: PageRow, arguments: Arguments) -> float:
    """Unless the user has set `revisit`, an old page waits longer, as it is seldom edited."""
    units: float = 1 if row.relevant or row.seed else _OFF_TOPIC_PAUSE
    if arguments.revisit != _DAY or row.seed:
        return units * arguments.revisit
    if row.kind == LIST:
        units = _LIST
    elif day := _last_written(row):
        published = datetime.fromisoformat(day).replace(tzinfo=UTC).timestamp()
        units *= max(1, _PAUSE_PER_AGE * (row.fetched_at - published) / _DAY)
    elif arguments.refresh is None:  # what a refresh finds is new
        units *= _UNDATED
    spread = 0.5 + row.id % 100 / 200  # so that a crawl's pages do not all fall due on one day
    return max(1, min(units, _LONGEST) * spread) * _DAY


def next_revisit(
    identity: int, last: Revisit | None, changed: bool, now: float, unit: float
) -> Revisit:
    """The interval halves after a change, and doubles after none. `unit` is `revisit`."""
    if last is None:
        return Revisit(identity, now + unit, unit, "", "")
    pause = min(max(last.pause * (0.5 if changed else 2), unit * _SHORTEST), unit * _LONGEST)
    return replace(last, pause=pause, due=now + pause)


def queue_revisits(store: Store, setup: Setup) -> None:
    """Feeds and sitemaps go first, and then pages, the best hubs first."""
    scope, unit, now = setup.scope(), setup.arguments.revisit, store.db.now()
    watched, later_pages = _lists(store)
    watched |= _seeds_and_feeds(store)
    long_overdue = store.queue.due(max(0, now - _LONGEST * unit))  # as `refresh --all` makes all
    due = (set(store.queue.due(now + _EARLY * unit)) - later_pages).union(long_overdue)
    for plan in store.queue.revisits(watched).values():
        if plan.due - plan.pause + (1 - _EARLY) * unit <= now:
            due.add(plan.id)
    if not (wanted := sorted(due)):
        return
    scored = page_graph(store)
    hubs = dict(zip(scored.graph.identities.tolist(), scored.hubs.tolist(), strict=True))
    for start in range(0, len(wanted), _AT_ONCE):
        with store.batch() as batch:
            for record in store.queue.known(wanted[start : start + _AT_ONCE]).values():
                if not scope.screen_host(urls.host(record.url), chosen=True):
                    queue_again(batch, record, 0.9 * hubs[record.id] if record.id in hubs else 1.0)


def queue_again(batch: Batch, record: UrlRecord, score: float) -> None:
    if record.state in (State.DONE, State.FAILED):
        record.tier, record.tries, record.hops = int(Tier.FREE), 0, 0
        record.score = Tier.FREE + score
        batch.move_url(record, State.QUEUED)


def queue_next_page(batch: Batch, url: str, links: list[str]) -> None:
    """For a list whose new entries run on past this page."""
    stem = paging.list_key(url)
    later = [link for link in links if paging.list_key(link) == stem and _order(link) > _order(url)]
    if not later or (record := batch.url(urls.identity(min(later, key=_order)))) is None:
        return
    if record.state == State.QUEUED and record.tier < Tier.LISTING:
        record.tier = record.score = int(Tier.LISTING)
        batch.update_url(record)
    elif record.reason != Reason.REDIRECT:
        queue_again(batch, record, 1.0)


def queue_answered_threads(pages: Pages, batch: Batch, before: list[int], now: list[int]) -> None:
    """A board puts a thread with a new reply ahead of others. Its last page is then revisited.

    `before` and `now` are the board's links.
    """
    batch.load_pages(now)
    threads = [row for row in map(batch.page, now) if row and row.kind == THREAD]
    places, lowest, answered = {identity: n for n, identity in enumerate(before)}, len(before), []
    for row in reversed(threads):
        place = places.get(row.id, len(before) + 1)
        answered += [row] * (place > lowest and bool(row.relevant))
        lowest = min(lowest, place)
    later = pages.continuations(row.number for row in answered) if answered else {}
    for last in batch.numbered(later.get(row.number, [row.number])[-1] for row in answered):
        if record := batch.url(last.id):
            queue_again(batch, record, 1.0)


def _order(url: str) -> tuple[int, str]:
    """Of one list's pages."""
    return len(key := urls.key(url)), key


def _seeds_and_feeds(store: Store) -> set[int]:
    found = {row.id for rows in store.pages.batches("seed = 1") for row in rows}
    productive, taken = store.pages.originals_by_host(), Counter[int]()
    for record in store.queue.special(Kind.LISTING, 100_000):
        if record.state == State.DONE and record.host in productive:
            taken[record.host] += 1
            if taken[record.host] <= _FEEDS_A_HOST:
                found.add(record.id)
    return found


def _lists(store: Store) -> tuple[set[int], set[int]]:
    """The first pages of a few lists that list the on-topic pages, and all lists' later pages."""
    on_topic = {row.id for rows in store.pages.batches("relevant = 1") for row in rows}
    pages: defaultdict[str, list[tuple[tuple[int, str], int]]] = defaultdict(list)
    listed: defaultdict[str, set[int]] = defaultdict(set)
    lists: set[int] = set()
    seeded: set[str] = set()
    for rows in store.pages.batches(WITH_TEXT):
        entries = store.pages.entries(row.number for row in rows)
        for row in rows:
            if entries.get(row.number) or row.kind == LIST:
                stem = paging.list_key(row.url)
                pages[stem].append((_order(row.url), row.id))
                if row.seed:
                    seeded.add(stem)
                listed[stem] |= on_topic.intersection(
                    np.frombuffer(entries[row.number], "<i8").tolist()
                )
                if row.kind == LIST:
                    lists.add(row.id)
    for stem in seeded:  # a home page shows a new post for too short a time to rely on
        del listed[stem]
    most = max(_FEWEST_WATCHED, int(_WATCHED_SHARE * store.metadata.counters().pages))
    firsts = {stem: min(members)[1] for stem, members in pages.items()}
    return {firsts[stem] for stem in _cover(listed, most)}, lists.difference(firsts.values())


def _cover(listed: dict[str, set[int]], most: int) -> list[str]:
    """Greedily, each list that adds the most pages. So a category is taken, and not its months."""
    heap = [(-len(entries), stem) for stem, entries in listed.items()]
    heapq.heapify(heap)
    covered: set[int] = set()
    chosen: list[str] = []
    while heap and len(chosen) < most:
        promised, stem = heapq.heappop(heap)
        gain = len(listed[stem] - covered)
        if gain and gain == -promised:
            chosen.append(stem)
            covered |= listed[stem]
        elif gain:
            heapq.heappush(heap, (-gain, stem))
    return chosen
