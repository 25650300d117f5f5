"""The `topic` spider, which users may also subclass in projects of their own."""

import inspect
from collections.abc import AsyncIterator, Iterable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.http import Response, TextResponse
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from topic_crawler.arguments import Arguments
from topic_crawler.crawl import addon
from topic_crawler.crawl.delivery import ITEM, PageItem
from topic_crawler.crawl.feed_files import prepare_feeds
from topic_crawler.crawl.parser_pool import MAX_PROCESSES, ParserPool
from topic_crawler.crawl.rendering import configure_browser
from topic_crawler.crawl.requests import LEASE, result_of_error
from topic_crawler.crawl.signals import stoppable
from topic_crawler.crawl.wiring import Wiring
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.fetch.advisor import Advisor, load_advisor
from topic_crawler.fetch.proxies import check_proxies
from topic_crawler.frontier.opening import begin_run, open_store
from topic_crawler.ingest.results import FetchResult
from topic_crawler.inputs.job import Job, read_job
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.setup import new_setup
from topic_crawler.store.store import Store
from topic_crawler.terminal import say

_ARGUMENTS = [field.name for field in fields(Arguments)]
_TYPO_SIMILARITY = 0.85  # how like one of ours a subclass's own argument may be


async def _outputs(returned: Any) -> AsyncIterator[Any]:
    """What a callback gives, whether it is a function, a generator or a coroutine."""
    returned = await returned if inspect.iscoroutine(returned) else returned
    is_async = isinstance(returned, AsyncIterator)
    async for output in returned if is_async else as_async_generator(arg_to_iter(returned)):
        yield output


class TopicSpider(Spider):
    """A focused crawl as a Scrapy spider. A subclass needs no settings.

    Give the crawl's arguments with `-a` or as class attributes, and override `parse_page` to take
    more from each on-topic page. After a run that failed, `error` says why.
    """

    name = "topic"
    error: CrawlError | None = None
    _wiring: Wiring
    _location: str

    def parse_page(
        self, response: TextResponse, item: dict[str, Any]
    ) -> Iterable[Any] | AsyncIterator[Any]:
        """Called for each on-topic page, before the pipelines. It may be an async generator.

        Yield the item, changed or not, and any requests. If the item is not yielded, the page is
        not kept, though its links are still followed.
        """
        return [item]

    # Opening

    @classmethod
    def from_crawler(cls, crawler: Crawler, *args: Any, **arguments: Any) -> Self:
        """Raises `CrawlError` for bad input, before any feed is opened."""
        arguments = {name.replace("-", "_"): value for name, value in arguments.items()}
        cls._check_names(arguments)
        spider = super().from_crawler(crawler, *args, **arguments)
        count = str(crawler.settings.get("PARSER_PROCESSES", 0))
        if not count.isdecimal() or int(count) > MAX_PROCESSES:
            raise CrawlError(f"PARSER_PROCESSES must be a number from 1 to {MAX_PROCESSES}.")
        pool = ParserPool(int(count))  # its processes load while the crawl does
        try:
            with stoppable():
                job = spider._read_job()
                store, tracker, advisor = spider._open(job)
            needs_responses = spider._has_hooks() or any(
                crawler.settings.getdict("SPIDER_MIDDLEWARES").values()
            )
            spider._wiring = Wiring(crawler, store, tracker, pool, advisor, job, needs_responses)
        except BaseException:
            pool.close()
            raise
        crawler.signals.connect(spider._wiring.start, signals.engine_started)
        crawler.signals.connect(spider._close, signals.spider_closed)
        return spider

    def _overrides(self, method: str) -> bool:
        return getattr(type(self), method) is not getattr(TopicSpider, method)

    def _has_hooks(self) -> bool:
        return self._overrides("parse") or self._overrides("parse_page")

    @classmethod
    def _check_names(cls, names: Iterable[str]) -> None:
        """A subclass may have arguments of its own, and scrapyd adds some that begin with `_`."""
        for name in names:
            is_declared = hasattr(cls, name) or name in inspect.signature(cls).parameters
            if name in _ARGUMENTS or name.startswith("_") or is_declared:
                continue
            if cls is TopicSpider or get_close_matches(name, _ARGUMENTS, 1, _TYPO_SIMILARITY):
                raise unknown("argument", name, _ARGUMENTS)

    def _stated(self) -> dict[str, Any]:
        stated = {name: getattr(self, name) for name in _ARGUMENTS if hasattr(self, name)}
        return {"seeds": self.start_urls} | stated if self.start_urls else stated

    def _read_job(self) -> Job:
        settings = self.settings
        job = read_job(self._stated(), say, fallbacks=addon.arguments_in(settings))
        job.default_headers = settings.getdict("DEFAULT_REQUEST_HEADERS")
        spider = [f"spider {self.name}"] if self._has_hooks() else []
        job.user_code = (*spider, *addon.users_components(settings))
        return job

    def _open(self, job: Job) -> tuple[Store, StateTracker, Advisor | None]:
        settings, stated = self.settings, self._stated()
        self._location = job.location
        new_setup(job)
        check_proxies()
        self._set_attributes(job.arguments, stated)
        prepare_feeds(settings, self)
        if job.arguments.render:
            configure_browser(settings)
        advisor, store = load_advisor(job.arguments), open_store(job)
        try:
            tracker = store.db.persist(lambda: begin_run(store, job, say))
            arguments = tracker.latest().arguments
            if arguments.render and not job.arguments.render:
                configure_browser(settings)
            advisor = advisor or load_advisor(arguments)
        except BaseException:
            store.db.close()
            raise
        self._set_attributes(arguments, stated)
        addon.install(settings, arguments)
        return store, tracker, advisor

    def _set_attributes(self, arguments: Arguments, stated: Iterable[str]) -> None:
        """As in any spider, the arguments are attributes, which a feed's name may use."""
        for name in set(_ARGUMENTS) - {"headers", *stated}:
            value = getattr(arguments, name)
            setattr(self, name, ",".join(value) if isinstance(value, tuple) else value)

    @classmethod
    def handles_request(cls, request: Request) -> bool:
        """`scrapy fetch` and `scrapy shell` need no crawl, and use a plain spider."""
        return False

    async def start(self) -> AsyncIterator[Any]:
        """Yields nothing: the seeds are in the frontier."""
        nothing: tuple[Any, ...] = ()
        for output in nothing:
            yield output

    # Crawling

    async def _read(self, response: Response) -> None:
        await self._end_lease(await self._wiring.reader.read(response.meta[LEASE], response))

    async def _lease_failed(self, failure: Failure) -> None:
        lease = getattr(failure, "request").meta[LEASE]  # noqa: B009 - Scrapy adds it
        assert failure.value is not None
        await self._end_lease(result_of_error(lease, failure.value))

    async def _end_lease(self, result: FetchResult) -> None:
        await self._wiring.writer.complete(await self._wiring.diagnosis.examine(result))

    # Delivering

    async def parse(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        """Called for each on-topic page, once it is stored. It yields what `parse_page` does."""
        assert isinstance(response, TextResponse)
        async for output in _outputs(self.parse_page(response, response.meta[ITEM])):
            yield output

    async def _deliver(self, response: Response) -> AsyncIterator[Any]:
        """The page's own item comes first, with all the changes made to it."""
        item: PageItem = response.meta[ITEM]
        others: list[Any] = []
        is_yielded = not item.offer.is_kept

        async def collect() -> None:
            nonlocal is_yielded
            async for output in _outputs(self.parse(response)):
                if output is item:
                    is_yielded = True
                elif not is_yielded and item.is_rebuilt_as(output):
                    is_yielded = True
                    item.take_fields(output)
                elif output is not None:
                    if isinstance(output, Request):
                        output.meta["depth"] = item.offer.page.depth + 1
                    others.append(output)

        error = None
        try:
            if item.offer.is_kept:
                await self._wiring.deliverer.in_time(collect())
        except Exception as raised:
            error, item.has_failed = raised, not is_yielded
        # A `parse` of the user's may know nothing of the item, and does not mean to drop it.
        if is_yielded or (self._overrides("parse") and not error):
            yield item
        for output in others:
            yield output
        if error:
            raise error

    async def _close(self, reason: str) -> None:
        try:
            await self._wiring.close(reason)
        except CrawlError as error:
            self.error = error
