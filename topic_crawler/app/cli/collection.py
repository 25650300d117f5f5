"""The commands that give out a crawl's pages: search, serve and export."""

import gzip
import itertools
import os
import sys
from argparse import Namespace
from dataclasses import asdict
from functools import partial
from importlib.util import find_spec
from pathlib import Path
from typing import BinaryIO, cast

from topic_crawler.arguments import share
from topic_crawler.collection.chunks import Chunking
from topic_crawler.collection.export import WRITERS, Writer, chunks, json_line, markdown, warc
from topic_crawler.collection.filters import Filters, read_day
from topic_crawler.collection.markdown_files import Outcome, write_folder
from topic_crawler.collection.search import Hit, Search
from topic_crawler.collection.selection import Selection
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.files import some
from topic_crawler.inputs.times import read_date, read_time
from topic_crawler.outputs import replacing
from topic_crawler.store.store import Store
from topic_crawler.terminal import count, plain, say, show

_PROGRESS_STEP = 2000  # pages to index
_UNITS = {"seeds": "link", "documents": "link", "chunks": "passage"}
_ENDINGS = {
    ".zip": "markdown",
    ".csv": "csv",
    ".parquet": "parquet",
    ".warc": "warc",
    ".graphml": "graphml",
}

_FACTS_SHOWN = 6  # of a hit


def show_hits(hits: list[Hit], first: int = 1) -> None:
    bold, normal = (
        ("\x1b[1m", "\x1b[0m")
        if sys.stdout.isatty() and not os.environ.get("NO_COLOR")
        else ("[", "]")
    )
    for number, hit in enumerate(hits, first):
        copies = f"  (+{count(len(hit.duplicates), 'duplicate')})" if hit.duplicates else ""
        show(f"{number}. {hit.title or hit.url}\n   {hit.url}{copies}")
        if facts := list(hit.facts.items())[:_FACTS_SHOWN]:
            show(f"   {' · '.join(f'{label}: {str(value)[:60]}' for label, value in facts)}")
        edges = [0, *(edge for span in hit.highlights for edge in span), len(hit.snippet)]
        parts = [plain(hit.snippet[start:end]) for start, end in itertools.pairwise(edges)]
        print(
            "   "
            + "".join(
                f"{bold}{part}{normal}" if place % 2 else part for place, part in enumerate(parts)
            )
        )


def search(options: Namespace) -> None:
    filters = Filters(
        options.site,
        options.lang,
        "",
        read_day(options.after, is_end=False),
        read_day(options.before, is_end=True),
        options.all,
        options.kind,
    )
    with Store.open(options.crawl) as store:
        index = Search(store, open_tracker(store).latest().setup)
        if index.behind() > _PROGRESS_STEP:
            say("Bringing the index up to date...")
        index.catch_up()
        results = index.find(
            options.query,
            filters,
            options.limit,
            options.offset,
            sort=options.sort,
            as_typed=options.exact,
        )
        is_in_doubt = results.corrected or not results.total
        off_topic = is_in_doubt and index.off_topic_total(options.query, filters)
    if results.corrected:
        say(f"Searched for: {results.corrected}. Give --exact to search as typed.")
    if results.alternative:
        say(f"Or did you mean: {results.alternative}")
    if results.translations:
        pairs = (f"{word}: {', '.join(others)}" for word, others in results.translations.items())
        say(f"Also searched for {'; '.join(pairs)}.")
    if off_topic:
        say(f"Only off-topic pages match as typed, {off_topic:,} of them: give --all to see them.")
    if options.json:
        sys.stdout.buffer.writelines(json_line(asdict(hit)) for hit in results.hits)
        return
    show_hits(results.hits, options.offset + 1)
    sys.stdout.flush()
    remark = " have some of the words; none has all" if results.partial else ""
    say(f"{count(results.total, 'page')}{remark}." if results.total else "No page matches.")


def serve(options: Namespace) -> None:
    from topic_crawler.app.web.public import SiteTitle
    from topic_crawler.app.web.server import serve

    token = options.token or os.environ.get("TOPIC_CRAWLER_TOKEN", "")
    site_title = SiteTitle(options.title, options.description)
    serve(
        options.crawl,
        options.host,
        options.port,
        token,
        options.allow_host,
        options.allow_origin,
        site_title,
    )


def mcp(options: Namespace) -> None:
    if find_spec("mcp") is None:
        raise CrawlError("This command needs the 'mcp' extra: install it.")
    from topic_crawler.app.assistant import mcp_server

    mcp_server(options.crawl).run()


def _writer(kind: str, options: Namespace, ending: str) -> Writer:
    given = {"size": options.chunk_size, "overlap": options.chunk_overlap}
    sizes = {name: value for name, value in given.items() if value is not None}
    if kind == "chunks":
        return partial(chunks, chunking=Chunking(**sizes, links=not options.no_links))
    if sizes:
        raise CrawlError("The options for chunks need --format chunks.")
    if kind == "markdown":
        return partial(markdown, links=not options.no_links)
    if options.no_links:
        raise CrawlError("The option --no-links needs --format markdown or chunks.")
    return partial(warc, gzip=ending != ".warc") if kind == "warc" else WRITERS[kind]


def _say_outcome(outcome: Outcome, folder: Path) -> None:
    removed = f", and removed {outcome.removed:,} that left the collection" * bool(outcome.removed)
    say(f"Wrote {count(outcome.written, 'page')} to {folder}{removed}.")
    if names := outcome.left_alone:
        say(
            f"Left alone {count(len(names), 'file')} that this crawl did not write as they are "
            f"now: {some(names)}. Delete one to have it written again."
        )


def export(options: Namespace) -> None:
    try:
        least = None if options.min_relevance is None else share(options.min_relevance)
    except ValueError as error:
        raise CrawlError(f"The option --min-relevance must be {error}.") from error
    path = Path(options.output) if options.output and options.output != "-" else None
    kind = options.format or _ENDINGS.get(
        Path(str(path).lower().removesuffix(".gz")).suffix, "jsonl"
    )
    since = read_time(options.since) if options.since else 0.0
    # A good hub need not be on topic itself.
    everything = options.all or (kind == "seeds" and least is None)
    selection = Selection(
        everything,
        least,
        options.site,
        read_date(options.after),
        read_date(options.before),
        since,
        min_length=options.min_length,
    )
    ending = path.suffix.lower() if path else ""
    write = _writer(kind, options, ending)
    if path is None and kind in ("parquet", "warc") and sys.stdout.isatty():
        raise CrawlError(f"The {kind} format is binary: name a file with -o.")
    if path is None and kind == "markdown":
        raise CrawlError("The markdown format is a file for each page: name a folder with -o.")
    with Store.open(options.crawl) as store:
        open_tracker(store)
        if path is None:
            write(store, selection, sys.stdout.buffer)
            return
        if kind == "markdown" and ending != ".zip":
            _say_outcome(write_folder(store, selection, path, not options.no_links), path)
            return
        if ending == ".gz" and kind != "warc":  # which is compressed record by record
            with replacing(path) as file, gzip.GzipFile("", "wb", 6, file) as packed:
                written = write(store, selection, cast(BinaryIO, packed))
        else:
            with replacing(path) as file:
                written = write(store, selection, file)
    say(f"Wrote {count(written, _UNITS.get(kind, 'page'))} to {path}.")
