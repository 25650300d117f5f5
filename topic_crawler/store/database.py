"""What the store needs of an SQL engine, and SQLite's answer."""

import json
import sqlite3
import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import AbstractContextManager, contextmanager
from enum import IntEnum
from pathlib import Path
from typing import Any, ClassVar, TypeVar

from filelock import FileLock, Timeout

from topic_crawler.errors import CrawlError
from topic_crawler.store.checkpoints import Checkpoints

Row = tuple[Any, ...]
_T = TypeVar("_T")
FILE_NAME = "crawl.db"


class Lock(IntEnum):
    """What a transaction excludes. SQLite has one lock for both."""

    WRITE = 1
    LEASE = 2


class Database(ABC):
    """Statements use `?` for values. `x {among}` tests for membership in `listed(numbers)`."""

    shared: ClassVar[bool]
    among: ClassVar[str]
    skip_locked: ClassVar[str]
    types: ClassVar[dict[str, str]]
    location: str  # safe to print
    patient = True  # whether to wait out an outage

    @abstractmethod
    def rows(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def run(self, sql: str, *values: Any) -> int:
        """Returns how many rows changed."""

    @abstractmethod
    def many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None: ...

    @abstractmethod
    def transaction(self, lock: Lock = Lock.WRITE) -> AbstractContextManager[None]: ...

    @abstractmethod
    def listed(self, numbers: Iterable[int]) -> Any: ...

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    @abstractmethod
    def claim(self) -> None:
        """Takes the right to crawl, until this connection closes."""

    @abstractmethod
    def persist(self, work: Callable[[], _T]) -> _T:
        """Does work that may be repeated. Outages are waited out; other faults are `CrawlError`."""

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...

    def is_held_up(self) -> bool:
        """Whether a transaction begun now would have to wait for this process's own upkeep."""
        return False

    def now(self) -> float:
        """Seconds since 1970, by the clock that all workers share."""
        return time.time()

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None


class SQLite(Database):
    shared = False
    among = "IN (SELECT value FROM json_each(?))"
    skip_locked = ""
    types: ClassVar = {"INT": "INTEGER", "REAL": "REAL", "BLOB": "BLOB"}

    def __init__(self, folder: Path | None) -> None:
        """Without a folder, the database is in memory."""
        self.location = str(folder or "memory")
        self._folder = folder
        self._claim: FileLock | None = None
        self._checkpoints: Checkpoints | None = None
        self._connection = self.persist(self._connect)

    def _connect(self) -> sqlite3.Connection:
        path = self._folder / FILE_NAME if self._folder else ":memory:"
        connection = sqlite3.connect(path, 60, isolation_level=None, check_same_thread=False)
        # In WAL mode, NORMAL loses nothing to a killed process, and only the last commits to a
        # power cut.
        for setting in ("synchronous=NORMAL", "cache_size=-16000"):
            connection.execute(f"PRAGMA {setting}")
        if not connection.execute("PRAGMA page_count").fetchone()[0]:
            connection.execute("PRAGMA journal_mode=WAL")
        return connection

    def rows(self, sql: str, *values: Any) -> list[Row]:
        return self._connection.execute(sql, values).fetchall()

    def run(self, sql: str, *values: Any) -> int:
        return self._connection.execute(sql, values).rowcount

    def many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if rows:
            self._connection.executemany(sql, rows)

    @contextmanager
    def transaction(self, lock: Lock = Lock.WRITE) -> Iterator[None]:
        self._connection.execute("BEGIN IMMEDIATE")
        with self._connection:
            yield

    def listed(self, numbers: Iterable[int]) -> str:
        return json.dumps(list(numbers))

    def has_table(self, name: str) -> bool:
        return bool(self.rows("SELECT 1 FROM sqlite_master WHERE name = ?", name))

    def claim(self) -> None:
        if self._folder:
            self._claim = FileLock(self._folder / "crawl.lock", thread_local=False)
            try:
                self._claim.acquire(timeout=0)
            except Timeout as error:
                raise CrawlError(f"A crawl is already running in {self.location}.") from error
            self._connection.execute("PRAGMA wal_autocheckpoint=0")
            self._checkpoints = Checkpoints(self._folder / FILE_NAME)

    def is_held_up(self) -> bool:
        return bool(self._checkpoints and self._checkpoints.restarting)

    def persist(self, work: Callable[[], _T]) -> _T:
        try:
            return work()
        except sqlite3.DatabaseError as error:
            if isinstance(error, sqlite3.ProgrammingError | sqlite3.IntegrityError):
                raise
            raise CrawlError(f"Cannot use the store in {self.location}: {error}.") from error

    def size(self) -> int:
        return int(self.value("PRAGMA page_count") * self.value("PRAGMA page_size"))

    def close(self) -> None:
        if self._checkpoints:
            self._checkpoints.stop()
        self._connection.close()
        if self._claim:
            self._claim.release()
