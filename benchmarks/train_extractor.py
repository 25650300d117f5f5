"""Trains models/extractor.npz, and measures the training on sites that it left out.

    uv run python -m benchmarks.train_extractor TEXTS_FOLDER ARTICLES_FOLDER [FOLDS]

With FOLDS it cross-validates by site and saves nothing. A cue's weight is how much more often its
boxes or blocks are content than the average, with each site counting once. The networks learn from
cues that were counted without the page's own site, as they will be on a new site.
"""

import multiprocessing
import os
import sys
import warnings
import zlib
from collections import Counter, defaultdict

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
from sklearn.neural_network import MLPClassifier

from benchmarks.made_up_pages import made_up_pages
from benchmarks.texts import read_all, scores, summary, words
from topic_crawler.extraction import dates, maintext, titles
from topic_crawler.extraction.decoding import decode
from topic_crawler.extraction.features import Blocks
from topic_crawler.extraction.head import read_head
from topic_crawler.extraction.html import read_html
from topic_crawler.extraction.language.vocabulary import model_file
from topic_crawler.extraction.markup import parse_markup
from topic_crawler.extraction.reading import Judgement, kind_features
from topic_crawler.extraction.result import Rules
from topic_crawler.extraction.trained import OPENING, TOKENS, Cues, Model, Network
from topic_crawler.extraction.walker import layout_of

_EMPHASIS = {"wcxb-dev": 1.0, "articles": 2.5, "zh69": 3.0, "dates": 1.0, "made up": 0.3}
_PARTS = 4  # of the sites, each of which gets its cues from the others
_MIN_SITES, _PRIOR_SITES = 4, 4
_BLOCKS_A_PAGE = 120  # drawn by their size
_UNLABELLED_DATE = 0.25  # how far a page with no labelled date is taken to have none
_WRAPPER = 0.7  # of a page's text


class Example:
    def __init__(self, page):
        self.page, self.part = page, zlib.adler32(page.site.encode()) % _PARTS
        tree = parse_markup(decode(page.body)[0], Rules().max_nesting)
        head, layout = read_head(tree), layout_of(tree)
        self.blocks = Blocks(layout, head) if layout.blocks else None
        self.labels = (
            block_labels(self.blocks.texts, page.text) if self.blocks and page.text else None
        )


def block_labels(texts, truth):
    """The share of each block's words that lie in a run of four which the labelled text has too."""
    wanted, cut = words(truth), list(map(words, texts))
    stream, length = (
        [word for tokens in cut for word in tokens],
        4 if truth.isascii() or len(truth.encode()) < 2 * len(truth) else 7,
    )
    runs = {tuple(wanted[at : at + length]) for at in range(len(wanted))}
    covered = np.zeros(len(stream) + 1)
    for at in range(len(stream)):
        if tuple(stream[at : at + length]) in runs:
            covered[at : at + length] = 1
    lines = Counter(tuple(words(line)) for line in truth.split("\n"))
    labels, at, seen = np.zeros(len(texts)), 0, Counter()
    for number, tokens in enumerate(map(tuple, cut)):
        labels[number] = covered[at : at + len(tokens)].mean() if tokens else labels[number - 1]
        if len(tokens) > 1 and tokens in lines:
            labels[number] = 1
        if len(tokens) >= length and seen[tokens] >= max(1, lines[tokens]):
            labels[number] *= 0.3
        seen[tokens] += bool(labels[number])
        at += len(tokens)
    return labels


def fit_cues(name, examples, observe):
    """For each part of the sites and then for a new site, cues from `observe`'s (text, label)."""
    by_site = defaultdict(lambda: defaultdict(list))
    for example in examples:
        # Made-up pages are so alike that they count as a few sites only.
        site = example.page.fold(12) if example.page.source == "made up" else example.page.site
        for text, label in observe(example):
            for token in TOKENS[name](text):
                by_site[token][example.part, site].append(label)
    tokens = sorted(token for token, sites in by_site.items() if len(sites) >= _MIN_SITES)
    sums, counts = np.zeros((2, _PARTS + 1, len(tokens)))
    for column, token in enumerate(tokens):
        for (part, _), labels in by_site[token].items():
            sums[part, column] += sum(labels) / len(labels)
            counts[part, column] += 1
    prior, found = sums.sum() / counts.sum(), []
    for own_sums, own_counts in zip(
        sums.sum(axis=0) - sums, counts.sum(axis=0) - counts, strict=True
    ):
        share = (own_sums + _PRIOR_SITES * prior) / (own_counts + _PRIOR_SITES)
        weights = np.log(share / (1 - share) * (1 - prior) / prior).tolist()
        known = {
            t: w for t, w, n in zip(tokens, weights, own_counts, strict=True) if n >= _MIN_SITES
        }
        found.append(Cues(known, TOKENS[name]))
    return found


def fit_network(groups, units, epochs, penalty, members=1, dropout=0.15):
    """From groups of (features, labels from 0 to 1, weights). Several members are averaged."""
    rows, labels, weights = (
        np.concatenate([np.asarray(g[i], np.float32) for g in groups]) for i in range(3)
    )
    centre, scale = rows.mean(axis=0), rows.std(axis=0) + 0.05
    rows, parts = (rows - centre) / scale, []
    for member in range(members):
        chance = np.random.default_rng(member)
        network = MLPClassifier(
            [units], alpha=penalty, batch_size=256, learning_rate_init=0.002, random_state=member
        )
        recent = []
        for epoch in range(epochs):
            drawn = (chance.random(len(labels)) < labels).astype(int)
            noisy = (
                rows
                * (chance.random(rows.shape, dtype=np.float32) > dropout)
                / np.float32(1 - dropout)
            )
            network.partial_fit(
                noisy, drawn, sample_weight=weights / weights.mean(), classes=[0, 1]
            )
            if epoch >= epochs // 2:  # the mean of the later epochs' weights is steadier
                recent.append([values.copy() for values in network.coefs_ + network.intercepts_])
        parts.append([np.mean(values, axis=0) for values in zip(*recent, strict=True)])
    hidden, output, bias, constant = zip(*parts, strict=True)
    hidden = np.hstack(hidden) / scale[:, None]
    output = np.append(np.concatenate(output) / members, np.mean(constant))
    return Network(
        *(np.float32(array) for array in (hidden, np.concatenate(bias) - centre @ hidden, output))
    )


def _box_names(example):
    blocks = example.blocks
    sizes = blocks.in_boxes(blocks.sizes)
    content = blocks.in_boxes(blocks.sizes * example.labels)
    for box, size, share in zip(blocks.layout.boxes, sizes.tolist(), content.tolist(), strict=True):
        if box.names and 0 < size < _WRAPPER * sizes[0]:
            yield box.names, share / size


def _openings(example):
    return zip(
        (text[:OPENING] for text in example.blocks.texts), example.labels.tolist(), strict=True
    )


def _drawn(example):
    """Some of a page's blocks, and their weights. Long blocks and short pages count for more."""
    blocks = example.blocks
    importance = (blocks.sizes + 15) / (blocks.sizes @ example.labels + 300)
    importance = np.minimum(importance, 0.6) / max(1, importance.sum() / 6)
    share = np.minimum(1, _BLOCKS_A_PAGE * importance**0.7 / (importance**0.7).sum())
    places = np.flatnonzero(np.random.default_rng(blocks.count).random(blocks.count) < share)
    return places, _EMPHASIS[example.page.source] * (importance / share)[places]


class Trainer:
    def __init__(self, examples):
        self.examples = [example for example in examples if example.blocks]
        self.networks = {}
        self.models = [Model({}, self.networks) for _ in range(_PARTS + 1)]

    def add_cues(self, name, examples, observe):
        for model, cues in zip(self.models, fit_cues(name, examples, observe), strict=True):
            model.cues[name] = cues

    def train(self):
        self.train_text()
        for example in self.examples:
            example.chances = maintext.content_probabilities(
                example.blocks, self.models[example.part]
            )
            example.start = titles.text_start(example.blocks, example.chances)
        self.train_kind()
        self.train_title()
        self.train_date()
        return self.models[-1]

    def train_text(self):
        examples = [example for example in self.examples if example.labels is not None]
        self.add_cues("names", examples, _box_names)
        self.add_cues("words", examples, _openings)
        features = [example.blocks.features(self.models[example.part]) for example in examples]
        drawn = list(map(_drawn, examples))

        def groups(tables):
            return [
                (table[at], e.labels[at], weights)
                for e, table, (at, weights) in zip(examples, tables, drawn, strict=True)
            ]

        first = self.networks["blocks"] = fit_network(
            groups(features), 32, 6, 0.02, 2, dropout=0.25
        )
        guesses = map(first.probability, features)
        tables = (
            e.blocks.context_features(guess) for e, guess in zip(examples, guesses, strict=True)
        )
        self.networks["context"] = fit_network(groups(tables), 24, 5, 0.01, 2, dropout=0.1)

    def train_kind(self):
        groups = []
        for example in self.examples:
            page = example.page
            # The sets with no labelled kind hold articles.
            weight = 2.0 if page.is_list and page.source != "made up" else 1.0
            groups.append(
                (
                    [kind_features(page.url, example.blocks, example.chances)],
                    [bool(page.is_list)],
                    [weight],
                )
            )
        self.networks["kind"] = fit_network(groups, 24, 60, 0.3, members=3)

    def train_title(self):
        examples = [example for example in self.examples if example.page.title]
        for example in examples:
            example.found = titles.candidates(example.blocks, example.start)
            example.right = [key == titles.letters(example.page.title) for key in example.found]
        examples = [example for example in examples if any(example.right)]
        self.add_cues(
            "title names",
            examples,
            lambda e: zip(
                (candidate.names for candidate in e.found.values()), e.right, strict=True
            ),
        )
        groups = [
            (
                titles.title_features(
                    e.page.url, e.blocks, e.chances, e.start, e.found, self.models[e.part]
                ),
                e.right,
                [_EMPHASIS[e.page.source]] * len(e.right),
            )
            for e in examples
        ]
        self.networks["title"] = fit_network(groups, 24, 20, 0.05, members=3)

    def train_date(self):
        examples = [example for example in self.examples if example.page.source != "articles"]
        for example in examples:
            example.found = dates.mentions(example.page.url, example.blocks, example.start)
            example.right = [
                candidate.day.isoformat() == example.page.published for candidate in example.found
            ]
        examples = [example for example in examples if example.found]
        dated = [e for e in examples if e.page.published or e.page.source == "made up"]
        self.add_cues(
            "date names",
            dated,
            lambda e: zip((candidate.names for candidate in e.found), e.right, strict=True),
        )
        self.add_cues(
            "date words",
            dated,
            lambda e: zip((candidate.cue for candidate in e.found), e.right, strict=True),
        )
        groups = []
        for e in examples:
            weight = 1.0 if e.page.published or e.page.source == "made up" else _UNLABELLED_DATE
            rows = dates.date_features(
                e.page.url, e.blocks, e.chances, e.start, e.found, self.models[e.part]
            )
            groups.append((rows, e.right, [weight / len(rows) ** 0.5] * len(rows)))
        self.networks["date"] = fit_network(groups, 24, 30, 0.05, members=3)


EXAMPLES = []


def held_out(fold, folds):
    """The scores on one fold's pages, of a model that was trained without them."""
    model = Trainer([e for e in EXAMPLES if e.page.fold(folds) != fold]).train()
    pages = [example.page for example in EXAMPLES if example.page.fold(folds) == fold]

    def reader(source):
        return Judgement(source, model).reading

    found = (read_html(page.url, *decode(page.body), {}, Rules(), reader) for page in pages)
    return [(page.source, scores(page, result)) for page, result in zip(pages, found, strict=True)]


def main(texts, articles, folds=None):
    warnings.simplefilter("ignore")
    pages = read_all(texts, articles)
    EXAMPLES.extend(map(Example, pages + made_up_pages(pages)))
    if folds is None:
        Trainer(EXAMPLES).train().save(model_file("extractor.npz"))
        return
    with multiprocessing.get_context("fork").Pool() as pool:
        scored = pool.starmap(held_out, [(fold, int(folds)) for fold in range(int(folds))], 1)
    print(summary(pair for entry in scored for pair in entry))


if __name__ == "__main__":
    main(*sys.argv[1:])
