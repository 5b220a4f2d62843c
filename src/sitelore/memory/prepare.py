"""Turns a trajectory into an entry for the store."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from sitelore.atlas.learn import learn
from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.formats.files import find_screenshot
from sitelore.limits import check_nesting
from sitelore.models.images import Screenshot, read_screenshot
from sitelore.sites import host_of
from sitelore.store.backend import Backend
from sitelore.store.records import Entry, Labels, Run, Verdict, digest_of, encode_body, verdict_on
from sitelore.store.screenshots import is_name_of
from sitelore.trajectory import Trajectory


@dataclass(frozen=True)
class Arrival:
    """A trajectory on its way in. `folder` is where its screenshots are; None leaves them out."""

    trajectory: Trajectory
    folder: Path | None
    now: datetime
    digest: str

    @classmethod
    def of(cls, trajectory: Trajectory, folder: Path | None, now: datetime) -> Self:
        record = trajectory.to_dict()
        check_nesting(record)
        return cls(trajectory, folder, now, digest_of(record))


def prepare(arrival: Arrival) -> tuple[Entry, int]:
    """The entry, and how many of the screenshots that the run names could not be read."""
    trajectory = arrival.trajectory
    body = encode_body(trajectory.to_dict())  # first, since it refuses a run that is too large
    paths = _screenshot_paths(arrival)
    read = {path: _read(path) for path in set(paths.values())}
    screenshots = {state: found for state, path in paths.items() if (found := read[path])}
    run = _summary(arrival, {state: found.name for state, found in screenshots.items()})
    distinct = list({found.name: found for found in screenshots.values()}.values())
    return Entry(run, body, learn(trajectory, screenshots), distinct), len(paths) - len(screenshots)


def is_stored(backend: Backend, arrival: Arrival) -> bool:
    """Knows a plain duplicate without parsing a page or decoding an image. False if in doubt."""
    with backend.read(Filter.of(arrival.trajectory.id)) as haystack:
        stored = next(haystack.runs(), None)
    if stored is None or verdict_on(_summary(arrival, {}), stored, False) is not Verdict.UNCHANGED:
        return False
    return all(
        path is None
        or (state in stored.screenshots and is_name_of(stored.screenshots[state], path))
        for state, path in _screenshot_paths(arrival).items()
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


def _screenshot_paths(arrival: Arrival) -> dict[int, Path | None]:
    """For each state that names a screenshot, its file if there is one."""
    if arrival.folder is None:
        return {}
    return {
        index: find_screenshot(state.screenshot, arrival.folder)
        for index, state in enumerate(arrival.trajectory.states)
        if state.screenshot
    }


def _read(path: Path | None) -> Screenshot | None:
    try:
        return read_screenshot(path) if path else None
    except InvalidInput:
        return None
