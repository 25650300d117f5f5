"""The evaluate command."""

import os
import sys
from argparse import Namespace
from dataclasses import replace
from pathlib import Path
from typing import Any

from rich.console import Console
from rich.progress import Progress

from topic_crawler import urls
from topic_crawler.app import demo
from topic_crawler.app.cli.options import EVALUATED_ARGUMENTS, TOPIC_ARGUMENTS, stated
from topic_crawler.app.evaluate.measuring import (
    Experiment,
    Variant,
    compare,
    mean_of,
    reads_contexts,
)
from topic_crawler.app.evaluate.parsed import ParsedWeb, parsed_file, parsed_web
from topic_crawler.app.evaluate.provenance import provenance
from topic_crawler.app.evaluate.report import Report
from topic_crawler.app.evaluate.tasks import POINTS, ROUNDS, Plan, read_tasks
from topic_crawler.app.evaluate.webs import FrozenWeb, Response, is_crawl
from topic_crawler.arguments import phrases
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.advisor import CachedAdvisor, load_advisor
from topic_crawler.inputs.job import Job, read_job, read_topic_file
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.inputs.seeds import read_urls
from topic_crawler.model.link_signals import SIGNALS
from topic_crawler.model.strategies import STRATEGIES
from topic_crawler.store.records import Kind
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store
from topic_crawler.terminal import count, say, show, table

_INPUTS = (
    "web tasks weights labels targets topic seeds positives negatives model dictionary".split()
)


def _own_topic(location: str, job: Job) -> None:
    """An earlier crawl lends its seeds, and its topic unless another is given."""
    with Store.open(location) as store:
        job.seeds = job.seeds or [entry.url for entry in store.queue.special(Kind.SEED)]
        if not job.stated - {"seeds", "threshold", *EVALUATED_ARGUMENTS}:
            positives, negatives = store.metadata.examples(True), store.metadata.examples(False)
            given = Setup.load(store).topic
            job.topic = replace(given, positives=positives, negatives=negatives)


def _experiment(
    options: Namespace, job: Job, variants: list[Variant], notes: list[str]
) -> Experiment:
    on_topic, advisor = None, load_advisor(job.arguments)
    advisor = advisor and CachedAdvisor(advisor)
    with_contexts = reads_contexts(job, variants)
    if options.web:
        if is_crawl(options.web):
            _own_topic(options.web, job)
        web = parsed_web([options.web], job, with_contexts)
    else:
        pages = [
            Response(url, 200, [], html.encode()) for url, (html, _) in demo.articles().items()
        ]
        web = ParsedWeb([parsed_file(repr(pages), lambda: FrozenWeb(pages), job)], with_contexts)
        on_topic = {urls.key(url) for url, (_, wanted) in demo.articles().items() if wanted}
        job.seeds = job.seeds or demo.SEEDS
        job.topic.keywords = job.topic.keywords if job.topic.has_words else demo.KEYWORDS
        notes.append("This is the invented demo web: it shows the report, and proves nothing.")
    if options.labels:
        marks = verdicts(read_labels(Path(options.labels), say), options.label)
        if missing := len(marks.keys() - web.pages.keys()):
            notes.append(f"Left out: {count(missing, 'labelled URL')} that the web lacks.")
        if not (on_topic := {key for key, wanted in marks.items() if wanted and key in web.pages}):
            raise CrawlError(f"None of the on-topic URLs in {options.labels} is in that web.")
    elif options.label:
        raise CrawlError("The option --label needs a file of --labels.")
    targets = (
        set(map(urls.key, read_urls([options.targets], "target", say)))
        if options.targets
        else set()
    )
    if targets:
        held = len(targets & web.pages.keys())
        notes.append(
            f"The web itself holds {held:,} of the {len(targets):,} targets "
            f"(simulated recall {held / len(targets):.3f})."
        )
    given = set(map(urls.key, job.example_urls))
    return Experiment(
        web,
        job,
        on_topic,
        targets,
        given,
        options.budget,
        max(1, options.repeats),
        options.same_seeds,
        advisor,
    )


def _variants(options: Namespace) -> list[Variant]:
    each = [name for name in (*SIGNALS, "learning") if name != "advisor" or options.advisor]
    signals = each if options.without == "each" else phrases(options.without or "")
    variants = [Variant(name) for name in phrases(options.strategies or "") or STRATEGIES]
    return variants + [Variant("hybrid", (signal,)) for signal in signals]


def _provenance(options: Namespace, *paths: Path) -> dict[str, Any]:
    arguments = {
        name: value for name, value in vars(options).items() if name not in ("command", "run")
    }
    named = dict(arguments)
    if options.topic:
        named = read_topic_file(Path(options.topic)) | {k: v for k, v in named.items() if v}
    inputs = [
        str(value)
        for name in _INPUTS
        if (given := named.get(name))
        for value in (given if isinstance(given, list) else [given])
    ]
    for name in phrases(options.strategies or ""):
        if module := sys.modules.get(name.replace(":", ".").rpartition(".")[0]):
            inputs.append(os.path.relpath(module.__file__ or "."))
    return provenance(arguments, [*inputs, *map(str, paths)])


def _on_one_web(options: Namespace, variants: list[Variant], progress: Progress) -> Report:
    if options.given or options.webs:
        raise CrawlError("The options --given and --webs need a file of --tasks.")
    job = read_job(stated(options, (*TOPIC_ARGUMENTS, *EVALUATED_ARGUMENTS)), say)
    notes: list[str] = []
    bar = progress.add_task("Reading the web", total=None)
    experiment = _experiment(options, job, variants, notes)
    budget, repeats = experiment.pages(), experiment.repeats
    progress.update(bar, description="Crawling", total=budget * len(variants) * repeats)
    results = compare(experiment, variants, lambda pages: progress.advance(bar, pages))
    topic = options.label or ", ".join(job.topic.keywords) or job.topic.about or "the seeds' topic"
    is_labelled = experiment.on_topic is not None
    return Report(topic, budget, repeats, is_labelled, notes, results, _provenance(options))


def _on_tasks(options: Namespace, variants: list[Variant], progress: Progress) -> Report:
    for name in ("web", "labels", "label", "targets", *TOPIC_ARGUMENTS):
        if getattr(options, name) and name != "threshold":
            raise CrawlError(
                f"With --tasks, the file gives each task's web and topic: leave out {name}."
            )
    common = stated(options, ("threshold", *EVALUATED_ARGUMENTS))
    tasks = read_tasks(Path(options.tasks), options.given, phrases(options.webs or ""), common, say)
    weights = Path(options.weights).expanduser() if options.weights else None
    plan = Plan(variants, options.budget, max(1, options.repeats), weights)
    experiments = list(map(plan.experiment, progress.track(tasks, description="Reading the webs")))
    pages = sum(experiment.pages() for experiment in experiments)
    bar = progress.add_task("Crawling", total=pages * len(variants) * plan.repeats)
    outcomes = plan.run(experiments, lambda done: progress.advance(bar, done))
    results = [mean_of(str(v), runs) for v, runs in zip(variants, outcomes, strict=True)]
    size = f"{options.budget:,} pages" if options.budget else "how many on-topic pages a task has"
    notes = [
        f"R is {size}. Harvest is over the first R pages, and the others over the first {ROUNDS}R.",
        f"These are means of {count(len(tasks), 'task')}; ± is their 95% confidence interval.",
    ]
    made_by = _provenance(options, *(path for task in tasks for path in (*task.webs, *task.labels)))
    names = [task.name for task in tasks]
    return Report(
        Path(options.tasks).name,
        ROUNDS * POINTS,
        plan.repeats,
        True,
        notes,
        results,
        made_by,
        names,
    )


def evaluate(options: Namespace) -> None:
    sys.path.append(str(Path.cwd()))  # for a strategy of the user's own
    variants, run = _variants(options), _on_tasks if options.tasks else _on_one_web
    console = Console(stderr=True)
    with Progress(console=console, transient=True, disable=not sys.stderr.isatty()) as progress:
        report = run(options, variants, progress)
    show("\n".join([table(*report.table()), "", *report.remarks()]))
    if (gaps := report.differences_table())[1]:
        show(f"\n{table(*gaps)}\n")
    report.write(Path(options.report), options.chart_lang, say)
    show(
        f"Wrote report.html, and the figures as CSV and JSON, and the curves, in {options.report}."
    )
