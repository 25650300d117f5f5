"""The spider's work on a response: have it parsed, in a browser if need be."""

from contextlib import suppress

from scrapy.http import Response

from topic_crawler.crawl.in_flight import InFlightLimit
from topic_crawler.crawl.parser_pool import ParserPool
from topic_crawler.crawl.rendering import Renderer, RenderTrials
from topic_crawler.crawl.requests import reply_of
from topic_crawler.crawl.tasks import Interrupter
from topic_crawler.fetch.lease import Lease
from topic_crawler.ingest.parse_results import ParseResult, RawResponse
from topic_crawler.ingest.results import Failed, FetchResult, NotModified, result_of_page
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.records import Kind


class ResponseReader:
    """Turns a response into the result of its lease."""

    def __init__(
        self,
        pool: ParserPool,
        renderer: Renderer,
        renders: bool,
        in_flight: InFlightLimit,
        interrupter: Interrupter,
    ) -> None:
        self._pool, self._renderer, self._interruptible = pool, renderer, interrupter
        self._renders, self._in_flight = renders, in_flight
        self._trials = RenderTrials()

    async def read(self, lease: Lease, response: Response) -> FetchResult:
        self._in_flight.downloaded(lease)
        if response.status == 304:
            return NotModified(lease)
        try:
            try:
                content = await self._parse(lease, response)
            except FetchError as error:
                if error.reason != Reason.NEEDS_JAVASCRIPT or not self._renders:
                    raise
                content = await self._render(lease, response)
            else:
                if self._renders and self._trials.begin(lease, content):
                    with suppress(FetchError):  # it is a page without its scripts too
                        rendered = await self._render(lease, response)
                        content = self._trials.better(lease, content, rendered)
        except FetchError as error:
            return Failed(lease, error)
        return result_of_page(lease, content)

    async def _render(self, lease: Lease, response: Response) -> ParseResult:
        self._in_flight.resumed(lease)
        response = await self._interruptible(self._renderer.render(response))
        self._in_flight.downloaded(lease)
        return await self._parse(lease, response, is_rendered=True)

    async def _parse(
        self, lease: Lease, response: Response, is_rendered: bool = False
    ) -> ParseResult:
        raw = RawResponse(
            url=lease.url,
            headers=reply_of(response).text_headers(),
            body=response.body,
            listing=lease.record.kind == Kind.LISTING,
            templates=lease.templates,
            is_rendered=is_rendered,
            lease=lease,
            needs_markdown=is_rendered or lease.stored is not None,
        )
        if isinstance(outcome := await self._interruptible(self._pool.parse(raw)), FetchError):
            raise outcome
        return outcome
