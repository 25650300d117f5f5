"""Links to the pages that show what a site has: its tags, categories, contents or site map."""

from functools import cache

import numpy as np

from topic_crawler.language.lexicon import Floats, Numberer
from topic_crawler.language.words import Segmenter
from topic_crawler.rank.evidence import Evidence
from topic_crawler.topic.embedding import embed
from topic_crawler.topic.weights import Values

# Words near to these in meaning count too, in any language that has vectors.
_EXAMPLES = "tags categories archives sitemap contents index topics sections directory catalog "
_EXAMPLES += "reference 标签 分类 目录 归档 栏目 导航 频道"
_UNRELATED, _SAME = 0.5, 0.8  # cosines
_LONGEST = 3  # words
_MANY_LINKS = 60
_DEEPEST = 2  # links from a seed


@cache
def _examples() -> Floats:
    return embed(np.array(Numberer(Segmenter())(_EXAMPLES), dtype=np.int32)[:, None])


def overview(evidence: Evidence, depths: Values) -> Values:
    """From 0 to 1. The anchor must be short, and say so itself."""
    found, near = np.zeros(len(evidence)), np.flatnonzero(depths <= _DEEPEST)
    words = evidence["anchor"][near, :_LONGEST]
    cosines = (embed(words[..., None]) @ _examples().T).max(axis=2)
    fits = np.clip((cosines - _UNRELATED) / (_SAME - _UNRELATED), 0, 1).max(axis=1)
    length = np.count_nonzero(evidence["anchor"][near], axis=1)
    # A page with very many links is an overview itself.
    is_needed = np.minimum(_MANY_LINKS / evidence["fanout"][near].max(axis=1).clip(min=1), 1)
    found[near] = fits * is_needed * (length <= _LONGEST) / depths[near].clip(min=1)
    return found
