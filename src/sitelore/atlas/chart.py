"""All that the site map knows, as plain records, and how added runs bring those up to date.

A chart is the same whether it was drawn at once or run by run. Only the applications that the new
runs visited are sorted again. What is known of a place stays packed until it is asked for, so that
opening a chart costs little however many places it has.
"""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping, Sequence
from itertools import islice
from typing import TypeAlias

import msgspec
from msgspec import Struct

from sitelore.atlas.apps import Signs, sites_by_app, sort_app
from sitelore.atlas.facts import Arrival, Layout, Place, View, from_unit
from sitelore.atlas.gists import screen_gist
from sitelore.atlas.history import Layouts, Timeline, latest_total
from sitelore.atlas.identity import Pile
from sitelore.atlas.samples import Sample, grouped
from sitelore.atlas.vocabulary import Vocabulary
from sitelore.sites import site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

# Raise the number when a rule changes what is drawn, or stores would go on with their old charts.
_NAME = "chart 1"
_FACTS = (Arrival.kind(), Layout.kind())
_RUNS_READ = 5000  # for their goals


class Kind(Struct, eq=False, array_like=True, gc=False):
    """One screen of an application, on whichever of its sites."""

    name: str
    address: str
    is_listed: bool  # not if it is only a page that was loading, or the browser's own
    visits: int
    places: int
    busiest: int  # the key of a place
    gists: tuple[str, str]  # they stand for the whole screen: that place's topic, and its page's


class Met(Struct, array_like=True, gc=False):
    """A layout, as one site showed it."""

    key: int
    layout: Layout
    seen: Tally
    kind: int = 0  # by its number in the application


class Spot(Struct, array_like=True, gc=False):
    """What runs found at one place of one site."""

    place: Place
    arrivals: Tally
    met: list[Met]

    def layouts(self, kind: int) -> Layouts:
        return [(each.layout, each.seen) for each in self.met if each.kind == kind]

    def visits(self, kind: int) -> Tally:
        if all(each.kind == kind for each in self.met):
            return self.arrivals
        return latest_total(seen for _, seen in self.layouts(kind))


class Site(Struct, array_like=True, gc=False):
    signs: Signs
    goals: int  # how many distinct ones its runs have had
    spots: dict[int, bytes]  # by the place's key; for `read_spot`


class Presence(Struct, array_like=True, gc=False):
    """A kind on one site."""

    site: str
    kind: int
    places: dict[int, Place]  # by key, the most visited first
    visits: Tally


class App(Struct, eq=False, array_like=True):
    """The sites that run one application, and its kinds of page."""

    members: dict[str, Site]  # the largest first
    kinds: list[Kind]
    presences: list[Presence]
    vocabulary: Vocabulary

    @property
    def signs(self) -> Signs:
        return next(iter(self.members.values())).signs

    @property
    def name(self) -> str:
        return self.signs.name

    @property
    def sites(self) -> tuple[str, ...]:
        return tuple(sorted(self.members))


Spots: TypeAlias = dict[int, Spot]

read_spot = msgspec.msgpack.Decoder(Spot).decode


def chart(haystack: Haystack) -> list[App]:
    """From the one that the store has kept, where it has."""
    kept, units = haystack.kept(_NAME, _FACTS) or (None, [])
    if kept is None:
        units = [unit for kind in _FACTS for unit in haystack.every(kind)]
    apps = msgspec.msgpack.decode(kept, type=list[App]) if kept else []
    if units:
        apps = _redrawn(haystack, apps, units)
        haystack.keep(_NAME, msgspec.msgpack.encode(apps))
    return apps


def spots_of(site: Site) -> Spots:
    return {key: read_spot(spot) for key, spot in site.spots.items()}


def samples_of(site: str, spots: Spots) -> dict[Sample, list[Met]]:
    samples = {}
    for spot in spots.values():
        for fingerprint, met in grouped(spot.met, lambda each: each.layout.fingerprint).items():
            runs = sum(each.seen.runs for each in met)
            samples[Sample(site, spot.place, fingerprint, runs)] = met
    return samples


def _redrawn(haystack: Haystack, apps: Sequence[App], units: Collection[Unit]) -> list[App]:
    """`units` are the arrivals and layouts whose tallies may have grown."""
    known = {name: site for app in apps for name, site in app.members.items()}
    visited = _visited(known, units, haystack.tallies([unit.key for unit in units]))
    signs = {name: site.signs for name, site in known.items()}
    signs |= {name: Signs.of(samples_of(name, spots)) for name, spots in visited.items()}
    goals = _goals(haystack)
    grown = {*visited, *(name for name, site in known.items() if site.goals != len(goals[name]))}
    same = {tuple(app.members): app for app in apps if grown.isdisjoint(app.members)}

    def drawn(names: Sequence[str]) -> App:
        spots = {name: visited.get(name) or spots_of(known[name]) for name in names}
        return _app(haystack, spots, signs, goals)

    return [same.get(names) or drawn(names) for names in sites_by_app(signs)]


def _visited(
    known: Mapping[str, Site], units: Iterable[Unit], tallies: Mapping[int, list[Tally]]
) -> dict[str, Spots]:
    """Every spot of the sites on which a tally has grown."""
    sightings = ((unit, seen) for unit in units for seen in tallies.get(unit.key, ()))
    visited = {}
    for name, on_site in grouped(sightings, lambda pair: pair[1].site).items():
        site, places = known.get(name), grouped(on_site, lambda pair: pair[0].anchor)
        packed = site.spots if site else {}
        spots = {key: _spot(packed.get(key), found) for key, found in places.items()}
        if not site:
            visited[name] = spots
        elif any(msgspec.msgpack.encode(spot) != packed.get(key) for key, spot in spots.items()):
            visited[name] = spots_of(site) | spots
    return visited


def _spot(earlier: bytes | None, sightings: Iterable[tuple[Unit, Tally]]) -> Spot:
    """A run that met a layout at a place also arrived there."""
    met = {each.key: each for each in read_spot(earlier).met} if earlier else {}
    arrivals = []
    for unit, seen in sightings:
        if unit.kind == Arrival.kind():
            arrivals.append((from_unit(unit, Arrival).place, seen))
        else:
            met.setdefault(unit.key, Met(unit.key, from_unit(unit, Layout), seen)).seen = seen
    # Where the whole page was seen, a partial one says nothing of the layout.
    whole = [each for each in met.values() if not each.layout.is_partial]
    return Spot(*arrivals[0], sorted(whole or met.values(), key=lambda each: each.key))


def _goals(haystack: Haystack) -> dict[str, set[str]]:
    """By the site on which their runs began."""
    goals, declared = defaultdict(set), haystack.declared_sites()
    for run in islice(haystack.runs(), _RUNS_READ):
        if run.goal:
            site = run.labels.site or site_of(next(filter(None, run.hosts), ""), declared)
            goals[site].add(run.goal)
    return goals


def _app(
    haystack: Haystack,
    sites: Mapping[str, Spots],
    signs: Mapping[str, Signs],
    goals: Mapping[str, set[str]],
) -> App:
    name = signs[next(iter(sites))].name
    samples = {site: samples_of(site, spots) for site, spots in sites.items()}
    piles = sort_app(samples.values(), name).piles
    for number, pile in enumerate(piles):
        for sample in pile.samples:
            for met in samples[sample.site][sample]:
                met.kind = number
    presences = [each for site in sorted(sites) for each in _presences(site, sites[site])]
    listed = (each for each in presences if piles[each.kind].is_listed)
    busiest = min(listed, key=lambda p: (-p.visits.runs, p.site, piles[p.kind].name), default=None)
    frame = _frame(haystack, sites[busiest.site], busiest) if busiest else ""
    members = {
        site: Site(signs[site], len(goals[site]), _packed(spots)) for site, spots in sites.items()
    }
    vocabulary = Vocabulary.of(
        name, sites, piles, {g for site in sites for g in goals[site]}, frame
    )
    return App(members, list(map(_kind, piles)), presences, vocabulary)


def _packed(spots: Spots) -> dict[int, bytes]:
    return {key: msgspec.msgpack.encode(spots[key]) for key in sorted(spots)}


def _kind(pile: Pile) -> Kind:
    samples = pile.samples
    place, visits = samples[0].place, sum(sample.runs for sample in samples)
    gists = place.topic, screen_gist(place, samples[0].fingerprint)
    return Kind(pile.name, pile.address, pile.is_listed, visits, len(pile.places), place.key, gists)


def _presences(site: str, spots: Spots) -> Iterable[Presence]:
    visits: dict[int, dict[int, Tally]] = defaultdict(dict)
    for key, spot in spots.items():
        for kind in {met.kind for met in spot.met}:
            visits[kind][key] = spot.visits(kind)
    for kind, at in sorted(visits.items()):
        in_order = sorted((-seen.runs, spots[key].place, key) for key, seen in at.items())
        places = {key: place for _, place, key in in_order}
        yield Presence(site, kind, places, latest_total(at[key] for key in places))


def _frame(haystack: Haystack, spots: Spots, screen: Presence) -> str:
    """The text around a screen's content."""
    spot = spots[next(iter(screen.places))]
    timeline = Timeline(spot.place, spot.layouts(screen.kind))
    units = haystack.units({seen.view for _, seen in timeline.current})
    view = timeline.usual({key: from_unit(unit, View) for key, unit in units.items()}).view
    parts = haystack.units([view.parts[position] for position in view.frame])
    return " ".join(part.text for part in parts.values())
