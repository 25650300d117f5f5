"""URLs and their states, with the fetch log, revisit times and what trap detection counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from operator import attrgetter
from typing import Any

from topic_crawler.extraction.result import printable
from topic_crawler.reasons import Reason, State
from topic_crawler.store.database import LOWEST_ID, Database
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.link_columns import COLUMNS, LinkColumns
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.records import (
    PATTERNS,
    REVISITS,
    URLS,
    Host,
    Kind,
    PatternRow,
    Revisit,
    UrlRecord,
)

_SELECT_COLUMNS = f"SELECT {', '.join(COLUMNS)} FROM urls"
_FIRST_HOSTS = 8
_NO_LIMIT = 100.0  # as a score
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

    def next_in_reserve(self) -> int | None:
        """Its id. None while a sitemap or feed is under way, or queued on a host that works."""
        listings = (
            "FROM urls JOIN hosts ON hosts.id = host WHERE kind > 0 AND kind = 2 AND failures = 0"
        )
        if self._db.rows(f"SELECT 1 {listings} AND state IN (0, 1) LIMIT 1"):
            return None
        order = "ORDER BY listings, found LIMIT 1"
        sql = f"SELECT urls.id {listings} AND state = 4 AND reason = ? {order}"
        identity: int | None = self._db.value(sql, str(Reason.DEFERRED))
        return identity

    def failed(self, limit: int = -LOWEST_ID - 1) -> list[UrlRecord]:
        """Seeds first."""
        return self._entries("state = 3 ORDER BY depth, found LIMIT ?", limit)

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
        return [identity for _, identity in self.top(limit, hosts)]

    def top(
        self, limit: int, hosts: Sequence[Host] | None = None, below: float = _NO_LIMIT
    ) -> list[tuple[float, int]]:
        """The best scores with their ids, among these hosts or else a bounded number of them."""
        top: list[Any] = []
        left = list(self._hosts.leading(200) if hosts is None else hosts)
        sql = (
            "SELECT score, id FROM urls WHERE state = 0 AND host = ? AND score > ? AND score < ? "
            "ORDER BY score DESC, found LIMIT ?"
        )
        floor, at_once = -1.0, _FIRST_HOSTS if self._db.shared else 1
        while some := [host for host in left[:at_once] if host.best > floor]:
            with self._db.together():
                for host in some:
                    self._db.later(sql, host.id, floor, float(below), limit, then=top.extend)
            top[:] = sorted(top, reverse=True)[:limit]
            floor = top[-1][0] if len(top) == limit else floor
            left, at_once = left[at_once:], at_once * (4 if self._db.shared else 1)
        return top

    def _update(self, records: Iterable[UrlRecord], columns: str) -> None:
        names = ["id", *columns.split()]
        sets = ", ".join(f"{name} = :{name}" for name in names[1:])
        rows = list(map(attrgetter(*names), records))
        self._db.update("urls", names, rows, sets, "id = :id")

    def update(self, records: Iterable[UrlRecord]) -> None:
        """Writes new evidence and scores. It leaves states alone, as leasing may change them."""
        self._update(records, "score tier depth anchors evidence")

    def columns(self, identities: Collection[int]) -> LinkColumns:
        sql = f"{_SELECT_COLUMNS} WHERE id {self._db.among}"
        return LinkColumns.of_rows(self._db.rows(sql, self._db.listed(identities)))

    def columns_after(self, identity: int, limit: int) -> LinkColumns:
        sql = f"{_SELECT_COLUMNS} WHERE id > ? ORDER BY id LIMIT ?"
        return LinkColumns.of_rows(self._db.rows(sql, identity, limit))

    def rescore(self, links: LinkColumns) -> None:
        identities = links.id.tolist()
        rows = list(zip(identities, links.score.tolist(), links.tier.tolist(), strict=True))
        self._db.lock_urls(identities)
        columns = "id", "score", "tier"
        self._db.update("urls", columns, rows, "score = :score", "id = :id AND tier = :tier")
        self._db.take_turn()
        waiting = links.where(links.state == State.QUEUED)
        offers = zip(waiting.host.tolist(), waiting.score.tolist(), strict=True)
        self._hosts.raise_best(dict(sorted(offers)))

    def save_grades(self, records: Iterable[UrlRecord]) -> None:
        self._update(records, "link_grade page_grade")

    def forget_grades(self) -> None:
        self._db.run(
            "UPDATE urls SET link_grade = NULL, page_grade = NULL "
            "WHERE link_grade IS NOT NULL OR page_grade IS NOT NULL"
        )

    def relabel(self, reasons: Mapping[int, Reason]) -> None:
        """Gives URLs that are done another reason."""
        rows = [(identity, str(reason)) for identity, reason in reasons.items()]
        self._db.update(
            "urls", ("id", "reason"), rows, "reason = :reason", "id = :id AND state = 2"
        )

    def skip_host(self, host: int, reason: Reason) -> int:
        """Skips the host's waiting URLs, but for revisits."""
        sql = "UPDATE urls SET state = 4, reason = ? WHERE state = 0 AND host = ? AND tier < 8"
        skipped = self._db.run(sql, str(reason), host)
        self._metadata.count({"waiting": -skipped})
        return skipped

    def discount_overtaken(self, new: Iterable[UrlRecord]) -> None:
        """A new URL that another worker inserted first is counted by that one."""
        if self._db.shared and (
            waiting := [record.id for record in new if record.state <= State.LEASED]
        ):
            theirs = f"id {self._db.among} AND xmin <> pg_current_xact_id()::xid"
            self._db.later(
                f"UPDATE counters SET value = value - (SELECT count(*) FROM urls WHERE {theirs}) "
                "WHERE name = 'waiting'",
                self._db.listed(waiting),
            )

    def offer(self, records: Iterable[UrlRecord]) -> None:
        """Tells the hosts of their waiting URLs' scores."""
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

    def gated(self) -> list[tuple[str, int, int]]:
        """Each host with URLs behind a gate: its name, their number, and the id of one."""
        return self._db.rows(
            "SELECT name, count(*), min(urls.id) FROM urls JOIN hosts ON hosts.id = urls.host "
            "WHERE (state > 0 OR reason IS NOT NULL) AND state IN (0, 3) AND reason = ? "
            "GROUP BY name ORDER BY 2 DESC, name",
            str(Reason.GATE),
        )

    def tally(self) -> list[tuple[State, str | None, int]]:
        """The commonest first. URLs that simply wait may be many millions, and are not read."""
        sql = "SELECT state, reason, count(*) FROM urls WHERE state > 0 OR reason IS NOT NULL"
        rows = self._db.rows(f"{sql} GROUP BY state, reason")
        counted = sum(count for state, _, count in rows if state <= State.LEASED)
        rows.append((State.QUEUED, None, self._metadata.counters().waiting - counted))
        found = [(State(state), reason, count) for state, reason, count in rows if count > 0]
        return sorted(found, key=lambda row: -row[2])

    def waiting_by_host(self, hosts: Collection[int]) -> dict[int, int]:
        among = f"state = 0 AND host {self._db.among}"
        sql = f"SELECT host, count(*) FROM urls WHERE {among} GROUP BY host"
        return dict(self._db.rows(sql, self._db.listed(hosts)))

    def log(self, fetches: Iterable[tuple[int, str, str]]) -> None:
        """Each is a URL's id, the outcome and its detail."""
        now = self._db.now()
        rows = [
            (identity, now, str(outcome), printable(detail)[:_LONGEST_DETAIL])
            for identity, outcome, detail in fetches
        ]
        self._db.insert("fetches", ("id", "at", "reason", "detail"), rows)

    def relog_as_changed(self, identity: int, since: float) -> None:
        sql = "UPDATE fetches SET reason = 'changed' WHERE id = ? AND at >= ? AND reason = ?"
        self._db.later(sql, identity, since, "unchanged")

    def history(self, identity: int) -> list[tuple[float, str, str]]:
        return self._db.rows(
            "SELECT at, reason, detail FROM fetches WHERE id = ? ORDER BY at", identity
        )

    def outcomes_since(self, time: float) -> Counter[str]:
        sql = "SELECT reason, count(*) FROM fetches WHERE at >= ? GROUP BY reason"
        return Counter(dict(self._db.rows(sql, time)))

    def revisits(self, identities: Collection[int]) -> dict[int, Revisit]:
        sql = f"{REVISITS.select} WHERE id {self._db.among}"
        rows = self._db.rows(sql, self._db.listed(identities)) if identities else []
        return {row[0]: Revisit(*row) for row in rows}

    def plan(self, revisits: Mapping[int, Revisit | None]) -> None:
        """None cancels a URL's revisit."""
        REVISITS.save(self._db, filter(None, revisits.values()))
        self._db.delete("revisits", "id", [url_id for url_id, plan in revisits.items() if not plan])

    def due(self, by: float) -> list[int]:
        return [row[0] for row in self._db.rows("SELECT id FROM revisits WHERE due <= ?", by)]

    def make_all_due(self) -> None:
        self._db.run("UPDATE revisits SET due = 0")

    def add_word_hashes(self, word_hashes: Iterable[int]) -> None:
        self._db.insert(
            "word_hashes",
            ("id",),
            [(word_hash,) for word_hash in word_hashes],
            "ON CONFLICT DO NOTHING",
        )

    def wasteful_patterns(self) -> list[PatternRow]:
        return [PatternRow(*row) for row in self._db.rows(f"{PATTERNS.select} WHERE wasted > 0.99")]

    def scale_waste(self, factor: float) -> None:
        self._db.run("UPDATE patterns SET wasted = wasted * ? WHERE wasted > 0", factor)
