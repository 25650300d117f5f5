"""A file of tasks, each a topic on a labelled web, and strategies compared over all of them."""

import multiprocessing
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ProcessPoolExecutor
from contextlib import closing
from dataclasses import dataclass, replace
from pathlib import Path
from statistics import fmean
from typing import Any

from topic_crawler import urls
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.evaluate.measuring import Experiment, Outcome, Variant, crawl_once, mean_of
from topic_crawler.evaluate.webs import open_web
from topic_crawler.inputs.files import Warn, read_toml
from topic_crawler.inputs.job import Job, read_job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.processes.cores import usable_cores
from topic_crawler.services.advisor import Remembering, load_advisor

ROUNDS = 3  # a crawl has so many times R pages, where R is how many on-topic pages there are
POINTS = 100  # of a curve, for each R pages
# What a crawl is told beside its seeds
GIVEN = {
    "keywords": ("keywords",),
    "sentence": ("about",),
    "examples": ("keywords", "positives", "negatives"),
    "seeds": (),
}
_TASK_FILE_VERSION = 1
_KEYS = "name web labels label seeds keywords about positives negatives oracle".split()


@dataclass(frozen=True)
class Task:
    """One topic on one web."""

    name: str
    web: Path
    labels: Path
    on_topic: frozenset[str]  # URL keys
    job: Job


def read_tasks(
    path: Path, given: str | None, webs: Sequence[str], common: Mapping[str, Any], warn: Warn
) -> list[Task]:
    """`common` holds crawl arguments for every task. All is checked before anything is crawled."""
    values = read_toml(path, "task file", _TASK_FILE_VERSION)
    entries = values.get("task")
    if (
        not isinstance(entries, list)
        or not entries
        or not all(isinstance(e, dict) for e in entries)
    ):
        raise CrawlError(f"The task file {path} has no [[task]].")
    if strange := values.keys() - {"task"}:
        raise unknown("table", min(strange), ["task"])
    known = dict.fromkeys(str(entry.get("web")) for entry in entries)
    if strange := set(webs) - known.keys():
        raise unknown("web", min(strange), known)
    tasks = []
    for place, entry in enumerate(entries, 1):
        if webs and str(entry.get("web")) not in webs:
            continue
        name = str(entry.get("name", place))
        try:
            tasks.append(_task(name, entry, path.expanduser().parent, given, common, warn))
        except CrawlError as error:
            cause = str(error)
            raise CrawlError(f"In the task '{name}', {cause[0].lower()}{cause[1:]}") from error
    return tasks


def _task(
    name: str,
    entry: dict[str, Any],
    folder: Path,
    given: str | None,
    common: Mapping[str, Any],
    warn: Warn,
) -> Task:
    if strange := entry.keys() - _KEYS:
        raise unknown("key", min(strange), _KEYS)
    told = GIVEN[
        given
        or ("keywords" if "keywords" in entry else "sentence" if "about" in entry else "seeds")
    ]
    needed = "web", "seeds", *(key for key in told if key != "negatives")
    if missing := [key for key in needed if not entry.get(key)]:
        raise CrawlError(f"The key {missing[0]} is missing.")
    place = folder / str(entry["web"])
    if not place.exists():
        raise CrawlError(f"The web {place} does not exist.")
    web = min(place.glob("pages.warc*"), default=place) if place.is_dir() else place
    labels = folder / str(entry["labels"]) if "labels" in entry else place / "labels.tsv"
    label = str(entry["label"]) if "label" in entry else None
    on_topic = frozenset(
        key for key, is_on in verdicts(read_labels(labels, warn), label).items() if is_on
    )
    job = read_job({key: entry.get(key) for key in ("seeds", *told)} | dict(common), warn)
    return Task(name, web, labels, on_topic, job)


@dataclass(frozen=True)
class Plan:
    """How every task is run."""

    variants: Sequence[Variant]
    budget: int | None  # in place of R
    repeats: int  # each hides another tenth of the web

    def run(self, tasks: Sequence[Task], tick: Callable[[int], None]) -> list[list[Outcome]]:
        """For each task, each variant's outcome. The webs are crawled side by side."""
        places: dict[Path, list[int]] = {}
        for place, task in enumerate(tasks):
            places.setdefault(task.web, []).append(place)
        groups = [[tasks[place] for place in group] for group in places.values()]
        outcomes: dict[int, list[Outcome]] = {}
        count, spawning = min(len(groups), usable_cores()), multiprocessing.get_context("spawn")
        with ProcessPoolExecutor(count, spawning) as pool:
            done = (pool.map if count > 1 else map)(self._run_on_one_web, groups)
            for group, found in zip(places.values(), done, strict=True):
                outcomes |= zip(group, found, strict=True)
                tick(len(group))
        return [outcomes[place] for place in range(len(tasks))]

    def _run_on_one_web(self, tasks: Sequence[Task]) -> list[list[Outcome]]:
        found = []
        with closing(open_web(str(tasks[0].web))) as web:
            for task in tasks:
                if not (on_topic := set(task.on_topic & web.pages.keys())):
                    raise CrawlError(f"No on-topic URL of the task '{task.name}' is in its web.")
                advisor = load_advisor(task.job.arguments)
                experiment = Experiment(
                    web,
                    task.job,
                    on_topic,
                    given=set(map(urls.key, task.job.example_urls)),
                    budget=self.budget,
                    repeats=self.repeats,
                    same_seeds=True,
                    advisor=advisor and Remembering(advisor),
                )
                found.append([self._outcome(experiment, variant) for variant in self.variants])
        return found

    def _outcome(self, experiment: Experiment, variant: Variant) -> Outcome:
        size = experiment.pages()
        longer = replace(experiment, budget=ROUNDS * size)
        runs = [
            crawl_once(longer, variant, seeds, lambda _: None, draw)
            for draw, seeds in enumerate(longer.seed_sets())
        ]
        mean = mean_of(str(variant), runs)
        figures = {
            "harvest": mean.precision[size - 1],
            "recall": mean.recall[-1],
            "kept_f1": fmean(run.figures["kept_f1"] for run in runs),
        }
        points = [(step * size - 1) // POINTS for step in range(1, ROUNDS * POINTS + 1)]
        return Outcome(
            figures, [mean.precision[at] for at in points], [mean.recall[at] for at in points]
        )
