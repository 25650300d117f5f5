"""Work on every core, where there is enough of it to pay for starting the processes."""

import multiprocessing
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from typing import Any, TypeVar

from threadpoolctl import threadpool_limits

from topic_crawler.crawl.parser_pool import usable_cores

_T = TypeVar("_T")
_WORTH_PROCESSES = 600  # pages


def _on_one_core(work: Callable[..., _T], values: tuple[Any, ...]) -> _T:
    import sklearn.linear_model  # noqa: F401 - only libraries that are loaded can be limited

    with threadpool_limits(1):
        return work(*values)


def in_parallel(
    work: Callable[..., _T], arguments: Iterable[tuple[Any, ...]], pages: int
) -> Iterator[_T]:
    """The results in order. `pages` is how many all the work takes together.

    Arguments may be large, so only a few for each core are taken ahead.
    """
    if pages < _WORTH_PROCESSES or (cores := usable_cores()) == 1:
        yield from (_on_one_core(work, values) for values in arguments)
        return
    with ProcessPoolExecutor(cores, multiprocessing.get_context("spawn")) as pool:
        ahead: deque[Future[_T]] = deque()
        for values in arguments:
            ahead.append(pool.submit(_on_one_core, work, values))
            if len(ahead) > 3 * cores:
                yield ahead.popleft().result()
        yield from (future.result() for future in ahead)
