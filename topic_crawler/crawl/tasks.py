"""Work beside Scrapy's own: calls on the store, and loops that run as long as the crawl does."""

import asyncio
import logging
from collections.abc import Awaitable, Callable, Coroutine
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Any, Generic, TypeVar

from topic_crawler.errors import CrawlError
from topic_crawler.fetch.background import on_a_thread
from topic_crawler.reasons import Blame, FetchError, Reason
from topic_crawler.store.database import Database
from topic_crawler.store.pace import pace_of

_T = TypeVar("_T")
_K = TypeVar("_K")
_V = TypeVar("_V")
_GRACE = 1.0  # seconds
logger = logging.getLogger(__name__)


class StoreCalls:
    """Runs work on the store one piece at a time, on a thread, so that no download waits for it."""

    def __init__(self, database: Database) -> None:
        self._database, self.pace = database, pace_of(database)
        self._thread = ThreadPoolExecutor(1)

    async def __call__(self, function: Callable[..., _T], *values: Any) -> _T:
        work = partial(self._database.persist, partial(function, *values))
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def wait(self) -> None:
        """For the work under way. No more may follow."""
        self._thread.shutdown()

    def close(self) -> None:
        self.wait()
        self._database.close()


class BatchedCall(Generic[_K, _V, _T]):
    """Makes one call on the store for all who ask at the same moment, each with a key and value."""

    def __init__(self, calls: StoreCalls, function: Callable[[dict[_K, _V]], _T]) -> None:
        self._calls, self._function = calls, function
        self._asked: dict[_K, _V] = {}
        self._answer: asyncio.Future[_T] | None = None

    async def __call__(self, key: _K, value: _V) -> _T:
        self._asked[key] = value
        self._answer = self._answer or asyncio.ensure_future(self._call())
        return await asyncio.shield(self._answer)

    async def _call(self) -> _T:
        await asyncio.sleep(self._calls.pace.pooling_wait)
        asked, self._asked, self._answer = self._asked, {}, None
        return await self._calls(self._function, asked)


class Supervisor:
    """Owns the crawl's background tasks. The first to fail ends the crawl, with its error."""

    def __init__(self, on_failure: Callable[[], None]) -> None:
        self.error: CrawlError | None = None
        self._on_failure = on_failure
        self._tasks: set[asyncio.Future[None]] = set()

    def spawn(self, work: Coroutine[Any, Any, None]) -> "asyncio.Future[None]":
        task = asyncio.ensure_future(work)
        self._tasks.add(task)
        task.add_done_callback(self._ended)
        return task

    async def attempt(self, work: Coroutine[Any, Any, None]) -> None:
        """Waits for work whose failure is the crawl's, and not its caller's."""
        await asyncio.wait([self.spawn(work)])

    def _ended(self, task: "asyncio.Future[None]") -> None:
        self._tasks.remove(task)
        if not task.cancelled() and (error := task.exception()):
            self.fail(error)

    def fail(self, error: BaseException) -> None:
        if self.error is None:
            logger.info("The crawl cannot go on", exc_info=error)
            unknown = CrawlError(f"The crawl failed: {error!r}.")
            self.error = error if isinstance(error, CrawlError) else unknown
            self._on_failure()

    async def close(self) -> None:
        for task in self._tasks:
            task.cancel()
        await asyncio.gather(*self._tasks, return_exceptions=True)


class Interrupter:
    """Cuts waiting short, `grace` seconds after the crawl is told to stop."""

    def __init__(self) -> None:
        self._stopped_at: float | None = None
        self._graces: dict[asyncio.Timeout, float] = {}

    def interrupt(self) -> None:
        if self._stopped_at is None:
            self._stopped_at = asyncio.get_running_loop().time()
            for wait, grace in self._graces.items():
                wait.reschedule(self._stopped_at + grace)

    async def __call__(self, work: Awaitable[_T], grace: float = _GRACE) -> _T:
        wait = asyncio.timeout_at(self._stopped_at and self._stopped_at + grace)
        try:
            async with wait:
                self._graces[wait] = grace
                return await work
        except TimeoutError as error:
            if not wait.expired():
                raise
            raise FetchError(Reason.INTERRUPTED, "the crawl stopped", blame=Blame.OURS) from error
        finally:
            self._graces.pop(wait, None)


async def in_background(work: Callable[[], _T]) -> _T:
    return await asyncio.wrap_future(on_a_thread(work))


async def wait_for_event(event: asyncio.Event, seconds: float) -> None:
    """Returns when the event is set or the time is up, with the event cleared."""
    timer = asyncio.get_running_loop().call_later(seconds, event.set)
    try:
        await event.wait()
    finally:
        timer.cancel()
        event.clear()
