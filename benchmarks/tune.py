"""Fits models/weights.json on the topics of topics.toml, which share no label with the tasks.

    uv run python -m benchmarks.tune WEBS_FOLDER [ROUNDS]

A round crawls every topic in every mode with the present weights. It notes the clues of each page
before the crawl has learnt from it, and the features of a sample of waiting links. Logistic
regression on the true labels then moves the weights halfway, because later stages take the earlier
ones' output as a clue, and because the weights decide which pages are seen.
"""

import json
import multiprocessing
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.optimize import minimize

from benchmarks.webs import LabelledWeb
from topic_crawler import urls
from topic_crawler.evaluate.replay import Replay
from topic_crawler.language.lexicon import model_file
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import sigmoid, weights

_MOST_PAGES = 350
_SHRINK = 0.003
_AGAINST = {"length", "raw_meaning", "crawl", "parent_count", "tunnel"}
_WEB_WEIGHT = {"wiki": 1.0, "mdn-zh": 2.0, "sina": 1.3}  # evens out their numbers of topics
WEBS = {}


def observe(job):
    """For each blend, groups of (clues, labels) from one crawl."""
    task, keywords, examples = job
    web = WEBS[task.web]
    request, shown, wanted = web.request(task, keywords, examples)
    replay, seen = Replay(web.frozen, request), defaultdict(list)
    context, last = replay.context, None
    for count, result in enumerate(replay.results()):
        snapshot, key = context.snapshot, urls.key(result.lease.url)
        if count > _MOST_PAGES:
            break
        if not snapshot or not getattr(result, "is_page", False) or key in shown:
            continue
        texts, label = Texts([Profile.unpack(result.content.profile)]), np.array([key in wanted])
        if not texts.lengths[0]:
            continue
        topic, stages = snapshot.topic, snapshot.topic.stages(texts)
        children = snapshot.graph.children(np.array(result.content.identities, dtype=np.int64))
        seen[topic.setting + " and negatives" * bool(topic.negatives)].append((stages, label))
        seen["keywords alone"] += [(stages, label)] * keywords
        seen["text"].append((stages, label))
        seen["page"].append((snapshot.page_features(texts, [result.lease.url], [children]), label))
        if snapshot is not last and count < 2 * len(wanted):
            last, top = snapshot, context.store.queue.best(1200)
            top = [
                e
                for e in top[:150] + top[150::6]
                if e.evidence and urls.key(e.url) in web.frozen.pages
            ]
            labels = np.array([urls.key(entry.url) in wanted | shown for entry in top])
            if labels.any():
                seen["link"].append((dict(context.links(snapshot, top)), labels))
    return task.web, seen


def refit(name, crawls):
    """Half a step towards the best fit, in which no clue of relevance may count against a page."""
    present = weights()[name]
    features = [clue for clue in present if clue != "bias"]
    groups = [
        (np.column_stack([found[clue] for clue in features]), labels, _WEB_WEIGHT[web] / size)
        for web, seen in crawls
        if (size := sum(len(labels) for _, labels in seen[name]))
        for found, labels in seen[name]
    ]
    rows, labels = (np.concatenate([group[part] for group in groups]) for part in (0, 1))
    sizes = [len(own) for _, own, _ in groups]
    emphasis = np.repeat([weight for _, _, weight in groups], sizes)
    emphasis /= emphasis.sum()
    # Only the order within one frontier matters, so for links each frontier has its own bias.
    bias_of = np.repeat(np.arange(len(groups)) * (name == "link"), sizes)
    bias_share = np.bincount(bias_of, emphasis)
    centre, scale = rows.mean(axis=0, dtype=float), rows.std(axis=0, dtype=float) + 1e-6
    rows, count = (rows - centre) / scale, len(features)

    def loss(values):
        slopes, biases = values[:count], values[count:] / np.sqrt(bias_share)
        log_odds = rows @ slopes + biases[bias_of]
        error = emphasis * (sigmoid(log_odds) - labels)
        value = emphasis @ (np.logaddexp(0, log_odds) - labels * log_odds)
        gradients = (
            error @ rows + _SHRINK * slopes,
            np.bincount(bias_of, error) / np.sqrt(bias_share),
        )
        return value + _SHRINK * slopes @ slopes / 2, np.concatenate(gradients)

    bounds = [(None, 0) if clue in _AGAINST else (0, None) for clue in features]
    start = np.zeros(count + len(bias_share))
    best = minimize(loss, start, jac=True, bounds=bounds + [(None, None)] * len(bias_share)).x
    slopes = best[:count] / scale
    bias = best[count:] @ np.sqrt(bias_share) - slopes @ centre
    fitted = dict(zip([*features, "bias"], [*slopes.tolist(), float(bias)], strict=True))
    return {clue: round((present[clue] + weight) / 2, 3) for clue, weight in fitted.items()}


def tune(rounds):
    for draw in range(rounds):
        tasks = [task for web in WEBS.values() for task in web.tuning_tasks(draw)]
        with multiprocessing.get_context("fork").Pool() as pool:
            crawls = pool.map(observe, product(tasks, (False, True), (False, True)), 1)
        fitted = {name: refit(name, crawls) for name in weights()}
        model_file("weights.json").write_text(json.dumps(fitted, indent=1) + "\n")
        weights.cache_clear()
        print(f"round {draw + 1}: {fitted}", flush=True)


if __name__ == "__main__":
    for web in _WEB_WEIGHT:
        WEBS[web] = LabelledWeb(Path(sys.argv[1], web))
        WEBS[web].read_all()
    tune(int(sys.argv[2]) if len(sys.argv) > 2 else 1)
