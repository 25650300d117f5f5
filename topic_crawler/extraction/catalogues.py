"""A shop's category and a forum's board are lists, however much they say of themselves."""

import re
from collections.abc import Collection

from topic_crawler import urls
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.reading import Reading
from topic_crawler.extraction.result import LIST
from topic_crawler.extraction.source import Source

_DECLARED_LIST = re.compile("CollectionPage|SearchResultsPage|OfferCatalog")
_SUBJECT = re.compile("Product$|Article|Posting|Recipe|Event$")
_FEW_GOODS = 4
_ON_SALE = re.compile(r"[$€£¥￥₹₽] ?\d|\d ?[$€元円₽]")
_FEW_THREADS = 5
_OWN_TEXT = 600  # characters
_PRICE_TAG = 40  # characters
_TOP_LINKS = 20
_TILE = 4  # blocks from a link, among which its price stands


def _is_declared_a_subject(source: Source) -> bool:
    return any(map(_SUBJECT.search, source.head.values("@type")))


def _is_declared_a_list(source: Source) -> bool:
    is_list = any(map(_DECLARED_LIST.search, source.head.values("@type")))
    return is_list and not _is_declared_a_subject(source)


def _pictured(source: Source) -> dict[str, list[int]]:
    """By URL pattern, the block of each link within the host that has a picture or a heading."""
    found, host = dict[str, dict[str, int]](), urls.host(source.url)
    blocks, boxes = source.layout.blocks, source.layout.boxes
    for anchor in (anchor for anchor in source.layout.anchors if anchor.block < len(blocks)):
        near = blocks[max(0, anchor.block - 1) : anchor.block + 1]
        is_a_tile = any(block.images or boxes[block.box].tag in HEADINGS for block in near)
        if is_a_tile and (url := source.resolver[anchor.href]) and urls.host(url) == host:
            found.setdefault(urls.pattern(url), {}).setdefault(url, anchor.block)
    return {pattern: list(blocks.values()) for pattern, blocks in found.items()}


def catalogue_tiles(source: Source) -> list[int]:
    """The blocks of a catalogue's goods: pictures that lead to pages unlike its own.

    Unless it declares itself a list, they must have prices. The goods beside a product lead to
    pages like its own.
    """
    blocks, is_declared = source.layout.blocks, _is_declared_a_list(source)
    if not is_declared and (_is_declared_a_subject(source) or not _has_prices(source)):
        return []
    pictured = _pictured(source)
    if pictured.pop(urls.pattern(source.url), None) and not is_declared:
        return []
    pictured.pop("/", None)
    section = urls.pattern(source.url).partition("/*")[0]  # which has the other categories
    pictured = {p: b for p, b in pictured.items() if p.partition("/*")[0] != section} or pictured
    tiles = max(pictured.values(), key=len, default=[])
    priced = [n for n in tiles if any(_ON_SALE.search(b.text) for b in blocks[n : n + _TILE])]
    if not is_declared and len(priced) < _FEW_GOODS:
        return []
    headings = (n - 1 for n in tiles if source.layout.boxes[blocks[n - 1].box].tag in HEADINGS)
    return sorted({*tiles, *headings} - {-1})


def _has_prices(source: Source) -> bool:
    short = "\n".join(
        [block.text for block in source.layout.blocks if len(block.text) < _PRICE_TAG]
    )
    return len(_ON_SALE.findall(short)) >= _FEW_GOODS


def is_catalogue(source: Source) -> bool:
    return _is_declared_a_list(source) or bool(catalogue_tiles(source))


def board_title(source: Source, found: str) -> str:
    """Where the page model has `found` the name of the site, the rest of the declared title."""
    runs, title = source.layout.runs, source.head.title
    is_the_sites = any(
        "".join(runs[anchor.start : anchor.end]).strip() == found and urls.is_home(url)
        for anchor in source.layout.anchors[:_TOP_LINKS]
        if (url := source.resolver[anchor.href])
    )
    return (is_the_sites and title.replace(found, "").strip(" |-–:·»")) or found


def board_rows(source: Source, reading: Reading, patterns: Collection[str]) -> list[int]:
    """The blocks that link to threads, whose URLs have these patterns, if the page is a board."""
    blocks, host = source.layout.blocks, urls.host(source.url)
    own_text = sum(len(blocks[n].text) - blocks[n].linked for n in reading.main)
    if reading.kind != LIST and own_text > _OWN_TEXT:
        return []
    rows = {
        anchor.block
        for anchor in source.layout.anchors
        if (url := source.resolver[anchor.href]) and anchor.end > anchor.start
        if urls.pattern(url) in patterns and urls.host(url) == host and anchor.block < len(blocks)
    }
    return sorted(rows) if len(rows) >= _FEW_THREADS else []
