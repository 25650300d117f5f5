"""Labelled webs and crawl tasks on them, for the benchmarks.

A folder of webs holds `tasks.toml` and `home_tasks.toml`, and for each web a folder with
`pages.warc.gz` (or `.xz`) and `labels.tsv`. If the variable PARSED_WEBS names a folder, each web's
parsed pages are kept there; empty it after a change to the parser.
"""

import os
import pickle
import random
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

from topic_crawler import urls
from topic_crawler.arguments import Arguments, phrases
from topic_crawler.evaluate.webs import open_web
from topic_crawler.fetch.reply import Reply
from topic_crawler.ingest.templates import learn_template
from topic_crawler.inputs.job import Job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.language.words import Segmenter
from topic_crawler.parsing.parser import Parser, ParserOptions, RawResponse
from topic_crawler.reasons import FetchError
from topic_crawler.sites.reader import TemplateUse
from topic_crawler.state.setup import new_setup
from topic_crawler.store.records import PageRow
from topic_crawler.store.sqlite import SQLite
from topic_crawler.store.store import Store
from topic_crawler.topic.spec import TopicSpec, example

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
    web: str
    label: str
    keywords: list
    seeds: list
    positives: list = field(default_factory=list)
    negatives: list = field(default_factory=list)
    about: str = ""
    oracle: float = 1.0


def _parse_all(folder):
    """From each page's key to its URL, and to its pickled parse once its template is known."""
    web = open_web(str(next(folder.glob("pages.warc.*"))))
    parser = Parser(ParserOptions.of(new_setup(Job(Arguments(raw="none"), set()))))
    store, parsed = Store(SQLite(None)), {}

    def read(batch, number, url):
        reply, host = web.reply(url), urls.number(urls.host(url))
        raw = RawResponse(
            url, reply.text_headers(), reply.body, templates=batch.site(host).templates
        )
        (outcome,) = parser.parse_all([raw])
        if not isinstance(outcome, FetchError):
            row = PageRow(url, number=number, id=urls.identity(url), host=host, relevant=1)
            batch.save_page(row)
            learn_template(batch, row, outcome.use)
            outcome.use, outcome.response = TemplateUse(), b""
        parsed[urls.key(url)] = pickle.dumps(outcome)

    addresses = dict(enumerate(sorted(web.pages.values(), key=urls.number), 1))
    with store.batch() as batch:
        for number, url in addresses.items():
            read(batch, number, url)
        batch.flush()
        for number in store.pages.to_reread(len(addresses)):
            read(batch, number, addresses[number])
    return web.pages, parsed


class LabelledWeb:
    """Stands in for a `FrozenWeb`, with every page parsed and in memory, for forked workers."""

    def __init__(self, folder: Path):
        self.name, self.labels = folder.name, read_labels(folder / "labels.tsv", print)
        kept = os.environ.get("PARSED_WEBS") and Path(os.environ["PARSED_WEBS"], self.name)
        if kept and kept.exists():
            self.pages, self._parsed = pickle.loads(kept.read_bytes())
        else:
            self.pages, self._parsed = _parse_all(folder)
            if kept:
                kept.write_bytes(pickle.dumps((self.pages, self._parsed)))

    def reply(self, url):
        return Reply(200 if urls.key(url) in self.pages else 404, [], b"")

    def parse(self, url, *_):
        if isinstance(outcome := pickle.loads(self._parsed[urls.key(url)]), FetchError):
            raise outcome
        return outcome

    @cache  # noqa: B019 - a web lives as long as the process
    def entries(self, url):
        """The keys of the pages that a page lists."""
        parsed = pickle.loads(self._parsed[urls.key(url)])
        if isinstance(parsed, FetchError):
            return set()
        targets = dict(zip(parsed.identities, parsed.targets, strict=True))
        return {urls.key(targets[entry]) for entry in parsed.entries} & self.pages.keys()

    def on_topic(self, label):
        found = verdicts(self.labels, label)
        return {key for key, wanted in found.items() if wanted and key in self.pages}

    def _examples(self, addresses):
        parsed = (pickle.loads(self._parsed[urls.key(urls.resolve(url))]) for url in addresses)
        pages = (result.page for result in parsed if not isinstance(result, FetchError))
        return [example(page.title, page.text, Segmenter()) for page in pages]

    def topic(self, task, mode):
        topic = TopicSpec(list(task.keywords) if "keywords" in MODES[mode] else [])
        topic.about = task.about if "about" in MODES[mode] else ""
        if "examples" in MODES[mode]:
            topic.positives, topic.negatives = map(self._examples, (task.positives, task.negatives))
        return topic

    def job(self, task, mode, **arguments):
        """The job, the keys of the pages given, and those of the on-topic pages not given."""
        given = task.seeds + (task.positives if "examples" in MODES[mode] else [])
        shown = set(map(urls.key, given))
        wanted = self.on_topic(task.label) - shown
        budget = {"max_pages": 3 * len(wanted) + len(shown)}
        job = Job(Arguments(**budget | arguments), set(), task.seeds, self.topic(task, mode))
        return job, shown, wanted


def open_webs(folder, tasks):
    return {name: LabelledWeb(Path(folder, name)) for name in dict.fromkeys(t.web for t in tasks)}


def read_tasks(path):
    return [Task(**task) for task in tomllib.loads(Path(path).read_text("utf-8"))["task"]]


def tuning_tasks():
    """The topics of `topics.toml`, each as a task that starts from home."""
    topics = tomllib.loads(Path(__file__).with_name("topics.toml").read_text("utf-8"))["topics"]
    return [
        Task(label, web, label, phrases(keywords), homes.split(), about=about)
        for web, label, homes, keywords, about in topics
    ]


def from_examples(web, task, draw):
    """The task with seeds and examples drawn from its labels."""
    chance, good = random.Random(f"{task.label}{draw}"), web.on_topic(task.label)
    sides = sorted(good), sorted(web.pages.keys() - good)
    counts = min(20, len(good) * 2 // 3), 150
    on, off = (
        [web.pages[key] for key in chance.sample(side, count)]
        for side, count in zip(sides, counts, strict=True)
    )
    seeds = min(5, (len(on) + 1) // 2)
    return replace(task, seeds=on[:seeds], positives=on[seeds:], negatives=off)
