"""PostgreSQL as the store of many workers.

A page's transactions each go to the server as one message, which it carries out to the end by
itself. So no lock is held while the network or a worker takes its time. Nothing is set or prepared
for a session, which a pooler may share with other clients.
"""

import logging
import re
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

import psycopg
from psycopg import Connection
from psycopg.adapt import Transformer
from psycopg.conninfo import conninfo_to_dict
from psycopg.errors import DeadlockDetected, SerializationFailure, UniqueViolation
from psycopg.pq import TransactionStatus

from topic_crawler.errors import CrawlError
from topic_crawler.store.database import Conflict, Database, Row, Rows, StoreDown, Then

_PARAMETER = re.compile(r"\?|(?<![:\w]):([a-z_]+)")
_T = TypeVar("_T")
_LONGEST_OUTAGE = 600  # seconds
_MAX_CONFLICTS = 5
_LONGEST_SILENCE = 5000  # milliseconds, after which the server ends an exclusive transaction
# Locks are keyed by schema too, so that crawls in one database do not wait for each other.
_LOCK = "SELECT pg_advisory_xact_lock{}(hashtext(current_schema()), {})"
_WRITING, _TURN = 1, 2
# Every statement here has an index to use, whatever the statistics of a fast-growing table say.
_SETTINGS = (
    b"SELECT set_config('enable_seqscan', 'off', true), set_config('jit', 'off', true), "
    b"set_config('enable_bitmapscan', 'off', true)"
)
_COMMIT = b"COMMIT"
_REMEDIES = {
    "statement pooling": "set the pooler's pool_mode to transaction",
    "permission denied for schema": "make the role the database's owner, or grant it CREATE there",
}
logger = logging.getLogger(__name__)


def _elements(kind: str, values: Sequence[Any]) -> list[str]:
    if kind == "text":
        escaped = (value and value.replace("\\", "\\\\").replace('"', '\\"') for value in values)
        return ["NULL" if text is None else f'"{text}"' for text in escaped]
    if kind == "bytea":
        return ["NULL" if value is None else f"\\\\x{value.hex()}" for value in values]
    number = int if kind == "int8" else float
    return ["NULL" if value is None else repr(number(value)) for value in values]


class Literals:
    """Writes values into SQL text, so that many statements fit in one message."""

    def __init__(self, connection: Connection[Any]) -> None:
        self._quote = Transformer(connection).as_literal

    def bind(self, sql: str, values: Sequence[Any]) -> bytes:
        """Puts the values in the place of each `?`, or those of a dict in that of each `:name`."""
        if not values:
            return sql.encode()
        parts, in_order = _PARAMETER.split(sql), iter(values)
        bound = [parts[0].encode()]
        for name, rest in zip(parts[1::2], parts[2::2], strict=True):
            bound += [self._quote(values[0][name] if name else next(in_order)), rest.encode()]
        return b"".join(bound)

    def array(self, kind: str, values: Sequence[Any]) -> bytes:
        """psycopg's own way with lists takes several times as long."""
        quoted = self._quote(f"{{{','.join(_elements(kind, values))}}}")
        return quoted + f"::{kind}[]".encode()


def _as_given(sql: str) -> str:
    return re.sub(r":(\w+)", r"given_\1", sql)


class Postgres(Database):
    """A store that many workers share."""

    shared = True
    among = "= ANY(?::bigint[])"
    one_of = "= ANY(ARRAY({}))"
    values_of = "unnest({}::bigint[]) AS value"
    skip_locked = "FOR UPDATE SKIP LOCKED"
    types: ClassVar = {
        "INT": "BIGINT",
        "REAL": "DOUBLE PRECISION",
        "BLOB": "BYTEA",
        "NO_BYTES": "''",
    }

    def __init__(self, url: str) -> None:
        self._url = url
        self._unsent: list[tuple[bytes, Then | None]] = []
        self._is_gathering = self._is_open = False
        self._column_types: dict[tuple[str, str], str] = {}
        try:
            parts = conninfo_to_dict(url)
        except psycopg.Error:  # its message may quote the password
            raise CrawlError("The store is not a valid PostgreSQL URL.") from None
        if "@" in f"{parts.get('host')}{parts.get('dbname')}{parts.get('port')}":
            raise CrawlError("Write any @ or / in the store's password as %40 or %2F.")
        user, port = parts.get("user"), parts.get("port")
        place = f"{quote(str(parts.get('host', '')), safe=':,')}{f':{port}' if port else ''}"
        self.location = (
            f"postgresql://{f'{user}@' if user else ''}{place}/{parts.get('dbname', '')}"
        )
        try:
            self._connect()
        except psycopg.Error as error:
            raise self._fault(error) from None

    def _connect(self) -> None:
        self._connection = psycopg.connect(
            self._url,
            autocommit=True,
            connect_timeout=5,
            client_encoding="UTF8",
            keepalives_idle=30,
            prepare_threshold=None,
        )
        if (encoding := self._connection.info.parameter_status("server_encoding")) != "UTF8":
            self._connection.close()
            raise CrawlError(
                f"The database at {self.location} is encoded in {encoding}, which cannot hold "
                "every language: create one with ENCODING 'UTF8'."
            )
        self._literals = Literals(self._connection)
        self._skew = float(self.value("SELECT extract(epoch FROM clock_timestamp())")) - time.time()

    def _fault(self, error: psycopg.Error) -> CrawlError:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        advice = next((f": {text}" for sign, text in _REMEDIES.items() if sign in cause), "")
        return CrawlError(f"Cannot use the store at {self.location}: {cause}{advice}.")

    # Messages

    def _add(self, statement: bytes, then: Then | None = None) -> None:
        self._unsent.append((statement, then))
        if not self._is_gathering:
            self.send()

    def later(self, sql: str, *values: Any, then: Then | None = None) -> None:
        self._add(self._literals.bind(sql, values), then)

    def send(self) -> None:
        if not self._unsent:
            return
        message: list[tuple[bytes, Then | None]] = []
        for statement in self._unsent:
            if not message or message[-1][0] == _COMMIT:
                message.append((_SETTINGS, None))
            message.append(statement)
        self._unsent = []
        try:
            cursor = self._connection.execute(b";".join(statement for statement, _ in message))
        except (DeadlockDetected, SerializationFailure, UniqueViolation) as error:
            self._roll_back()
            raise Conflict(str(self._fault(error))) from None
        answers = []
        for _, then in message:
            if then:
                answers.append((then, cursor.fetchall()))
            self._changed = cursor.rowcount
            cursor.nextset()
        for then, rows in answers:
            then(rows)

    @contextmanager
    def together(self) -> Iterator[None]:
        was_gathering, self._is_gathering = self._is_gathering, True
        try:
            yield
            if not was_gathering:
                self.send()
        except BaseException:
            self._roll_back()
            raise
        finally:
            self._is_gathering = was_gathering

    def _roll_back(self) -> None:
        self._unsent, self._is_open = [], False
        if self._connection.info.transaction_status != TransactionStatus.IDLE:
            with suppress(psycopg.Error):  # a lost connection has rolled back by itself
                self._connection.execute("ROLLBACK")

    # Statements

    def rows(self, sql: str, *values: Any) -> list[Row]:
        found: list[Row] = []
        self.later(sql, *values, then=found.extend)
        self.send()
        return found

    def run(self, sql: str, *values: Any) -> int:
        self.later(sql, *values)
        self.send()
        return self._changed

    def learn_tables(self) -> None:
        sql = (
            "SELECT table_name::text, column_name::text, udt_name::text "
            "FROM information_schema.columns WHERE table_schema = current_schema()"
        )
        self._column_types = {(table, column): kind for table, column, kind in self.rows(sql)}

    def _given(self, table: str, columns: Sequence[str], rows: Rows) -> bytes:
        """The rows as a table, in which each column's name begins with `given_`."""
        arrays = (
            self._literals.array(self._column_types[table, column], values)
            for column, values in zip(columns, zip(*rows, strict=True), strict=True)
        )
        names = ", ".join(f"given_{column}" for column in columns)
        return b"unnest(%b) AS given(%b)" % (b", ".join(arrays), names.encode())

    def insert(
        self,
        table: str,
        columns: Sequence[str],
        rows: Rows,
        on_conflict: str = "",
        computed: Mapping[str, str] | None = None,
    ) -> None:
        if rows:
            values = ", ".join((computed or {}).get(name, f"given_{name}") for name in columns)
            head = f"INSERT INTO {table} ({', '.join(columns)}) SELECT {values} FROM "
            tail = f" ORDER BY 1 {on_conflict}"  # workers that insert in one order cannot deadlock
            self._add(head.encode() + self._given(table, columns, rows) + tail.encode())

    def update(self, table: str, columns: Sequence[str], rows: Rows, sets: str, where: str) -> None:
        if rows:
            head, tail = f"UPDATE {table} SET {_as_given(sets)} FROM ", f" WHERE {_as_given(where)}"
            self._add(head.encode() + self._given(table, columns, rows) + tail.encode())

    # Transactions

    @contextmanager
    def transaction(self, deferred: bool = False) -> Iterator[None]:
        with self.together():
            if not deferred:
                self.begin(exclusive=True)
            yield
            if self._is_open:
                self._add(_COMMIT)
                self._is_open = False

    def begin(self, exclusive: bool) -> bool:
        if self._is_open:
            return False
        self._is_open = True
        self.later("BEGIN")
        if exclusive and not self.is_alone:
            self.later(f"SET LOCAL idle_in_transaction_session_timeout = {_LONGEST_SILENCE}")
        self.later(_LOCK.format("" if exclusive else "_shared", _WRITING))
        return True

    def take_turn(self) -> None:
        self.later(_LOCK.format("", _TURN))

    def lock_urls(self, identities: Iterable[int]) -> None:
        locked = f"SELECT 1 FROM urls WHERE id {self.among} ORDER BY id FOR UPDATE"
        self.later(f"SELECT count(*) FROM ({locked}) AS locked", self.listed(identities))

    def require(self, table: str, columns: Sequence[str], rows: Rows) -> None:
        if not rows:
            return
        key, *rest = columns
        same = "".join(f" AND {name} IS NOT DISTINCT FROM given_{name}" for name in rest)
        join = f" JOIN {table} ON {key} = given_{key}{same}".encode()
        self._add(
            b"DO $check$ BEGIN IF (SELECT count(*) FROM %b%b) <> %d "
            b"THEN RAISE serialization_failure; END IF; END $check$"
            % (self._given(table, columns, rows), join, len(rows))
        )

    def listed(self, numbers: Iterable[int]) -> str:
        return f"{{{','.join(map(str, numbers))}}}"

    def has_table(self, name: str) -> bool:
        # to_regclass answers from a cache, which misses a table that another worker has just made.
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.rows(sql, name))

    def claim(self) -> None:
        """Any number of workers may crawl."""

    def persist(self, work: Callable[[], _T]) -> _T:
        deadline, conflicts, is_new = None, 0, False
        while True:
            try:
                if self._connection.closed:
                    is_new = True
                    self._connect()
                return work()
            except Conflict:  # a deadlock, which the other party has won
                if (conflicts := conflicts + 1) > _MAX_CONFLICTS:
                    raise
            except psycopg.Error as error:
                passing = self._connection.closed and not any(
                    sign in str(error) for sign in _REMEDIES
                )
                if passing and not is_new:  # the server may be back already
                    continue
                if passing and deadline is None and self.waits_out_outages:
                    deadline = time.monotonic() + _LONGEST_OUTAGE
                    logger.warning("Lost %s; waiting for it to come back.", self.location)
                if not passing or not self.waits_out_outages or time.monotonic() > (deadline or 0):
                    fault = self._fault(error)
                    raise (StoreDown(str(fault)) if passing else fault) from None
                time.sleep(0.3)

    def now(self) -> float:
        return time.time() + self._skew

    def size(self) -> int:
        return int(self.value("SELECT pg_database_size(current_database())"))

    def close(self) -> None:
        self._connection.close()
