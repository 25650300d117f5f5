"""The end of every lease: results are gathered, and committed in batches."""

import asyncio
import time
from collections.abc import Callable

from topic_crawler import urls
from topic_crawler.crawl.in_flight import InFlightLimit
from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.tasks import StoreCalls, Supervisor, wait_for_event
from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.throttle import HostThrottle
from topic_crawler.ingest.comparisons import may_be_stored
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.ingest.results import FetchResult
from topic_crawler.store.records import PageRow

_MIN_BATCH_SHARE = 0.25  # of the leases in flight
_BETWEEN_COMMITS = 0.001  # seconds, in which the scheduler fills the places that one has freed
_Pending = tuple[FetchResult, "asyncio.Future[PageRow | None]"]


class Writer:
    """Gathers results for the ingester, and tells `on_commit` of the new pages."""

    def __init__(
        self,
        ingester: Ingester,
        pool: ParserPool,
        calls: StoreCalls,
        supervisor: Supervisor,
        in_flight: InFlightLimit,
        throttle: HostThrottle,
        on_commit: Callable[[list[PageRow]], None],
    ) -> None:
        self._ingester, self._calls, self._supervisor = ingester, calls, supervisor
        self._in_flight, self._throttle, self._on_commit = in_flight, throttle, on_commit
        self._pool, self._pace = pool, calls.pace
        self._pending: dict[Lease, _Pending] = {}
        self._arrived = asyncio.Event()
        self._is_writing = False
        self.new_pages = 0

    def complete(self, result: FetchResult) -> "asyncio.Future[PageRow | None]":
        """Ends a lease with the next commit, and gives the page if it is new to the crawl.

        Only a lease's first result counts.
        """
        lease = result.lease
        if lease in self._pending:
            return self._pending[lease][1]
        committed = asyncio.get_running_loop().create_future()
        if lease not in self._in_flight or self._supervisor.error:
            self._in_flight.leave(lease)
            committed.set_result(None)
            return committed
        self._in_flight.downloaded(lease)
        self._pending[lease] = result, committed
        self._arrived.set()
        if not self._is_writing:
            self._is_writing = True
            self._supervisor.spawn(self._write())
        return committed

    async def flush(self) -> None:
        await asyncio.gather(*(committed for _, committed in self._pending.values()))

    async def _write(self) -> None:
        try:
            while self._pending:
                deadline = time.monotonic() + self._pace.commit_wait
                while self._are_few() and (left := deadline - time.monotonic()) > 0:
                    await wait_for_event(self._arrived, left)
                await self._commit(list(self._pending.values())[: self._pace.commit_size])
                if self._pending:
                    await asyncio.sleep(_BETWEEN_COMMITS)
        finally:
            self._is_writing = False
            for lease, (_, committed) in self._pending.items():  # the store has failed
                self._in_flight.leave(lease)
                committed.set_result(None)
            self._pending.clear()

    def _are_few(self) -> bool:
        return len(self._pending) < _MIN_BATCH_SHARE * len(self._in_flight)

    async def _commit(self, batch: list[_Pending]) -> None:
        results = [result for result, _ in batch]
        if again := may_be_stored(results):
            await self._pool.compare(await self._calls(self._ingester.comparisons, again))
        for result in results:
            result.lease.rested = self._throttle.rested(urls.host(result.lease.url))
        ended = await self._calls(self._ingester.complete, results)
        for result, committed in batch:
            lease = result.lease
            del self._pending[lease]
            if lease in ended:
                self._in_flight.leave(lease)
                self.new_pages += ended[lease] is not None
                committed.set_result(ended[lease])
            else:  # it waits for another worker, behind the rest
                self._pending[lease] = result, committed
        if not ended:
            await asyncio.sleep(self._pace.commit_wait)
        self._on_commit(list(filter(None, ended.values())))
