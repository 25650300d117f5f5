"""Tells seeds that are examples of the topic from those that are only where the crawl starts."""

from collections.abc import Collection

import numpy as np

from topic_crawler import urls
from topic_crawler.model.arrays import Rows
from topic_crawler.model.profile import Texts
from topic_crawler.model.weights import FeatureMap

# A seed with a larger share of anchors is a portal or a list; at the root of a site, less will do.
_LIST_SHARE, _HOME_SHARE = 0.55, 0.25
# A page agrees with the user's words if it has either of these.
_MIN_DENSITY, _MIN_COSINE = 0.2, 0.35
_MOST = 0.4  # of the seeds
_MIN_SEEDS = 3


def is_start(url: str, link_share: float) -> bool:
    """Whether a page is a home page, a portal or a list, which is about no one thing."""
    return link_share >= (_HOME_SHARE if urls.is_home(url) else _LIST_SHARE)


def example_seeds(
    texts: Texts, seeds: Rows, starts: Collection[int], positives: Rows, by_words: FeatureMap
) -> Rows:
    """All are places in `texts`."""
    articles = np.setdiff1d(seeds, list(starts)).astype(np.intp)
    if "density" not in by_words and not len(positives):
        # With nothing else to go by, even home pages must say what the topic is.
        return articles if len(articles) else seeds
    if "density" not in by_words:
        mean = texts.vectors[positives].mean(axis=0)
        level = (texts.vectors[positives] @ mean).mean()
        return np.asarray(articles[texts.vectors[articles] @ mean > level / 2])
    uses, means = by_words["density"], by_words["query_cosine"]
    agrees = (uses >= _MIN_DENSITY) | (means >= _MIN_COSINE)
    # Where seeds were plainly chosen for the topic, one that lacks the words still belongs.
    if len(articles) >= _MIN_SEEDS and agrees[articles].sum() >= _MOST * len(seeds):
        agrees = (uses > 0) | (means >= means[articles[agrees[articles]]].mean() / 2)
    else:  # one or two pages would sway the topic too much to be guessed at
        agrees &= (by_words["title"] > 0) | (uses >= 2 * _MIN_DENSITY)
    return articles[agrees[articles]]
