"""A file of tasks, each a topic on a labelled web, and strategies compared over all of them.

A task may get weights that were fitted without its webs, so that its figures hold for unseen sites.
"""

import json
from collections.abc import Callable, Collection, Mapping, Sequence
from dataclasses import dataclass, replace
from functools import cache
from pathlib import Path
from typing import Any

from topic_crawler import urls
from topic_crawler.app.evaluate.measuring import (
    Experiment,
    Outcome,
    Variant,
    crawl_all,
    mean_of,
    reads_contexts,
)
from topic_crawler.app.evaluate.parsed import parsed_web
from topic_crawler.errors import CrawlError, unknown
from topic_crawler.fetch.advisor import CachedAdvisor, load_advisor
from topic_crawler.inputs.files import Warn, read_toml
from topic_crawler.inputs.job import Job, read_job
from topic_crawler.inputs.labels import Labels, read_labels, verdicts
from topic_crawler.model.weights import weights

ROUNDS = 3  # a crawl has so many times R pages, where R is how many on-topic pages there are
POINTS = 100  # of a curve, for each R pages
# What a crawl is told beside its seeds
GIVEN = {
    "keywords": ("keywords",),
    "sentence": ("about",),
    "examples": ("keywords", "positives", "negatives"),
    "seeds": (),
}
_AT_THE_END = "kept_f1", "worst_label", "coverage_error", "seconds"
_TASK_FILE_VERSION = 1
_KEYS = "name web labels label seeds keywords about positives negatives oracle".split()


def left_out_weights(folder: Path, webs: Collection[str]) -> dict[str, dict[str, float]]:
    """Each file is named after the webs that it has not seen, as `news+wiki.json` is."""
    files = [path for path in folder.glob("*.json") if set(webs) <= set(path.stem.split("+"))]
    if not files:
        raise CrawlError(f"No weights in {folder} were fitted without {' and '.join(webs)}.")
    path = min(files, key=lambda path: (path.stem.count("+"), path.name))
    try:
        saved = json.loads(path.read_bytes())
        return {
            blend: {name: float(saved[blend][name]) for name in names}
            for blend, names in weights().items()
        }
    except (OSError, ValueError, KeyError, TypeError) as error:
        raise CrawlError(f"{path} does not hold weights for this release.") from error


@dataclass(frozen=True)
class Task:
    """One topic, on one web or on several together."""

    name: str
    webs: list[Path]
    labels: list[Path]
    parts: list[set[str]]  # for each of its labels, the keys of the URLs that have it
    job: Job
    on_topic_webs: list[str]  # the names of the webs that have such URLs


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
    known = dict.fromkeys(name for entry in entries for name in _listed(entry.get("web")))
    if strange := set(webs) - known.keys():
        raise unknown("web", min(strange), known)
    tasks, warn = [], cache(warn)  # tasks share their files, and so their warnings
    for place, entry in enumerate(entries, 1):
        if webs and not set(_listed(entry.get("web"))) <= set(webs):
            continue
        name = str(entry.get("name", place))
        try:
            tasks.append(_task(name, entry, path.expanduser().parent, given, common, warn))
        except CrawlError as error:
            cause = str(error)
            raise CrawlError(f"In the task '{name}', {cause[0].lower()}{cause[1:]}") from error
    if not tasks:
        raise CrawlError(f"Every task in {path} needs a web that --webs leaves out.")
    return tasks


def _listed(value: object) -> list[str]:
    return list(map(str, value if isinstance(value, list) else [value]))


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
    places = [folder / name for name in _listed(entry["web"])]
    if absent := [place for place in places if not place.exists()]:
        raise CrawlError(f"The web {absent[0]} does not exist.")
    webs = [min(p.glob("pages.warc*"), default=p) if p.is_dir() else p for p in places]
    files = [place / "labels.tsv" for place in places]
    if "labels" in entry:
        files = [folder / name for name in _listed(entry["labels"])]
    labels, of_files = Labels(), [read_labels(file, warn) for file in files]
    for read in of_files:
        labels.update(read)
        labels.places |= read.places
    parts = [
        {key for key, is_on in verdicts(labels, label).items() if is_on}
        for label in (_listed(entry["label"]) if entry.get("label") else [None])
    ]
    job = read_job({key: entry.get(key) for key in ("seeds", *told)} | dict(common), warn)
    if "labels" not in entry:
        on_topic = set().union(*parts)
        places = [p for p, read in zip(places, of_files, strict=True) if on_topic & read.keys()]
    return Task(name, webs, files, parts, job, [place.name.split(".")[0] for place in places])


@dataclass(frozen=True)
class Plan:
    """How every task is run."""

    variants: Sequence[Variant]
    budget: int | None  # in place of R
    repeats: int  # each hides another tenth of the web
    weights: Path | None = None  # a folder for `left_out_weights`

    def experiment(self, task: Task) -> Experiment:
        """It parses the task's webs, unless the cache has them."""
        job = task.job
        weights = left_out_weights(self.weights, task.on_topic_webs) if self.weights else {}
        web = parsed_web(list(map(str, task.webs)), job, reads_contexts(job, self.variants))
        parts = [part & web.pages.keys() for part in task.parts]
        if not all(parts):
            raise CrawlError(f"No on-topic URL of the task '{task.name}' is in its web.")
        advisor = load_advisor(job.arguments)
        experiment = Experiment(
            web,
            job,
            on_topic=set().union(*parts),
            given=set(map(urls.key, job.example_urls)),
            budget=self.budget,
            repeats=self.repeats,
            same_seeds=True,
            advisor=advisor and CachedAdvisor(advisor),
            parts=parts if len(parts) > 1 else (),
            weights=weights,
        )
        return replace(experiment, budget=ROUNDS * experiment.pages())

    def run(
        self, experiments: Sequence[Experiment], tick: Callable[[int], None]
    ) -> list[list[Outcome]]:
        """For each variant, each task's outcome."""
        crawls = [(experiment, variant) for variant in self.variants for experiment in experiments]
        outcomes = list(map(_in_rounds, crawl_all(crawls, tick)))
        size = len(experiments)
        return [outcomes[start : start + size] for start in range(0, len(outcomes), size)]


def _in_rounds(runs: Sequence[Outcome]) -> Outcome:
    """The mean of a task's repeats, with its pages counted in parts of R."""
    mean = mean_of("", runs)
    size = len(mean.precision) // ROUNDS
    figures = {"harvest": mean.precision[size - 1], "recall": mean.recall[-1]}
    figures |= {name: mean.figures[name] for name in _AT_THE_END if name in mean.figures}
    points = [(step * size - 1) // POINTS for step in range(1, ROUNDS * POINTS + 1)]
    precision, recall = ([curve[at] for at in points] for curve in (mean.precision, mean.recall))
    return Outcome(figures, precision, recall, [], mean.exhausts_the_web)
