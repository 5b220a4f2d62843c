"""All that is known of a site, with no question asked. The viewer and the runbook present it.

A survey reads every unit and breaks each tie by content, so the order of insertion does not show.
"""

import sys
from collections import defaultdict
from collections.abc import Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from sitelore.atlas.facts import (
    Change,
    Fingerprint,
    Pitfall,
    Place,
    View,
    Workflow,
    from_unit,
)
from sitelore.atlas.goals import template
from sitelore.atlas.pitfalls import trap_of
from sitelore.atlas.sitemap import Screen, SiteMap, site_map, total
from sitelore.atlas.variants import superseded_stories
from sitelore.page.address import without_numbers
from sitelore.page.lines import Field
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit

ALL = sys.maxsize

S = TypeVar("S", Change, Pitfall, Workflow)
Where = Screen | Place  # a place if it is on another site, or was only ever caught loading

_BROWSER_VERBS = ("go back", "go forward", "tab ", "new tab")  # these say nothing of the site


def seen_on(haystack: Haystack, site: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Tally]]:
    by_key = {unit.key: unit for unit in units}
    for key, tallies in haystack.tallies(by_key).items():
        yield from ((by_key[key], seen) for seen in tallies if seen.site == site)


def times(seen: Tally) -> str:
    """How often a total was seen, which may be more often than there were runs."""
    return "once" if seen.runs == 1 else f"{seen.runs:,} times"


@dataclass(eq=False)
class Finding(Generic[S]):
    """`fact` is its most telling form. `seen` cites that form, and counts all of them."""

    unit: Unit
    fact: S
    seen: Tally
    whereabouts: tuple[Where, ...]  # of a change, its start and its end
    forms: list[tuple[S, Tally]]  # the most telling first
    is_superseded: bool = False


def findings(haystack: Haystack, sitemap: SiteMap, site: str, kind: type[S]) -> list[Finding[S]]:
    """The most often seen first."""
    families: dict[Hashable, list[Finding[S]]] = defaultdict(list)
    for unit, seen in seen_on(haystack, site, haystack.every(kind.kind())):
        fact = from_unit(unit, kind)
        where = _whereabouts(haystack, sitemap, fact, seen)
        families[_family(unit, fact, where)].append(Finding(unit, fact, seen, where, []))
    merged = (_merged(forms) for forms in families.values())
    return sorted(merged, key=lambda f: (-f.seen.runs, -f.seen.successes, f.unit.text, f.unit.key))


def goal_patterns(workflows: Iterable[Finding[Workflow]]) -> dict[Finding[Workflow], str]:
    """For those that served several goals, the goal with placeholders for its values."""
    varied = (w for w in workflows if len({fact.goal for fact, _ in w.forms}) > 1)
    return {w: template(w.fact.goal, w.fact.blanks) for w in varied if w.fact.stops}


def _whereabouts(
    haystack: Haystack, sitemap: SiteMap, fact: Change | Pitfall | Workflow, seen: Tally
) -> tuple[Where, ...]:
    def at(place: Place, names: Collection[str] = ()) -> Where:
        """Where a place has several forms, the names or the page seen with the fact tell which."""
        screens = sitemap.screens_at(seen.site, place)
        screen = screens[0] if screens else None
        if screens[1:] and names:
            screen = sitemap.screen_with(seen.site, place, names)
        elif screens[1:]:
            view = from_unit(haystack.units([seen.view])[seen.view], View)
            screen = sitemap.screen_of(haystack, seen.site, view) if view.place == place else screen
        return screen if screen and screen.kind.is_listed else place

    if isinstance(fact, Workflow):
        return tuple(dict.fromkeys(map(at, fact.places)))
    if isinstance(fact, Pitfall):
        return (at(fact.place),)
    if fact.place != fact.destination:
        before = [action.name for action in fact.lead_up or fact.actions]
    else:
        before = [edit.old.name for edit in fact.edits if isinstance(edit.old, Field)]
    return at(fact.place, Fingerprint.of(fields=before).names), at(fact.destination)


def _family(unit: Unit, fact: Change | Pitfall | Workflow, where: tuple[Where, ...]) -> Hashable:
    """One action between the same screens is one story, whichever records they showed."""
    if isinstance(fact, Workflow):
        return unit.family
    if isinstance(fact, Pitfall):
        return where, trap_of(fact)
    return where, without_numbers(str(fact.actions[-1].in_general()))


def _merged(forms: list[Finding[S]]) -> Finding[S]:
    forms.sort(key=lambda f: (-f.seen.successes, f.seen.failures, -f.seen.runs, f.unit.key))
    seen = total([form.seen for form in forms])
    return replace(forms[0], seen=seen, forms=[(form.fact, form.seen) for form in forms])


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
    map: SiteMap
    ways: list[Finding[Change]]  # from one screen to another
    effects: list[Finding[Change]]  # within a screen
    workflows: list[Finding[Workflow]]  # goals that were seen without steps come last
    pitfalls: list[Finding[Pitfall]]
    patterns: dict[Finding[Workflow], str]

    def goal(self, workflow: Finding[Workflow]) -> str:
        return self.patterns.get(workflow) or workflow.fact.goal or "No goal was stated"

    @cached_property
    def screens(self) -> list[Screen]:
        return self.map.screens(self.name)

    @property
    def product(self) -> str:
        """What the site calls itself in its titles, if it does."""
        return self.map.app_of(self.name).name

    @cached_property
    def ways_in(self) -> Mapping[Where, list[Finding[Change]]]:
        return _by_screen(self.ways, slice(1, 2))

    @cached_property
    def ways_out(self) -> Mapping[Where, list[Finding[Change]]]:
        return _by_screen(self.ways, slice(1))

    @cached_property
    def effects_on(self) -> Mapping[Where, list[Finding[Change]]]:
        return _by_screen(self.effects, slice(1))

    @cached_property
    def pitfalls_on(self) -> Mapping[Where, list[Finding[Pitfall]]]:
        return _by_screen(self.pitfalls, slice(1))

    @cached_property
    def workflows_through(self) -> Mapping[Where, list[Finding[Workflow]]]:
        return _by_screen(self.workflows, slice(None))


def name_of(where: Where) -> str:
    return where.name if isinstance(where, Screen) else where.title or where.address or "Untitled"


def activity_by_site(haystack: Haystack) -> dict[str, Activity]:
    """The busiest site first."""
    declared = haystack.declared_sites()
    sites: dict[str, Activity] = defaultdict(Activity)
    for run in haystack.runs():
        for name in run.sites(declared):
            sites[name].runs += 1
            sites[name].successes += run.labels.outcome == "success"
            sites[name].failures += run.labels.outcome == "failure"
    return dict(sorted(sites.items(), key=lambda pair: (-pair[1].runs, pair[0])))


def survey(haystack: Haystack, name: str, activity: Activity) -> Site:
    sitemap = site_map(haystack)
    changes = [
        change
        for change in findings(haystack, sitemap, name, Change)
        if all(isinstance(end, Screen) for end in change.whereabouts)
        if not change.fact.actions[0].verb.startswith(_BROWSER_VERBS)
    ]
    workflows = sorted(findings(haystack, sitemap, name, Workflow), key=lambda w: not w.fact.route)
    pitfalls = findings(haystack, sitemap, name, Pitfall)
    stories: list[Finding[Any]] = [*changes, *workflows, *pitfalls]
    for story in superseded_stories(stories, sitemap.changed_at):
        story.is_superseded = True
    return Site(
        name,
        activity,
        sitemap,
        ways=[change for change in changes if len(set(change.whereabouts)) > 1],
        effects=[change for change in changes if len(set(change.whereabouts)) == 1],
        workflows=workflows,
        pitfalls=pitfalls,
        patterns=goal_patterns(workflows),
    )


def _by_screen(stories: list[Finding[S]], ends: slice) -> dict[Where, list[Finding[S]]]:
    found: dict[Where, list[Finding[S]]] = {}
    for story in stories:
        for where in story.whereabouts[ends]:
            found.setdefault(where, []).append(story)
    return found
