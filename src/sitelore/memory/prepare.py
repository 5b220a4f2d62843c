"""Turns trajectories into entries for the store, on every core where there are many."""

import multiprocessing
import os
import signal
import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ProcessPoolExecutor
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Any, TypeVar

from sitelore.atlas.learn import learn
from sitelore.errors import InvalidInput
from sitelore.formats.files import find_screenshot
from sitelore.models.images import Screenshot, read_screenshot
from sitelore.sites import host_of
from sitelore.store.records import Entry, Labels, Run, digest_of, encode_body
from sitelore.trajectory import Trajectory

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT_PER_WORKER = 3


@dataclass(frozen=True)
class Arrival:
    """A trajectory on its way in. `folder` is where its screenshots are; None leaves them out."""

    trajectory: Trajectory
    folder: Path | None
    now: datetime
    digest: str


def digest(trajectory: Trajectory) -> str:
    return digest_of(trajectory.to_dict())


def prepare(arrival: Arrival) -> tuple[Entry, int]:
    """The entry, and how many of the screenshots that the run names could not be read."""
    trajectory = arrival.trajectory
    screenshots, unreadable = _screenshots(trajectory, arrival.folder)
    labels = labels_of(trajectory)
    run = Run(
        id=trajectory.id,
        digest=arrival.digest,
        time=trajectory.time or arrival.now,
        goal=trajectory.goal,
        states=len(trajectory.states),
        labels=labels,
        labels_as_added=labels,
        hosts=tuple(dict.fromkeys(host_of(state.url) for state in trajectory.states)),
        screenshots={state: screenshot.name for state, screenshot in screenshots.items()},
    )
    distinct = list({screenshot.name: screenshot for screenshot in screenshots.values()}.values())
    entry = Entry(run, encode_body(trajectory.to_dict()), learn(trajectory, screenshots), distinct)
    return entry, unreadable


def labels_of(trajectory: Trajectory) -> Labels:
    return Labels(trajectory.outcome, tuple(trajectory.tags), trajectory.site)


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


def _screenshots(trajectory: Trajectory, folder: Path | None) -> tuple[dict[int, Screenshot], int]:
    if folder is None:
        return {}, 0
    named = {i: state.screenshot for i, state in enumerate(trajectory.states) if state.screenshot}
    read = {name: _read(name, folder) for name in set(named.values())}
    found = {index: screenshot for index, name in named.items() if (screenshot := read[name])}
    return found, len(named) - len(found)


def _read(name: str | Path, folder: Path) -> Screenshot | None:
    path = find_screenshot(name, folder)
    try:
        return read_screenshot(path) if path else None
    except InvalidInput:
        return None
