"""Compressed files, and which kind of collection a file holds."""

import bz2
import gzip
import json
import lzma
import re
import zlib
from contextlib import suppress
from enum import StrEnum
from typing import IO, cast

from topic_crawler.doctypes import type_by_content
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.listings import GZIP
from topic_crawler.packing import ZSTD_MAGIC, zstd

UNREADABLE = (OSError, EOFError, zlib.error, lzma.LZMAError, zstd.ZstdError)
_OPENERS = {GZIP: gzip.open, b"\xfd7zXZ": lzma.open, b"BZh9": bz2.open, ZSTD_MAGIC: zstd.open}
PARQUET = b"PAR1"  # at each end of the file
_HEAD = 8192
_WARC_NAME = re.compile(r"\.(?:warc|wet|arc)(?:\.\w+)?$", re.I)
_JSON_LINES_NAME = re.compile(r"\.(?:jsonl|ndjson)(?:\.\w+)?$", re.I)
_JSON_OBJECT = re.compile(r'\s*(?:\[\s*)?(?=\{\s*"[^"\n]*"\s*:)')


class Format(StrEnum):
    """Of a file that holds many pages."""

    WARC = "a web archive"
    ZIP = "a WACZ or ZIP archive"
    PARQUET = "a Parquet table"
    JSON = "a file of JSON records"


def first_bytes(file: IO[bytes], size: int = _HEAD) -> bytes:
    """It leaves the file at its start."""
    head = file.read(size)
    file.seek(0)
    return head


def unpacked(file: IO[bytes]) -> IO[bytes]:
    """The content of a gzip, xz, bzip2 or zstd file; any other as it is."""
    head = first_bytes(file)
    opener = next((_OPENERS[magic] for magic in _OPENERS if head.startswith(magic)), None)
    return cast(IO[bytes], opener(file)) if opener else file  # type: ignore[operator]


def _opens_with_records(head: str) -> bool:
    """A text may open by quoting some JSON."""
    if not (opening := _JSON_OBJECT.match(head)):
        return False
    try:
        _, end = json.JSONDecoder().raw_decode(head, opening.end())
    except (ValueError, RecursionError):  # the first record is longer than the head
        return True
    return head[end:].lstrip()[:1] in ("", "{", ",", "]")


def format_of(file: IO[bytes], name: str) -> Format | None:
    """By its first bytes, or by its name if those may be damaged. It is left at its start."""
    head = first_bytes(file)
    if head.startswith(b"PK\x03\x04"):
        is_a_document = type_by_content(head) or head[30:38] == b"mimetype"
        return None if is_a_document else Format.ZIP
    if head.startswith(PARQUET):
        return Format.PARQUET
    with suppress(*UNREADABLE):
        head = unpacked(file).read(_HEAD)
    file.seek(0)
    if head.lstrip().startswith((b"WARC/", b"filedesc:")) or _WARC_NAME.search(name):
        return Format.WARC
    is_json = _JSON_LINES_NAME.search(name) or _opens_with_records(decode(head)[0])
    return Format.JSON if is_json else None
