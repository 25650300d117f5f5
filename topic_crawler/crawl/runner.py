"""Runs a spider to its end from any Python program, on a thread and an event loop of its own."""

import asyncio
from collections.abc import Mapping
from concurrent.futures import ThreadPoolExecutor
from threading import Event
from typing import Any

from scrapy import Spider
from scrapy.crawler import AsyncCrawlerRunner
from scrapy.settings import Settings
from scrapy.utils.log import configure_logging
from scrapy.utils.reactor import is_reactor_installed

from topic_crawler.errors import CrawlError

_INTERRUPT_POLL = 0.1  # seconds


def run_spider(
    spider: type[Spider], settings: Mapping[str, Any], arguments: Mapping[str, Any]
) -> Any:
    """Returns the spider, once it has closed. Ctrl-C stops it cleanly, and is then raised."""
    if is_reactor_installed():
        raise CrawlError(
            "This program already uses Twisted's reactor: give TopicSpider to its CrawlerProcess."
        )
    # Twisted's reactor can run only once in a process, so Scrapy runs on asyncio alone.
    merged = Settings({**settings, "TWISTED_REACTOR_ENABLED": False})
    if any(name.startswith("LOG_") for name in settings):
        configure_logging(merged)
    interrupted = Event()

    async def crawl() -> Spider | None:
        runner = AsyncCrawlerRunner(merged)
        crawler = runner.create_crawler(spider)
        crawling = runner.crawl(crawler, **arguments)
        while not crawling.done():
            await asyncio.wait([crawling], timeout=_INTERRUPT_POLL)
            if interrupted.is_set() and crawler.crawling and crawler.engine.running:
                await crawler.stop_async()
        await crawling
        return crawler.spider

    with ThreadPoolExecutor(1) as thread:
        try:
            return thread.submit(lambda: asyncio.run(crawl())).result()
        finally:
            interrupted.set()
