"""Bringing a whole crawl up to today's extractor."""

from collections.abc import Callable
from dataclasses import replace

from topic_crawler.admin.steering import relearn
from topic_crawler.ingest import duplicates
from topic_crawler.ingest.rereading import AT_ONCE, Rereader
from topic_crawler.learning.cycles import Occasion
from topic_crawler.parsing.parser import Parser, ParserOptions
from topic_crawler.state.current import StateTracker
from topic_crawler.store.store import Store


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
    relearn(store, tracker, Occasion.CLOSE)
