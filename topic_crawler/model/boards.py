"""The board or category in which a site files the topic.

Few threads of a board on programming say "compiler", but far more do than on any other board. So a
list is on topic as a whole if several of the user's terms are common in its entries, and rare in
the rest of its site. Links are fetched for their titles, so the pages whose titles have none of
the terms stand for those that have not been fetched.
"""

from collections import Counter
from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topic_crawler.model.arrays import sums_by
from topic_crawler.model.keywords import Query
from topic_crawler.model.lists import Lists
from topic_crawler.model.profile import Texts
from topic_crawler.model.weights import Values

_SUREST = 0.85
# From no sign to a full one: the share of entries with a term, and its ratio to that elsewhere
_COMMON, _CONTRAST = (0.12, 0.3), (1.5, 3.0)
_TERMS = 3  # so many different ones, or all that there are
_FEW_ENTRIES = 8
_PRIOR_ENTRIES, _TEXTS_PER_TITLE = 4, 2  # before any is fetched, the titles tell of the texts
_PRIOR_OTHERS = 1  # before any is fetched, the other pages are taken to be like its entries
_RARE = 0.05
_COMMON_LABEL = 0.1  # of a site's pages with facts


def _ramp(values: Values, bounds: tuple[float, float]) -> Values:
    return np.asarray(np.clip((values - bounds[0]) / (bounds[1] - bounds[0]), 0, 1))


def has_common_facts(labels: Sequence[Sequence[str]], sites: Sequence[int]) -> NDArray[np.bool_]:
    """For each page, whether a label of its facts recurs on its site.

    A shop states the same things of its goods. An essay that defines terms has labels of its own.
    """
    pages = list(zip(sites, labels, strict=True))
    with_facts = Counter(site for site, own in pages if own)
    uses = Counter((site, label) for site, own in pages for label in own)
    common = {
        (site, label)
        for (site, label), count in uses.items()
        if count > max(1, _COMMON_LABEL * with_facts[site])
    }
    return np.array([any((site, label) in common for label in own) for site, own in pages])


def board_shares(
    query: Query,
    texts: Texts,
    lists: Lists,
    entries: Values,
    is_article: NDArray[np.bool_],
    site_of: NDArray[np.intp],
) -> Values:
    """For each page, how likely its list is to be on topic as a whole.

    `entries` counts those of each page that may be a board; its text is their titles.
    """
    if len(query) < 2 or not entries.any():
        return np.zeros(len(entries))
    list_of, members = lists.list_of, lists.members()
    mentions, in_title = query.mentions(texts), query.in_title(texts)
    has_term = (mentions > 0) * is_article[:, None] * 1.0
    is_untitled = (is_article & ~in_title.any(axis=1)) * 1.0
    is_hit = is_untitled * has_term.any(axis=1)

    sizes = np.bincount(list_of, entries, len(entries))[list_of]
    in_titles = sums_by(list_of, mentions * (entries > 0)[:, None], len(entries))[list_of]
    by_title = np.minimum(in_titles.sum(axis=1) / np.maximum(sizes, _FEW_ENTRIES), 1)
    inside, hits = (members @ is_untitled)[list_of], (members @ is_hit)[list_of]
    expected = np.minimum(_TEXTS_PER_TITLE * by_title, 1)
    by_text = (hits + _PRIOR_ENTRIES * expected) / (inside + _PRIOR_ENTRIES)
    share = by_title + (1 - by_title) * by_text

    others = np.maximum(np.bincount(site_of, is_untitled)[site_of] - inside, 0)
    other_hits = np.maximum(np.bincount(site_of, is_hit)[site_of] - hits, 0)
    elsewhere = (other_hits + _PRIOR_OTHERS * share) / (others + _PRIOR_OTHERS)
    terms = np.count_nonzero(in_titles + (members @ has_term)[list_of], axis=1)
    is_several = (terms >= min(_TERMS, len(query))) & (sizes >= _FEW_ENTRIES)
    lists_articles = (members @ np.where(is_article, 1.0, -1.0))[list_of] >= 0  # it is no menu
    contrast = _ramp(share / np.maximum(elsewhere, _RARE), _CONTRAST)
    return np.asarray(_SUREST * (is_several & lists_articles) * _ramp(share, _COMMON) * contrast)
