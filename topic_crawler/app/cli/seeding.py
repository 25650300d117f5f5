"""The seeds command."""

import sys
from argparse import Namespace

from topic_crawler.app.cli.options import stated
from topic_crawler.errors import CrawlError
from topic_crawler.extraction.language.words import Segmenter
from topic_crawler.fetch import searxng
from topic_crawler.inputs.job import read_job
from topic_crawler.terminal import count, plain, say


def seeds(options: Namespace) -> None:
    """Those that seem off topic are commented out."""
    job = read_job(stated(options), say)
    if not job.arguments.search_engine or not job.topic.has_words:
        raise CrawlError("Give a --search-engine, and --keywords or --about.")
    segmenter = Segmenter(job.topic.dictionary)
    query = searxng.first_query(job.topic, segmenter)
    found = searxng.search(
        job.arguments.search_engine, query, job.arguments.delay, max(1, options.pages)
    )
    wanted = 0
    for candidate in searxng.judge(found, job.topic, segmenter):
        wanted += (is_wanted := candidate.relevance >= searxng.WORTH_FETCHING)
        remark = f"{candidate.relevance:.2f} {plain(candidate.title)}"
        line = f"{'' if is_wanted else '# '}{candidate.url}  # {remark}\n"
        sys.stdout.buffer.write(line.encode())
    say(f"{count(len(found), 'result')} for '{query}', of which {wanted:,} seem on topic.")
