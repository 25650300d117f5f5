"""One run of a crawl: it drives the frontier from Scrapy's event loop."""

import asyncio
import gc
import time
from collections import deque
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from functools import partial
from typing import Any, TypeVar

from scrapy.crawler import Crawler

from topic_crawler.crawl.assistants import Assistants
from topic_crawler.crawl.pacing import Pacer
from topic_crawler.crawl.rendering import Renderer
from topic_crawler.crawl.window import PATIENCE, Window
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.cycles import Lesson
from topic_crawler.frontier.fetched import FetchedPages
from topic_crawler.frontier.frontier import HEARTBEAT, Frontier, Stop
from topic_crawler.frontier.visits import Visit
from topic_crawler.page import urls
from topic_crawler.rank.knowledge import Knowledge
from topic_crawler.store.records import PageRow

_T = TypeVar("_T")
_LONGEST_BATCH_WAIT = 0.1  # seconds; a commit of ten pages costs about as much as three of one
_LARGEST_BATCH = 18  # no download starts during a commit to SQLite
_STEPS_TO_SEND = 8  # turns of the event loop that take a leased URL through Scrapy to its socket
_Settling = tuple[Visit, "asyncio.Future[PageRow | None]"]


def run_of(crawler: Crawler) -> "Run":
    spider: Any = crawler.spider
    run: Run = spider.run
    return run


class Run:
    def __init__(self, frontier: Frontier, assistants: Assistants, crawler: Crawler) -> None:
        settings, store = crawler.settings, frontier.store
        self.frontier, self.arguments = frontier, frontier.context.arguments
        self.renderer = Renderer(crawler, self.arguments, frontier.context)
        self.assistants = assistants
        assistants.configure(frontier.context.setup.reader_recipe(), self.arguments.timeout)
        self.pacer = Pacer(self.arguments.delay)
        # A shared store may keep a lease waiting, so a few are taken before Scrapy has room.
        at_once = settings.getint("CONCURRENT_REQUESTS") or 1000
        self.window = Window(at_once + (1 + at_once // 4) * store.db.shared)
        # Hits are confirmed in the store, so a loose filter loses nothing.
        bloom = MultiLayerBloomFilter(
            settings.getint("BLOOM_CAPACITY", 100_000), settings.getfloat("BLOOM_ERROR_RATE", 0.01)
        )
        self.fetched = FetchedPages(store.pages, bloom)
        self.leased: deque[Visit] = deque()
        self.wake_engine: Callable[[], None] = lambda: None
        self.topic_known = asyncio.Event()
        self.backlog_fed = asyncio.Event()
        self.judged_late = 0  # the pages up to this one were committed before the topic was known
        self.error: CrawlError | None = None
        self._started = time.monotonic()
        self.committed = 0

        self._crawler = crawler
        # SQLite answers faster than a thread could be handed the question.
        self._thread = ThreadPoolExecutor(1) if store.db.shared else None
        self._learning: tuple[Lesson, asyncio.Future[Knowledge]] | None = None
        self._settling: list[_Settling] = []
        self._commit_by = 0.0
        self._news = asyncio.Event()
        self._stop: Stop | None = None
        self._closing = False
        self._tended = 0.0
        self._task: asyncio.Task[None] | None = None
        self._ending: asyncio.Future[None] | None = None

    @property
    def elapsed(self) -> float:
        return time.monotonic() - self._started

    async def call(self, function: Callable[..., _T], *values: Any) -> _T:
        """Does work on the store. A shared one has a thread, so downloads never wait for it."""
        work = partial(self.frontier.store.db.persist, partial(function, *values))
        if self._thread is None:
            while self.frontier.store.db.is_held_up():
                await asyncio.sleep(0.003)
            return work()
        return await asyncio.get_running_loop().run_in_executor(self._thread, work)

    def downloaded(self, visit: Visit) -> None:
        self.window.downloaded(visit)
        if self._thread or not self.window.is_downloading():
            self._news.set()

    def settle(self, visit: Visit) -> "asyncio.Future[PageRow | None]":
        """Commits the visit with the next batch. The row is that of a new and judged page."""
        future = asyncio.get_running_loop().create_future()
        self.window.downloaded(visit)
        if self.error:
            future.set_result(None)
        else:
            if not self._settling:
                self._commit_by = time.monotonic() + _LONGEST_BATCH_WAIT
            self._settling.append((visit, future))
            self._news.set()
        return future

    def start(self) -> None:
        gc.freeze()  # what has been loaded lives to the end, and need not be looked at again
        gc.set_threshold(20_000)
        self._task = asyncio.ensure_future(self._drive())

    async def _drive(self) -> None:
        try:
            while not self._closing or self._settling:
                self._news.clear()
                wait = await self._turn()
                if self._settling:
                    wait = min(wait, self._until_commit())
                timer = asyncio.get_running_loop().call_later(wait, self._news.set)
                await self._news.wait()
                timer.cancel()
        except Exception as error:
            self.error = (
                error
                if isinstance(error, CrawlError)
                else CrawlError(f"The crawl failed: {error!r}.")
            )
            for _, future in self._settling:
                future.set_result(None)
            self._end(Stop.FAULT)

    async def _turn(self) -> float:
        """Commits, leases and learns. Returns how long to wait if nothing happens meanwhile."""
        frontier = self.frontier
        await self._commit()
        if time.monotonic() - self._tended > min(HEARTBEAT, self.arguments.lease_time / 4):
            self._tended = time.monotonic()
            await self.call(frontier.tend_leases, list(self.window.visits))
            if 0 < self.arguments.max_disk <= await self.call(frontier.store.db.size):
                self._stop = self._stop or Stop.DISK
        if 0 < self.arguments.max_time <= self.elapsed:
            self._stop = self._stop or Stop.TIME
        if self._stop or self._closing or not self._crawler.crawling:
            if self._stop and not self._closing:
                self._end(self._stop)
            return PATIENCE

        await self._adopt()
        room = self.window.room(frontier.context.counters["pages"])
        visits = (
            await self.call(frontier.lease, room, self.window.busy(), self.window.slow())
            if room > 0
            else []
        )
        for visit in visits:
            self.window.enter(visit)
            self.leased.append(visit)
        self.wake_engine()
        for _ in range(_STEPS_TO_SEND if visits else 0):
            await asyncio.sleep(0)
        if await self._learn():
            return 0
        if self.window.visits or self._learning:
            return PATIENCE / 2
        outlook = await self.call(frontier.outlook)
        if isinstance(outlook, Stop):
            self._stop = outlook
            return 0
        return min(max(outlook, 0.005), 0.25)

    def _until_commit(self) -> float:
        few = 0 < 4 * len(self._settling) < len(self.window.visits)
        return max(0, self._commit_by - time.monotonic()) if few else 0

    async def _commit(self) -> None:
        if self._until_commit():
            return
        batch = self._settling[:_LARGEST_BATCH]
        visits = [visit for visit, _ in batch]
        for visit in visits:
            visit.rested = self.pacer.rested(urls.host(visit.url))
        rows = await self.call(self._commit_and_follow, visits)
        del self._settling[: len(batch)]
        self._commit_by = time.monotonic() + _LONGEST_BATCH_WAIT
        for (visit, future), row in zip(batch, rows, strict=True):
            self.window.leave(visit)
            self.committed += row is not None
            future.set_result(row if self.frontier.judges else None)

    def _commit_and_follow(self, visits: list[Visit]) -> list[PageRow | None]:
        rows = self.frontier.commit(visits)
        self.fetched.catch_up()
        return rows

    async def _learn(self) -> bool:
        """Takes a step of the cycle under way, or starts one. Says whether more is to do."""
        if self._learning:
            return False
        if await self.call(self.frontier.rescore):
            return True
        if lesson := await self.call(self.frontier.lesson):
            learning = asyncio.ensure_future(self.assistants.learn(lesson))
            learning.add_done_callback(lambda _: self._news.set())
            self._learning = lesson, learning
        return False

    async def _adopt(self) -> None:
        if self._learning and self._learning[1].done():
            (lesson, learning), self._learning = self._learning, None
            judged = await self.call(self.frontier.adopt, lesson, learning.result())
            self.judged_late = self.judged_late or judged
        if self.frontier.context.knowledge:
            self.topic_known.set()

    def _end(self, stop: Stop) -> None:
        """Closes the spider, once the feed has had the pages that are owed to it."""
        if self.error is None and self.topic_known.is_set() and not self.backlog_fed.is_set():
            return
        if self._crawler.engine.spider and not self._ending:
            self._ending = asyncio.ensure_future(
                self._crawler.engine.close_spider_async(reason=str(stop))
            )

    async def close(self, reason: str) -> None:
        self._closing = True
        self.frontier.store.db.patient = False
        self._news.set()
        if self._task:
            await self._task
        if self._learning:
            await asyncio.gather(self._learning[1], return_exceptions=True)
        await self.renderer.close()
        self.assistants.close()
        with suppress(CrawlError):  # a store that has failed recovers its leases by itself
            await self.call(self.frontier.close, reason)
