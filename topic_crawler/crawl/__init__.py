"""A live crawl: Scrapy's components, the loops and child processes beside them, and steering.

The two names here also work alone, in any Scrapy project.
"""

from importlib import import_module
from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from topic_crawler.crawl.duplicates import NearDuplicatePipeline
    from topic_crawler.crawl.seen import SeenMiddleware

__all__ = ["NearDuplicatePipeline", "SeenMiddleware"]
_MODULES = {"NearDuplicatePipeline": "duplicates", "SeenMiddleware": "seen"}


def __getattr__(name: str) -> Any:
    # Imported late, because `settings` must be read before numpy is.
    if name not in _MODULES:
        raise AttributeError(name)
    return getattr(import_module(f"{__name__}.{_MODULES[name]}"), name)
