"""The stored pages that have yet to reach the user's code and the feeds."""

import json
from collections.abc import Collection, Mapping
from dataclasses import dataclass

from topic_crawler.ingest.verdicts import doubtful_range
from topic_crawler.page import DETAILS, Page
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import CrawlState, StateTracker
from topic_crawler.store.leases import LeasePolicy
from topic_crawler.store.pages import Part, page_state
from topic_crawler.store.records import Delivered, PageRow, Pending
from topic_crawler.store.store import Store

_BATCH_SIZE = 25
_PASSED_FIELDS = "title", "text", "markdown", *DETAILS


@dataclass(frozen=True, slots=True)
class Offer:
    """A page for the user's code, with its response if that code can read one."""

    number: int
    version: tuple[float, float]
    page: Page
    is_kept: bool
    headers: list[tuple[str, str]]
    body: bytes


@dataclass(frozen=True, slots=True)
class Delivery:
    """What the user's code made of a page."""

    offer: Offer
    fields: str | None = None  # JSON: what it added or rewrote
    dropped: bool = False


class Outbox:
    """Hands out kept pages once their verdicts are firm, since a feed cannot take one back."""

    def __init__(
        self, store: Store, tracker: StateTracker, policy: LeasePolicy, with_responses: bool
    ) -> None:
        self._store, self._tracker, self._policy = store, tracker, policy
        self._with_responses = with_responses
        self.needs_confirmation = False  # whether a feed is appended to
        self._cursor = 0, 0  # the revision and number of the last page looked at

    def rewind(self) -> None:
        self._cursor = 0, 0

    def take(self, at_close: bool, others: Collection[int]) -> list[Offer] | None:
        """The next kept pages, or None at the end. Doubtful ones wait for the close.

        Those of the `others` that are not kept come too, for the pipelines to drop.
        """
        pages, state = self._store.pages, self._tracker.latest()
        least = None if at_close else doubtful_range(state)[1]
        rows = pages.undelivered(self._cursor, least, _BATCH_SIZE) if state.is_judged else []
        if not rows and not others:
            return None
        claimed = self._store.claims.take(self._policy, [row.number for row in rows])
        offered = [row for row in rows if row.number in claimed]
        if others:
            offered += [row for row in pages.by_number(others).values() if not _is_wanted(row)]
        offers = []
        for row, page in zip(offered, pages.as_crawled(offered), strict=True):
            headers, body = (self._with_responses and pages.response(row.number)) or ([], b"")
            offers.append(Offer(row.number, _version(row), page, _is_wanted(row), headers, body))
        if rows:
            self._cursor = rows[-1].revision, rows[-1].number
        return offers

    def record(self, deliveries: Mapping[int, Delivery]) -> set[int]:
        """By page number. Returns the pages that are still kept, and were not delivered before."""

        def work(batch: Batch, state: CrawlState) -> set[int]:
            rows = [row for row in batch.numbered(deliveries) if _is_wanted(row)]
            new = {row.number for row in rows if not row.delivered}
            for row in rows:
                if row.pending or not row.delivered:
                    self._save(batch, state, row, deliveries[row.number])
            return new

        return self._tracker.commit(work)

    def _save(self, batch: Batch, state: CrawlState, row: PageRow, delivery: Delivery) -> None:
        if delivery.dropped:
            row.drop_reason = str(Reason.DROPPED)
        elif not row.delivered:
            row.delivered = int(Delivered.UNCONFIRMED if self.needs_confirmation else Delivered.YES)
        is_current = delivery.offer.version == _version(row)
        row.pending = int(Pending.NOTHING if is_current else Pending.NEW_VERSION)
        if has_code := bool(state.setup.user_code):
            version = {name: getattr(delivery.offer.page, name) for name in _PASSED_FIELDS}
            batch.save_part(
                Part.PASSED_VERSION, row.number, json.dumps(version, ensure_ascii=False)
            )
        if has_code or delivery.fields:
            batch.save_part(Part.USER_FIELDS, row.number, delivery.fields)
        if state.arguments.raw == "none" and is_current:
            batch.save_part(Part.RESPONSE, row.number, None)
        batch.save_page(row)


def _version(row: PageRow) -> tuple[float, float]:
    return row.fetched_at, row.updated_at


def _is_wanted(row: PageRow) -> bool:
    """Whether it is kept, or will be once the user's code has passed it."""
    return page_state(row) in (Reason.ON_TOPIC, Reason.PENDING)
