"""Bringing a whole crawl up to today's extractor."""

from collections.abc import Callable
from dataclasses import replace

from topic_crawler.frontier import duplicates
from topic_crawler.frontier.context import Context
from topic_crawler.frontier.parser import Parser
from topic_crawler.frontier.rereading import AT_ONCE, Rereader
from topic_crawler.learning.cycles import Learner, Occasion


def reextract(context: Context, progress: Callable[[int], None]) -> None:
    """Reads every stored response again. Each step is a transaction, so it is safe to kill."""
    store, setup = context.store, context.setup
    options = setup.parser_options()
    parser = Parser(
        replace(options, rules=replace(options.rules, documents=True), keeps_responses=False)
    )
    index = duplicates.DuplicateIndex(store.pages, setup.detector, setup.arguments.copies)
    index.catch_up()
    rereader, last = Rereader(context, index), store.pages.last()
    for first in range(1, last + 1, AT_ONCE):
        rereader.reread(parser, range(first, first + AT_ONCE))
        progress(min(first + AT_ONCE - 1, last))
    rereader.reread(parser)
    with store.batch() as batch:
        duplicates.recluster(store, batch, setup, setup.detector)
        duplicates.choose_canonical(store, batch, setup.arguments.keep, setup.arguments.copies)
        batch.count("given")  # so that the model is fitted again, here or by whoever comes next
    Learner(context).catch_up(Occasion.CLOSE)
