"""Handing out URLs: the best among the hosts that are ready, within the budget."""

from collections import Counter
from collections.abc import Iterable
from dataclasses import dataclass

from topic_crawler.reasons import State
from topic_crawler.store.database import Database, Lock
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.records import URLS, Host, Tier, UrlRecord

_ONE_AT_A_TIME = 1


@dataclass(frozen=True)
class LeasePolicy:
    """Who leases, for how long, and within which limits."""

    worker: int
    lease_time: float
    delay: float
    max_pages: int  # 0 for no limit
    max_host_pages: int
    per_host: int  # requests at once, when there is no delay
    per_domain: int  # leases at once in a registered domain, when there is a delay


class Leases:
    def __init__(self, database: Database, hosts: Hosts) -> None:
        self._db, self._hosts = database, hosts

    def take(
        self, policy: LeasePolicy, count: int, floor: float, busy: Counter[int]
    ) -> list[UrlRecord]:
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
            budget = policy.max_pages - used if policy.max_pages else count
            floor = floor if budget > 0 else max(floor, Tier.FREE)
            offers, held = self._offers(policy, count, float(floor), busy, now)
            taken = [e for place, e in enumerate(offers) if place < budget or e.tier == Tier.FREE]
            expires = now + policy.lease_time
            for record in taken:
                record.state = int(State.LEASED)
            db.many("UPDATE urls SET state = 1 WHERE id = ?", [(record.id,) for record in taken])
            db.many(
                "INSERT INTO leases VALUES (?, ?, ?, ?, ?)",
                [(e.id, e.host, policy.worker, expires, int(e.tier != Tier.FREE)) for e in taken],
            )
            db.many(
                "UPDATE hosts SET next_at = ?, holder = ? WHERE id = ?",
                [(expires, policy.worker, record.host) for record in taken if record.host in held],
            )
        return taken

    def _ready_hosts(self, policy: LeasePolicy, most: int, floor: float, now: float) -> list[Host]:
        """The best first, and only as many of a domain as it has room for."""
        db, leased, found = self._db, Counter[int](), dict[int, Host]()
        if policy.delay:
            sql = "SELECT domain FROM leases JOIN hosts ON hosts.id = leases.host"
            leased.update(domain for (domain,) in db.rows(sql))
        while True:
            full = [domain for domain, count in leased.items() if count >= policy.per_domain]
            hosts = self._hosts.where(
                f"best >= 0 AND best >= ? AND next_at <= ? AND NOT (domain {db.among}) "
                f"ORDER BY best DESC, id LIMIT ? {db.skip_locked}",
                *(floor, now, db.listed(full), most),
            )
            before = len(found)
            for host in hosts:
                if host.id not in found and leased[host.domain] < policy.per_domain:
                    found[host.id] = host
                    leased[host.domain] += bool(policy.delay)
            if len(hosts) < most or len(found) >= most or len(found) == before:
                return list(found.values())

    def _offers(
        self, policy: LeasePolicy, count: int, floor: float, busy: Counter[int], now: float
    ) -> tuple[list[UrlRecord], set[int]]:
        db = self._db
        offers: list[UrlRecord] = []
        held = set()
        for host in self._ready_hosts(policy, count + len(busy) + 4, floor, now):
            if len(offers) == count and host.best <= offers[-1].score:
                break
            room = min(count, policy.per_host - busy[host.id])
            # Until a host has answered, its robots.txt may yet ask for a delay.
            if policy.delay or host.delay or host.failures or not host.pages:
                room = _ONE_AT_A_TIME - busy[host.id]
                held.add(host.id)
            if policy.max_host_pages and host.best < Tier.FREE:
                room = min(room, policy.max_host_pages - self._pages_and_leases(host.id))
            if room <= 0:
                continue
            rows = db.rows(
                f"{URLS.select} WHERE state = 0 AND host = ? "
                f"ORDER BY score DESC, found LIMIT ? {db.skip_locked}",
                *(host.id, room),
            )
            records = [UrlRecord(*row) for row in rows]
            if (best := records[0].score if records else -1.0) != host.best:
                db.run("UPDATE hosts SET best = ? WHERE id = ?", best, host.id)
            offers += [record for record in records if record.score >= floor]
            offers = sorted(offers, key=lambda record: (-record.score, record.found))[:count]
        return offers, held

    def _pages_and_leases(self, host: int) -> int:
        return int(
            self._db.value(
                "SELECT pages + (SELECT count(*) FROM leases WHERE host = ? AND charged = 1) "
                "FROM hosts WHERE id = ?",
                *(host, host),
            )
        )

    def end(self, identities: Iterable[int], worker: int) -> set[int]:
        """Ends leases. Those that it leaves out had expired, and are no longer this worker's."""
        sql = f"DELETE FROM leases WHERE worker = ? AND id {self._db.among} RETURNING id"
        return {row[0] for row in self._db.rows(sql, worker, self._db.listed(identities))}

    def outstanding(self) -> int:
        return int(self._db.value("SELECT count(*) FROM leases"))

    def renew(self, policy: LeasePolicy, identities: list[int]) -> None:
        """Extends the leases that this worker is at work on. One that it lost track of runs out."""
        db = self._db
        expires, listed = db.now() + policy.lease_time, db.listed(identities)
        hosts = db.rows(
            f"UPDATE leases SET expires = ? WHERE worker = ? AND id {db.among} RETURNING host",
            *(expires, policy.worker, listed),
        )
        sql = "UPDATE hosts SET next_at = ? WHERE id = ? AND holder = ?"
        db.many(sql, [(expires, host, policy.worker) for (host,) in sorted(set(hosts))])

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
