"""Reading a user's file as text, or as a table."""

import csv
import io
import re
import shlex
import tomllib
from collections.abc import Callable, Collection, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import IO, Any

from topic_crawler.doctypes import type_by_content
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.decoding import decode, is_binary
from topic_crawler.inputs.packed import Format, format_of
from topic_crawler.reasons import FetchError

Warn = Callable[[str], None]
_SHOWN = 10


@contextmanager
def opened(path: Path, kind: str, takes: Collection[Format] = ()) -> Iterator[IO[bytes]]:
    """A file of many pages is refused, unless it has one of the formats that the caller `takes`."""
    try:
        with path.expanduser().open("rb") as given:
            file = given if given.seekable() else io.BytesIO(given.read())
            if (found := format_of(file, path.name)) and found not in takes:
                raise CrawlError(
                    f"The {kind} {path} is {found}: to make a collection of its pages, run "
                    f"`topic-crawler import {shlex.quote(str(path))} --out CRAWL`."
                )
            yield file
    except FileNotFoundError as error:
        raise CrawlError(f"The {kind} {path} does not exist.") from error
    except OSError as error:
        raise CrawlError(f"Cannot read the {kind} {path}: {error.strerror}.") from error


def read_bytes(path: Path, kind: str, takes: Collection[Format] = ()) -> bytes:
    with opened(path, kind, takes) as file:
        return file.read()


def _first_sheet(body: bytes, name: str) -> str:
    """An Excel file's first sheet that has anything in it, with tabs between its cells."""
    from topic_crawler.extraction.documents.office import first_sheet

    try:
        rows = first_sheet(body)
    except FetchError as error:
        raise CrawlError(f"{name} is not text or an Excel workbook: save it as CSV.") from error
    csv.writer(text := io.StringIO(), delimiter="\t", lineterminator="\n").writerows(rows)
    return text.getvalue()


def read_text(path: Path, kind: str) -> str:
    """In any common encoding, with any kind of line ending."""
    body = read_bytes(path, kind, takes=[Format.JSON])
    if (document := type_by_content(body)) and document.reader == "office":
        return _first_sheet(body, f"The {kind} {path}")
    if is_binary(body):
        raise CrawlError(f"The {kind} {path} is not text: save it as plain text or CSV.")
    return re.sub(r"\r*\n|\r", "\n", decode(body)[0]).replace("\ufeff", "").rstrip("\x1a")


def read_toml(path: Path, kind: str, version: int) -> dict[str, Any]:
    """Its keys in lower case, with `_` for `-`. It may state its `version`, or leave that out."""
    try:
        values = tomllib.loads(read_text(path, kind).replace("\xa0", " "))
    except tomllib.TOMLDecodeError as error:
        raise CrawlError(f"The {kind} {path} is not valid TOML: {error}.") from error
    values = {name.lower().replace("-", "_"): value for name, value in values.items()}
    if values.pop("version", version) not in (version, str(version)):
        raise CrawlError(f"The {kind} {path} is from a newer topic-crawler: upgrade.")
    return values


def table(text: str, is_key: Callable[[str], bool]) -> list[tuple[int, list[str]]]:
    """The rows that are not blank or comments, each with its line number.

    The delimiter is the one that leaves the most rows with a key, such as a URL, in its own cell.
    """

    def rows(delimiter: str) -> list[tuple[int, list[str]]]:
        reader = csv.reader(io.StringIO(text), delimiter=delimiter, skipinitialspace=True)
        try:
            found = [(reader.line_num, [cell.strip() for cell in row]) for row in reader]
        except csv.Error:
            return []
        return [(n, row) for n, row in found if any(row) and not re.match(r"#.|sep=", row[0])]

    def merit(found: list[tuple[int, list[str]]]) -> tuple[int, int]:
        keyed = sum(len(row) > 1 and any(map(is_key, row)) for _, row in found)
        return keyed, sum(len(row) > 1 for _, row in found)

    return max(map(rows, "\t,;|"), key=merit)


def some(items: list[str]) -> str:
    """A list short enough for one sentence."""
    more = f" and {len(items) - _SHOWN} more" if len(items) > _SHOWN else ""
    return ", ".join(items[:_SHOWN]) + more
