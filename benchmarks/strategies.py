"""Strategies, and hybrid with each signal off, on every task, replayed as `evaluate` replays.

    uv run python -m benchmarks.strategies TASKS.toml [--mode M] [--plot FILE.svg]
        [--webs NAME ...] [--strategies NAME ...] [--without SIGNAL ...]

R is the number of on-topic pages that the crawl was not given. Harvest is the on-topic share of the
first R pages, and recall is the share of those R among the first 3R.
"""

import argparse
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

_STEPS = 50  # points of a curve for each R pages
WEBS = {}


def recall_curve(job):
    variant, task, mode = job
    web = WEBS[task.web]
    crawl_job, shown, wanted = web.job(task, mode)
    experiment = Experiment(web, crawl_job, wanted, given=shown, budget=3 * len(wanted))
    recall = crawl_once(experiment, variant, task.seeds, lambda _: None).recall
    return [recall[step * len(wanted) // _STEPS - 1] for step in range(1, 3 * _STEPS + 1)]


def main():
    parser = argparse.ArgumentParser()
    parser.add_argument("tasks", type=Path)
    parser.add_argument("--mode", default="keywords")
    parser.add_argument("--plot", type=Path)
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
        curves = pool.map(recall_curve, product(variants, tasks, [options.mode]), 1)
    curves = dict(zip(variants, np.reshape(curves, (len(variants), len(tasks), -1)), strict=True))
    parts = [[task.web == name for task in tasks] for name in WEBS]
    rows = []
    for variant, runs in curves.items():
        harvest = runs[:, _STEPS - 1]
        figures = harvest.mean(), runs[:, -1].mean(), *(harvest[part].mean() for part in parts)
        rows.append([str(variant), *(f"{figure:.3f}" for figure in figures)])
    print(table(("strategy", "harvest", "recall at 3R", *WEBS), rows))
    if options.plot:
        means = {name: curves[Variant(name)].mean(axis=0).tolist() for name in options.strategies}
        title = f"Recall, mean of {len(tasks)} tasks"
        options.plot.write_text(chart(title, "pages fetched, in units of R", means, 3), "utf-8")


if __name__ == "__main__":
    main()
