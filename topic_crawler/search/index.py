"""The search index: a tantivy folder that follows the store, and can always be rebuilt from it."""

import json
import shutil
import zlib
from collections.abc import Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import platformdirs
import tantivy
from filelock import FileLock

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.language.characters import simplify
from topic_crawler.language.words import Segmenter
from topic_crawler.search.terms import PAIRED_RUN, chinese_words, grams
from topic_crawler.state.graph import page_graph
from topic_crawler.state.setup import Setup
from topic_crawler.store.pages import day_of
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store

_VERSION = 2
_STALE_AUTHORITY = 1.1  # HITS runs again when the crawl has grown by this factor


def _schema() -> tantivy.Schema:
    builder = tantivy.SchemaBuilder()
    for name in ("title", "text", "anchors"):
        builder.add_text_field(name, tokenizer_name="whitespace")
    for name in ("title_words", "text_words"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="freq")
    for name in ("characters", "tags"):
        builder.add_text_field(name, tokenizer_name="whitespace", index_option="basic")
    for name in ("site", "lang", "dewey", "kind", "month"):
        builder.add_text_field(name, fast=True, tokenizer_name="raw", index_option="basic")
    for name in ("number", "day"):
        builder.add_integer_field(name, indexed=True, fast=True)
    builder.add_float_field("relevance", fast=True)
    return builder.build()


def title_tag(title: str) -> str:
    return f"title:{urls.number(' '.join(grams(title)))}"


def _folder(store: Store, setup: Setup) -> Path:
    if not store.db.shared and not store.db.is_read_only:
        return Path(store.db.location, "index")
    return platformdirs.user_cache_path("topic-crawler") / setup.name


@dataclass
class _State:
    """How far the index has followed the store, and the checksum of each of its files."""

    revision: int = 0
    number: int = 0
    files: dict[str, int] = field(default_factory=dict)


def _checksum(path: Path) -> int:
    total = 0
    with path.open("rb") as file:
        while block := file.read(1 << 20):
            total = zlib.crc32(block, total)
    return total


class Index:
    """The full-text index, which follows the store."""

    def __init__(self, store: Store, setup: Setup) -> None:
        self._store, self._name = store, setup.name
        self.segmenter = Segmenter(setup.topic.dictionary)
        self.schema = _schema()
        self.authority = np.zeros(0)  # by page number, from 1
        self._folder = _folder(store, setup)
        self._index: tantivy.Index | None = None
        self._revision = -1

    def searcher(self) -> tantivy.Searcher:
        assert self._index is not None
        return self._index.searcher()

    def behind(self) -> int:
        """About how many changes `catch_up` has to make."""
        return self._store.metadata.counters().revision - self._state().revision

    def _state(self) -> _State:
        with suppress(OSError, ValueError, KeyError, TypeError, AttributeError):
            saved = json.loads((self._folder / "state.json").read_text())
            if (saved.pop("version"), saved.pop("crawl")) == (_VERSION, self._name):
                return _State(**saved)
        return _State()

    def _checksums(self, known: Mapping[str, int]) -> dict[str, int]:
        """Only meta.json is ever rewritten, so what is `known` of the other files still holds."""
        paths = (path for path in (self._folder / "tantivy").glob("*") if path.name[0] != ".")
        return {
            path.name: (path.suffix != ".json" and known.get(path.name)) or _checksum(path)
            for path in paths
        }

    def catch_up(self) -> None:
        revision = self._store.metadata.counters().revision
        if revision == self._revision:
            return
        self._index = self._index if (self._folder / "tantivy" / "meta.json").exists() else None
        try:
            self._folder.mkdir(parents=True, exist_ok=True)
            with FileLock(self._folder / "lock"):
                try:
                    self._update(self._state())
                except (ValueError, EOFError, FileNotFoundError):  # damaged: build it again
                    self._update(_State())
        except (OSError, ValueError) as error:
            raise CrawlError(
                f"Cannot write the search index in {self._folder}: {error}."
            ) from error
        self._revision = revision

    def _update(self, state: _State) -> None:
        pages, data = self._store.pages, self._folder / "tantivy"
        is_whole = self._index is not None or state.files.items() <= self._checksums({}).items()
        if not (is_whole and 0 < state.revision <= self._store.metadata.counters().revision):
            for stale in ("state.json", "authority.npy"):
                (self._folder / stale).unlink(missing_ok=True)
            shutil.rmtree(data, ignore_errors=True)
            data.mkdir(exist_ok=True)
            state, self._index = _State(), None
        if self._index is None:
            self._index = tantivy.Index(self.schema, str(data))
            self._index.config_reader("manual")
        if batch := pages.revised_after(state.revision, state.number):
            writer, last = (
                self._index.writer(100_000_000, 1),
                self._store.metadata.counters().revision,
            )
            while batch:
                self._write(writer, batch)
                state.revision, state.number = batch[-1].revision, batch[-1].number
                batch = (
                    pages.revised_after(state.revision, state.number)
                    if state.revision <= last
                    else []
                )
            writer.commit()
            writer.wait_merging_threads()
            state.files = self._checksums(state.files)
            saved = {"version": _VERSION, "crawl": self._name, **asdict(state)}
            (self._folder / "state.json").write_text(json.dumps(saved))
        self._index.reload()
        path = self._folder / "authority.npy"
        self.authority = np.load(path) if path.exists() else np.zeros(0)
        if pages.last() > _STALE_AUTHORITY * len(self.authority):
            self.authority = page_graph(self._store).authorities
            np.save(path, self.authority)

    def _write(self, writer: tantivy.IndexWriter, rows: list[PageRow]) -> None:
        """Only the best copy of a text is indexed, which is how duplicates fold into one hit."""
        shown = [row for row in rows if row.cluster == row.number and not row.withheld]
        texts = self._store.pages.whole_texts([row.number for row in shown])
        entries = self._store.queue.known([row.id for row in shown])
        for row in rows:
            writer.delete_documents_by_query(
                tantivy.Query.term_query(self.schema, "tags", f"page:{row.number}")
            )
        for row in shown:
            writer.add_document(
                self._document(row, simplify(texts[row.number]), entries[row.id].anchors)
            )

    def _document(self, row: PageRow, text: str, anchors: str) -> tantivy.Document:
        host = urls.host(row.url)
        labels = urls.hostname(host).split(".")
        tags = [
            f"page:{row.number}",
            title_tag(row.title),
            f"site:{host}",
            f"relevant:{row.relevant}",
        ]
        tags += [f"site:{'.'.join(labels[start:])}" for start in range(len(labels))]
        tags += [f"dewey:{row.dewey[:digits]}" for digits in (1, 2, 3) if row.dewey]
        fields = {
            "title": grams(row.title, row.lang),
            "text": grams(text, row.lang),
            "anchors": grams(anchors, row.lang),
            "title_words": chinese_words(row.title, self.segmenter),
            "text_words": chinese_words(text, self.segmenter),
            "characters": list(
                "".join(PAIRED_RUN.findall("".join(set(simplify(row.title) + text))))
            ),
            "tags": tags,
            "site": [host],
            "lang": [row.lang],
            "dewey": [row.dewey or ""],
            "kind": [row.kind],
            "month": [day_of(row).isoformat()[:7]],
        }
        document = tantivy.Document()
        for name, terms in fields.items():
            document.add_text(name, " ".join(terms))
        document.add_integer("number", row.number)
        document.add_integer("day", day_of(row).toordinal())
        document.add_float("relevance", row.relevance)
        return document
