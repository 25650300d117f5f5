"""Pages that are only another address, order or version of one that the crawl has.

What their URLs' patterns have given is counted, so that a crawl soon stops paying for more.
"""

import re
from collections.abc import Iterator

from topic_crawler import paging, urls
from topic_crawler.extraction.result import LIST, ExtractedPage
from topic_crawler.store.batch import Batch
from topic_crawler.store.pages import Pages
from topic_crawler.store.records import PageRow

_NUMERIC = re.compile(r"[^=]*=\d+")
_CONTAINED = 0.7  # of a shortened version's text


def is_another_address(batch: Batch, row: PageRow) -> bool:
    """Whether it is a copy of a page that its host has under another pattern of URLs."""
    is_canonical = row.canonical and urls.identity(row.canonical) == row.id
    if row.cluster == row.number or is_canonical:
        return False
    (best,) = batch.numbered([row.cluster])
    return best.host == row.host and urls.pattern(best.url) != urls.pattern(row.url)


def is_another_order(batch: Batch, row: PageRow) -> bool:
    """Whether it is a list that has the same title without the words of its query."""
    address, _, query = row.url.partition("?")
    pairs = query.split("&")
    numeric = [pair for pair in pairs if _NUMERIC.fullmatch(pair)]
    if row.kind != LIST or not query or len(numeric) == len(pairs):
        return False
    plain = f"{address}?{'&'.join(numeric)}"
    keys = urls.key(plain), paging.list_key(plain), f"{paging.list_key(plain)}/"
    batch.load_pages(identities := list(map(urls.number, keys)))
    return any(
        known.kind == LIST
        and not paging.is_home_list(known.url)
        and (known.title in row.title or row.title in known.title)
        for known in filter(None, map(batch.page, identities))
    )


def shortened_versions(
    pages: Pages, batch: Batch, row: PageRow, page: ExtractedPage
) -> Iterator[tuple[PageRow, PageRow]]:
    """Each short version and its whole one, as AMP has them, where this page is one of the two."""
    if row.canonical and (identity := urls.identity(row.canonical)) != row.id:
        pairs = [(row, whole) for whole in [batch.page(identity)] if whole]
    else:
        named = batch.page(urls.identity(page.short_copy)) if page.short_copy else None
        pairs = [(named, row)] if named and named is not row else []
    for short, whole in pairs:
        if short.title == whole.title and not (
            short.drop_reason or whole.drop_reason or short.is_duplicate
        ):
            batch.flush()
            texts = pages.texts([short.number, whole.number])
            lines = texts[short.number].splitlines()
            shared = sum(len(line) for line in lines if line in texts[whole.number])
            if shared >= _CONTAINED * len(texts[short.number]):
                yield short, whole
