"""Admitting a page's links: new URLs join the frontier, and waiting ones gain evidence."""

from collections.abc import Collection, Iterable
from dataclasses import dataclass, field

from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.frontier.revisits import queue_again
from topic_crawler.model.link_evidence import Evidence, Outlinks, merge, pack, unpack
from topic_crawler.model.strategies import STRATEGIES
from topic_crawler.reasons import Reason, State
from topic_crawler.scope import BY_PATH
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState
from topic_crawler.store.records import Kind, Tier, UrlRecord
from topic_crawler.store.store import Store

_ANCHORS = 4  # distinct ones kept for each URL, for search
_RECENT = 50_000


@dataclass(frozen=True)
class Origin:
    """What the links of one page have in common."""

    parent: int | None
    depth: int
    tier: Tier


@dataclass
class KnownLinks:
    """A page's links by what the store knows of them. The integers are places in its lists."""

    new: list[int] = field(default_factory=list)
    waiting: list[tuple[int, UrlRecord]] = field(default_factory=list)
    ended: list[tuple[int, UrlRecord]] = field(default_factory=list)


class Admission:
    """Adds and updates the URLs that a batch's pages link to."""

    def __init__(self, store: Store, arguments: Arguments) -> None:
        self.scorer = LinkScorer(store.pages, arguments)
        self._limits_hosts = bool(arguments.max_host_pages)
        self._state: CrawlState  # that of the batch under way
        self._found_earlier = store.metadata.counters().found
        # Hashes of an id and an anchor: so many tuples would slow each collection of garbage.
        self._nothing_to_add: set[int] = set()
        self._looked_for: set[int] = set()  # gone pages, in this run
        # Scoring costs much the same for one link as for a hundred, so a batch's links wait here.
        self._unscored: dict[int, UrlRecord] = {}

    def load(self, batch: Batch, pages: Iterable[Outlinks]) -> None:
        """Looks up the links of all the batch's pages at once."""
        if len(self._nothing_to_add) > _RECENT:
            self._nothing_to_add.clear()
        targets = {
            identity: outlinks.targets[place]
            for outlinks in pages
            for identity, place in self._worth_admitting(outlinks).items()
        }
        batch.load_urls(targets)
        if self._limits_hosts:
            batch.load_host_pages({urls.number(urls.host(url)) for url in targets.values()})

    def begin(self, state: CrawlState) -> None:
        self._state, self._unscored = state, {}

    def finish(self, batch: Batch) -> None:
        """Scores the links that the batch has admitted."""
        records = [record for record in self._unscored.values() if record.evidence]
        if self._state.arguments.strategy not in STRATEGIES:
            batch.flush()  # it may read the texts of this batch's pages
        self.scorer.score(self._state, records)
        for record in records:
            batch.update_url(record)

    def known_before(self, batch: Batch, identities: list[int]) -> int:
        """How many of these URLs an earlier run found, and did not leave for this refresh."""
        batch.load_urls(identities)
        return sum(
            record.found <= self._found_earlier
            and (record.state, record.tier) != (State.QUEUED, Tier.NEW)
            for record in filter(None, map(batch.url, identities))
        )

    def _worth_admitting(self, outlinks: Outlinks) -> dict[int, int]:
        """From each link's id to its place, without the menu links that have been dealt with."""
        pairs = enumerate(zip(outlinks.identities, outlinks.anchors, strict=True))
        return {pair[0]: place for place, pair in pairs if hash(pair) not in self._nothing_to_add}

    def sort(self, batch: Batch, outlinks: Outlinks, ignore: Collection[int] = ()) -> KnownLinks:
        links = KnownLinks()
        for identity, place in self._worth_admitting(outlinks).items():
            if identity in ignore:
                continue
            if (record := batch.url(identity)) is None:
                links.new.append(place)
            elif record.evidence and (record.state == State.QUEUED or record.reason in BY_PATH):
                links.waiting.append((place, record))
            else:
                links.ended.append((place, record))
        return links

    def admit(
        self,
        batch: Batch,
        outlinks: Outlinks,
        links: KnownLinks,
        evidence: Evidence,
        origin: Origin,
        trapped: Collection[str] = (),
    ) -> None:
        new = [
            UrlRecord(
                id=outlinks.identities[place],
                url=outlinks.targets[place],
                host=urls.number(urls.host(outlinks.targets[place])),
                tier=int(origin.tier),
                depth=origin.depth,
                parent=origin.parent,
                anchors=outlinks.anchors[place],
                evidence=packed,
                context=outlinks.contexts[place] if outlinks.contexts else "",
            )
            for place, packed in zip(links.new, pack(evidence[links.new]), strict=True)
        ]
        for record, reason in zip(new, self._screen(batch, new, trapped), strict=True):
            if reason:
                record.state, record.reason = int(State.SKIPPED), str(reason)
            batch.add_url(record)
        changed = self._merge(outlinks, links.waiting, evidence, origin.depth)
        self._unscored |= {record.id: record for record in new + changed}
        self._add_anchors(batch, outlinks, links.ended)
        for _, record in links.ended:
            if record.reason == Reason.GONE and record.id not in self._looked_for:
                self._looked_for.add(record.id)
                queue_again(batch, record, 0.0)  # a new link says that it may be back

        # A better path to a URL that was skipped may bring it back.
        skipped = [
            record
            for record in changed
            if record.state == State.SKIPPED
            and (record.reason != Reason.TRAP or not evidence["no_novelty"][0])
        ]
        for record, reason in zip(skipped, self._screen(batch, skipped, trapped), strict=True):
            if not reason:
                batch.move_url(record, State.QUEUED)

    def _screen(
        self, batch: Batch, records: list[UrlRecord], trapped: Collection[str]
    ) -> list[Reason | None]:
        if not records:
            return []
        scope, limit = self._state.scope, self._state.arguments.max_host_pages
        full = batch.full_hosts({record.host for record in records}, limit)
        tunnels = unpack(record.evidence for record in records)["tunnel"].tolist()
        return [
            scope.screen(record.url, record.depth, tunnel)
            or (Reason.TRAP if record.url in trapped else None)
            or (Reason.HOST_FULL if record.host in full else None)
            for record, tunnel in zip(records, tunnels, strict=True)
        ]

    def _merge(
        self,
        outlinks: Outlinks,
        waiting: list[tuple[int, UrlRecord]],
        evidence: Evidence,
        depth: int,
    ) -> list[UrlRecord]:
        """The records whose evidence changed."""
        if not waiting:
            return []
        merged = unpack(record.evidence for _, record in waiting)
        worth_writing = merge(merged, evidence[[place for place, _ in waiting]]).tolist()
        changed = []
        for (place, record), packed, worth in zip(
            waiting, pack(merged), worth_writing, strict=True
        ):
            if _add_anchor(record, outlinks.anchors[place]) or depth < record.depth or worth:
                record.depth, record.evidence = min(depth, record.depth), packed
                changed.append(record)
        return changed

    def _add_anchors(
        self, batch: Batch, outlinks: Outlinks, ended: list[tuple[int, UrlRecord]]
    ) -> None:
        for place, record in ended:
            anchor = outlinks.anchors[place]
            if record.state != State.QUEUED:
                self._nothing_to_add.add(hash((record.id, anchor)))
            if record.state == State.DONE and _add_anchor(record, anchor):
                batch.update_url(record)
                batch.touch_page(record.id)

    def offer_listings(
        self, batch: Batch, listings: list[str], depth: int, room: int, parent: int | None = None
    ) -> int:
        """Puts at most `room` new sitemaps and feeds in reserve, and says how many."""
        scope, tier = self._state.scope, int(Tier.LISTING)
        wanted = {urls.identity(url): url for url in listings if not scope.screen_resource(url)}
        batch.load_urls(wanted)
        new = [identity for identity in wanted if batch.url(identity) is None][: max(0, room)]
        for identity in new:
            record = UrlRecord(
                id=identity,
                url=wanted[identity],
                host=urls.number(urls.host(wanted[identity])),
                kind=int(Kind.LISTING),
                state=int(State.SKIPPED),
                reason=str(Reason.DEFERRED),
                parent=parent,
                score=tier,
                tier=tier,
                depth=depth,
            )
            batch.add_url(record)
        batch.count(reserve=len(new))
        return len(new)

    def request(self, batch: Batch, url: str, depth: int) -> None:
        """Queues a URL that the user's code asked for, ahead of links, unless it has ended."""
        identity, tier = urls.identity(url), int(Tier.LISTING)
        if (record := batch.url(identity)) is None:
            record = UrlRecord(identity, url, urls.number(urls.host(url)), depth=depth)
            if reason := self._state.scope.screen(url, depth):
                record.state, record.reason = int(State.SKIPPED), str(reason)
            batch.add_url(record)
        if record.state == State.QUEUED and record.tier < tier:
            record.tier = record.score = tier
            batch.update_url(record)


def _add_anchor(record: UrlRecord, anchor: str) -> bool:
    if anchor in record.anchors or record.anchors.count("\n") >= _ANCHORS - 1:
        return False
    record.anchors = f"{record.anchors}\n{anchor}".strip()
    return True
