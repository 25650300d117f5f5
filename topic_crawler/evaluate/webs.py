"""Frozen webs: a WARC, an earlier crawl, or responses held in memory."""

import gzip
import io
import lzma
import pickle
import tempfile
import zlib
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import IO, Any

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.reply import Reply
from topic_crawler.parsing.parser import Parser, ParseResult, RawResponse
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.sites.templates import match_of, templates_of
from topic_crawler.store.store import Store, is_url


@dataclass(frozen=True)
class Response:
    """One recorded response."""

    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes


class FrozenWeb:
    """Responses by URL key. They and their parses wait in a private temporary file."""

    def __init__(self, responses: Iterable[Response]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._responses: dict[str, int] = {}
        self._parsed: dict[str, int] = {}
        self.pages: dict[str, str] = {}  # from key to URL, for those that answer 200
        for response in responses:
            key = urls.key(response.url)
            if key not in self.pages:  # a page outranks a redirect between its own spellings
                self._responses[key] = self._spool(response)
                if response.status == 200:
                    self.pages[key] = response.url

    def _spool(self, value: object) -> int:
        place = self._file.seek(0, io.SEEK_END)
        pickle.dump(value, self._file)
        return place

    def _load(self, place: int) -> Any:
        self._file.seek(place)
        return pickle.load(self._file)

    def reply(self, url: str) -> Reply:
        if (place := self._responses.get(urls.key(url))) is None:
            return Reply(404, [], b"")
        response: Response = self._load(place)
        headers = [(k.encode(), v.encode("latin-1", "replace")) for k, v in response.headers]
        return Reply(response.status, headers, response.body)

    def parse(self, url: str, parser: Parser, is_listing: bool, templates: bytes) -> ParseResult:
        """Raises `FetchError` if the response is no page. Always give the same parser."""

        def read(known: bytes) -> ParseResult | FetchError:
            reply = self.reply(url)
            return parser.parse_all(
                [RawResponse(url, reply.text_headers(), reply.body, is_listing, known)]
            )[0]

        if (key := urls.key(url)) not in self._parsed:
            self._parsed[key] = self._spool(read(b""))
        outcome: ParseResult | FetchError = self._load(self._parsed[key])
        if isinstance(outcome, ParseResult) and (sample := outcome.use.sample):
            template = match_of(templates_of(templates), sample)
            outcome = read(templates) if template and template.is_usable else outcome
        if isinstance(outcome, FetchError):
            raise outcome
        return outcome

    def close(self) -> None:
        self._file.close()


def is_crawl(location: str) -> bool:
    return is_url(location) or Path(location).expanduser().is_dir()


def open_web(location: str) -> FrozenWeb:
    web = FrozenWeb(
        _crawled(location) if is_crawl(location) else _archived(Path(location).expanduser())
    )
    if not web.pages:
        raise CrawlError(
            "That web has no pages: it must be a WARC with responses, "
            "or a crawl that kept its raw ones."
        )
    return web


def _crawled(location: str) -> Iterator[Response]:
    with Store.open(location) as store:
        for batch in store.pages.batches():
            for row in batch:
                if stored := store.pages.response(row.number):
                    yield Response(row.url, 200, *stored)
        for entries in store.queue.batches():
            for entry in entries:
                if entry.reason == Reason.REDIRECT:
                    target = store.queue.history(entry.id)[-1][2]
                    yield Response(entry.url, 301, [("Location", target)], b"")


def _unpacked(path: Path) -> IO[bytes] | io.BufferedIOBase:
    with path.open("rb") as file:
        magic = file.read(2)
    return (
        lzma.open(path)
        if magic == b"\xfd7"
        else gzip.open(path)
        if magic == b"\x1f\x8b"
        else path.open("rb")
    )


def _archived(path: Path) -> Iterator[Response]:
    from warcio.archiveiterator import ArchiveIterator
    from warcio.exceptions import ArchiveLoadFailed

    try:
        with _unpacked(path) as stream:
            for record in ArchiveIterator(stream):
                url = urls.resolve(record.rec_headers.get_header("WARC-Target-URI") or "")
                if record.rec_type == "response" and url and record.http_headers:
                    status = record.http_headers.get_statuscode()
                    body = record.content_stream().read()
                    yield Response(
                        url,
                        int(status) if status.isdigit() else 0,
                        record.http_headers.headers,
                        body,
                    )
    except FileNotFoundError as error:
        raise CrawlError(f"The web {path} does not exist.") from error
    except (ArchiveLoadFailed, OSError, EOFError, lzma.LZMAError, zlib.error) as error:
        raise CrawlError(f"{path} is not a whole WARC file.") from error
