"""A shop's category is a list, however much it says of itself above its goods."""

import re
from collections import Counter

from topic_crawler import urls
from topic_crawler.sites.outline import Outline

_LIST = re.compile("CollectionPage|SearchResultsPage|OfferCatalog")
_SUBJECT = re.compile("Product$|Article|Posting|Recipe|Event$")
_FEW_GOODS = 4
_ON_SALE = re.compile(r"[$€£¥￥₹₽] ?\d|\d ?[$€元円₽]")
_TILE = 3  # blocks after a link, among which its price stands


def is_catalogue(outline: Outline) -> bool:
    """Whether it declares itself one, or has pictures and prices that lead to pages unlike it.

    The goods beside a product lead to pages like its own.
    """
    source, blocks = outline.source, outline.blocks
    types = source.head.values("@type")
    if any(map(_SUBJECT.search, types)):
        return False
    if any(map(_LIST.search, types)) and any(outline.in_entries):
        return True
    priced = [n for n, b in enumerate(blocks) if len(b.text) < 40 and _ON_SALE.search(b.text)]
    if len(priced) < _FEW_GOODS or source.head.values("datePublished"):
        return False
    near = {number - back for number in priced for back in range(_TILE + 1)}
    anchors = (a for a in source.layout.anchors if a.block in near and a.label)
    targets = {url for anchor in anchors if (url := source.resolver[anchor.href])}
    patterns = Counter(urls.pattern(url) for url in targets)
    return (
        not patterns[urls.pattern(source.url)] and max(patterns.values(), default=0) >= _FEW_GOODS
    )
