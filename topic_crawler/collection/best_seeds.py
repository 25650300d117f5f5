"""Where another crawl on the same topic should start."""

import heapq
import posixpath
from collections.abc import Iterable
from dataclasses import dataclass
from itertools import islice

from topic_crawler import urls
from topic_crawler.reasons import Reason
from topic_crawler.store.link_graph import page_graph
from topic_crawler.store.pages import page_state
from topic_crawler.store.records import PageRow
from topic_crawler.store.store import Store

_HUBS, _SITES = 50, 200
_PRIOR_PAGES = 2  # off-topic ones, so that one good page does not make a good site


def best_hubs(store: Store, rows: Iterable[PageRow]) -> list[str]:
    hubs = page_graph(store).hubs
    ranked = [
        (hubs[row.number - 1], row.url)
        for row in rows
        if row.number <= len(hubs) and row.drop_reason != Reason.GONE
    ]
    return [url for score, url in heapq.nlargest(_HUBS, ranked, key=lambda p: p[0]) if score > 0]


@dataclass
class _Site:
    origin: str
    folder: str  # the deepest one that holds all its on-topic pages
    relevance: float = 0.0  # summed over those
    pages: int = 0

    @property
    def merit(self) -> float:
        """Both much on the topic, and little else."""
        return float(self.relevance * (self.relevance / (self.pages + _PRIOR_PAGES)) ** 0.5)

    def seed(self, store: Store) -> str:
        """A folder need not have a page of its own, so it counts only if the crawl has that."""
        first_page = f"{self.origin}{self.folder.rstrip('/')}/"
        return first_page if store.pages.by_id(urls.identity(first_page)) else f"{self.origin}/"


def best_sites(store: Store, rows: Iterable[PageRow]) -> list[str]:
    """An archive's links mostly lead out of it, so its hubs say little."""
    sites: dict[int, _Site] = {}
    for row in rows:
        if page_state(row) == Reason.ON_TOPIC and not urls.host(row.url).endswith(urls.MADE_UP):
            folder = posixpath.dirname(urls.split(row.url)[2])
            site = sites.setdefault(row.host, _Site(urls.origin(row.url), folder))
            site.folder = posixpath.commonpath([site.folder, folder])
            site.relevance += row.relevance
    for host in store.hosts.known(sites):
        sites[host.id].pages = host.pages
    best: dict[str, _Site] = {}
    for site in sorted(sites.values(), key=lambda site: -site.merit):
        best.setdefault(urls.host(site.origin).removeprefix("www."), site)
    return [site.seed(store) for site in islice(best.values(), _SITES)]
