"""The dedup command, for a crawl or for the user's own files."""

import sys
from argparse import Namespace
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator
from dataclasses import replace
from pathlib import Path

from topic_crawler import urls
from topic_crawler.app.cli.options import stated
from topic_crawler.arguments import Arguments
from topic_crawler.collection.export import json_line
from topic_crawler.dedup.detector import Detector, Document
from topic_crawler.dedup.finder import Clusters, choose, sketch_of
from topic_crawler.dedup.imatch import IMatch
from topic_crawler.dedup.keep import Copy, in_order
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.lexicon import Numberer
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.extraction.result import ExtractedPage
from topic_crawler.ingest import duplicates
from topic_crawler.inputs.files import Warn
from topic_crawler.inputs.texts import read_folder, read_records
from topic_crawler.store.pages import NO_DROP_REASON
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store, is_crawl
from topic_crawler.terminal import count, say, show

Cluster = tuple[list[str], list[str]]  # the copies that stay, and the others


def dedup(options: Namespace) -> None:
    total, clusters = (_in_crawl if is_crawl(options.source) else _in_files)(options)
    for keep, drop in clusters:
        if options.json:
            sys.stdout.buffer.write(json_line({"keep": keep, "duplicates": drop}))
        else:
            show(
                "".join(
                    [*(f"keep  {name}\n" for name in keep), *(f"copy  {name}\n" for name in drop)]
                )
            )
    sys.stdout.flush()
    copies = sum(len(drop) for _, drop in clusters)
    say(f"{count(total, 'text')}, {count(len(clusters), 'cluster')}, {count(copies, 'duplicate')}.")


def _detector(options: Namespace, documents: Callable[[], Iterable[Document]]) -> Detector:
    detector = choose(options.algorithm or ("imatch" if options.own_lexicon else "simhash"))
    if not options.own_lexicon:
        return detector
    if not isinstance(detector, IMatch):
        raise CrawlError("Only imatch has a lexicon: leave out --own-lexicon.")
    return detector.for_corpus(documents())


def _in_crawl(options: Namespace) -> tuple[int, list[Cluster]]:
    with Store.open(options.source) as store:
        if (
            (policy := stated(options, ("keep", "copies")))
            or options.algorithm
            or options.own_lexicon
        ):
            store.claim_alone()
            with store.batch() as batch:
                setup = Setup.load(store)
                if options.algorithm or options.own_lexicon:
                    detector = _detector(
                        options, lambda: (d for _, d in duplicates.documents(store, setup))
                    )
                    setup, policy["dedup"] = (
                        duplicates.recluster(store, batch, setup, detector),
                        options.algorithm or "imatch",
                    )
                setup = replace(setup, arguments=Arguments.read(setup.arguments.saved() | policy))
                setup.save(store)
                duplicates.choose_canonical(
                    store, batch, setup.arguments.keep, setup.arguments.copies
                )
        groups = [
            [*store.pages.by_number([best]).values(), *store.pages.copies(best)]
            for best in store.pages.clusters()
        ]
        found = [
            ([r.url for r in rows if not r.is_duplicate], [r.url for r in rows if r.is_duplicate])
            for rows in groups
        ]
        return store.pages.count(NO_DROP_REASON), found


def _in_files(options: Namespace) -> tuple[int, list[Cluster]]:
    policy, path = (
        Arguments.read(stated(options, ("keep", "copies"))),
        Path(options.source).expanduser(),
    )
    numberer = Numberer(Segmenter())

    def pages(warn: Warn) -> Iterator[ExtractedPage]:
        return (read_folder if path.is_dir() else read_records)(path, warn)

    detector = _detector(
        options, lambda: (Document(p.title, p.text, numberer) for p in pages(lambda _: None))
    )
    clusters, groups = Clusters(detector), defaultdict[int, list[Copy]](list)
    for number, page in enumerate(pages(say)):
        first = clusters.place(
            number, sketch_of(detector, Document(page.title, page.text, numberer, kind=page.kind))
        )
        groups[first].append(Copy(number, page.url, page.canonical, page.published, page.source))
    if not groups:
        raise CrawlError(f"There are no texts in {path}.")

    def site(copy: Copy) -> str:
        return urls.host(url) if (url := urls.resolve(copy.url)) else str(Path(copy.url).parent)

    strengths = Counter(site(group[0]) for group in groups.values() if len(group) == 1)
    found = []
    for group in (group for group in groups.values() if len(group) > 1):
        ranked = in_order(
            [replace(copy, site_strength=strengths[site(copy)]) for copy in group], policy.keep
        )
        names = [copy.url for copy in ranked]
        found.append((names[: policy.copies], names[policy.copies :]))
    return sum(map(len, groups.values())), found
