"""Joins moves from different runs into a way to a screen."""

from collections import defaultdict
from collections.abc import Mapping

from msgspec import Struct

from sitelore.atlas.facts import Arrival, Change, Place, from_unit
from sitelore.atlas.history import supersedes
from sitelore.page.actions import told
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_MAX_HOPS = 6
_WAYS_IN = 40  # changes read for each screen
_FRONTIER = 8
_SHORTCUTS = ("go back", "go forward", "tab ", "new tab")


class Hop(Struct, frozen=True):
    change: Change
    seen: Tally

    @property
    def ends(self) -> tuple[Place, Place]:
        return self.change.place, self.change.destination


def find_path(
    haystack: Haystack, site: str, goal: Place, preferred_starts: Mapping[Place, float]
) -> list[Hop]:
    """A shortest path to the goal: from the best preferred start, else from where most runs start.

    Searches backwards, breadth first, so that it has no loop and reads only nearby screens.
    """
    onward: dict[Place, Hop | None] = {goal: None}
    frontier = [goal]
    for _ in range(_MAX_HOPS):
        hops = _hops_into(haystack, site, frontier)
        frontier = []
        for hop in hops:
            if hop.change.place not in onward and len(frontier) < _FRONTIER:
                onward[hop.change.place] = hop
                frontier.append(hop.change.place)
        if not frontier:
            break
    origins = [place for place in onward if place != goal]
    if not origins:
        return []
    starts = _starts(haystack, site, origins)
    place = max(
        origins, key=lambda p: (preferred_starts.get(p, 0), starts.get(p, 0), origins.index(p))
    )
    path = []
    while step := onward[place]:
        path.append(step)
        place = step.change.destination
    return path


def _hops_into(haystack: Haystack, site: str, places: list[Place]) -> list[Hop]:
    """Best first: by named element before by URL, then short, then well trodden."""
    units = haystack.anchored(Change.kind(), [place.key for place in places], _WAYS_IN)
    changes = {unit.key: from_unit(unit, Change) for unit in units}
    usable = [
        key
        for key, change in changes.items()
        if change.lead_up and not change.lead_up[-1].verb.startswith(_SHORTCUTS)
    ]
    tallies = haystack.tallies(usable)
    hops = [
        Hop(changes[k], seen) for k in usable for seen in tallies.get(k, []) if seen.site == site
    ]
    return sorted(_current(hops), key=_effort)


def _current(hops: list[Hop]) -> list[Hop]:
    """Those that no later way between the same two screens has superseded."""
    ways: dict[tuple[Place, Place], list[Tally]] = defaultdict(list)
    for hop in hops:
        ways[hop.ends].append(hop.seen)
    return [hop for hop in hops if not any(supersedes(way, hop.seen) for way in ways[hop.ends])]


def _effort(hop: Hop) -> tuple[bool, int, int, int, str]:
    steps = hop.change.lead_up
    return not steps[-1].name, len(steps), -hop.seen.runs, -hop.seen.last, told(hop.change.actions)


def _starts(haystack: Haystack, site: str, places: list[Place]) -> dict[Place, int]:
    units = haystack.anchored(Arrival.kind(), [place.key for place in places], 1)
    tallies = haystack.tallies([unit.key for unit in units])
    return {
        from_unit(unit, Arrival).place: seen.starts
        for unit in units
        for seen in tallies.get(unit.key, [])
        if seen.site == site
    }
