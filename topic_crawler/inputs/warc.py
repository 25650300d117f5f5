"""WARC files (ISO 28500), with their WET and ARC kin.

warcio reads each record, but gives up on a file at its first fault. So the records are cut out of
the file here, and after a fault the next one is looked for.
"""

import io
import logging
import re
import zlib
from collections.abc import Callable, Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from typing import IO, Any, cast

import apsw

from topic_crawler import urls
from topic_crawler.extraction.listings import GZIP
from topic_crawler.inputs.captures import NOT_A_PAGE, Capture, Skipped
from topic_crawler.inputs.packed import UNREADABLE, first_bytes, unpacked
from topic_crawler.inputs.times import moment_of

DAMAGED, TOO_LARGE = "cut or damaged", "too large"
_PIECE, _SNIFFED = 1 << 16, 1 << 20  # bytes
_LONGEST_HEAD = 1 << 15
_HELD = 1 << 24  # of a gzip member, until its checksum has been seen
_MEMBER = GZIP + b"\x08"
_HEAD = re.compile(
    rb"WARC/\d\.\d+\r?\n(?:[^\r\n]++(?<!WARC/\d\.\d)\r?\n){1,100}+\r?\n"
    rb"|(?:filedesc|https?|dns):\S{1,4096}+ \S+ \d{14} [^\n]{1,500} (?P<length>\d{1,12})\n"
)
_NEXT_RECORD = re.compile(rb"WARC/\d\.\d+\r?\nWARC-")
_LENGTH = re.compile(rb"(?im)^content-length:\s*(\d{1,15})\s*$")
_TARGET = re.compile(rb"(?im)^(?:warc-target-uri:\s*<?|(?=https?:))([^\s>]+)")
_BLANK = re.compile(rb"\s*")
_OF_THE_TRANSFER = "content-encoding", "transfer-encoding", "content-length"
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


@dataclass(frozen=True, slots=True)
class Record:
    """A capture, or a revisit, which says that a URL gave the body of an earlier capture again.

    `names` are what revisits call a capture, or what this revisit calls the earlier one.
    """

    capture: Capture
    names: list[str]
    is_revisit: bool


def _inflated(file: IO[bytes]) -> Iterator[bytes]:
    """Of a damaged gzip member it gives only the head, which is then seen to lack its block."""
    start, data = 0, b""
    while (data := data or file.read(_PIECE)).strip(b"\0"):
        member, held = zlib.decompressobj(31), bytearray()
        try:
            while not member.eof and data:
                held += member.decompress(data, _HELD)
                if len(held) >= _HELD:
                    yield bytes(held)
                    held.clear()
                data = b"" if member.eof else member.unconsumed_tail or file.read(_PIECE)
        except zlib.error:
            head = _HEAD.match(held) or _HEAD.match(_opening(file, start))
            # One member may hold a whole file, of which all is sound up to the fault.
            is_many = head is None or _NEXT_RECORD.search(held, head.end())
            held = held + b"?" if is_many or head is None else bytearray(head[0])
        yield bytes(held)
        if member.eof:  # without a seek, which in a ZIP archive would unpack it all again
            data = member.unused_data
            start = file.tell() - len(data)
        else:
            start, data = file.seek(_next_member(file, start)), b""


def _opening(file: IO[bytes], start: int) -> bytes:
    """What a damaged member gives before its fault."""
    file.seek(start)
    member, found = zlib.decompressobj(31), bytearray()
    try:
        while len(found) < _LONGEST_HEAD and (data := file.read(16)):
            found += member.decompress(data)
    except zlib.error:
        pass
    return bytes(found)


def _next_member(file: IO[bytes], after: int) -> int:
    """Where the next gzip member with a record starts, or else the file's end."""
    place = file.seek(after + 1)
    while len(data := file.read(_PIECE)) >= len(_MEMBER):
        for found in re.finditer(re.escape(_MEMBER), data):
            if _HEAD.match(_opening(file, place + found.start())):
                return place + found.start()
        place = file.seek(place + len(data) - len(_MEMBER) + 1)
    return file.tell()


def _pieces(file: IO[bytes]) -> Iterator[bytes]:
    head, content = first_bytes(file, _SNIFFED), unpacked(file)
    lost_its_magic = content is file and _MEMBER in head and not _HEAD.search(head)
    if head.startswith(GZIP) or lost_its_magic:
        yield from _inflated(file)
        return
    try:
        while piece := content.read1(_PIECE):  # type: ignore[attr-defined]
            yield piece
    except UNREADABLE:
        yield b"?"


class _Framer:
    """Cuts a stream into records. One is whole if another, or the end, follows its length."""

    def __init__(self, pieces: Iterator[bytes], most: int) -> None:
        self._pieces, self._most, self._buffer = pieces, most, bytearray()

    def _fill(self, size: int) -> None:
        while len(self._buffer) < size and (piece := next(self._pieces, None)) is not None:
            self._buffer += piece

    def _after_blanks(self, place: int) -> int:
        return blank.end() if (blank := _BLANK.match(self._buffer, place)) else place

    def _find_next(self) -> None:
        buffer = self._buffer
        del buffer[:1]
        while not (head := _HEAD.search(buffer)):
            del buffer[:-_LONGEST_HEAD]
            self._fill((size := len(buffer)) + _PIECE)
            if len(buffer) == size:
                buffer.clear()
                return
        del buffer[: head.start()]

    def _is_whole(self, start: int, end: int) -> bool:
        self._fill(end + _LONGEST_HEAD)
        buffer, following = self._buffer, self._after_blanks(end)
        if end > len(buffer):
            return False
        if following == len(buffer) or _HEAD.match(buffer, following):
            return True
        has_its_end = buffer.startswith(b"\r\n\r\n", end)  # it is the next that is damaged
        return has_its_end and not _NEXT_RECORD.search(buffer, start, end)

    def __iter__(self) -> Iterator[bytes | Skipped]:
        buffer, last = self._buffer, "the start"
        while True:
            self._fill(2 * _LONGEST_HEAD)
            if blanks := self._after_blanks(0):
                del buffer[:blanks]
                continue
            if not buffer:
                return
            head = _HEAD.match(bytes(buffer[:_LONGEST_HEAD]))
            stated = head and (head["length"] or next(iter(_LENGTH.findall(head[0])), None))
            target = head and _TARGET.search(head[0])
            name = target[1].decode(errors="replace") if target else f"a record after {last}"
            last = name if target else last
            if head and stated and int(stated) > self._most:
                yield Skipped(TOO_LARGE)
                self._find_next()  # the length may be what is damaged
            elif head and stated and self._is_whole(head.end(), end := head.end() + int(stated)):
                yield bytes(buffer[:end])
                del buffer[:end]
            else:
                yield Skipped(DAMAGED, name)
                self._find_next()


def _names(record: Any, url: str) -> list[str]:
    field = record.rec_headers.get_header
    if record.rec_type == "revisit":
        first = urls.resolve(field("WARC-Refers-To-Target-URI") or url)
        identity, time = field("WARC-Refers-To"), field("WARC-Refers-To-Date")
        # A server's 304 has a payload of its own, which is empty.
        is_identical = "not-modified" not in (field("WARC-Profile") or "")
    else:
        first, identity, time, is_identical = url, field("WARC-Record-ID"), field("WARC-Date"), True
    digest = field("WARC-Payload-Digest") if is_identical else None
    return list(filter(None, (digest, identity, time and f"{first} {time[:19]}")))


def _read(record: Any, fallback_time: float, most: int) -> Record | Skipped | None:
    """None for a record that only tells of others, such as a request."""
    field, http = record.rec_headers.get_header, record.http_headers
    url = urls.resolve(field("WARC-Target-URI") or "")
    if not url or record.rec_type not in ("response", "revisit", "resource", "conversion"):
        return None
    if field("WARC-Truncated") or field("WARC-Segment-Number"):
        return Skipped(DAMAGED, url)
    is_revisit = record.rec_type == "revisit"
    if http:
        status = int(code) if (code := http.get_statuscode()).isdecimal() else 0
        headers = [
            (name, value.encode().decode("latin-1"))
            for name, value in http.headers
            if name.lower() not in _OF_THE_TRANSFER and name.isascii()
        ]
    elif record.rec_type == "response":
        return NOT_A_PAGE
    else:
        status, headers = 200, [] if is_revisit else [("Content-Type", record.content_type or "")]
    if len(body := record.content_stream().read(most + 1)) > most:
        return Skipped(TOO_LARGE)
    capture = Capture(url, moment_of(field("WARC-Date")) or fallback_time, headers, body, status)
    if is_revisit and status == 304:
        capture = replace(capture, status=200)
    return Record(capture, _names(record, url), is_revisit)


def read_warc(file: IO[bytes], fallback_time: float, most: int) -> Iterator[Record | Skipped]:
    """`most` is the largest body, in bytes."""
    from warcio.exceptions import ArchiveLoadFailed
    from warcio.recordloader import ArcWarcRecordLoader
    from warcio.statusandheaders import StatusAndHeadersParserException

    logging.getLogger("warcio").setLevel(logging.ERROR)  # it would print each URL that it mends
    loader = ArcWarcRecordLoader(verify_http=False)
    for framed in _Framer(_pieces(file), most + _LONGEST_HEAD):
        if isinstance(framed, Skipped):
            yield framed
            continue
        try:
            found = _read(loader.parse_record_stream(io.BytesIO(framed)), fallback_time, most)
        except (ArchiveLoadFailed, StatusAndHeadersParserException, EOFError, AttributeError):
            target = _TARGET.search(framed, 0, _LONGEST_HEAD)
            found = Skipped(DAMAGED, target[1].decode(errors="replace") if target else "a record")
        if found:
            yield found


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
