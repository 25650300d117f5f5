"""Hosts: when each may next be asked, and how its pages have turned out."""

from collections.abc import Collection, Iterable, Mapping
from operator import attrgetter

from topic_crawler import urls
from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database
from topic_crawler.store.records import HOSTS, SITES, Host

# What only the worker that has a host's leases may change
_SAVED = "next_at holder delay failures paused pages listings unread secrets".split()
_YEAR = 365 * 86400
# A seed that redirects has handed its place to another.
_SEED_HOSTS = f"""
    SELECT host FROM urls
    WHERE kind > 0 AND kind = 1 AND coalesce(reason, '') <> '{Reason.REDIRECT}'"""


def _domain(host: str) -> int:
    return urls.number(urls.registered_domain(host))


class Hosts:
    """The table of hosts."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def where(self, condition: str, *values: object) -> list[Host]:
        return [Host(*row) for row in self._db.rows(f"{HOSTS.select} WHERE {condition}", *values)]

    def all(self) -> list[Host]:
        return self.where("true ORDER BY name")

    def known(self, identities: Collection[int]) -> list[Host]:
        return self.where(f"id {self._db.among}", self._db.listed(identities)) if identities else []

    def leading(self, limit: int) -> list[Host]:
        """The hosts with the best waiting URLs."""
        return self.where("best >= 0 ORDER BY best DESC, id LIMIT ?", limit)

    def promising(self, pages: int, limit: int) -> list[Host]:
        """Those with an on-topic page among fewer than so many, and with more URLs waiting."""
        condition = "best >= 0 AND relevant > 0 AND pages < ? ORDER BY best DESC, id LIMIT ?"
        return self.where(condition, pages, limit)

    def of_seeds(self) -> list[Host]:
        return self.where(f"id IN ({_SEED_HOSTS}) ORDER BY name")

    def in_seed_domains(self) -> list[Host]:
        return self.where(f"domain IN (SELECT domain FROM hosts WHERE id IN ({_SEED_HOSTS}))")

    def richest(self, limit: int) -> list[Host]:
        return self.where("pages > 0 ORDER BY relevant DESC, pages DESC, name LIMIT ?", limit)

    def paused(self) -> list[Host]:
        return self.where("paused IS NOT NULL ORDER BY name")

    def any_proven_is_paused(self) -> bool:
        """Whether a host that has given pages is waiting out a pause, with URLs left."""
        left = "EXISTS (SELECT 1 FROM urls WHERE state = 0 AND host = hosts.id)"
        return bool(self.where(f"best >= 0 AND pages > 0 AND {left} LIMIT 1"))

    def full_with_urls(self, limit: int) -> list[Host]:
        """Those that have reached a limit on pages, and have more than revisits waiting."""
        left = "EXISTS (SELECT 1 FROM urls WHERE state = 0 AND host = hosts.id AND tier < 8)"
        return self.where(f"best >= 0 AND pages >= ? AND {left}", limit) if limit else []

    def names_with_pages(self) -> set[str]:
        return {name for (name,) in self._db.rows("SELECT name FROM hosts WHERE pages > 0")}

    def with_secrets(self) -> list[Host]:
        return self.where("secrets <> '' ORDER BY name")

    def forget_secrets(self) -> None:
        self._db.run("UPDATE hosts SET secrets = '' WHERE secrets <> ''")

    def pause_until_next_run(self, hosts: Iterable[Host], reason: str) -> None:
        rows = [(host.id, str(reason), self._db.now() + _YEAR) for host in hosts]
        sets = "paused = :paused, next_at = :next_at"
        self._db.update("hosts", ("id", "paused", "next_at"), rows, sets, "id = :id")

    def next_ready(self, floor: float) -> float | None:
        """The earliest time at which a host may be asked for a URL that scores at least `floor`."""
        sql = "SELECT min(next_at) FROM hosts WHERE best >= 0 AND best >= ?"
        ready: float | None = self._db.value(sql, floor)
        return ready

    def add(self, names: Mapping[int, str]) -> None:
        rows = [(host, name, _domain(name)) for host, name in names.items()]
        self._db.insert("hosts", ("id", "name", "domain"), rows, "ON CONFLICT DO NOTHING")

    def name_domains(self) -> None:
        """For hosts from before the store had that column."""
        rows = [(host.id, _domain(host.name)) for host in self.where("domain = 0")]
        self._db.update("hosts", ("id", "domain"), rows, "domain = :domain", "id = :id")

    def raise_best(self, scores: Mapping[int, float]) -> None:
        """Only in turn: a lease cannot yet see the new URLs, and may be lowering `best`."""
        rows = list(scores.items())
        self._db.update("hosts", ("id", "best"), rows, "best = :best", "id = :id AND best < :best")

    def save(self, hosts: Iterable[Host]) -> None:
        rows = list(map(attrgetter("id", *_SAVED), hosts))
        sets = ", ".join(f"{column} = :{column}" for column in _SAVED)
        self._db.update("hosts", ("id", *_SAVED), rows, sets, "id = :id")

    def templates(self, identities: Collection[int]) -> dict[int, bytes]:
        sql = f"{SITES.select} WHERE host {self._db.among}"
        rows = self._db.rows(sql, self._db.listed(identities)) if identities else []
        return dict.fromkeys(identities, b"") | dict(rows)

    def largest(self, limit: int) -> list[Host]:
        return self.where("pages > 0 ORDER BY pages DESC, name LIMIT ?", limit)

    def count_relevant(self, changes: Mapping[int, int]) -> None:
        rows = [(host, change) for host, change in changes.items() if change]
        self._db.update(
            "hosts", ("id", "relevant"), rows, "relevant = relevant + :relevant", "id = :id"
        )

    def unpause(self, but: str = "") -> int:
        """Lets paused hosts be asked again, except those paused for the given reason."""
        return self._db.run(
            "UPDATE hosts SET paused = NULL, failures = 0, next_at = 0 WHERE paused <> ?", but
        )
