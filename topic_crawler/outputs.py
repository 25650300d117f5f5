"""Writing files safely: whole or not at all, and inert in a spreadsheet."""

import csv
import io
import os
from collections.abc import Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import BinaryIO

from topic_crawler.errors import CrawlError

_CELL = 32_000  # UTF-16 units; Excel holds 32,767


@contextmanager
def replacing(path: Path) -> Iterator[BinaryIO]:
    """A file that is named `path` only once it is complete. A device or a pipe is used as it is."""
    is_special = path.exists() and not path.is_file()
    path = path if is_special else path.resolve()
    partial = path if is_special else path.with_name(f".{path.name}.{os.getpid()}.part")
    try:
        path.parent.mkdir(parents=True, exist_ok=True)
        try:
            with partial.open("wb") as file:
                yield file
            if not is_special:
                partial.replace(path)
        finally:
            if not is_special:
                partial.unlink(missing_ok=True)
    except OSError as error:
        raise CrawlError(f"Cannot write {path}: {error.strerror}.") from error


def _cell(value: object) -> object:
    if not isinstance(value, str):
        return value
    units = value.encode("utf-16-le", "replace")
    if len(units) > 2 * _CELL:
        excerpt = units[: 2 * _CELL].decode("utf-16-le", "ignore")
        value = f"{excerpt} [excerpt of {len(value):,} characters]"
    return (
        f"'{value}"
        if value.lstrip().startswith(tuple("=+-@＝＋－＠")) or value[:1] in ("\t", "\r")
        else value
    )


def write_csv(file: BinaryIO, header: Sequence[str], rows: Iterable[Iterable[object]]) -> int:
    """CSV as Excel wants it: UTF-8 with a BOM, no formulas, no cell too long. Counts the rows."""
    file.write(b"\xef\xbb\xbf")
    text = io.TextIOWrapper(file, "utf-8", "replace", newline="", write_through=True)
    try:
        writer, count = csv.writer(text), 0
        writer.writerow(map(_cell, header))
        for row in rows:
            writer.writerow(map(_cell, row))
            count += 1
    finally:
        text.detach()
    return count
