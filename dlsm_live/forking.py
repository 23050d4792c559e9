"""Work in child processes, where threads would wait for each other or leave memory behind."""

import gc
import multiprocessing
import os
import signal
import threading
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures.process import BrokenProcessPool, ProcessPoolExecutor
from contextlib import suppress
from typing import Any

from dlsm_live.errors import DlsmError

_MOST_PROCESSES = 8
_CHUNK = 16
_work: Callable[[Any], Any]  # Set in each worker.


def in_processes[Item, Result](
    work: Callable[[Item], Result], items: Sequence[Item]
) -> Iterator[Result]:
    """Results in order. It forks, so the caller must have no other threads."""
    processes = min(os.process_cpu_count() or 1, _MOST_PROCESSES)
    if processes == 1:
        yield from map(work, items)
        return
    yield from map(work, items[:1])  # The workers inherit what this loads.
    pool = ProcessPoolExecutor(processes, multiprocessing.get_context("fork"), _prepare, (work,))
    try:
        yield from pool.map(_do, items[1:], chunksize=_CHUNK, buffersize=4 * processes)
    except BrokenProcessPool:
        raise DlsmError("a worker process was killed, perhaps for lack of memory") from None
    except BaseException:
        pool.kill_workers()
        raise
    pool.shutdown()


def try_apart(*tasks: Callable[[], object]) -> None:
    """Runs each in a child of its own, and waits. Whether they succeed is for the caller to see."""
    children = []
    with suppress(OSError):
        for task in tasks:
            child = multiprocessing.get_context("fork").Process(target=_try, args=(task,))
            child.start()
            children.append(child)
    for child in children:
        child.join()
        child.close()


def _try(task: Callable[[], object]) -> None:
    _obey_parent()
    gc.disable()  # It would only take time: the process ends with the task.
    with suppress(Exception):
        task()


def _prepare(work: Callable[[Any], Any]) -> None:
    global _work
    _work = work
    _obey_parent()


def _obey_parent() -> None:
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # Ctrl-C is the parent's to handle.
    threading.Thread(target=_end_with_parent, daemon=True).start()


def _end_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        os._exit(1)


def _do(item: Any) -> Any:
    return _work(item)
