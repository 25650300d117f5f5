"""What the store needs of an SQL engine."""

import time
from abc import ABC, abstractmethod
from collections.abc import Callable, Collection, Iterable, Mapping, Sequence
from contextlib import AbstractContextManager, nullcontext
from typing import Any, ClassVar, TypeVar

from topic_crawler.errors import CrawlError

Row = tuple[Any, ...]
Rows = Sequence[Sequence[Any]]
Then = Callable[[list[Row]], object]
LOWEST_ID = -(2**63)
_T = TypeVar("_T")


class Conflict(CrawlError):
    """Another worker changed what a transaction had read. Nothing of it was written."""


class StoreDown(CrawlError):
    """The store's server cannot be reached."""


class Database(ABC):
    """Statements use `?` for values, or `:name` with one dict of them.

    A distant server makes round trips dear, so statements can be gathered into one message. The
    methods for that, and for the races between workers, do nothing where there is one writer.
    """

    shared: ClassVar[bool]
    among: ClassVar[str]  # `x {among}` tests for membership in `listed(numbers)`
    one_of: ClassVar[str]  # the same for a subquery, to be formatted with it
    values_of: ClassVar[str]  # a table of `value`, to be formatted with a listed parameter
    skip_locked: ClassVar[str]
    types: ClassVar[dict[str, str]]
    location: str  # safe to print
    is_read_only = False
    is_alone = False  # whether no other worker may be waiting for this one
    waits_out_outages = True  # whether to wait out an outage

    @abstractmethod
    def rows(self, sql: str, *values: Any) -> list[Row]: ...

    @abstractmethod
    def run(self, sql: str, *values: Any) -> int:
        """Returns how many rows changed."""

    def value(self, sql: str, *values: Any) -> Any:
        rows = self.rows(sql, *values)
        return rows[0][0] if rows else None

    @abstractmethod
    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Rows,
        on_conflict: str = "",
        computed: Mapping[str, str] | None = None,
    ) -> None:
        """`computed` gives expressions that take the place of some columns' values."""

    @abstractmethod
    def update(self, table: str, columns: Sequence[str], rows: Rows, sets: str, where: str) -> None:
        """For each row. In `sets` and `where`, `:name` is the row's value for that column."""

    def delete(self, table: str, key: str, keys: Collection[int]) -> None:
        if keys:
            self.later(f"DELETE FROM {table} WHERE {key} {self.among}", self.listed(keys))

    @abstractmethod
    def listed(self, numbers: Iterable[int]) -> Any: ...

    # Fewer round trips

    def together(self) -> AbstractContextManager[None]:
        """Within it, writes and `later` wait for the next `send`, `rows` or `run`, or its end."""
        return nullcontext()

    def later(self, sql: str, *values: Any, then: Then | None = None) -> None:
        """Gives the statement's rows to `then`, once it has been sent."""
        rows = self.rows(sql, *values)
        if then:
            then(rows)

    def send(self) -> None:
        return

    # Transactions

    @abstractmethod
    def transaction(self, deferred: bool = False) -> AbstractContextManager[None]:
        """It excludes all other writers. If `deferred`, it holds nothing until `begin`."""

    def begin(self, exclusive: bool) -> bool:
        """Begins a deferred transaction, and says whether others may have written until now.

        One that is not `exclusive` runs beside others, and must go to the server as one message.
        """
        return False

    def take_turn(self) -> None:
        """Orders the rest of this transaction: pages, hosts and counters are written in turn."""
        return

    def lock_urls(self, identities: Iterable[int]) -> None:
        """In one order, and before the turn, so that workers cannot deadlock."""
        return

    def require(self, table: str, columns: Sequence[str], rows: Rows) -> None:
        """A `Conflict` unless the table has these rows. The first column is its key."""
        return

    def migrating(self) -> AbstractContextManager[None]:
        """The transaction in which the tables are brought up to date."""
        return self.transaction()

    @abstractmethod
    def persist(self, work: Callable[[], _T]) -> _T:
        """Does work that may be repeated. Outages are waited out; other faults are `CrawlError`."""

    # The database as a whole

    @abstractmethod
    def has_table(self, name: str) -> bool: ...

    def learn_tables(self) -> None:
        """Call it after the tables have changed, before `insert` or `update`."""
        return

    @abstractmethod
    def claim(self) -> None:
        """Takes the right to crawl, until this connection closes."""

    def is_claimed(self) -> bool | None:
        """Whether some process has the right to crawl, or None if that cannot be told."""
        return None

    def now(self) -> float:
        """Seconds since 1970, by the clock that all workers share."""
        return time.time()

    @abstractmethod
    def size(self) -> int: ...

    @abstractmethod
    def close(self) -> None: ...
