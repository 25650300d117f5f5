"""Articles and threads that run over several pages, which share a title and most of their URLs."""

import re
from collections import defaultdict
from typing import NamedTuple

from topic_crawler import urls
from topic_crawler.extraction.result import ARTICLE, THREAD, ExtractedPage, Link
from topic_crawler.extraction.titles import letters

MAX_PAGES = 50  # of an article
_SAME_START = 6  # characters of the paths of one thread
_ESCAPE = re.compile("%[0-9A-F]{2}", re.I)
_NUMBERED = re.compile(
    r"[?&](?:page|p|pn|pg|page_?n(?:o|um))=(\d\d?)(?=&|$)"
    r"|(?:/page/|[_/-](?:p|page)?)(\d\d?)(?=(?:\.\w{2,5}|/)?$)",
    re.I,
)
_PAGER = re.compile(
    r"\W*(?:(?:page|第)?\s?\d\d?\s?[页頁]?"
    r"|[上下]一?[页頁]|(?:next|prev(?:ious)?)(?: page)?|weiter|次へ)?\W*",
    re.I,
)
_THREAD_PAGER = re.compile(
    r"\W*(?:\d{1,5}|[上下]一?[页頁]|(?:next|prev(?:ious)?|first|last)(?: page)?|weiter|zurück)?\W*",
    re.I,
)
_NUMBER = re.compile(r"(?:([a-z_]+)=)?(\d{1,18})", re.I)
_IN_TITLE = re.compile(
    r"[(（\[]\s*(\d\d?)(?:/\d+)?\s*[)）\]]|第\s*(\d+)\s*[页頁]"
    r"|page (\d+)(?: of \d+)?|(\d+)/\d+\W*$",
    re.I,
)


class Multipage(NamedTuple):
    """What a page shows of the article that it may be a part of. `article` is 0 if it is none."""

    article: int = 0
    place: int = 0
    others: tuple[str, ...] = ()  # what its pager links to

    @property
    def has_pager(self) -> bool:
        return bool(self.others)


def _stem(url: str) -> tuple[str, int]:
    """The URL's key without its page number, and that number, or else 0."""
    key = urls.key(url)
    found = _NUMBERED.search(key)
    if not found or (place := int(found[1] or found[2])) > MAX_PAGES:
        return key.rstrip("/"), 0
    stem = key[: found.start()] + key[found.end() :]
    return (stem if "?" in stem else stem.replace("&", "?", 1)).rstrip("/"), place


def _without_place(title: str, place: int) -> str:
    """A number in a title is the page's only if its URL agrees; some sites count from 0."""

    def strip(found: re.Match[str]) -> str:
        return "" if int(found[found.lastindex or 0]) in (place, place + 1) else found[0]

    return letters(_IN_TITLE.sub(strip, title))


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
        is_pager = (
            0 < len(link.anchor) < 15 and not link.in_main and _THREAD_PAGER.fullmatch(link.anchor)
        )
        if is_pager and urls.host(link.url) == host and urls.split(link.url)[2].startswith(start):
            numbers = _numbers(link.url)
            shared = [value for name, value in own.items() if numbers.get(name) == value]
            is_named_alike = urls.without_page(link.url) == urls.without_page(page.url)
            if numbers != own and (max(shared, default=0) > 1 or is_named_alike):
                by_thread[max(shared, default=0)][link.url] = numbers
    if not by_thread:
        return Multipage()
    pager = by_thread[thread := max(by_thread)]
    varying = (k for k, v in own.items() if any(other.get(k) != v for other in pager.values()))
    place = max((own[name] for name in varying), default=0)
    title = letters(_IN_TITLE.sub("", page.title))
    return Multipage(urls.number(f"{host} {thread} {title}"), place, tuple(pager))


def multipage_of(page: ExtractedPage, links: list[Link]) -> Multipage:
    if page.kind == THREAD:
        return _of_thread(page, links)
    if page.kind != ARTICLE or not letters(page.title) or not page.text:
        return Multipage()
    pager = {
        link.url: _stem(link.url)
        for link in links
        if len(link.anchor) < 15 and _PAGER.fullmatch(link.anchor)
    }
    # The first page's own URL may end in a number too.
    for stem, place in ((urls.key(page.url).rstrip("/"), 0), _stem(page.url)):
        if others := tuple(
            url for url, (base, at) in pager.items() if base == stem and at != place
        ):
            break
    title = _without_place(page.title, place)
    return (
        Multipage(urls.number(f"{stem} {title}"), place, others) if others or place else Multipage()
    )
