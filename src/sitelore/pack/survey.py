"""All that is known of a site, with no question asked. The viewer and the runbook present it.

A survey reads every unit and breaks each tie by content, so the order of insertion does not show.
"""

import dataclasses
import sys
from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Generic, TypeVar

from msgspec.structs import replace

from sitelore.atlas.facts import Arrival, Change, Pitfall, Place, Recipe, Workflow, from_unit
from sitelore.atlas.goals import template
from sitelore.atlas.sitemap import total
from sitelore.page.address import title_parts
from sitelore.search.candidates import Candidates, S, ScreenCandidate, StoryCandidate
from sitelore.search.matching import NO_MATCH
from sitelore.search.retrieve import load_screens
from sitelore.search.variants import mark_variants
from sitelore.sites import site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Run, Tally, Unit

ALL = sys.maxsize


T = TypeVar("T")

_BROWSER_VERBS = ("go back", "go forward", "tab ", "new tab")  # these say nothing of the site
_BRANDED = 3  # so many titles must end alike before the ending is taken for the site's name


def seen_on(haystack: Haystack, site: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Tally]]:
    by_key = {unit.key: unit for unit in units}
    for key, tallies in haystack.tallies(by_key).items():
        yield from ((by_key[key], seen) for seen in tallies if seen.site == site)


def times(seen: Tally) -> str:
    """How often a total was seen, which may be more often than there were runs."""
    return "once" if seen.runs == 1 else f"{seen.runs:,} times"


def screen_of(place: Place) -> Place:
    """The atlas tells records apart by their titles, such as "Bug #*: Cart is empty"."""
    is_record = place.path.endswith("/*") and "*" in place.title
    return Place(place.path, place.route, "*") if is_record else place


def screens_of(haystack: Haystack, site: str) -> dict[Place, ScreenCandidate]:
    """The most visited first. The `siblings` of each are all of the atlas's screens within it."""
    places = {unit.anchor for unit in haystack.every(Arrival.kind())}
    groups: dict[Place, list[ScreenCandidate]] = defaultdict(list)
    for screen in sorted(load_screens(haystack, places).values(), key=_by_visits):
        if screen.site == site:
            groups[screen_of(screen.place)].append(screen)
    merged = (
        dataclasses.replace(
            group[0], place=place, visits=total([s.visits for s in group]), siblings=group
        )
        for place, group in groups.items()
    )
    return {screen.place: screen for screen in sorted(merged, key=_by_visits)}


def _by_visits(screen: ScreenCandidate) -> tuple[int, str, str]:
    return -screen.visits.runs, screen.place.title, screen.place.path


@dataclass(eq=False, kw_only=True)
class Finding(StoryCandidate[S], Generic[S]):
    """`fact` is its most telling form. `seen` cites that form, and counts all of them."""

    forms: list[tuple[S, Tally]]  # the most telling first


def findings(haystack: Haystack, site: str, kind: type[S]) -> list[Finding[S]]:
    """The most often seen first."""
    families: dict[object, list[tuple[Unit, S, Tally]]] = defaultdict(list)
    for unit, seen in seen_on(haystack, site, haystack.every(kind.kind())):
        fact, ends = _on_screens(from_unit(unit, kind))
        families[unit.family, ends].append((unit, fact, seen))
    merged = (_merged(forms) for forms in families.values())
    return sorted(merged, key=lambda f: (-f.seen.runs, -f.seen.successes, f.unit.text, f.unit.key))


def goal_patterns(
    haystack: Haystack, workflows: Iterable[Finding[Workflow]]
) -> dict[Finding[Workflow], str]:
    """For those that served several goals, the goal with placeholders for its values."""
    varied = {w.unit.key: w for w in workflows if len({fact.goal for fact, _ in w.forms}) > 1}
    patterns = {}
    for unit in sorted(haystack.anchored(Recipe.kind(), varied, ALL), key=lambda unit: unit.key):
        recipe = from_unit(unit, Recipe)
        patterns[varied[unit.anchor]] = template(recipe.goal, recipe.blanks)
    return patterns


def _on_screens(fact: S) -> tuple[S, object]:
    """The fact with the survey's screens as its places, and those that its forms must share."""
    if isinstance(fact, Workflow):
        return replace(fact, places=tuple(dict.fromkeys(map(screen_of, fact.places)))), None
    start = screen_of(fact.place)
    if isinstance(fact, Change):
        end = screen_of(fact.destination)
        return replace(fact, place=start, destination=end), (start, end)
    return replace(fact, place=start), start


def _merged(forms: list[tuple[Unit, S, Tally]]) -> Finding[S]:
    forms.sort(key=lambda form: (-form[2].successes, form[2].failures, -form[2].runs, form[0].key))
    unit, fact, _ = forms[0]
    seen = total([seen for _, _, seen in forms])
    return Finding(unit, fact, seen, NO_MATCH, forms=[form[1:] for form in forms])


@dataclass
class Activity:
    """How many runs visited a site, and how they ended."""

    runs: int = 0
    successes: int = 0
    failures: int = 0


@dataclass(frozen=True)
class Site:
    name: str
    activity: Activity
    screens: dict[Place, ScreenCandidate]  # the most visited first, without their sections
    ways: list[Finding[Change]]  # from one screen to another
    effects: list[Finding[Change]]  # within a screen
    workflows: list[Finding[Workflow]]  # goals that were seen without steps come last
    pitfalls: list[Finding[Pitfall]]
    patterns: dict[Finding[Workflow], str]

    def goal(self, workflow: Finding[Workflow]) -> str:
        return self.patterns.get(workflow) or workflow.fact.goal or "No goal was stated"

    def title(self, place: Place) -> str:
        """Without the site's own name, which would end every one."""
        within = self.screens[place].siblings if place in self.screens else []
        if within[1:]:
            return f"{place.topic.capitalize() or place.path}: any record"
        title = (within[0].place if within else place).title
        return title.removesuffix(self._brand) or place.path or "Untitled"

    def label(self, place: Place) -> str:
        """Its title, with the end of its address where a busier screen has that title too."""
        title = self.title(place)
        ending = "/".join(place.path.split("/")[-2:])
        return title if self._titled.get(title, place) == place else f"{title} ({ending})"

    @property
    def product(self) -> str:
        """What the site calls itself in its titles, if it does."""
        return self._brand[len(" - ") :]

    @cached_property
    def ways_in(self) -> Mapping[Place, list[Finding[Change]]]:
        return _by_place(self.ways, lambda way: [way.fact.destination])

    @cached_property
    def ways_out(self) -> Mapping[Place, list[Finding[Change]]]:
        return _by_place(self.ways, lambda way: [way.fact.place])

    @cached_property
    def effects_on(self) -> Mapping[Place, list[Finding[Change]]]:
        return _by_place(self.effects, lambda effect: [effect.fact.place])

    @cached_property
    def pitfalls_on(self) -> Mapping[Place, list[Finding[Pitfall]]]:
        return _by_place(self.pitfalls, lambda pitfall: pitfall.places)

    @cached_property
    def workflows_through(self) -> Mapping[Place, list[Finding[Workflow]]]:
        return _by_place(self.workflows, lambda workflow: workflow.places)

    @cached_property
    def _titled(self) -> dict[str, Place]:
        return {self.title(place): place for place in reversed(self.screens)}

    @cached_property
    def _brand(self) -> str:
        places = (each.place for screen in self.screens.values() for each in screen.siblings)
        titles = {place.title: title_parts(place.title) for place in places}
        endings = Counter(t[-len(p[-1]) - len(" - ") :] for t, p in titles.items() if p[1:])
        ending = max(sorted(endings), key=endings.__getitem__, default="")
        return ending if endings[ending] >= max(_BRANDED, len(titles) / 2) else ""


def activity_by_site(haystack: Haystack) -> dict[str, Activity]:
    """The busiest site first."""
    declared = haystack.declared_sites()
    sites: dict[str, Activity] = defaultdict(Activity)
    for run in haystack.runs():
        for name in sites_of(run, declared):
            sites[name].runs += 1
            sites[name].successes += run.labels.outcome == "success"
            sites[name].failures += run.labels.outcome == "failure"
    return dict(sorted(sites.items(), key=lambda pair: (-pair[1].runs, pair[0])))


def sites_of(run: Run, declared: Mapping[str, str]) -> list[str]:
    hosts = [host for host in run.hosts if host] or [""]
    return list(dict.fromkeys(run.labels.site or site_of(host, declared) for host in hosts))


def survey(haystack: Haystack, name: str, activity: Activity) -> Site:
    screens = screens_of(haystack, name)
    changes = [
        change
        for change in findings(haystack, name, Change)
        if change.fact.place in screens
        and not change.fact.actions[0].verb.startswith(_BROWSER_VERBS)
    ]
    workflows = sorted(findings(haystack, name, Workflow), key=lambda w: not w.fact.route)
    pitfalls = findings(haystack, name, Pitfall)
    mark_variants(haystack, Candidates([*screens.values()], [*changes, *workflows, *pitfalls]))
    return Site(
        name,
        activity,
        screens,
        ways=[c for c in changes if c.fact.place != c.fact.destination in screens],
        effects=[c for c in changes if c.fact.place == c.fact.destination],
        workflows=workflows,
        pitfalls=pitfalls,
        patterns=goal_patterns(haystack, workflows),
    )


def _by_place(things: list[T], places: Callable[[T], Iterable[Place]]) -> dict[Place, list[T]]:
    found: dict[Place, list[T]] = {}
    for thing in things:
        for place in places(thing):
            found.setdefault(place, []).append(thing)
    return found
