"""How nearly a page's title says what a query does, in the same language or in the other."""

from collections.abc import Sequence

import numpy as np
from numpy.typing import NDArray

from topic_crawler.collection.index_queries import Matcher, Translation
from topic_crawler.collection.query import Query
from topic_crawler.collection.terms import Phrase, grams

_POWER = 3


def title_fit(
    titles: Sequence[str],
    query: Query,
    translations: Sequence[Translation],
    matcher: Matcher,
) -> NDArray[np.float64]:
    """For each title, given as its terms with spaces between.

    It rises steeply with the share of the query that the title has. That counts for less if the
    title has much else, and for more if it has the very words in a row.
    """
    words, spaced = query.words, [f" {title} " for title in titles]

    def having(phrase: Phrase) -> NDArray[np.float64]:
        forms = [" ".join(term for _, term in each) for each in matcher.variants(phrase)]
        forms = [f" {form} " if form else phrase.text for form in forms]
        return np.array([any(form in title for form in forms) for title in spaced], dtype=float)

    own = {word: having(word) for word in words}
    rendered = {word: np.zeros(len(titles)) for word in words}
    used = np.sum([found * _size(word) for word, found in own.items()], axis=0)
    for translation in translations:
        others = {Phrase(other): weight for other, weight in translation.others.items()}
        found = np.array([having(other) * weight for other, weight in others.items()])
        used += ((found > 0).T * list(map(_size, others))).max(axis=1)
        for word, share in translation.covers.items():
            rendered[word] += share * found.max(axis=0)
    shares = [np.maximum(own[word], rendered[word].clip(max=1)) for word in words]
    of_query = np.average(shares, axis=0, weights=[matcher.idf(word) ** 0.5 for word in words])
    of_title = np.minimum(1, used / [title.count(" ") + 1 for title in titles])
    as_typed = having(Phrase(query.text)) if _size(Phrase(query.text)) > 1 else 0.0
    return np.asarray(of_query**_POWER * (1 + of_title + as_typed) / 2)


def _size(phrase: Phrase) -> int:
    return len(grams(phrase.text))
