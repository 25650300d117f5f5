"""Gives WARC revisit records the bodies that they refer to, which may be in any of the files."""

from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import replace
from typing import cast

import apsw

from topic_crawler.inputs.captures import Capture, Skipped
from topic_crawler.inputs.warc import Record

_WITHOUT_BODY = Skipped("revisited, with the first capture in no source")
_TABLES = """
CREATE TABLE revisits (url TEXT PRIMARY KEY, time REAL);
CREATE TABLE names (name TEXT, url TEXT, time REAL, PRIMARY KEY (name, url, time)) WITHOUT ROWID
"""
_NOTE = (
    "INSERT INTO revisits VALUES (?, ?) ON CONFLICT DO UPDATE SET time = max(time, excluded.time)"
)
_TAKE = (
    "DELETE FROM revisits WHERE (url, time) IN (SELECT url, time FROM names WHERE name = ?) "
    "RETURNING url, time"
)


def _of_pages(records: Iterator[Record]) -> Iterator[Record]:
    return (record for record in records if record.capture.may_be_a_page)


def revisited(records: Callable[[], Iterator[Record]]) -> Iterator[Capture | Skipped]:
    """The latest revisit of each URL. It reads the records twice, and waits on disk in between."""
    with closing(apsw.Connection("")) as waiting, waiting:
        waiting.execute(_TABLES)
        for record in _of_pages(records()):
            if record.is_revisit:
                when = record.capture.url, record.capture.time
                waiting.execute(_NOTE, when)
                named = ((name, *when) for name in record.names)
                waiting.executemany("INSERT OR IGNORE INTO names VALUES (?, ?, ?)", named)
        for record in _of_pages(records()):
            for name in () if record.is_revisit else record.names:
                for url, time in waiting.execute(_TAKE, (name,)).fetchall():
                    yield replace(record.capture, url=cast(str, url), time=cast(float, time))
        for _ in waiting.execute("SELECT 1 FROM revisits"):
            yield _WITHOUT_BODY
