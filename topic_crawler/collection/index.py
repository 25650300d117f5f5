"""The search index: a tantivy folder that follows the store, and can always be rebuilt from it."""

import json
import shutil
import zlib
from collections.abc import Iterable, Mapping
from contextlib import suppress
from dataclasses import asdict, dataclass, field
from pathlib import Path

import numpy as np
import platformdirs
import tantivy
from filelock import FileLock

from topic_crawler.collection.index_fields import document_of, schema
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.model.profile import Profile
from topic_crawler.reasons import Reason
from topic_crawler.store.link_graph import page_graph
from topic_crawler.store.pages import page_state
from topic_crawler.store.records import PageRow
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_VERSION = 4
_STALE_AUTHORITY = 1.1  # HITS runs again when the crawl has grown by this factor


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
        self.schema = schema()
        self.authority = np.zeros(0)  # by page number, from 1
        self._folder = _folder(store, setup)
        self._index: tantivy.Index | None = None
        self._searcher: tantivy.Searcher | None = None
        self._revision = -1

    def searcher(self) -> tantivy.Searcher:
        assert self._searcher is not None
        return self._searcher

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

    def catch_up(self) -> bool:
        """Says whether the store had changed."""
        revision = self._store.metadata.counters().revision
        if revision == self._revision:
            return False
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
        return True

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
        self._searcher = self._index.searcher()
        path = self._folder / "authority.npy"
        self.authority = np.load(path) if path.exists() else np.zeros(0)
        if pages.last() > _STALE_AUTHORITY * len(self.authority):
            self.authority = page_graph(self._store).authorities
            np.save(path, self.authority)

    def _write(self, writer: tantivy.IndexWriter, rows: list[PageRow]) -> None:
        """Only the best copy of a text is indexed, which is how duplicates fold into one hit."""
        pages = self._store.pages
        rows = list((pages.by_number({row.cluster for row in rows}) | _by_number(rows)).values())
        best = [row for row in rows if row.cluster == row.number and is_searchable(row)]
        shown, rewritten = _by_number(pages.shown(best)), pages.rewritten_texts(best)
        texts, features = pages.whole_texts(shown) | rewritten, pages.features(shown)
        entries = self._store.queue.known([row.id for row in shown.values()])
        copies = pages.urls_of_copies(shown)
        for row in rows:
            writer.delete_documents_by_query(
                tantivy.Query.term_query(self.schema, "tags", f"page:{row.number}")
            )
        for number, row in shown.items():
            document = document_of(
                row,
                text=texts[number],
                # The anchors may have words that the user's code took out.
                anchors="" if number in rewritten else entries[row.id].anchors,
                copies=copies.get(number, []),
                vector=Profile.unpack(features[number].profile).vector,
                segmenter=self.segmenter,
            )
            writer.add_document(document)


def is_searchable(row: PageRow) -> bool:
    return not row.drop_reason and page_state(row) != Reason.PENDING


def _by_number(rows: Iterable[PageRow]) -> dict[int, PageRow]:
    return {row.number: row for row in rows}
