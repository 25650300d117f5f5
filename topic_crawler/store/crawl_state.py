"""A crawl's state as an immutable value, and the tracker that reads it from the store."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, replace
from typing import TypeVar

from topic_crawler.arguments import Arguments
from topic_crawler.model import stored_snapshot
from topic_crawler.model.relevance import THRESHOLD
from topic_crawler.model.snapshot import ModelSnapshot
from topic_crawler.scope import Scope
from topic_crawler.store.batch import Batch
from topic_crawler.store.counters import Counters
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_T = TypeVar("_T")


@dataclass(frozen=True)
class CrawlState:
    """What a process knows of its crawl at one moment. Any thread may read it."""

    setup: Setup
    scope: Scope
    counters: Counters
    snapshot: ModelSnapshot | None = None

    @property
    def arguments(self) -> Arguments:
        return self.setup.arguments

    @property
    def page_limit(self) -> int:
        """0 for none. Imported pages use none of the budget."""
        return self.arguments.max_pages and self.arguments.max_pages + self.counters.imported

    @property
    def edition(self) -> int:
        """Rises with each change to what a model is fitted to: a page's text, or the topic."""
        return self.counters.pages + self.counters.rewrites + self.counters.given

    @property
    def is_judged(self) -> bool:
        """Whether the stored verdicts reflect all that the user has said."""
        now = self.counters
        is_applied = now.marks == now.marks_applied and now.given == now.given_learnt
        return self.snapshot is not None and is_applied

    @property
    def was_fitted_by_an_earlier_release(self) -> bool:
        return self.snapshot is not None and self.snapshot.edition == stored_snapshot.NOT_CURRENT

    @property
    def threshold(self) -> float:
        if self.arguments.threshold is not None:
            return self.arguments.threshold
        return self.snapshot.threshold if self.snapshot else THRESHOLD

    @property
    def uses_lists(self) -> bool:
        """Whether a page inherits from the lists that lead to it."""
        return "hits" not in self.arguments.without

    @property
    def trust(self) -> float:
        """In the advisor's grades, from 0 to 1."""
        return self.counters.trust / 1000


Latest = Callable[[], CrawlState]


class StateTracker:
    """Follows what this worker, other workers and the user's commands change in a store.

    Work that writes gets the state as of its own transaction. Only `latest` and `scope` may be
    called from another thread than the store's.
    """

    def __init__(self, store: Store, setup: Setup | None = None) -> None:
        """`setup` is for a run, whose own arguments override the saved ones."""
        self._store, setup = store, setup or Setup.load(store)
        self._state = CrawlState(setup, setup.scope(), Counters())
        self._saved: dict[bytes, ModelSnapshot] = {}  # so that it need not be unpacked again
        self.read()

    def save_snapshot(self, batch: Batch, snapshot: ModelSnapshot) -> None:
        """It is the next cycle's."""
        packed = stored_snapshot.pack(snapshot)
        self._saved = {packed: snapshot}
        batch.save_blobs({"knowledge": packed})
        batch.count(cycles=1)

    def latest(self) -> CrawlState:
        """As last read."""
        return self._state

    def scope(self) -> Scope:
        return self._state.scope

    def read(self) -> CrawlState:
        return self._advance(self._store.metadata.counters())

    def _advance(self, counters: Counters) -> CrawlState:
        setup, scope, snapshot = self._state.setup, self._state.scope, self._state.snapshot
        if counters.cycles != self._state.counters.cycles:
            packed = self._store.metadata.blob("knowledge")
            snapshot = (
                self._saved.pop(packed, None) or stored_snapshot.unpack(packed) if packed else None
            )
        if counters.setups != self._state.counters.setups:
            setup = replace(Setup.load(self._store), arguments=setup.arguments)
            scope = setup.scope()
        self._state = CrawlState(setup, scope, counters, snapshot)
        return self._state

    def commit(
        self,
        work: Callable[[Batch, CrawlState], _T],
        load: Callable[[Batch], object] = id,
        then: Callable[[], object] = tuple,
    ) -> _T:
        """As `Store.commit`. What `load` asks for comes in the same round trip as the state."""

        def attempt(batch: Batch) -> _T:
            load(batch)
            return work(batch, self._advance(batch.counters))

        return self._store.commit(attempt, then=lambda: (then(), self.read()))

    @contextmanager
    def batch(self) -> Iterator[tuple[Batch, CrawlState]]:
        """As `Store.batch`."""
        with self._store.batch() as batch:
            yield batch, self._advance(batch.counters)
        self.read()
