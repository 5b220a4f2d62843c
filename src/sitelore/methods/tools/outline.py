"""The known screens, with those of one topic on one site as one."""

from collections import defaultdict
from dataclasses import dataclass

from sitelore.atlas.facts import Place, Screen, from_unit
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally


@dataclass(frozen=True)
class Known:
    place: Place  # the most visited of its topic
    seen: Tally
    others: tuple[Place, ...]  # the same page for other projects or records

    @property
    def name(self) -> str:
        return f"{self.place.title or 'untitled'} ({self.ending})"

    @property
    def ending(self) -> str:
        """The end of its path, which is the part that tells screens apart."""
        return "/".join(self.place.path.split("/")[-2:])


def known_screens(haystack: Haystack, having: str = "") -> list[Known]:
    """Most visited first. `having` is text that a screen's title or path must hold."""
    places = {unit.key: from_unit(unit, Screen).place for unit in haystack.every(Screen.kind())}
    wanted = having.strip().lower()
    keys = [key for key, place in places.items() if wanted in f"{place.title} {place.path}".lower()]
    visits = [
        (places[key], seen) for key, found in haystack.tallies(keys).items() for seen in found
    ]
    visits.sort(key=lambda pair: (-pair[1].runs, pair[1].site, pair[0].path, pair[0].title))
    topics: dict[tuple[str, str], list[tuple[Place, Tally]]] = defaultdict(list)
    for place, seen in visits:
        topics[seen.site, place.topic or place.title].append((place, seen))
    return [Known(*first, tuple(place for place, _ in rest)) for first, *rest in topics.values()]
