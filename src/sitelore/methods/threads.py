"""Does paid tasks on threads, and says how far it has come."""

import logging
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from typing import TypeVar

from sitelore.methods.method import Progress, unwatched

log = logging.getLogger(__name__)

T = TypeVar("T")


def do_each(
    work: Callable[[T], None], tasks: Sequence[T], threads: int, progress: Progress = unwatched
) -> None:
    """Calls that are under way are paid for, so they finish even after an error or Ctrl-C."""
    if threads == 1:
        for done, task in enumerate(tasks, 1):
            work(task)
            progress(1, len(tasks) - done)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(1, len(tasks) - done)
    except KeyboardInterrupt:
        log.warning("Stopping once the calls under way have been saved.")
        raise
    finally:
        pool.shutdown(cancel_futures=True)
