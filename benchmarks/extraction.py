"""The shipped extractor and trafilatura on the labelled sets, with their CPU time for a page.

    uv run --group benchmarks python -m benchmarks.extraction TEXTS_FOLDER ARTICLES_FOLDER

The shipped model was trained on these pages, so only its time counts here. `train_extractor`
measures it on sites that it has not seen.
"""

import sys
import time

from trafilatura import bare_extraction

from benchmarks.texts import read_all, scores, summary
from topic_crawler import extract
from topic_crawler.extraction.result import ExtractedPage


def trafilatura(body, url):
    found = bare_extraction(body, url=url, with_metadata=True, include_comments=False)
    if found is None:
        return ExtractedPage(url)
    return ExtractedPage(url, found.title or "", text=found.text or "", published=found.date)


def measure(extractor, page):
    began = time.process_time()
    found = extractor(page.body, page.url)
    return {"ms": 1000 * (time.process_time() - began)} | scores(page, found)


def main(texts, articles):
    pages = read_all(texts, articles)
    for name, extractor in (("topic-crawler", extract), ("trafilatura", trafilatura)):
        print(name, summary((page.source, measure(extractor, page)) for page in pages), sep="\n")


if __name__ == "__main__":
    main(*sys.argv[1:])
