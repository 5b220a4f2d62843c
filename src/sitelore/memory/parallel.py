"""Spreads work over processes."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from pathlib import Path
from typing import Any, TypeVar

from sitelore.errors import SiteloreError

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT_PER_WORKER = 3
_WORTH_WORKERS = 4_000_000  # bytes; below this, starting processes takes longer than the work
_MAX_WORKERS = 8


def workers_for(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(OSError):  # reading it will say why
            size += file.stat().st_size * (10 if file.suffix == ".gz" else 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS) if size >= _WORTH_WORKERS else 1


def in_parallel(work: Callable[[T], R], tasks: Iterable[T], workers: int) -> Iterator[R]:
    """Results in order, with only a few tasks in memory at a time."""
    if workers < 2:
        yield from map(work, tasks)
        return
    # Forking would copy the locks of SQLite's and tantivy's threads.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_serve_parent)
    try:
        pending: deque[Future[R]] = deque()
        for task in tasks:
            pending.append(pool.submit(work, task))
            while pending and (pending[0].done() or len(pending) > _IN_FLIGHT_PER_WORKER * workers):
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
    except BrokenExecutor:
        raise SiteloreError(
            "a worker process died, perhaps for lack of memory; run the command again to go on"
        ) from None
    finally:
        pool.shutdown(cancel_futures=True)


def _serve_parent() -> None:
    """A worker leaves Ctrl-C to its parent, and does not outlive it even after a kill."""
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    parent: Any = multiprocessing.parent_process()

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()
