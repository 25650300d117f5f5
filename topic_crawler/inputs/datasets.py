"""Pages as records: JSON lines, a JSON array, or a Parquet table."""

import io
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from itertools import chain, islice
from typing import IO, Any
from urllib.parse import quote

from topic_crawler import urls
from topic_crawler.extraction.dates import find_date
from topic_crawler.extraction.decoding import decode
from topic_crawler.inputs.captures import Capture, Skipped
from topic_crawler.inputs.packed import (
    PARQUET,
    UNREADABLE,
    Format,
    first_bytes,
    format_of,
    unpacked,
)
from topic_crawler.inputs.seeds import as_url
from topic_crawler.inputs.times import moment_of
from topic_crawler.inputs.warc import DAMAGED

NO_TEXT = "without text or html"
# What the usual crawlers and datasets call each field, the likeliest first
_NAMES = {
    "url": ("url", "uri", "link", "warc-target-uri"),
    "text": ("text", "content", "raw_content", "markdown", "body"),
    "html": ("html", "raw_html"),
    "time": ("fetched_at", "date", "timestamp", "date_download", "warc-date"),
}
_LOOKED_AHEAD = 1000  # records, for the order of day and month
_ENCODING_SAMPLE = 1 << 20  # bytes
_LARGEST_WHOLE = 200_000_000  # characters of a JSON file that has no record on each line
_SLASHED = re.compile(r"\s*(\d\d?)[/-](\d\d?)[/-]\d{4}")
_A_WHOLE_PAGE = re.compile(r"\s*<(?:!doctype html|html)", re.I)
_TICK = 1e-6  # seconds; of two undated records for one URL, the later one wins


@dataclass(frozen=True)
class Row:
    """One record, with its names in lower case. Those under `metadata` count as its own."""

    place: str  # such as "line 3"
    values: Mapping[str, Any]
    published: str | None = None

    def value(self, field: str) -> Any:
        values = (self.values.get(name) for name in _NAMES.get(field, (field,)))
        return next((value for value in values if value not in (None, "")), None)

    def string(self, field: str) -> str:
        return str(value) if isinstance(value := self.value(field), str | int) else ""


def _parsed(text: str) -> Any:
    try:
        return json.loads(text, strict=False)
    except (ValueError, RecursionError):
        return None


def _json(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    """An array is read as it comes if it has a record on each line, as Scrapy writes it."""
    content = unpacked(file)
    encoding = decode(first_bytes(content, _ENCODING_SAMPLE))[1]
    text = io.TextIOWrapper(content, encoding, "replace")
    is_first = True
    for number, line in enumerate(text, 1):
        if (record := line.strip("\ufeff\x1a \t\n\xa0")) in ("", "[", "]"):
            continue
        value = _parsed(record.strip("[], "))
        if value is None and is_first and (whole := _whole(file, encoding)):
            yield from ((f"record {place}", each) for place, each in enumerate(whole, 1))
            return
        is_first = False
        yield f"line {number}", value


def _whole(file: IO[bytes], encoding: str) -> list[Any]:
    """The file as one JSON value, if it is that. It is left where it was."""
    place = file.tell()
    file.seek(0)
    body = unpacked(file).read(_LARGEST_WHOLE)
    file.seek(place)
    value = _parsed(body.decode(encoding, "replace").strip("\ufeff\x1a"))
    return value if isinstance(value, list) else [value] if isinstance(value, dict) else []


def _parquet(file: IO[bytes]) -> Iterator[tuple[str, Any]]:
    from arro3.io import read_parquet

    number = 0
    file.seek(-len(PARQUET), io.SEEK_END)
    if file.read() != PARQUET:  # the library would print a backtrace
        raise EOFError
    try:
        for batch in read_parquet(file):
            columns = [column.to_pylist() for column in batch.columns]
            for values in zip(*columns, strict=True):
                number += 1
                yield f"row {number}", dict(zip(batch.column_names, values, strict=True))
    except (GeneratorExit, KeyboardInterrupt):
        raise
    except BaseException as error:  # a Rust panic is no Exception
        raise OSError(str(error)) from error


def _flat(value: Any) -> dict[str, Any] | None:
    if not isinstance(value, dict):
        return None
    own = {name.strip().lower(): each for name, each in value.items()}
    return (_flat(own.get("metadata")) or {}) | own


def _is_month_first(records: list[dict[str, Any] | None]) -> bool | None:
    """In dates such as 04/03/2024, if these records show it."""
    found = (_SLASHED.match(str(record.get("published"))) for record in filter(None, records))
    pairs = [(int(date[1]), int(date[2])) for date in found if date]
    day_first, month_first = (any(pair[place] > 12 for pair in pairs) for place in (0, 1))
    return None if day_first == month_first else month_first


def _day(published: str, is_month_first: bool | None) -> str | None:
    orders = (False, True) if is_month_first is None else (is_month_first,)
    days = {find_date(published, month_first) for month_first in orders} if published else {None}
    return days.pop() if len(days) == 1 else None


def _or_damage(records: Iterator[tuple[str, Any]]) -> Iterator[tuple[str, Any]]:
    place = "the start"
    try:
        for place, value in records:
            yield place, _flat(value)
    except UNREADABLE:
        yield f"all after {place}", None


def read_rows(file: IO[bytes]) -> Iterator[Row | Skipped]:
    is_a_table = format_of(file, "") == Format.PARQUET
    records = _or_damage(_parquet(file) if is_a_table else _json(file))
    opening = list(islice(records, _LOOKED_AHEAD))
    is_month_first = _is_month_first([values for _, values in opening])
    for place, values in chain(opening, records):
        if values is None:
            yield Skipped(DAMAGED, place)
            continue
        row = Row(place, values, _day(str(values.get("published") or ""), is_month_first))
        has_text = any(isinstance(row.value(field), str | bytes) for field in ("text", "html"))
        yield row if has_text else Skipped(NO_TEXT, place)


def read_captures(file: IO[bytes], own_url: str, own_time: float) -> Iterator[Capture | Skipped]:
    """A record without a URL gets one under the file's own, by its `id` or its place."""
    for number, row in enumerate(read_rows(file)):
        if isinstance(row, Skipped):
            yield row
            continue
        name = quote(row.string("id") or row.place.replace(" ", "-"), safe="", errors="replace")
        url = urls.resolve(as_url(row.string("url")) or "") or f"{own_url}/{name}"
        time = moment_of(row.value("time")) or own_time + number * _TICK
        content = row.value("html") or row.value("text")
        if isinstance(content, bytes):
            yield Capture(url, time, [], content)
        elif row.value("html") or _A_WHOLE_PAGE.match(str(content)):
            body = str(content).encode(errors="replace")
            yield Capture(url, time, [("Content-Type", "text/html; charset=utf-8")], body)
        else:
            stated = {"title": row.string("title"), "author": row.string("author")}
            yield Capture.of_text(url, time, str(content), published=row.published, **stated)
