"""Tells seeds that are examples of the topic from those that are only where the crawl starts."""

import numpy as np

from topic_crawler.topic.kernel import Rows
from topic_crawler.topic.profile import Texts
from topic_crawler.topic.weights import FeatureMap

_MOSTLY_LINKS = 0.85  # a page with a larger share of anchors is a home page, a portal or a list
_USES, _MEANS = 0.2, 0.35  # a page agrees with the user's words if it does either so much
_UNRELATED = 0.12
_MOST = 0.4  # of the seeds
_SEVERAL = 3


def example_seeds(texts: Texts, seeds: Rows, positives: Rows, by_words: FeatureMap) -> Rows:
    """`seeds` and `positives` are places in `texts`."""
    articles = seeds[texts.link_shares[seeds] < _MOSTLY_LINKS]
    if "density" not in by_words and not len(positives):
        # With nothing else to go by, even home pages must say what the topic is.
        return articles if len(articles) else seeds
    if "density" not in by_words:
        mean = texts.vectors[positives].mean(axis=0)
        level = (texts.vectors[positives] @ mean).mean()
        return np.asarray(articles[texts.vectors[articles] @ mean > level / 2])
    uses, means = by_words["density"], by_words["query_cosine"]
    agrees = (uses >= _USES) | (means >= _MEANS)
    if len(articles) < _SEVERAL:  # one or two pages would sway the topic too much to be guessed at
        return articles[(agrees & ((by_words["title"] > 0) | (uses >= 2 * _USES)))[articles]]
    # Where seeds were plainly chosen for the topic, one that lacks the words still belongs.
    if agrees[articles].mean() >= _MOST:
        agrees = (uses > 0) | (means >= _UNRELATED)
    return articles[agrees[articles]]


def are_starts(texts: Texts, seeds: Rows) -> bool:
    """Whether the topic had to be guessed from pages that are not about any one thing."""
    return bool(len(seeds) and np.all(texts.link_shares[seeds] >= _MOSTLY_LINKS))
