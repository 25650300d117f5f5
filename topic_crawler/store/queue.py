"""URLs and their states, with the fetch log, revisit times and what trap detection counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from topic_crawler import urls
from topic_crawler.extraction.result import printable
from topic_crawler.reasons import Reason, State
from topic_crawler.store.database import Database
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.records import REVISITS, URLS, Host, Kind, Revisit, UrlRecord

LOWEST_ID = -(2**63)
_LONGEST_DETAIL = 4200  # characters, which is room for a URL


class Queue:
    """The frontier's URLs. Change them through a `Batch`, which keeps the counters right."""

    def __init__(self, database: Database, hosts: Hosts, metadata: Metadata) -> None:
        self._db, self._hosts, self._metadata = database, hosts, metadata

    def _entries(self, where: str, *values: object) -> list[UrlRecord]:
        return [UrlRecord(*row) for row in self._db.rows(f"{URLS.select} WHERE {where}", *values)]

    def get(self, identity: int) -> UrlRecord | None:
        return next(iter(self._entries("id = ?", identity)), None)

    def known(self, identities: Collection[int]) -> dict[int, UrlRecord]:
        if not identities:
            return {}
        return {e.id: e for e in self._entries(f"id {self._db.among}", self._db.listed(identities))}

    def special(self, kind: Kind, limit: int = 1000) -> list[UrlRecord]:
        """Seeds, listings or examples."""
        return self._entries("kind > 0 AND kind = ? ORDER BY found LIMIT ?", int(kind), limit)

    def next_in_reserve(self) -> UrlRecord | None:
        """None while a sitemap or feed is under way, or queued on a host that works."""
        listings = (
            "FROM urls JOIN hosts ON hosts.id = host WHERE kind > 0 AND kind = 2 AND failures = 0"
        )
        if self._db.rows(f"SELECT 1 {listings} AND state IN (0, 1) LIMIT 1"):
            return None
        order = "ORDER BY listings, found LIMIT 1"
        sql = f"SELECT urls.id {listings} AND state = 4 AND reason = ? {order}"
        return self.get(self._db.value(sql, str(Reason.DEFERRED)) or 0)

    def failed(self) -> list[UrlRecord]:
        return self._entries("state = 3")

    def after(self, identity: int, limit: int) -> list[UrlRecord]:
        """The next URLs by id, which is as good as a random sample."""
        return self._entries("id > ? ORDER BY id LIMIT ?", identity, limit)

    def batches(self) -> Iterator[list[UrlRecord]]:
        identity = LOWEST_ID
        while batch := self.after(identity, 2000):
            identity = batch[-1].id
            yield batch

    def best(self, limit: int, hosts: Sequence[Host] | None = None) -> list[UrlRecord]:
        records = self.known(self.best_ids(limit, hosts)).values()
        return sorted(records, key=lambda record: (-record.score, record.found))

    def best_ids(self, limit: int, hosts: Sequence[Host] | None = None) -> list[int]:
        """The top of the frontier, among these hosts or else a bounded number of the best."""
        top: list[tuple[float, int]] = []
        for host in self._hosts.leading(200) if hosts is None else hosts:
            floor = top[-1][0] if len(top) == limit else -1
            if host.best <= floor:
                break
            top += self._db.rows(
                "SELECT score, id FROM urls WHERE state = 0 AND host = ? AND score > ? "
                "ORDER BY score DESC, found LIMIT ?",
                *(host.id, floor, limit),
            )
            top = sorted(top, reverse=True)[:limit]
        return [identity for _, identity in top]

    def add(self, records: Sequence[UrlRecord]) -> None:
        """Inserts URLs that the store lacks."""
        if not records:
            return
        self._db.many(f"{URLS.insert} ON CONFLICT DO NOTHING", list(map(URLS.values, records)))
        self._hosts.add({record.host: urls.host(record.url) for record in records})
        self._offer(records)

    def update(self, records: Sequence[UrlRecord]) -> None:
        """Writes new evidence and scores. It leaves states alone, as leasing may change them."""
        self._db.many(
            "UPDATE urls SET score = ?, tier = ?, depth = ?, anchors = ?, evidence = ? "
            "WHERE id = ?",
            [(e.score, e.tier, e.depth, e.anchors, e.evidence, e.id) for e in records],
        )
        self._offer(records)

    def rescore(self, records: Sequence[UrlRecord]) -> None:
        self._db.many(
            "UPDATE urls SET score = ? WHERE id = ? AND tier = ?",
            [(record.score, record.id, record.tier) for record in records],
        )
        self._offer(records)

    def replace(self, records: Sequence[UrlRecord]) -> None:
        """Writes every field, the state too."""
        self._db.many(URLS.upsert, list(map(URLS.values, records)))
        self._offer(records)

    def save_grades(self, records: Iterable[UrlRecord]) -> None:
        sql = "UPDATE urls SET link_grade = ?, page_grade = ? WHERE id = ?"
        self._db.many(sql, [(own.link_grade, own.page_grade, own.id) for own in records])

    def forget_grades(self) -> None:
        self._db.run(
            "UPDATE urls SET link_grade = NULL, page_grade = NULL "
            "WHERE link_grade IS NOT NULL OR page_grade IS NOT NULL"
        )

    def relabel(self, reasons: Mapping[int, Reason]) -> None:
        """Gives URLs that are done another reason."""
        sql = "UPDATE urls SET reason = ? WHERE id = ? AND state = 2"
        self._db.many(sql, [(str(reason), identity) for identity, reason in reasons.items()])

    def skip_host(self, host: int, reason: Reason) -> int:
        """Skips the host's waiting URLs, but for revisits."""
        sql = "UPDATE urls SET state = 4, reason = ? WHERE state = 0 AND host = ? AND tier < 8"
        skipped = self._db.run(sql, str(reason), host)
        self._metadata.count({"waiting": -skipped})
        return skipped

    def _offer(self, records: Iterable[UrlRecord]) -> None:
        best: dict[int, float] = {}
        for record in records:
            if record.state == 0 and record.score > best.get(record.host, -1):
                best[record.host] = record.score
        self._hosts.raise_best(best)

    def opening(self, examples_only: bool = False) -> int:
        """How many seeds and examples are still to come from hosts that have not failed."""
        return int(
            self._db.value(
                "SELECT count(*) FROM urls JOIN hosts ON hosts.id = urls.host WHERE kind > 0 "
                "AND kind <> 2 AND kind >= ? "
                "AND (state = 1 OR state = 0 AND failures = 0 AND paused IS NULL)",
                int(Kind.POSITIVE if examples_only else Kind.SEED),
            )
        )

    def tally(self) -> list[tuple[State, str | None, int]]:
        sql = "SELECT state, reason, count(*) FROM urls GROUP BY state, reason ORDER BY 3 DESC"
        return [(State(state), reason, count) for state, reason, count in self._db.rows(sql)]

    def log(self, fetches: Iterable[tuple[int, str, str]]) -> None:
        """Each is a URL's id, the outcome and its detail."""
        now = self._db.now()
        rows = [
            (identity, now, str(outcome), printable(detail)[:_LONGEST_DETAIL])
            for identity, outcome, detail in fetches
        ]
        self._db.many("INSERT INTO fetches VALUES (?, ?, ?, ?)", rows)

    def history(self, identity: int) -> list[tuple[float, str, str]]:
        return self._db.rows(
            "SELECT at, reason, detail FROM fetches WHERE id = ? ORDER BY at", identity
        )

    def outcomes_since(self, time: float) -> Counter[str]:
        sql = "SELECT reason, count(*) FROM fetches WHERE at >= ? GROUP BY reason"
        return Counter(dict(self._db.rows(sql, time)))

    def revisit(self, identity: int) -> Revisit | None:
        rows = self._db.rows(f"{REVISITS.select} WHERE id = ?", identity)
        return Revisit(*rows[0]) if rows else None

    def plan(self, revisits: Mapping[int, Revisit | None]) -> None:
        """None cancels a URL's revisit."""
        self._db.many(REVISITS.upsert, [REVISITS.values(r) for r in revisits.values() if r])
        cancelled = [(identity,) for identity, revisit in revisits.items() if not revisit]
        self._db.many("DELETE FROM revisits WHERE id = ?", cancelled)

    def due(self, by: float) -> list[int]:
        return [row[0] for row in self._db.rows("SELECT id FROM revisits WHERE due <= ?", by)]

    def make_all_due(self) -> None:
        self._db.run("UPDATE revisits SET due = 0")

    def known_wordings(self, wordings: Iterable[int]) -> set[int]:
        sql = f"SELECT id FROM wordings WHERE id {self._db.among}"
        return {row[0] for row in self._db.rows(sql, self._db.listed(wordings))}

    def add_wordings(self, wordings: Iterable[int]) -> None:
        sql = "INSERT INTO wordings VALUES (?) ON CONFLICT DO NOTHING"
        self._db.many(sql, [(wording,) for wording in wordings])

    def streaks(self, templates: Iterable[int]) -> dict[int, int]:
        """For each URL template, how many of its latest pages had nothing new."""
        sql = f"SELECT id, barren FROM shapes WHERE id {self._db.among}"
        return dict(self._db.rows(sql, self._db.listed(templates)))

    def save_streaks(self, streaks: Mapping[int, int]) -> None:
        self._db.many("DELETE FROM shapes WHERE id = ?", [(template,) for template in streaks])
        self._db.many("INSERT INTO shapes VALUES (?, ?)", [s for s in streaks.items() if s[1]])
