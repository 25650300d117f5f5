"""PostgreSQL as the store of many workers. Advisory locks order their transactions."""

import logging
import time
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from typing import Any, ClassVar, TypeVar
from urllib.parse import quote

import psycopg
from psycopg.conninfo import conninfo_to_dict

from topic_crawler.errors import CrawlError
from topic_crawler.store.database import Database, Lock, Row

_T = TypeVar("_T")
_LONGEST_OUTAGE = 600
# Locks are keyed by schema too, so that crawls in one database do not wait for each other.
_LOCK = "SELECT pg_advisory_xact_lock(hashtext(current_schema()), ?)"
logger = logging.getLogger(__name__)


class Postgres(Database):
    shared = True
    among = "= ANY(?::bigint[])"
    skip_locked = "FOR UPDATE SKIP LOCKED"
    types: ClassVar = {"INT": "BIGINT", "REAL": "DOUBLE PRECISION", "BLOB": "BYTEA"}

    def __init__(self, url: str) -> None:
        self._url = url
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
            connect_timeout=10,
            client_encoding="UTF8",
            keepalives_idle=30,
        )
        # A frozen worker must not hold a lock for ever. Every statement here has an index to use,
        # whatever the statistics of a fast-growing table say.
        self.run("SET idle_in_transaction_session_timeout = '2min'")
        self.run("SET enable_seqscan = off")
        self.run("SET enable_bitmapscan = off")
        self.run("SET jit = off")
        self._skew = float(self.value("SELECT extract(epoch FROM clock_timestamp())")) - time.time()

    def _fault(self, error: psycopg.Error) -> CrawlError:
        cause = str(error).strip().splitlines()[0].rstrip(".")
        return CrawlError(f"Cannot use the store at {self.location}: {cause}.")

    def rows(self, sql: str, *values: Any) -> list[Row]:
        return self._connection.execute(sql.replace("?", "%s"), values, binary=True).fetchall()

    def run(self, sql: str, *values: Any) -> int:
        return self._connection.execute(sql.replace("?", "%s"), values).rowcount

    def many(self, sql: str, rows: Sequence[Sequence[Any]]) -> None:
        if len(rows) == 1:
            self.run(sql, *rows[0])
        elif rows:
            self._connection.cursor().executemany(sql.replace("?", "%s"), rows)

    @contextmanager
    def transaction(self, lock: Lock = Lock.WRITE) -> Iterator[None]:
        with self._connection.transaction():
            self.run(_LOCK, int(lock))
            yield

    def listed(self, numbers: Iterable[int]) -> str:
        return f"{{{','.join(map(str, numbers))}}}"

    def has_table(self, name: str) -> bool:
        # to_regclass answers from a cache, which misses a table that another worker has just made.
        sql = "SELECT 1 FROM pg_tables WHERE schemaname = current_schema() AND tablename = ?"
        return bool(self.rows(sql, name))

    def claim(self) -> None:
        """Any number of workers may crawl."""

    def persist(self, work: Callable[[], _T]) -> _T:
        deadline = None
        while True:
            try:
                if self._connection.closed:
                    self._connect()
                return work()
            except psycopg.Error as error:
                passing = self._connection.closed or isinstance(
                    error, psycopg.errors.DeadlockDetected
                )
                if passing and deadline is None:
                    deadline = time.monotonic() + _LONGEST_OUTAGE
                    logger.warning("Lost %s; waiting for it to come back.", self.location)
                if not passing or not self.patient or time.monotonic() > (deadline or 0):
                    raise self._fault(error) from None
                time.sleep(0.3)

    def now(self) -> float:
        return time.time() + self._skew

    def size(self) -> int:
        return int(self.value("SELECT pg_database_size(current_database())"))

    def close(self) -> None:
        self._connection.close()
