"""Articles that run over several pages: their URLs differ by a small number, and share a title."""

import re
from typing import NamedTuple

from topic_crawler import urls
from topic_crawler.extraction.result import ARTICLE, ExtractedPage, Link
from topic_crawler.extraction.titles import letters

MAX_PAGES = 50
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


def multipage_of(page: ExtractedPage, links: list[Link]) -> Multipage:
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
