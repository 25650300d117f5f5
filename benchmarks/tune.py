"""Fits models/weights.json on the topics of topics.toml, which share no label with the tasks.

    uv run python -m benchmarks.tune WEBS_FOLDER [ROUNDS [FOLDER_FOR_LEFT_OUT]]

A round crawls every topic with the present weights. Each blend is then fitted in turn to the true
labels, since the later ones take the earlier ones' output as a feature.

Given a folder, it also writes there the weights that are fitted with each group of webs left out,
for `evaluate --weights`. `reliability.svg` and the printed table show how often those weights were
right on the webs that they had not seen.
"""

import json
import multiprocessing
import os
import sys
from collections import Counter
from functools import cached_property
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np

from benchmarks.fitting import LINK_LIMITS, fit_logistic, fit_median, fit_relevance, relevance_of
from benchmarks.reliability import report
from benchmarks.tuning_crawls import Sample, crawls, observe
from topic_crawler.extraction.language.vocabulary import model_file
from topic_crawler.model import relevance
from topic_crawler.model.link_signals import FEATURES
from topic_crawler.model.page_judge import PageJudge
from topic_crawler.model.relevance import logit
from topic_crawler.model.weights import sigmoid, weights

# How much a topic of each kind counts
_KINDS = {"part": 1.0, "many": 3.0, "absent": 1.5, "whole": 0.7, "alone": 0.1}
_KINDS_FOR_COVERAGE = {"part": 1.0, "many": 0.3, "whole": 0.4}  # as factors of those
_LIKELY = 1 / 6, 5 / 6  # the quantiles of the range that is told with a coverage
_SMALLEST = 20  # pages; a smaller sample counts for less
# The kinds of crawl that each blend is fitted on. The order matters only where there is a topic.
_FITTED_ON = {
    "supervised": ("part", "many", "absent"),
    "text": ("part", "many", "absent"),
    "page": ("part", "many"),
}

# Webs are left out in groups, as a task on many sites has its topic in up to three of them.
_LEFT_OUT = (
    ("blogs", "sina"),
    ("boards", "manuals", "mdn-zh"),
    ("blogs", "campus", "wiki"),
    ("mdn-zh", "sina", "wiki"),
)

SAMPLES, FRONTIERS, PROGRESS = [], [], []


def _names(blend):
    return [name for name in weights()[blend] if name != "bias"]


def _table(features, blend, size):
    return np.array([features.get(name, np.zeros(size)) for name in _names(blend)], "f4").T


def _emphasis(groups):
    """For each sample or frontier. Each topic counts alike, and a web with many counts less."""

    def topic(group):
        return group.crawl.kind, group.crawl.task.web, group.crawl.task.name

    parts = [group.importance() if isinstance(group, Sample) else 1 for group in groups]
    of_topic = Counter()
    for group, part in zip(groups, parts, strict=True):
        of_topic[topic(group)] += part
    of_web = Counter(web for kind, web, _ in of_topic if kind == "part")
    return [
        _KINDS[kind]
        * part
        / of_topic[kind, web, name]
        / (of_web[web] / 10 if kind == "part" else 1) ** 0.4
        for (kind, web, name), part in zip(map(topic, groups), parts, strict=True)
    ]


def tables(place):
    """For each blend, the features of a sample's pages."""
    sample = SAMPLES[place]
    judge = PageJudge(sample.training_set.unpacked(), sample.training_set.pages)
    size = len(sample.counts)
    found = {
        "supervised": judge.given,
        "text": judge.fitted.features,
        "page": judge.features,
        "scale": relevance.scale_features(judge.order, judge.of_site),
        "presence": relevance.presence_features(judge.of_site, judge.given),
    }
    found = {blend: _table(features, blend, size) for blend, features in found.items()}
    # A page has two folders to go by: its site, and the narrowest section that holds it.
    found["whole"] = np.full((size, 2, len(_names("whole"))), np.nan, "f4")
    if len(judge.fitted.model.query):
        folders = _table(judge.of_sections, "whole", len(judge.sections.folders))
        cells = judge.sections.pages.tocoo()
        found["whole"][cells.col[::-1], 0] = folders[cells.row[::-1]]
        found["whole"][cells.col, 1] = folders[cells.row]
    return {blend: table[sample.counts] for blend, table in found.items()}


def in_parallel(function, jobs):
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.starmap(function, jobs, len(jobs) // 200 + 1)


class Pages:
    """The pages of all samples, side by side."""

    def __init__(self):
        sizes = [int(sample.counts.sum()) for sample in SAMPLES]
        self.sample = np.repeat(np.arange(len(SAMPLES)), sizes)
        self.labels = np.concatenate([sample.labels[sample.counts] for sample in SAMPLES]) * 1.0
        self.has_topic = np.concatenate([each.has_topic()[each.counts] for each in SAMPLES]) * 1.0
        self.webs = np.concatenate([sample.webs[sample.counts] for sample in SAMPLES])
        self.kinds = np.array([sample.crawl.kind for sample in SAMPLES])[self.sample]
        self.emphasis = (_emphasis(SAMPLES) / np.maximum(sizes, _SMALLEST))[self.sample]

    def tables(self):
        """By the present weights."""
        found = in_parallel(tables, [(place,) for place in range(len(SAMPLES))])
        return {blend: np.concatenate([each[blend] for each in found]) for blend in found[0]}

    @cached_property
    def given(self):
        """The first blend's features, which depend on no weights."""
        return self.tables()["supervised"]


def fit_pages(pages, left_out=()):
    """Returns each page's relevance by the new weights."""
    emphasis = pages.emphasis * ~np.isin(pages.webs, left_out)
    for blend, kinds in _FITTED_ON.items():
        own = emphasis * np.isin(pages.kinds, kinds)
        rows = pages.given if blend == "supervised" else pages.tables()[blend]
        weights()[blend] = fit_logistic(_names(blend), rows, pages.labels, own)
    found = pages.tables()
    weights()["presence"] = fit_logistic(
        _names("presence"), found["presence"], pages.has_topic, emphasis * (pages.kinds != "whole")
    )
    weights().update(fit_relevance(weights(), found, pages.labels, emphasis))
    return relevance_of(weights(), found)


def fit_links(left_out=()):
    """Only the order within one frontier matters, so each has its own bias."""
    sizes = [len(frontier.worth) for frontier in FRONTIERS]
    columns = [list(FEATURES).index(name) for name in _names("link")]
    rows = np.concatenate([frontier.features for frontier in FRONTIERS])[:, columns]
    is_seen = ~np.isin(np.concatenate([frontier.webs for frontier in FRONTIERS]), left_out)
    weights()["link"] = fit_logistic(
        _names("link"),
        rows,
        np.concatenate([frontier.worth for frontier in FRONTIERS]),
        np.repeat(np.divide(_emphasis(FRONTIERS), sizes), sizes) * is_seen,
        groups=np.repeat(np.arange(len(sizes)), sizes),
        limits=LINK_LIMITS,
    )


def fit_coverage(left_out=()):
    """Returns each estimate's error."""
    used = [each for each in PROGRESS if each.crawl.kind in _KINDS_FOR_COVERAGE]
    rows = np.vstack([_table(each.features, "coverage", 1) for each in used])
    truth = np.array([each.coverage for each in used])
    is_seen = [set(left_out).isdisjoint(each.crawl.task.web.split()) for each in used]
    kinds = [_KINDS_FOR_COVERAGE[each.crawl.kind] for each in used]
    emphasis = np.multiply(_emphasis(used), is_seen) * kinds
    weights()["coverage"] = fit_median(_names("coverage"), rows, truth, emphasis)
    *slopes, bias = weights()["coverage"].values()
    log_odds = rows @ slopes + bias
    errors = logit(np.clip(truth, 0.05, 0.95)) - log_odds
    low, high = np.quantile(errors, _LIKELY, weights=emphasis, method="inverted_cdf").tolist()
    weights()["coverage_error"] = {"low": low, "high": high}
    return sigmoid(log_odds) - truth


def save(path):
    rounded = {
        b: {n: round(value, 3) for n, value in blend.items()} for b, blend in weights().items()
    }
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def leave_each_out(folder):
    pages = Pages()
    unseen = np.zeros(len(pages.labels))
    for webs in reversed(_LEFT_OUT):  # a web is judged by the first group that has it
        unseen = np.where(np.isin(pages.webs, webs), fit_pages(pages, webs), unseen)
        fit_links(webs)
        fit_coverage(webs)
        save(Path(folder, f"{'+'.join(webs)}.json"))
    report(unseen, pages, Path(folder, "reliability.svg"))


def main(folder, rounds=1, folder_for_left_out=()):
    for draw in range(int(rounds)):
        observed = in_parallel(observe, [(folder, crawl) for crawl in crawls(folder, draw)])
        for samples, frontiers, progress in observed:
            SAMPLES.extend(samples)
            FRONTIERS.extend(frontiers)
            PROGRESS.extend(progress)
        fit_pages(Pages())
        fit_links()
        fit_coverage()
        save(model_file("weights.json"))
    if folder_for_left_out:
        leave_each_out(folder_for_left_out)


if __name__ == "__main__":
    main(*sys.argv[1:])
