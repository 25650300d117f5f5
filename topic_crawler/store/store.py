"""Opening a crawl's store, and copying one into another."""

from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from types import TracebackType
from typing import Self

from topic_crawler.errors import CrawlError
from topic_crawler.store import schema
from topic_crawler.store.batch import Batch
from topic_crawler.store.database import Database
from topic_crawler.store.hosts import Hosts
from topic_crawler.store.leases import Leases
from topic_crawler.store.metadata import Metadata
from topic_crawler.store.pages import Pages
from topic_crawler.store.queue import Queue
from topic_crawler.store.sqlite import FILE_NAME, SQLite


class NoCrawl(CrawlError):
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
        self.pages = Pages(database)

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

    @contextmanager
    def batch(self) -> Iterator[Batch]:
        """A transaction whose writes are gathered, and sent together at its end."""
        with self.db.transaction():
            batch = Batch(self.queue, self.hosts, self.pages, self.metadata, self.db.now())
            yield batch
            batch.flush()

    def copy_to(self, target: "Store") -> None:
        """Copies the whole crawl into an empty store, all at once or not at all."""
        self.db.claim()
        with self.db.transaction(), target.db.transaction():
            if target.metadata.get("setup"):
                raise CrawlError(f"There is already a crawl in {target.db.location}.")
            target.db.run("DELETE FROM counters")
            for table in schema.TABLES:
                last = None
                while rows := self.db.rows(
                    f"SELECT rowid, * FROM {table} "
                    f"{'' if last is None else f'WHERE rowid > {last}'} "
                    "ORDER BY rowid LIMIT 500"
                ):
                    last, places = rows[-1][0], ", ".join("?" * (len(rows[0]) - 1))
                    target.db.many(f"INSERT INTO {table} VALUES ({places})", [r[1:] for r in rows])
            target.leases.recall(0.0, float("inf"))
