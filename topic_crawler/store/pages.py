"""Committed pages: their rows, texts, sketches, features and raw responses."""

import zlib
from collections.abc import Collection, Iterable, Iterator
from dataclasses import asdict, dataclass
from datetime import UTC, date, datetime
from typing import Any

from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database
from topic_crawler.store.records import FEATURES, PAGES, Features, PageRow

_BATCH = 500
KEPT = "relevant = 1 AND surplus = 0 AND withheld IS NULL"


@dataclass(frozen=True)
class Page:
    """A crawled page, as the feed, `export` and the Python API give it. Times are ISO 8601."""

    url: str
    title: str
    text: str
    lang: str
    relevance: float
    relevant: bool
    depth: int
    fetched_at: str
    duplicate_of: str | None
    published: str | None
    dewey: str | None
    gone: bool

    def as_dict(self) -> dict[str, Any]:
        return asdict(self)


def timestamp(seconds: float) -> str:
    return datetime.fromtimestamp(seconds, UTC).isoformat(timespec="milliseconds")


def day_of(row: PageRow) -> date:
    """The page's date for filters: when it was published, or else fetched."""
    return date.fromisoformat(row.published or timestamp(row.fetched_at)[:10])


def published_form(row: PageRow, text: str, duplicate_of: str | None) -> Page:
    return Page(
        row.url, row.title, text, row.lang, round(row.relevance, 4), bool(row.relevant), row.depth,
        timestamp(row.fetched_at), duplicate_of, row.published, row.dewey,
        row.withheld == Reason.GONE,
    )  # fmt: skip


def standing(row: PageRow) -> Reason:
    """What has become of a page, as the reason that its URL is done."""
    if row.withheld:
        return Reason(row.withheld)
    if row.surplus:
        return Reason.DUPLICATE
    return Reason.ON_TOPIC if row.relevant else Reason.OFF_TOPIC


class Pages:
    def __init__(self, database: Database) -> None:
        self._db = database

    def where(self, condition: str, *values: object) -> list[PageRow]:
        return [
            PageRow(*row) for row in self._db.rows(f"{PAGES.select} WHERE {condition}", *values)
        ]

    def by_id(self, identity: int) -> PageRow | None:
        return next(iter(self.where("id = ?", identity)), None)

    def by_number(self, numbers: Iterable[int]) -> dict[int, PageRow]:
        rows = self.where(f"number {self._db.among} ORDER BY number", self._db.listed(numbers))
        return {row.number: row for row in rows}

    def batches(self, condition: str = "true", *values: object) -> Iterator[list[PageRow]]:
        """Pages in the order crawled, a few at a time, with no transaction held in between."""
        sql = f"number > ? AND {condition} ORDER BY number LIMIT {_BATCH}"
        number = 0
        while batch := self.where(sql, number, *values):
            number = batch[-1].number
            yield batch

    def last(self) -> int:
        return int(self._db.value("SELECT coalesce(max(number), 0) FROM pages"))

    def count(self, condition: str) -> int:
        return int(self._db.value(f"SELECT count(*) FROM pages WHERE {condition}"))

    def count_by_host(self, condition: str) -> dict[int, int]:
        return dict(
            self._db.rows(f"SELECT host, count(*) FROM pages WHERE {condition} GROUP BY host")
        )

    def urls_after(self, number: int, limit: int) -> list[tuple[int, str]]:
        sql = "SELECT number, url FROM pages WHERE number > ? ORDER BY number LIMIT ?"
        return self._db.rows(sql, number, limit)

    def revised_after(self, revision: int, number: int) -> list[PageRow]:
        order = f"ORDER BY revision, number LIMIT {_BATCH}"
        return self.where(f"(revision, number) > (?, ?) {order}", revision, number)

    def copies(self, cluster: int) -> list[PageRow]:
        """The cluster's pages, other than its best."""
        return self.where("cluster <> number AND cluster = ? ORDER BY number", cluster)

    def clusters(self) -> list[int]:
        sql = "SELECT DISTINCT cluster FROM pages WHERE cluster <> number ORDER BY cluster"
        return [cluster for (cluster,) in self._db.rows(sql)]

    def least_sure(self, threshold: float, limit: int) -> list[PageRow]:
        return self.where(
            "surplus = 0 AND withheld IS NULL AND number NOT IN (SELECT number FROM marks) "
            "ORDER BY abs(relevance - ?), number LIMIT ?",
            *(threshold, limit),
        )

    def harvest_by_step(self, step: int) -> list[tuple[int, int]]:
        """For each `step` pages: the last one's number, and how many were on topic."""
        sql = (
            "SELECT max(number), sum(relevant) FROM pages "
            f"GROUP BY (number - 1) / {step} ORDER BY 1"
        )
        return [(number, int(relevant)) for number, relevant in self._db.rows(sql)]

    def recent_rate(self) -> float:
        """Pages a second, over the latest hundred."""
        rows = self._db.rows("SELECT fetched_at FROM pages ORDER BY number DESC LIMIT 100")
        span = max(rows)[0] - min(rows)[0] if rows else 0
        return (len(rows) - 1) / span if span else 0.0

    def _column(self, table: str, column: str, numbers: Iterable[int]) -> dict[int, Any]:
        sql = f"SELECT number, {column} FROM {table} WHERE number {self._db.among}"
        return dict(self._db.rows(sql, self._db.listed(numbers)))

    def texts(self, numbers: Iterable[int]) -> dict[int, str]:
        return self._column("texts", "text", numbers)

    def links(self, numbers: Iterable[int]) -> dict[int, bytes]:
        return self._column("features", "links", numbers)

    def nodes(self, last: int) -> list[tuple[int, int, int, float]]:
        """Each page's number, its URL's id, the id of the URL that led to it, and its relevance."""
        sql = (
            "SELECT number, id, via, relevance FROM pages JOIN features USING (number) "
            "WHERE number <= ?"
        )
        return self._db.rows(sql, last)

    def sketches(self, numbers: Iterable[int]) -> dict[int, bytes]:
        return self._column("sketches", "sketch", numbers)

    def sketches_after(self, number: int, limit: int) -> list[tuple[int, bytes]]:
        """Only the first page of each cluster has one."""
        sql = "SELECT number, sketch FROM sketches WHERE number > ? ORDER BY number LIMIT ?"
        return self._db.rows(sql, number, limit)

    def features(self, numbers: Iterable[int]) -> dict[int, Features]:
        sql = f"{FEATURES.select} WHERE number {self._db.among}"
        return {row[0]: Features(*row) for row in self._db.rows(sql, self._db.listed(numbers))}

    def has_responses(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM responses LIMIT 1"))

    def response(self, number: int) -> tuple[list[tuple[str, str]], bytes] | None:
        """The headers and the decompressed body, if they were kept."""
        packed = self._db.value("SELECT response FROM responses WHERE number = ?", number)
        if packed is None:
            return None
        head, _, body = (b"\r\n" + zlib.decompress(packed)).partition(b"\r\n\r\n")
        lines = (line.partition(": ") for line in head.decode("latin-1").split("\r\n")[1:])
        return [(name, value) for name, _, value in lines], body

    def publish(self, rows: Collection[PageRow]) -> list[Page]:
        texts = self.texts(row.number for row in rows)
        best = self._column("pages", "url", {row.cluster for row in rows if row.surplus})
        return [
            published_form(row, texts[row.number], best[row.cluster] if row.surplus else None)
            for row in rows
        ]

    def save(self, row: PageRow) -> None:
        self._db.run(PAGES.upsert, *PAGES.values(row))

    def save_features(self, features: Features) -> None:
        self._db.run(FEATURES.upsert, *FEATURES.values(features))

    def _put(self, table: str, column: str, number: int, value: str | bytes | None) -> None:
        if value is None:
            self._db.run(f"DELETE FROM {table} WHERE number = ?", number)
        else:
            update = f"ON CONFLICT (number) DO UPDATE SET {column} = excluded.{column}"
            self._db.run(f"INSERT INTO {table} VALUES (?, ?) {update}", number, value)

    def save_text(self, number: int, text: str) -> None:
        self._put("texts", "text", number, text)

    def save_sketch(self, number: int, sketch: bytes | None) -> None:
        self._put("sketches", "sketch", number, sketch or None)

    def save_response(self, number: int, response: bytes | None) -> None:
        self._put("responses", "response", number, response or None)

    def touch(self, identities: Collection[int], revision: int) -> None:
        sql = f"UPDATE pages SET revision = ? WHERE id {self._db.among}"
        self._db.run(sql, revision, self._db.listed(identities))
