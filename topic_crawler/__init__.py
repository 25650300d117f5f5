"""A focused web crawler. These names, and the two in `topic_crawler.crawl`, are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topic_crawler.api import Crawl, open_crawl, run_crawl
    from topic_crawler.errors import CrawlError
    from topic_crawler.extraction.standalone import extract
    from topic_crawler.learning.advice import Question
    from topic_crawler.page import Page
    from topic_crawler.rank.signals import Links
    from topic_crawler.rank.strategies import Strategy
    from topic_crawler.scoring import Topic, load_topic
    from topic_crawler.search.searching import Hit
    from topic_crawler.spiders.topic import TopicSpider

__all__ = [
    "Crawl",
    "CrawlError",
    "Hit",
    "Links",
    "Page",
    "Question",
    "Strategy",
    "Topic",
    "TopicSpider",
    "extract",
    "load_topic",
    "open_crawl",
    "run_crawl",
]
_MODULES = {
    "Crawl": "api",
    "CrawlError": "errors",
    "Hit": "search.searching",
    "Links": "rank.signals",
    "Page": "page",
    "Question": "learning.advice",
    "Strategy": "rank.strategies",
    "Topic": "scoring",
    "load_topic": "scoring",
    "TopicSpider": "spiders.topic",
    "extract": "extraction.standalone",
    "open_crawl": "api",
    "run_crawl": "api",
}


def __getattr__(name: str) -> Any:
    # Imported when first used, so that the command line starts at once.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
