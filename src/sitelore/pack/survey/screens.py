"""A site's screens as a person counts them: the pages of all records of one kind are one screen."""

import sys
from collections import defaultdict
from dataclasses import replace

from sitelore.atlas.facts import Place, Screen
from sitelore.pack.survey.tallies import total
from sitelore.search.candidates import ScreenCandidate
from sitelore.search.gather import load_screens
from sitelore.store.backend import Haystack

ALL = sys.maxsize


def screen_of(place: Place) -> Place:
    """The atlas tells records apart by their titles, such as "Bug #*: Cart is empty"."""
    is_record = place.path.endswith("/*") and "*" in place.title
    return Place(place.path, "*") if is_record else place


def screens_of(haystack: Haystack, site: str) -> dict[Place, ScreenCandidate]:
    """The most visited first. The `siblings` of each are all of the atlas's screens within it."""
    places = {unit.anchor for unit in haystack.every(Screen.kind())}
    groups: dict[Place, list[ScreenCandidate]] = defaultdict(list)
    for screen in sorted(load_screens(haystack, places, ALL).values(), key=_by_visits):
        if screen.site == site:
            groups[screen_of(screen.place)].append(screen)
    merged = (
        replace(group[0], place=place, visits=total([s.visits for s in group]), siblings=group)
        for place, group in groups.items()
    )
    return {screen.place: screen for screen in sorted(merged, key=_by_visits)}


def _by_visits(screen: ScreenCandidate) -> tuple[int, str, str]:
    return -screen.visits.runs, screen.place.title, screen.place.path
