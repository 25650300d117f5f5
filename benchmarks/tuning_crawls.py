"""The crawls that the weights are fitted on: topics that are absent, rare, common and everything.

A crawl gives its training set at three sizes, under each way of telling its topic, and the features
of a sample of its waiting links, all with their true labels.
"""

import random
import tomllib
from dataclasses import dataclass, field, replace
from functools import cache
from pathlib import Path

import numpy as np

from benchmarks.webs import LabelledWeb, Task
from topic_crawler import urls
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.arguments import phrases
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.frontier.coverage import coverage_features
from topic_crawler.frontier.seed_sites import seed_sites
from topic_crawler.ingest.training_set import Sampler, TrainingSet
from topic_crawler.model.link_signals import FEATURES
from topic_crawler.model.lists import harvest
from topic_crawler.model.relevance import site_number
from topic_crawler.store.link_columns import LinkColumns

_TOPICS = tomllib.loads(Path(__file__).with_name("topics.toml").read_text("utf-8"))
_MOST_PAGES = {"part": 300, "alone": 120, "whole": 160, "absent": 240, "many": 600}
_FEW_PAGES = 15
_OF_EACH_SITE = 10  # links, so that a site that the crawl neglects is among the examples too
_BY_WORDS = "keywords", "sentence"
_FROM_SEEDS = "keywords", "seeds", "examples", "examples alone"

open_web = cache(LabelledWeb)


@dataclass
class Crawl:
    """It runs in the first of its `modes`. An `alone` crawl sees only the on-topic pages."""

    kind: str
    task: Task
    modes: tuple


@dataclass
class Sample:
    """One training set. Each array has a value for each of its pages."""

    crawl: Crawl
    mode: str
    is_final: bool
    training_set: TrainingSet
    labels: np.ndarray
    counts: np.ndarray  # whether it was not given to the crawl, and is no list or empty
    webs: np.ndarray

    def importance(self):
        """A crawl's end matters most, and one word says only roughly what a label means."""
        return (1 + self.is_final) * (0.25 if len(self.training_set.texts.query) == 1 else 1)

    def has_topic(self):
        """Whether any page of the same site is on topic."""
        sites = np.array([site_number(page.url) for page in self.training_set.pages])
        return np.isin(sites, sites[self.labels])


@dataclass
class Frontier:
    """The links of one cycle, and what each was worth."""

    crawl: Crawl
    features: list = field(default_factory=list)
    worth: list = field(default_factory=list)
    webs: list = field(default_factory=list)


@dataclass
class Progress:
    """What a crawl could tell of its coverage at one moment, and the truth."""

    crawl: Crawl
    features: dict
    coverage: float


def _task(web, label, homes, keywords, about):
    starts = [
        home if "/" in home else f"http://{home}.test/{_TOPICS['homes'].get(home, '')}"
        for home in homes.split()
    ]
    return Task(label or keywords, web, label, phrases(keywords), starts, about=about)


def _from_examples(web, task, chance):
    """The task with seeds and examples drawn from its labels."""
    good = web.on_topic(task.label)
    sides = sorted(good), sorted(web.pages.keys() - good)
    counts = min(20, len(good) * 2 // 3), 150
    on, off = (
        [web.pages[key] for key in chance.sample(side, count)]
        for side, count in zip(sides, counts, strict=True)
    )
    seeds = min(5, (len(on) + 1) // 2)
    return replace(task, seeds=on[:seeds], positives=on[seeds:], negatives=off)


def _from_hub(web, task):
    """The task from the on-topic page that links to the most others, as a chapter's first does."""
    good = web.on_topic(task.label)

    def reach(key):
        page = web.page(web.pages[key])
        return len(good.intersection(map(urls.key, page.targets))) if page else 0

    return replace(task, seeds=[web.pages[max(sorted(good), key=reach)]])


def crawls(folder, draw):
    """The rounds take a topic's ways of starting in turn."""
    found = []
    for place, row in enumerate(_TOPICS["parts"]):
        task, way = _task(*row), (place + draw) % 4
        web, by_words = open_web(folder, task.web), _BY_WORDS[:: 1 - 2 * (way % 2)]
        if way < 2:
            found.append(Crawl("part", task, by_words))
        elif way == 2:
            chance = random.Random(f"{task.label}{draw}")
            found.append(Crawl("part", _from_examples(web, task, chance), _FROM_SEEDS))
        else:
            task = _from_hub(web, task)
            found += [Crawl(kind, task, by_words) for kind in ("part", "alone")]
    for kind in ("whole", "absent", "many"):
        for place, row in enumerate(_TOPICS[kind]):
            task = _task(*row) if kind == "many" else _task(row[0], "", *row[1:])
            open_web(folder, task.web)  # parsing it takes processes, which a pool's cannot start
            found.append(Crawl(kind, task, _BY_WORDS[:: 1 - 2 * ((place + draw) % 2)]))
    return found


def _link_worth(web, url, wanted, fetched):
    """1 for an on-topic page. For a list, the harvest of it and its entries not yet fetched."""
    if urls.key(url) in wanted:
        return 1.0
    entries = web.entries(url) - fetched
    return float(harvest(len(entries & wanted), len(entries)))


def _web_of(folder, task, url):
    return next(name for name in task.web.split() if urls.key(url) in open_web(folder, name).pages)


def _replay(web, crawl):
    job, _, wanted = web.job(crawl.task, crawl.modes[0])
    hidden, budget = set(), _MOST_PAGES[crawl.kind]
    if crawl.kind == "whole":
        host = urls.host(crawl.task.seeds[0])
        wanted = {key for key, url in web.pages.items() if urls.host(url) == host}
    elif wanted:
        budget = min(budget, job.arguments.max_pages)
    if crawl.kind in ("whole", "alone"):
        hidden = web.pages.keys() - wanted - set(map(urls.key, job.seeds))
    job.arguments = replace(job.arguments, max_pages=budget)
    return Replay(web, job, hidden=hidden), wanted, budget


def observe(folder, crawl):
    """The crawl's samples, its frontiers, and its progress."""
    web = open_web(folder, crawl.task.web)
    replay, wanted, budget = _replay(web, crawl)
    store, cycle, fetched = replay.store, 0, set()
    sizes, sets, frontiers = [_FEW_PAGES + len(crawl.task.seeds), budget // 3], [], []
    progress, moments = [], [budget * twelfths // 12 for twelfths in (1, 2, 4, 6, 9, 12)]
    for result in replay.results():
        state, record = replay.tracker.latest(), result.lease.record
        pages = state.counters.pages
        if state.snapshot and wanted and state.counters.relevant and len(fetched) >= moments[0] - 1:
            moments = [moment for moment in moments if moment - 1 > len(fetched)] or [budget * 2]
            share = len(wanted & fetched) / len(wanted)
            progress.append(Progress(crawl, coverage_features(store, state), share))
        if state.snapshot and sizes and pages >= sizes[0]:
            sizes = [size for size in sizes if size > 2 * pages]
            sets.append(Sampler(store).gather(state))
        if state.snapshot and crawl.kind in ("part", "many") and pages < 2 * len(wanted):
            # The best links are fetched before the next cycle, and must be among the examples too.
            links = [record]
            if state.counters.cycles != cycle:
                cycle, top = state.counters.cycles, store.queue.best(900)
                links += top[:60] + top[60::12]
                for site in seed_sites(store) if crawl.kind == "many" else ():
                    links += store.queue.best(_OF_EACH_SITE, site.leading())
                frontiers.append(Frontier(crawl))
            if links := [r for r in links if r.evidence and urls.key(r.url) in web.pages]:
                features, frontier = (
                    replay.scorer.links(state, LinkColumns.of(links)),
                    frontiers[-1],
                )
                frontier.features += list(np.array([features[name] for name in FEATURES], "f4").T)
                frontier.worth += [_link_worth(web, link.url, wanted, fetched) for link in links]
                frontier.webs += [_web_of(folder, crawl.task, link.url) for link in links]
        fetched.add(urls.key(result.lease.url))
    sets.append(Sampler(store).gather(replay.tracker.latest()))
    samples = [s for each in sets for s in _samples(folder, crawl, each, wanted, each is sets[-1])]
    return samples, [each for each in frontiers if len(set(each.worth)) > 1], progress


def _tellings(crawl):
    """Each mode with its task. Users also give a single keyword, or add the name of the site."""
    task = crawl.task
    yield from ((mode, task) for mode in crawl.modes)
    if crawl.kind != "many" and crawl.modes != _FROM_SEEDS:
        yield "keywords", replace(task, keywords=task.keywords[:1])
    name = _TOPICS["names"].get(urls.host(task.seeds[0]))
    if name and crawl.kind == "part":
        yield "keywords", replace(task, keywords=[name, *task.keywords])
        yield "sentence", replace(task, about=f"{name}: {task.about}")


def _topics(folder, crawl):
    """Each mode, with the topic as it tells it and the keys of the pages that it shows.

    An absent topic is also told by examples alone, where another web has it.
    """
    for mode, task in _tellings(crawl):
        job, shown, _ = open_web(folder, task.web).job(task, mode)
        yield mode, job.topic, shown
    for task in (_task(*row) for row in _TOPICS["parts"] if crawl.kind == "absent"):
        if task.keywords == crawl.task.keywords:
            web, chance = open_web(folder, task.web), random.Random(task.label)
            task = _from_examples(web, task, chance)
            task = replace(task, negatives=task.negatives[: chance.choice([0, 10, 150])])
            yield "examples alone", web.topic(task, "examples alone"), set()


def _samples(folder, crawl, training_set, wanted, is_final):
    pages = training_set.pages
    keys = [urls.key(page.url) for page in pages]
    has_text = np.array([profile.length > 0 for profile in training_set.unpacked().crawled])
    is_article = has_text & [not page.is_list for page in pages]
    labels = np.array([key in wanted for key in keys])
    webs = np.array([_web_of(folder, crawl.task, page.url) for page in pages])
    for mode, topic, shown in _topics(folder, crawl):
        texts = replace(topic.training_texts(Segmenter()), seeds=training_set.texts.seeds)
        counts = is_article & [key not in shown for key in keys]
        if counts.any():
            has_better_context = replace(training_set, texts=texts)
            yield Sample(crawl, mode, is_final, has_better_context, labels, counts, webs)
