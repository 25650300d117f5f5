"""Starting a crawl in a store, or resuming the one that is there.

A resumed run must have the secrets and the code that earlier runs had, which a crawl cannot save.
Else it would replace members' pages by teasers, or keep pages that the code never saw.
"""

import math
import shlex
from collections.abc import Iterator

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.fetch.headers import COOKIE_FILE, PASSWORD, RequestHeaders
from topic_crawler.frontier import queueing
from topic_crawler.frontier.failures import is_worth_a_new_run
from topic_crawler.frontier.revisits import queue_revisits
from topic_crawler.inputs.files import Warn
from topic_crawler.inputs.job import Job
from topic_crawler.model.strategies import load_strategy
from topic_crawler.reasons import Reason
from topic_crawler.store.batch import Batch
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.records import Host, Kind
from topic_crawler.store.schema import UNKNOWN_CODE
from topic_crawler.store.setup import Setup, new_setup, resumed_setup, stated_words
from topic_crawler.store.store import NoCrawl, Store
from topic_crawler.terminal import count

_NEW_PAGES = 1000
_SETTINGS = {"pipeline": "ITEM_PIPELINES", "middleware": "SPIDER_MIDDLEWARES"}


def check_code(store: Store, saved: Setup, job: Job) -> None:
    missing = [name for name in saved.user_code if name not in job.user_code]
    if not missing or "code" in job.arguments.forget:
        return
    if missing == [UNKNOWN_CODE] and job.user_code:
        return
    how = f"name it again with -s {_SETTINGS.get(missing[0].split()[0])}=..."
    if missing[0] == UNKNOWN_CODE:
        how = "run it with that spider or pipeline again"
    elif missing[0].startswith("spider "):
        place = f"{'store' if store.db.shared else 'out'}={shlex.quote(store.db.location)}"
        refresh = f" -a refresh={job.arguments.refresh or _NEW_PAGES}"
        words = f"-a {place}{refresh * (job.arguments.refresh is not None)}"
        name = shlex.quote(missing[0].removeprefix("spider "))
        how = f"run `scrapy crawl {name} {words}`, or the same with `scrapy runspider`"
    raise CrawlError(
        f"This crawl was made with your {missing[0]}: {how}; "
        "to go on without it, give --forget code."
    )


def _lacking(host: Host, given: set[str]) -> set[str]:
    """A cookie file and a Cookie header stand in for each other."""
    cookies = {COOKIE_FILE, "Cookie"}
    return set(host.secrets.split()) - given - (cookies if given & cookies else set())


def hosts_without_secrets(store: Store, setup: Setup, job: Job) -> tuple[list[Host], str]:
    """Those whose pages came with a secret that this run lacks, and a sentence on them.

    Raises `CrawlError` if that leaves none of the seeds' hosts.
    """
    if "secrets" in job.arguments.forget:
        store.hosts.forget_secrets()
    scope = setup.scope()
    headers = RequestHeaders(job.default_headers, setup.arguments, job.logins, lambda: scope)
    lacking = [
        (host, sorted(missing))
        for host in store.hosts.with_secrets()
        if (missing := _lacking(host, headers.secret_names(f"https://{host.name}/")))
    ]
    if not lacking:
        return [], ""
    hosts, (first, names) = [host for host, _ in lacking], lacking[0]
    what, option = f"the header {names[0]}", "--headers"
    if names[0] == PASSWORD:
        what, option = "a password", "--seeds"
    others = f" and {len(hosts) - 1:,} more" * (len(hosts) > 1)
    remark = (
        f"Pages of {first.name}{others} were fetched with {what}, which is never saved: "
        f"give {option} again, or from cron put it in a private topic file and give --topic FILE; "
        "to go on without it, give --forget secrets."
    )
    if names[0] == COOKIE_FILE:
        remark = (
            f"Pages of {first.name}{others} were fetched with cookies that have expired or left "
            f"{setup.arguments.cookies or 'the file'}: export them again; "
            "to go on without them, give --forget secrets."
        )
    seeded = {urls.host(origin) for origin in setup.seed_origins}
    left = seeded & store.hosts.names_with_pages() - {host.name for host in hosts}
    if not left or (store.db.shared and store.is_running()):  # a pause would stop other workers
        raise CrawlError(remark)
    return hosts, f"{remark} This run leaves them alone."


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
    if setup.arguments.trap_budget != saved.arguments.trap_budget:
        store.queue.scale_waste(saved.arguments.trap_budget / setup.arguments.trap_budget)
    if not setup.same_scope(saved):
        queueing.rescreen(store.queue, batch, setup)
    if (setup.topic, setup.whole) != (saved.topic, saved.whole):
        note_new_topic(store, batch)
    if not setup.same_judgement(saved):
        batch.count(marks=1)
    if setup.arguments.threshold != saved.arguments.threshold:
        batch.set_counters(voided=batch.counters.marks)
