"""Main text against labelled articles, beside trafilatura.

uv run --group benchmarks python -m benchmarks.extraction ARTICLES_FOLDER
"""

import gzip
import json
import re
import sys
import time
from collections import Counter
from pathlib import Path
from statistics import fmean

from topic_crawler.extract.html import parse


def shingles(text):
    words = re.findall(r"\w+", text)
    return Counter(tuple(words[i : i + 4]) for i in range(max(1, len(words) - 3)))


def precision_and_recall(found, truth):
    found, truth = shingles(found), shingles(truth)
    shared = (found & truth).total()
    return shared / found.total(), shared / truth.total()


def f1(precision, recall):
    return 2 * precision * recall / (precision + recall) if precision + recall else 0.0


def articles(folder):
    for name, row in json.loads((folder / "ground-truth.json").read_text("utf-8")).items():
        body = gzip.decompress((folder / "html" / f"{name}.html.gz").read_bytes())
        yield row["url"], body, row["articleBody"]


def main():
    import trafilatura

    pages = list(articles(Path(sys.argv[1])))
    extractors = {
        "topic-crawler": lambda url, body: parse(url, body).text,
        "trafilatura": lambda url, body: trafilatura.extract(body, include_comments=False) or "",
    }
    for name, extract in extractors.items():
        began = time.process_time()
        texts = [extract(url, body) for url, body, _ in pages]
        cost = (time.process_time() - began) / len(pages) * 1000
        scores = [precision_and_recall(t, page[2]) for t, page in zip(texts, pages, strict=True)]
        precision, recall = (fmean(column) for column in zip(*scores, strict=True))
        mean = fmean(f1(*score) for score in scores)
        print(
            f"{name:14} precision {precision:.3f} recall {recall:.3f} F1 {mean:.3f} {cost:.1f} ms"
        )


if __name__ == "__main__":
    main()
