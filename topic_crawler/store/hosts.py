"""Hosts: when each may next be asked, and how its pages have turned out."""

from collections.abc import Collection, Iterable, Mapping

from topic_crawler import urls
from topic_crawler.store.database import Database
from topic_crawler.store.records import HOSTS, SITE_LINES, Host, SiteLines


def _domain(host: str) -> int:
    return urls.number(urls.registered_domain(host))


class Hosts:
    def __init__(self, database: Database) -> None:
        self._db = database

    def where(self, condition: str, *values: object) -> list[Host]:
        return [Host(*row) for row in self._db.rows(f"{HOSTS.select} WHERE {condition}", *values)]

    def all(self) -> list[Host]:
        return self.where("true ORDER BY name")

    def leading(self, limit: int) -> list[Host]:
        """The hosts with the best waiting URLs."""
        return self.where("best >= 0 ORDER BY best DESC, id LIMIT ?", limit)

    def richest(self, limit: int) -> list[Host]:
        return self.where("pages > 0 ORDER BY relevant DESC, pages DESC, name LIMIT ?", limit)

    def paused(self) -> list[Host]:
        return self.where("paused IS NOT NULL ORDER BY name")

    def any_proven_is_paused(self) -> bool:
        """Whether a host that has given pages is waiting out a pause, with URLs left."""
        left = "EXISTS (SELECT 1 FROM urls WHERE state = 0 AND host = hosts.id)"
        return bool(self.where(f"best >= 0 AND pages > 0 AND {left} LIMIT 1"))

    def full(self, identities: Collection[int], limit: int) -> set[int]:
        found = self.where(
            f"id {self._db.among} AND pages >= ?", self._db.listed(identities), limit
        )
        return {host.id for host in found}

    def next_ready(self, floor: float) -> float | None:
        """The earliest time at which a host may be asked for a URL that scores at least `floor`."""
        sql = "SELECT min(next_at) FROM hosts WHERE best >= 0 AND best >= ?"
        ready: float | None = self._db.value(sql, floor)
        return ready

    def add(self, names: Mapping[int, str]) -> None:
        sql = "INSERT INTO hosts (id, name, domain) VALUES (?, ?, ?) ON CONFLICT DO NOTHING"
        self._db.many(sql, [(host, name, _domain(name)) for host, name in names.items()])

    def name_domains(self) -> None:
        """For hosts from before the store had that column."""
        rows = [(_domain(host.name), host.id) for host in self.where("domain = 0")]
        self._db.many("UPDATE hosts SET domain = ? WHERE id = ?", rows)

    def raise_best(self, scores: Mapping[int, float]) -> None:
        # On PostgreSQL the row is written even if unchanged: its lock keeps a lease, which cannot
        # yet see the new URLs, from lowering `best` beneath them.
        unless = "" if self._db.shared else " AND best < ?"
        self._db.many(
            f"UPDATE hosts SET best = CASE WHEN best < ? THEN ? ELSE best END WHERE id = ?{unless}",
            [(s, s, host, s)[: 4 if unless else 3] for host, s in sorted(scores.items())],
        )

    def save(self, hosts: Iterable[Host]) -> None:
        """Writes all but `best`, which leasing maintains."""
        self._db.many(
            "UPDATE hosts SET next_at = ?, holder = ?, delay = ?, failures = ?, paused = ?, "
            "pages = ?, relevant = ?, listings = ?, unread = ? WHERE id = ?",
            [(*HOSTS.values(host)[3:-1], host.id) for host in hosts],
        )

    def locked(self, identities: Iterable[int]) -> list[Host]:
        """Hosts that no lease can change until this transaction ends."""
        lock = "FOR UPDATE" if self._db.shared else ""
        return self.where(f"id {self._db.among} ORDER BY id {lock}", self._db.listed(identities))

    def lines(self, identities: Collection[int]) -> dict[int, SiteLines]:
        sql = f"{SITE_LINES.select} WHERE host {self._db.among}"
        rows = self._db.rows(sql, self._db.listed(identities)) if identities else []
        return {host: SiteLines(host) for host in identities} | {r[0]: SiteLines(*r) for r in rows}

    def save_lines(self, lines: Iterable[SiteLines]) -> None:
        self._db.many(SITE_LINES.upsert, list(map(SITE_LINES.values, lines)))

    def recount(self) -> None:
        """Brings each host's count of on-topic pages up to date after pages were judged again."""
        counts = self._db.rows("SELECT sum(relevant), host FROM pages GROUP BY host")
        self._db.many(
            "UPDATE hosts SET relevant = ? WHERE id = ?", [(int(n), h) for n, h in counts]
        )

    def unpause(self, but: str = "") -> int:
        """Lets paused hosts be asked again, except those paused for the given reason."""
        return self._db.run(
            "UPDATE hosts SET paused = NULL, failures = 0, next_at = 0 WHERE paused <> ?", but
        )
