"""The changes command."""

import sys
from argparse import Namespace
from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import nullcontext
from pathlib import Path

from topic_crawler.collection.changes import (
    CHANGED,
    GONE,
    NEW,
    UPDATED,
    Change,
    Cursor,
    Entry,
    atom_feed,
    changes_between,
)
from topic_crawler.collection.export import json_line
from topic_crawler.crawl.steering import open_tracker
from topic_crawler.errors import CrawlError
from topic_crawler.inputs.times import read_time
from topic_crawler.outputs import replacing
from topic_crawler.page import Page, timestamp
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store
from topic_crawler.terminal import plain, say

_ENDINGS = {".jsonl": "jsonl", ".json": "jsonl", ".atom": "atom", ".xml": "atom"}
_SUMMARY = 300  # characters
_Found = Iterable[tuple[Change, Page]]


def _details(change: Change) -> list[str]:
    if change.reason and change.reason != GONE:
        return [f"now {change.reason}"]
    facts = (f"{label}: {value['old']} -> {value['new']}" for label, value in change.facts.items())
    return [
        *facts,
        *(f"- {line}" for line in change.removed),
        *(f"+ {line}" for line in change.added),
    ]


def _text(found: _Found) -> Iterator[bytes]:
    for change, page in found:
        head = f"{change.what:8}{timestamp(change.at)[:10]}  {page.title}"
        lines = [head, *(f"        {line}" for line in (page.url, *_details(change)))]
        yield "".join(f"{plain(line)}\n" for line in lines).encode()


def _atom(found: _Found, setup: Setup) -> bytes:
    entries = []
    for change, page in found:
        opening = "Gone" if change.what == GONE else page.description or page.text[:_SUMMARY]
        entries.append(Entry(change, "\n".join(_details(change)) or opening))
    entries.sort(key=lambda entry: -entry.change.at)
    title = ", ".join(setup.topic.keywords) or setup.topic.about or "topic-crawler"
    return atom_feed(setup.name, title, entries, "What is new, changed and gone", {})


def _since(options: Namespace) -> float | Cursor:
    if options.cursor and (file := Path(options.cursor)).exists():
        if cursor := Cursor.read(file.read_text("utf-8-sig", errors="replace")):
            return cursor
        raise CrawlError(f"The file {file} holds no cursor: name a new file to start one.")
    return (Cursor.read(options.since) or read_time(options.since)) if options.since else 0.0


def changes(options: Namespace) -> None:
    since, counts = _since(options), Counter[str]()
    path = Path(options.output) if options.output and options.output != "-" else None
    kind = options.format or _ENDINGS.get(path.suffix.lower() if path else "", "text")

    def found(store: Store, until: Cursor) -> _Found:
        for batch in changes_between(store, since, until):
            told = [change for change in batch if change.what != UPDATED or kind == "jsonl"]
            counts.update(change.what for change in told)
            yield from zip(told, store.pages.publish([change.row for change in told]), strict=True)

    with Store.open(options.crawl) as store:
        setup, until = open_tracker(store).latest().setup, Cursor.now(store)
        with replacing(path) if path else nullcontext(sys.stdout.buffer) as file:
            if kind == "atom":
                file.write(_atom(found(store, until), setup))
            elif kind == "jsonl":
                file.writelines(
                    json_line(change.as_dict(page)) for change, page in found(store, until)
                )
            else:
                file.writelines(_text(found(store, until)))
            file.flush()
    if options.cursor:  # only now, so that a call that is cut short is made again
        with replacing(Path(options.cursor)) as file:
            file.write(f"{until}\n".encode())
    totals = ", ".join(f"{counts[what]:,} {what}" for what in (NEW, CHANGED, GONE))
    say(f"{totals}." if options.cursor else f"{totals}. To go on from here: --since {until}")
