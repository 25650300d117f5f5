"""What the store needs of an SQL engine."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Iterable, Sequence
from contextlib import AbstractContextManager
from enum import IntEnum
from typing import Any, ClassVar, TypeVar

Row = tuple[Any, ...]
_T = TypeVar("_T")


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
    is_read_only = False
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

    def is_claimed(self) -> bool | None:
        """Whether some process has the right to crawl, or None if that cannot be told."""
        return None

    def migrating(self) -> AbstractContextManager[None]:
        """The transaction in which the tables are brought up to date."""
        return self.transaction()

    def is_held_up(self) -> bool:
        """Whether a transaction begun now would have to wait for this process's own upkeep."""
        return False

    def now(self) -> float:
        """Seconds since 1970, by the clock that all workers share."""
        return time.time()

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None
