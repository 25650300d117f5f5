"""What each of the user's terms is worth on each site.

On a site about Linux, "Linux" tells no page from another. Each site has its own weights, so a word
that is all over one site counts as much as ever on the next.
"""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import Floats, Ids
from topic_crawler.extraction.language.vocabulary import WITH_VECTORS
from topic_crawler.model.arrays import Rows, find, sums_by
from topic_crawler.model.embedding import unit
from topic_crawler.model.keywords import Query
from topic_crawler.model.profile import Texts

Hosts = NDArray[np.int32]

_SETTING = 0.2  # the weight left to a term that names the site, beside one that names a part of it
_IN_DESCRIPTION = 0.7  # how far a home page's description names its site, beside 1 for its title
_COMMON = 5  # a term that fills every page counts so many times less, and once more
# A sentence also names its setting, as "Linux server" in "protect a Linux server from attacks".
# Such words are near in meaning to the home page, and their weight falls at this rate with that.
_NEAR_HOME = 4.0
_PRIOR_PAGES = 20
# A focused crawl fetches mostly what is filed under the topic, so a label is discounted only when
# nearly every article has it.
_FILED = 6
_FIRST_CHINESE = 64_001  # a word number
_CHINESE_SHARE = 0.2  # of a site's words


@dataclass
class SiteTerms:
    """Each table has a row for each of `hosts`, and a column for each term."""

    hosts: Hosts  # sorted
    named: Floats  # from 0 to 1: how far the term is the site's name
    usual: Floats  # its mean presence in the site's articles
    near: Floats  # its cosine with the site's home page
    filed: Floats  # the share of its articles that have it in their breadcrumbs or categories
    foreign: (
        Floats  # 1 if it is there for sites in another language, so that its absence is no sign
    )

    @classmethod
    def of(
        cls, query: Query, texts: Texts, crawled: int, homes: Sequence[int], lists: Sequence[int]
    ) -> Self:
        """From the first so many texts, of which the `homes` speak for their sites."""
        if not len(query) or not crawled:
            return cls(np.zeros(1, np.int32), *np.zeros((5, 1, len(query)), dtype=np.float32))
        keys, site = np.unique(texts.hosts[:crawled], return_inverse=True)
        in_name = query.in_site_name(texts)
        named = sums_by(site, in_name[:crawled], len(keys)) / (np.bincount(site)[:, None] + 1)
        at_home = np.maximum(_IN_DESCRIPTION * in_name, query.in_title(texts))
        np.maximum.at(named, site[list(homes)], at_home[list(homes)])
        articles = np.setdiff1d(np.arange(crawled), np.array(lists, dtype=np.intp))
        usual = sums_by(site[articles], query.presence(texts)[articles], len(keys))
        usual /= np.bincount(site[articles], minlength=len(keys))[:, None] + _PRIOR_PAGES
        filed = sums_by(site[articles], query.in_labels(texts)[articles], len(keys))
        filed /= np.bincount(site[articles], minlength=len(keys))[:, None] + 1
        near = np.zeros_like(usual)
        np.maximum.at(near, site[list(homes)], texts.vectors[list(homes)] @ query.term_vectors.T)
        foreign = _foreign(query, texts, site) * (usual == 0) * (named == 0)
        return cls(keys, named.astype(np.float32), usual, near, filed, foreign)

    def _of(self, hosts: Hosts, table: Floats) -> Floats:
        """A row for each of these hosts; zeros for one that is not known."""
        places, is_known = find(self.hosts, hosts)
        return np.asarray(table[places] * is_known[:, None])

    def expected(self, hosts: Hosts) -> Floats:
        """For each host and term, 1 if a page there could have it, and else 0."""
        return 1 - self._of(hosts, self.foreign)

    def weights(self, query: Query, hosts: Hosts) -> tuple[Floats, Floats]:
        """For each host and term: without the site's own name, and then without what is usual."""
        named, usual, near = (self._of(hosts, t) for t in (self.named, self.usual, self.near))
        own = query.weights * (1 - (1 - _SETTING) * named)
        own *= np.exp(-_NEAR_HOME * query.is_sentence * near)
        own *= query.weights.max() / own.max(axis=1, keepdims=True)
        return own, own / (1 + _COMMON * usual)

    def telling(self, query: Query, hosts: Hosts) -> Floats:
        """The second of `weights`, with 1 for each host's best term."""
        _, local = self.weights(query, hosts)
        return np.asarray(local / local.max(axis=1, keepdims=True))

    def meaning(self, query: Query, hosts: Hosts) -> Floats:
        """The query's vector. That of a sentence leaves out its setting on these hosts."""
        if not query.is_sentence or not len(query) or not len(hosts):
            return query.vector()
        own, _ = self.weights(query, hosts)
        return unit(own.mean(axis=0) @ query.term_vectors)

    def as_labels(self, hosts: Hosts) -> Floats:
        """For each host and term, 0 if all the host's articles are filed under it, or up to 1."""
        return np.asarray(1 - self._of(hosts, self.filed) ** _FILED)


def _is_chinese(words: Ids) -> NDArray[np.bool_]:
    return (words >= _FIRST_CHINESE) & (words < WITH_VECTORS)


def _foreign(query: Query, texts: Texts, site: Rows) -> Floats:
    """For each site and term, 1 if the query has both scripts, and the term has not the site's."""
    is_chinese = _is_chinese(query.words[query.variants[query.terms]])
    shares = texts.total(texts.shares * _is_chinese(texts.words))[: len(site)]
    writes_chinese = np.bincount(site, shares) / np.bincount(site) > _CHINESE_SHARE
    has_both = is_chinese.any() and not is_chinese.all()
    return np.asarray(has_both * (writes_chinese[:, None] != is_chinese), dtype=np.float32)
