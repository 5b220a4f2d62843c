"""Adds one trajectory, or a stream of them in batches with a report on each."""

import logging
import time
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from sitelore.errors import Conflict, InvalidInput
from sitelore.formats.sources import Problem, Source
from sitelore.memory.parallel import in_parallel
from sitelore.memory.prepare import Arrival, is_stored, prepare
from sitelore.store.backend import Backend
from sitelore.store.records import Entry, Verdict
from sitelore.trajectory import Trajectory

log = logging.getLogger(__name__)

# A commit has a fixed cost, and a kill loses at most one batch.
_BATCH_SECONDS = 2.0
_BATCH_BYTES = 32_000_000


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
