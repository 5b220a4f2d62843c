"""The screens of every site in a haystack. Whatever counts, lists or names a screen asks here.

A place comes from one state and is stored. Which places are one screen can be told only from all
of them, and depends on the filter, so it is worked out as it is needed (`chart.py`).
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache

from sitelore.atlas.apps import sort_app
from sitelore.atlas.chart import App, Kind, Spot, chart, read_spot, samples_of, spots_of
from sitelore.atlas.facts import Fingerprint, Place, View, from_unit, section_of
from sitelore.atlas.history import History, Layouts, Timeline
from sitelore.atlas.identity import Sorter
from sitelore.atlas.samples import Sample, grouped
from sitelore.atlas.screens import fingerprint_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally

_MAPS_KEPT = 8


@dataclass(frozen=True, eq=False)
class Screen:
    """One kind of page on one site, whichever record it shows."""

    site: str
    app: App = field(repr=False)
    kind: Kind = field(repr=False)
    number: int = field(repr=False)  # of its kind, in the application
    places: tuple[Place, ...]  # the most visited first
    visits: Tally  # a run counts once for each of the places

    @property
    def name(self) -> str:
        """No two listed screens of a site have the same."""
        return self.kind.name or self.places[0].title or self.address or "Untitled"

    @property
    def address(self) -> str:
        """With `*` for whatever names a record."""
        return self.kind.address or self.places[0].address


class SiteMap:
    """Get one from `site_map`. Threads share it, so it keeps no haystack."""

    def __init__(self, apps: list[App]) -> None:
        self.apps = apps
        self._at: dict[int, list[Screen]] = defaultdict(list)  # by place; by application and kind
        self.places: dict[int, Place] = {}
        screens = []
        for app in apps:
            for each in sorted(app.presences, key=lambda each: each.kind):
                kind, places = app.kinds[each.kind], tuple(each.places.values())
                screens.append(Screen(each.site, app, kind, each.kind, places, each.visits))
                self.places.update(each.places)
                for key in each.places:
                    self._at[key].append(screens[-1])
        self._screens = {(s.site, s.kind): s for s in sorted(screens, key=_by_visits)}
        self._of_site = dict(grouped(self._screens.values(), lambda screen: screen.site))
        self.sites = tuple(sorted(self._of_site))
        self._kinds: dict[int, tuple[Kind, ...]] = {}
        self._sites: dict[Place, dict[str, list[Screen]]] = {}
        self._spots: dict[tuple[str, Place], Spot] = {}
        self._sorters: dict[App, Sorter] = {}
        self._fingerprints: dict[View, Fingerprint] = {}
        self._timelines: dict[tuple[Screen, Place], Timeline] = {}
        self._histories: dict[tuple[Screen, Place], History] = {}

    def app_of(self, site: str) -> App:
        return self._of_site[site][0].app

    def screens(self, site: str) -> list[Screen]:
        """The most visited first. A page that was only ever caught loading is left out."""
        return [screen for screen in self._of_site.get(site, ()) if screen.kind.is_listed]

    def screens_at(self, site: str, place: Place) -> list[Screen]:
        """Listed or not; several where the place shows unrelated forms, the commonest first."""
        return self.sites_at(place).get(site, [])

    def sites_at(self, place: Place) -> Mapping[str, list[Screen]]:
        """In order, each with its `screens_at` the place."""

        def rarity(screen: Screen) -> int:
            return -sum(seen.runs for _, seen in self._layouts(screen, place))

        if place not in self._sites and place.key in self._at:
            self._sites[place] = {
                site: sorted(screens, key=rarity) if screens[1:] else screens
                for site, screens in sorted(grouped(self._at[place.key], lambda s: s.site).items())
            }
        return self._sites.get(place, {})

    def kinds_at(self, place_key: int) -> tuple[Kind, ...]:
        """On any site."""
        if place_key not in self._kinds:
            screens = self._at.get(place_key, ())
            self._kinds[place_key] = tuple(dict.fromkeys(screen.kind for screen in screens))
        return self._kinds[place_key]

    def fingerprints(self, app: App) -> Iterator[Fingerprint]:
        spots = (spot for site in app.members.values() for spot in spots_of(site).values())
        return (met.layout.fingerprint for spot in spots for met in spot.met)

    def screen_of(self, haystack: Haystack, site: str, view: View) -> Screen:
        """The screen of a view that was seen on the site."""
        screens = self.screens_at(site, view.place)
        if len(screens) == 1:
            return screens[0]
        if view not in self._fingerprints:
            parts = haystack.units(view.parts)
            self._fingerprints[view] = fingerprint_of(section_of(parts[key]) for key in view.parts)
        shown = self._fingerprints[view]

        def likeness(screen: Screen) -> tuple[float, float]:
            known = (each.fingerprint for each, _ in self._layouts(screen, view.place))
            return max(
                (_share(shown.controls, each.controls), _share(shown.names, each.names))
                for each in known
            )

        return max(screens, key=likeness)

    def locate(self, site: str, place: Place, fingerprint: Fingerprint) -> Screen | None:
        """The screen of a page that need not be stored.

        If this site has not shown it, it is that of the application's site that did so most.
        """
        for screen in self.screens_at(site, place):
            if any(layout.fingerprint == fingerprint for layout, _ in self._layouts(screen, place)):
                return screen
        page = Sample(site, place, fingerprint)
        fitting = (app for app in self.apps if app.signs.fit(page))
        app = self.app_of(site) if site in self._of_site else next(fitting, None)
        if app is None or (pile := self._sorter(app).locate(page)) is None:
            return None
        found = app.kinds[self._sorter(app).piles.index(pile)]
        elsewhere = (screen for screen in self._screens.values() if screen.kind is found)
        return self._screens.get((site, found)) or next(elsewhere)

    def changed_at(self, site: str, place: Place) -> int | None:
        """When the place's commonest form last changed for good."""
        screens = self.screens_at(site, place)
        return self._timeline(screens[0], place).changed_at if screens else None

    def screen_with(self, site: str, place: Place, names: Collection[str]) -> Screen | None:
        """Of the screens at a place, the one that has most of these names on it."""

        def shared(screen: Screen) -> int:
            layouts = self._layouts(screen, place)
            return max(len(set(each.fingerprint.names).intersection(names)) for each, _ in layouts)

        return max(self.screens_at(site, place), key=shared, default=None)

    def usual_place(self, screen: Screen) -> Place:
        """The place that shows it best: often visited, and not as a page that was still loading."""

        def fullness(place: Place) -> tuple[bool, int]:
            layouts = self._layouts(screen, place)
            size = sum(seen.runs * (1 + len(layout.controls)) for layout, seen in layouts)
            return not layouts[0][0].is_partial, size

        return max(screen.places, key=fullness)

    def history(self, haystack: Haystack, screen: Screen, place: Place) -> History:
        return self.histories(haystack, [(screen, place)])[screen, place]

    def histories(
        self, haystack: Haystack, wanted: Collection[tuple[Screen, Place]]
    ) -> dict[tuple[Screen, Place], History]:
        """As `history`, in one read."""
        new = {
            (screen, place): self._timeline(screen, place)
            for screen, place in wanted
            if (screen, place) not in self._histories
        }
        keys = {seen.view for timeline in new.values() for _, seen in timeline.current}
        units = haystack.units(keys) if keys else {}
        views = {key: from_unit(unit, View) for key, unit in units.items()}
        for (screen, place), timeline in new.items():
            self._histories[screen, place] = History(
                self._spot(screen, place).visits(screen.number),
                timeline.layouts,
                timeline.usual(views),
                timeline.changed_at,
                timeline.dissent,
            )
        return {each: self._histories[each] for each in wanted}

    def usual_histories(
        self, haystack: Haystack, screens: Iterable[Screen]
    ) -> dict[Screen, History]:
        """Each screen's history at its usual place."""
        histories = self.histories(haystack, [(each, self.usual_place(each)) for each in screens])
        return {screen: history for (screen, _), history in histories.items()}

    def _spot(self, screen: Screen, place: Place) -> Spot:
        if (screen.site, place) not in self._spots:
            packed = screen.app.members[screen.site].spots[place.key]
            self._spots[screen.site, place] = read_spot(packed)
        return self._spots[screen.site, place]

    def _layouts(self, screen: Screen, place: Place) -> Layouts:
        return self._spot(screen, place).layouts(screen.number)

    def _timeline(self, screen: Screen, place: Place) -> Timeline:
        if (screen, place) not in self._timelines:
            self._timelines[screen, place] = Timeline(place, self._layouts(screen, place))
        return self._timelines[screen, place]

    def _sorter(self, app: App) -> Sorter:
        """Only a page that no run has shown needs it, so the chart does not hold it."""
        if app not in self._sorters:
            sites = (samples_of(name, spots_of(site)) for name, site in app.members.items())
            self._sorters[app] = sort_app(sites, app.name)
        return self._sorters[app]


@dataclass
class _Slot:
    lock: threading.Lock = field(default_factory=threading.Lock)
    built: SiteMap | None = None


@lru_cache(maxsize=_MAPS_KEPT)
def _slot_for(edition: Hashable) -> _Slot:
    return _Slot()


def site_map(haystack: Haystack) -> SiteMap:
    """Built once for each edition. Keep it for a whole task: another map has other `Screen`s."""
    slot = _slot_for(haystack.edition())
    with slot.lock:
        slot.built = slot.built or SiteMap(chart(haystack))
        return slot.built


def _by_visits(screen: Screen) -> tuple[int, str, str]:
    return -screen.visits.runs, screen.name, screen.site


def _share(ours: Iterable[str], theirs: Iterable[str]) -> float:
    one, other = set(ours), set(theirs)
    return len(one & other) / (len(one | other) or 1)
