"""Merges the crawl's components and defaults into the user's settings, as a Scrapy add-on does.

Components go into the `_BASE` settings, so the user's own are added to them, and None removes one.
"""

import logging
from typing import Any

from scrapy.settings import SETTINGS_PRIORITIES, BaseSettings
from scrapy.utils.misc import load_object

from topic_crawler.arguments import Arguments
from topic_crawler.fetch.headers import ACCEPT

_OURS, _SCRAPYS = "topic_crawler.crawl", "scrapy.downloadermiddlewares"
_HANDLER = f"{_OURS}.download.DownloadHandler"
_TUNNEL_ERROR = "scrapy.core.downloader.handlers.http11.TunnelError"
_DEFAULTS = {
    "CONCURRENT_REQUESTS": 128,
    "CONCURRENT_REQUESTS_PER_DOMAIN": 8,
    "CONCURRENT_ITEMS": 1,  # a response yields one, and each further place costs a task
    "SCRAPER_SLOT_MAX_ACTIVE_SIZE": 100_000_000,
    "ROBOTSTXT_OBEY": True,
    "DOWNLOAD_VERIFY_CERTIFICATES": True,
    "DEFAULT_REQUEST_HEADERS": ACCEPT,
    "FEED_EXPORT_ENCODING": "utf-8",
    "WARN_ON_GENERATOR_RETURN_VALUE": False,
    # Both consoles run any Python that a local user sends them.
    "TELNETCONSOLE_ENABLED": False,
    "REMOTE_CONTROL_ENABLED": False,
}
# There is no focused crawl without these, so a project's choice for its other spiders gives way.
_REQUIRED = {
    "SCHEDULER": f"{_OURS}.scheduler.FrontierScheduler",
    "ITEM_PROCESSOR": f"{_OURS}.pipelines.CommittingProcessor",
}
_COMPONENTS: dict[str, dict[str, Any]] = {
    "DOWNLOADER_MIDDLEWARES_BASE": {
        f"{_OURS}.fetched.FetchedMiddleware": 50,
        f"{_OURS}.robots.RobotsMiddleware": 100,
        f"{_OURS}.politeness.HeadersMiddleware": 400,
        f"{_OURS}.responses.ResponseMiddleware": 540,
        f"{_OURS}.politeness.DelayMiddleware": 10_000,
        f"{_SCRAPYS}.offsite.OffsiteMiddleware": None,
        f"{_SCRAPYS}.robotstxt.RobotsTxtMiddleware": None,
        f"{_SCRAPYS}.defaultheaders.DefaultHeadersMiddleware": None,
        f"{_SCRAPYS}.useragent.UserAgentMiddleware": None,
        f"{_SCRAPYS}.redirect.MetaRefreshMiddleware": None,
    },
    # The frontier limits depth and the length of URLs.
    "SPIDER_MIDDLEWARES_BASE": {
        "scrapy.spidermiddlewares.start.StartSpiderMiddleware": None,
        "scrapy.spidermiddlewares.urllength.UrlLengthMiddleware": None,
        "scrapy.spidermiddlewares.depth.DepthMiddleware": None,
        "scrapy.spidermiddlewares.metacopy.MetaCopyDetectionMiddleware": None,
    },
    "ITEM_PIPELINES_BASE": {
        f"{_OURS}.pipelines.MarkDuplicates": 1,
        f"{_OURS}.pipelines.DropUnwanted": 2,
    },
    "EXTENSIONS_BASE": {
        "scrapy.extensions.telnet.TelnetConsole": None,
        "scrapy.extensions.remote_control.RemoteControl": None,
        "scrapy.extensions.throttle.AutoThrottle": None,
    },
    "FEED_EXPORTERS_BASE": {
        "xml": f"{_OURS}.feed_output.XmlItemExporter",
        "csv": f"{_OURS}.feed_output.CsvItemExporter",
    },
    "FEED_STORAGES_BASE": {
        "": f"{_OURS}.feed_output.FileFeedStorage",
        "file": f"{_OURS}.feed_output.FileFeedStorage",
        "stdout": f"{_OURS}.feed_output.StdoutFeedStorage",
    },
    "DOWNLOAD_HANDLERS_BASE": dict.fromkeys(("data", "file", "ftp", "s3")),
}
# Our handler does the work of these itself.
_FOR_OTHER_HANDLERS = (
    f"{_SCRAPYS}.downloadtimeout.DownloadTimeoutMiddleware",
    f"{_SCRAPYS}.httpcompression.HttpCompressionMiddleware",
    f"{_SCRAPYS}.cookies.CookiesMiddleware",
    f"{_SCRAPYS}.httpproxy.HttpProxyMiddleware",
)
# Scrapy's users know these settings, so each stands for an argument that was not given.
_ARGUMENTS = {
    "DEPTH_LIMIT": "max_depth",
    "DOWNLOAD_DELAY": "delay",
    "DOWNLOAD_MAXSIZE": "max_bytes",
    "DOWNLOAD_TIMEOUT": "timeout",
    "REDIRECT_MAX_TIMES": "max_redirects",
    "RETRY_TIMES": "retries",
    "URLLENGTH_LIMIT": "max_url_length",
    "USER_AGENT": "user_agent",
}
logger = logging.getLogger(__name__)


def arguments_in(settings: BaseSettings) -> dict[str, Any]:
    return {
        argument: settings[name]
        for name, argument in _ARGUMENTS.items()
        if (settings.getpriority(name) or 0) > SETTINGS_PRIORITIES["default"]
        if name != "DEPTH_LIMIT" or settings.getint(name)
    }


def users_components(settings: BaseSettings) -> list[str]:
    """Those that a page passes, by their classes' names, which stay if a module is moved."""
    found = []
    for name, kind in (("SPIDER_MIDDLEWARES", "middleware"), ("ITEM_PIPELINES", "pipeline")):
        for component, order in settings.getdict(name).items():
            is_path = isinstance(component, str)
            path = component if is_path else f"{component.__module__}.{component.__name__}"
            if order is not None and not path.startswith((f"{_OURS}.", "scrapy.")):
                found.append(f"{kind} {path.rpartition('.')[2]}")
    return found


def _merge(settings: BaseSettings, name: str, components: dict[str, Any]) -> None:
    settings.set(name, settings.getdict(name) | components, "cmdline")


def install(settings: BaseSettings, arguments: Arguments) -> None:
    settings.setdict(_DEFAULTS, "addon")
    settings.setdict(_REQUIRED, "spider")
    settings.set("DOWNLOAD_DELAY", 0, "cmdline")  # the frontier and `DelayMiddleware` keep it
    for name, components in _COMPONENTS.items():
        _merge(settings, name, components)
    chosen = settings.getdict("DOWNLOAD_HANDLERS")
    theirs = [chosen[scheme] for scheme in ("http", "https") if chosen.get(scheme)]
    if all(issubclass(load_object(handler), load_object(_HANDLER)) for handler in theirs):
        # Without a reactor, Scrapy overwrites the base setting.
        _merge(settings, "DOWNLOAD_HANDLERS", {"http": _HANDLER, "https": _HANDLER} | chosen)
        _merge(settings, "DOWNLOADER_MIDDLEWARES_BASE", dict.fromkeys(_FOR_OTHER_HANDLERS))
        # Only Scrapy's own handler raises that one, and to name it would load all of that handler.
        retried = [
            error for error in settings.getlist("RETRY_EXCEPTIONS") if error != _TUNNEL_ERROR
        ]
        settings.set("RETRY_EXCEPTIONS", retried, "addon")
        return
    settings.set("DOWNLOAD_TIMEOUT", arguments.timeout, "cmdline")
    settings.set("DOWNLOAD_MAXSIZE", int(arguments.max_bytes), "cmdline")
    logger.warning(
        "With another download handler, a name that resolves to a private address is not refused, "
        "insecure_hosts has no effect, and a file that is no page is downloaded whole."
    )
