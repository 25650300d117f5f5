"""Fits models/weights.json on the topics of topics.toml, which share no label with the tasks.

    uv run python -m benchmarks.tune WEBS_FOLDER [ROUNDS [FOLDER_FOR_LEFT_OUT]]

A round crawls every topic with the present weights, from home or from on-topic seeds. It keeps
each crawl's training set at two sizes, and the features of a sample of waiting links. Logistic
regression on the true labels then fits each blend in turn, since the later ones take the earlier
ones' output as a feature. Given a folder, it also writes there the weights that are fitted with
each web left out, as WEB.json. Put one in the place of weights.json to crawl that web unseen.
"""

import json
import multiprocessing
import os
import sys
from collections import Counter
from dataclasses import dataclass, replace
from pathlib import Path

os.environ.setdefault("OMP_NUM_THREADS", "1")

import numpy as np
from scipy.optimize import minimize

from benchmarks.webs import from_examples, open_webs, tuning_tasks
from topic_crawler import urls
from topic_crawler.evaluate.replay import Replay
from topic_crawler.language.vocabulary import model_file
from topic_crawler.language.words import Segmenter
from topic_crawler.learning.training import Sampler, TrainingSet
from topic_crawler.rank.learning import PageJudge
from topic_crawler.rank.lists import harvest
from topic_crawler.topic.weights import sigmoid, weights

_MAX_PAGES = 360
_SHRINK = 0.004
_AGAINST = {"parent_count", "tunnel"}
_EITHER_WAY = {"length", "link_share", "crawl", "prevalence", "to_list", "list_level"}
_EITHER_WAY |= {"examples", "negatives", "no_words", "sentence"}
# The labelled webs have few hosts, and that flatters a host's size. On a web of many, such as the
# generated one, the crawl then sticks to its first hosts, where it needs the anchors.
_LIMITS = {"host_share": (0, 0.3), "anchor_bayes": (0.25, np.inf), "anchor_as_title": (1.2, np.inf)}
# A crawl in the first mode of each also serves to fit the others.
_FROM_HOME, _FROM_SEEDS = (
    ("keywords", "sentence"),
    ("keywords", "seeds", "examples", "examples alone"),
)
WEBS, SAMPLES = {}, []


@dataclass
class Sample:
    task: object
    mode: str
    is_final: bool
    training_set: TrainingSet
    labels: np.ndarray
    counts: np.ndarray  # whether a page was not given to the crawl, and is no list or empty


def link_worth(web, url, wanted, fetched):
    """1 for an on-topic page. For a list, the harvest of it and its entries not yet fetched."""
    if urls.key(url) in wanted:
        return 1.0
    entries = web.entries(url) - fetched
    return float(harvest(len(entries & wanted), len(entries)))


def _joined(task, parts):
    table = {name: np.concatenate([part[name] for part, _ in parts]) for name in _names("link")}
    return task, table, np.concatenate([worth for _, worth in parts])


def observe(task, modes):
    """One crawl's samples of pages, and of waiting links."""
    web = WEBS[task.web]
    job, shown, wanted = web.job(task, modes[0])
    budget = min(job.arguments.max_pages, _MAX_PAGES)
    replay = Replay(web, replace(job, arguments=replace(job.arguments, max_pages=budget)))
    store, cycle, sets, fetched = replay.store, 0, [], set()
    frontiers = []  # for each cycle: tables of features, and what each link was worth
    for result in replay.results():
        state, record = replay.tracker.latest(), result.lease.record
        pages = state.counters.pages
        if state.snapshot and not sets and pages >= budget // 4:
            sets.append(Sampler(store).gather(state))
        if state.snapshot and pages < 2 * len(wanted):
            # The best links are fetched before the next cycle, and must be among the examples too.
            links = [record]
            if state.counters.cycles != cycle:
                cycle, top = state.counters.cycles, store.queue.best(900)
                links += top[:60] + top[60::12]
                frontiers.append([])
            if links := [r for r in links if r.evidence and urls.key(r.url) in web.pages]:
                worth = [link_worth(web, link.url, wanted, fetched) for link in links]
                frontiers[-1].append((dict(replay.scorer.links(state, links)), worth))
        fetched.add(urls.key(result.lease.url))
    frontiers = [_joined(task, parts) for parts in frontiers if parts]
    sets.append(Sampler(store).gather(replay.tracker.latest()))
    samples = []
    for mode in modes:
        job, shown, wanted = web.job(task, mode)
        texts = job.topic.training_texts(Segmenter())
        for training_set in sets:
            keys = [urls.key(page.url) for page in training_set.pages]
            has_text = [
                profile.length > 0 and not page.is_list
                for profile, page in zip(
                    training_set.unpacked().crawled, training_set.pages, strict=True
                )
            ]
            retold = replace(training_set, texts=replace(texts, seeds=training_set.texts.seeds))
            labels, counts = ([key in keys_of for key in keys] for keys_of in (wanted, shown))
            counts = ~np.array(counts) & has_text
            samples.append(
                Sample(task, mode, training_set is sets[-1], retold, np.array(labels), counts)
            )
    return samples, [each for each in frontiers if each[2].min() < each[2].max()]


def page_features(place):
    """For each blend that a sample bears on, its features."""
    sample = SAMPLES[place]
    judge = PageJudge(sample.training_set.unpacked(), sample.training_set.pages)
    features = judge.fitted.features
    found = {
        "supervised": judge.fitted.model.given_features(features),
        "page": features | judge.features,
    }
    absent = np.zeros(len(sample.counts))
    return {
        blend: {name: table.get(name, absent)[sample.counts] for name in _names(blend)}
        for blend, table in found.items()
    }


def logistic(names, groups, has_own_biases=False):
    """The best weights for groups of (task, features, labels), with each web counting alike.

    No feature that speaks for a page may count against it.
    """
    rows = np.concatenate(
        [np.column_stack([table[name] for name in names]) for _, table, _ in groups]
    )
    labels, sizes = np.concatenate([group[2] for group in groups]), [len(g[2]) for g in groups]
    of_task = Counter(task.label for task, _, _ in groups)
    of_web = Counter(web for web, _ in {(task.web, task.label) for task, _, _ in groups})
    shares = [1 / of_task[task.label] / of_web[task.web] ** 0.6 for task, _, _ in groups]
    emphasis = np.repeat(np.divide(shares, np.maximum(sizes, 1)), sizes)
    emphasis /= emphasis.sum()
    bias_of = np.repeat(np.arange(len(groups)) * has_own_biases, sizes)
    bias_share = np.bincount(bias_of, emphasis)
    centre, scale = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float) + 1e-6
    rows, count = (rows - centre) / scale, len(names)

    def loss(values):
        slopes, biases = values[:count], values[count:] / np.sqrt(bias_share)
        log_odds = rows @ slopes + biases[bias_of]
        error = emphasis * (sigmoid(log_odds) - labels)
        value = emphasis @ (np.logaddexp(0, log_odds) - labels * log_odds)
        of_biases = np.bincount(bias_of, error) / np.sqrt(bias_share)
        gradient = np.concatenate([error @ rows + _SHRINK * slopes, of_biases])
        return value + _SHRINK * slopes @ slopes / 2, gradient

    limits = dict.fromkeys(_EITHER_WAY, (-np.inf, np.inf)) | dict.fromkeys(_AGAINST, (-np.inf, 0))
    bounds = [
        np.multiply((limits | _LIMITS).get(name, (0, np.inf)), spread)
        for name, spread in zip(names, scale, strict=True)
    ]
    start = np.zeros(count + len(bias_share))
    best = minimize(loss, start, jac=True, bounds=bounds + [(None, None)] * len(bias_share)).x
    slopes = best[:count] / scale
    bias = best[count:] @ np.sqrt(bias_share) - slopes @ centre
    return dict(zip([*names, "bias"], [*slopes.tolist(), float(bias)], strict=True))


def in_parallel(function, jobs):
    with multiprocessing.get_context("fork").Pool() as pool:
        return pool.starmap(function, jobs, 1)


def _names(blend):
    return [name for name in weights()[blend] if name != "bias"]


def fit(frontiers, left_out=None):
    places = [place for place, sample in enumerate(SAMPLES) if sample.task.web != left_out]
    for blend in ("supervised", "page"):
        found = in_parallel(page_features, [(place,) for place in places])
        samples = (SAMPLES[place] for place in places)
        groups = [
            (sample.task, by_blend[blend], sample.labels[sample.counts])
            for sample, by_blend in zip(samples, found, strict=True)
            if sample.counts.any()
        ]
        weights()[blend] = logistic(_names(blend), groups)
    # Only the order within one frontier matters, so each has its own bias.
    seen = [frontier for frontier in frontiers if frontier[0].web != left_out]
    weights()["link"] = logistic(_names("link"), seen, has_own_biases=True)


def crawl_all(tasks, draw):
    """Each topic is crawled in one of three ways, which the rounds take in turn."""
    ways = [(n + draw) % 3 for n in range(len(tasks))]
    jobs = [
        (task, _FROM_HOME[:: 1 - 2 * way])
        if way < 2
        else (from_examples(WEBS[task.web], task, draw), _FROM_SEEDS)
        for task, way in zip(tasks, ways, strict=True)
    ]
    crawls = in_parallel(observe, jobs)
    SAMPLES.extend(sample for samples, _ in crawls for sample in samples)
    return [frontier for _, frontiers in crawls for frontier in frontiers]


def save(path):
    rounded = {
        b: {n: round(value, 3) for n, value in blend.items()} for b, blend in weights().items()
    }
    path.write_text(json.dumps(rounded, indent=1) + "\n")


def main(folder, rounds=1, folder_for_left_out=None):
    tasks, frontiers = tuning_tasks(), []
    WEBS.update(open_webs(folder, tasks))
    for draw in range(int(rounds)):
        frontiers += crawl_all(tasks, draw)
        fit(frontiers)
        save(model_file("weights.json"))
    for web in WEBS if folder_for_left_out else ():
        fit(frontiers, left_out=web)
        save(Path(folder_for_left_out, f"{web}.json"))


if __name__ == "__main__":
    main(*sys.argv[1:])
