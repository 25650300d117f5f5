"""The collection's history: when each page entered it, was edited, and left it."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import StrEnum
from typing import NamedTuple

from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database
from topic_crawler.store.pages import REVISION, standing
from topic_crawler.store.records import PageRow

_COLUMNS = "number", "revision", "at", "what", "detail"


class Happened(StrEnum):
    """The kinds of event."""

    ENTERED = "entered"
    EDITED = "edited"
    LEFT = "left"
    RETURNED = "returned"  # after a mark had made it leave


@dataclass(frozen=True)
class Edit:
    """The lines that a page has lost and gained, and its facts that have changed."""

    removed: list[str] = field(default_factory=list)
    added: list[str] = field(default_factory=list)
    facts: list[list[str]] = field(default_factory=list)  # each label, old value and new value


class Event(NamedTuple):
    """A row of the history. `detail` is an edit's JSON."""

    revision: int
    at: float
    what: str
    detail: str

    def edit(self) -> Edit:
        return Edit(**json.loads(self.detail or "{}"))


def without_returns(events: Iterable[Event]) -> list[Event]:
    """A page's history, as if the marks that were taken back had never been made."""
    news: list[Event] = []
    for event in events:
        if event.what == Happened.RETURNED:
            del news[max(n for n, earlier in enumerate(news) if earlier.what == Happened.LEFT)]
        else:
            news.append(event)
    return news


class Events:
    """They are written in the same transaction as their pages, so none is lost in a crash."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def record(
        self, rows: Iterable[PageRow], edits: Mapping[int, Edit], returned: Mapping[int, float]
    ) -> None:
        """For pages that are about to be saved. It brings their `news_at` up to date.

        The pages that have `returned` get back the time at which they were last news.
        """
        now, events = self._db.now(), []
        for row in rows:
            is_kept, was_kept = standing(row) == Reason.ON_TOPIC, row.news_at is not None
            if edit := edits.get(row.number):
                detail = json.dumps(asdict(edit), ensure_ascii=False)
                events.append((row.number, 0, now, str(Happened.EDITED), detail))
            if is_kept != was_kept:
                entered = Happened.RETURNED if row.number in returned else Happened.ENTERED
                what = entered if is_kept else Happened.LEFT
                events.append((row.number, 0, now, str(what), ""))
            if edit or is_kept != was_kept:
                row.news_at = returned.get(row.number, now) if is_kept else None
        self._db.insert("events", _COLUMNS, events, computed={"revision": REVISION})

    def pages_since(self, time: float) -> list[int]:
        sql = "SELECT number FROM events WHERE at >= ? GROUP BY number ORDER BY max(at), number"
        return [number for (number,) in self._db.rows(sql, time)]

    def pages_after(self, revision: int) -> list[int]:
        """Those of which anything at all has been saved since."""
        sql = "SELECT number FROM pages WHERE rescored > ? ORDER BY number"
        return [number for (number,) in self._db.rows(sql, revision)]

    def latest_pages(self, limit: int, among: Collection[int] | None) -> list[int]:
        """The kept pages that last entered or were edited."""
        narrowed = "" if among is None else f"AND number {self._db.among}"
        sql = (
            f"SELECT number FROM pages WHERE news_at IS NOT NULL {narrowed} "
            "ORDER BY news_at DESC, number DESC LIMIT ?"
        )
        values = () if among is None else (self._db.listed(among),)
        return [number for (number,) in self._db.rows(sql, *values, limit)]

    def last_news(self, number: int) -> float | None:
        """When a page that has left the collection last entered it or was edited."""
        events = without_returns(self.of_pages([number])[number])
        news = [event.at for event in events if event.what != Happened.LEFT]
        return news[-1] if any(event.what == Happened.LEFT for event in events) else None

    def of_pages(self, numbers: Collection[int]) -> dict[int, list[Event]]:
        """Each page's, the oldest first."""
        sql = f"SELECT {', '.join(_COLUMNS)} FROM events WHERE number {self._db.among}"
        found: dict[int, list[Event]] = {number: [] for number in numbers}
        for number, *event in self._db.rows(f"{sql} ORDER BY revision", self._db.listed(numbers)):
            found[number].append(Event(*event))
        return found
