"""Labelled webs and crawl tasks on them, for the benchmarks.

A folder of webs holds `tasks.toml` and `home_tasks.toml`, and for each web a folder with
`pages.warc.gz` (or `.xz`) and `labels.tsv`.
"""

import tomllib
from dataclasses import dataclass, field
from functools import cache
from pathlib import Path

from topic_crawler import urls
from topic_crawler.app.evaluate.parsed import ParsedWeb, parsed_web
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.inputs.job import Job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.model.spec import TopicSpec, example

# What is given beside the seeds
MODES = {
    "seeds": (),
    "keywords": ("keywords",),
    "sentence": ("about",),
    "examples": ("keywords", "examples"),
    "examples alone": ("examples",),
}


@dataclass
class Task:
    name: str
    web: str  # or several, with spaces between
    label: str  # or several, with | between
    keywords: list
    seeds: list
    positives: list = field(default_factory=list)
    negatives: list = field(default_factory=list)
    about: str = ""
    oracle: float = 1.0


class LabelledWeb(ParsedWeb):
    """The webs of these names, as one."""

    def __init__(self, folder, names):
        folders = [Path(folder, name) for name in names.split()]
        warcs = [str(next(place.glob("pages.warc.*"))) for place in folders]
        super().__init__(parsed_web(warcs, Job(Arguments(), set())).files)
        self.labels = {}
        for place in folders:
            self.labels |= read_labels(place / "labels.tsv", lambda _: None)

    @cache  # noqa: B019 - a web lives as long as the process
    def entries(self, url):
        """The keys of the pages that a page lists."""
        if (parsed := self.page(url)) is None:
            return set()
        targets = dict(zip(parsed.identities, parsed.targets, strict=True))
        return {urls.key(targets[entry]) for entry in parsed.entries} & self.pages.keys()

    @cache  # noqa: B019
    def on_topic(self, labels):
        found = (verdicts(self.labels, label).items() for label in labels.split("|") if label)
        return {key for items in found for key, wanted in items if wanted and key in self.pages}

    def _examples(self, addresses):
        parsed = filter(None, (self.page(urls.resolve(url)) for url in addresses))
        return [example(each.page.title, each.page.text, Segmenter()) for each in parsed]

    def topic(self, task, mode):
        topic = TopicSpec(list(task.keywords) if "keywords" in MODES[mode] else [])
        topic.about = task.about if "about" in MODES[mode] else ""
        if "examples" in MODES[mode]:
            topic.positives, topic.negatives = map(self._examples, (task.positives, task.negatives))
        return topic

    def job(self, task, mode):
        """The job, the keys of the pages given, and those of the on-topic pages not given."""
        given = task.seeds + (task.positives if "examples" in MODES[mode] else [])
        shown = set(map(urls.key, given))
        wanted = self.on_topic(task.label) - shown
        arguments = Arguments(max_pages=3 * len(wanted) + len(shown))
        return Job(arguments, set(), task.seeds, self.topic(task, mode)), shown, wanted


def read_tasks(path):
    return [Task(**task) for task in tomllib.loads(Path(path).read_text("utf-8"))["task"]]
