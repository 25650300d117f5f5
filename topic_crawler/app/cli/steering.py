"""The commands that change a crawl without fetching: mark, add, block, retry and more."""

import shlex
import sys
from argparse import Namespace
from pathlib import Path

from topic_crawler import urls
from topic_crawler.arguments import phrases
from topic_crawler.crawl import steering
from topic_crawler.crawl.status import topic_words
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.opening import about_old_marks
from topic_crawler.frontier.queueing import about_blocked
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.inputs.seeds import read_urls
from topic_crawler.scope import about_a_path
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.pages import AWAITING_CODE
from topic_crawler.store.store import Store, is_url
from topic_crawler.terminal import count, say, show

_MORE_PAGES = 100


def _what_next(store: Store, queued: int) -> str:
    if store.is_running():
        return "The running crawl will fetch them."
    place = f"--{'store' if store.db.shared else 'out'} {shlex.quote(store.db.location)}"
    if steering.is_budget_spent(store):
        budget = store.metadata.counters().pages + max(_MORE_PAGES, queued)
        return (
            f"The budget is spent. To fetch them: topic-crawler crawl {place} --max-pages {budget}"
        )
    return f"To fetch them: topic-crawler crawl {place}"


def mark(options: Namespace) -> None:
    marks = verdicts(read_labels(Path(options.labels), say), options.label)
    with Store.open(options.crawl) as store:
        rows = {key: store.pages.by_id(urls.number(key)) for key in marks}
        known = {row.number: marks[key] for key, row in rows.items() if row}
        if not known:
            raise CrawlError(f"None of the URLs in {options.labels} is a page of this crawl.")
        if missing := len(marks) - len(known):
            say(f"Skipped {count(missing, 'URL')} that the crawl has not fetched.")
        tracker = open_tracker(store)
        before = store.pages.kept_numbers()
        steering.mark(store, known)
        on = sum(known.values())
        effect = _applied(store, tracker, before)
        show(f"Marked {on:,} on topic and {len(known) - on:,} off. {effect}")


def _applied(store: Store, tracker: StateTracker, before: set[int]) -> str:
    steering.relearn(store, tracker)
    now, waiting = store.pages.kept_numbers(), store.pages.count(AWAITING_CODE)
    remark = f" {waiting:,} more wait for the next run, to pass your code." if waiting else ""
    return (
        f"Kept pages: {len(before):,} before, {len(now):,} now "
        f"({len(now - before):,} in, {len(before - now):,} out).{remark}"
    )


def _agrees(question: str) -> bool:
    """With nobody at a terminal to ask, the answer is yes."""
    if not (sys.stdin and sys.stdin.isatty()):
        return True
    from rich.prompt import Confirm

    return Confirm.ask(question)


def _change_topic(store: Store, tracker: StateTracker, options: Namespace) -> None:
    setup, marks = tracker.latest().setup, len(store.metadata.marks())
    keywords = None if options.keywords is None else phrases(options.keywords)
    edit = steering.TopicEdit(keywords, options.about, options.not_about)
    edited = edit.applied_to(setup.topic)
    is_new, forgets = edited != setup.topic, options.marks == "forget"
    if is_new and steering.fits_no_page(store, setup, edited):
        say("No stored page has these words, so the collection may end up empty.")
        if not _agrees("Save the topic all the same?"):
            raise CrawlError("The topic is as it was.")
    if is_new and marks and not options.marks:
        forgets = not _agrees(f"Does the new topic go by your {count(marks, 'mark')} too?")
        if not forgets:
            say(about_old_marks(marks))
    before = store.pages.kept_numbers()
    steering.change_topic(store, edit, forgets)
    show(_applied(store, tracker, before))


def topic(options: Namespace) -> None:
    with Store.open(options.crawl) as store:
        tracker = open_tracker(store)
        if {options.keywords, options.about, options.not_about, options.marks} != {None}:
            _change_topic(store, tracker, options)
        spec = tracker.latest().setup.topic
        facts = {
            "Keywords": ", ".join(spec.keywords),
            "About": spec.about,
            "Not about": spec.not_about,
            "Dewey class": spec.dewey,
            "Strongest words": ", ".join(topic_words(store, tracker.latest())),
        }
    show("\n".join(f"{name}: {value}" for name, value in facts.items() if value))


def add(options: Namespace) -> None:
    seeds = read_urls(options.seeds, "seed", say)
    with Store.open(options.crawl) as store:
        queued, unblocked, skipped = steering.add_seeds(store, seeds)
        if skipped:
            say(about_blocked(skipped))
        if unblocked:
            show(f"Unblocked {', '.join(unblocked)}, whose URLs wait again.")
        if queued:
            show(f"Added {count(queued, 'seed')}. {_what_next(store, queued)}")
        elif len(skipped) < len(seeds):
            show("The crawl has those already.")


def block(options: Namespace) -> None:
    for text in phrases(options.domains):
        if remark := about_a_path("a block", text):
            say(remark)
    with Store.open(options.crawl) as store:
        skipped = steering.block(store, phrases(options.domains))
    show(f"Blocked {', '.join(options.domains)}, and skipped {count(skipped, 'waiting URL')}.")


def unblock(options: Namespace) -> None:
    with Store.open(options.crawl) as store:
        queued = steering.unblock(store, phrases(options.domains))
        done = f"Unblocked {', '.join(options.domains)}, and queued {count(queued, 'URL')} again."
        show(f"{done} {_what_next(store, queued)}" if queued else done)


def retry(options: Namespace) -> None:
    with Store.open(options.crawl) as store:
        failed, hosts = steering.retry(store)
        done = f"Queued {count(failed, 'failed URL')} and woke {count(hosts, 'paused host')}."
        show(f"{done} {_what_next(store, failed)}" if failed or hosts else "Nothing has failed.")


def move(options: Namespace) -> None:
    if is_url(options.crawl) or not is_url(options.store):
        raise CrawlError(
            "Name a crawl's folder first, and then a URL that starts with postgresql://."
        )
    with Store.open(options.crawl) as source, Store.open(options.store, create=True) as target:
        target.db.waits_out_outages = False
        target.db.persist(lambda: source.copy_to(target))
        show(
            f"Copied {count(target.metadata.counters().pages, 'page')} and the frontier to "
            f"{target.db.location}; the folder is unchanged."
        )
        show(
            f"To go on, on any number of machines: topic-crawler crawl --store {target.db.location}"
        )
