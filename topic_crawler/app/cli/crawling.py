"""The commands that run the spider: crawl, refresh and demo."""

import os
import shlex
import subprocess
import sys
from argparse import Namespace
from collections.abc import Mapping, Sequence
from pathlib import Path

from topic_crawler.app.cli.options import stated
from topic_crawler.crawl.commands.crawl import run_scrapy
from topic_crawler.terminal import say, show, table


def _run(arguments: Mapping[str, object], options: Namespace, feeds: Sequence[str] = ()) -> None:
    sys.path.append(str(Path.cwd()))  # as `scrapy crawl` does, for a strategy of the user's own
    words = [word for name, value in arguments.items() for word in ("-a", f"{name}={value}")]
    run_scrapy(
        [*words, *(word for setting in options.settings for word in ("-s", setting)), *feeds]
    )


def crawl(options: Namespace) -> None:
    feeds = [
        word
        for flag, file in (("-O", options.overwrite), ("-o", options.append))
        if file
        for word in (flag, file)
    ]
    _run(stated(options), options, feeds)


def refresh(options: Namespace) -> None:
    from topic_crawler.store.store import Store, is_url

    with Store.open(options.crawl) as store:
        if options.all:
            store.db.claim()
            with store.db.transaction():
                store.queue.make_all_due()
    place = {"store" if is_url(options.crawl) else "out": options.crawl}
    _run(stated(options) | place | {"refresh": str(options.new_pages)}, options)


def demo(options: Namespace) -> None:
    from topic_crawler.app.api import open_crawl
    from topic_crawler.app.cli.collection import show_hits
    from topic_crawler.app.demo import KEYWORDS, SEEDS, demo_proxy

    say("Crawling a small invented web for pages on solar power, in English and Chinese.")
    with demo_proxy() as proxy:
        environment = {
            name: value for name, value in os.environ.items() if not name.lower().endswith("_proxy")
        }
        arguments = {
            "seeds": ",".join(SEEDS),
            "keywords": ",".join(KEYWORDS),
            "out": options.out,
            "delay": 0,
            "trap-budget": 5,
        }
        words = [f"--{name}={value}" for name, value in arguments.items()]
        command = [sys.executable, "-m", "topic_crawler", "crawl", *words]
        if code := subprocess.run(command, env=environment | {"http_proxy": proxy}).returncode:
            sys.exit(code)

    with open_crawl(options.out) as crawled:
        pages = list(crawled.pages(everything=True))
        show("\nWhat it found, in the order fetched:")
        verdicts = (
            f"copy of {p.duplicate_of}" if p.duplicate_of else "kept" if p.relevant else "off topic"
            for p in pages
        )
        rows = [
            (f"{p.relevance:.2f}", p.title, verdict)
            for p, verdict in zip(pages, verdicts, strict=True)
        ]
        last = max(place for place, page in enumerate(pages) if page.relevant)
        show(
            table(
                ("relevance", "title", "verdict"),
                [row for row in rows[: last + 1] if row[2] != "off topic"],
            )
        )
        show(f"It left out {sum(not page.relevant for page in pages)} off-topic pages.")
        place = shlex.quote(options.out)
        for query in ("battery", "太陽能 儲能"):
            show(f"\n$ topic-crawler search {place} {shlex.quote(query)} --limit 2")
            show_hits(crawled.search(query, limit=2))
    show(f"\nTo search, watch and review it in a browser: topic-crawler serve {place}")
