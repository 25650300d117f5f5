"""The collection's history: when each page entered it, was edited, and left it."""

import json
from collections.abc import Collection, Iterable, Mapping
from dataclasses import asdict, dataclass, field
from enum import Enum, StrEnum
from typing import NamedTuple

from topic_crawler.reasons import Reason
from topic_crawler.store.database import Database
from topic_crawler.store.pages import REVISION, page_state
from topic_crawler.store.records import PageRow

_YOUNG = 3600  # seconds
_COLUMNS = "number", "revision", "at", "what", "detail"


class EventKind(StrEnum):
    """The kinds of event."""

    ENTERED = "entered"
    EDITED = "edited"
    LEFT = "left"
    RETURNED = "returned"  # after a mark had made it leave


class Removals(Enum):
    """Which of the pages that have left count as news, as SQL over each one's events."""

    NONE = "false"
    GONE = f"drop_reason = '{Reason.GONE}'"
    # A young crawl changes its mind about many pages, which were never news to anyone.
    ALL = f"{GONE} OR max(at) - min(at) > {_YOUNG} OR number IN (SELECT number FROM marks)"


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
        if event.what == EventKind.RETURNED:
            del news[max(n for n, earlier in enumerate(news) if earlier.what == EventKind.LEFT)]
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
            is_kept, was_kept = page_state(row) == Reason.ON_TOPIC, row.news_at is not None
            if edit := edits.get(row.number):
                detail = json.dumps(asdict(edit), ensure_ascii=False)
                events.append((row.number, 0, now, str(EventKind.EDITED), detail))
            if is_kept != was_kept:
                entered = EventKind.RETURNED if row.number in returned else EventKind.ENTERED
                what = entered if is_kept else EventKind.LEFT
                events.append((row.number, 0, now, str(what), ""))
            if edit or is_kept != was_kept:
                row.news_at = returned.get(row.number, now) if is_kept else None
        self._db.insert("events", _COLUMNS, events, computed={"revision": REVISION})

    def pages_since(self, time: float) -> list[int]:
        sql = "SELECT number FROM events WHERE at >= ? GROUP BY number ORDER BY max(at), number"
        return [number for (number,) in self._db.rows(sql, time)]

    def pages_after(self, revision: int) -> list[int]:
        """Those of which anything at all has been saved since."""
        sql = "SELECT number FROM pages WHERE field_revision > ? ORDER BY number"
        return [number for (number,) in self._db.rows(sql, revision)]

    def latest_pages(
        self, limit: int, offset: int, among: Collection[int] | None, removals: Removals
    ) -> tuple[list[int], int]:
        """Some of the pages that last entered, were edited or left, and how many there are."""
        narrowed = "" if among is None else f"AND number {self._db.among}"
        news = f"SELECT number, news_at AS at FROM pages WHERE news_at IS NOT NULL {narrowed}"
        if removals != Removals.NONE and among is None:
            news += (
                " UNION ALL SELECT number, max(at) FROM events JOIN pages USING (number) "
                f"WHERE news_at IS NULL AND what <> '{EventKind.EDITED}' "
                f"GROUP BY number, drop_reason HAVING {removals.value}"
            )
        values = () if among is None else (self._db.listed(among),)
        some = f"SELECT number FROM ({news}) news ORDER BY at DESC, number DESC LIMIT ? OFFSET ?"
        ((total,),) = self._db.rows(f"SELECT count(*) FROM ({news}) news", *values)
        return [number for (number,) in self._db.rows(some, *values, limit, offset)], total

    def last_news(self, number: int) -> float | None:
        """When a page that has left the collection last entered it or was edited."""
        events = without_returns(self.of_pages([number])[number])
        news = [event.at for event in events if event.what != EventKind.LEFT]
        return news[-1] if any(event.what == EventKind.LEFT for event in events) else None

    def of_pages(self, numbers: Collection[int]) -> dict[int, list[Event]]:
        """Each page's, the oldest first."""
        sql = f"SELECT {', '.join(_COLUMNS)} FROM events WHERE number {self._db.among}"
        found: dict[int, list[Event]] = {number: [] for number in numbers}
        for number, *event in self._db.rows(f"{sql} ORDER BY revision", self._db.listed(numbers)):
            found[number].append(Event(*event))
        return found
