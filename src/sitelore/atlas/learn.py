"""Everything that one trajectory teaches. The result depends on nothing else in the store."""

from collections.abc import Mapping
from functools import lru_cache

from sitelore.atlas.changes import changes
from sitelore.atlas.facts import Picture, to_unit
from sitelore.atlas.moves import read_moves, settle
from sitelore.atlas.pitfalls import pitfalls
from sitelore.atlas.screens import see
from sitelore.atlas.workflows import workflow
from sitelore.models.images import Screenshot
from sitelore.models.vectors import quantise
from sitelore.sites import host_of
from sitelore.store.records import Derived, Sighting, Unit
from sitelore.trajectory import Trajectory


def learn(trajectory: Trajectory, screenshots: Mapping[int, Screenshot]) -> Derived:
    states = trajectory.states
    see_once = lru_cache(maxsize=None)(see)  # a run shows the same page again and again
    sights = [see_once(state.url, state.text) for state in states]
    hosts = [host_of(state.url) for state in states]
    settled = settle(states, sights)
    units: dict[int, Unit] = {}
    sightings: dict[tuple[int, str], Sighting] = {}

    def note(unit: Unit, state: int, host: str | None = None) -> None:
        """A run counts once for each unit and host, at the first state that showed it."""
        host = hosts[state] if host is None else host
        if (unit.key, host) not in sightings:
            units[unit.key] = unit
            sightings[unit.key, host] = Sighting(unit.key, host, state, sights[state].view.key)

    visited = set()
    for index, sight in enumerate(sights):
        if (sight.view.key, hosts[index]) not in sightings:
            for unit in (sight.view, *sight.parts):
                note(unit, index)
        if (sight.place, hosts[index]) not in visited:
            visited.add((sight.place, hosts[index]))
            arrival = settled[index] if sights[settled[index]].place == sight.place else index
            for unit in (sights[arrival].screen, sights[arrival].layout):
                note(unit, arrival, hosts[index])

    moves = read_moves(states, sights, settled)
    for unit, move in (*changes(moves), *pitfalls(moves)):
        note(unit, move.state)
    for unit in workflow(trajectory.goal, moves, sights[0]):
        note(unit, 0, next(filter(None, hosts), ""))

    looks = {}
    for index, screenshot in screenshots.items():
        unit = to_unit(Picture(sights[index].place, screenshot.name))
        note(unit, index)
        looks[unit.key] = quantise(screenshot.look)
    return Derived(list(units.values()), list(sightings.values()), looks)
