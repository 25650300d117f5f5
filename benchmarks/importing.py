"""Imports of whole labelled webs: their verdicts, their speed, and how they grow.

    python -m benchmarks.importing verdicts WEBS [NAMES] [import,bfs]
    python -m benchmarks.importing speed WEBS [NAMES]
    python -m benchmarks.importing growth WEBS [NAME] [OPTIONS...]
    python -m benchmarks.importing ray WEBS

NAMES are webs, with commas between.

`verdicts` takes each task of `home_tasks.toml` and `blog_tasks.toml` on those webs. It gives the F1
of the pages that are kept against the labels, for an import with the task's keywords, for a
breadth-first replay of all that the web's seeds lead to, and for `load_topic` on each article's
title and text. As in `evaluate`, a copy or an on-topic page with next to no text counts on
neither side. A crawl is held only to the pages that it reached.

`speed` splits a web into one WARC file for each core, since that is how datatrove shares out work.
It times `import` and datatrove's WarcReader with its Trafilatura block, each from start to exit.

`growth` imports one copy of a web, and then ten. Each copy has its own host names, and the words
of each of its paragraphs in an order of its own, so that it is no duplicate of another.

`ray` runs the manual's recipe on a Ray cluster of two workers, on loopback.
"""

import gzip
import os
import random
import subprocess
import sys
import tempfile
import time
from pathlib import Path
from statistics import fmean

import psutil

from benchmarks.webs import LabelledWeb, read_tasks
from tests.archives import response
from topic_crawler import urls
from topic_crawler.app.evaluate.replay import Replay
from topic_crawler.app.scoring import Topic
from topic_crawler.arguments import Arguments
from topic_crawler.crawl.parser_pool import usable_cores
from topic_crawler.ingest.sources import Sources
from topic_crawler.inputs.captures import Capture
from topic_crawler.inputs.job import Job
from topic_crawler.inputs.labels import read_labels, verdicts
from topic_crawler.model.spec import TopicSpec
from topic_crawler.reasons import Reason
from topic_crawler.store.pages import KEPT
from topic_crawler.store.store import Store

_NEXT_TO_NO_TEXT = 100  # characters


def warc_of(webs, name):
    return str(next(Path(webs, name).glob("pages.warc.*")))


def tasks_on(webs, name):
    files = (Path(webs, f"{kind}_tasks.toml") for kind in ("home", "blog"))
    return [task for file in files for task in read_tasks(file) if task.web == name]


def run_import(source, out, keywords, *options):
    """The seconds that it took, and the peak of its processes' memory in MB."""
    words = ["import", source, "--out", out, "--keywords", ",".join(keywords), *options]
    began, peak = time.monotonic(), 0
    process = psutil.Popen(
        [sys.executable, "-m", "topic_crawler", *map(str, words)], stderr=subprocess.DEVNULL
    )
    while process.poll() is None:
        try:
            family = [process, *process.children()]
            peak = max(peak, sum(each.memory_info().rss for each in family))
        except psutil.Error:
            continue
        time.sleep(0.2)
    assert process.returncode == 0
    return time.monotonic() - began, peak / 1e6


def candidates(store):
    """By key, the text of each page that could be kept, or that is on topic if it is a list."""
    found = {}
    for rows in store.pages.batches("is_duplicate = 0"):
        texts = store.pages.texts(row.number for row in rows)
        for row in (row for row in rows if row.drop_reason not in (Reason.NOINDEX, Reason.PART)):
            found[urls.key(row.url)] = f"{row.title}\n{texts[row.number]}"
    return found


def f1(kept, texts, on_topic):
    fair = {key for key in on_topic & texts.keys() if len(texts[key]) > _NEXT_TO_NO_TEXT}
    kept = kept - (on_topic - fair)
    return 2 * len(kept & fair) / (len(kept) + len(fair))


def kept_f1(store, on_topic):
    kept = {urls.key(row.url) for rows in store.pages.batches(KEPT) for row in rows}
    return f1(kept, candidates(store), on_topic)


def by_import(webs, task, on_topic):
    with tempfile.TemporaryDirectory() as out:
        run_import(warc_of(webs, task.web), out, task.keywords)
        with Store.open(out) as store:
            texts, topic = candidates(store), Topic(TopicSpec(task.keywords))
            scores = zip(texts, topic.score(texts.values()), strict=True)
            by_model = {key for key, relevance in scores if relevance >= topic.threshold}
            lists = store.pages.batches("drop_reason IS NOT NULL")
            by_model -= {urls.key(row.url) for rows in lists for row in rows}
            return {"import": kept_f1(store, on_topic), "model": f1(by_model, texts, on_topic)}


def by_crawl(webs, task, on_topic):
    arguments = Arguments(max_pages=0, strategy="bfs")
    seeds = sorted({seed for other in tasks_on(webs, task.web) for seed in other.seeds})
    job = Job(arguments, set(), seeds, TopicSpec(task.keywords))
    replay = Replay(LabelledWeb(webs, task.web), job)
    for _ in replay.results():
        pass
    return {"bfs": kept_f1(replay.store, on_topic)}


def compare_verdicts(webs, names="wiki,blogs,sina", ways="import,bfs"):
    for name in names.split(","):
        labels, rows = read_labels(Path(webs, name, "labels.tsv"), lambda _: None), []
        for task in tasks_on(webs, name):
            on_topic = {key for key, wanted in verdicts(labels, task.label).items() if wanted}
            rows.append({})
            for way, measure in (("import", by_import), ("bfs", by_crawl)):
                rows[-1] |= measure(webs, task, on_topic) if way in ways else {}
            print(f"{task.name:18}", *(f"{k} {v:.3f}" for k, v in rows[-1].items()), flush=True)
        means = (f"{way} {fmean(row[way] for row in rows):.3f}" for way in rows[0])
        print(f"mean on {name:10}", *means, flush=True)


def write_warcs(captures, folder, count=1):
    """In runs, as a crawler would have written them."""
    folder.mkdir()
    pages = 0
    for pages, capture in enumerate(captures, 1):
        with (folder / f"{pages // 50 % count}.warc.gz").open("ab") as file:
            head = "".join(f"{name}: {value}\r\n" for name, value in capture.headers)
            file.write(gzip.compress(response(capture.url, capture.body, headers=head), 1))
    return pages


def pages_of(webs, name):
    captures = Sources([warc_of(webs, name)])
    return (each for each in captures if isinstance(each, Capture) and each.status == 200)


def run_datatrove(folder, scratch):
    from datatrove.executor import LocalPipelineExecutor
    from datatrove.pipeline.extractors import Trafilatura
    from datatrove.pipeline.readers import WarcReader

    pipeline = [WarcReader(folder), Trafilatura()]
    LocalPipelineExecutor(pipeline, tasks=usable_cores(), logging_dir=f"{scratch}/logs").run()


def compare_speed(webs, names="sina,blogs"):
    for name in names.split(","):
        with tempfile.TemporaryDirectory() as scratch:
            folder = Path(scratch, "warcs")
            pages = write_warcs(pages_of(webs, name), folder, usable_cores())
            ours, _ = run_import(folder, Path(scratch, "out"), tasks_on(webs, name)[0].keywords)
            began = time.monotonic()
            command = [sys.executable, "-m", "benchmarks.importing", "datatrove", folder, scratch]
            subprocess.run(command, check=True, stderr=subprocess.DEVNULL)
            theirs = time.monotonic() - began
        print(
            f"{name}: {pages:,} pages; import {pages / ours:.0f} a second, "
            f"datatrove {pages / theirs:.0f}; ratio {theirs / ours:.2f}",
            flush=True,
        )


def disguised(capture, copy):
    """With the words of each run of text shuffled."""
    chance, parts = random.Random(f"{copy} {capture.url}"), []
    for tag, end, text in (part.partition(b">") for part in capture.body.split(b"<")):
        words = text.split(b" ")
        parts.append(tag + end + b" ".join(chance.sample(words, len(words))))
    body = b"<".join(parts)
    host = f"{copy}.test/"
    url = capture.url.replace(".test/", host, 1)
    return Capture(url, 0, capture.headers, body.replace(b".test/", host.encode()))


def growth(webs, name="wiki", *options):
    for size, copies in (("once", 1), ("ten times", 10)):
        captures = (disguised(each, n) for n in range(copies) for each in pages_of(webs, name))
        with tempfile.TemporaryDirectory() as scratch:
            pages = write_warcs(captures, folder := Path(scratch, "warcs"))
            keywords = tasks_on(webs, name)[0].keywords
            seconds, peak = run_import(folder, out := Path(scratch, "out"), keywords, *options)
            disk = sum(file.stat().st_size for file in out.iterdir()) / 1e6
        print(f"{size}: {pages:,} pages, {seconds:.0f} s, {peak:.0f} MB, {disk:.0f} MB on disk")


def on_ray(webs):
    import pyarrow.parquet
    import ray
    from datatrove.executor import RayPipelineExecutor
    from datatrove.pipeline.extractors import Trafilatura
    from datatrove.pipeline.readers import WarcReader
    from datatrove.pipeline.writers import ParquetWriter

    from topic_crawler.datatrove import TopicFilter

    os.environ |= {"RAY_USAGE_STATS_ENABLED": "0"}
    task = tasks_on(webs, "wiki")[0]
    with tempfile.TemporaryDirectory() as scratch:
        pages = write_warcs(pages_of(webs, "wiki"), folder := Path(scratch, "warcs"), 2)
        (model := Path(scratch, "model.json")).write_text(TopicSpec(task.keywords).to_json())
        writer = ParquetWriter(f"{scratch}/corpus")
        pipeline = [WarcReader(str(folder)), Trafilatura(), TopicFilter(model), writer]
        model.unlink()  # the workers are to do without it
        ray.init("local", num_cpus=2, include_dashboard=False, _node_ip_address="127.0.0.1")
        try:
            RayPipelineExecutor(pipeline, tasks=2, workers=2, logging_dir=f"{scratch}/logs").run()
        finally:
            ray.shutdown()
        files = list(Path(scratch, "corpus").iterdir())
        rows = [row for file in files for row in pyarrow.parquet.read_table(file).to_pylist()]
    labels = verdicts(read_labels(Path(webs, "wiki", "labels.tsv"), print), task.label)
    right = sum(labels.get(urls.key(row["metadata"]["url"]), False) for row in rows)
    print(f"{len(files)} workers kept {len(rows)} of {pages:,} pages; {right} are on topic.")


if __name__ == "__main__":
    commands = {
        "verdicts": compare_verdicts,
        "speed": compare_speed,
        "growth": growth,
        "ray": on_ray,
        "datatrove": run_datatrove,
    }
    commands[sys.argv[1]](*sys.argv[2:])
