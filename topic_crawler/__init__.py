"""A focused web crawler. These names, and the two in `topic_crawler.crawl`, are its Python API."""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topic_crawler.app.api import Crawl, open_crawl, run_crawl
    from topic_crawler.app.scoring import Topic, load_topic
    from topic_crawler.collection.search import Hit
    from topic_crawler.errors import CrawlError
    from topic_crawler.extraction.standalone import extract
    from topic_crawler.fetch.advisor import Question
    from topic_crawler.model.link_signals import Links
    from topic_crawler.model.strategies import Strategy
    from topic_crawler.page import Page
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
    "Crawl": "app.api",
    "CrawlError": "errors",
    "Hit": "collection.search",
    "Links": "model.link_signals",
    "Page": "page",
    "Question": "fetch.advisor",
    "Strategy": "model.strategies",
    "Topic": "app.scoring",
    "load_topic": "app.scoring",
    "TopicSpider": "spiders.topic",
    "extract": "extraction.standalone",
    "open_crawl": "app.api",
    "run_crawl": "app.api",
}


def __getattr__(name: str) -> Any:
    # Imported when first used, so that the command line starts at once.
    if name not in _MODULES:
        raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
