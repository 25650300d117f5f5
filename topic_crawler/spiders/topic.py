"""The `topic` spider, which users may also subclass in projects of their own."""

import inspect
from collections.abc import AsyncIterator, Iterable
from dataclasses import fields
from difflib import get_close_matches
from typing import Any, Self

from scrapy import Request, Spider, signals
from scrapy.crawler import Crawler
from scrapy.exceptions import DropItem
from scrapy.http import HtmlResponse, Response, TextResponse
from scrapy.utils.asyncgen import as_async_generator
from scrapy.utils.misc import arg_to_iter
from twisted.python.failure import Failure

from topic_crawler.arguments import Arguments
from topic_crawler.crawl import addon
from topic_crawler.crawl.feeds import prepare_feeds
from topic_crawler.crawl.items import PageItem
from topic_crawler.crawl.pipelines import NotKept
from topic_crawler.crawl.pool import ParserPool
from topic_crawler.crawl.rendering import configure_browser
from topic_crawler.crawl.requests import LEASE, result_of_error
from topic_crawler.crawl.wiring import Wiring
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.extraction.decoding import decode
from topic_crawler.fetch.proxies import check_proxies
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.opening import begin_run, open_store
from topic_crawler.frontier.results import Parsed
from topic_crawler.frontier.setup import new_setup
from topic_crawler.inputs.job import read_job
from topic_crawler.services.advisor import Advisor, load_advisor
from topic_crawler.terminal import say

_ARGUMENTS = [field.name for field in fields(Arguments)]
_MISSPELT = 0.85  # how like one of ours a subclass's own argument may be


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
        pool = ParserPool()  # its processes load while the crawl does
        try:
            context, advisor = spider._open()
            has_own = type(spider).parse_page is not TopicSpider.parse_page
            spider._wiring = Wiring(
                crawler, context, pool, spider._outputs if has_own else None, advisor
            )
        except BaseException:
            pool.close()
            raise
        crawler.signals.connect(spider._wiring.start, signals.engine_started)
        crawler.signals.connect(spider._close, signals.spider_closed)
        return spider

    @classmethod
    def _check_names(cls, names: Iterable[str]) -> None:
        """A subclass may have arguments of its own, and scrapyd adds some that begin with `_`."""
        for name in names:
            is_declared = hasattr(cls, name) or name in inspect.signature(cls).parameters
            if name in _ARGUMENTS or name.startswith("_") or is_declared:
                continue
            if cls is TopicSpider or get_close_matches(name, _ARGUMENTS, 1, _MISSPELT):
                raise unknown("argument", name, _ARGUMENTS)

    def _open(self) -> tuple[Context, Advisor | None]:
        settings = self.settings
        stated = {name: getattr(self, name) for name in _ARGUMENTS if hasattr(self, name)}
        if self.start_urls:
            stated.setdefault("seeds", self.start_urls)
        job = read_job(stated, say, fallbacks=addon.arguments_in(settings))
        self._location = job.location
        new_setup(job)
        check_proxies()
        self._set_attributes(job.arguments, stated)
        prepare_feeds(settings, self)
        if job.arguments.render:
            configure_browser(settings)
        advisor, store = load_advisor(job.arguments), open_store(job)
        try:
            context = store.db.persist(lambda: begin_run(store, job))
            if context.arguments.render and not job.arguments.render:
                configure_browser(settings)
            advisor = advisor or load_advisor(context.arguments)
        except BaseException:
            store.db.close()
            raise
        self._set_attributes(context.arguments, stated)
        addon.install(settings, context.arguments)
        return context, advisor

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

    async def parse(self, response: Response, **_: Any) -> AsyncIterator[Any]:
        wiring = self._wiring
        result, response = await wiring.reader.read(response.meta[LEASE], response)
        result = await wiring.diagnosis.examine(result)
        if not isinstance(result, Parsed) or not result.is_page:
            await wiring.writer.complete(result)
            return
        wiring.in_flight.parsed[result.lease] = result
        item = PageItem.of(result)
        if result.is_deliverable and type(self).parse_page is not TopicSpider.parse_page:
            async for output in self._outputs(response, item):
                yield output
        else:
            yield item

    async def _lease_failed(self, failure: Failure) -> None:
        lease = getattr(failure, "request").meta[LEASE]  # noqa: B009 - Scrapy adds it
        assert failure.value is not None
        result = await self._wiring.diagnosis.examine(result_of_error(lease, failure.value))
        await self._wiring.writer.complete(result)

    async def _outputs(self, response: Response, item: PageItem) -> AsyncIterator[Any]:
        """What `parse_page` yields. The page's own item comes last, with all its changes."""
        content_type = (response.headers.get("Content-Type") or b"").decode("latin-1")
        encoding = decode(response.body, content_type)[1]
        page = response.replace(cls=HtmlResponse, encoding=encoding)
        is_kept = False
        try:
            outputs: Any = self.parse_page(page, item)
            outputs = await outputs if inspect.iscoroutine(outputs) else outputs
            if not isinstance(outputs, AsyncIterator):
                outputs = as_async_generator(arg_to_iter(outputs))
            async for output in outputs:
                if output is item:
                    is_kept = True
                elif not is_kept and item.is_rebuilt_as(output):
                    is_kept = True
                    item.take_fields(output)
                elif output is not None:
                    if isinstance(output, Request):
                        output.meta["depth"] = item.page.depth + 1
                    yield output
        except Exception:
            if not is_kept:  # the page is stored all the same, and the next run offers it again
                self._wiring.backlog.skip(item.page.url)
                item.outcome = NotKept("parse_page failed")
            yield item
            raise
        if not is_kept:
            item.outcome = DropItem("parse_page did not yield it", log_level="DEBUG")
        yield item

    async def _close(self, reason: str) -> None:
        try:
            await self._wiring.close(reason)
        except CrawlError as error:
            self.error = error
