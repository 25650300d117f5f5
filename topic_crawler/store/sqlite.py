"""SQLite as a crawl's store, by apsw, whose own SQLite lacks the WAL-reset race of older ones."""

import json
import os
import re
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import closing, contextmanager, suppress
from functools import cache
from pathlib import Path
from typing import Any, ClassVar, TypeVar

import apsw
from filelock import FileLock, Timeout

from topic_crawler.errors import CrawlError
from topic_crawler.store.database import Database, Row, Rows

_INTERVAL = 1.0  # seconds
_LONG_LOG = 25_000  # pages
_CATCH_UPS = 4
_CHECKPOINT_TIMEOUT = 200  # milliseconds to wait for a commit or a reader to end
_T = TypeVar("_T")
FILE_NAME = "crawl.db"
_BUSY_TIMEOUT = 60_000  # milliseconds to wait for another process's commit
_DAMAGE = (apsw.CorruptError, apsw.NotADBError, apsw.SQLError, UnicodeDecodeError)
_FAULTS = (
    *_DAMAGE,
    apsw.FullError,
    apsw.IOError,
    apsw.ReadOnlyError,
    apsw.CantOpenError,
    apsw.BusyError,
)


class Checkpoints:
    """Copies SQLite's log into its file, on a thread of its own."""

    def __init__(self, path: Path) -> None:
        self._path, self._stopped = path, threading.Event()
        self._thread = threading.Thread(target=self._run, daemon=True)
        self._thread.start()

    def _run(self) -> None:
        while not self._stopped.wait(_INTERVAL):
            # A fault loses nothing, as the log keeps all. If it lasts, a commit reports it.
            with suppress(apsw.Error), closing(apsw.Connection(str(self._path))) as connection:
                connection.set_busy_timeout(_CHECKPOINT_TIMEOUT)
                connection.execute("PRAGMA synchronous=NORMAL")
                if connection.execute("PRAGMA wal_checkpoint(PASSIVE)").get[1] > _LONG_LOG:
                    self._restart(connection)

    def _restart(self, connection: apsw.Connection) -> None:
        """Only holding commits up lets the log start anew, so this leaves little for then."""
        for _ in range(_CATCH_UPS):
            connection.execute("PRAGMA wal_checkpoint(PASSIVE)").fetchall()
        connection.execute("PRAGMA wal_checkpoint(RESTART)").fetchall()

    def stop(self) -> None:
        self._stopped.set()
        self._thread.join()


@cache
def _numbered(sql: str, names: tuple[str, ...]) -> str:
    return re.sub(r":(\w+)", lambda found: f"?{names.index(found[1]) + 1}", sql)


class SQLite(Database):
    """A store in one file, or in memory, with one writer."""

    shared = False
    among = "IN (SELECT value FROM json_each(?))"
    one_of = "IN ({})"
    values_of = "json_each({})"
    skip_locked = ""
    types: ClassVar = {"INT": "INTEGER", "REAL": "REAL", "BLOB": "BLOB", "NO_BYTES": "x''"}

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, the database is in memory."""
        self.location = str(folder or "memory")
        self._folder = folder
        self._claim: FileLock | None = None
        self._checkpoints: Checkpoints | None = None
        self._copy: tempfile.TemporaryDirectory[str] | None = None
        if folder:
            places = [folder, *folder.glob(FILE_NAME)]
            self.is_read_only = not all(os.access(place, os.W_OK) for place in places)
        self._connect(folder / FILE_NAME if folder else None, self.is_read_only)

    def _connect(self, path: Path | None, is_read_only: bool) -> None:
        try:
            if path and is_read_only:
                # With no log beside it, nobody is writing, and SQLite need not make its lock file.
                has_log = path.with_name(f"{FILE_NAME}-shm").exists()
                uri = f"{path.resolve().as_uri()}?immutable={int(not has_log)}"
                flags = apsw.SQLITE_OPEN_READONLY | apsw.SQLITE_OPEN_URI
                self._connection = apsw.Connection(uri, flags)
            else:
                self._connection = apsw.Connection(str(path or ":memory:"))
        except _FAULTS as error:
            raise self._fault(error) from error
        self._connection.set_busy_timeout(_BUSY_TIMEOUT)
        # In WAL mode, NORMAL loses nothing to a killed process, and only the last commits to a
        # power cut.
        self.rows("PRAGMA synchronous=NORMAL; PRAGMA cache_size=-16000")
        if not is_read_only and not self.value("PRAGMA page_count"):
            self.rows("PRAGMA journal_mode=WAL")

    @contextmanager
    def migrating(self) -> Iterator[None]:
        """A read-only store of an earlier release is read from a temporary copy."""
        if self._folder and self.is_read_only:
            self._connection.close()
            self._copy = tempfile.TemporaryDirectory()
            for path in self._folder.glob(f"{FILE_NAME}*"):
                shutil.copyfile(path, Path(self._copy.name, path.name))
            self._connect(Path(self._copy.name, FILE_NAME), False)
        with self.transaction():
            yield
        self.rows(f"PRAGMA query_only={self.is_read_only}")

    def _fault(self, error: Exception) -> CrawlError:
        if isinstance(error, _DAMAGE):
            return CrawlError(
                f"The store in {self.location} is damaged ({error}): "
                f"restore {FILE_NAME} from a backup."
            )
        cause = "it is read-only" if isinstance(error, apsw.ReadOnlyError) else error
        return CrawlError(f"Cannot use the store in {self.location}: {cause}.")

    def rows(self, sql: str, *values: Any) -> list[Row]:
        try:
            is_named = len(values) == 1 and isinstance(values[0], dict)
            return self._connection.execute(sql, values[0] if is_named else values).fetchall()
        except _FAULTS as error:
            raise self._fault(error) from error

    def run(self, sql: str, *values: Any) -> int:
        self.rows(sql, *values)
        return self._connection.changes()

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Rows,
        on_conflict: str = "",
        computed: Mapping[str, str] | None = None,
    ) -> None:
        if rows:
            values = ", ".join((computed or {}).get(name, f":{name}") for name in columns)
            sql = f"INSERT INTO {table} ({', '.join(columns)}) VALUES ({values}) {on_conflict}"
            self._many(_numbered(sql, tuple(columns)), rows)

    def update(self, table: str, columns: Sequence[str], rows: Rows, sets: str, where: str) -> None:
        if rows:
            self._many(_numbered(f"UPDATE {table} SET {sets} WHERE {where}", tuple(columns)), rows)

    def _many(self, sql: str, rows: Rows) -> None:
        try:
            self._connection.executemany(sql, rows)
        except _FAULTS as error:
            raise self._fault(error) from error

    @contextmanager
    def transaction(self, deferred: bool = False) -> Iterator[None]:
        self.rows("BEGIN IMMEDIATE")
        try:
            yield
            self.rows("COMMIT")
        finally:
            if self._connection.in_transaction:
                self.rows("ROLLBACK")

    def listed(self, numbers: Iterable[int]) -> str:
        return json.dumps(list(numbers))

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def claim(self) -> None:
        if self.is_read_only:
            raise self._fault(apsw.ReadOnlyError())
        if self._folder:
            self._claim = FileLock(self._folder / "crawl.lock", thread_local=False)
            try:
                self._claim.acquire(timeout=0.3)  # `is_claimed` may be holding it for a moment
            except Timeout as error:
                raise CrawlError(f"A crawl is already running in {self.location}.") from error
            # Each round of leases makes several small temporary tables.
            self.rows("PRAGMA wal_autocheckpoint=0; PRAGMA temp_store=MEMORY")
            self._checkpoints = Checkpoints(self._folder / FILE_NAME)

    def is_claimed(self) -> bool | None:
        if self._folder is None or self.is_read_only:
            return None
        try:
            with FileLock(self._folder / "crawl.lock", timeout=0.02):
                return False
        except Timeout:
            return True

    def persist(self, work: Callable[[], _T]) -> _T:
        return work()

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.stop()
        self._connection.close()
        if self._copy:
            self._copy.cleanup()
        if self._claim:
            self._claim.release()
