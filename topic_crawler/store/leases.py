"""Handing out URLs: the best among the hosts that are ready, within the budget."""

from collections import Counter
from dataclasses import dataclass

from topic_crawler.reasons import State
from topic_crawler.store.database import Database, Lock
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.records import URLS, Entry, Tier

_ONE_AT_A_TIME = 1


@dataclass(frozen=True)
class Terms:
    worker: int
    lease_time: float
    delay: float
    max_pages: int  # 0 for no limit
    max_host_pages: int
    per_host: int  # requests at once, when there is no delay


class Leases:
    def __init__(self, database: Database, hosts: Hosts) -> None:
        self._db, self._hosts = database, hosts

    def take(self, terms: Terms, count: int, floor: float, busy: Counter[int]) -> list[Entry]:
        """Leases up to `count` URLs that score at least `floor`.

        `busy` counts this worker's downloads by host. A host with a delay is held until its one
        URL is settled. Nothing here waits for a row, so leasing cannot deadlock with a commit.
        """
        db = self._db
        with db.transaction(Lock.LEASE):
            now = db.now()
            # One statement sees a committed page or its lease, never both or neither.
            used = db.value(
                "SELECT (SELECT coalesce(max(number), 0) FROM pages) + "
                "(SELECT count(*) FROM leases WHERE charged = 1)"
            )
            budget = terms.max_pages - used if terms.max_pages else count
            floor = floor if budget > 0 else max(floor, Tier.FREE)
            offers, held = self._offers(terms, count, float(floor), busy, now)
            taken = [e for place, e in enumerate(offers) if place < budget or e.tier == Tier.FREE]
            expires = now + terms.lease_time
            for entry in taken:
                entry.state = int(State.LEASED)
            db.many("UPDATE urls SET state = 1 WHERE id = ?", [(entry.id,) for entry in taken])
            db.many(
                "INSERT INTO leases VALUES (?, ?, ?, ?, ?)",
                [(e.id, e.host, terms.worker, expires, int(e.tier != Tier.FREE)) for e in taken],
            )
            db.many(
                "UPDATE hosts SET next_at = ?, holder = ? WHERE id = ?",
                [(expires, terms.worker, entry.host) for entry in taken if entry.host in held],
            )
        return taken

    def _offers(
        self, terms: Terms, count: int, floor: float, busy: Counter[int], now: float
    ) -> tuple[list[Entry], set[int]]:
        db = self._db
        offers: list[Entry] = []
        held = set()
        for host in self._hosts.where(
            f"best >= 0 AND best >= ? AND next_at <= ? "
            f"ORDER BY best DESC, id LIMIT ? {db.skip_locked}",
            *(floor, now, count + len(busy) + 4),
        ):
            if len(offers) == count and host.best <= offers[-1].score:
                break
            room = min(count, terms.per_host - busy[host.id])
            # Until a host has answered, its robots.txt may yet ask for a delay.
            if terms.delay or host.delay or host.failures or not host.pages:
                room = _ONE_AT_A_TIME - busy[host.id]
                held.add(host.id)
            if terms.max_host_pages and host.best < Tier.FREE:
                room = min(room, terms.max_host_pages - self._pages_and_leases(host.id))
            if room <= 0:
                continue
            rows = db.rows(
                f"{URLS.select} WHERE state = 0 AND host = ? "
                f"ORDER BY score DESC, found LIMIT ? {db.skip_locked}",
                *(host.id, room),
            )
            entries = [Entry(*row) for row in rows]
            if (best := entries[0].score if entries else -1.0) != host.best:
                db.run("UPDATE hosts SET best = ? WHERE id = ?", best, host.id)
            offers += [entry for entry in entries if entry.score >= floor]
            offers = sorted(offers, key=lambda entry: (-entry.score, entry.found))[:count]
        return offers, held

    def _pages_and_leases(self, host: int) -> int:
        return int(
            self._db.value(
                "SELECT pages + (SELECT count(*) FROM leases WHERE host = ? AND charged = 1) "
                "FROM hosts WHERE id = ?",
                *(host, host),
            )
        )

    def end(self, identity: int, worker: int) -> bool:
        """Ends a lease. False if it had expired, and the URL is no longer this worker's."""
        return bool(
            self._db.run("DELETE FROM leases WHERE id = ? AND worker = ?", identity, worker)
        )

    def outstanding(self) -> int:
        return int(self._db.value("SELECT count(*) FROM leases"))

    def renew(self, terms: Terms, identities: list[int]) -> None:
        """Extends the leases that this worker is at work on. One that it lost track of runs out."""
        db = self._db
        expires, listed = db.now() + terms.lease_time, db.listed(identities)
        hosts = db.rows(
            f"UPDATE leases SET expires = ? WHERE worker = ? AND id {db.among} RETURNING host",
            *(expires, terms.worker, listed),
        )
        sql = "UPDATE hosts SET next_at = ? WHERE id = ? AND holder = ?"
        db.many(sql, [(expires, host, terms.worker) for (host,) in sorted(set(hosts))])

    def recall(self, delay: float, expired_by: float, worker: int | None = None) -> None:
        """Puts back in the queue what has expired by that time, and all that `worker` holds."""
        db = self._db
        for identity, host, holder in db.rows(
            "DELETE FROM leases WHERE expires <= ? OR worker = ? RETURNING id, host, worker",
            *(expired_by, worker or 0),
        ):
            sql = "UPDATE urls SET state = 0 WHERE id = ? AND state = 1 RETURNING host, score"
            self._hosts.raise_best(dict(db.rows(sql, identity)))
            db.run(
                "UPDATE hosts SET holder = NULL, "
                "next_at = ? + CASE WHEN delay > ? THEN delay ELSE ? END "
                "WHERE id = ? AND holder = ?",
                *(db.now(), delay, delay, host, holder),
            )
