"""Named counters, settings and others' models, and the user's examples and marks."""

import json
from collections import Counter
from collections.abc import Mapping
from typing import Any

from topic_crawler.store.database import Database


class Metadata:
    def __init__(self, database: Database) -> None:
        self._db = database

    def counters(self) -> Counter[str]:
        return Counter(dict(self._db.rows("SELECT name, value FROM counters")))

    def count(self, changes: Mapping[str, int]) -> None:
        self._db.many(
            "INSERT INTO counters VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = counters.value + excluded.value",
            [(name, change) for name, change in changes.items() if change],
        )

    def next(self, name: str, amount: int = 1) -> int:
        """Adds to a counter, and returns its new value."""
        return int(
            self._db.value(
                "INSERT INTO counters VALUES (?, ?) ON CONFLICT (name) "
                "DO UPDATE SET value = counters.value + excluded.value RETURNING value",
                name,
                amount,
            )
        )

    def blob(self, name: str) -> bytes | None:
        found: bytes | None = self._db.value("SELECT value FROM blobs WHERE name = ?", name)
        return found

    def robots(self, origin: str) -> tuple[float, str, bytes] | None:
        """How many seconds ago the origin's robots.txt was fetched, from where, and its body."""
        if (packed := self.blob(f"robots {origin}")) is None:
            return None
        at, url, body = packed.split(b"\n", 2)
        return self._db.now() - float(at), url.decode(), body

    def put_robots(self, origin: str, url: str, body: bytes) -> None:
        self.put_blob(f"robots {origin}", f"{self._db.now()}\n{url}\n".encode() + body)

    def put_blob(self, name: str, value: bytes) -> None:
        self._db.run(
            "INSERT INTO blobs VALUES (?, ?) "
            "ON CONFLICT (name) DO UPDATE SET value = excluded.value",
            name,
            value,
        )

    def get(self, name: str) -> Any:
        return json.loads(self.blob(name) or b"null")

    def put(self, name: str, value: Any) -> None:
        self.put_blob(name, json.dumps(value).encode())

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

    def marks(self) -> dict[int, bool]:
        rows = self._db.rows("SELECT number, positive FROM marks ORDER BY number")
        return {number: bool(positive) for number, positive in rows}
