"""CPU time to read a page by a known template, and by the page model alone.

    uv run python -m benchmarks.templates WEB.warc.gz HOST ...

Each host is crawled from its first 150 pages, and those are then read again both ways.
"""

import os
import sys
import time

os.environ.setdefault("OMP_NUM_THREADS", "1")

from topic_crawler import urls
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.arguments import Arguments
from topic_crawler.extraction.media import parse
from topic_crawler.extraction.reading import read_alone
from topic_crawler.extraction.site_reader import SiteReader
from topic_crawler.extraction.templates import templates_of
from topic_crawler.inputs.job import Job

_PAGES, _ROUNDS = 150, 3


def milliseconds(pages, new_reader):
    def once():
        began = time.process_time()
        for url, body in pages:
            parse(url, body, reader=new_reader())
        return time.process_time() - began

    return 1000 * min(once() for _ in range(_ROUNDS)) / len(pages)


def measure(web, host):
    addresses = sorted(
        (url for url in web.pages.values() if urls.host(url) == host), key=urls.number
    )
    seeds = addresses[:_PAGES]
    replay = Replay(web, Job(Arguments(max_pages=len(seeds)), set(), seeds))
    list(replay.results())
    (packed,) = replay.store.hosts.templates([urls.number(host)]).values()
    known = []
    for url in seeds:
        parse(url, body := web.reply(url).body, reader=(reader := SiteReader(templates_of(packed))))
        if reader.use.template and not reader.use.sample:
            known.append((url, body))
    alone = milliseconds(known, lambda: read_alone)
    by_template = milliseconds(known, lambda: SiteReader(templates_of(packed)))
    print(
        f"{host}: {len(known)} of {len(seeds)} pages on a known template, "
        f"{by_template:.1f} ms against {alone:.1f} ({by_template / alone:.0%})"
    )


def main(path, *hosts):
    web = open_web(path)
    for host in hosts:
        measure(web, host)


if __name__ == "__main__":
    main(*sys.argv[1:])
