"""Asks the search engine for seeds at the start, and for more when the frontier runs dry."""

import asyncio
from functools import partial

from topic_crawler import urls
from topic_crawler.crawl.status import topic_words
from topic_crawler.crawl.tasks import StoreCalls, in_background
from topic_crawler.errors import CrawlError
from topic_crawler.fetch import searxng
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.store.crawl_state import Latest
from topic_crawler.store.records import Kind
from topic_crawler.store.store import Store
from topic_crawler.terminal import count, say

MAX_QUERIES = 30  # over a crawl's life
_MAX_EMPTY_QUERIES = 3  # queries in a row, after which a run asks no more
_SEEDS, _MIN_SEEDS = 20, 5


class Seeder:
    """Queues what the search engine finds."""

    def __init__(self, store: Store, frontier: Frontier, latest: Latest, calls: StoreCalls) -> None:
        self._store, self._frontier, self._latest, self._calls = store, frontier, latest, calls
        self._empty_queries = 0 if latest().arguments.search_engine else _MAX_EMPTY_QUERIES
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> None:
        if not self._latest().counters.pages:
            await self.search()

    async def search(self) -> bool:
        """Says whether it queued anything. Until the crawl has a page, a failure is the crawl's."""
        arguments = self._latest().arguments
        was_under_way = self._one_at_a_time.locked()
        async with self._one_at_a_time:
            while (
                not was_under_way
                and self._empty_queries < _MAX_EMPTY_QUERIES
                and (query := await self._calls(self._next_query))
            ):
                await asyncio.sleep(arguments.delay * bool(self._empty_queries))
                try:
                    queued = await self._calls(
                        self._queue, query, await in_background(partial(self._candidates, query))
                    )
                except CrawlError as error:
                    if not self._latest().counters.pages:
                        raise
                    say(error)
                    self._empty_queries = _MAX_EMPTY_QUERIES
                    break
                say(f"Searched for '{query}': {count(queued, 'new URL')}.")
                self._empty_queries = 0 if queued else self._empty_queries + 1
                if queued:
                    return True
        return was_under_way

    def _candidates(self, query: str) -> list[searxng.Candidate]:
        setup = self._latest().setup
        found = searxng.search(setup.arguments.search_engine, query, setup.arguments.delay)
        return searxng.judge(found, setup.topic, setup.segmenter())

    def _next_query(self) -> str:
        """The user's words; then each strong word of the topic, beside the strongest."""
        state = self._latest()
        done = self._store.metadata.get("searches") or []
        queries = [searxng.first_query(state.setup.topic, state.setup.segmenter())]
        if words := topic_words(self._store, state):
            learnt = [word for word in words[1:] if word not in queries[0]]
            queries += [f"{words[0]} {word}" for word in learnt] + words
        fresh = (query for query in queries if query and query not in done)
        return next(fresh, "") if len(done) < MAX_QUERIES else ""

    def _queue(self, query: str, found: list[searxng.Candidate]) -> int:
        """What a search engine names gets none of the rights of a host that the user names."""
        state, store = self._latest(), self._store
        known = store.queue.known([urls.identity(candidate.url) for candidate in found])
        new = [
            candidate
            for candidate in found
            if urls.identity(candidate.url) not in known and not state.scope.screen(candidate.url)
        ]
        least = 0 if state.counters.pages else _MIN_SEEDS
        wanted = [
            candidate.url
            for place, candidate in enumerate(new)
            if candidate.relevance >= searxng.WORTH_FETCHING or place < least
        ]
        seeds = wanted[:_SEEDS] if least else []
        with store.batch() as batch:
            store.metadata.put("searches", [*(store.metadata.get("searches") or []), query])
            queue_chosen(batch, seeds, Kind.SEED)
        self._frontier.request(dict.fromkeys(wanted[len(seeds) :], 0))
        return len(wanted)
