"""Webs that are parsed once, on every core, and kept in the user's cache.

Each page is read by its site's template as learnt from a few hundred pages, which is how a crawl
has it by its close.
"""

import hashlib
import pickle
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing
from dataclasses import replace
from functools import cache, cached_property, partial
from pathlib import Path
from typing import Any

import apsw
import platformdirs
from filelock import FileLock

from topic_crawler import urls
from topic_crawler.app.evaluate.parallel import in_parallel
from topic_crawler.app.evaluate.provenance import digest_of_web
from topic_crawler.app.evaluate.webs import NOT_FOUND, FrozenWeb, Response, open_web, parse_reply
from topic_crawler.extraction.site_reader import TemplateUse
from topic_crawler.fetch.reply import Reply
from topic_crawler.ingest.parse_results import ParseResult
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.template_learning import learn_template
from topic_crawler.inputs.job import Job
from topic_crawler.packing import compress, decompress
from topic_crawler.reasons import FetchError
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import new_setup
from topic_crawler.store.sqlite import SQLite
from topic_crawler.store.store import Store

_CHUNK = 400  # pages that one process parses together
_KEPT_FOR = 30 * 86400  # seconds since a parsed web was last used
_TABLE = "CREATE TABLE pages (key TEXT PRIMARY KEY, url TEXT, status INT, response, page, contexts)"

_Row = tuple[str, str, int, bytes, bytes | None, bytes | None]


def _packed(value: object) -> bytes:
    return compress(pickle.dumps(value))


def _unpacked(packed: bytes) -> Any:
    return pickle.loads(decompress(packed))


@cache
def _reader(path: Path) -> apsw.Connection:
    return apsw.Connection(str(path), apsw.SQLITE_OPEN_READONLY)


_PARSING_CODE = (
    "extraction/**/*.py dedup/*.py inputs/warc.py ingest/parse*.py ingest/sources.py "
    "model/link_evidence.py model/profile.py model/embedding.py urls.py page.py"
)


class ParsedWeb:
    """One or more parsed webs, as one. It is cheap to send to another process."""

    def __init__(self, files: Sequence[Path], with_contexts: bool = False) -> None:
        self.files, self._with_contexts = files, with_contexts

    def __reduce__(self) -> tuple[Any, ...]:
        return ParsedWeb, (self.files, self._with_contexts)

    @cached_property
    def pages(self) -> dict[str, str]:
        sql = "SELECT key, url FROM pages WHERE status = 200"
        return {key: url for file in self.files for key, url in _reader(file).execute(sql)}

    def _stored(self, url: str, column: str) -> Any:
        for file in self.files:
            sql = f"SELECT {column} FROM pages WHERE key = ?"
            if packed := _reader(file).execute(sql, (urls.key(url),)).get:
                return _unpacked(packed)
        return None

    def reply(self, url: str) -> Reply:
        """An HTML page's has no body."""
        response: Response | None = self._stored(url, "response")
        return response.reply() if response else NOT_FOUND

    def page(self, url: str) -> ParseResult | None:
        """None for anything but a page."""
        parsed: ParseResult | None = self._stored(url, "page")
        return parsed

    def parse(self, url: str, parser: Parser, is_listing: bool, templates: bytes) -> ParseResult:
        if is_listing or (parsed := self.page(url)) is None:
            return parse_reply(url, self.reply(url), parser, is_listing, b"")
        if self._with_contexts:
            parsed.contexts = self._stored(url, "contexts")
        return parsed


def parsed_web(locations: Sequence[str], job: Job, with_contexts: bool = False) -> ParsedWeb:
    """Each location is a WARC file or a crawl."""
    files = [
        parsed_file(digest_of_web(location), partial(open_web, location), job)
        for location in locations
    ]
    return ParsedWeb(files, with_contexts)


def parsed_file(digest: str, load: Callable[[], FrozenWeb], job: Job) -> Path:
    """`digest` stands for the content of what `load` gives."""
    options = replace(
        ParserOptions.of(new_setup(job)),
        keeps_responses=False,
        keeps_contexts=True,
        may_defer_markdown=False,
    )
    folder = platformdirs.user_cache_path("topic-crawler") / "webs"
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)  # a crawl may hold private pages
    name = hashlib.sha256(f"{digest} {options} {_code_digest()}".encode()).hexdigest()[:32]
    path = folder / f"{name}.db"
    with FileLock(folder / "lock"):
        if not path.exists():
            _forget_unused(folder)
            with closing(load()) as web:
                _write(web, options, path)
        path.touch()
    return path


@cache
def _code_digest() -> str:
    package = Path(urls.__file__).parent
    files = sorted(file for pattern in _PARSING_CODE.split() for file in package.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).hexdigest()


def _forget_unused(folder: Path) -> None:
    for path in folder.glob("*.*"):
        if path.suffix == ".part" or path.stat().st_mtime < time.time() - _KEPT_FOR:
            path.unlink()


def _write(web: FrozenWeb, options: ParserOptions, path: Path) -> None:
    keys = sorted(web.keys(), key=lambda key: (key.partition("/")[0], urls.number(key)))
    chunks = (
        ([web.response(key) for key in keys[start : start + _CHUNK]], options)
        for start in range(0, len(keys), _CHUNK)
    )
    part = path.with_suffix(".part")
    with closing(apsw.Connection(str(part))) as database, database:
        database.execute(_TABLE)
        for rows in in_parallel(_parse, chunks, pages=len(keys)):
            database.executemany("INSERT INTO pages VALUES (?, ?, ?, ?, ?, ?)", rows)
    part.replace(path)


def _parse(responses: list[Response], options: ParserOptions) -> list[_Row]:
    parsed = dict(by_templates(responses, Parser(options)))
    rows = []
    for number, response in enumerate(responses, 1):
        page = contexts = None
        if content := parsed.get(number):
            contexts, content.contexts = _packed(content.contexts), []
            content.use, content.response, content.page.markdown = TemplateUse(), b"", ""
            page = _packed(content)
            # What is no HTML may yet be asked for as a robots.txt or a sitemap.
            if content.identities and not content.is_listing:
                response = replace(response, body=b"")
        key = urls.key(response.url)
        rows.append((key, response.url, response.status, _packed(response), page, contexts))
    return rows


def by_templates(responses: list[Response], parser: Parser) -> Iterator[tuple[int, ParseResult]]:
    """Each page by its number from 1, and again if its template then reads it differently."""
    with Store(SQLite(None)) as store, store.batch() as batch:

        def read(number: int) -> Iterator[tuple[int, ParseResult]]:
            url, reply = responses[number - 1].url, responses[number - 1].reply()
            host = urls.number(urls.host(url))
            try:
                content = parse_reply(url, reply, parser, False, batch.site(host).templates)
            except FetchError:
                return
            row = PageRow(url, number=number, id=urls.identity(url), host=host, relevant=1)
            batch.save_page(row)
            learn_template(batch, row, content.use)
            yield number, content

        for number, response in enumerate(responses, 1):
            if response.status == 200:
                yield from read(number)
        batch.flush()
        for number in store.pages.to_reread(len(responses)):
            yield from read(number)
