"""Asks the search engine for seeds at the start, and for more when the frontier runs dry."""

import asyncio
from functools import partial

from topic_crawler import urls
from topic_crawler.admin.status import topic_words
from topic_crawler.crawl.tasks import StoreCalls, in_background
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.frontier import Frontier
from topic_crawler.frontier.queueing import queue_chosen
from topic_crawler.services import searxng
from topic_crawler.store.records import Kind
from topic_crawler.terminal import count, say

MOST_QUERIES = 30  # over a crawl's life
_IN_VAIN = 3  # queries in a row, after which a run asks no more
_SEEDS, _LEAST_SEEDS = 20, 5


class Seeder:
    def __init__(self, frontier: Frontier, context: Context, calls: StoreCalls) -> None:
        self._frontier, self._context, self._calls = frontier, context, calls
        self._in_vain = 0 if context.arguments.search_engine else _IN_VAIN
        self._one_at_a_time = asyncio.Lock()

    async def start(self) -> None:
        if not self._context.counters["pages"]:
            await self.search()

    async def search(self) -> bool:
        """Says whether it queued anything. Until the crawl has a page, a failure is the crawl's."""
        context, arguments = self._context, self._context.arguments
        was_under_way = self._one_at_a_time.locked()
        async with self._one_at_a_time:
            while (
                not was_under_way
                and self._in_vain < _IN_VAIN
                and (query := await self._calls(self._next_query))
            ):
                await asyncio.sleep(arguments.delay * bool(self._in_vain))
                try:
                    queued = await self._calls(
                        self._queue, query, await in_background(partial(self._candidates, query))
                    )
                except CrawlError as error:
                    if not context.counters["pages"]:
                        raise
                    say(error)
                    self._in_vain = _IN_VAIN
                    break
                say(f"Searched for '{query}': {count(queued, 'new URL')}.")
                self._in_vain = 0 if queued else self._in_vain + 1
                if queued:
                    return True
        return was_under_way

    def _candidates(self, query: str) -> list[searxng.Candidate]:
        setup = self._context.setup
        found = searxng.search(setup.arguments.search_engine, query, setup.arguments.delay)
        return searxng.judge(found, setup.topic, setup.segmenter())

    def _next_query(self) -> str:
        """The user's words; then each strong word of the topic, beside the strongest."""
        context = self._context
        done = context.store.metadata.get("searches") or []
        queries = [searxng.first_query(context.setup.topic, context.setup.segmenter())]
        if words := topic_words(context):
            learnt = [word for word in words[1:] if word not in queries[0]]
            queries += [f"{words[0]} {word}" for word in learnt] + words
        fresh = (query for query in queries if query and query not in done)
        return next(fresh, "") if len(done) < MOST_QUERIES else ""

    def _queue(self, query: str, found: list[searxng.Candidate]) -> int:
        """What a search engine names gets none of the rights of a host that the user names."""
        context, store = self._context, self._context.store
        known = store.queue.known([urls.identity(own.url) for own in found])
        new = [
            own
            for own in found
            if urls.identity(own.url) not in known and not context.scope.screen(own.url)
        ]
        least = 0 if context.counters["pages"] else _LEAST_SEEDS
        wanted = [
            own.url
            for place, own in enumerate(new)
            if own.relevance >= searxng.WORTH_FETCHING or place < least
        ]
        seeds = wanted[:_SEEDS] if least else []
        with store.batch() as batch:
            store.metadata.put("searches", [*(store.metadata.get("searches") or []), query])
            queue_chosen(batch, seeds, Kind.SEED)
        self._frontier.request(dict.fromkeys(wanted[len(seeds) :], 0))
        return len(wanted)
