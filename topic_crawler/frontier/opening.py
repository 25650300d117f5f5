"""Starting a crawl in a store, or resuming the one that is there."""

import math

from topic_crawler.errors import CrawlError
from topic_crawler.frontier import queueing
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.failures import is_worth_a_new_run
from topic_crawler.frontier.setup import Setup, new_setup, resumed_setup
from topic_crawler.inputs.job import Job
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.records import Kind
from topic_crawler.store.store import NoCrawl, Store


def _needs_seeds(place: str) -> CrawlError:
    return CrawlError(f"Give seeds, which are the URLs to start from: {place} has no crawl yet.")


def open_store(job: Job) -> Store:
    try:
        return Store.open(job.location, create=job.has_a_start)
    except NoCrawl as error:
        raise _needs_seeds(error.place) from error


def begin_run(store: Store, job: Job) -> Context:
    """On `CrawlError`, the store is as it was."""
    store.db.claim()
    with store.batch() as batch:
        saved = Setup.load(store) if store.metadata.get("setup") else None
        if saved is None and not job.has_a_start:
            raise _needs_seeds(store.db.location)
        setup = resumed_setup(store, saved, job) if saved else new_setup(job)
        setup.save(store)
        batch.note_activity()
        context = Context(store, setup)
        if not store.db.shared:  # whoever held them is no longer running
            store.leases.recall(setup.arguments.delay, math.inf)
        if saved is None:
            _add_examples(store, batch, job)
        queueing.queue_chosen(batch, job.seeds, Kind.SEED)
        if saved:
            _resume(context, batch, saved)
    context.follow()
    if context.arguments.refresh is not None:
        queueing.queue_revisits(context)
    return context


def note_new_topic(store: Store, batch: Batch) -> None:
    """The model is to be fitted again, and what outside help said of the old topic is void."""
    batch.count("given")
    store.metadata.put("searches", None)
    if batch.counters["questions"]:
        batch.flush()
        store.queue.forget_grades()
        store.metadata.put("agreement", None)
        for name in ("trust", "graded"):
            batch.count(name, -batch.counters[name])


def _add_examples(store: Store, batch: Batch, job: Job) -> None:
    for positive, examples in ((True, job.topic.positives), (False, job.topic.negatives)):
        for number, words in enumerate(examples):
            store.metadata.add_example(2 * number + positive, positive, words)
            batch.count("given")
    for url, positive in job.example_urls.items():
        queueing.queue_chosen(batch, [url], Kind.POSITIVE if positive else Kind.NEGATIVE)


def _resume(context: Context, batch: Batch, saved: Setup) -> None:
    retries = context.arguments.retries
    queueing.requeue_failed(context.store, batch, lambda own: is_worth_a_new_run(own, retries))
    context.store.hosts.unpause(but=Reason.RATE_LIMITED)
    if not context.setup.same_scope(saved):
        queueing.rescreen(context, batch)
    if context.setup.topic != saved.topic:
        note_new_topic(context.store, batch)
    if not context.setup.same_judgement(saved):
        batch.count("marks")
