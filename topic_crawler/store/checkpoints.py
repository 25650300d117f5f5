"""Copies SQLite's write-ahead log into the database from a thread, so commits seldom wait."""

import threading
from contextlib import closing, suppress
from pathlib import Path

import apsw

_INTERVAL = 1.0  # seconds
_LONG_LOG = 25_000  # pages
_CATCH_UPS = 4
_PATIENCE = 200  # milliseconds to wait for a commit or a reader to end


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
                connection.set_busy_timeout(_PATIENCE)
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
