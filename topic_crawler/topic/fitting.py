"""Fits the page model to what the user gave and to a sample of crawled pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.language.lexicon import Floats, Ids, lexicon
from topic_crawler.topic.bayes import fit_bayes, tempered, word_weights
from topic_crawler.topic.dewey import dewey
from topic_crawler.topic.embedding import DIMENSIONS, embed
from topic_crawler.topic.model import TopicModel
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import Values, blend, sigmoid, soft_logit

Rows = NDArray[np.intp]


@dataclass(frozen=True)
class Tuning:
    general_pages: int = 20  # general word frequencies count as so many off-topic pages
    crawled_pages: int = 40  # and crawled pages as at most so many
    enough_negatives: int = 40
    centring: float = 0.7
    vector_share: float = 0.5  # of the regression's kernel, beside 1 for words
    given_noise: float = 0.3  # ridge penalties: the user's labels are trusted more than guesses
    guess_noise: float = 1.0
    base_rate: float = 0.1
    regression_pages: int = 250  # the cost of a fit grows with the cube of this
    agreeing: float = 0.35  # a page agrees with the keywords if it uses or means them this much
    agreeing_share: float = 0.4
    unrelated: float = 0.12
    few_examples: int = 3
    lone_example: tuple[float, float] = (0.35, 0.45)  # `typical` bayes and meaning, with no pairs
    mark_spread: tuple[float, float, float] = (8.0, 4.0, 0.5)  # over words, vectors and all pages


TUNING = Tuning()


@dataclass
class TrainingTexts:
    """`seeds` and `marks` refer to places in `crawled`."""

    keywords: Ids
    dewey: str = ""
    positives: Sequence[Profile] = ()
    negatives: Sequence[Profile] = ()
    crawled: Sequence[Profile] = ()
    seeds: Sequence[int] = ()
    marks: dict[int, bool] = field(default_factory=dict)


@dataclass
class Fit:
    model: TopicModel
    log_odds: Values  # of the crawled pages, each as if the model had not learnt from it
    on_topic_seeds: list[int]


def fit(training: TrainingTexts) -> Fit:
    return _Fitter(training).fit()


def _thinned(rows: Rows, most: int) -> Rows:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


class _Fitter:
    """The rows of its matrices are crawled pages, positives, negatives, then the keywords."""

    def __init__(self, training: TrainingTexts) -> None:
        self.training = training
        crawled, positives = len(training.crawled), len(training.positives)
        profiles = [*training.crawled, *training.positives, *training.negatives]
        self.texts = texts = Texts([*profiles, Profile.of([], training.keywords)])
        self.crawled = np.arange(crawled)
        self.positives = np.arange(crawled, crawled + positives)
        self.negatives = np.arange(crawled + positives, len(profiles))
        self.keyword_row = len(profiles)

        counts = np.bincount(texts.words, minlength=lexicon().size)
        words = np.flatnonzero(counts).astype(np.int32)
        self.width = len(words) + 1
        per_word = np.zeros(self.width, dtype=np.float32)
        regression = np.zeros(self.width + DIMENSIONS + 1, dtype=np.float32)
        self.model = TopicModel(
            words=words,
            pages_with=np.append(counts[words], 0).astype(np.float32),
            pages=float(texts.size),
            centre=TUNING.centring
            * texts.vectors.sum(axis=0)
            / (texts.size + TUNING.general_pages),
            keywords=training.keywords,
            keyword_vector=embed(training.keywords),
            examples=texts.vectors[:0],
            dewey_nearness=dewey().nearness[0],
            bayes=per_word,
            contrast=regression,
            negatives=0.0,
            typical=np.zeros(4, dtype=np.float32),
            grown=regression,
            grown_bayes=per_word,
            titles=per_word,
            correction=regression,
        )
        self.tfidf = self.model.tfidf(texts)
        self.unit_rows = self._matrix(self.tfidf)
        self.counts = self._with_general_words(self._matrix(texts.shares))

    def _matrix(self, values: Floats) -> Any:
        from scipy.sparse import csr_array

        ends = np.searchsorted(self.texts.rows, np.arange(self.texts.size + 1)).astype(np.int32)
        columns = self.model.column[self.texts.words]
        return csr_array((values, columns, ends), shape=(self.texts.size, self.width))

    def _with_general_words(self, matrix: Any) -> Any:
        """Adds a last row of general word frequencies, which stand in for off-topic pages."""
        from scipy.sparse import csr_array, vstack

        frequency = lexicon().frequency
        general = frequency[self.model.words] / (frequency[: lexicon().listed].sum() / 2)
        row = np.append(general, max(0.0, 1 - general.sum()))
        return vstack([matrix, csr_array(row[None])], format="csr")

    def fit(self) -> Fit:
        model, texts = self.model, self.texts
        seeds, stand_ins = self._choose_examples()
        given = np.concatenate([seeds, self.positives])
        self._anchor(np.concatenate([given, stand_ins]))
        features = model.features(texts, self.tfidf)
        features["anchored"] = model.anchored(features)
        labels = np.where(texts.lengths > 0, sigmoid(features["anchored"]), 0)
        labels[given], labels[self.negatives], labels[self.keyword_row] = 1, 0, 1
        features["grown"] = self._grow(labels, given)
        log_odds = blend("text", features)
        log_odds = np.where(texts.lengths > 0, log_odds + self._correct(log_odds), -6.0)
        return Fit(model, log_odds[self.crawled], seeds.tolist())

    def _choose_examples(self) -> tuple[Rows, Rows]:
        """The seeds that are on topic, and crawled pages that make up for too few examples."""
        training = self.training
        usable = self.texts.lengths > 0
        usable[[row for row, positive in training.marks.items() if not positive]] = False
        seeds = np.array([row for row in training.seeds if usable[row]], dtype=np.intp)
        if not len(training.keywords):
            if len(self.positives) and len(seeds):  # with examples, a seed may be a mere start too
                mean = self.texts.vectors[self.positives].mean(axis=0)
                level = (self.texts.vectors[self.positives] @ mean).mean()
                seeds = seeds[self.texts.vectors[seeds] @ mean > level / 2]
            return seeds, seeds[:0]
        features = self.model.keyword_features(self.texts)
        uses, means = features["keywords"] * usable, features["keyword_meaning"]
        agrees = (uses >= TUNING.agreeing) | (means >= TUNING.agreeing)
        # Where seeds were plainly chosen for the topic, one that lacks the keywords still belongs.
        if len(seeds) and agrees[seeds].mean() >= TUNING.agreeing_share:
            agrees = (uses > 0) | (means >= TUNING.unrelated)
        seeds = seeds[agrees[seeds]]
        if len(seeds) + len(self.positives) >= TUNING.few_examples:
            return seeds, seeds[:0]
        exemplary = (uses >= 2 * TUNING.agreeing) & (means >= TUNING.agreeing)
        others = np.setdiff1d(self.crawled[exemplary[self.crawled]], seeds)
        return seeds, others[np.argsort(-(uses * means)[others], kind="stable")[:5]]

    def _anchor(self, examples: Rows) -> None:
        model, texts, classes = self.model, self.texts, dewey()
        places = [classes.shares(model.keyword_vector)] if model.keyword_vector.any() else []
        if len(examples):
            places.append(classes.shares(texts.vectors[examples]).mean(axis=0))
        if self.training.dewey:
            model.dewey_nearness = classes.nearness[classes.numbers.index(self.training.dewey)]
        elif places:
            model.dewey_nearness = classes.nearness @ np.mean(places, axis=0)

        on, off = np.zeros((2, texts.size + 1), dtype=np.float32)
        on[examples if len(examples) else self.keyword_row] = 1
        others = np.setdiff1d(self.crawled, examples)
        off[others] = min(1.0, TUNING.crawled_pages / max(1, len(others)))
        off[self.negatives], off[-1] = 1, TUNING.general_pages
        fitted = fit_bayes(self.counts, on, off)
        model.bayes = tempered(word_weights(fitted))
        model.bayes[-1] = -np.log(2)
        if not len(examples):
            return

        examples = _thinned(examples, 100)
        model.examples = texts.vectors[examples]
        model.typical = np.array(
            [
                *(
                    self._levels(examples, fitted, on.sum())
                    if len(examples) > 1
                    else TUNING.lone_example
                ),
                model.keyword_features(texts)["keywords"][examples].mean(),
                (classes.shares(model.examples) @ model.dewey_nearness).mean(),
            ],
            dtype=np.float32,
        )
        if len(self.negatives):
            rows = np.concatenate([examples, _thinned(self.negatives, 200)])
            positive = np.arange(len(rows)) < len(examples)
            noise = np.where(positive, TUNING.given_noise, TUNING.guess_noise)
            model.contrast, _ = self._ridge(rows, positive.astype(np.float32), noise)
            model.negatives = min(1.0, len(self.negatives) / TUNING.enough_negatives)

    def _levels(self, examples: Rows, fitted: Any, count: float) -> tuple[float, float]:
        """How each example scores against the others, by naive Bayes and by meaning."""
        off, on = np.exp(fitted.feature_log_prob_)
        own = self.counts[examples].tocoo()
        rest = np.maximum(on[own.col] * count - own.data, 0) / (count - 1)
        bayes = (own.data * np.log(0.5 + 0.5 * rest / off[own.col])).sum() / len(examples)
        centred = self.model.centred(self.model.examples)
        alike = centred @ centred.T
        return float(bayes), float((alike.sum() - alike.trace()) / (alike.size - len(alike)))

    def _kernel(self, rows: Rows, words: float, vectors: float) -> Values:
        sparse, dense = self.unit_rows[rows], self.texts.vectors[rows]
        return np.asarray(words * (sparse @ sparse.T).toarray() + vectors * dense @ dense.T)

    def _primal(
        self, rows: Rows, dual: Values, words: float, vectors: float, constant: float
    ) -> Floats:
        by_word, by_dimension = self.unit_rows[rows].T @ dual, dual @ self.texts.vectors[rows]
        parts = [words * by_word, vectors * by_dimension, [constant * dual.sum()]]
        return np.concatenate(parts).astype(np.float32)

    def _ridge(self, rows: Rows, labels: Values, noise: Values) -> tuple[Floats, Values]:
        """Weights over words and dimensions, and each row's prediction from all the others."""
        inverse = np.linalg.inv(self._kernel(rows, 1, TUNING.vector_share) + np.diag(noise))
        targets = labels - TUNING.base_rate
        dual = inverse @ targets
        return self._primal(
            rows, dual, 1, TUNING.vector_share, 0
        ), targets - dual / inverse.diagonal()

    def _grow(self, labels: Values, given: Rows) -> Values:
        model, texts = self.model, self.texts
        trusted = np.concatenate([_thinned(given, 60), _thinned(self.negatives, 100)])
        guessed = _thinned(np.setdiff1d(self.crawled, given), TUNING.regression_pages)
        rows = np.concatenate([trusted, [self.keyword_row], guessed]).astype(np.intp)
        noise = np.where(
            np.arange(len(rows)) < len(trusted), TUNING.given_noise, TUNING.guess_noise
        )
        model.grown, left_out = self._ridge(rows, labels[rows], noise)
        grown = model.linear(model.grown, texts, self.tfidf)
        grown[rows] = left_out

        # Squaring the labels leaves the on-topic class to the confident pages.
        on, off = np.append(labels**2, 0), np.append(1 - labels, TUNING.general_pages / 2)
        model.grown_bayes = tempered(word_weights(fit_bayes(self.counts, on, off)))
        model.grown_bayes[-1] = 0
        columns, mean = model.column[texts.title_words], float(labels.mean())
        total = np.bincount(columns, labels[texts.title_rows], self.width)
        record = (total + mean) / (np.bincount(columns, minlength=self.width) + 1)
        model.titles = (soft_logit(record) - soft_logit(mean)).astype(np.float32)
        model.titles[-1] = 0
        return grown

    def _correct(self, log_odds: Values) -> Values:
        """Kernel logistic regression on the marks, which starts from what the model believes."""
        rows = np.array(list(self.training.marks), dtype=np.intp)
        if not len(rows):
            return np.zeros_like(log_odds)
        words, vectors, constant = TUNING.mark_spread
        kernel = self._kernel(rows, words, vectors) + constant
        marks = np.array(list(self.training.marks.values()), dtype=float)
        dual = np.zeros(len(rows))
        for _ in range(15):  # Newton steps, damped because a mark may be a great surprise
            belief = sigmoid(log_odds[rows] + kernel @ dual)
            curvature = np.maximum(belief * (1 - belief), 0.1)[:, None] * kernel + np.eye(len(rows))
            dual += np.linalg.solve(curvature, marks - belief - dual)
        model = self.model
        model.correction = self._primal(rows, dual, words, vectors, constant)
        return np.asarray(
            model.linear(model.correction, self.texts, self.tfidf) + model.correction[-1]
        )
