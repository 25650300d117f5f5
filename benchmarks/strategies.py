"""Strategies, and hybrid with each signal off, on every task, replayed as `evaluate` replays.

    uv run python -m benchmarks.strategies TASKS.toml [--mode M] [--plot FILE.svg]
        [--webs NAME ...] [--strategies NAME ...] [--without SIGNAL ...] [--left-out FOLDER]

R is the number of on-topic pages that the crawl was not given. Harvest is the on-topic share of the
first R pages, and recall is the share of those R among the first 3R. Kept F1 compares the
collection with the on-topic pages that were fetched. With `--left-out`, each web is crawled by the
weights that `benchmarks.tune` fitted without it.
"""

import argparse
import json
import multiprocessing
from itertools import product
from pathlib import Path

import numpy as np

from benchmarks.webs import open_webs, read_tasks
from topic_crawler.evaluate.chart import chart
from topic_crawler.evaluate.measuring import Experiment, Variant, crawl_once
from topic_crawler.rank.signals import SIGNALS
from topic_crawler.rank.strategies import STRATEGIES
from topic_crawler.terminal import table
from topic_crawler.topic.weights import weights

_STEPS = 50  # points of a curve for each R pages
WEBS = {}


def recall_curve(job):
    """Its points, and then the kept F1."""
    variant, task, mode, left_out = job
    if left_out:
        weights().update(json.loads((left_out / f"{task.web}.json").read_text()))
    web = WEBS[task.web]
    crawl_job, shown, wanted = web.job(task, mode)
    experiment = Experiment(web, crawl_job, wanted, given=shown, budget=3 * len(wanted))
    outcome = crawl_once(experiment, variant, task.seeds, lambda _: None)
    steps = range(1, 3 * _STEPS + 1)
    points = [outcome.recall[step * len(wanted) // _STEPS - 1] for step in steps]
    return [*points, outcome.figures["kept_f1"]]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--mode", default="keywords")
    parser.add_argument("--plot", type=Path)
    parser.add_argument("--left-out", type=Path)
    parser.add_argument("--webs", nargs="+")
    parser.add_argument("--strategies", nargs="+", default=list(STRATEGIES))
    signals = [name for name in (*SIGNALS, "learning") if name != "advisor"]
    parser.add_argument("--without", nargs="*", default=signals)
    options = parser.parse_args()
    tasks = [task for task in read_tasks(options.tasks) if task.web in (options.webs or [task.web])]
    WEBS.update(open_webs(options.tasks.parent, tasks))
    variants = [Variant(name) for name in options.strategies]
    variants += [Variant("hybrid", (signal,)) for signal in options.without]
    with multiprocessing.get_context("fork").Pool() as pool:
        curves = pool.map(
            recall_curve, product(variants, tasks, [options.mode], [options.left_out]), 1
        )
    curves = dict(zip(variants, np.reshape(curves, (len(variants), len(tasks), -1)), strict=True))
    parts = [[task.web == name for task in tasks] for name in WEBS]
    rows = []
    for variant, runs in curves.items():
        harvest = runs[:, _STEPS - 1]
        figures = (
            harvest.mean(),
            runs[:, -2].mean(),
            runs[:, -1].mean(),
            *(harvest[part].mean() for part in parts),
        )
        rows.append([str(variant), *(f"{figure:.3f}" for figure in figures)])
    print(table(("strategy", "harvest", "recall at 3R", "kept F1", *WEBS), rows))
    if options.plot:
        means = {
            name: curves[Variant(name)].mean(axis=0)[:-1].tolist() for name in options.strategies
        }
        title = f"Recall, mean of {len(tasks)} tasks"
        options.plot.write_text(chart(title, "pages fetched, in units of R", means, 3), "utf-8")


if __name__ == "__main__":
    main()
