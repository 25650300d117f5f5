"""The words behind a model or a verdict, and how well a model holds up on its own examples."""

from collections import Counter, defaultdict
from collections.abc import Sequence
from dataclasses import replace

import numpy as np

from topic_crawler.language.lexicon import lexicon
from topic_crawler.language.stems import spelling
from topic_crawler.topic.fitting import TrainingTexts, fit
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Texts

_FOLDS = 5
_MANY_TEXTS = 4


def telling_words(
    model: TopicModel, texts: Sequence[list[str]], count: int = 12, against: bool = False
) -> list[str]:
    """The words of these texts that say most for the topic, or against it."""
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
    return [spelling(spellings[int(numbers[place])].most_common(1)[0][0]) for place in best]


def cross_validate(training: TrainingTexts, threshold: float) -> tuple[float | None, float | None]:
    """Precision and recall on held-out examples; None where there are too few to tell."""
    sides = list(training.positives), list(training.negatives)
    if len(sides[0]) < 2:
        return None, None
    accepted = [0, 0]
    for fold in range(_FOLDS):
        rest = [[p for n, p in enumerate(side) if n % _FOLDS != fold] for side in sides]
        model = fit(replace(training, positives=rest[0], negatives=rest[1])).model
        for number, side in enumerate(sides):
            log_odds = model.log_odds(Texts(side[fold::_FOLDS]))
            accepted[number] += int(np.count_nonzero(1 / (1 + np.exp(-log_odds)) >= threshold))
    precision = accepted[0] / sum(accepted) if sides[1] and sum(accepted) else None
    return precision, accepted[0] / len(sides[0])
