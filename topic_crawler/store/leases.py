"""Handing out URLs: the best among the hosts that are ready, within the budget.

The database itself chooses, so that leasing takes one round trip and all workers draw on one order
of priority. A host belongs to one worker for as long as any of its URLs is leased.
"""

import itertools
from collections import Counter
from collections.abc import Collection, Iterable, Mapping
from dataclasses import dataclass
from functools import cache

from topic_crawler.store.database import LOWEST_ID, Database, Row
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.records import URLS, Tier, UrlRecord

_SPARE_HOSTS = 4
_LEASES = f"leases WHERE leases.id >= {LOWEST_ID}"  # all of them, by their index
_THIS_ROUND = f"{_LEASES} AND worker = :worker AND round = :round"
# Until a host has answered, its robots.txt may yet ask for a delay.
_ONE_AT_A_TIME = "(:delay > 0 OR delay > 0 OR failures > 0 OR pages = 0)"
_BEST = "coalesce((SELECT max(score) FROM urls WHERE state = 0 AND host = hosts.id), -1)"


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


@cache
def _choosing(db: type[Database], is_polite: bool, limits_hosts: bool) -> tuple[str, str]:
    """Two statements: one corrects the leading hosts' `best`, and one inserts the leases."""
    free = int(Tier.FREE)
    domain = "(SELECT domain FROM hosts WHERE hosts.id = leases.host)"
    held = f"held AS MATERIALIZED (SELECT host, worker, charged, {domain} AS domain FROM {_LEASES})"
    is_ready = "best >= 0 AND best >= :floor AND next_at <= :now"
    is_ready += " AND id NOT IN (SELECT host FROM held WHERE worker <> :worker)"
    host_has_room, domain_has_room = "place <= room", "true"
    if is_polite:
        full = "SELECT domain FROM held GROUP BY domain HAVING count(*) >= :per_domain"
        is_ready += f" AND domain NOT IN ({full})"
        leased = "(SELECT count(*) FROM held WHERE held.domain = by_host.domain)"
        domain_has_room = f"place + {leased} <= :per_domain"
    if limits_hosts:
        is_ready += f" AND (best >= {free} OR pages < :max_host_pages)"
        leased = "(SELECT count(*) FROM held WHERE held.host = offers.host AND charged = 1)"
        host_has_room += f" AND (tier = {free} OR pages + place + {leased} <= :max_host_pages)"
    leading = f"FROM hosts WHERE {is_ready} ORDER BY best DESC, id LIMIT :hosts"
    order = "ORDER BY score DESC, found"
    firsts = f"""
        SELECT id FROM urls WHERE state = 0 AND host = ready.id AND score >= (SELECT * FROM worst)
        {order} LIMIT :depth"""
    chosen = f"""
        SELECT id FROM ranked WHERE place <= :count
        AND (tier = {free} OR :max_pages = 0 OR place + (SELECT * FROM spent) <= :max_pages)"""
    correct = f"""
        WITH {held} UPDATE hosts SET best = {_BEST}
        WHERE id {db.one_of.format(f"SELECT id {leading}")} AND best <> {_BEST}"""
    insert = f"""
        WITH {held},
        ready AS MATERIALIZED (
            SELECT id, domain, pages, best, CASE WHEN {_ONE_AT_A_TIME} THEN 1 ELSE :per_host END
                - (SELECT count(*) FROM {db.values_of.format(":busy")} WHERE value = hosts.id)
                AS room
            {leading}),
        worst AS MATERIALIZED (SELECT coalesce(
            (SELECT best FROM ready WHERE room > 0 ORDER BY best DESC LIMIT 1 OFFSET :count),
            :floor)),
        offers AS (
            SELECT urls.id, host, domain, pages, room, score, found, tier,
                row_number() OVER (PARTITION BY host {order}) AS place
            FROM ready CROSS JOIN urls WHERE room > 0 AND urls.id {db.one_of.format(firsts)}),
        by_host AS (
            SELECT id, host, domain, score, found, tier,
                row_number() OVER (PARTITION BY domain {order}) AS place
            FROM offers WHERE {host_has_room}),
        ranked AS (
            SELECT id, tier, row_number() OVER (ORDER BY score DESC, host, found) AS place
            FROM by_host WHERE {domain_has_room}),
        spent AS (SELECT coalesce((SELECT value FROM counters WHERE name = 'pages'), 0)
            + (SELECT count(*) FROM held WHERE charged = 1))
        INSERT INTO leases (id, host, worker, expires, charged, round)
        SELECT id, host, :worker, :expires, CASE WHEN tier = {free} THEN 0 ELSE 1 END, :round
        FROM urls WHERE id {db.one_of.format(chosen)} {db.skip_locked}"""
    return correct, insert


class Leases:
    """Takes, renews and recalls leases on URLs."""

    def __init__(self, database: Database, hosts: Hosts) -> None:
        self._db, self._hosts = database, hosts
        self._rounds = itertools.count(1)

    def take(
        self, policy: LeasePolicy, count: int, floor: float, busy: Counter[int]
    ) -> list[tuple[UrlRecord, bytes]]:
        """Leases up to `count` URLs that score at least `floor`, each with its host's templates.

        `busy` counts this worker's downloads by host. A host with a delay is held until its one
        URL is settled. Nothing here waits for a row, so leasing cannot deadlock with a commit.
        """
        db, now = self._db, self._db.now()
        values = vars(policy) | {
            "count": count,
            "floor": float(floor),
            "busy": db.listed(busy.elements()),
            "hosts": count + len(busy) + _SPARE_HOSTS,
            "depth": 1 if policy.delay else min(count, policy.per_host),
            "now": now,
            "expires": now + policy.lease_time,
            "round": next(self._rounds),
        }
        hosts, urls = (
            db.one_of.format(f"SELECT {column} FROM {_THIS_ROUND}") for column in ("host", "id")
        )
        hold = f"UPDATE hosts SET next_at = :expires, holder = :worker WHERE id {hosts}"
        site = "(SELECT templates FROM sites WHERE sites.host = urls.host)"
        mark = f"UPDATE urls SET state = 1 WHERE id {urls}"
        rows: list[Row] = []
        with db.transaction(deferred=True):
            db.begin(exclusive=False)
            db.take_turn()
            for sql in _choosing(type(db), bool(policy.delay), bool(policy.max_host_pages)):
                db.later(sql, values)
            db.later(f"{hold} AND {_ONE_AT_A_TIME}", values)
            db.later(
                f"{mark} RETURNING {', '.join(URLS.columns)}, {site}", values, then=rows.extend
            )
        taken = [(UrlRecord(*row[:-1]), row[-1] or b"") for row in rows]
        return sorted(taken, key=lambda pair: (-pair[0].score, pair[0].found))

    def take_these(self, policy: LeasePolicy, records: Iterable[UrlRecord]) -> None:
        """For URLs that a batch has marked as leased, whatever their hosts and the budget."""
        expires = self._db.now() + policy.lease_time
        rows = [(record.id, record.host, policy.worker, expires, 0) for record in records]
        columns = "id", "host", "worker", "expires", "charged"
        self._db.delete("leases", "id", [row[0] for row in rows])  # those of a killed import
        self._db.insert("leases", columns, rows)

    def announce(self, worker: int, sketches: Mapping[int, bytes | None]) -> None:
        """Draws a number for each of these leases' pages, and shows other workers its sketch.

        So of two copies that are committed at one moment, the later always learns of the earlier.
        """
        db = self._db
        if not db.shared or not sketches:
            return
        rows = [
            (url_id, place, sketch) for place, (url_id, sketch) in enumerate(sketches.items(), 1)
        ]
        drawn = f"(SELECT value FROM counters WHERE name = 'numbers') - {len(rows)}"
        with db.transaction(deferred=True):
            db.begin(exclusive=False)
            db.later("UPDATE counters SET value = value + ? WHERE name = 'numbers'", len(rows))
            db.update(
                table="leases",
                columns=("id", "number", "sketch"),
                rows=rows,
                sets=f"number = {drawn} + :number, sketch = :sketch",
                where=f"id = :id AND worker = {worker} AND number IS NULL",
            )

    def borrow(self, policy: LeasePolicy, hosts: Iterable[int]) -> tuple[int, bool] | None:
        """One of these hosts that this worker may ask now, and whether to `give_back` after it."""
        db, now = self._db, self._db.now()
        among = f"id {db.among} AND (next_at <= ? OR holder = ?)"
        free = f"SELECT id FROM hosts WHERE {among} ORDER BY holder IS NULL DESC LIMIT 1"
        found: list[Row] = []
        with db.transaction(deferred=True):
            db.begin(exclusive=False)
            db.take_turn()
            values = db.listed(hosts), now, policy.worker
            db.later(
                f"SELECT id, holder IS NULL FROM hosts WHERE id = ({free})",
                *values,
                then=found.extend,
            )
            hold = (
                f"UPDATE hosts SET next_at = ?, holder = ? WHERE id = ({free}) AND holder IS NULL"
            )
            db.later(hold, now + policy.lease_time, policy.worker, *values)
        return (found[0][0], bool(found[0][1])) if found else None

    def give_back(self, policy: LeasePolicy, host: int) -> None:
        self._rest(policy.delay, [(host, policy.worker)])

    def _rest(self, delay: float, held: list[Row]) -> None:
        """Frees hosts from these holders, as if each had just been asked."""
        longer = f"CASE WHEN delay > {delay} THEN delay ELSE {delay} END"
        self._db.update(
            table="hosts",
            columns=("id", "holder", "next_at"),
            rows=[(host, holder, self._db.now()) for host, holder in held],
            sets=f"holder = NULL, next_at = :next_at + {longer}",
            where="id = :id AND holder = :holder",
        )

    def outstanding(self) -> int:
        return int(self._db.value(f"SELECT count(*) FROM {_LEASES}"))

    def scores(self) -> list[tuple[int, float]]:
        """The host and the score of each URL that any worker has leased."""
        score = "(SELECT score FROM urls WHERE urls.id = leases.id)"
        return self._db.rows(f"SELECT host, {score} FROM {_LEASES}")

    def any_has_expired(self) -> bool:
        return bool(self._db.rows(f"SELECT 1 FROM {_LEASES} AND expires <= ?", self._db.now()))

    def renew(self, policy: LeasePolicy, identities: list[int]) -> None:
        """Extends the leases that this worker is at work on. One that it lost track of runs out."""
        db, is_mine = self._db, f"worker = ? AND id {self._db.among}"
        values = db.now() + policy.lease_time, policy.worker, db.listed(identities)
        db.take_turn()
        db.later(f"UPDATE leases SET expires = ? WHERE {is_mine}", *values)
        hosts = db.one_of.format(f"SELECT host FROM leases WHERE {is_mine}")
        sql = f"UPDATE hosts SET next_at = ? WHERE id {hosts} AND holder = ?"
        db.later(sql, *values, policy.worker)

    def recall(self, delay: float, expired_by: float, worker: int | None = None) -> None:
        """Puts back in the queue what has expired by that time, and all that `worker` holds.

        It needs an exclusive transaction.
        """
        db = self._db
        sql = "DELETE FROM leases WHERE expires <= ? OR worker = ? RETURNING id, host, worker"
        if not (ended := db.rows(sql, expired_by, worker or 0)):
            return
        sql = f"UPDATE urls SET state = 0 WHERE id {db.among} AND state = 1 RETURNING host, score"
        self._hosts.raise_best(dict(sorted(db.rows(sql, db.listed(row[0] for row in ended)))))
        self._rest(delay, [row[1:] for row in ended])


class Claims:
    """A claim lasts as long as a lease. A store with one worker needs none."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def take(self, policy: LeasePolicy, numbers: Collection[int]) -> set[int]:
        """Returns those of these pages that no other worker has claimed."""
        db, now = self._db, self._db.now()
        if not db.shared or not numbers:
            return set(numbers)
        rows = [(number, policy.worker, now + policy.lease_time) for number in numbers]
        taken: list[Row] = []
        with db.transaction(deferred=True):
            db.begin(exclusive=False)
            db.take_turn()
            db.later("DELETE FROM claims WHERE expires < ?", now)
            db.insert("claims", ("number", "worker", "expires"), rows, "ON CONFLICT DO NOTHING")
            sql = f"SELECT number FROM claims WHERE worker = ? AND number {db.among}"
            db.later(sql, policy.worker, db.listed(numbers), then=taken.extend)
        return {number for (number,) in taken}

    def release(self, worker: int) -> None:
        self._db.run("DELETE FROM claims WHERE worker = ?", worker)
