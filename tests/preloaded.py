"""What the fork server of `forking.py` loads, and how its crawls start their first children."""

import gc
import os
import subprocess
import sys
from importlib import import_module
from types import SimpleNamespace

import psutil
from scrapy.cmdline import execute

from topic_crawler.crawl import child, processes
from topic_crawler.extraction.language.words import Segmenter

for _name in """topic_crawler.spiders.topic topic_crawler.crawl.scheduler
    topic_crawler.crawl.download topic_crawler.store.postgres scrapy.core.engine
    scrapy.extensions.feedexport scrapy.downloadermiddlewares.retry tldextract""".split():
    import_module(_name)
child.load(learns=True)
Segmenter().words("solar 光伏")
gc.freeze()


class _ForkedChild(subprocess.Popen):
    def _execute_child(self, args, *_):
        self.pid = os.fork()
        if self.pid:
            self._child_created = True
            for end in self._child_ends:
                os.close(end)
            return
        os.setsid()
        for number, end in enumerate(self._child_ends):
            os.dup2(end, number)
        os.closerange(3, 1024)
        sys.stdin, sys.stdout = os.fdopen(0), os.fdopen(1, "w")
        child.main(learns="learn" in args)

    def _get_handles(self, *streams):
        handles = super()._get_handles(*streams)
        self._child_ends = handles[0], handles[3]
        return handles


def _start_child(*words, **options):
    """A process with threads cannot be forked safely, so later children start afresh."""
    can_fork = psutil.Process().num_threads() == 1
    return (_ForkedChild if can_fork else subprocess.Popen)(*words, **options)


def run_scrapy(words):
    processes.subprocess = SimpleNamespace(Popen=_start_child, PIPE=subprocess.PIPE)
    sys.path[:0] = [os.getcwd(), *os.environ["PYTHONPATH"].split(os.pathsep)]  # noqa: PTH109
    execute(["scrapy", *map(str, words)])
