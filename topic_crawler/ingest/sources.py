"""The sources of an import as one stream of captures, which can be taken up where it stopped."""

import json
import mimetypes
import os
import re
import zipfile
from collections.abc import Callable, Iterator, Sequence
from contextlib import ExitStack, contextmanager
from dataclasses import asdict, dataclass
from itertools import islice
from pathlib import Path, PurePosixPath
from typing import IO
from urllib.parse import quote

from topic_crawler import urls
from topic_crawler.doctypes import type_by_content
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.decoding import is_binary
from topic_crawler.extraction.standalone import guess_type
from topic_crawler.inputs.captures import (
    NOT_A_PAGE,
    Capture,
    Skipped,
    made_up_origin,
    may_be_a_page,
)
from topic_crawler.inputs.datasets import NO_TEXT, read_captures
from topic_crawler.inputs.packed import UNREADABLE, Format, first_bytes, format_of
from topic_crawler.inputs.warc import DAMAGED, TOO_LARGE, Record, read_warc, revisited
from topic_crawler.reasons import ABSENT, Reason
from topic_crawler.store.pages import page_state
from topic_crawler.store.store import Store, is_crawl

_NO_LIMIT = 2**40
_TYPES = mimetypes.MimeTypes()  # Python's own, which are the same on every machine
_TYPES.add_type("text/markdown", ".md")
_SAVED_FROM = re.compile(rb"<!-- saved from url=\(\d{4}\)(\S+) -->")
_LEFT_OUT = *ABSENT, Reason.DROPPED, Reason.PENDING
_BAD_FILE = (*UNREADABLE, zipfile.BadZipFile, RuntimeError)  # the last for a password


@dataclass(frozen=True)
class _File:
    """On the disk, or in a ZIP archive. `url` is for a page in it that states none."""

    path: Path
    url: str
    member: str = ""

    def __str__(self) -> str:
        return f"{self.path}/{self.member}" if self.member else str(self.path)

    @contextmanager
    def open(self, package: zipfile.ZipFile | None = None) -> Iterator[IO[bytes]]:
        """`package` is its archive, if that is open already."""
        with ExitStack() as stack:
            if self.member:
                package = package or stack.enter_context(zipfile.ZipFile(self.path))
                yield stack.enter_context(package.open(self.member))
            else:
                yield stack.enter_context(self.path.open("rb"))

    @property
    def time(self) -> float:
        return self.path.stat().st_mtime

    @property
    def stamp(self) -> str:
        """It changes with the file."""
        return ascii((str(self.path.resolve()), self.member, self.path.stat().st_size, self.time))


@dataclass
class _Position:
    """How far a file has been read."""

    version: int = 1
    records: int = 0
    is_done: bool = False
    has_revisits: bool = False


def _url_within(origin: str, parts: Sequence[str]) -> str:
    """A mirror, as wget saves it, has a folder for each host."""
    if len(parts) > 1 and urls.is_a_site_name(parts[0]):
        origin, parts = f"http://{parts[0]}", parts[1:]
        parts = [*parts[:-1], ""] if parts[-1] == "index.html" else parts
    safe = "/" if origin.endswith(urls.MADE_UP) else "/?=&"
    path = quote("/".join(parts), safe=safe, errors="surrogateescape")
    return urls.resolve(f"{origin}/{path}") or origin


def _walk(location: str) -> Iterator[_File]:
    """Without hidden files, and without the crawls in a folder."""
    top = Path(location).expanduser()
    origin = made_up_origin(top.resolve())
    if not top.is_dir():
        yield _File(top, _url_within(origin, [top.name]))
        return
    name = top.resolve().name
    for folder, folders, names in os.walk(top):
        shown = (each for each in folders if each[0] != "." and not is_crawl(f"{folder}/{each}"))
        folders[:] = sorted(shown)
        for path in (Path(folder, each) for each in sorted(names) if each[0] != "."):
            parts = [name] * urls.is_a_site_name(name) + list(path.relative_to(top).parts)
            if path.is_file():
                yield _File(path, _url_within(origin, parts))


def _members(archive: _File, package: zipfile.ZipFile) -> list[_File]:
    """Of a WACZ, only the WARC files: the rest are its indexes."""
    names = sorted(entry.filename for entry in package.infolist() if not entry.is_dir())
    if "datapackage.json" in names or archive.path.suffix.lower() == ".wacz":
        names = [name for name in names if name.startswith("archive/") or name.endswith(".wacz")]
    origin = made_up_origin(archive.path.resolve())
    paths = ((name, PurePosixPath(name).parts) for name in names)
    return [
        _File(archive.path, _url_within(origin, parts), name)
        for name, parts in paths
        if not any(part.startswith((".", "__MACOSX")) for part in parts)
    ]


def _as_page(source: _File, file: IO[bytes], most: int) -> Capture | Skipped:
    stated = _TYPES.guess_type(f"/{PurePosixPath(str(source)).name}")[0] or "text/plain"
    head = first_bytes(file)
    is_document = type_by_content(head) is not None
    if not is_document and (is_binary(head) or not may_be_a_page(stated)):
        return NOT_A_PAGE
    if len(body := file.read(most + 1 if most < _NO_LIMIT else -1)) > most:
        return Skipped(TOO_LARGE, source.member or "the page")
    if is_document or stated == "text/plain":
        stated = guess_type(body)
    saved = _SAVED_FROM.search(body, 0, 1024)
    url = (saved and urls.resolve(saved[1].decode(errors="replace"))) or source.url
    return Capture(url, source.time, [("Content-Type", stated)], body)


def _later_pages_not_passed(store: Store) -> set[int]:
    """Those of the articles that the user's code has dropped, rewritten or yet to see."""
    hidden: set[int] = set()
    for rows in store.pages.batches():
        held = {row.number for row in rows if page_state(row) in (Reason.DROPPED, Reason.PENDING)}
        firsts = held.union(store.pages.rewritten_texts(rows))
        hidden.update(*store.pages.continuations(firsts).values())
    return hidden


def _from_crawl(location: str) -> Iterator[Capture]:
    """What the user's code took out of that crawl's texts stays out."""
    with Store.open(location) as store:
        hidden = _later_pages_not_passed(store)
        for batch in store.pages.batches():
            rows = [r for r in batch if page_state(r) not in _LEFT_OUT and r.number not in hidden]
            rewritten = store.pages.rewritten_texts(rows)
            for row in store.pages.shown(rows):
                if row.number not in rewritten and (stored := store.pages.response(row.number)):
                    yield Capture(row.url, row.fetched_at, *stored)
                elif row.drop_reason not in (Reason.NOINDEX, Reason.LIST, Reason.PART):
                    stated = {"title": row.title, "published": row.published, "author": row.author}
                    text = store.pages.shown_texts([row])[row.number]
                    yield Capture.of_text(row.url, row.fetched_at, text, **stated)


def check_sources(locations: Sequence[str]) -> None:
    for location in locations:
        path = Path(location).expanduser()
        if "://" in location and not is_crawl(location):
            raise CrawlError(f"An import fetches nothing: download {location} first.")
        if not (is_crawl(location) or path.is_file() or path.is_dir()):
            raise CrawlError(f"The source {location} is no file, folder or crawl.")


class Sources:
    """Files, folders and crawls. `saved` gives what an earlier run took from `positions`."""

    def __init__(
        self,
        locations: Sequence[str],
        max_bytes: float = 0,
        saved: Callable[[str], bytes | None] = lambda _: None,
    ) -> None:
        self._locations, self._most, self._saved = locations, int(max_bytes) or _NO_LIMIT, saved
        self._moved: dict[str, _Position] = {}
        self._warcs: list[_File] = []
        self._has_revisits = False
        self.files_read_before = 0
        self.current = ""  # the file that is being read

    def positions(self) -> dict[str, bytes]:
        """Those that have moved since the last call. Save them with the captures given so far."""
        moved, self._moved = self._moved, {}
        return {name: json.dumps(asdict(place)).encode() for name, place in moved.items()}

    def __iter__(self) -> Iterator[Capture | Skipped]:
        for location in self._locations:
            if is_crawl(location):
                self.current = "a crawl"  # its URL may hold a password
                yield from _from_crawl(location)
            else:
                for source in _walk(location):
                    yield from self._named(source)
        if self._has_revisits:
            self.current = "the revisit records"
            stamp = " ".join(warc.stamp for warc in self._warcs)
            yield from self._resumed(f"revisits {stamp}", revisited(self._records))

    def _records(self) -> Iterator[Record]:
        for warc in self._warcs:
            with warc.open() as file:
                found = read_warc(file, warc.time, self._most)
                yield from (record for record in found if isinstance(record, Record))

    def _named(
        self, source: _File, package: zipfile.ZipFile | None = None
    ) -> Iterator[Capture | Skipped]:
        """What is skipped gets its file's name."""
        self.current = str(source)
        try:
            with source.open(package) as file:
                found = format_of(file, str(source))
                if found == Format.ZIP and not source.member:
                    with zipfile.ZipFile(file) as package:
                        for member in _members(source, package):
                            yield from self._named(member, package)
                    return
                for item in self._read(source, file, found):
                    if isinstance(item, Skipped) and item.name:
                        item = Skipped(item.why, f"{item.name} in {source}")
                    yield item
        except _BAD_FILE as error:
            yield Skipped(getattr(error, "strerror", None) or DAMAGED, str(source))

    def _read(
        self, source: _File, file: IO[bytes], found: Format | None
    ) -> Iterator[Capture | Skipped]:
        match found:
            case Format.ZIP:
                yield Skipped("an archive in an archive", "all")
            case Format.WARC:
                yield from self._resumed(source.stamp, read_warc(file, source.time, self._most))
                self._warcs.append(source)
            case None:
                yield _as_page(source, file, self._most)
            case _:
                is_asked_for = not str(source).endswith(".json") or self._is_given(source)
                captures = read_captures(file, source.url, source.time)
                for item in self._resumed(source.stamp, captures):
                    is_other_data = isinstance(item, Skipped) and item.why == NO_TEXT
                    yield NOT_A_PAGE if is_other_data and not is_asked_for else item

    def _is_given(self, source: _File) -> bool:
        return any(Path(location).expanduser() == source.path for location in self._locations)

    def _resumed(
        self, stamp: str, items: Iterator[Capture | Record | Skipped]
    ) -> Iterator[Capture | Skipped]:
        name = f"import {urls.number(stamp)}"
        position = _Position(**json.loads(self._saved(name) or b"{}"))
        self.files_read_before += position.is_done
        for item in () if position.is_done else islice(items, position.records, None):
            position.records += 1
            self._moved[name] = position
            if not isinstance(item, Record):
                yield item
            elif item.is_revisit:
                position.has_revisits |= item.capture.may_be_a_page
            else:
                yield item.capture
        position.is_done, self._moved[name] = True, position
        self._has_revisits |= position.has_revisits
