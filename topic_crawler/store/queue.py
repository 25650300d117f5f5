"""URLs and their states, with the fetch log, revisit times and what trap detection counts."""

from collections import Counter
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence

from topic_crawler.page import urls
from topic_crawler.page.html import printable
from topic_crawler.reasons import Reason, State
from topic_crawler.store.database import Database
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.notes import Notes
from topic_crawler.store.records import REVISITS, URLS, Entry, Host, Kind, Revisit

LOWEST_ID = -(2**63)


class Queue:
    """Changes belong in a transaction with `Lock.WRITE`. The counter `waiting` follows them."""

    def __init__(self, database: Database, hosts: Hosts, notes: Notes) -> None:
        self._db, self._hosts, self._notes = database, hosts, notes

    def _entries(self, where: str, *values: object) -> list[Entry]:
        return [Entry(*row) for row in self._db.rows(f"{URLS.select} WHERE {where}", *values)]

    def get(self, identity: int) -> Entry | None:
        return next(iter(self._entries("id = ?", identity)), None)

    def known(self, identities: Collection[int]) -> dict[int, Entry]:
        if not identities:
            return {}
        return {e.id: e for e in self._entries(f"id {self._db.among}", self._db.listed(identities))}

    def special(self, kind: Kind, limit: int = 1000) -> list[Entry]:
        """Seeds, listings or examples."""
        return self._entries("kind > 0 AND kind = ? ORDER BY found LIMIT ?", int(kind), limit)

    def failed(self) -> list[Entry]:
        return self._entries("state = 3")

    def after(self, identity: int, limit: int) -> list[Entry]:
        """The next URLs by id, which is as good as a random sample."""
        return self._entries("id > ? ORDER BY id LIMIT ?", identity, limit)

    def batches(self) -> Iterator[list[Entry]]:
        identity = LOWEST_ID
        while batch := self.after(identity, 2000):
            identity = batch[-1].id
            yield batch

    def best(self, limit: int, hosts: Sequence[Host] | None = None) -> list[Entry]:
        entries = self.known(self.best_ids(limit, hosts)).values()
        return sorted(entries, key=lambda entry: (-entry.score, entry.found))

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

    def add(self, entries: Sequence[Entry]) -> None:
        """Inserts URLs that the store lacks."""
        if not entries:
            return
        self._db.many(f"{URLS.insert} ON CONFLICT DO NOTHING", list(map(URLS.values, entries)))
        self._notes.count({"waiting": sum(entry.state <= State.LEASED for entry in entries)})
        self._hosts.add({entry.host: urls.host(entry.url) for entry in entries})
        self._offer(entries)

    def update(self, entries: Sequence[Entry]) -> None:
        """Writes new evidence and scores. It leaves states alone, as leasing may change them."""
        self._db.many(
            "UPDATE urls SET score = ?, tier = ?, depth = ?, anchors = ?, evidence = ? "
            "WHERE id = ?",
            [(e.score, e.tier, e.depth, e.anchors, e.evidence, e.id) for e in entries],
        )
        self._offer(entries)

    def rescore(self, entries: Sequence[Entry]) -> None:
        self._db.many(
            "UPDATE urls SET score = ? WHERE id = ? AND tier = ?",
            [(entry.score, entry.id, entry.tier) for entry in entries],
        )
        self._offer(entries)

    def move(self, entry: Entry, state: State, reason: str | None) -> None:
        """Changes a URL's state, and writes all of its other fields too."""
        self._notes.count({"waiting": (state <= State.LEASED) - (entry.state <= State.LEASED)})
        entry.state, entry.reason = int(state), reason and str(reason)
        self._db.run(URLS.upsert, *URLS.values(entry))
        self._offer([entry])

    def relabel(self, identity: int, reason: Reason) -> None:
        self._db.run("UPDATE urls SET reason = ? WHERE id = ? AND state = 2", str(reason), identity)

    def skip_host(self, host: int, reason: Reason) -> int:
        """Skips the host's waiting URLs, but for revisits."""
        sql = "UPDATE urls SET state = 4, reason = ? WHERE state = 0 AND host = ? AND tier < 8"
        skipped = self._db.run(sql, str(reason), host)
        self._notes.count({"waiting": -skipped})
        return skipped

    def _offer(self, entries: Iterable[Entry]) -> None:
        best: dict[int, float] = {}
        for entry in entries:
            if entry.state == 0 and entry.score > best.get(entry.host, -1):
                best[entry.host] = entry.score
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

    def log(self, identity: int, reason: str, detail: str = "") -> None:
        row = identity, self._db.now(), str(reason), printable(detail)[:4200]
        self._db.run("INSERT INTO fetches VALUES (?, ?, ?, ?)", *row)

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

    def plan(self, revisit: Revisit) -> None:
        self._db.run(REVISITS.upsert, *REVISITS.values(revisit))

    def due(self, by: float) -> list[int]:
        return [row[0] for row in self._db.rows("SELECT id FROM revisits WHERE due <= ?", by)]

    def make_all_due(self) -> None:
        self._db.run("UPDATE revisits SET due = 0")

    def unplan(self, identity: int) -> None:
        self._db.run("DELETE FROM revisits WHERE id = ?", identity)

    def is_new_wording(self, wording: int) -> bool:
        """Records a page's wording, and says whether it is the first with it."""
        return bool(self._db.run("INSERT INTO wordings VALUES (?) ON CONFLICT DO NOTHING", wording))

    def barren(self, shapes: Iterable[int]) -> Mapping[int, int]:
        """For each shape of URL, how many of its latest pages had nothing new."""
        sql = f"SELECT id, barren FROM shapes WHERE id {self._db.among}"
        return dict(self._db.rows(sql, self._db.listed(shapes)))

    def set_barren(self, shape: int, count: int) -> None:
        self._db.run("DELETE FROM shapes WHERE id = ?", shape)
        if count:
            self._db.run("INSERT INTO shapes VALUES (?, ?)", shape, count)
