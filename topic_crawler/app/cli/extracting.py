"""The extract command, for one file or URL, or for a whole crawl."""

import sys
from argparse import Namespace
from dataclasses import asdict, replace
from pathlib import Path
from typing import Any

from topic_crawler.arguments import Arguments
from topic_crawler.collection.export import json_line
from topic_crawler.collection.markdown_files import with_front_matter
from topic_crawler.collection.search import Search
from topic_crawler.crawl.steering import open_tracker, reextract
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.result import ExtractedPage, Rules
from topic_crawler.extraction.standalone import Extraction, read_body
from topic_crawler.fetch.direct import fetch_pages
from topic_crawler.inputs.files import read_bytes
from topic_crawler.inputs.job import Job, check_fields, check_selector
from topic_crawler.inputs.seeds import as_url, names_a_file
from topic_crawler.page import Details
from topic_crawler.reasons import FetchError
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store, is_crawl
from topic_crawler.terminal import count, say, show

_PROGRESS_STEP = 2000  # pages


def extract(options: Namespace) -> None:
    check_selector(options.selector)
    if is_crawl(options.source):
        _crawl(options)
        return
    found = Extraction.of(page := _page(options))
    own = Details.unpack(page.details).fields
    if options.format == "json":
        sys.stdout.buffer.write(json_line(asdict(found) | own))
    elif options.format == "text":
        sys.stdout.buffer.write(f"{found.text}\n".encode())
    else:
        facts = {name: getattr(found, name) for name in ("title", "kind", "published", "lang")}
        facts |= {
            name: said
            for name in ("author", "description", "facts", "attachments")
            if (said := getattr(found, name))
        }
        facts |= own
        sys.stdout.buffer.write(with_front_matter(facts, found.title, found.markdown))


def _fields(options: Namespace) -> tuple[tuple[str, str], ...]:
    fields = Arguments.read({"fields": options.fields}).fields
    check_fields(fields)
    return fields


def _page(options: Namespace) -> ExtractedPage:
    source, selector = options.source, options.selector or ""
    fields = _fields(options)
    if not names_a_file(source) and (url := as_url(source)):
        page = fetch_pages([url], Job(Arguments(selector=selector, fields=fields), set()))[url]
        if not isinstance(page, ExtractedPage):
            raise CrawlError(f"Cannot read {url}: {page}.")
        return page
    try:
        body = sys.stdin.buffer.read() if source == "-" else read_bytes(Path(source), "file")
        return read_body(body, options.url or "", Rules(selector, fields))
    except FetchError as error:
        raise CrawlError(f"Cannot read {source}: {error}.") from error


def _crawl(options: Namespace) -> None:
    with Store.open(options.source) as store:
        store.claim_alone()
        pages, stored = store.metadata.counters().pages, store.pages.count_responses()
        if not stored:
            raise CrawlError("This crawl kept no raw responses, so there is nothing to read again.")
        given: dict[str, Any] = {
            "selector": options.selector,
            "fields": None if options.fields is None else _fields(options),
        }
        if stated := {name: value for name, value in given.items() if value is not None}:
            with store.db.transaction():
                setup = Setup.load(store)
                replace(setup, arguments=replace(setup.arguments, **stated)).save(store)
        tracker, before = open_tracker(store), store.pages.kept_numbers()

        def progress(done: int) -> None:
            if done % _PROGRESS_STEP == 0:
                say(f"Read {done:,} of {pages:,} pages...")

        reextract(store, tracker, progress)
        Search(store, tracker.latest().setup).catch_up()
        now = store.pages.kept_numbers()
    lacking = f" The other {pages - stored:,} have no stored response." * (stored < pages)
    show(
        f"Read {count(stored, 'page')} again.{lacking} Kept pages: {len(before):,} before, "
        f"{len(now):,} now ({len(now - before):,} in, {len(before - now):,} out)."
    )
