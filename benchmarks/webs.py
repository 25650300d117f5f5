"""Labelled webs and crawl tasks on them, for the benchmarks.

A folder of webs holds `tasks.toml`, and for each web a folder with `pages.warc.gz` (or `.xz`) and
`labels.tsv`.
"""

import random
import tomllib
from dataclasses import dataclass
from pathlib import Path

from topic_crawler import urls
from topic_crawler.arguments import Arguments, phrases
from topic_crawler.evaluate.webs import open_web
from topic_crawler.extract.html import ExtractedPage
from topic_crawler.fetch.reply import Reply
from topic_crawler.frontier.parser import Parser
from topic_crawler.frontier.setup import new_setup
from topic_crawler.inputs.job import Job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.language.words import Segmenter
from topic_crawler.reasons import FetchError
from topic_crawler.topic.spec import TopicSpec, example

# What is given beside the seeds: keywords, and example pages.
MODES = {"seeds": (False, False), "keywords": (True, False), "examples": (True, True)}


@dataclass
class Task:
    name: str
    web: str
    label: str
    keywords: list
    seeds: list
    positives: list
    negatives: list
    oracle: float = 1.0


class LabelledWeb:
    def __init__(self, folder: Path):
        self.name = folder.name
        self.frozen = open_web(str(next(folder.glob("pages.warc.*"))))
        self.labels = read_labels(folder / "labels.tsv", print)
        self._examples = {}

    def on_topic(self, label):
        found = verdicts(self.labels, label)
        return {key for key, wanted in found.items() if wanted and key in self.frozen.pages}

    def read_all(self):
        """Reads every page into memory, so that forked workers need not share the web's file."""
        parser = Parser(new_setup(Job(Arguments(raw="none"), set())).parser_options())
        frozen, self._parsed = self.frozen, {}
        for key, url in frozen.pages.items():
            try:
                self._parsed[key] = frozen.parse(url, parser)
            except FetchError as error:
                self._parsed[key] = error

        def parse(url, *_):
            if isinstance(outcome := self._parsed[urls.key(url)], FetchError):
                raise FetchError(outcome.reason)
            return outcome

        frozen.parse = parse
        frozen.reply = lambda url: Reply(200 if urls.key(url) in self._parsed else 404, [], b"")

    def page(self, url):
        return getattr(self._parsed[urls.key(urls.resolve(url))], "page", ExtractedPage(url))

    def example(self, url):
        if url not in self._examples:
            page = self.page(url)
            self._examples[url] = example(page.title, page.text, Segmenter())
        return self._examples[url]

    def job(self, task, keywords, examples, rounds=3, **arguments):
        """The request, the keys of the pages given, and those of the on-topic pages not given."""
        given = TopicSpec(list(task.keywords) if keywords else [])
        if examples:
            given.positives = list(map(self.example, task.positives))
            given.negatives = list(map(self.example, task.negatives))
        shown = {urls.key(url) for url in task.seeds + (task.positives if examples else [])}
        wanted = self.on_topic(task.label) - shown
        budget = {"max_pages": rounds * len(wanted) + len(shown)}
        return Job(Arguments(**budget | arguments), set(), task.seeds, given), shown, wanted

    def tuning_tasks(self, draw=0):
        """The topics of `topics.toml`, with seeds and examples drawn from the labels."""
        topics = tomllib.loads(Path(__file__).with_name("topics.toml").read_text("utf-8"))
        for label, keywords in topics.get(self.name, {}).items():
            chance, good = random.Random(f"{label}{draw}"), self.on_topic(label)
            sides = sorted(good), sorted(self.frozen.pages.keys() - good)
            on, off = (
                [self.frozen.pages[key] for key in chance.sample(side, count)]
                for side, count in zip(sides, (20, 150), strict=True)
            )
            name = label.rpartition("/")[2]
            yield Task(name, self.name, label, phrases(keywords), on[:5], on[5:], off)


def read_tasks(folder: Path):
    return [
        Task(**task) for task in tomllib.loads((folder / "tasks.toml").read_text("utf-8"))["task"]
    ]
