"""The known screens, with one page for several projects or records as one."""

from collections import Counter, defaultdict
from dataclasses import dataclass

from sitelore.atlas.facts import Arrival, Place, from_unit
from sitelore.methods.tools.tool import Scope, ending_of
from sitelore.page.actions import clip
from sitelore.page.address import title_parts
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_TITLE_CHARS = 70
_BRANDED = 3  # titles that end in the same part


@dataclass(frozen=True)
class Known:
    place: Place  # the most visited of its kind
    seen: Tally
    name: str


def known_screens(haystack: Haystack, scope: Scope) -> list[Known]:
    """Most visited first."""
    places = {unit.key: from_unit(unit, Arrival).place for unit in haystack.every(Arrival.kind())}
    tallies = haystack.tallies([key for key, place in places.items() if scope.has_place(place)])
    visits = [(places[key], seen) for key, found in tallies.items() for seen in found]
    visits.sort(key=lambda pair: (-pair[1].runs, pair[1].site, pair[0].path, pair[0].title))
    endings = Counter(title_parts(place.title)[-1] for place in places.values())
    brands = {ending for ending, titles in endings.items() if titles >= _BRANDED}
    listed: dict[str, set[object]] = defaultdict(set)
    known = []
    for place, seen in visits:
        kinds = {place.topic or place, (title_parts(place.title)[0], place.path.split("/")[-1])}
        if scope.has_site(seen.site) and kinds.isdisjoint(listed[seen.site]):
            listed[seen.site] |= kinds
            known.append(Known(place, seen, _name(place, brands)))
    return known


def _name(place: Place, brands: set[str]) -> str:
    """Its title without the site's name, and its path, for sites that give many pages one title."""
    *parts, last = title_parts(place.title)
    title = " - ".join(parts if parts and last in brands else [*parts, last])
    return f"{clip(title, _TITLE_CHARS) or 'untitled'} ({clip(ending_of(place), _TITLE_CHARS)})"
