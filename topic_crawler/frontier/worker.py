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

from topic_crawler.frontier.reading import Reader, Reading
from topic_crawler.reasons import Reason, Refusal


def serve() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    logging.disable()
    source, sink = sys.stdin.buffer, sys.stdout.buffer
    sys.stdout = sys.stderr
    reader = Reader(*pickle.load(source))
    gc.freeze()
    gc.set_threshold(50_000)
    while True:
        fetched = pickle.load(source)
        outcome: Reading | Refusal
        try:
            outcome = reader.read(fetched)
        except Refusal as refusal:
            outcome = refusal
        except Exception as error:  # no page may stop a crawl; the fetch log keeps the cause
            outcome = Refusal(Reason.BROKEN, repr(error))
        pickle.dump(outcome, sink, pickle.HIGHEST_PROTOCOL)
        sink.flush()


if __name__ == "__main__":
    with suppress(EOFError, OSError, pickle.UnpicklingError):
        serve()
    os._exit(0)  # flushing a closed pipe on the way out would print an error
