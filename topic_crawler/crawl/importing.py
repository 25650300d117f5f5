"""The loop of an import: read the sources, parse on every core, commit, and learn now and then."""

import asyncio
import time
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass, field, replace

from topic_crawler.crawl.learning import RereadLoop
from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.steering import relearn
from topic_crawler.crawl.tasks import StoreCalls
from topic_crawler.dedup.bloom import MultiLayerBloomFilter
from topic_crawler.frontier.fetched_pages import FetchedPages
from topic_crawler.frontier.frontier import HEARTBEAT, Frontier
from topic_crawler.frontier.opening import begin_run
from topic_crawler.ingest.comparisons import may_be_stored
from topic_crawler.ingest.imported import CaptureIngester, Read
from topic_crawler.ingest.ingester import Ingester
from topic_crawler.ingest.learner import Learner, LearningTrigger
from topic_crawler.ingest.parser import ParserOptions
from topic_crawler.ingest.rereading import Rereader
from topic_crawler.ingest.results import Parsed
from topic_crawler.ingest.sources import Sources
from topic_crawler.ingest.verdicts import SETTLED
from topic_crawler.inputs.captures import Capture, Skipped
from topic_crawler.inputs.files import Warn
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import Stop
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_RECORDS_A_PROCESS, _CHUNK_BYTES = 16, 32_000_000  # in one chunk
_CHUNKS_AHEAD = 2
_GROWTH = 3  # of the crawl, from one pass over all its pages to the next


@dataclass
class _Chunk:
    """What is parsed together and committed together."""

    captures: list[Capture] = field(default_factory=list)
    skipped: list[Skipped] = field(default_factory=list)
    positions: dict[str, bytes] = field(default_factory=dict)
    is_last: bool = False


class Importer:
    """One run of an import. A kill loses only the few chunks that were under way."""

    def __init__(
        self,
        store: Store,
        job: Job,
        locations: Sequence[str],
        pool: ParserPool,
        drops_off_topic: bool,
        tell: Warn,
    ) -> None:
        if store.db.shared:
            store.claim_alone()
        self._store, self._pool, self._tell = store, pool, tell
        self.tracker = tracker = begin_run(store, job, tell)
        setup = tracker.latest().setup
        has_a_topic = setup.topic.names_a_subject or setup.examples_digest
        is_by_seeds = job.seeds or (setup.seed_origins and not setup.whole.homes)
        self.keeps_all = not (has_a_topic or is_by_seeds)
        self._frontier = frontier = Frontier(store, tracker)
        fetched = FetchedPages(store.pages, MultiLayerBloomFilter(10_000, 0.01))
        self._ingester = ingester = Ingester(store, tracker, frontier, fetched)
        self.captures = CaptureIngester(
            store, tracker, frontier, ingester, drops_off_topic and not self.keeps_all
        )
        self.sources = Sources(locations, setup.arguments.max_bytes, store.metadata.blob)
        pool.configure(ParserOptions.of(setup), setup.arguments.timeout, tracker.latest)
        self._calls = calls = StoreCalls(store.db)
        rereader = Rereader(store, setup.arguments, ingester.duplicates)
        self._rereading = RereadLoop(rereader, pool, calls)
        self._beaten = 0.0

    def _read(self, items: Iterator[Capture | Skipped]) -> _Chunk:
        chunk, size = _Chunk(), 0
        for item in items:
            if isinstance(item, Skipped):
                chunk.skipped.append(item)
            else:
                chunk.captures.append(item)
                size += len(item.body)
            most = _RECORDS_A_PROCESS * self._pool.size
            if max(len(chunk.captures), len(chunk.skipped)) >= most or size > _CHUNK_BYTES:
                break
        else:
            chunk.is_last = True
        chunk.positions = self.sources.positions()
        return chunk

    async def _parse(self, chunk: _Chunk) -> list[Read]:
        wanted = await self._calls(self.captures.worth_parsing, chunk.captures)
        outcomes = await asyncio.gather(*(self._pool.parse(raw) for _, raw in wanted))
        return [(capture, read) for (capture, _), read in zip(wanted, outcomes, strict=True)]

    def _commit(self, chunk: _Chunk, results: list[Parsed]) -> None:
        self.captures.commit(results, chunk.positions)
        for skipped in chunk.skipped:
            self.captures.skipped[skipped.why] += 1
            if skipped.name:
                self._tell(f"Skipped {skipped.name}: {skipped.why}.")
        if time.monotonic() > self._beaten + HEARTBEAT:
            self._beaten = time.monotonic()
            self._frontier.renew([])
        counters = self.tracker.latest().counters
        if counters.pages >= max(SETTLED, _GROWTH * counters.judged_pages):
            self._take_sites_whole()
            Learner(self._store, self.tracker, scorer=None).catch_up(LearningTrigger.CLOSE)

    def _take_sites_whole(self) -> None:
        """With no topic, they are as the home pages of a crawl that has no words."""
        if not self.keeps_all:
            return
        with self.tracker.batch() as (batch, _):
            setup = Setup.load(self._store)
            whole = setup.whole.with_hosts(self._store.hosts.names_with_pages())
            if whole != setup.whole:
                replace(setup, whole=whole).save(self._store)
                batch.count(rewrites=1)  # so that the model is fitted again

    def _close(self) -> None:
        if self.tracker.latest().counters.pages:
            self._take_sites_whole()
            relearn(self._store, self.tracker, LearningTrigger.CLOSE)

    def _release(self) -> None:
        self._ingester.choose_copies()
        self._ingester.held_edits.release()
        self._ingester.close()
        self._frontier.release(Stop.IMPORTED)

    async def _run(self, on_commit: Callable[[], None]) -> None:
        calls, items, is_read = self._calls, iter(self.sources), False
        ahead: deque[tuple[_Chunk, asyncio.Task[list[Read]]]] = deque()
        rereading = asyncio.create_task(self._rereading.run())
        while ahead or not is_read:
            while not is_read and len(ahead) <= _CHUNKS_AHEAD:
                chunk = await calls(self._read, items)
                ahead.append((chunk, asyncio.create_task(self._parse(chunk))))
                is_read = chunk.is_last
            chunk, parsing = ahead.popleft()
            results = await calls(self.captures.lease, await parsing)
            if again := may_be_stored(results):
                await self._pool.compare(await calls(self._ingester.comparisons, again))
            await calls(self._commit, chunk, results)
            if rereading.done():
                rereading.result()
            on_commit()
        await self._rereading.catch_up()
        await calls(self._close)
        await self._rereading.catch_up()  # the pages that have turned out to be on topic
        await calls(self._release)
        rereading.cancel()

    def run(self, on_commit: Callable[[], None]) -> None:
        try:
            asyncio.run(self._run(on_commit))
        except KeyboardInterrupt:
            self._calls.wait()
            self._frontier.release("shutdown", settles=False)
            raise
        finally:
            self._calls.wait()
