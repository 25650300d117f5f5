"""Named counters, settings and others' models, and the user's examples and marks."""

import json
from collections.abc import Iterable, Mapping
from typing import Any

from topic_crawler.store import counters
from topic_crawler.store.counters import Counters
from topic_crawler.store.database import Database, Row

RobotsCopy = tuple[float, str, bytes]  # its age in seconds, the URL that it came from, its body
_COLUMNS = "name", "value"
_REPLACE = "ON CONFLICT (name) DO UPDATE SET value = excluded.value"


class Metadata:
    """The small tables, which hold no URL or page."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def counters(self) -> Counters:
        return Counters(**counters.by_name(self._db.rows(counters.SELECT)))

    def count(self, changes: Mapping[str, int]) -> None:
        rows = [(name, change) for name, change in changes.items() if change]
        self._db.insert("counters", _COLUMNS, rows, f"{_REPLACE} + counters.value")

    def set_counters(self, values: Mapping[str, int]) -> None:
        self._db.insert("counters", _COLUMNS, list(values.items()), _REPLACE)

    def blob(self, name: str) -> bytes | None:
        found: bytes | None = self._db.value("SELECT value FROM blobs WHERE name = ?", name)
        return found

    def robots(self, origins: Iterable[str]) -> dict[str, RobotsCopy]:
        """For each origin whose robots.txt a worker has left here."""
        copies = {}

        def keep(rows: list[Row]) -> None:
            for name, packed in rows:
                at, url, body = packed.split(b"\n", 2)
                copies[name.partition(" ")[2]] = self._db.now() - float(at), url.decode(), body

        with self._db.together():
            for origin in origins:
                sql = "SELECT name, value FROM blobs WHERE name = ?"
                self._db.later(sql, f"robots {origin}", then=keep)
        return copies

    def robots_blob(self, origin: str, url: str, body: bytes) -> dict[str, bytes]:
        return {f"robots {origin}": f"{self._db.now()}\n{url}\n".encode() + body}

    def put_blobs(self, blobs: Mapping[str, bytes]) -> None:
        self._db.insert("blobs", _COLUMNS, list(blobs.items()), _REPLACE)

    def get(self, name: str) -> Any:
        return json.loads(self.blob(name) or b"null")

    def put(self, name: str, value: Any) -> None:
        self.put_blobs({name: json.dumps(value).encode()})

    def add_example(self, identity: int, positive: bool, words: Mapping[str, Any]) -> None:
        self._db.run(
            "INSERT INTO examples VALUES (?, ?, ?) ON CONFLICT DO NOTHING",
            identity,
            int(positive),
            json.dumps(words),
        )

    def examples(self, positive: bool) -> list[Any]:
        sql = "SELECT words FROM examples WHERE positive = ? ORDER BY id"
        return [json.loads(words) for (words,) in self._db.rows(sql, int(positive))]

    def mark(self, number: int, positive: bool | None) -> None:
        """Records the user's verdict on a page; None takes it back."""
        self._db.run("DELETE FROM marks WHERE number = ?", number)
        if positive is not None:
            self._db.run("INSERT INTO marks VALUES (?, ?)", number, int(positive))

    def forget_marks(self) -> None:
        self._db.run("DELETE FROM marks")

    def marks(self) -> dict[int, bool]:
        rows = self._db.rows("SELECT number, positive FROM marks ORDER BY number")
        return {number: bool(positive) for number, positive in rows}
