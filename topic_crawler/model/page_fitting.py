"""Fits the page model to what the user gave and to a sample of crawled pages."""

from collections.abc import Sequence
from dataclasses import dataclass, field
from typing import Any

import numpy as np
from numpy.typing import NDArray

from topic_crawler.extraction.language.lexicon import lexicon
from topic_crawler.extraction.language.vocabulary import WITH_VECTORS
from topic_crawler.model.arrays import Rows
from topic_crawler.model.bayes import fit_bayes, tempered, word_weights
from topic_crawler.model.dewey import dewey
from topic_crawler.model.embedding import DIMENSIONS
from topic_crawler.model.kernel import ridge, sparse_rows
from topic_crawler.model.keywords import Query
from topic_crawler.model.page_model import TopicModel
from topic_crawler.model.profile import Profile, Texts
from topic_crawler.model.seed_examples import example_seeds
from topic_crawler.model.site_terms import SiteTerms
from topic_crawler.model.weights import FeatureMap, Values, sigmoid, soft_logit


@dataclass(frozen=True)
class Tuning:
    """The constants of fitting."""

    general_pages: int = 20  # general word frequencies count as so many off-topic pages
    crawled_pages: int = 40  # and crawled pages as at most so many
    enough_negatives: int = 40
    centring: float = 0.7
    given_penalty: float = 0.3  # in ridge regression: the user's labels are trusted more
    guess_penalty: float = 0.7
    best_pages: int = 120  # the regression takes the likeliest pages, and so many of the rest;
    other_pages: int = 200  # its cost grows with the cube of their sum


TUNING = Tuning()
_TINY = 1e-9


@dataclass
class TrainingTexts:
    """`seeds`, `lists` and `marks` refer to places in `crawled`."""

    query: Query
    unwanted: Query
    dewey: str = ""
    positives: Sequence[Profile] = ()
    negatives: Sequence[Profile] = ()
    crawled: Sequence[Profile] = ()
    hosts: Sequence[int] = ()  # of each of those, as a hash
    sites: Sequence[int] = ()  # the same for its registered domain
    seeds: Sequence[int] = ()
    starts: Sequence[int] = ()  # the seeds that are home pages or lists
    homes: Sequence[int] = ()  # the pages that speak for their sites
    lists: Sequence[int] = ()
    whole: Sequence[int] = ()  # the pages of the folders that the user takes whole
    marks: dict[int, bool] = field(default_factory=dict)
    advice: Values | float = 0.0  # the log-odds that an advisor adds to each crawled page


@dataclass
class Fit:
    """Its arrays are for the crawled pages, each judged as if the model had not learnt from it."""

    model: TopicModel
    features: FeatureMap
    log_odds: Values
    example_seeds: list[int]


def fit(training: TrainingTexts) -> Fit:
    return _Fitter(training).fit()


def _labels(log_odds: Values, known: dict[int, bool]) -> Values:
    labels = sigmoid(log_odds)
    labels[list(known)] = list(known.values())
    return labels


def _thinned(rows: Rows, most: int) -> Rows:
    return rows if len(rows) <= most else rows[np.linspace(0, len(rows) - 1, most).astype(int)]


class _Fitter:
    """The rows of its matrices are crawled pages, positives, negatives, then the user's words."""

    def __init__(self, training: TrainingTexts) -> None:
        query = training.query
        crawled, positives = len(training.crawled), len(training.positives)
        profiles = [*training.crawled, *training.positives, *training.negatives]
        self.texts = texts = Texts([*profiles, Profile.of([], query.distinct)], training.hosts)
        self.crawled = np.arange(crawled)
        self.training = training
        self.positives = np.arange(crawled, crawled + positives)
        self.negatives = np.arange(crawled + positives, len(profiles))
        self.query_row = len(profiles)

        counts = np.bincount(texts.words, minlength=lexicon().size)
        words = np.flatnonzero(counts).astype(np.int32)
        self.width = len(words) + 1
        per_word = np.zeros(self.width, dtype=np.float32)
        regression = np.zeros(self.width + DIMENSIONS + 1, dtype=np.float32)
        shared = texts.vectors.sum(axis=0) / (texts.size + TUNING.general_pages)
        sites = SiteTerms.of(query, texts, len(training.hosts), training.homes, training.lists)
        self.model = TopicModel(
            words=words,
            pages_with=np.append(counts[words], 0).astype(np.float32),
            pages=float(texts.size),
            centre=TUNING.centring * shared,
            query=query,
            query_vector=sites.meaning(query, texts.hosts[list(training.starts)]),
            sites=sites,
            unwanted=training.unwanted,
            examples=texts.vectors[:0],
            dewey_nearness=np.full(len(dewey().numbers), 0.5, dtype=np.float32),
            bayes=per_word,
            contrast=regression,
            negatives=0.0,
            regression=regression,
            pseudo_bayes=per_word,
            titles=per_word,
            has_crawled=float(crawled > 0),
            correction=regression,
        )
        self.tfidf = self.model.tfidf(texts)
        self.unit_rows = sparse_rows(self.model, texts, self.tfidf)
        self.counts = self._with_general_words(sparse_rows(self.model, texts, texts.shares))

    def _with_general_words(self, matrix: Any) -> Any:
        """Adds a last row of general word frequencies, which stand in for off-topic pages."""
        from scipy.sparse import csr_array, vstack

        frequency = lexicon().frequency
        general = frequency[self.model.words] / (frequency[:WITH_VECTORS].sum() / 2)
        row = np.append(general, max(0.0, 1 - general.sum()))
        return vstack([matrix, csr_array(row[None])], format="csr")

    def fit(self) -> Fit:
        model, texts, training = self.model, self.texts, self.training
        is_usable = texts.lengths > 0
        is_usable[[row for row, positive in training.marks.items() if not positive]] = False
        usable_seeds = np.array([row for row in training.seeds if is_usable[row]], dtype=np.intp)
        by_words = model.word_features(texts)
        seeds = example_seeds(texts, usable_seeds, training.starts, self.positives, by_words)
        examples = np.concatenate([seeds, self.positives])
        if training.whole and not len(training.query) and not len(self.positives):
            seeds, examples = self._from_whole(seeds, is_usable)
        self._place_in_dewey(examples)
        features = model.word_features(texts)
        self._supervise(examples)
        features |= model.example_features(texts, self.tfidf)
        features["supervised"] = model.supervised(features)

        known = dict.fromkeys([*examples.tolist(), self.query_row], True)
        known |= dict.fromkeys(self.negatives.tolist(), False) | training.marks
        log_odds, advice = model.by_text(texts, features), np.zeros(texts.size)
        advice[self.crawled] = training.advice
        if len(self.crawled):
            features["regression"] = self._regress(_labels(log_odds + advice, known), known)
            log_odds = model.by_text(texts, features)
        self._learn_words(_labels(log_odds + advice, known))
        of_crawled = {name: values[self.crawled] for name, values in features.items()}
        return Fit(model, of_crawled, log_odds[self.crawled], seeds.tolist())

    def _from_whole(self, seeds: Rows, is_usable: NDArray[np.bool_]) -> tuple[Rows, Rows]:
        """With nothing else to go by, what is taken whole is the example for pages elsewhere."""
        training = self.training
        whole = np.array([row for row in training.whole if is_usable[row]], dtype=np.intp)
        others = np.setdiff1d(seeds, [*training.whole, *training.starts]).astype(np.intp)
        articles = np.setdiff1d(whole, np.array(training.lists, dtype=np.intp))
        return others, np.concatenate([others, articles if len(articles) else whole])

    def _place_in_dewey(self, examples: Rows) -> None:
        model, classes = self.model, dewey()
        places = [classes.shares(model.query_vector)] if model.query_vector.any() else []
        if len(examples):
            places.append(classes.shares(self.texts.vectors[examples]).mean(axis=0))
        if self.training.dewey:
            model.dewey_nearness = classes.nearness[classes.numbers.index(self.training.dewey)]
        elif places:
            model.dewey_nearness = classes.nearness @ np.mean(places, axis=0)

    def _supervise(self, examples: Rows) -> None:
        model, texts = self.model, self.texts
        on, off = np.zeros((2, texts.size + 1), dtype=np.float32)
        on[examples if len(examples) else self.query_row] = 1
        others = np.setdiff1d(self.crawled, examples)
        off[others] = min(1.0, TUNING.crawled_pages / max(1, len(others)))
        off[self.negatives], off[-1] = 1, TUNING.general_pages
        model.bayes = tempered(word_weights(fit_bayes(self.counts, on, off)))
        model.bayes[-1] = -np.log(2)
        if not len(examples):
            return

        examples = _thinned(examples, 100)
        model.examples = texts.vectors[examples]
        if len(self.negatives):
            rows = np.concatenate([examples, _thinned(self.negatives, 200)])
            positive = np.arange(len(rows)) < len(examples)
            penalties = np.where(positive, TUNING.given_penalty, TUNING.guess_penalty)
            labels = positive.astype(np.float32)
            model.contrast, _ = ridge(self.unit_rows[rows], texts.vectors[rows], penalties, labels)
            model.negatives = min(1.0, len(self.negatives) / TUNING.enough_negatives)

    def _regression_rows(self, labels: Values, known: dict[int, bool]) -> tuple[Rows, Values]:
        """Which texts to regress on, and the penalty of each."""
        sides = ([row for row in known if known[row] == side] for side in (True, False))
        trusted = np.concatenate([_thinned(np.array(side, dtype=np.intp), 100) for side in sides])
        guessed = np.setdiff1d(self.crawled, list(known))
        best = guessed[np.argsort(-labels[guessed], kind="stable")[: TUNING.best_pages]]
        rest = _thinned(np.setdiff1d(guessed, best), TUNING.other_pages)
        rows = np.concatenate([trusted, best, rest])
        is_trusted = (np.arange(len(rows)) < len(trusted)) & (rows != self.query_row)
        return rows, np.where(is_trusted, TUNING.given_penalty, TUNING.guess_penalty)

    def _by_site(self, labels: Values) -> Values:
        """For each text, the mean label on its site."""
        means, crawled = np.full(len(labels), labels.mean()), len(self.training.sites)
        if crawled:
            site_of = np.unique(self.training.sites, return_inverse=True)[1]
            totals = np.bincount(site_of, labels[:crawled]) + labels.mean()
            means[:crawled] = (totals / (np.bincount(site_of) + 1))[site_of]
        return means

    def _regress(self, labels: Values, known: dict[int, bool]) -> Values:
        model, (rows, penalties) = self.model, self._regression_rows(labels, known)
        model.regression, left_out = ridge(
            self.unit_rows[rows], self.texts.vectors[rows], penalties, labels[rows]
        )
        regression = model.linear(model.regression, self.texts, self.tfidf)
        regression[rows] = left_out
        return regression

    def _learn_words(self, labels: Values) -> None:
        """What each word says in an anchor.

        Pages are compared within their sites. Or else the language and the jargon of the first
        on-topic site would count for a link, and those of every other site against it.
        """
        model, texts = self.model, self.texts
        on, off = labels**2, 1 - labels
        matched = off * self._by_site(on) / (self._by_site(off) + _TINY)
        off = matched * off.sum() / (matched.sum() + _TINY)
        labels = labels - self._by_site(labels) + labels.mean()
        on, off = np.append(on, 0), np.append(off, TUNING.general_pages / 2)
        model.pseudo_bayes = tempered(word_weights(fit_bayes(self.counts, on, off)))
        model.pseudo_bayes[-1] = 0
        columns, mean = model.column[texts.title_words], float(labels.mean())
        total = np.bincount(columns, labels[texts.title_rows], self.width)
        record = (total + mean) / (np.bincount(columns, minlength=self.width) + 1)
        model.titles = (soft_logit(record.clip(0, 1)) - soft_logit(mean)).astype(np.float32)
        model.titles[-1] = 0
