"""Whether a page's title finds it first, and how long queries take in a large crawl.

    uv run python -m benchmarks.search titles WEBS_FOLDER
    uv run python -m benchmarks.search make CRAWL [PAGES]
    uv run python -m benchmarks.search speed CRAWL

`titles` crawls 2,000 pages of each web, and asks for every kept page whose title no other has.
`make` imports so many generated texts, half of them in Chinese, on 2,000 hosts.
`speed` asks as the web page does, with snippets and facets: for titles, for one to three words of a
page, and for phrases. Words are drawn from running text, so the commonest are asked for the most.
One English query in three has a letter missing. In a collection of both languages all but the
phrases are translated. Suggestions are for the start of each query.
"""

import json
import random
import subprocess
import sys
import tempfile
import time
from collections import Counter, defaultdict
from contextlib import closing
from functools import partial
from pathlib import Path
from statistics import fmean

import numpy as np

from benchmarks.webs import read_tasks
from topic_crawler import open_crawl
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.app.evaluate.webs import open_web
from topic_crawler.arguments import Arguments
from topic_crawler.collection.filters import USUAL_VALUES, Filters
from topic_crawler.collection.search import Search
from topic_crawler.inputs.job import Job
from topic_crawler.store.setup import Setup
from topic_crawler.store.store import Store

_PAGES, _QUERIES = 2000, 2000


def titles(folder):
    for name, task in {task.web: task for task in read_tasks(Path(folder, "tasks.toml"))}.items():
        web = open_web(str(next(Path(folder, name).glob("pages.warc.*"))))
        job = Job(Arguments(max_pages=_PAGES, threshold=0.0), set(), task.seeds)
        with closing(web), tempfile.TemporaryDirectory() as scratch:
            with Store.open(scratch, create=True) as store:
                for _ in Replay(web, job, store).results():
                    pass
            with open_crawl(scratch) as crawl:
                uses = Counter(page.title for page in crawl.pages(everything=True))
                firsts = [
                    [hit.url for hit in crawl.search(page.title, limit=1)] == [page.url]
                    for page in crawl.pages()
                    if uses[page.title] == 1 and page.title
                ]
        print(f"{name}: {fmean(firsts):.1%} of {len(firsts):,} titles find their page first")


def make(location, pages=110_000):
    from benchmarks import generated

    with tempfile.TemporaryDirectory() as scratch:
        with (records := Path(scratch, "texts.jsonl")).open("w") as file:
            for number in range(int(pages)):
                chance, subject = random.Random(number), number % generated.SUBJECTS
                write = partial(generated.language_of(number).text, chance, subject)
                text = {"url": generated.url(number), "title": write(6, 0.34)}
                print(json.dumps(text | {"text": write(400, 0.2)}), file=file)
        command = [sys.executable, "-m", "topic_crawler", "import", records, "--out", location]
        subprocess.run(command, check=True)


def query(chance, page, segmenter):
    words = [word for word in segmenter.pieces(page.text) if word.isalnum()]
    start, space = chance.randrange(len(words)), " " * page.text.isascii()
    phrase = f'"{space.join(words[start : start + 2])}"'
    return chance.choice(
        [page.title, phrase, *(" ".join(chance.sample(words, n)) for n in (1, 2, 3))]
    )


def speed(location):
    chance, everything = random.Random(0), Filters(off_topic_too=True)
    with Store.open(location) as store:
        search, began = Search(store, Setup.load(store)), time.perf_counter()
        search.catch_up()
        size = search.searcher().num_docs
        print(f"The index of {size:,} pages caught up in {time.perf_counter() - began:.0f} s.")
        rows = store.pages.by_number(chance.sample(range(1, size + 1), _QUERIES))
        times = defaultdict(list)
        for page in store.pages.publish(rows.values()):
            text = query(chance, page, search.segmenter)
            if text.isascii() and chance.random() < 1 / 3:
                slip = chance.randrange(len(text))
                text = text[:slip] + text[slip + 1 :]
            began = time.perf_counter()
            search.catch_up()
            found = search.find(text, everything, 10, facet_values=USUAL_VALUES)
            seconds, began = time.perf_counter() - began, time.perf_counter()
            search.interpreter.suggestions(text[: chance.randint(1, max(1, len(text)))])
            times["suggestions"].append(time.perf_counter() - began)
            kinds = {"all": True, "corrected": found.corrected, "translated": found.translations}
            for kind in filter(kinds.get, kinds):
                times[kind].append(seconds)
    for kind, seconds in times.items():
        median, high, highest = 1000 * np.percentile(seconds, (50, 95, 100))
        print(
            f"{kind}, {len(seconds)}: median {median:.1f} ms,",
            f"95th percentile {high:.1f} ms, slowest {highest:.0f} ms",
        )


if __name__ == "__main__":
    {"titles": titles, "make": make, "speed": speed}[sys.argv[1]](*sys.argv[2:])
