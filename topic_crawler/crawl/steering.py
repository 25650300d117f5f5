"""Changing a crawl's course, whether it is running or stopped."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import NamedTuple

from topic_crawler import urls
from topic_crawler.errors import CrawlError
from topic_crawler.frontier.link_scores import LinkScorer
from topic_crawler.frontier.opening import note_new_topic
from topic_crawler.frontier.queueing import queue_chosen, requeue_failed, requeue_gone, rescreen
from topic_crawler.ingest import duplicates
from topic_crawler.ingest.learner import Learner, LearningTrigger
from topic_crawler.ingest.parser import Parser, ParserOptions
from topic_crawler.ingest.rereading import AT_ONCE, Rereader
from topic_crawler.ingest.training_set import SAMPLE
from topic_crawler.inputs.job import check_words
from topic_crawler.model.keywords import Query, Required
from topic_crawler.model.profile import Profile, Texts
from topic_crawler.model.spec import TopicSpec
from topic_crawler.model.strategies import STRATEGIES
from topic_crawler.reasons import Reason
from topic_crawler.scope import domain
from topic_crawler.store.crawl_state import StateTracker
from topic_crawler.store.pages import WITH_TEXT
from topic_crawler.store.records import Kind
from topic_crawler.store.setup import WORDS, Setup
from topic_crawler.store.store import Store


def open_tracker(store: Store) -> StateTracker:
    """For commands that look at a crawl or steer it. It first applies what was left unapplied."""
    tracker = StateTracker(store)
    state = tracker.latest()
    if state.snapshot and not state.is_judged and not (store.is_running() or store.db.is_read_only):
        relearn(store, tracker)
    return tracker


class Added(NamedTuple):
    """What became of some seeds."""

    queued: int
    unblocked: list[str]  # domains
    skipped: list[str]  # seeds on `blocked_domains`


def add_seeds(store: Store, seeds: list[str]) -> Added:
    """A seed lifts a `block` on its domain, but not the argument `blocked_domains`."""
    if any(urls.split_login(seed)[1] for seed in seeds):
        raise CrawlError(
            "A password is never saved, so it cannot be added: "
            "give that seed to `crawl`, beside one of the crawl's own."
        )
    with store.batch() as batch:
        setup = Setup.load(store)
        by_argument = replace(setup, blocked=()).scope()
        skipped = [seed for seed in seeds if by_argument.is_blocked(urls.host(seed))]
        seeds = [seed for seed in seeds if not by_argument.is_blocked(urls.host(seed))]
        hosts = set(map(urls.host, seeds))
        lifted = [name for name in setup.blocked if any(urls.within(h, name) for h in hosts)]
        blocked = tuple(name for name in setup.blocked if name not in lifted)
        whole = setup.whole.beside(seeds)
        is_wider = whole != setup.whole
        setup = replace(
            setup,
            whole=whole,
            named_hosts=setup.named_hosts | hosts,
            seed_origins=setup.seed_origins | set(map(urls.origin, seeds)),
            blocked=blocked,
        )
        setup.save(store)
        queued = queue_chosen(batch, seeds, Kind.SEED)
        if lifted:
            rescreen(store.queue, batch, setup, only=Reason.BLOCKED)
        if is_wider:
            rescreen(store.queue, batch, setup, only=Reason.OUT_OF_SCOPE)
        return Added(queued, lifted, skipped)


def unblock(store: Store, names: Iterable[str]) -> int:
    """Lifts blocks, also those of `blocked_domains`, and says how many URLs wait again."""
    domains = list(map(domain, names))
    with store.batch() as batch:
        setup = Setup.load(store)
        blocked = [*map(domain, setup.arguments.blocked_domains), *setup.blocked]
        if missing := [name for name in domains if name not in blocked]:
            raise CrawlError(
                f"There is no block on {missing[0]}: the blocks are {', '.join(blocked) or 'none'}."
            )
        kept = tuple(
            name for name in setup.arguments.blocked_domains if domain(name) not in domains
        )
        setup = replace(
            setup,
            arguments=replace(setup.arguments, blocked_domains=kept),
            blocked=tuple(name for name in setup.blocked if name not in domains),
        )
        setup.save(store)
        before = batch.counters.waiting
        rescreen(store.queue, batch, setup, only=Reason.BLOCKED)
        return batch.counters.waiting - before


def is_budget_spent(store: Store) -> bool:
    counters = store.metadata.counters()
    return 0 < Setup.load(store).arguments.max_pages <= counters.pages - counters.imported


def block(store: Store, names: Iterable[str]) -> int:
    """Blocks domains, and says how many waiting URLs that skipped."""
    domains = list(map(domain, names))
    with store.db.transaction():
        setup = Setup.load(store)
        replace(setup, blocked=tuple(dict.fromkeys([*setup.blocked, *domains]))).save(store)
        hosts = [h for h in store.hosts.all() if any(urls.within(h.name, name) for name in domains)]
        return sum(store.queue.skip_host(host.id, Reason.BLOCKED) for host in hosts)


def retry(store: Store) -> tuple[int, int]:
    """Says how many failed or gone URLs, and paused hosts will be tried again."""
    with store.batch() as batch:
        queued = requeue_failed(store, batch) + requeue_gone(store, batch)
        return queued, store.hosts.unpause(but=Reason.RATE_LIMITED)


def mark(store: Store, verdicts: Mapping[int, bool | None]) -> None:
    """Records the user's verdicts on pages, by number. `relearn` then applies them to the rest."""
    with store.batch() as batch:
        for number, verdict in verdicts.items():
            store.metadata.mark(number, verdict)
        batch.count(marks=1)


@dataclass(frozen=True)
class TopicEdit:
    """New words for a topic. Those that are None stay as they are."""

    keywords: Sequence[str] | None = None
    about: str | None = None
    not_about: str | None = None

    def applied_to(self, old: TopicSpec) -> TopicSpec:
        topic = replace(
            old,
            keywords=old.keywords if self.keywords is None else list(self.keywords),
            about=old.about if self.about is None else self.about.strip(),
            not_about=old.not_about if self.not_about is None else self.not_about.strip(),
        )
        check_words(topic)
        if old.names_a_subject and not topic.names_a_subject:
            raise CrawlError(
                "That would leave the topic empty: give keywords, or say what it is about."
            )
        return topic


def fits_no_page(store: Store, setup: Setup, topic: TopicSpec) -> bool:
    """Whether no stored page has any of the topic's words, or none has a required one."""
    segmenter, required = setup.segmenter(), Required(topic.keywords)
    query = Query.of(topic.terms(segmenter), segmenter)
    if not len(query) or not store.pages.last():
        return False
    for rows in store.pages.batches(WITH_TEXT):
        numbers = [row.number for row in rows]
        if required:
            texts = store.pages.texts(numbers)
            if any(required.is_met(row.title, texts[row.number]) for row in rows):
                return False
        else:
            stored = store.pages.features(numbers).values()
            if query.mentions(Texts([Profile.unpack(each.profile) for each in stored])).any():
                return False
    return True


def change_topic(store: Store, edit: TopicEdit, forgets_marks: bool = False) -> None:
    """`relearn` then applies it."""
    with store.batch() as batch:
        setup = Setup.load(store)
        topic = edit.applied_to(setup.topic)
        if topic != setup.topic:
            arguments = replace(setup.arguments, keywords=tuple(topic.keywords))
            before = {name: getattr(setup.topic, name) for name in WORDS} | setup.before_edit
            replace(setup, topic=topic, arguments=arguments, before_edit=before).save(store)
            note_new_topic(store, batch)
        if forgets_marks:
            store.metadata.forget_marks()
            batch.count(marks=1)


def relearn(
    store: Store, tracker: StateTracker, trigger: LearningTrigger = LearningTrigger.CORRECTION
) -> None:
    """Judges every stored page by the marks and the topic as they are now. Nothing is fetched.

    Only a run imports a user's own strategy, so it is left to the next run to score links by one.
    """
    arguments = tracker.latest().arguments
    scorer = LinkScorer(store.pages, arguments) if arguments.strategy in STRATEGIES else None
    learner, before = Learner(store, tracker, scorer), tracker.latest().snapshot
    learner.catch_up(trigger)
    state = tracker.latest()
    is_refitted = state.snapshot and state.snapshot.edition != (before and before.edition)
    if is_refitted and state.counters.imported and state.counters.pages > SAMPLE.recent:
        with store.batch() as batch:  # that pass has shown which pages to learn from
            batch.count(rewrites=1)
        learner.catch_up(LearningTrigger.CLOSE)


def reextract(store: Store, tracker: StateTracker, progress: Callable[[int], None]) -> None:
    """Reads every stored response again. Each step is a transaction, so it is safe to kill."""
    setup = tracker.latest().setup
    options = ParserOptions.of(setup)
    parser = Parser(
        replace(options, rules=replace(options.rules, documents=True), keeps_responses=False)
    )
    index = duplicates.DuplicateIndex(store.pages, setup.detector, setup.arguments.copies)
    rereader, last = Rereader(store, setup.arguments, index), store.pages.last()
    for first in range(1, last + 1, AT_ONCE):
        rereader.reread(parser, range(first, first + AT_ONCE))
        progress(min(first + AT_ONCE - 1, last))
    rereader.reread(parser)
    with store.batch() as batch:
        duplicates.recluster(store, batch, setup, setup.detector)
        duplicates.choose_canonical(store, batch, setup.arguments.keep, setup.arguments.copies)
        batch.count(given=1)  # so that the model is fitted again, here or by whoever comes next
    relearn(store, tracker, LearningTrigger.CLOSE)
