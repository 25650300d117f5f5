"""Which worker is giving which page to the user's code, so that only one does."""

from collections.abc import Collection

from topic_crawler.store.database import Database, Row
from topic_crawler.store.leases import LeasePolicy


class Claims:
    """A claim lasts as long as a lease. A store with one worker needs none."""

    def __init__(self, database: Database) -> None:
        self._db = database

    def take(self, policy: LeasePolicy, numbers: Collection[int]) -> set[int]:
        """Returns those of these pages that no other worker has claimed."""
        db, now = self._db, self._db.now()
        if not db.shared or not numbers:
            return set(numbers)
        rows = [(number, policy.worker, now + policy.lease_time) for number in numbers]
        taken: list[Row] = []
        with db.transaction(deferred=True):
            db.begin(exclusive=False)
            db.take_turn()
            db.later("DELETE FROM claims WHERE expires < ?", now)
            db.insert("claims", ("number", "worker", "expires"), rows, "ON CONFLICT DO NOTHING")
            sql = f"SELECT number FROM claims WHERE worker = ? AND number {db.among}"
            db.later(sql, policy.worker, db.listed(numbers), then=taken.extend)
        return {number for (number,) in taken}

    def release(self, worker: int) -> None:
        self._db.run("DELETE FROM claims WHERE worker = ?", worker)
