"""The spider's work on a response: have it parsed, in a browser if need be, and then judged."""

import asyncio

from scrapy.http import Response

from topic_crawler.crawl.inflight import InFlightLimit
from topic_crawler.crawl.pool import ParserPool
from topic_crawler.crawl.rendering import Renderer
from topic_crawler.crawl.requests import reply_of
from topic_crawler.crawl.tasks import Interrupter
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.parser import ParseResult, RawResponse
from topic_crawler.frontier.results import (
    Failed,
    FetchResult,
    Lease,
    NotModified,
    Parsed,
    parsed_or_redirected,
)
from topic_crawler.frontier.verdicts import judge
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.records import Kind


class ResponseReader:
    def __init__(
        self,
        pool: ParserPool,
        renderer: Renderer,
        context: Context,
        in_flight: InFlightLimit,
        interrupter: Interrupter,
    ) -> None:
        self._pool, self._renderer, self._interruptible = pool, renderer, interrupter
        self._context, self._in_flight = context, in_flight
        self._unjudged: list[Parsed] = []

    async def read(self, lease: Lease, response: Response) -> tuple[FetchResult, Response]:
        """The result, and the response that it is from, which a browser may have rewritten."""
        self._in_flight.downloaded(lease)
        if response.status == 304:
            return NotModified(lease), response
        try:
            try:
                content = await self._parse(lease, response)
            except FetchError as error:
                if error.reason != Reason.NEEDS_JAVASCRIPT or not self._context.arguments.render:
                    raise
                self._in_flight.resumed(lease)
                response = await self._interruptible(self._renderer.render(response))
                self._in_flight.downloaded(lease)
                content = await self._parse(lease, response, is_rendered=True)
        except FetchError as error:
            return Failed(lease, error), response
        result = parsed_or_redirected(lease, content)
        if isinstance(result, Parsed):
            await self._judge(result)
        return result, response

    async def _parse(
        self, lease: Lease, response: Response, is_rendered: bool = False
    ) -> ParseResult:
        raw = RawResponse(
            url=lease.url,
            headers=reply_of(response).text_headers(),
            body=response.body,
            listing=lease.record.kind == Kind.LISTING,
            boilerplate=lease.boilerplate,
            is_rendered=is_rendered,
        )
        if isinstance(outcome := await self._interruptible(self._pool.parse(raw)), FetchError):
            raise outcome
        return outcome

    async def _judge(self, result: Parsed) -> None:
        """Pages come from the pool in batches, and the first of each judges them all."""
        self._unjudged.append(result)
        await asyncio.sleep(0)
        batch, self._unjudged = self._unjudged, []
        judge(self._context, batch)
