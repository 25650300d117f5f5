"""The downloader middleware that reads a status: a page, a redirect, or a failure and why."""

from typing import Self

from scrapy import Request
from scrapy.crawler import Crawler
from scrapy.exceptions import IgnoreRequest
from scrapy.http import Response

from topic_crawler.crawl.requests import REDIRECTS, redirect_target, request_for, retry_after
from topic_crawler.crawl.run import Run, run_of
from topic_crawler.frontier.visits import Visit
from topic_crawler.page import urls
from topic_crawler.page.decoding import decode
from topic_crawler.page.symptoms import mentions_challenge
from topic_crawler.reasons import Reason, Refusal


class Moved(IgnoreRequest):
    """A redirect that the frontier must queue, because it leaves the host or the scope."""


def _failure(response: Response) -> Refusal:
    status, wait = response.status, retry_after(response)
    if status == 429 or (status == 503 and wait):
        return Refusal(Reason.RATE_LIMITED, str(status), wait)
    if status in (403, 503) and mentions_challenge(decode(response.body)[0]):
        return Refusal(Reason.CHALLENGE, str(status))
    if status >= 500 or status == 408:
        return Refusal(Reason.SERVER_ERROR, str(status))
    if status >= 400:
        return Refusal(Reason.NOT_FOUND if status in (404, 410) else Reason.REFUSED, str(status))
    return Refusal(Reason.BROKEN, f"status {status}, and no page or usable Location")


class ResponseMiddleware:
    def __init__(self, run: Run, crawler: Crawler) -> None:
        self._run, self._crawler = run, crawler

    @classmethod
    def from_crawler(cls, crawler: Crawler) -> Self:
        return cls(run_of(crawler), crawler)

    def process_response(self, request: Request, response: Response) -> Request | Response:
        visit: Visit | None = request.meta.get("visit")
        if (
            visit is None
            or 200 <= response.status < 300
            or (response.status == 304 and visit.revisit)
        ):
            return response
        if response.status not in REDIRECTS or not (target := redirect_target(response)):
            raise _failure(response)
        arguments = self._run.arguments
        if len(visit.hops) + visit.entry.hops >= arguments.max_redirects:
            raise Refusal(Reason.REDIRECT_LOOP, target)
        if len(target) > arguments.max_url_length:
            raise Refusal(Reason.BAD_LINK, "a redirect to too long a URL")
        leaves = urls.host(target) != urls.host(visit.url) or (
            visit.revisit and urls.identity(target) != visit.entry.id
        )
        if leaves or self._run.frontier.context.scope.screen_redirect(
            visit.url, target, visit.is_chosen
        ):
            raise Moved(target)
        visit.hops.append(target)
        return request_for(visit, self._crawler)
