"""The words behind a model or a verdict, and how well a model holds up on its own examples."""

from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import replace

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import lexicon
from topic_crawler.extraction.language.stems import spelling
from topic_crawler.model.embedding import embed
from topic_crawler.model.page_fitting import TrainingTexts, fit
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.profile import Texts

_FOLDS = 5
_MANY_TEXTS = 4
_CANDIDATES, _LEADING = 60, 20  # words
_NEAR = 0.35  # a cosine
_SEVERAL_TITLES = 3


def telling_words(
    model: TopicModel, texts: Sequence[list[str]], count: int = 12, against: bool = False
) -> list[str]:
    """The words of these texts that say most for the topic, or against it."""
    return list(map(spelling, _ranked(model, texts, count, against)))


def learnt_words(
    model: TopicModel, texts: Sequence[list[str]], titles: Sequence[list[str]]
) -> list[str]:
    """Those of the telling words that a reader would know as the topic's.

    Code, names and menus leave scraps that also tell pages apart. A word of the topic is near to
    it in meaning, or stands in several titles.
    """
    words = _ranked(model, texts, _CANDIDATES, against=False)
    words = [word for word in words if len(spelling(word)) >= (3 if word.isascii() else 2)]
    if not words:
        return []
    numbers = np.array(list(map(lexicon().number, words)), dtype=np.int32)
    is_stated = model.query_vector.any()
    meaning = model.query_vector if is_stated else embed(numbers[:_LEADING])
    in_titles = Counter(word for title in titles for word in set(title))
    nearness = (embed(numbers[:, None]) @ meaning).tolist()
    return [
        spelling(word)
        for word, near in zip(words, nearness, strict=True)
        if near >= _NEAR or in_titles[word] >= _SEVERAL_TITLES
    ]


def _ranked(model: TopicModel, texts: Sequence[list[str]], count: int, against: bool) -> list[str]:
    spellings: dict[int, Counter[str]] = {}
    use: defaultdict[int, float] = defaultdict(float)
    spread: Counter[int] = Counter()
    for words in texts:
        counts: Counter[int] = Counter()
        for word, times in Counter(words).items():
            number = lexicon().number(word)
            spellings.setdefault(number, Counter())[word] += times
            counts[number] += times
        spread.update(counts.keys())
        for number, times in counts.items():
            use[number] += times / len(words)
    numbers = np.array(list(use), dtype=np.int32)
    # Any rare word of a seed is strong evidence; the topic's own words are those that recur.
    strength = np.clip(model.strength(numbers), -4, 4) + model.is_keyword[numbers]
    worth = (-strength if against else strength) * [use[n] * spread[n] for n in use]
    worth *= np.minimum(lexicon().idf[numbers], 3)
    if not against and len(texts) >= _MANY_TEXTS:  # one stray page does not speak for the topic
        worth *= [spread[n] > 1 or model.is_keyword[n] for n in use]
    elif not against:  # nor does a word that is used just once, such as a link's
        recurs = [spellings[n].total() > 1 or model.is_keyword[n] for n in use]
        worth *= recurs if (worth * recurs > 0).any() else 1
    best = [place for place in np.argsort(-worth, kind="stable")[:count] if worth[place] > 0]
    return [spellings[int(numbers[place])].most_common(1)[0][0] for place in best]


def cross_validate(
    training: TrainingTexts, accepts: Callable[[TopicModel, Texts], NDArray[np.bool_]]
) -> tuple[float | None, float | None]:
    """Precision and recall on held-out examples; None where there are too few to tell."""
    sides = list(training.positives), list(training.negatives)
    if len(sides[0]) < 2:
        return None, None
    accepted = [0, 0]
    for fold in range(_FOLDS):
        rest = [[p for n, p in enumerate(side) if n % _FOLDS != fold] for side in sides]
        model = fit(replace(training, positives=rest[0], negatives=rest[1])).model
        for number, side in enumerate(sides):
            accepted[number] += int(accepts(model, Texts(side[fold::_FOLDS])).sum())
    precision = accepted[0] / sum(accepted) if sides[1] and sum(accepted) else None
    return precision, accepted[0] / len(sides[0])
