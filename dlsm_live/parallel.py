"""Work on all cores, with results in order, so that they do not depend on the number of cores."""

import os
import threading
from collections import deque
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import CancelledError, Future, ThreadPoolExecutor

from threadpoolctl import threadpool_limits

Progress = Callable[[str, int, int], None]  # a stage, how much of it is done, and its total

_MOST_THREADS = 4  # more would only wait for the GIL
_worker = threading.local()


def quietly(stage: str, done: int, total: int) -> None:
    """The Progress that shows nothing."""


def checkpoint() -> None:
    """Ends a long task early if nobody waits for it any more, as after Ctrl-C."""
    if hasattr(_worker, "abandoned") and _worker.abandoned.is_set():
        raise CancelledError


def in_parallel[Item, Result](
    work: Callable[[Item], Result],
    items: Sequence[Item],
    stage: str = "",
    progress: Progress = quietly,
) -> Iterator[Result]:
    threads, abandoned = min(os.process_cpu_count() or 1, _MOST_THREADS), threading.Event()
    pool = ThreadPoolExecutor(threads, initializer=lambda: setattr(_worker, "abandoned", abandoned))
    waiting: deque[Future[Result]] = deque()
    try:
        with threadpool_limits(1):
            for done in range(len(items)):
                progress(stage, done, len(items))
                ahead = items[done + len(waiting) : done + 4 * threads]
                waiting.extend(pool.submit(work, item) for item in ahead)
                yield waiting.popleft().result()
            progress(stage, len(items), len(items))
    finally:
        abandoned.set()
        pool.shutdown(cancel_futures=True)
