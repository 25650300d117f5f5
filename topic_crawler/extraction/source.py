"""A parsed HTML page, as those who read it get it."""

from dataclasses import dataclass

from topic_crawler.extraction.head import Head
from topic_crawler.extraction.layout import Layout
from topic_crawler.extraction.links import Resolver


@dataclass(frozen=True)
class Source:
    """A parsed page that has some text. `embeds` says whether it has scripts, images or frames."""

    url: str
    head: Head
    layout: Layout
    resolver: Resolver
    embeds: bool
