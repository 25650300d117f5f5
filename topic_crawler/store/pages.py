"""Committed pages: their rows, texts, sketches, features and raw responses."""

import json
from collections.abc import Collection, Iterable, Iterator, Mapping, Sequence
from dataclasses import replace
from datetime import date
from enum import Enum
from itertools import chain, takewhile
from operator import eq
from typing import Any

from topic_crawler.extraction.head import header_value
from topic_crawler.extraction.markdown import from_text
from topic_crawler.extraction.result import LIST, THREAD
from topic_crawler.packing import decompress
from topic_crawler.page import (
    DETAILS,
    STANDARD_FIELDS,
    Details,
    Page,
    no_details,
    page_id,
    timestamp,
    with_changes,
)
from topic_crawler.reasons import ABSENT, Reason
from topic_crawler.store.database import LOWEST_ID, Database, Row, Then
from topic_crawler.store.records import (
    FEATURES,
    PAGES,
    Delivered,
    Features,
    PageRow,
    Pending,
    StoredPage,
)

_BATCH = 500
_OPENING = 80  # characters
REVISION = "(SELECT value FROM counters WHERE name = 'revision')"

# Conditions for `Pages.count` and `Pages.batches`
_WANTED = "relevant = 1 AND is_duplicate = 0 AND drop_reason IS NULL"
PASSED = f"pending <> {Pending.FIRST_VERSION:d}"
KEPT = f"{_WANTED} AND {PASSED}"
AWAITING_CODE = f"{_WANTED} AND NOT ({PASSED})"
RELEVANT = "relevant = 1"
_ON_TOPIC = f"CASE WHEN drop_reason = '{Reason.LIST}' THEN 0 ELSE relevant END"
LEFT_OUT_AS_LISTS = f"relevant = 1 AND is_duplicate = 0 AND drop_reason = '{Reason.LIST}'"
DISTINCT = "is_duplicate = 0 AND drop_reason IS NULL"
NO_DROP_REASON = "drop_reason IS NULL"
WITH_TEXT = f"coalesce(drop_reason, '') IN ('', '{Reason.LANGUAGE}', '{Reason.LIST}')"
_ABSENT = f"coalesce(drop_reason, '') IN {tuple(map(str, sorted(ABSENT)))}"
_FIRST_PAGES, _SHARING_TITLES = 50, 3
_NEVER_SHOWN = Reason.NOINDEX, Reason.PART, Reason.DROPPED, Reason.SOFT_404
EXPORTABLE = (
    f"coalesce(drop_reason, '') NOT IN {tuple(map(str, _NEVER_SHOWN))} AND NOT ({AWAITING_CODE})"
)
LATER_PAGE_OF_A_THREAD = f"drop_reason = '{Reason.PART}' AND kind = '{THREAD}'"
# What the user's code may have taken words out of
WORDED_FIELDS = "title", "text", "markdown", "author", "description", *DETAILS
_REREAD_DEFERRED = (
    "INSERT INTO rereads SELECT number, 1 FROM text_blocks WHERE {} ORDER BY number "
    "ON CONFLICT (number) DO UPDATE SET wanted = 1"
)


class Part(Enum):
    """What a page has in a table of its own: that table, and its column."""

    TEXT = "texts", "text"
    MARKDOWN = "markdowns", "markdown"
    BLOCKS = "text_blocks", "blocks"  # in place of Markdown, until that is needed
    REREAD = "rereads", "wanted"  # 0 until the page is on topic, if it can wait
    TEMPLATE = "page_templates", "template"
    SKETCH = "sketches", "sketch"
    RESPONSE = "responses", "response"
    USER_FIELDS = "user_fields", "json"
    PASSED_VERSION = "passed_versions", "json"  # as the user's code last got it
    HELD_EDIT = "held_edits", "json"


def day_of(row: PageRow) -> date:
    """The page's date for filters: when it was published, or else fetched."""
    return date.fromisoformat(row.published or timestamp(row.fetched_at)[:10])


def _as_page(
    row: PageRow,
    text: str,
    markdown: str,
    duplicate_of: str | None,
    parts: Sequence[tuple[Details, str]],
) -> Page:
    """`parts` are the details and the text of the page, and of each of its later pages."""
    posts: list[dict[str, Any]] = []
    for details, its_text in parts:  # a forum may show the first post on each page
        posts += [post for post in details.posts_of(its_text) if post not in posts[:1]]
    attachments = chain.from_iterable(details.attachments for details, _ in parts)
    return Page(
        posts=posts or None,
        facts=parts[0][0].facts,
        attachments=list(dict.fromkeys(attachments)),
        fields=parts[0][0].fields,
        **{name: value for name, value in row.metadata().items() if name in STANDARD_FIELDS},
        id=page_id(row.id),
        text=text,
        markdown=markdown,
        relevance=round(row.relevance, 4),
        relevant=bool(row.relevant),
        depth=row.depth,
        fetched_at=timestamp(row.fetched_at),
        first_seen=timestamp(row.first_seen) if row.first_seen else None,
        changed_at=timestamp(row.changed_at) if row.changed_at else None,
        duplicate_of=duplicate_of,
        gone=row.drop_reason == Reason.GONE,
    )


def page_state(row: PageRow) -> Reason:
    """What has become of a page, as the reason that its URL is done."""
    if row.drop_reason:
        return Reason(row.drop_reason)
    if row.is_duplicate:
        return Reason.DUPLICATE
    if not row.relevant:
        return Reason.OFF_TOPIC
    return Reason.PENDING if row.pending == Pending.FIRST_VERSION else Reason.ON_TOPIC


def read_user_fields(saved: str) -> dict[str, Any]:
    """NaN and infinity become None, and a rewritten text leaves none of the old in other fields."""
    changed: dict[str, Any] = json.loads(saved, parse_constant=lambda _: None)
    if "text" in changed:
        return {"markdown": from_text(changed["text"]), **no_details(), **changed}
    return changed


def unpack_response(packed: bytes) -> tuple[list[tuple[str, str]], bytes]:
    head, _, body = (b"\r\n" + decompress(packed)).partition(b"\r\n\r\n")
    lines = (line.partition(": ") for line in head.decode("latin-1").split("\r\n")[1:])
    return [(name, value) for name, _, value in lines], body


def _deferred_markdown(url: str, response: bytes, blocks: bytes, text: str) -> str:
    from topic_crawler.extraction.media import markdown_of

    headers, body = unpack_response(response)
    return markdown_of(url, header_value(headers, "content-type"), body, blocks, text)


def _without_repeat(first: str, later: str) -> str:
    """A later page may open as the first does, with the lead or the first post."""
    lines = later.split("\n")
    same = [
        line
        for line, _ in takewhile(
            lambda pair: eq(*pair), zip(lines, first.split("\n"), strict=False)
        )
    ]
    return "\n".join(lines[len(same) :]) if sum(map(len, same)) > _OPENING else later


def _joined(texts: dict[int, str], later: dict[int, list[int]], gap: str) -> dict[int, str]:
    return texts | {
        first: gap.join([texts[first], *(_without_repeat(texts[first], texts[n]) for n in rest)])
        for first, rest in later.items()
    }


class Pages:
    """Reads and writes pages and their parts."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def where(self, condition: str, *values: object) -> list[PageRow]:
        return [
            PageRow(*row) for row in self._db.rows(f"{PAGES.select} WHERE {condition}", *values)
        ]

    def by_id(self, identity: int) -> PageRow | None:
        return self.by_ids([identity]).get(identity)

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

    def in_order(self, numbers: Sequence[int]) -> Iterator[list[PageRow]]:
        for start in range(0, len(numbers), _BATCH):
            rows = self.by_number(some := numbers[start : start + _BATCH])
            yield [rows[number] for number in some if number in rows]

    def selected(
        self, condition: str, min_relevance: float, changed_since: float
    ) -> Iterator[list[PageRow]]:
        narrowed = f"{condition} AND relevance >= ? AND updated_at >= ?"
        return self.batches(narrowed, min_relevance, changed_since)

    def undelivered(self, after: tuple[int, int], least: float | None, limit: int) -> list[PageRow]:
        """Pages for the feeds or the user's code, by last change, after a revision and number.

        `least` is the relevance that they must have. Unless it is None, an article in parts waits
        too, as more of it may come, and so does a page that is to be read again.
        """
        is_ready = (
            "NOT EXISTS (SELECT 1 FROM multipage "
            "WHERE multipage.number = pages.number AND has_pager = 1) "
            "AND NOT EXISTS (SELECT 1 FROM rereads WHERE rereads.number = pages.number "
            "AND wanted = 1)"
        )
        return self.where(
            f"(delivered = 0 OR pending > 0) AND {_WANTED} "
            f"AND {'true' if least is None else is_ready} "
            "AND (revision, number) > (?, ?) AND relevance >= ? ORDER BY revision, number LIMIT ?",
            *(*after, least or 0.0, limit),
        )

    def kept_numbers(self) -> set[int]:
        return {number for (number,) in self._db.rows(f"SELECT number FROM pages WHERE {KEPT}")}

    def some_of_host(self, host: int, limit: int = 8) -> list[str]:
        """The URLs of a host's oldest and newest pages that have text and are still there."""
        sql = f"SELECT url FROM pages WHERE host = ? AND {WITH_TEXT} ORDER BY number"
        ends = (self._db.rows(f"{sql} {order} LIMIT ?", host, limit) for order in ("ASC", "DESC"))
        return list(dict.fromkeys(url for rows in ends for (url,) in rows))

    def latest_hosts(self) -> dict[int, str]:
        """A URL of each of some hosts that are not known to be failing, the latest first."""
        sql = (
            "SELECT host, url FROM pages JOIN hosts ON hosts.id = host WHERE failures = 0 "
            "AND number > (SELECT max(number) FROM pages) - 5000 ORDER BY number DESC"
        )
        return dict(self._db.rows(sql))

    def stored(self, identities: Collection[int]) -> dict[int, StoredPage]:
        """By URL id, for the pages that are still there."""
        sql = (
            f"SELECT id, title, length(text), substr(text, 1, {_OPENING}), "
            "CASE WHEN template IS NULL THEN '' ELSE text END "
            "FROM pages JOIN texts USING (number) LEFT JOIN page_templates USING (number) "
            f"WHERE id {self._db.among} AND NOT {_ABSENT}"
        )
        rows = self._db.rows(sql, self._db.listed(identities)) if identities else []
        return {row[0]: StoredPage(*row[1:]) for row in rows}

    def by_ids(self, identities: Collection[int]) -> dict[int, PageRow]:
        rows = self.where(f"id {self._db.among}", self._db.listed(identities))
        return {row.id: row for row in rows}

    def fetch_times(self, identities: Collection[int]) -> dict[int, float]:
        sql = f"SELECT id, fetched_at FROM pages WHERE id {self._db.among}"
        return dict(self._db.rows(sql, self._db.listed(identities)))

    def neighbours(self, identity: int, limit: int = 20) -> list[str]:
        """The URLs of pages of the same host and kind that were fetched about when this one was."""
        if (row := self.by_id(identity)) is None:
            return []
        sql = f"SELECT url FROM pages WHERE host = ? AND kind = ? AND {WITH_TEXT} AND number"
        values = row.host, row.kind, row.number, limit
        later = self._db.rows(f"{sql} > ? ORDER BY number LIMIT ?", *values)
        earlier = self._db.rows(f"{sql} < ? ORDER BY number DESC LIMIT ?", *values)
        return [url for (url,) in later + earlier]

    def gone_ids(self) -> list[int]:
        sql = f"SELECT id FROM pages WHERE drop_reason = '{Reason.GONE}'"
        return [identity for (identity,) in self._db.rows(sql)]

    def count_by_template(self, host: int) -> dict[int, int]:
        sql = "SELECT template, count(*) FROM pages JOIN page_templates USING (number) "
        return dict(self._db.rows(f"{sql} WHERE host = ? GROUP BY template", host))

    def seed_numbers(self, limit: int) -> list[int]:
        sql = "SELECT number FROM pages WHERE seed = 1 ORDER BY number LIMIT ?"
        return [number for (number,) in self._db.rows(sql, limit)]

    def most_relevant(self, are_lists: bool, limit: int) -> list[int]:
        kind = f"kind {'=' if are_lists else '<>'} '{LIST}'"
        sql = f"SELECT number FROM pages WHERE {kind} AND is_duplicate = 0"
        rows = self._db.rows(f"{sql} ORDER BY relevance DESC, number LIMIT ?", limit)
        return [number for (number,) in rows]

    def delivered_numbers(self) -> list[int]:
        sql = "SELECT number FROM pages WHERE delivered > 0 ORDER BY number"
        return [number for (number,) in self._db.rows(sql)]

    def unconfirmed_numbers(self) -> list[int]:
        sql = f"SELECT number FROM pages WHERE delivered = {Delivered.UNCONFIRMED:d}"
        return sorted(number for (number,) in self._db.rows(sql))

    def confirm_delivery(self, numbers: Collection[int]) -> None:
        with self._db.transaction(deferred=True):
            self._db.begin(exclusive=False)
            self._db.take_turn()
            sql = f"UPDATE pages SET delivered = {Delivered.YES:d} WHERE number {self._db.among}"
            self._db.later(sql, self._db.listed(numbers))

    def await_user_code(self) -> None:
        """For a crawl that has had none: the pages that are not kept yet must pass it first."""
        pending = f"pending = {Pending.FIRST_VERSION:d}"
        self._db.run(f"UPDATE pages SET {pending} WHERE delivered = 0 AND NOT ({_WANTED})")

    def last(self) -> int:
        return int(self._db.value("SELECT coalesce(max(number), 0) FROM pages"))

    def count(self, condition: str) -> int:
        return int(self._db.value(f"SELECT count(*) FROM pages WHERE {condition}"))

    def originals_by_host(self) -> dict[int, int]:
        """How many on-topic pages each host has that are nobody's copy."""
        sql = (
            "SELECT host, count(*) FROM pages WHERE relevant = 1 AND cluster = number "
            "AND number NOT IN (SELECT cluster FROM pages WHERE cluster <> number) GROUP BY host"
        )
        return dict(self._db.rows(sql))

    def ask_for_urls(self, after: int, limit: int, then: Then) -> None:
        """The numbers and URLs of later pages, up to the first that is not yet committed."""
        sql = (
            "SELECT number, url FROM pages WHERE number > ? AND number < coalesce("
            f"(SELECT min(number) FROM leases WHERE id >= {LOWEST_ID}), {-LOWEST_ID - 1}) "
            "ORDER BY number LIMIT ?"
        )
        self._db.later(sql, after, limit, then=then)

    def revised_after(self, revision: int, number: int) -> list[PageRow]:
        order = f"ORDER BY revision, number LIMIT {_BATCH}"
        return self.where(f"(revision, number) > (?, ?) {order}", revision, number)

    def copies(self, cluster: int) -> list[PageRow]:
        """The cluster's pages, other than its best."""
        return self.where("cluster <> number AND cluster = ? ORDER BY number", cluster)

    def urls_of_copies(self, clusters: Iterable[int]) -> dict[int, list[str]]:
        sql = f"SELECT cluster, url FROM pages WHERE cluster <> number AND cluster {self._db.among}"
        found: dict[int, list[str]] = {}
        for cluster, url in self._db.rows(f"{sql} ORDER BY number", self._db.listed(clusters)):
            found.setdefault(cluster, []).append(url)
        return found

    def clusters(self) -> list[int]:
        sql = "SELECT DISTINCT cluster FROM pages WHERE cluster <> number ORDER BY cluster"
        return [cluster for (cluster,) in self._db.rows(sql)]

    def least_sure(self, threshold: float, limit: int, after: int = 0) -> list[PageRow]:
        return self.where(
            f"number > ? AND {DISTINCT} AND number NOT IN (SELECT number FROM marks) "
            "ORDER BY abs(relevance - ?), number LIMIT ?",
            *(after, threshold, limit),
        )

    def harvest_by_step(self, step: int) -> list[tuple[int, int]]:
        """For each `step` pages: the last one's number, and how many were on topic."""
        sql = (
            f"SELECT max(number), sum({_ON_TOPIC}) FROM pages "
            f"GROUP BY (number - 1) / {step} ORDER BY 1"
        )
        return [(number, int(relevant)) for number, relevant in self._db.rows(sql)]

    def latest_verdicts(self, limit: int) -> list[int]:
        """For the latest pages, the last one first: 1 if it is on topic, and else 0."""
        sql = f"SELECT {_ON_TOPIC} FROM pages ORDER BY number DESC LIMIT ?"
        return [verdict for (verdict,) in self._db.rows(sql, limit)]

    def on_topic_among(self, latest: int) -> int:
        """How many of so many latest pages are on topic."""
        verdicts = f"SELECT {_ON_TOPIC} AS verdict FROM pages ORDER BY number DESC LIMIT ?"
        return int(self._db.value(f"SELECT sum(verdict) FROM ({verdicts}) AS latest", latest) or 0)

    def yields_by_host(self) -> dict[int, tuple[int, int]]:
        """For a host with on-topic pages: how many are kept, and the last one's number."""
        kept = f"count(CASE WHEN {KEPT} THEN 1 END)"
        sql = f"SELECT host, {kept}, max(number) FROM pages WHERE {_ON_TOPIC} = 1 GROUP BY host"
        return {host: (kept, last) for host, kept, last in self._db.rows(sql)}

    def count_after(self, groups: Sequence[tuple[Collection[int], int]], most: int) -> list[int]:
        """For each group of hosts with a number, how many later pages they have, up to `most`."""
        db, counts = self._db, list[Row]()
        later = f"SELECT 1 FROM pages WHERE host {db.among} AND number > ? LIMIT ?"
        with db.together():
            for hosts, number in groups:
                values = db.listed(hosts), number, most
                db.later(f"SELECT count(*) FROM ({later}) AS later", *values, then=counts.extend)
        return [count for (count,) in counts]

    def recent_rate(self, since: float) -> float:
        """Pages a second, over the latest hundred that were fetched since then."""
        rows = self._db.rows("SELECT fetched_at FROM pages ORDER BY number DESC LIMIT 100")
        rows = [row for row in rows if row[0] >= since]
        span = max(rows)[0] - min(rows)[0] if rows else 0
        return (len(rows) - 1) / span if span else 0.0

    def _column(self, table: str, column: str, numbers: Iterable[int]) -> dict[int, Any]:
        sql = f"SELECT number, {column} FROM {table} WHERE number {self._db.among}"
        return dict(self._db.rows(sql, self._db.listed(numbers)))

    def texts(self, numbers: Iterable[int]) -> dict[int, str]:
        return self._column("texts", "text", numbers)

    def written_markdowns(self, numbers: Iterable[int]) -> dict[int, str]:
        return self._column("markdowns", "markdown", numbers)

    def blocks(self, numbers: Iterable[int]) -> dict[int, bytes]:
        """For the pages whose Markdown is yet to be written."""
        return self._column("text_blocks", "blocks", numbers)

    def markdowns(self, texts: Mapping[int, str]) -> dict[int, str]:
        """For the pages that have these texts. The first release stored none."""
        found = self.written_markdowns(texts)
        found |= self._deferred_markdowns(texts.keys() - found.keys())
        return {number: found.get(number) or from_text(text) for number, text in texts.items()}

    def _deferred_markdowns(self, numbers: Collection[int]) -> dict[int, str]:
        sql = (
            "SELECT number, url, response, blocks, text FROM text_blocks JOIN pages USING (number) "
            f"JOIN responses USING (number) JOIN texts USING (number) WHERE number {self._db.among}"
        )
        rows = self._db.rows(sql, self._db.listed(numbers)) if numbers else []
        return {row[0]: _deferred_markdown(*row[1:]) for row in rows}

    def continuations(self, numbers: Iterable[int]) -> dict[int, list[int]]:
        """For those of these pages that begin an article, its later pages in order."""
        later: dict[int, list[int]] = {}
        for first, number in self._db.rows(
            "SELECT head.number, part.number FROM multipage head "
            "JOIN multipage part ON part.article = head.article AND part.place > head.place "
            "JOIN pages ON pages.number = part.number "
            f"WHERE head.number {self._db.among} AND drop_reason = '{Reason.PART}' "
            "ORDER BY part.place",
            self._db.listed(numbers),
        ):
            later.setdefault(first, []).append(number)
        return later

    def article_of(self, number: int) -> int | None:
        return self._column("multipage", "article", [number]).get(number)

    def whole_texts(self, numbers: Collection[int]) -> dict[int, str]:
        """Each with that of its continuations."""
        later = self.continuations(numbers)
        return _joined(self.texts([*numbers, *chain(*later.values())]), later, "\n")

    def to_reread(self, limit: int) -> list[int]:
        sql = "SELECT number FROM rereads WHERE wanted = 1 ORDER BY number LIMIT ?"
        return [number for (number,) in self._db.rows(sql, limit)]

    def ask_to_reread_all(self) -> None:
        """Those that are off topic wait until they are on topic, if ever."""
        self._db.run(
            "INSERT INTO rereads SELECT number, relevant FROM pages WHERE true "
            "ON CONFLICT (number) DO UPDATE SET wanted = 1"
        )

    def want_rereads(self, numbers: Collection[int]) -> None:
        """For those of these pages whose rereading was put off."""
        if numbers:
            sql = f"UPDATE rereads SET wanted = 1 WHERE number {self._db.among}"
            self._db.later(sql, self._db.listed(numbers))

    def ask_for_markdowns(self, numbers: Collection[int]) -> None:
        """Has those of these pages read again that were stored without."""
        if numbers:
            sql = _REREAD_DEFERRED.format(f"number {self._db.among}")
            self._db.later(sql, self._db.listed(numbers))

    def ask_for_all_markdowns(self) -> None:
        self._db.run(_REREAD_DEFERRED.format("true"))

    def links(self, numbers: Iterable[int]) -> dict[int, bytes]:
        return self._column("features", "links", numbers)

    def entries(self, numbers: Iterable[int]) -> dict[int, bytes]:
        return self._column("features", "entries", numbers)

    def nodes(self, last: int) -> list[tuple[int, int, int, float]]:
        """Each page's number, its URL's id, the id of the URL that led to it, and its relevance."""
        sql = (
            "SELECT number, id, via, relevance FROM pages JOIN features USING (number) "
            "WHERE number <= ?"
        )
        return self._db.rows(sql, last)

    def sketches(self, numbers: Iterable[int]) -> dict[int, bytes]:
        return self._column("sketches", "sketch", numbers)

    def ask_for_sketches(self, after: int, awaited: Iterable[int], limit: int, then: Then) -> None:
        """Rows of a number, a sketch, and the worker that is about to commit that page, or 0.

        They are the later pages, the awaited ones, and all that are about to be committed. Only
        the first page of each cluster has a sketch.
        """
        later = "SELECT number, sketch FROM sketches WHERE number > ? ORDER BY number LIMIT ?"
        self._db.later(
            f"SELECT number, sketch, 0 FROM ({later}) AS later UNION ALL "
            f"SELECT number, sketch, 0 FROM sketches WHERE number {self._db.among} UNION ALL "
            f"SELECT number, sketch, worker FROM leases WHERE id >= {LOWEST_ID} "
            "AND sketch IS NOT NULL",
            *(after, limit, self._db.listed(awaited)),
            then=then,
        )

    def features(self, numbers: Iterable[int]) -> dict[int, Features]:
        sql = f"{FEATURES.select} WHERE number {self._db.among}"
        return {row[0]: Features(*row) for row in self._db.rows(sql, self._db.listed(numbers))}

    def has_responses(self) -> bool:
        return bool(self._db.rows("SELECT 1 FROM responses LIMIT 1"))

    def count_responses(self) -> int:
        return int(self._db.value("SELECT count(*) FROM responses"))

    def response(self, number: int) -> tuple[list[tuple[str, str]], bytes] | None:
        """The headers and the decompressed body, if they were kept."""
        packed = self._db.value("SELECT response FROM responses WHERE number = ?", number)
        return None if packed is None else unpack_response(packed)

    def user_fields(self, numbers: Iterable[int]) -> dict[int, dict[str, Any]]:
        """What the user's code added to these pages, or rewrote in them."""
        saved = self._column("user_fields", "json", numbers)
        return {number: read_user_fields(text) for number, text in saved.items()}

    def _overrides(self, rows: Collection[PageRow]) -> dict[int, dict[str, Any]]:
        """What is shown in place of the crawler's own fields, and beside them."""
        originals = {row.number: row.cluster for row in rows if row.is_duplicate}
        changed = self.user_fields({row.number for row in rows} | set(originals.values()))
        outdated = [row.number for row in rows if row.pending == Pending.NEW_VERSION]
        passed = self._column("passed_versions", "json", outdated) if outdated else {}
        for number, saved in passed.items():
            changed[number] = (
                no_details() | json.loads(saved) | {"description": None} | changed.get(number, {})
            )
        for number, original in originals.items():  # a copy has the words that were taken out
            fields = changed.get(original, {})
            if "text" in fields:
                rewritten = {name: fields[name] for name in WORDED_FIELDS if name in fields}
                changed[number] = rewritten | changed.get(number, {})
        return changed

    def _with_own_descriptions(self, rows: Collection[PageRow]) -> list[PageRow]:
        """One that several of a host's first pages have, under other titles, is the site's."""
        if not (hosts := {row.host for row in rows if row.description}):
            return list(rows)
        first = f"SELECT number FROM pages WHERE host = hosts.id ORDER BY 1 LIMIT {_FIRST_PAGES}"
        sql = (
            f"SELECT hosts.id, description FROM hosts CROSS JOIN pages WHERE number IN ({first}) "
            f"AND hosts.id {self._db.among} "
            f"GROUP BY hosts.id, description HAVING count(DISTINCT title) >= {_SHARING_TITLES}"
        )
        shared = set(map(tuple, self._db.rows(sql, self._db.listed(hosts))))
        return [
            replace(row, description=None) if (row.host, row.description) in shared else row
            for row in rows
        ]

    def shown(self, rows: Collection[PageRow]) -> list[PageRow]:
        """The rows with the titles, authors and descriptions that the user's code has left."""
        rows, overrides = self._with_own_descriptions(rows), self._overrides(rows)

        def as_shown(row: PageRow) -> PageRow:
            given = overrides.get(row.number, {})
            names = (name for name in ("title", "author", "description") if name in given)
            return replace(row, **{n: given[n] for n in names if isinstance(given[n], str | None)})

        return [as_shown(row) if row.number in overrides else row for row in rows]

    def rewritten_texts(self, rows: Collection[PageRow]) -> dict[int, str]:
        """For those of these pages that show another text than the crawler's."""
        overrides = self._overrides(rows)
        return {
            row.number: text
            for row in rows
            if (text := overrides.get(row.number, {}).get("text")) is not None
        }

    def shown_texts(self, rows: Collection[PageRow]) -> dict[int, str]:
        return self.whole_texts([row.number for row in rows]) | self.rewritten_texts(rows)

    def as_crawled(self, rows: Collection[PageRow]) -> list[Page]:
        """The pages as the user's code gets them."""
        numbers = [row.number for row in rows]
        later = self.continuations(row.number for row in rows if row.drop_reason != Reason.PART)
        own_texts = self.texts([*numbers, *chain(*later.values())])
        texts = _joined(own_texts, later, "\n")
        markdowns = _joined(self.markdowns(own_texts), later, "\n\n")
        details = {row.number: row.details for row in rows}
        details |= self._column("pages", "details", chain(*later.values())) if later else {}
        originals = self._originals(rows)
        return [
            _as_page(
                row,
                texts[row.number],
                markdowns[row.number],
                duplicate_of=originals.get(row.number),
                parts=[
                    (Details.unpack(details[n]), own_texts[n])
                    for n in (row.number, *later.get(row.number, ()))
                ],
            )
            for row in self._with_own_descriptions(rows)
        ]

    def _originals(self, rows: Collection[PageRow]) -> dict[int, str]:
        """For copies and later pages, the URL of the page that is given out with their text."""
        best = self._column("pages", "url", {row.cluster for row in rows if row.is_duplicate})
        found = {row.number: best[row.cluster] for row in rows if row.is_duplicate}
        if parts := [row.number for row in rows if row.drop_reason == Reason.PART]:
            sql = (
                "SELECT part.number, url FROM multipage part "
                "JOIN multipage head ON head.article = part.article "
                "JOIN pages ON pages.number = head.number "
                f"WHERE part.number {self._db.among} AND drop_reason IS NULL AND is_duplicate = 0"
            )
            found |= dict(self._db.rows(sql, self._db.listed(parts)))
        return found

    def shown_facts(self, rows: Collection[PageRow]) -> dict[int, dict[str, str]]:
        overrides = self._overrides(rows)
        given = {number: changed.get("facts") for number, changed in overrides.items()}
        return {
            row.number: facts
            if isinstance(facts := given.get(row.number), dict)
            else Details.unpack(row.details).facts
            for row in rows
        }

    def publish(self, rows: Collection[PageRow]) -> list[Page]:
        """The pages as the user's code has left them."""
        changed = self._overrides(rows)
        return [
            with_changes(page, changed[row.number]) if row.number in changed else page
            for row, page in zip(rows, self.as_crawled(rows), strict=True)
        ]

    def held_edits(self, numbers: Iterable[int] | None = None) -> dict[int, str]:
        """By default, all of them."""
        if numbers is not None:
            return self._column("held_edits", "json", numbers)
        return dict(self._db.rows("SELECT number, json FROM held_edits ORDER BY number"))

    def revisited_since(self, host: int, time: float) -> list[int]:
        revisit = "fetches.id = pages.id AND at >= ? AND reason IN ('changed', 'unchanged')"
        sql = (
            "SELECT number FROM pages WHERE host = ? "
            f"AND EXISTS (SELECT 1 FROM fetches WHERE {revisit})"
        )
        return [number for (number,) in self._db.rows(sql, host, time)]

    def save(self, rows: Iterable[PageRow], touched: Collection[int]) -> None:
        """They get the latest revision, and so do the pages of the `touched` URLs."""
        PAGES.save(self._db, rows, revision=REVISION, field_revision=REVISION)
        if touched:
            sql = f"UPDATE pages SET revision = {REVISION} WHERE id {self._db.among}"
            self._db.later(sql, self._db.listed(touched))

    def save_relevance(self, pages: Iterable[PageRow]) -> None:
        rows = [(row.number, row.relevance, row.unmarked) for row in pages]
        sets = f"relevance = :relevance, unmarked = :unmarked, field_revision = {REVISION}"
        self._db.update(
            "pages", ("number", "relevance", "unmarked"), rows, sets, "number = :number"
        )

    def save_parts(self, part: Part, values: Mapping[int, str | bytes | int | None]) -> None:
        """By page number; None deletes one."""
        table, column = part.value
        replace = f"ON CONFLICT (number) DO UPDATE SET {column} = excluded.{column}"
        saved = [(number, value) for number, value in values.items() if value is not None]
        self._db.insert(table, ("number", column), saved, replace)
        self._db.delete(table, "number", [n for n, value in values.items() if value is None])

    def delete_responses(self, of_relevant_too: bool) -> None:
        """Those from which Markdown is about to be written stay."""
        which = "true" if of_relevant_too else "relevant = 0"
        awaited = "SELECT number FROM text_blocks JOIN rereads USING (number) WHERE wanted = 1"
        self._db.run(
            f"DELETE FROM responses WHERE number NOT IN ({awaited}) AND EXISTS "
            f"(SELECT 1 FROM pages WHERE pages.number = responses.number AND {which})"
        )
