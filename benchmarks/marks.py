"""What 30 marks add to the F1 of a finished crawl's on-topic set.

    uv run python -m benchmarks.marks WEBS_FOLDER NAME

Each task is crawled from its seeds and keywords for 3R pages. Then the page that Review offers
first is marked by its label and the crawl is judged again, 30 times. Marked pages are right by
definition, so F1 is also given for the others alone.
"""

import sys
from pathlib import Path

import numpy as np

from benchmarks.webs import LabelledWeb, read_tasks
from topic_crawler import urls
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.crawl import steering
from topic_crawler.store.pages import RELEVANT
from topic_crawler.terminal import table

_MARKS = 30


def f1(accepted, wanted):
    return 2 * len(accepted & wanted) / (len(accepted) + len(wanted))


def measure(web, task):
    job, shown, wanted = web.job(task, "keywords")
    replay = Replay(web, job)
    found = wanted & {urls.key(result.lease.url) for result in replay.results()}
    tracker, store, marked = replay.tracker, replay.store, set()

    def accepted():
        return {urls.key(row.url) for row in store.pages.where(RELEVANT)} - shown

    before = accepted()
    for _ in range(_MARKS):
        (row,) = store.pages.least_sure(tracker.latest().threshold, 1)
        marked.add(key := urls.key(row.url))
        steering.mark(store, {row.number: key in wanted | shown})
        steering.relearn(store, tracker)
    sets = before, accepted()
    return [f1(scores, found) for scores in sets] + [
        f1(scores - marked, found - marked) for scores in sets
    ]


def main(folder, name):
    web = LabelledWeb(folder, name)
    rows = {
        task.name: measure(web, task)
        for task in read_tasks(Path(folder, "tasks.toml"))
        if task.web == name
    }
    rows["mean"] = np.mean(list(rows.values()), axis=0)
    header = "task", "before", "after", "unmarked before", "unmarked after"
    print(table(header, [[task, *(f"{x:.3f}" for x in row)] for task, row in rows.items()]))


if __name__ == "__main__":
    main(*sys.argv[1:])
