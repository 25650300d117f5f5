"""Stopping a run that has not yet begun, while Scrapy's own signal handlers cannot act."""

import signal
import threading
from collections.abc import Iterator
from contextlib import contextmanager
from typing import NoReturn

from topic_crawler.errors import Interrupted


def _stop(*_: object) -> NoReturn:
    raise Interrupted("Stopped before the crawl began: run the same command to start it.")


@contextmanager
def stoppable() -> Iterator[None]:
    """Within it, SIGINT and SIGTERM raise `Interrupted`, whatever is being waited for."""
    is_main = threading.current_thread() is threading.main_thread()
    stops = (signal.SIGINT, signal.SIGTERM) if is_main else ()
    before = {number: signal.signal(number, _stop) for number in stops}
    try:
        yield
    finally:
        for number, handler in before.items():
            signal.signal(number, handler)
