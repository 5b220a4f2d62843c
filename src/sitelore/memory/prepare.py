"""Turns a trajectory into an entry for the store."""

import hashlib
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Self

from sitelore.atlas.learn import learn
from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.formats.screenshots import find_screenshot, without_inline_screenshots
from sitelore.limits import check_nesting
from sitelore.models.images import Screenshot, read_screenshot
from sitelore.sites import host_of
from sitelore.store.backend import Backend
from sitelore.store.records import Entry, Labels, Run, Verdict, digest_of, encode_body, verdict_on
from sitelore.store.screenshots import is_name_of
from sitelore.trajectory import Trajectory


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
