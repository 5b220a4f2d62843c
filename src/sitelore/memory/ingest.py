"""The one way in: runs are prepared, in several processes if they are many, and put in batches."""

import gc
import multiprocessing
import os
import signal
import threading
import time
from collections import Counter, deque
from collections.abc import Callable, Iterable, Iterator, Mapping
from concurrent.futures import BrokenExecutor, Future, ProcessPoolExecutor
from contextlib import suppress
from dataclasses import dataclass, field
from datetime import UTC, datetime
from functools import partial
from pathlib import Path
from typing import Any, Self, TypeVar

from sitelore.atlas.learn import learn
from sitelore.errors import Damaged, InvalidInput, SiteloreError
from sitelore.filters import Filter
from sitelore.formats.sources import Problem, Source, find_screenshot, without_inline_screenshots
from sitelore.limits import check_lines, check_nesting
from sitelore.models.images import Screenshot, read_screenshot
from sitelore.sites import host_of
from sitelore.store.backend import Backend
from sitelore.store.records import (
    Derived,
    Entry,
    Labels,
    Run,
    Verdict,
    decode_body,
    digest_of,
    encode_body,
    verdict_on,
)
from sitelore.store.screenshots import is_name_of
from sitelore.trajectory import Trajectory

T = TypeVar("T")

_IN_FLIGHT_PER_WORKER = 3
_WORTH_WORKERS = 4_000_000  # bytes; below this, starting processes takes longer than the work
_PAGE_BYTES = 10_000  # a low guess, where only the number of pages is known
_MAX_WORKERS = 8
_OBJECTS_PER_COLLECTION = 100_000  # pages are large trees with no cycles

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
        for index, state in enumerate(trajectory.states):
            try:
                check_lines(state.text)
            except InvalidInput as error:
                raise InvalidInput(f"state {index}: {error}") from None
        found = {
            index: find_screenshot(state.screenshot, folder)
            for index, state in enumerate(trajectory.states)
            if screenshots and state.screenshot
        }
        trajectory = without_inline_screenshots(trajectory)
        record = trajectory.to_dict()
        check_nesting(record)
        return cls(trajectory, found, now, digest_of(record))


@dataclass(frozen=True)
class Parcel:
    """A run as a store holds it, but for its atlas. It keeps its summary on the way to another."""

    run: Run
    body: bytes
    screenshots: dict[int, Path]  # by state; only those that are intact

    @classmethod
    def of(cls, backend: Backend, trajectory_id: str) -> Self | None:
        with backend.read(Filter.of([trajectory_id])) as haystack:
            for run in haystack.runs():
                paths = {state: haystack.screenshot(run.id, state) for state in run.screenshots}
                intact = {n: p for n, p in paths.items() if p and is_name_of(run.screenshots[n], p)}
                return cls(run, haystack.body(run.id) or b"", intact)
        return None

    def opened(self) -> Trajectory:
        """Raises Damaged unless the run is as it was added."""
        trajectory = decode_body(self.run.id, self.body)
        if digest_of(trajectory.to_dict()) != self.run.digest:
            raise Damaged(
                f"trajectory {self.run.id} differs from its hash; forget it and add it again"
            )
        return trajectory

    def fault(self) -> str | None:
        try:
            self.opened()
        except Damaged as error:
            return str(error)
        return None


def prepare(arrival: Arrival | Parcel) -> tuple[Entry, int]:
    """The entry, and how many of the screenshots that the run names could not be read."""
    if isinstance(arrival, Parcel):
        trajectory, body = arrival.opened(), arrival.body
    else:  # first, since it refuses a run that is too large
        trajectory, body = arrival.trajectory, encode_body(arrival.trajectory.to_dict())
    screenshots = read_screenshots(arrival.screenshots, isinstance(arrival, Parcel))
    names = {state: found.name for state, found in screenshots.items()}
    run = arrival.run if isinstance(arrival, Parcel) else _summary(arrival, names)
    distinct = list({found.name: found for found in screenshots.values()}.values())
    unreadable = len(arrival.screenshots) - len(screenshots)
    return Entry(run, body, learn(trajectory, screenshots), distinct), unreadable


def read_screenshots(
    given: Mapping[int, Path | bytes | None], are_stored: bool
) -> dict[int, Screenshot]:
    """By state, without those that cannot be read."""
    read = {}
    for source in filter(None, set(given.values())):
        with suppress(InvalidInput):
            read[source] = read_screenshot(source, are_stored)
    return {state: read[source] for state, source in given.items() if source in read}


def _is_stored(backend: Backend, trajectory_id: str, arrival: Arrival | Parcel) -> bool:
    """Knows a plain duplicate without parsing a page or decoding an image. False if in doubt."""
    with backend.read(Filter.of([trajectory_id])) as haystack:
        stored = next(haystack.runs(), None)
    if isinstance(arrival, Parcel):
        return stored == arrival.run
    if stored is None or verdict_on(_summary(arrival, {}), stored, False) is not Verdict.UNCHANGED:
        return False
    return all(
        source is None
        or (state in stored.screenshots and is_name_of(stored.screenshots[state], source))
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


def workers_for(files: Iterable[Path]) -> int:
    size = 0
    for file in files:
        with suppress(OSError):  # reading it will say why
            size += file.stat().st_size * (10 if file.suffix == ".gz" else 1)
    return _workers(size)


def workers_for_runs(runs: Iterable[Run]) -> int:
    return _workers(_PAGE_BYTES * sum(run.states for run in runs))


def _workers(size: int) -> int:
    return usable_cores() if size >= _WORTH_WORKERS else 1


def usable_cores() -> int:
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS)


def in_parallel(tasks: Iterable[partial[T] | T], workers: int) -> Iterator[T]:
    """Results in order, with only a few tasks in memory. What is no task is its own result."""
    if workers < 2:
        yield from (task() if isinstance(task, partial) else task for task in tasks)
        return
    # Forking would copy the locks of SQLite's and tantivy's threads.
    context = multiprocessing.get_context("spawn")
    pool = ProcessPoolExecutor(workers, context, initializer=_serve_parent)
    try:
        pending: deque[Future[T]] = deque()
        for task in tasks:
            if isinstance(task, partial):
                pending.append(pool.submit(task))
            else:
                pending.append(Future())
                pending[-1].set_result(task)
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
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    parent: Any = multiprocessing.parent_process()

    def follow() -> None:
        parent.join()
        os._exit(1)

    threading.Thread(target=follow, daemon=True).start()


@dataclass(frozen=True)
class Added:
    """What became of one run: it was added, unchanged or replaced."""

    verdict: Verdict
    unreadable_screenshots: int = 0

    @property
    def is_new(self) -> bool:
        return self.verdict is not Verdict.UNCHANGED


class Clash(Problem):
    """The store holds other content under the run's id."""


@dataclass
class AddReport:
    verdicts: Counter[Verdict] = field(default_factory=Counter)
    problems: list[Problem] = field(default_factory=list)
    unreadable_screenshots: int = 0

    @classmethod
    def of(cls, outcomes: Iterable[Added | Problem]) -> Self:
        report = cls()
        for outcome in outcomes:
            if isinstance(outcome, Problem):
                report.problems.append(outcome)
            else:
                report.verdicts[outcome.verdict] += 1
                report.unreadable_screenshots += outcome.unreadable_screenshots
        return report


@dataclass(frozen=True)
class _Ready:
    place: str
    entry: Entry
    unreadable_screenshots: int

    def outcome(self, verdict: Verdict) -> Added | Problem:
        if verdict is not Verdict.REFUSED:
            return Added(verdict, self.unreadable_screenshots)
        return Clash(
            self.place,
            f"the store holds other content under the id {self.entry.run.id}; "
            "give this one a new id, or overwrite that one with --replace (replace=True)",
        )


_Prepared = _Ready | Added | Problem


def ingest(
    backend: Backend,
    sources: Iterable[Source | Parcel | Problem],
    *,
    replace: bool = False,
    screenshots: bool = True,
    workers: int = 1,
    now: datetime | None = None,
) -> Iterator[Added | Problem]:
    """One outcome for each source, in order, and only once it is safe in the store.

    `now` dates all runs that have no time: a file's order says nothing of when they happened.
    """
    tasks = _tasks(backend, sources, screenshots, now or datetime.now(UTC))
    prepared: Iterator[_Prepared] = in_parallel(tasks, workers)
    for batch in batches(prepared, _weight):
        entries = [each.entry for each in batch if isinstance(each, _Ready)]
        verdicts = iter(backend.put(entries, replace) if entries else ())
        yield from (e.outcome(next(verdicts)) if isinstance(e, _Ready) else e for e in batch)


def batches(items: Iterable[T], weight: Callable[[T], int]) -> Iterator[list[T]]:
    """Each is worth one commit. What weighs nothing waits only for what came before it."""
    batch, size, started = [], 0, time.monotonic()
    for item in items:
        batch.append(item)
        size += weight(item)
        if not 0 < size <= _BATCH_BYTES or time.monotonic() - started > _BATCH_SECONDS:
            yield batch
            batch, size, started = [], 0, time.monotonic()
    if batch:
        yield batch


def weight_of(derived: Derived) -> int:
    return sum(2 * len(unit.data) for unit in derived.units)


def _tasks(
    backend: Backend, sources: Iterable[Source | Parcel | Problem], screenshots: bool, now: datetime
) -> Iterator[partial[_Prepared] | _Prepared]:
    under_way: set[str] = set()  # what the store says of these may be about to change
    for source in sources:
        arrival: Arrival | Parcel
        if isinstance(source, Problem):
            yield source
            continue
        if isinstance(source, Parcel):
            trajectory_id, place, arrival = source.run.id, source.run.id, source
        else:
            trajectory_id, place = source.trajectory.id, source.place
            try:
                arrival = Arrival.of(source.trajectory, source.folder, now, screenshots)
            except InvalidInput as error:
                yield Problem(place, str(error))
                continue
        if trajectory_id not in under_way and _is_stored(backend, trajectory_id, arrival):
            yield Added(Verdict.UNCHANGED)
        else:
            under_way.add(trajectory_id)
            yield partial(_prepared, place, arrival)


def _prepared(place: str, arrival: Arrival | Parcel) -> _Prepared:
    try:
        return _Ready(place, *prepare(arrival))
    except (InvalidInput, Damaged) as error:
        return Problem(place, str(error))


def _weight(prepared: _Prepared) -> int:
    if not isinstance(prepared, _Ready):
        return 0
    entry = prepared.entry
    images = sum(len(screenshot.content) for screenshot in entry.screenshots)
    return len(entry.body) + weight_of(entry.derived) + images
