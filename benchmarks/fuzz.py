"""Feeds mutated real pages and awkward fragments to our parsers, and reports crashes and hangs.

    uv run python -m benchmarks.fuzz ARTICLES_FOLDER [SECONDS]

A hang is an input that takes over five seconds. The seed of a finding repeats it.
"""

import gzip
import random
import sys
import tempfile
import time
import traceback
from contextlib import suppress
from pathlib import Path

from benchmarks.extraction import articles
from topic_crawler import urls
from topic_crawler.arguments import Arguments
from topic_crawler.collection.query import parse_query
from topic_crawler.collection.snippets import snippet
from topic_crawler.collection.terms import Phrase
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.fetch.robots import Robots
from topic_crawler.ingest.parser import RawResponse
from topic_crawler.inputs.job import Job
from topic_crawler.inputs.labels import read_labels
from topic_crawler.inputs.seeds import read_urls
from topic_crawler.reasons import FetchError, Reason
from topic_crawler.store.setup import new_setup

_HANG = 5.0
_SMALL = [
    b"User-agent: *\nDisallow: /a*b$\nAllow: /%E3\nCrawl-delay: 1.5\nSitemap: /s.xml\n",
    b"<urlset><url><loc>http://a.test/1</loc><lastmod>2019-10-09</lastmod></url></urlset>",
    b"<rss><channel><item><title>One</title><link>/1</link></item></channel></rss>",
    '网址,标签\r\n"http://例子.test/a,b?q=中",1\r\nb.test;0\n'.encode("gbk"),
    '"太阳能 电池" -C++ site:a.test after:2019-10-09'.encode(),
    b"http://user@a.test:80/a/../%7e;jsessionid=1?b=2&a=%C5#top",
]
_PIECES = [
    *(
        piece.encode()
        for piece in """< > </ <!-- <div> <table> <a <pre> <svg> <frameset> & &#0; % %0
    " ' \\ / // ? # [ ] : * , ; | - . a 1 1e999 nan 中 𠮷 2019年13月40日 来源： href= http://
    <title> <h1> <time <meta charset=utf-16 http-equiv=refresh content= <base""".split()
    ),
    *(b" ", b"\n", b"\r", b"\0", b"\xff\xfe", b"\xef\xbb\xbf", b"\xed\xa0\x80", b"\x81"),
]


def mutated(chance, pages):
    body = bytearray(chance.choice(pages if chance.random() < 0.1 else _SMALL))
    for _ in range(chance.randrange(1, 12)):
        start = chance.randrange(len(body) + 1)
        piece = b"".join(chance.choices(_PIECES, k=chance.randrange(4))) or chance.randbytes(3)
        repeats = chance.choices((1, 30, 20_000), (200, 20, 1))[0]
        body[start : start + chance.choice((0, 0, 1, 9, 900))] = piece * repeats
    return gzip.compress(body)[: chance.randrange(400)] if chance.random() < 0.02 else bytes(body)


def parsers(scratch):
    parser, segmenter = new_setup(Job(Arguments(), set())).parser(), Segmenter()

    def file(body):
        scratch.write_bytes(body)
        return scratch

    def url(body):
        if found := urls.resolve(body.decode(errors="replace"), "http://a.test/", "gbk"):
            return urls.key(found), urls.series(found), urls.path_words(found)
        return None

    def response(body):
        (outcome,) = parser.read_all([RawResponse("http://a.test/", [], body)])
        if isinstance(outcome, FetchError) and outcome.reason == Reason.BROKEN:
            raise RuntimeError(outcome.detail)  # the reader caught a crash

    return {
        "response": response,
        "robots": lambda body: Robots("http://a.test/", body, "x").allows("http://a.test/aab"),
        "url": url,
        "seeds": lambda body: read_urls([str(file(body))], "seed", len),
        "labels": lambda body: read_labels(file(body), len),
        "query": lambda body: parse_query(body.decode(errors="replace"), segmenter),
        "snippet": lambda body: snippet(body.decode(errors="replace"), [Phrase("a"), Phrase("中")]),
    }


def main(folder, seconds=600):
    pages = [body for _, body, _ in articles(Path(folder)) if len(body) < 100_000]
    end, seed, findings = time.monotonic() + float(seconds), 0, 0
    with tempfile.TemporaryDirectory() as scratch:
        targets = parsers(Path(scratch, "input.txt"))
        while time.monotonic() < end:
            body, seed = mutated(random.Random(seed + 1), pages), seed + 1
            for name, parser in targets.items():
                began, fault = time.process_time(), ""
                try:
                    with suppress(FetchError, CrawlError):
                        parser(body)
                except Exception:
                    fault = traceback.format_exc(-1)[:400]
                if fault or time.process_time() - began > _HANG:
                    findings += 1
                    print(f"seed {seed}, {name}: {fault or 'hang'}", flush=True)
    print(f"{seed:,} inputs to each of {len(targets)} parsers: {findings} crashes or hangs")


if __name__ == "__main__":
    main(*sys.argv[1:])
