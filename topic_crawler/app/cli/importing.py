"""The import command."""

import shlex
import signal
import time
from argparse import Namespace
from contextlib import closing
from pathlib import Path

from topic_crawler.app.cli.options import stated
from topic_crawler.crawl.importing import Importer
from topic_crawler.crawl.parser_pool import MAX_PROCESSES, ParserPool, usable_cores
from topic_crawler.errors import CrawlError
from topic_crawler.ingest.sources import check_sources
from topic_crawler.inputs.job import read_job
from topic_crawler.reasons import Reason
from topic_crawler.store.pages import KEPT, LEFT_OUT_AS_LISTS
from topic_crawler.store.store import Store
from topic_crawler.terminal import ProgressLine, count, say

_NAMED = 50  # records; the summary counts the rest


class _Report:
    """Prints the progress, what is skipped, and the summary."""

    def __init__(self) -> None:
        self._line, self._started, self._told = ProgressLine(), time.monotonic(), 0

    def tell(self, remark: str) -> None:
        self._told += 1
        if self._told <= _NAMED:
            self._line.clear()
            say(remark)

    def progress(self, importer: Importer) -> None:
        pages, counters = importer.captures.pages, importer.tracker.latest().counters
        self._line.show(
            f"{pages:,} pages | {counters.relevant:,} on topic | "
            f"{pages / (time.monotonic() - self._started):.0f} pages/s | "
            f"{Path(importer.sources.current).name}"
        )

    def end(self, store: Store, importer: Importer) -> None:
        self._line.clear()
        captures, counters = importer.captures, store.metadata.counters()
        skipped = ", ".join(f"{n:,} {why}" for why, n in (+captures.skipped).most_common())
        if not counters.pages:
            raise CrawlError(
                f"The sources have no page{f' ({skipped})' * bool(skipped)}: give web archives, "
                "pages, documents, or JSON lines or Parquet with a field 'text'."
            )
        say(f"Read {count(captures.pages, 'page')} in {time.monotonic() - self._started:.0f} s.")
        if earlier := importer.sources.files_read_before:
            say(f"Passed over {count(earlier, 'file')} that an earlier run has read.")
        if skipped:
            say(f"Skipped: {skipped}.")
        if captures.dropped:
            say(f"Did not store {count(captures.dropped, 'page')} clearly off topic.")
        copies = sum(n for _, reason, n in store.queue.tally() if reason == Reason.DUPLICATE)
        on_topic = f"{counters.relevant:,} on topic, " * (not importer.keeps_all)
        say(
            f"The crawl has {count(counters.pages, 'page')}: {on_topic}"
            f"{count(copies, 'duplicate')}, {store.pages.count(KEPT):,} kept."
        )
        if not counters.relevant and not importer.keeps_all:
            say("No page fits the topic: try other words, with `topic-crawler topic`.")
        if lists := store.pages.count(LEFT_OUT_AS_LISTS):
            say(
                f"Left out as lists of other pages: {count(lists, 'page')}. "
                "To keep them, run again with --lists."
            )
        place = shlex.quote(store.db.location)
        say(
            f'Next:\n  topic-crawler search {place} "some words"\n'
            f"  topic-crawler export {place} > pages.jsonl"
        )
        if counters.waiting:
            flag = "--store" if store.db.shared else "--out"
            say(f"  topic-crawler crawl {flag} {place}  # goes on, on the live web")


def import_sources(options: Namespace) -> None:
    job, report = read_job(stated(options), say), _Report()
    if not (job.arguments.out or job.arguments.store):
        raise CrawlError("Name the crawl to import into, with --out or --store.")
    if Path(job.location).resolve() in (Path(source).resolve() for source in options.sources):
        raise CrawlError("A crawl cannot be its own source: give another --out.")
    job.is_import = True
    check_sources(options.sources)  # a mistyped one leaves no crawl behind
    earlier = signal.signal(signal.SIGTERM, signal.default_int_handler)
    pool = ParserPool(min(usable_cores(), MAX_PROCESSES), learns=False)
    try:
        with closing(pool), Store.open(job.location, create=True) as store:
            say(f"Importing into {store.db.location}")
            importer = Importer(
                store, job, options.sources, pool, options.drop_off_topic, report.tell
            )
            importer.run(lambda: report.progress(importer))
            report.end(store, importer)
    except KeyboardInterrupt:
        say("\nStopped. Run the same command to resume.")
        raise
    finally:
        signal.signal(signal.SIGTERM, earlier)
