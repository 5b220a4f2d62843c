"""The one way in: runs are prepared, in several processes if they are many, and put in batches."""

import hashlib
import logging
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path
from typing import Any, Self, TypeVar

from sitelore.atlas.learn import learn
from sitelore.errors import Conflict, InvalidInput, SiteloreError
from sitelore.filters import Filter
from sitelore.formats.sources import Problem, Source, find_screenshot, without_inline_screenshots
from sitelore.limits import check_nesting
from sitelore.models.images import Screenshot, read_screenshot
from sitelore.sites import host_of
from sitelore.store.backend import Backend
from sitelore.store.records import Entry, Labels, Run, Verdict, digest_of, encode_body, verdict_on
from sitelore.store.screenshots import is_name_of
from sitelore.trajectory import Trajectory

T = TypeVar("T")
R = TypeVar("R")

_IN_FLIGHT_PER_WORKER = 3
_WORTH_WORKERS = 4_000_000  # bytes; below this, starting processes takes longer than the work
_MAX_WORKERS = 8

log = logging.getLogger(__name__)

# A commit has a fixed cost, and a kill loses at most one batch.
_BATCH_SECONDS = 2.0
_BATCH_BYTES = 32_000_000


@dataclass(frozen=True)
class Arrival:
    """A trajectory on its way in, with the file or the content of each screenshot that it gives."""

    trajectory: Trajectory  # with no inline screenshots
    screenshots: dict[int, Path | bytes | None]  # by state; None for one that was not found
    now: datetime
    digest: str

    @classmethod
    def of(
        cls, trajectory: Trajectory, folder: Path | None, now: datetime, screenshots: bool = True
    ) -> Self:
        """With no `folder`, no path in the run is opened."""
        found = {
            index: find_screenshot(state.screenshot, folder)
            for index, state in enumerate(trajectory.states)
            if screenshots and state.screenshot
        }
        trajectory = without_inline_screenshots(trajectory)
        record = trajectory.to_dict()
        check_nesting(record)
        return cls(trajectory, found, now, digest_of(record))


def prepare(arrival: Arrival) -> tuple[Entry, int]:
    """The entry, and how many of the screenshots that the run names could not be read."""
    trajectory, given = arrival.trajectory, arrival.screenshots
    body = encode_body(trajectory.to_dict())  # first, since it refuses a run that is too large
    read = {source: _read(source) for source in set(given.values())}
    screenshots = {state: found for state, source in given.items() if (found := read[source])}
    run = _summary(arrival, {state: found.name for state, found in screenshots.items()})
    distinct = list({found.name: found for found in screenshots.values()}.values())
    return Entry(run, body, learn(trajectory, screenshots), distinct), len(given) - len(screenshots)


def is_stored(backend: Backend, arrival: Arrival) -> bool:
    """Knows a plain duplicate without parsing a page or decoding an image. False if in doubt."""
    with backend.read(Filter.of(arrival.trajectory.id)) as haystack:
        stored = next(haystack.runs(), None)
    if stored is None or verdict_on(_summary(arrival, {}), stored, False) is not Verdict.UNCHANGED:
        return False
    return all(
        source is None
        or (state in stored.screenshots and _holds(source, stored.screenshots[state]))
        for state, source in arrival.screenshots.items()
    )


def _summary(arrival: Arrival, screenshots: dict[int, str]) -> Run:
    trajectory = arrival.trajectory
    labels = Labels(trajectory.outcome, tuple(trajectory.tags), trajectory.site)
    return Run(
        id=trajectory.id,
        digest=arrival.digest,
        time=trajectory.time or arrival.now,
        goal=trajectory.goal,
        states=len(trajectory.states),
        labels=labels,
        labels_as_added=labels,
        hosts=tuple(dict.fromkeys(host_of(state.url) for state in trajectory.states)),
        screenshots=screenshots,
    )


def _holds(source: Path | bytes, name: str) -> bool:
    if isinstance(source, Path):
        return is_name_of(name, source)
    return hashlib.sha256(source).hexdigest().startswith(name.partition(".")[0])


def _read(source: Path | bytes | None) -> Screenshot | None:
    try:
        return read_screenshot(source) if source else None
    except InvalidInput:
        return None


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


@dataclass
class AddReport:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    unreadable_screenshots: int = 0


@dataclass(frozen=True)
class Added:
    """What became of one run: it was added, unchanged or replaced."""

    verdict: Verdict
    unreadable_screenshots: int = 0

    @property
    def is_new(self) -> bool:
        return self.verdict is not Verdict.UNCHANGED


def add_one(
    backend: Backend,
    trajectory: Trajectory,
    folder: Path | None,
    replace: bool,
    now: datetime | None = None,
) -> Added:
    """With no `folder`, no path in the run is opened. `now` is the time of a run that has none."""
    arrival = Arrival.of(trajectory, folder, now or datetime.now(UTC))
    if is_stored(backend, arrival):
        return Added(Verdict.UNCHANGED)
    entry, unreadable = prepare(arrival)
    (verdict,) = backend.put([entry], replace)
    if verdict is Verdict.REFUSED:
        raise Conflict(_refusal(trajectory.id))
    if unreadable and folder:
        message = "%s: %d of its screenshots could not be read; relative paths start from %s."
        log.warning(message, trajectory.id, unreadable, folder.absolute())
    return Added(verdict, unreadable)


def add_all(
    backend: Backend,
    sources: Iterable[Source | Problem],
    *,
    replace: bool,
    screenshots: bool,
    workers: int,
) -> AddReport:
    report = AddReport()
    now = datetime.now(UTC)  # one time for all: a file's order says nothing of when runs happened
    pending: set[str] = set()

    def arrivals() -> Iterator[tuple[str, Arrival]]:
        for source in sources:
            if isinstance(source, Problem):
                report.problems.append(source)
                continue
            trajectory = source.trajectory
            try:
                arrival = Arrival.of(trajectory, source.folder, now, screenshots)
            except InvalidInput as error:
                report.problems.append(Problem(source.place, str(error)))
                continue
            if trajectory.id not in pending and is_stored(backend, arrival):
                report.verdicts[Verdict.UNCHANGED] += 1
            else:
                pending.add(trajectory.id)
                yield source.place, arrival

    for batch in _batches(in_parallel(_prepare, arrivals(), workers), report):
        verdicts = backend.put([entry for _, entry in batch], replace)
        report.verdicts.update(verdicts)
        for (place, entry), verdict in zip(batch, verdicts, strict=True):
            if verdict is Verdict.REFUSED:
                report.problems.append(Problem(place, _refusal(entry.run.id)))
    return report


def _refusal(trajectory_id: str) -> str:
    return (
        f"the store holds other content under the id {trajectory_id}; "
        "give this one a new id, or overwrite that one with --replace (replace=True)"
    )


def _prepare(task: tuple[str, Arrival]) -> tuple[str, Entry, int] | Problem:
    place, arrival = task
    try:
        return place, *prepare(arrival)
    except InvalidInput as error:
        return Problem(place, str(error))


def _batches(
    results: Iterable[tuple[str, Entry, int] | Problem], report: AddReport
) -> Iterator[list[tuple[str, Entry]]]:
    batch: list[tuple[str, Entry]] = []
    size, started = 0, time.monotonic()
    for result in results:
        if isinstance(result, Problem):
            report.problems.append(result)
            continue
        place, entry, unreadable = result
        report.unreadable_screenshots += unreadable
        batch.append((place, entry))
        size += len(entry.body) + sum(2 * len(unit.data) for unit in entry.derived.units)
        size += sum(len(screenshot.content) for screenshot in entry.screenshots)
        if size > _BATCH_BYTES or time.monotonic() - started > _BATCH_SECONDS:
            yield batch
            batch, size, started = [], 0, time.monotonic()
    if batch:
        yield batch
