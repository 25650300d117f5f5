"""Articles and threads that run over several pages, which share a title and most of their URLs."""

import re
from collections import defaultdict
from typing import NamedTuple

from topic_crawler import paging, urls
from topic_crawler.extraction.result import ARTICLE, THREAD, ExtractedPage, Link
from topic_crawler.extraction.titles import letters

_SAME_START = 6  # characters of the paths of one thread
_ESCAPE = re.compile("%[0-9A-F]{2}", re.I)
_NUMBER = re.compile(r"(?:([a-z_]+)=)?(\d{1,18})", re.I)


class Multipage(NamedTuple):
    """What a page shows of the article that it may be a part of. `article` is 0 if it is none."""

    article: int = 0
    place: int = 0
    others: tuple[str, ...] = ()  # what its pager links to

    @property
    def has_pager(self) -> bool:
        return bool(self.others)


def _without_place(title: str, place: int) -> str:
    """A number in a title is the page's only if its URL agrees; some sites count from 0."""

    def strip(found: re.Match[str]) -> str:
        return "" if int(found[found.lastindex or 0]) in (place, place + 1) else found[0]

    return letters(paging.NUMBER_IN_TITLE.sub(strip, title))


def _numbers(url: str) -> dict[str, int]:
    """Each by its parameter's name, or else by its place. Noughts say nothing."""
    found = _NUMBER.findall(_ESCAPE.sub("", "?".join(urls.split(url)[2:])))
    return {name or str(place): int(n) for place, (name, n) in enumerate(found) if int(n)}


def _of_thread(page: ExtractedPage, links: list[Link]) -> Multipage:
    """The thread's number is the largest that its pages' URLs share, and its place another."""
    own, host = _numbers(page.url), urls.host(page.url)
    start = urls.split(page.url)[2][:_SAME_START]
    by_thread: defaultdict[int, dict[str, dict[str, int]]] = defaultdict(dict)
    for link in links:
        is_pager = link.anchor and not link.in_main and paging.is_pager_anchor(link.anchor)
        if is_pager and urls.host(link.url) == host and urls.split(link.url)[2].startswith(start):
            numbers = _numbers(link.url)
            shared = [value for name, value in own.items() if numbers.get(name) == value]
            is_named_alike = paging.list_key(link.url) == paging.list_key(page.url)
            if numbers != own and (max(shared, default=0) > 1 or is_named_alike):
                by_thread[max(shared, default=0)][link.url] = numbers
    if not by_thread:
        return Multipage()
    pager = by_thread[thread := max(by_thread)]
    varying = (k for k, v in own.items() if any(other.get(k) != v for other in pager.values()))
    place = max((own[name] for name in varying), default=0)
    title = letters(paging.NUMBER_IN_TITLE.sub("", page.title))
    return Multipage(urls.number(f"{host} {thread} {title}"), place, tuple(pager))


def multipage_of(page: ExtractedPage, links: list[Link]) -> Multipage:
    if page.kind == THREAD:
        return _of_thread(page, links)
    if page.kind != ARTICLE or not letters(page.title) or not page.text:
        return Multipage()
    pager = {
        link.url: paging.article_key(link.url)
        for link in links
        if paging.is_pager_anchor(link.anchor)
    }
    # The first page's own URL may end in a number too.
    for stem, place in ((urls.key(page.url).rstrip("/"), 0), paging.article_key(page.url)):
        if others := tuple(
            url for url, (base, at) in pager.items() if base == stem and at != place
        ):
            break
    title = _without_place(page.title, place)
    return (
        Multipage(urls.number(f"{stem} {title}"), place, others) if others or place else Multipage()
    )
