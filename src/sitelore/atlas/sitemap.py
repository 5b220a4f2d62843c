"""The screens of every site in a haystack. Whatever counts, lists or names a screen asks here.

A place comes from one state and is stored. Which places are one screen can be told only from all
of them, and depends on the filter, so the map is built as it is needed and never stored.
"""

import threading
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Mapping, Sequence
from dataclasses import dataclass, field
from functools import cached_property, lru_cache

from msgspec.structs import replace

from sitelore.atlas.apps import App, find_apps, locate
from sitelore.atlas.facts import (
    Arrival,
    Fingerprint,
    Layout,
    Place,
    View,
    from_unit,
    section_of,
)
from sitelore.atlas.identity import Kind
from sitelore.atlas.samples import Sample, grouped
from sitelore.atlas.screens import fingerprint_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, moment_of

CONFIRMING_RUNS = 3  # fewer may have met a passing variant, or an experiment

_MAPS_KEPT = 8
_LAYOUTS_WEIGHED = 5  # the commonest, as the usual view

Layouts = list[tuple[Layout, Tally]]


@dataclass(frozen=True, eq=False)
class Screen:
    """One kind of page on one site, whichever record it shows."""

    site: str
    app: App = field(repr=False)
    kind: Kind = field(repr=False)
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


@dataclass(frozen=True, eq=False)
class Showing:
    """One state of a screen, with the tally of whatever led to it."""

    view: View
    seen: Tally
    cause: str = ""  # the action that brought it about, where that is known


@dataclass(frozen=True, eq=False)
class History:
    """What runs found of one screen at one of its places."""

    visits: Tally
    layouts: Layouts  # one for each set of controls, the latest first
    usual: Showing  # the page as it is found on arrival
    changed_at: int | None  # when it last changed for good
    dissent: Tally | None = None  # the latest runs, if they contradict all before but prove nothing


class SiteMap:
    """Get one from `site_map`. Threads share it, so it keeps no haystack."""

    def __init__(self, haystack: Haystack) -> None:
        arrivals = list(haystack.every(Arrival.kind()))
        layouts = list(haystack.every(Layout.kind()))
        tallies = haystack.tallies([unit.key for unit in (*arrivals, *layouts)])
        self.places: Mapping[int, Place] = {u.anchor: from_unit(u, Arrival).place for u in arrivals}
        self._arrivals = {
            (seen.site, self.places[unit.anchor]): seen
            for unit in arrivals
            for seen in tallies.get(unit.key, ())
        }
        met: dict[tuple[str, Place, Fingerprint], Layouts] = defaultdict(list)
        seen_whole = set()  # there, a partial page says nothing of the layout
        decoded = [(unit, from_unit(unit, Layout)) for unit in layouts]
        for unit, layout in sorted(decoded, key=lambda pair: pair[1].is_partial):
            for seen in tallies.get(unit.key, ()):
                if not layout.is_partial:
                    seen_whole.add((seen.site, unit.anchor))
                elif (seen.site, unit.anchor) in seen_whole:
                    continue
                met[seen.site, self.places[unit.anchor], layout.fingerprint].append((layout, seen))
        samples = {Sample(*key, sum(s.runs for _, s in found)): found for key, found in met.items()}
        self.apps = find_apps(samples)

        self._layouts: dict[tuple[str, Place], dict[Kind, Layouts]] = defaultdict(dict)
        for kind in (kind for app in self.apps for kind in app.kinds):
            for sample in kind.samples:
                at_place = self._layouts[sample.site, sample.place]
                at_place.setdefault(kind, []).extend(samples[sample])
        screens = (
            self._screen(site, app, kind, {sample.place for sample in of_site})
            for app in self.apps
            for kind in app.kinds
            for site, of_site in grouped(kind.samples, lambda sample: sample.site).items()
        )
        self._screens = {(s.site, s.kind): s for s in sorted(screens, key=_by_visits)}
        self._of_site = dict(grouped(self._screens.values(), lambda screen: screen.site))
        self.sites = tuple(sorted(self._of_site))
        self._fingerprints: dict[View, Fingerprint] = {}
        self._timelines: dict[tuple[Screen, Place], _Timeline] = {}
        self._histories: dict[tuple[Screen, Place], History] = {}

    def app_of(self, site: str) -> App:
        return self._of_site[site][0].app

    def screens(self, site: str) -> list[Screen]:
        """The most visited first. A page that was only ever caught loading is left out."""
        return [screen for screen in self._of_site.get(site, ()) if screen.kind.is_listed]

    def screens_at(self, site: str, place: Place) -> list[Screen]:
        """Listed or not; several where the place shows unrelated forms, the commonest first."""
        kinds = self._layouts.get((site, place), {})
        if len(kinds) < 2:
            return [self._screens[site, kind] for kind in kinds]
        by_runs = sorted(kinds, key=lambda kind: -sum(seen.runs for _, seen in kinds[kind]))
        return [self._screens[site, kind] for kind in by_runs]

    def kinds_at(self, place_key: int) -> tuple[Kind, ...]:
        """On any site."""
        return self._kinds.get(place_key, ())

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
            known = (each.fingerprint for each, _ in self._layouts[site, view.place][screen.kind])
            return max(
                (_share(shown.controls, each.controls), _share(shown.names, each.names))
                for each in known
            )

        return max(screens, key=likeness)

    def locate(self, site: str, place: Place, fingerprint: Fingerprint) -> Screen | None:
        """The screen of a page that need not be stored.

        If this site has not shown it, it is that of the application's site that did so most.
        """
        for kind, layouts in self._layouts.get((site, place), {}).items():
            if any(layout.fingerprint == fingerprint for layout, _ in layouts):
                return self._screens[site, kind]
        if not (found := locate(self.apps, Sample(site, place, fingerprint))):
            return None
        elsewhere = (screen for screen in self._screens.values() if screen.kind is found)
        return self._screens.get((site, found)) or next(elsewhere)

    def changed_at(self, site: str, place: Place) -> int | None:
        """When the place's commonest form last changed for good."""
        screens = self.screens_at(site, place)
        return self._timeline(screens[0], place).changed_at if screens else None

    def screen_with(self, site: str, place: Place, names: Collection[str]) -> Screen | None:
        """Of the screens at a place, the one that has most of these names on it."""

        def shared(screen: Screen) -> int:
            layouts = self._layouts[site, place][screen.kind]
            return max(len(set(each.fingerprint.names).intersection(names)) for each, _ in layouts)

        return max(self.screens_at(site, place), key=shared, default=None)

    def usual_place(self, screen: Screen) -> Place:
        """The place that shows it best: often visited, and not as a page that was still loading."""

        def fullness(place: Place) -> tuple[bool, int]:
            layouts = self._layouts[screen.site, place][screen.kind]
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
            _, seen = max(timeline.current, key=lambda p: _usualness(p[0], p[1], views[p[1].view]))
            self._histories[screen, place] = History(
                self._visits(screen.site, screen.kind, place),
                timeline.layouts,
                Showing(views[seen.view], seen),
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

    @cached_property
    def _kinds(self) -> dict[int, tuple[Kind, ...]]:
        kinds: dict[Place, list[Kind]] = defaultdict(list)
        for kind in (kind for app in self.apps for kind in app.kinds):
            for place in kind.places:
                kinds[place].append(kind)
        return {key: tuple(kinds[place]) for key, place in self.places.items()}

    def _timeline(self, screen: Screen, place: Place) -> "_Timeline":
        if (screen, place) not in self._timelines:
            met = self._layouts[screen.site, place][screen.kind]
            self._timelines[screen, place] = _Timeline(place, met)
        return self._timelines[screen, place]

    def _screen(self, site: str, app: App, kind: Kind, places: set[Place]) -> Screen:
        visits = {place: self._visits(site, kind, place) for place in places}
        in_order = sorted(places, key=lambda place: (-visits[place].runs, place))
        return Screen(site, app, kind, tuple(in_order), _latest_total(visits.values()))

    def _visits(self, site: str, kind: Kind, place: Place) -> Tally:
        kinds = self._layouts[site, place]
        if len(kinds) == 1:
            return self._arrivals[site, place]
        return _latest_total(seen for _, seen in kinds[kind])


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
        slot.built = slot.built or SiteMap(haystack)
        return slot.built


def total(tallies: Sequence[Tally]) -> Tally:
    """It cites what the first does. A run that is in two of them counts twice."""
    if len(tallies) == 1:
        return tallies[0]
    return replace(
        tallies[0],
        runs=sum(seen.runs for seen in tallies),
        successes=sum(seen.successes for seen in tallies),
        failures=sum(seen.failures for seen in tallies),
        starts=sum(seen.starts for seen in tallies),
        first=min(seen.first for seen in tallies),
        last=max(seen.last for seen in tallies),
    )


def supersedes(new: Tally, old: Tally) -> bool:
    """Whether something seen again and again gave way, for good, to something else."""
    return min(new.runs, old.runs) >= CONFIRMING_RUNS and new.first > old.last


def contradicts(new: Tally, old: Tally) -> bool:
    """Whether something seen more than once may have given way to something else."""
    return old.runs > 1 and new.first > old.last


class _Timeline:
    """Tells a screen that has changed from one that merely varies."""

    def __init__(self, place: Place, met: Layouts) -> None:
        # Layouts that differ only in their links and headings are one form.
        latest_first = sorted(met, key=lambda pair: _recency(pair[1]), reverse=True)
        forms = grouped(latest_first, lambda pair: (pair[0].controls, pair[0].overlays)).values()
        self.layouts = [(form[0][0], total([seen for _, seen in form])) for form in forms]
        self.layouts.sort(key=lambda pair: (pair[1].last, pair[1].runs, pair[1].view), reverse=True)
        # Two records, or two parts of a page, may differ though the site has not changed.
        self._is_unsure = place.path.endswith("/*") or met[0][0].is_partial
        since = self.changed_at = None if self._is_unsure else self._change_time()
        current = (pair for pair in self.layouts if since is None or pair[1].last >= since)
        self.current = sorted(current, key=lambda pair: -pair[1].runs)[:_LAYOUTS_WEIGHED]

    @property
    def dissent(self) -> Tally | None:
        """The latest form, if it lacks what all before had, or adds to what never varied."""
        since = self.changed_at or 0
        plain = [pair for pair in self.layouts if pair[1].last >= since and not pair[0].overlays]
        if self._is_unsure or len(plain) < 2:
            return None
        (latest, seen), *earlier = plain
        new, old = set(latest.controls), [set(layout.controls) for layout, _ in earlier]
        steady, added = set.intersection(*old), new.difference(*old)
        is_loading = not added and 2 * len(new) <= len(steady)
        differs = bool(steady - new) or (bool(added) and len(old) == 1)
        before = total([tally for _, tally in earlier])
        return seen if differs and not is_loading and contradicts(seen, before) else None

    def _change_time(self) -> int | None:
        """It takes a clean break in time, with confirming runs on each side."""
        layouts, runs = self.layouts, 0
        since = layouts[0][1].first
        for index, (_, tally) in enumerate(layouts):
            if runs >= CONFIRMING_RUNS and tally.last < since:
                present = {layout.controls for layout, _ in layouts[:index]}
                earlier = (seen for old, seen in layouts[index:] if old.controls not in present)
                return since if any(seen.runs >= CONFIRMING_RUNS for seen in earlier) else None
            runs += tally.runs
            since = min(since, tally.first)
        return None


def _usualness(layout: Layout, seen: Tally, view: View) -> float:
    """A page caught in mid-load, half filled in or under a dialog is not the usual one."""
    return seen.runs * (1 + len(layout.controls)) / (4 + view.entries) / (1 + 4 * layout.overlays)


def _by_visits(screen: Screen) -> tuple[int, str, str]:
    return -screen.visits.runs, screen.name, screen.site


def _recency(seen: Tally) -> tuple[int, str, int]:
    return moment_of(seen.last, seen.trajectory), seen.trajectory, seen.state


def _latest_total(tallies: Iterable[Tally]) -> Tally:
    every = list(tallies)
    last = max(seen.last for seen in every)
    latest = max((seen for seen in every if seen.last == last), key=_recency)
    return total([latest, *(seen for seen in every if seen is not latest)])


def _share(ours: Iterable[str], theirs: Iterable[str]) -> float:
    one, other = set(ours), set(theirs)
    return len(one & other) / (len(one | other) or 1)
