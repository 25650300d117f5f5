"""Starting a crawl in a store, or resuming the one that is there."""

import math
from collections.abc import Iterator

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.frontier import queueing
from topic_crawler.frontier.continuity import check_code, hosts_without_secrets
from topic_crawler.frontier.failures import is_worth_a_new_run
from topic_crawler.frontier.revisits import queue_revisits
from topic_crawler.inputs.files import Warn
from topic_crawler.inputs.job import Job
from topic_crawler.rank.strategies import load_strategy
from topic_crawler.reasons import Reason
from topic_crawler.state.current import StateTracker
from topic_crawler.state.setup import Setup, new_setup, resumed_setup, stated_words
from topic_crawler.store.batch import Batch
from topic_crawler.store.records import Kind
from topic_crawler.store.store import NoCrawl, Store
from topic_crawler.terminal import count


def _needs_seeds(place: str) -> CrawlError:
    return CrawlError(f"Give seeds, which are the URLs to start from: {place} has no crawl yet.")


def open_store(job: Job) -> Store:
    try:
        return Store.open(job.location, create=job.has_a_start)
    except NoCrawl as error:
        raise _needs_seeds(error.place) from error


def begin_run(store: Store, job: Job, tell: Warn = lambda _: None) -> StateTracker:
    """On `CrawlError`, the store is as it was."""
    store.db.claim()
    with store.batch() as batch:
        saved = Setup.load(store) if store.metadata.get("setup") else None
        if saved is None and not job.has_a_start:
            raise _needs_seeds(store.db.location)
        setup = resumed_setup(store, saved, job) if saved else new_setup(job)
        if saved:
            check_code(store, saved, job)
        gated, about_gated = hosts_without_secrets(store, setup, job)
        setup.save(store)
        if not store.is_running():  # else this worker joins others
            store.metadata.put("started_at", batch.now)
        batch.set_counters(active_at=int(batch.now))
        load_strategy(setup.arguments.strategy)
        if not store.db.shared:  # whoever held them is no longer running
            store.leases.recall(setup.arguments.delay, math.inf)
        if saved is None:
            _add_examples(store, batch, job)
        queueing.queue_chosen(batch, job.seeds, Kind.SEED)
        if saved:
            _resume(store, batch, setup, saved)
        store.hosts.pause_until_next_run(gated, Reason.GATE)
    if gated:
        tell(about_gated)
    for remark in _remarks(job, setup, saved):
        tell(remark)
    if saved and setup.topic != saved.topic and (marks := store.metadata.marks()):
        tell(about_old_marks(len(marks)))
    if setup.arguments.refresh is not None:
        queue_revisits(store, setup)
    return StateTracker(store, setup)


def _remarks(job: Job, setup: Setup, saved: Setup | None) -> Iterator[str]:
    """On each argument that changes the topic, or is not followed."""
    for name, given in stated_words(job).items() if saved else ():
        now = getattr(setup.topic, name)
        shown = ", ".join(now) if isinstance(now, list) else now
        if now != given:
            yield f"Keeping {name} as edited, since the argument has not changed: {shown or 'none'}"
        elif saved and now != getattr(saved.topic, name):
            yield f"Changed {name} to: {shown or 'none'}"
    scope = setup.scope()
    if blocked := [seed for seed in job.seeds if scope.is_blocked(urls.host(seed))]:
        yield queueing.about_blocked(blocked)


def about_old_marks(marks: int) -> str:
    return (
        f"Still counting {count(marks, 'mark')} from before the topic was changed. "
        "To drop them: topic-crawler topic CRAWL --marks forget"
    )


def note_new_topic(store: Store, batch: Batch) -> None:
    """The model is to be fitted again, and what outside help said of the old topic is void."""
    batch.count(given=1)
    batch.set_counters(signals_after=batch.counters.numbers)
    store.metadata.put("searches", None)
    if batch.counters.questions:
        batch.flush()
        store.queue.forget_grades()
        store.metadata.put("agreement", None)
        batch.set_counters(trust=0, graded=0)


def _add_examples(store: Store, batch: Batch, job: Job) -> None:
    for positive, examples in ((True, job.topic.positives), (False, job.topic.negatives)):
        for number, words in enumerate(examples):
            store.metadata.add_example(2 * number + positive, positive, words)
            batch.count(given=1)
    for url, positive in job.example_urls.items():
        queueing.queue_chosen(batch, [url], Kind.POSITIVE if positive else Kind.NEGATIVE)


def _resume(store: Store, batch: Batch, setup: Setup, saved: Setup) -> None:
    retries = setup.arguments.retries
    queueing.requeue_failed(store, batch, lambda record: is_worth_a_new_run(record, retries))
    store.hosts.unpause(but=Reason.RATE_LIMITED)
    if setup.user_code and not saved.user_code:
        store.pages.await_user_code()
    if setup.arguments.fields != saved.arguments.fields:
        store.pages.ask_to_reread_all()
    if not setup.same_scope(saved):
        queueing.rescreen(store.queue, batch, setup)
    if (setup.topic, setup.whole) != (saved.topic, saved.whole):
        note_new_topic(store, batch)
    if not setup.same_judgement(saved):
        batch.count(marks=1)
    if setup.arguments.threshold != saved.arguments.threshold:
        batch.set_counters(voided=batch.counters.marks)
