"""Scrapy's settings for a focused crawl."""

import os
import sys

# The matrices here are small: more threads would only spin on the cores that read pages.
for _name in ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS"):
    os.environ.setdefault(_name, "1")

BOT_NAME = "topic-crawler"
SPIDER_MODULES = ["topic_crawler.spiders"]
COMMANDS_MODULE = "topic_crawler.crawl.commands"
ASYNCIO_EVENT_LOOP = None if sys.platform == "win32" else "uvloop.Loop"
LOG_LEVEL = "WARNING"
LOG_VERSIONS: list[str] = []
FEED_EXPORT_ENCODING = "utf-8"
DEFAULT_DROPITEM_LOG_LEVEL = "DEBUG"
WARN_ON_GENERATOR_RETURN_VALUE = False

SCHEDULER = "topic_crawler.crawl.scheduler.FrontierScheduler"
CONCURRENT_REQUESTS = 32
CONCURRENT_REQUESTS_PER_DOMAIN = 8
CONCURRENT_ITEMS = 1  # a response yields one
SCRAPER_SLOT_MAX_ACTIVE_SIZE = 100_000_000
ROBOTSTXT_OBEY = True
DOWNLOAD_VERIFY_CERTIFICATES = True
DEFAULT_REQUEST_HEADERS = {
    "Accept": "text/html,application/xhtml+xml,application/xml;q=0.9,*/*;q=0.8"
}

# Both consoles run any Python that a local user sends them.
TELNETCONSOLE_ENABLED = False
REMOTE_CONTROL_ENABLED = False
EXTENSIONS = {
    "scrapy.extensions.telnet.TelnetConsole": None,
    "scrapy.extensions.remote_control.RemoteControl": None,
}

_HANDLER = "topic_crawler.crawl.download.DownloadHandler"
DOWNLOAD_HANDLERS = {"http": _HANDLER, "https": _HANDLER} | dict.fromkeys(
    ("data", "file", "ftp", "s3")
)

# The frontier retries, limits scope and depth, and queues redirects to other hosts. The download
# handler sees to headers, cookies, proxies and decompression. Scrapy's own would undo their work.
DOWNLOADER_MIDDLEWARES_BASE = {
    "scrapy.downloadermiddlewares.httpauth.HttpAuthMiddleware": 300,
    "scrapy.downloadermiddlewares.stats.DownloaderStats": 850,
    "scrapy.downloadermiddlewares.httpcache.HttpCacheMiddleware": 900,
}
DOWNLOADER_MIDDLEWARES = {
    "topic_crawler.crawl.fetched.FetchedMiddleware": 50,
    "topic_crawler.crawl.robots.RobotsMiddleware": 100,
    "topic_crawler.crawl.responses.ResponseMiddleware": 600,
}
SPIDER_MIDDLEWARES_BASE: dict[str, int] = {}
ITEM_PIPELINES = {
    "topic_crawler.crawl.pipelines.MarkDuplicates": 100,
    "topic_crawler.crawl.pipelines.Commit": 110,
    "topic_crawler.crawl.pipelines.DropUnwanted": 120,
}
