"""Fetching a leased URL without Scrapy, whose middlewares apply the same policies in a crawl."""

from collections.abc import Callable

from topic_crawler.fetch.lease import Lease
from topic_crawler.fetch.reply import Download, Reply
from topic_crawler.fetch.robots import RobotsPolicy
from topic_crawler.fetch.statuses import RedirectPolicy, is_final


async def fetch_lease(
    lease: Lease,
    download: Download,
    robots: RobotsPolicy,
    redirects: RedirectPolicy,
    is_fetched: Callable[[Lease], bool] = lambda _: False,
) -> Reply | None:
    """None if it comes to a URL that `is_fetched`. Raises `FetchError` or `Moved`."""
    while not is_fetched(lease):
        await robots.check(lease.url, lease)
        if is_final(lease, reply := await download(lease.url)):
            return reply
        redirects.follow(lease, reply)
    return None
