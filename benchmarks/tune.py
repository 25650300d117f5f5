"""Fits models/weights.json on the topics of topics.toml, which share no label with the tasks.

    uv run python -m benchmarks.tune WEBS_FOLDER [ROUNDS]

A round crawls every topic in every mode with the present weights. It notes the clues of each page
before the crawl has learnt from it, and the features of a sample of waiting links. Logistic
regression on the true labels then gives the next weights. Later stages take the earlier ones'
output as a clue, so it takes about three rounds to settle.
"""

import json
import multiprocessing
import sys
from collections import defaultdict
from itertools import product
from pathlib import Path

import numpy as np
from scipy.sparse import csr_array, hstack
from sklearn.linear_model import LogisticRegression

from benchmarks.webs import LabelledWeb
from topic_crawler.evaluate.replay import Replay
from topic_crawler.page import urls
from topic_crawler.page.lexicon import model_file
from topic_crawler.topic.profile import Profile, Texts
from topic_crawler.topic.weights import weights

_MOST_PAGES = 450
_WEB_WEIGHT = {"wiki": 1.0, "mdn-zh": 2.0, "sina": 1.3}  # evens out their numbers of topics
WEBS = {}


def observe(job):
    """For each blend, groups of (clues, labels) from one crawl."""
    task, keywords, examples = job
    web = WEBS[task.web]
    request, shown, wanted = web.request(task, keywords, examples)
    replay, seen = Replay.start(web.frozen, request), defaultdict(list)
    context, last = replay.frontier.context, None
    for count, visit in enumerate(replay.visits()):
        knowledge, key = context.knowledge, urls.key(visit.url)
        if count > _MOST_PAGES:
            break
        if not knowledge or not visit.reading or not visit.reading.profile or key in shown:
            continue
        texts, label = Texts([Profile.unpack(visit.reading.profile)]), np.array([key in wanted])
        if not texts.lengths[0]:
            continue
        topic, stages = knowledge.topic, knowledge.topic.stages(texts)
        children = knowledge.graph.children(np.array(visit.reading.identities, dtype=np.int64))
        seen[topic.setting + " and negatives" * bool(topic.negatives)].append((stages, label))
        seen["keywords alone"] += [(stages, label)] * keywords
        seen["text"].append((stages, label))
        seen["page"].append((knowledge.page_clues(texts, [visit.url], [children]), label))
        if knowledge is not last and count < 2 * len(wanted):
            last, top = knowledge, context.store.queue.best(1200)
            top = [
                e
                for e in top[:150] + top[150::6]
                if e.evidence and urls.key(e.url) in web.frozen.pages
            ]
            labels = np.array([urls.key(entry.url) in wanted | shown for entry in top])
            if labels.any():
                seen["link"].append((dict(context.links(knowledge, top)), labels))
    return task.web, seen


def refit(name, crawls):
    clues = [clue for clue in weights()[name] if clue != "bias"]
    groups = [
        (np.column_stack([found[clue] for clue in clues]), labels, _WEB_WEIGHT[web] / size)
        for web, seen in crawls
        if (size := sum(len(labels) for _, labels in seen[name]))
        for found, labels in seen[name]
    ]
    rows, labels = (np.concatenate([group[part] for group in groups]) for part in (0, 1))
    emphasis = np.concatenate([np.full(len(own), 100 * weight) for _, own, weight in groups])
    scale = rows.std(axis=0) + 1e-6
    table = csr_array(rows / scale)
    if name == "link":  # only the order within one frontier matters, so each has its own bias
        frontier = np.repeat(np.arange(len(groups)), [len(own) for _, own, _ in groups])
        table = hstack(
            [table, csr_array((np.full(len(rows), 8.0), (np.arange(len(rows)), frontier)))]
        )
    model = LogisticRegression(C=0.05, max_iter=500).fit(table, labels, emphasis)
    fitted = model.coef_[0][: len(clues)] / scale
    return dict(
        zip([*clues, "bias"], np.round([*fitted, model.intercept_[0]], 3).tolist(), strict=True)
    )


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
    tune(int(sys.argv[2]) if len(sys.argv) > 2 else 3)
