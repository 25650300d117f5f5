"""A real crawl of all that is reachable in one web, checked against a plain walk of its links.

    uv run python -m benchmarks.whole_web WEBS_FOLDER NAME

The walk has no trap or soft-404 rule. A page has content of its own if it has 100 bytes of main
text that no other page has to the letter. A GBK page is garbled if its stored title and text hold
a Chinese character, or a replacement character, that its bytes read as GB18030 do not.
"""

import sys
import tempfile
import threading
from collections import Counter
from html import unescape
from pathlib import Path

from benchmarks.webs import read_tasks
from tests.running import Crawler
from tests.sites import Reply, Site
from topic_crawler import urls
from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.extraction.media import parse
from topic_crawler.reasons import Reason
from topic_crawler.store.store import Store

_SENT = ("content-type", "location")


def walk(web, seeds):
    """From each reachable page's key to its main text."""
    texts, waiting = {}, list(map(urls.key, seeds))
    while waiting:
        if (key := waiting.pop()) in web.pages and key not in texts:
            reply = web.reply(web.pages[key])
            page = parse(
                web.pages[key], reply.body, {k.lower(): v for k, v in reply.text_headers()}
            )
            texts[key] = page.text
            waiting += [urls.key(link.url) for link in page.links]
    return texts


def as_gbk(body):
    """The characters of a page, if it is in GBK and not UTF-8."""
    head = body[:2048].lower()
    if body.decode(errors="replace").count("\ufffd") < 20 or not (b"gbk" in head or b"gb2" in head):
        return None
    return set(unescape(body.decode("gb18030", "replace")))


def crawl(web, seeds, folder):
    turn = threading.Lock()

    def answer(handler):
        with turn:
            response = web.reply(handler.url)
        headers = {name.title(): v for name, v in response.text_headers() if name.lower() in _SENT}
        return Reply(response.body, response.status, headers)

    with Site() as site:
        site.otherwise, crawler = answer, Crawler(site, folder)
        process = crawler.start(seeds=",".join(seeds), max_pages=0, raw="none")
        said = process.communicate(timeout=3600)[1]
    print(said, f"Exit status {process.returncode}, {said.count('Traceback')} tracebacks.")
    return crawler


def main(folder, name):
    seeds = [
        seed
        for task in read_tasks(Path(folder, "tasks.toml"))
        if task.web == name
        for seed in task.seeds
    ]
    web = open_web(str(next(Path(folder, name).glob("pages.warc.*"))))
    with tempfile.TemporaryDirectory() as scratch:
        crawler = crawl(web, seeds, Path(scratch))
        pages = {urls.key(url): page for url, page in crawler.pages().items()}
        texts = walk(web, seeds)
        copies = Counter(texts.values())
        distinct = [
            key for key, text in texts.items() if copies[text] == 1 and len(text.encode()) >= 100
        ]
        with Store.open(crawler.location) as store:
            lost = (store.queue.get(urls.number(key)) for key in distinct if key not in pages)
            causes = Counter(entry.reason if entry else "never met" for entry in lost)
    by_rules = sum(causes[cause] for cause in (Reason.TRAP, Reason.SOFT_404, "never met"))
    print(f"{len(texts):,} pages are reachable, and {len(distinct):,} have content of their own.")
    print(
        f"Not stored: {dict(causes)}. "
        f"Lost to the two rules, at most: {by_rules / len(distinct):.2%}."
    )
    garbled = [
        any(c >= "\u3400" and c not in right for c in page.title + page.text)
        for page in pages.values()
        if (right := as_gbk(web.reply(page.url).body))
    ]
    print(f"{sum(garbled)} of {len(garbled):,} GBK pages are garbled.")


if __name__ == "__main__":
    main(*sys.argv[1:])
