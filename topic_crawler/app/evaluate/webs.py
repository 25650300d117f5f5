"""Frozen webs: a WARC, an earlier crawl, or responses held in memory."""

import pickle
import tempfile
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.reply import Reply
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.parser import Parser
from topic_crawler.ingest.sources import Sources
from topic_crawler.inputs.captures import Capture, Skipped
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.store import Store, is_url
from topic_crawler.terminal import say

NOT_FOUND = Reply(404, [], b"")


@dataclass(frozen=True)
class Response:
    """One recorded response."""

    url: str
    status: int
    headers: list[tuple[str, str]]
    body: bytes

    def reply(self) -> Reply:
        headers = [(k.encode(), v.encode("latin-1", "replace")) for k, v in self.headers]
        return Reply(self.status, headers, self.body)


class Web(Protocol):
    """What a replay crawls."""

    @property
    def pages(self) -> dict[str, str]:
        """From key to URL, for those that answer 200."""

    def reply(self, url: str) -> Reply: ...

    def parse(self, url: str, parser: Parser, is_listing: bool, templates: bytes) -> ParseResult:
        """Raises `FetchError` if the response is no page."""


def parse_reply(
    url: str, reply: Reply, parser: Parser, is_listing: bool, templates: bytes
) -> ParseResult:
    raw = RawResponse(url, reply.text_headers(), reply.body, is_listing, templates)
    (outcome,) = parser.parse_all([raw])
    if isinstance(outcome, FetchError):
        raise outcome
    return outcome


class FrozenWeb:
    """Responses by URL key, in a private temporary file. Each is parsed when it is fetched."""

    def __init__(self, responses: Iterable[Response]) -> None:
        self._file = tempfile.TemporaryFile()  # noqa: SIM115
        self._places: dict[str, int] = {}
        self.pages: dict[str, str] = {}
        for response in responses:
            key = urls.key(response.url)
            if key not in self.pages:  # a page outranks a redirect between its own spellings
                self._places[key] = self._file.tell()
                pickle.dump(response, self._file)
                if response.status == 200:
                    self.pages[key] = response.url

    def response(self, key: str) -> Response:
        self._file.seek(self._places[key])
        response: Response = pickle.load(self._file)
        return response

    def keys(self) -> list[str]:
        return list(self._places)

    def reply(self, url: str) -> Reply:
        key = urls.key(url)
        return self.response(key).reply() if key in self._places else NOT_FOUND

    def parse(self, url: str, parser: Parser, is_listing: bool, templates: bytes) -> ParseResult:
        return parse_reply(url, self.reply(url), parser, is_listing, templates)

    def close(self) -> None:
        self._file.close()


def is_crawl(location: str) -> bool:
    return is_url(location) or Path(location).expanduser().is_dir()


def open_web(location: str) -> FrozenWeb:
    web = FrozenWeb(_crawled(location) if is_crawl(location) else _archived(location))
    if not web.pages:
        raise CrawlError(
            "That web has no pages: it must be a WARC or WACZ with responses, "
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


def _archived(location: str) -> Iterator[Response]:
    for item in Sources([location]):
        if isinstance(item, Capture) and not urls.host(item.url).endswith(urls.MADE_UP):
            yield Response(item.url, item.status, item.headers, item.body)
        elif isinstance(item, Skipped) and item.name:
            say(f"Skipped {item.name}: {item.why}.")
