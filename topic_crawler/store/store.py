"""Opening a crawl's store, and copying one into another."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from types import TracebackType
from typing import Self, TypeVar

from topic_crawler.errors import CrawlError
from topic_crawler.store import schema
from topic_crawler.store.batch import Batch
from topic_crawler.store.database import Conflict, Database
from topic_crawler.store.events import Events
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.leases import Claims, Leases
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.pages import Pages
from topic_crawler.store.queue import Queue
from topic_crawler.store.sqlite import FILE_NAME, SQLite
from topic_crawler.store.writes import Tables

_T = TypeVar("_T")
_UNLOCKED_ATTEMPTS = 3


class NoCrawl(CrawlError):
    """The folder or database holds no crawl."""

    def __init__(self, place: str) -> None:
        super().__init__(f"There is no crawl in {place}.")
        self.place = place


def is_url(location: str) -> bool:
    return location.startswith(("postgresql://", "postgres://"))


def is_crawl(location: str) -> bool:
    return is_url(location) or (Path(location).expanduser() / FILE_NAME).exists()


def _connect(location: str, create: bool) -> Database:
    if is_url(location):
        try:
            from topic_crawler.store.postgres import Postgres
        except ImportError as error:
            raise CrawlError("PostgreSQL needs the 'postgres' extra: install it.") from error
        return Postgres(location)
    if "://" in location:
        raise CrawlError("A store is a folder, or a URL that starts with postgresql://.")
    folder = Path(location).expanduser()
    try:
        if create:
            folder.mkdir(parents=True, exist_ok=True)
            (folder / "crawl.lock").touch()
        elif not (folder / FILE_NAME).is_file():
            raise NoCrawl(location)
    except OSError as error:
        raise CrawlError(f"Cannot write to the folder {location}: {error.strerror}.") from error
    return SQLite(folder)


class Store:
    """One connection to a crawl, for one thread at a time."""

    def __init__(self, database: Database) -> None:
        database.persist(lambda: schema.migrate(database))
        self.db = database
        self.metadata = Metadata(database)
        self.hosts = Hosts(database)
        self.queue = Queue(database, self.hosts, self.metadata)
        self.leases = Leases(database, self.hosts)
        self.claims = Claims(database)
        self.pages = Pages(database)
        self.events = Events(database)
        self._tables = Tables(
            database, self.queue, self.hosts, self.pages, self.metadata, self.events
        )

    @classmethod
    def open(cls, location: str, create: bool = False) -> Self:
        """`location` is a folder or a PostgreSQL URL."""
        database = _connect(location, create)
        try:
            if not create and not database.persist(lambda: schema.version(database)):
                raise NoCrawl(database.location)
            return cls(database)
        except BaseException:
            database.close()
            raise

    def __enter__(self) -> Self:
        return self

    def __exit__(
        self, kind: type[BaseException] | None, error: BaseException | None, _: TracebackType | None
    ) -> None:
        self.db.close()

    def is_running(self) -> bool:
        """Whether a worker has shown signs of life lately, and none has reported a stop since."""
        is_alive = self.db.now() < (self.metadata.get("alive_until") or 0)
        return bool(is_alive) and self.db.is_claimed() is not False

    def claim_alone(self) -> None:
        """For a change to every page, during which nobody may crawl."""
        self.db.claim()
        if self.db.shared and self.is_running():
            raise CrawlError(f"A crawl is running in {self.db.location}: stop its workers first.")
        self.db.is_alone = True

    @contextmanager
    def batch(self, deferred: bool = False) -> Iterator[Batch]:
        """A transaction that gathers its writes. Other workers wait for it, unless `deferred`."""
        with self.db.transaction(deferred):
            batch = Batch(self._tables)
            yield batch
            batch.flush(is_last=True)

    def commit(self, work: Callable[[Batch], _T], then: Callable[[], object] = tuple) -> _T:
        """Does work in a batch that no worker waits for, and again if what it read has changed.

        What `then` reads comes back in the same round trip as the commit.
        """

        def attempt(deferred: bool) -> _T:
            with self.db.together():
                with self.batch(deferred) as batch:
                    result = work(batch)
                then()
                self.db.send()
            return result

        for _ in range(_UNLOCKED_ATTEMPTS):
            with suppress(Conflict):
                return attempt(deferred=True)
        return attempt(deferred=False)

    def copy_to(self, target: "Store") -> None:
        """Copies the whole crawl into an empty store, all at once or not at all."""
        self.db.claim()
        target.db.is_alone = True
        with self.db.transaction(), target.db.transaction():
            if target.metadata.get("setup"):
                raise CrawlError(f"There is already a crawl in {target.db.location}.")
            target.db.run("DELETE FROM counters")
            for table in schema.TABLES:
                last, columns = (
                    None,
                    [row[1] for row in self.db.rows(f"PRAGMA table_info({table})")],
                )
                while rows := self.db.rows(
                    f"SELECT rowid, * FROM {table} "
                    f"{'' if last is None else f'WHERE rowid > {last}'} "
                    "ORDER BY rowid LIMIT 500"
                ):
                    last = rows[-1][0]
                    target.db.insert(table, columns, [row[1:] for row in rows])
                    target.db.send()
            target.leases.recall(0.0, float("inf"))
