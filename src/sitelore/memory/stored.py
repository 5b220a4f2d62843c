"""Reads one run back from a store."""

from collections.abc import Mapping
from dataclasses import dataclass, replace
from datetime import datetime
from pathlib import Path

from sitelore.filters import Filter
from sitelore.sites import site_of
from sitelore.store.backend import Backend, Haystack
from sitelore.store.records import Run, decode_body
from sitelore.trajectory import Outcome, Trajectory


@dataclass(frozen=True)
class Listed:
    """A run as a listing shows it."""

    id: str
    time: datetime
    outcome: Outcome | None
    states: int
    sites: tuple[str, ...]
    hosts: tuple[str, ...]
    tags: tuple[str, ...]
    goal: str


@dataclass(frozen=True)
class Loaded:
    trajectory: Trajectory  # as it was added, with its present labels
    screenshots: dict[int, Path]  # by state

    def pointing_to(self, screenshots: Mapping[int, str | Path]) -> Trajectory:
        """The trajectory with other paths for the screenshots of these states."""
        states = (
            replace(state, screenshot=screenshots.get(index, state.screenshot))
            for index, state in enumerate(self.trajectory.states)
        )
        return replace(self.trajectory, states=tuple(states))


@dataclass(frozen=True)
class Stored(Loaded):
    run: Run


def listing(haystack: Haystack) -> list[Listed]:
    declared = haystack.declared_sites()

    def listed(run: Run) -> Listed:
        labels, hosts = run.labels, tuple(host for host in run.hosts if host)
        sites = dict.fromkeys(labels.site or site_of(host, declared) for host in hosts or [""])
        return Listed(
            run.id, run.time, labels.outcome, run.states, (*sites,), hosts, labels.tags, run.goal
        )

    return [listed(run) for run in haystack.runs()]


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
    return Stored(trajectory, paths, run)
