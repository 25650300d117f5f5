"""From a page's text and its surroundings to the probability that it is on topic.

1. The `page` blend orders a site's pages, by their texts, their lists and the pages round them.
2. That order runs high on one site and low on another, so it is measured from where the site's own
   pages fall into two groups, by Otsu's method. The `scale` blend makes a probability of it.
3. Any site has its best pages. The `presence` blend says whether it has the topic at all.
4. The `whole` blend says whether a page's site or section is on topic, whatever the page says.

A site here is a registered domain, and nothing on one site moves the bar for another.
"""

from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import mmh3
import numpy as np
from numpy.typing import NDArray

from topic_crawler import urls
from topic_crawler.model.arrays import find
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.profile import Texts
from topic_crawler.model.weights import FeatureMap, Values, blend, sigmoid, soft_logit

THRESHOLD = 0.35  # it gives the best F1 on the tuning topics
# Log-odds. The scale is fitted to fetched pages, and that a link was chosen is evidence too.
IMPORT_LOG_ODDS = -0.7
GIVEN = "examples", "no_words"  # the features that say what the user gave

Sums = dict[str, tuple[Values, Values]]  # by name: summed relevance, and how many pages gave it

# How many pages the site's mean counts as, beside each of a page's sums
_PRIOR_PAGES = {"host": 2.0, "children": 1.0, "parents": 0.5, "neighbours": 0.7}
_CUT_RANGE, _USUAL_CUT, _FEW_PAGES = (0.2, 0.6), 0.4, 5
_SUREST = 1e-4
# The columns of a `SiteTable`, each with its value for a site of which nothing is known
_COLUMNS = {
    "mean": 0.25,  # relevance by text
    "list_level": 0.0,  # what lists pass on to a usual page
    "cut": _USUAL_CUT,
    "articles": 0.0,  # how many were looked at
    "best": 0.0,  # the highest relevance by text; 1 for an example or a marked page
    "titled": 0.0,  # the same, among pages whose titles have one of the user's terms
    "together": 0.0,  # the most of the user's terms on one page
    "closeness": 0.0,  # of its best pages to the topic, in word vectors
}
USUAL_MEAN = _COLUMNS["mean"]


def site_number(url: str) -> int:
    return _site_of_host(urls.host(url))


@lru_cache(maxsize=4096)
def _site_of_host(host: str) -> int:
    return mmh3.hash(urls.registered_domain(host))


@dataclass
class SiteTable:
    """What a cycle learnt of each site."""

    keys: NDArray[np.int32]  # sorted
    table: Values

    @classmethod
    def of(cls, keys: NDArray[np.int32], columns: FeatureMap) -> Self:
        return cls(keys, np.array([columns[name] for name in _COLUMNS]).T)

    @classmethod
    def empty(cls) -> Self:
        return cls(np.zeros(1, np.int32), np.array([list(_COLUMNS.values())]))

    def look_up(self, sites: NDArray[np.int32]) -> FeatureMap:
        places, found = find(self.keys, sites)
        rows = np.where(found[:, None], self.table[places], list(_COLUMNS.values()))
        return dict(zip(_COLUMNS, rows.T, strict=True))


def otsu_cut(probabilities: Values) -> float:
    """Where they fall best into two groups. With few of them, it stays near the usual place."""
    if not len(probabilities):
        return _USUAL_CUT
    ordered = np.sort(np.append(probabilities, 0))  # so that even one page has a group below it
    below, totals = np.arange(1, len(ordered)), ordered.cumsum()
    low, high = totals[:-1] / below, (totals[-1] - totals[:-1]) / below[::-1]
    split = int((below * below[::-1] * (high - low) ** 2).argmax())
    trust = len(probabilities) / (len(probabilities) + _FEW_PAGES)
    cut = _USUAL_CUT + trust * ((low[split] + high[split]) / 2 - _USUAL_CUT)
    return float(np.clip(cut, *_CUT_RANGE))


def host_sums(total: Values, count: Values) -> tuple[Values, Values]:
    """With the prior page that a site's mean has, so that a site's only host is no different."""
    return total + USUAL_MEAN, count + 1


def surroundings(sums: Sums, mean: Values) -> FeatureMap:
    """How much better the pages of each sum do than the site's `mean`, in log-odds."""
    return {
        name: soft_logit((total + _PRIOR_PAGES[name] * mean) / (count + _PRIOR_PAGES[name]))
        - soft_logit(mean)
        for name, (total, count) in sums.items()
    }


def scale_features(order: Values, site: FeatureMap) -> FeatureMap:
    return {"order": order - logit(site["cut"])}


def presence_features(site: FeatureMap, given: FeatureMap) -> FeatureMap:
    """The more pages were looked at, the better the best of them is by chance."""
    return {name: given[name] for name in GIVEN} | {
        "best": soft_logit(site["best"]),
        "has_example": (site["best"] == 1) * 1.0,
        "titled": site["titled"],
        "together": site["together"],
        "closeness": site["closeness"],
        "articles": np.log1p(site["articles"]),
    }


def either(by_page: Values, by_folder: Values, penalty: Values) -> Values:
    """A page is on topic for itself or for its folder. What is not wanted counts against both."""
    return np.asarray(1 - (1 - by_page) * (1 - by_folder * np.exp(-penalty / 2)))


def has_topic(site: FeatureMap, given: FeatureMap) -> Values:
    return sigmoid(blend("presence", presence_features(site, given)))


def by_page(order: Values, site: FeatureMap, given: FeatureMap) -> Values:
    on_site = sigmoid(blend("scale", scale_features(order, site)))
    return np.asarray(has_topic(site, given) * on_site)


def with_page(site: FeatureMap, by_text: Values, of_text: FeatureMap) -> FeatureMap:
    """A new page may be the first to show that its site has the topic."""
    return site | {
        "closeness": np.where(by_text > site["best"], of_text["closeness"], site["closeness"]),
        "best": np.maximum(site["best"], by_text),
        "titled": np.maximum(site["titled"], by_text * of_text.get("title", 0.0)),
        "together": np.maximum(site["together"], of_text.get("together", 0.0)),
    }


def of_lone_texts(model: TopicModel, texts: Texts) -> Values:
    """The relevance of texts that come with no site and no links."""
    of_text = model.text_features(texts)
    text, given = model.by_text(texts, of_text), model.given_features(of_text)
    if not len(model.examples):  # `presence` would ask one text for most of the user's terms
        return sigmoid(text)
    unknown = SiteTable.empty().look_up(np.zeros(texts.size, np.int32))
    order = blend("page", given | {"text": text})
    return by_page(order, with_page(unknown, sigmoid(text), of_text), given)


def logit(probability: Values | float) -> Values:
    sure = np.clip(probability, _SUREST / 4, 1 - _SUREST / 4)  # which still round to 0 and 1
    return np.asarray(np.log(sure / (1 - sure)))
