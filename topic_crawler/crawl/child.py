"""A process that parses responses and learns for a crawl, so that the other cores are used.

It takes pickles on standard input from its parent alone, and ends when that pipe closes, so a
killed crawl leaves nothing behind.
"""

import gc
import logging
import os
import pickle
import signal
import sys
from contextlib import suppress
from importlib import import_module

from topic_crawler.extraction.model import shipped_model
from topic_crawler.frontier.parser import Parser
from topic_crawler.topic.dewey import dewey

MOST_MEMORY = 1_500_000_000  # bytes


def _cap_memory() -> None:
    """A file that would blow up then costs this process, and not the machine."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MOST_MEMORY, MOST_MEMORY))


def serve(learns: bool) -> None:
    """A job is a list of responses, or a `TrainingSet`."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # systemd signals every process of a service
        signal.signal(stop, signal.SIG_IGN)
    logging.disable()
    gc.set_threshold(50_000)
    source = sys.stdin.buffer
    sink = os.fdopen(os.dup(sys.stdout.fileno()), "wb")  # buffered, whatever PYTHONUNBUFFERED says
    sys.stdout = sys.stderr
    _cap_memory()
    # All is loaded while the first page is still on its way.
    dewey()
    shipped_model()
    if learns:
        import_module("sklearn.naive_bayes")
        import_module("topic_crawler.learning.cycles")
    parser = Parser(pickle.load(source))
    gc.freeze()
    while True:
        job = pickle.load(source)
        answer = parser.parse_all(job) if isinstance(job, list) else job.learn()
        pickle.dump(answer, sink, pickle.HIGHEST_PROTOCOL)
        sink.flush()


if __name__ == "__main__":
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        serve("learn" in sys.argv)
    os._exit(0)  # flushing a closed pipe on the way out would print an error
