"""Committing a page: its verdict, its cluster, its links and its next revisit."""

from collections.abc import Collection

import numpy as np

from topic_crawler.frontier.admission import Admission
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.copies import Copies
from topic_crawler.frontier.reading import Reading
from topic_crawler.frontier.traps import judge_novelty
from topic_crawler.frontier.visits import Visit
from topic_crawler.page import urls
from topic_crawler.rank.evidence import RECORD, credit, unpack
from topic_crawler.reasons import Reason
from topic_crawler.store.records import Entry, Features, Host, Kind, PageRow, Revisit, Tier

_OFF_TOPIC_PAUSE = 4  # times the first interval of an on-topic page
_PAUSE_RANGE = 1 / 24, 64  # in first intervals
_LISTED_RELEVANCE = 0.3  # a sitemap's entry is taken as a link from a page so relevant


class Committer:
    def __init__(self, context: Context, admission: Admission, copies: Copies) -> None:
        self._context, self._store = context, context.store
        self._admission, self._copies = admission, copies

    def new_page(self, visit: Visit, reading: Reading, entry: Entry, host: Host) -> PageRow:
        """`entry` is the URL that was leased, which may have redirected to the page's own."""
        store, page = self._store, reading.page
        number, now = store.pages.last() + 1, store.db.now()
        row = PageRow(
            number, urls.identity(page.url), page.url, host.id, int(entry.kind == Kind.SEED),
            entry.depth, "", "", None, None, None, None, 0.0, 0, None, number, 0, now, now, 0,
        )  # fmt: skip
        features = Features(number, entry.id, visit.verdict.why, visit.verdict.signals, b"", b"")
        self._write(visit, reading, entry, host, row, features, ())
        host.pages += 1
        store.notes.count({"pages": 1})
        pause = self._context.arguments.revisit * (
            1 if row.relevant or row.seed else _OFF_TOPIC_PAUSE
        )
        store.queue.plan(Revisit(row.id, now + pause, pause, reading.etag, reading.last_modified))
        return row

    def revisited_page(
        self, visit: Visit, reading: Reading, entry: Entry, host: Host, row: PageRow
    ) -> bool:
        """Says whether the page has changed. Either way, its new links are admitted."""
        store, page = self._store, reading.page
        features = store.pages.features([row.number])[row.number]
        old_links = set(np.frombuffer(features.links, "<i8").tolist())
        old = store.pages.texts([row.number])[row.number], row.title, row.withheld
        if changed := (page.text, page.title, _withheld(reading)) != old:
            self._copies.leave(row)
            row.fetched_at = row.changed_at = store.db.now()
            self._write(visit, reading, entry, host, row, features, old_links)
        else:
            features.links = _packed(reading)
            store.pages.save_features(features)
            self._admit(reading, entry, row, row.relevance, True, old_links)
        return changed

    def vanished_page(self, row: PageRow) -> None:
        self._copies.leave(row)
        row.withheld, row.changed_at = str(Reason.GONE), self._store.db.now()
        self._store.revise(row)
        self._store.queue.unplan(row.id)

    def listing(self, reading: Reading, entry: Entry, host: Host) -> bool:
        """Admits a sitemap's or a feed's entries. Says whether any was new."""
        links = self._admission.sort(reading)
        links.waiting.clear()
        evidence = unpack([reading.evidence])
        own = np.zeros(1, RECORD)
        credit(
            evidence,
            0,
            own,
            relevance=_LISTED_RELEVANCE,
            relevant=True,
            siblings=_LISTED_RELEVANCE,
            barren=False,
        )
        self._admission.admit(reading, links, evidence, self._origin(entry, None, True), ())
        room = self._context.arguments.max_listings - host.listings
        host.listings += self._admission.offer_listings(reading.page.feeds, entry.depth, room)
        return bool(links.new)

    def plan_revisit(
        self, identity: int, last: Revisit | None, changed: bool, reading: Reading | None
    ) -> None:
        """The interval halves after a change, and doubles after none."""
        first = self._context.arguments.revisit
        plan = last or Revisit(identity, 0, 2 * first, "", "")
        shortest, longest = (first * factor for factor in _PAUSE_RANGE)
        plan.pause = min(max(plan.pause * (0.5 if changed or not last else 2), shortest), longest)
        plan.due = self._store.db.now() + plan.pause
        if reading:
            plan.etag, plan.last_modified = reading.etag, reading.last_modified
        self._store.queue.plan(plan)

    def _write(
        self, visit: Visit, reading: Reading, entry: Entry, host: Host, row: PageRow,
        features: Features, old_links: Collection[int],
    ) -> None:  # fmt: skip
        store, page, context = self._store, reading.page, self._context
        row.title, row.lang, row.published = page.title, page.lang, page.published
        row.canonical, row.source, row.dewey = page.canonical, page.source, reading.dewey
        row.withheld, was_relevant = _withheld(reading), row.relevant
        features.profile, features.links = reading.profile, _packed(reading)

        row.relevance, siblings = visit.verdict.relevance, visit.verdict.siblings
        if row.seed and (knowledge := context.knowledge):
            defines_topic = (
                knowledge.topic.setting == "examples" or row.number in knowledge.on_topic_seeds
            )
            row.relevance = 1.0 if defines_topic else row.relevance
        if visit.revisit:
            row.relevance = float(store.notes.marks().get(row.number, row.relevance))
        row.relevant = int(row.relevance >= context.threshold)
        host.relevant += row.relevant - was_relevant
        store.notes.count({"relevant": row.relevant - was_relevant})

        repeats_home = False
        if not row.withheld:
            if visit.compared_up_to is None or visit.revisit:
                visit.copy_of, visit.compared_up_to = self._copies.look_up(
                    reading.sketch, row.number
                )
            repeats_home = self._copies.place(
                row, reading.sketch, visit.copy_of, visit.compared_up_to
            )
        row.revision = store.notes.next("revision")
        store.pages.save(row)
        store.pages.save_text(row.number, page.text)
        store.pages.save_features(features)
        wanted = context.arguments.raw == "all" or row.relevant
        store.pages.save_response(row.number, reading.response if wanted else None)
        store.notes.count({Reason.BAD_LINK.value: page.bad_links})

        is_novel = store.queue.is_new_wording(reading.wording) and not row.surplus
        if not repeats_home:
            self._admit(reading, entry, row, siblings, is_novel, old_links)
        self._note_listings(host, [*visit.sitemaps, *page.feeds], entry.depth)

    def _origin(self, entry: Entry, parent: int | None, promising: bool) -> Entry:
        """A refresh crawls only what it finds itself, and goes on only from on-topic pages."""
        is_refresh = self._context.arguments.refresh is not None
        tier = Tier.NEW if is_refresh and (promising or entry.tier == Tier.FREE) else Tier.NORMAL
        return Entry(0, "", 0, tier=int(tier), depth=entry.depth + 1, parent=parent)

    def _admit(
        self, reading: Reading, entry: Entry, row: PageRow, siblings: float, is_novel: bool,
        old_links: Collection[int],
    ) -> None:  # fmt: skip
        links = self._admission.sort(reading, old_links)
        new = [reading.targets[place] for place in links.new]
        budget = self._context.arguments.trap_budget
        barren, trapped = judge_novelty(self._store.queue, budget, row.url, is_novel, new)
        evidence = unpack([reading.evidence])
        own = unpack([entry.evidence]) if entry.evidence else np.zeros(1, RECORD)
        relevant = bool(row.relevant)
        credit(
            evidence,
            row.number,
            own,
            relevance=row.relevance,
            relevant=relevant,
            siblings=siblings,
            barren=barren,
        )
        self._admission.admit(
            reading, links, evidence, self._origin(entry, row.number, relevant), trapped
        )

    def _note_listings(self, host: Host, named: list[str], depth: int) -> None:
        """A host's sitemaps and feeds wait until it has proved on topic."""
        room = self._context.arguments.max_listings - host.listings
        unread = list(dict.fromkeys([*host.unread.split(), *named]))[: max(0, room)]
        if unread and (host.relevant >= 3 or 2 * host.relevant > host.pages):
            host.listings += self._admission.offer_listings(unread, depth, room)
            unread = []
        host.unread = "\n".join(unread)


def _packed(reading: Reading) -> bytes:
    return np.array(reading.identities, dtype="<i8").tobytes()


def _withheld(reading: Reading) -> str | None:
    if reading.page.noindex:
        return str(Reason.NOINDEX)
    return None if reading.page.text else str(Reason.EMPTY)
