"""Reads one run back from a store."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from pathlib import Path

from sitelore.filters import Filter
from sitelore.store.backend import Backend
from sitelore.store.records import Run, decode_body
from sitelore.trajectory import Trajectory


@dataclass(frozen=True)
class Stored:
    run: Run
    trajectory: Trajectory  # as it was added, with its present labels
    screenshots: dict[int, Path]  # by state

    def pointing_to(self, screenshots: Mapping[int, str | Path]) -> Trajectory:
        """The trajectory with other paths for the screenshots of these states."""
        states = (
            replace(state, screenshot=screenshots.get(index, state.screenshot))
            for index, state in enumerate(self.trajectory.states)
        )
        return replace(self.trajectory, states=tuple(states))


def load(backend: Backend, trajectory_id: str | int) -> Stored | None:
    """One short read, so that a walk over many runs holds up no `forget`."""
    with backend.read(Filter.of([trajectory_id])) as haystack:
        run = next(haystack.runs(), None)
        if run is None:
            return None
        body = haystack.body(run.id)
        paths = {i: path for i in run.screenshots if (path := haystack.screenshot(run.id, i))}
    labels = run.labels
    trajectory = replace(
        decode_body(run.id, body or b""),
        outcome=labels.outcome,
        tags=labels.tags,
        site=labels.site,
        time=run.time,
        _added=run.time,
    )
    return Stored(run, trajectory, paths)
