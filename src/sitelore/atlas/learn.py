"""Everything that one trajectory teaches. The result depends on nothing else in the store."""

from collections.abc import Mapping, Sequence

from sitelore.atlas.changes import changes
from sitelore.atlas.facts import Picture, to_unit
from sitelore.atlas.narration import mentions, stretches
from sitelore.atlas.pitfalls import pitfalls
from sitelore.atlas.samples import FORM, POLL, Names, are_unrelated, grouped
from sitelore.atlas.screens import Sight, see_all
from sitelore.atlas.turns import read_moves, settle
from sitelore.atlas.workflows import workflow
from sitelore.models.images import Screenshot
from sitelore.models.vectors import quantise
from sitelore.sites import BROWSERS_OWN, host_of
from sitelore.store.records import Derived, Sighting, Unit
from sitelore.trajectory import Trajectory


def learn(trajectory: Trajectory, screenshots: Mapping[int, Screenshot]) -> Derived:
    states = trajectory.states
    sights = see_all(states)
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

    for index, sight in enumerate(sights):
        if (sight.view.key, hosts[index]) not in sightings:
            for unit in (sight.view, *sight.parts):
                note(unit, index)
    for (place, host), at in grouped(
        range(len(states)), lambda n: (sights[n].place, hosts[n])
    ).items():
        loaded = [settled[n] if sights[settled[n]].place == place else n for n in at]
        loaded = [n for n in loaded if not sights[n].page.is_partial] or loaded
        note(sights[loaded[0]].arrival, loaded[0], host)
        for index in (loaded[0], *_unrelated_forms(sights, loaded)):
            note(sights[index].layout, index, host)

    moves = read_moves(states, sights, settled)
    stories = [*changes(moves), *pitfalls(moves)]
    for unit, move in (*stories, *stretches(trajectory.goal, moves)):
        note(unit, move.state)
    for unit, index in mentions(states, sights, stories):
        note(unit, index)
    home = min(hosts, key=lambda host: (host == BROWSERS_OWN, not host))  # its first real one
    for unit in workflow(trajectory.goal, moves, sights[0]):
        note(unit, 0, home)
    moves.clear()  # they refer to their list, and would keep the pages until a collection

    looks = {}
    for index, screenshot in screenshots.items():
        unit = to_unit(Picture(sights[index].place, screenshot.name))
        note(unit, index)
        looks[unit.key] = quantise(screenshot.look)
    return Derived(list(units.values()), list(sightings.values()), looks)


def _unrelated_forms(sights: Sequence[Sight], states: list[int]) -> list[int]:
    """Where one place showed several forms, the first state of each."""
    forms: dict[int, Names] = {}
    for index in states:
        shown = sights[index].fingerprint
        controls = frozenset(shown.controls)
        others = ((sights[n].fingerprint, theirs) for n, theirs in forms.items())
        if len(controls) >= FORM and all(are_unrelated(shown, controls, *each) for each in others):
            forms[index] = controls
            if len(forms) == 2 * POLL:  # keeps the time linear
                break
    return list(forms) if len(forms) > 1 else []
