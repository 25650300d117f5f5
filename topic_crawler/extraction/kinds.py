"""Whether a page has content of its own, or only lists other pages."""

import re

import numpy as np

from topic_crawler import urls
from topic_crawler.extraction.features import Blocks, columns, declared_types
from topic_crawler.extraction.layout import HEADINGS
from topic_crawler.extraction.model import Table

_LIST_PATH = re.compile(
    r"/(?:categor\w+|collections?|tags?|topics?|archives?|list\w*|search|shop|c|news|blog|page/\d+)"
    r"(?:/[^/]*)?/?$"
)
_ITEM_PATH = re.compile(r"\d{5}|/products?/|/20\d\d/")
_CURRENCIES = "$€£¥￥"
_PRICE = re.compile(rf"[{_CURRENCIES}]\s?\d")
_HEADLINE = 25  # in the unit of `Blocks.sizes`
_LONG = 250


def kind_features(url: str, blocks: Blocks, probabilities: Table) -> list[float]:
    layout, sizes, link_share = blocks.layout, blocks.sizes, blocks.link_share
    tags = [layout.boxes[block.box].tag for block in layout.blocks]
    is_heading = np.array([tag in HEADINGS for tag in tags])
    is_teaser = (link_share > 0.6) & (sizes > _HEADLINE)
    has_image = np.array([block.images > 0 for block in layout.blocks])
    is_cut = np.array([text.endswith(("...", "…", "…]")) for text in blocks.texts])
    sorts = columns(
        link_share,
        is_teaser,
        is_teaser & is_heading,
        is_heading,
        has_image,
        is_cut,
        blocks.prose > 0,
        blocks.prose > _LONG,
        np.array(tags) == "p",
    )
    # By the main text, and by all the page, as the model may have missed a list's entries
    weights = np.array(
        [probabilities * sizes, probabilities, np.sqrt(probabilities), sizes, np.ones(blocks.count)]
    )
    totals = weights.sum(axis=1)
    shares = weights @ sorts / (totals[:, None] + 1)
    own_prose = blocks.prose * probabilities
    in_one_box = np.bincount(blocks.levels[0], own_prose).max()
    path, text = urls.split(url)[2].lower(), "".join(blocks.texts)
    return [
        *np.log1p(totals),
        *shares.ravel(),
        *np.log1p([own_prose.sum(), own_prose.max(), in_one_box, is_teaser.sum(), is_cut.sum()]),
        in_one_box / (own_prose.sum() + 10),
        (probabilities**2) @ sizes / (totals[0] + 10),
        np.log1p(len(_PRICE.findall(text)) if any(sign in text for sign in _CURRENCIES) else 0),
        *declared_types(blocks.head),
        any(rel == "next" for rel, _, _ in blocks.head.links),
        bool(blocks.head.values("datePublished")),
        bool(_LIST_PATH.search(path)),
        bool(_ITEM_PATH.search(path)),
        min(path.rstrip("/").rpartition("/")[2].count("-"), 5),
    ]
