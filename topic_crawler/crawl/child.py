"""A process that parses, judges and learns for a crawl, so that the other cores are used.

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

from topic_crawler.extraction.language.detection import language
from topic_crawler.extraction.trained import shipped_model
from topic_crawler.ingest.child_work import BatchReader
from topic_crawler.model.dewey import dewey
from topic_crawler.store.crawl_state import CrawlState

MAX_MEMORY = 1_500_000_000  # bytes
_NICENESS = 10


def _cap_memory() -> None:
    """A file that would blow up then costs this process, and not the machine."""
    with suppress(ImportError, ValueError, OSError):  # Windows has no such limit
        import resource

        resource.setrlimit(resource.RLIMIT_DATA, (MAX_MEMORY, MAX_MEMORY))


def load(learns: bool) -> None:
    """All is loaded while the first page is still on its way."""
    dewey()
    shipped_model()
    language("The model loads at its first use.")
    if learns:
        import_module("sklearn.kernel_ridge")
        import_module("sklearn.naive_bayes")
        import_module("topic_crawler.ingest.learner")


def serve(learns: bool) -> None:
    """A job is a batch or a `TrainingSet`. A new state of the crawl may come before it."""
    for stop in (signal.SIGINT, signal.SIGTERM):  # systemd signals every process of a service
        signal.signal(stop, signal.SIG_IGN)
    logging.disable()
    gc.set_threshold(50_000)
    source = sys.stdin.buffer
    sink = os.fdopen(os.dup(sys.stdout.fileno()), "wb")  # buffered, whatever PYTHONUNBUFFERED says
    sys.stdout = sys.stderr
    _cap_memory()
    if sys.platform != "win32":  # on a busy machine the crawl's event loop goes first
        os.nice(_NICENESS)
    load(learns)
    reader = BatchReader(pickle.load(source))
    gc.freeze()
    while True:
        job = pickle.load(source)
        if isinstance(job, CrawlState):
            reader.state = job
            continue
        answer = reader(job) if isinstance(job, list) else job.learn()
        pickle.dump(answer, sink, pickle.HIGHEST_PROTOCOL)
        sink.flush()


def main(learns: bool) -> None:
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        serve(learns)
    os._exit(0)  # flushing a closed pipe on the way out would print an error


if __name__ == "__main__":
    main("learn" in sys.argv)
