"""A process that reads responses for a crawl, so that the other cores are used.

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

from topic_crawler.frontier.reading import Fetched, Reader, Reading
from topic_crawler.reasons import Reason, Refusal
from topic_crawler.topic.dewey import dewey


def _read(reader: Reader, fetched: Fetched) -> Reading | Refusal:
    try:
        return reader.read(fetched)
    except Refusal as refusal:
        return refusal
    except Exception as error:  # no page may stop a crawl; the fetch log keeps the cause
        return Refusal(Reason.BROKEN, repr(error))


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    dewey()  # loads the models while the first page is still on its way
    reader = Reader(*pickle.load(source))
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        pickle.dump([_read(reader, fetched) for fetched in pickle.load(source)], sink, pickle.HIGHEST_PROTOCOL)
        sink.flush()


if __name__ == "__main__":
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        serve()
    os._exit(0)  # flushing a closed pipe on the way out would print an error
