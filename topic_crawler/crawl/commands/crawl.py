"""`scrapy crawl`, with one sentence and a non-zero exit where Scrapy gives a traceback or 0."""

import argparse
import asyncio
import gc
import logging
import sys
from collections.abc import Sequence
from typing import Any, ClassVar

from scrapy import signals
from scrapy.cmdline import execute
from scrapy.commands import crawl
from scrapy.crawler import AsyncCrawlerProcess
from scrapy.exceptions import UsageError
from scrapy.settings import Settings

from topic_crawler import terminal
from topic_crawler.crawl.processes import start_learner_early
from topic_crawler.errors import CrawlError, Interrupted

FAILED, STOPPED = 1, 3  # exit statuses; Scrapy gives 2 for a wrong command line
_ALLOCATIONS = 20_000  # between collections of garbage
_CUT_SHORT = ("shutdown", "hosts_paused")


def _settle() -> None:
    gc.freeze()  # what has been loaded lives to the end, and need not be looked at again
    # Scrapy filters at its handlers, so each page would make records that nobody reads.
    lowest = min((handler.level for handler in logging.root.handlers), default=0)
    for logger in map(logging.getLogger, ("scrapy", "topic_crawler")):
        logger.setLevel(logger.level if logger.handlers else max(lowest, logger.level))


class Command(crawl.Command):
    """Takes the place of Scrapy's `crawl` command."""

    requires_project = False
    default_settings: ClassVar[dict[str, Any]] = {
        "ASYNCIO_EVENT_LOOP": None if sys.platform == "win32" else "uvloop.Loop"
    }

    def process_options(self, args: list[str], opts: argparse.Namespace) -> None:
        super().process_options(args, opts)
        if args == ["topic"]:
            start_learner_early()
            gc.set_threshold(_ALLOCATIONS)

    def run(self, args: list[str], opts: argparse.Namespace) -> None:
        if len(args) != 1:
            raise UsageError
        process = self.crawler_process
        assert isinstance(process, AsyncCrawlerProcess)
        terminal.prepare()
        crawler = self._create_crawler(args[0])
        crawler.signals.connect(_settle, signals.engine_started)
        crawling = asyncio.ensure_future(process.crawl(crawler, **opts.spargs))
        process.start()
        error = crawling.exception() if crawling.done() and not crawling.cancelled() else None
        if error and not isinstance(error, CrawlError):
            raise error
        if error := error or getattr(crawler.spider, "error", None):
            terminal.say(error)
            self.exitcode = STOPPED if isinstance(error, Interrupted) else FAILED
        elif any(name.startswith("feedexport/failed") for name in crawler.stats.get_stats()):
            terminal.say("A feed could not be stored; `topic-crawler export` has all its pages.")
            self.exitcode = FAILED
        elif crawler.stats.get_value("finish_reason") in _CUT_SHORT:
            self.exitcode = STOPPED


def run_scrapy(words: Sequence[str]) -> None:
    """Runs `scrapy crawl topic` with these further words, in or outside a checkout, and exits."""
    settings = Settings()
    settings.setmodule("topic_crawler.crawl.settings", priority="project")
    execute(["scrapy", "crawl", "topic", *words], settings)
