"""All that is known of a site, with no question asked. The viewer and the runbook present it.

A survey reads every unit and breaks each tie by content, so the order of insertion does not show.
"""

import sys
from collections import defaultdict
from collections.abc import Callable, Collection, Hashable, Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Any, Generic, TypeVar

from msgspec import structs

from sitelore.atlas.facts import Change, Fingerprint, Pitfall, Place, View, Workflow, from_unit
from sitelore.atlas.history import total
from sitelore.atlas.pitfalls import trap_of
from sitelore.atlas.samples import grouped, parts_of
from sitelore.atlas.sitemap import Screen, SiteMap
from sitelore.atlas.variants import superseded_stories
from sitelore.pack.tasks import task_numbers
from sitelore.page.address import without_numbers
from sitelore.page.lines import Field
from sitelore.sites import site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, Unit, Witness

ALL = sys.maxsize

S = TypeVar("S", Change, Pitfall, Workflow)
Where = Screen | Place  # a place if it is on another site, or was only ever caught loading

_BROWSER_VERBS = ("go back", "go forward", "tab ", "new tab")  # these say nothing of the site


def seen_on(haystack: Haystack, site: str, units: Iterable[Unit]) -> Iterator[tuple[Unit, Tally]]:
    by_key = {unit.key: unit for unit in units}
    for key, tallies in haystack.tallies(by_key).items():
        yield from ((by_key[key], seen) for seen in tallies if seen.site == site)


@dataclass(eq=False)
class Finding(Generic[S]):
    """`fact` is its most telling form. `seen` cites that form, and counts the runs of all."""

    unit: Unit
    fact: S
    seen: Tally
    whereabouts: tuple[Where, ...]  # of a change, its start and its end
    forms: list[tuple[S, Tally]]  # the most telling first
    runs: list[Witness]  # each once, where it first met this
    keys: tuple[int, ...]  # of the forms' units
    is_superseded: bool = False


@dataclass(eq=False)
class Task:
    """The runs that had one task, and each way that they took. The first is the most telling."""

    workflows: list[Finding[Workflow]]
    seen: Tally

    @property
    def goal(self) -> str:
        return self.workflows[0].fact.goal or "No goal was stated"

    @property
    def goals(self) -> list[str]:
        return [fact.goal for workflow in self.workflows for fact, _ in workflow.forms]

    @property
    def runs(self) -> list[Witness]:
        return [run for workflow in self.workflows for run in workflow.runs]

    @property
    def has_steps(self) -> bool:
        return bool(self.workflows[0].fact.route)


def _forms(haystack: Haystack, sitemap: SiteMap, site: str, kind: type[S]) -> list[Finding[S]]:
    found = list(seen_on(haystack, site, haystack.every(kind.kind())))
    witnesses = haystack.witnesses([unit.key for unit, _ in found])
    forms = []
    for unit, seen in found:
        fact = from_unit(unit, kind)
        where = _whereabouts(haystack, sitemap, fact, seen)
        runs = [each for each in witnesses[unit.key] if each.site == site]
        forms.append(Finding(unit, fact, seen, where, [], runs, (unit.key,)))
    return forms


def _findings(
    forms: Iterable[Finding[S]], family: Callable[[Finding[S]], Hashable]
) -> list[Finding[S]]:
    """The most often seen first."""
    merged = map(_merged, grouped(forms, family).values())
    return sorted(merged, key=lambda f: (-f.seen.runs, -f.seen.successes, f.unit.text, f.unit.key))


def _tasks(forms: list[Finding[Workflow]]) -> list[Task]:
    """The most often done first, and last those that were only seen without steps."""

    def standing(way: Finding[Workflow]) -> tuple[bool, bool, int, int, int]:
        fact, seen = way.fact, way.seen
        length = sum(len(visit.moves) for visit in fact.steps)
        return not fact.route, bool(fact.refusal), -seen.successes, seen.failures, length

    numbers = dict(zip(forms, task_numbers([form.fact for form in forms]), strict=True))
    tasks = []
    for some in grouped(forms, numbers.__getitem__).values():
        ways = sorted(_findings(some, lambda form: form.fact.route), key=standing)
        tasks.append(Task(ways, total([way.seen for way in ways])))
    return sorted(tasks, key=lambda t: (not t.has_steps, -t.seen.runs, t.goal, t.workflows[0].keys))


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


def _way_of(change: Finding[Change]) -> Hashable:
    """One action between the same screens is one story, whichever records they showed."""
    return change.whereabouts, without_numbers(str(change.fact.actions[-1].in_general()))


def _merged(forms: list[Finding[S]]) -> Finding[S]:
    forms.sort(key=lambda f: (-f.seen.successes, f.seen.failures, -f.seen.runs, f.unit.key))
    met = sorted((run for form in forms for run in form.runs), key=lambda run: -run.state)
    runs = list({run.trajectory: run for run in met}.values())
    ends = [run.outcome for run in runs]
    counts = {"successes": ends.count("success"), "failures": ends.count("failure")}
    return replace(
        forms[0],
        seen=structs.replace(total([form.seen for form in forms]), runs=len(runs), **counts),
        forms=[(form.fact, form.seen) for form in forms],
        runs=sorted(runs, key=lambda run: run.trajectory),
        keys=tuple(form.unit.key for form in forms),
    )


@dataclass
class Activity:
    """How many runs visited a site, and how they ended."""

    runs: int = 0
    successes: int = 0
    failures: int = 0
    hosts: set[str] = field(default_factory=set)


@dataclass(frozen=True)
class Site:
    name: str
    activity: Activity
    map: SiteMap
    ways: list[Finding[Change]]  # from one screen to another
    effects: list[Finding[Change]]  # within a screen
    tasks: list[Task]
    pitfalls: list[Finding[Pitfall]]

    @cached_property
    def screens(self) -> list[Screen]:
        return self.map.screens(self.name)

    @property
    def product(self) -> str:
        return product_of(self.map, self.name)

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
    def tasks_through(self) -> Mapping[Where, list[Task]]:
        found = defaultdict(list)
        for task in self.tasks:
            for where in {where for way in task.workflows for where in way.whereabouts}:
                found[where].append(task)
        return dict(found)


def labels_of(sitemap: SiteMap, sites: Iterable[str]) -> dict[str, str]:
    """Each site's name after its application's, in the order of those."""
    products = {site: product_of(sitemap, site) for site in sites}
    labels = {s: f"{name} · {s}" if name not in ("", s) else s for s, name in products.items()}
    return dict(sorted(labels.items(), key=lambda pair: (not products[pair[0]], pair[1].lower())))


def product_of(sitemap: SiteMap, site: str) -> str:
    """What the site's application calls itself in its titles, or else on its first page."""
    if site not in sitemap.sites:
        return ""
    app = sitemap.app_of(site)
    homes = (s.places[0] for name in app.sites for s in sitemap.screens(name) if s.address == "/")
    return app.name or next((home.title for home in homes if len(parts_of(home.title)) == 1), "")


def name_of(where: Where) -> str:
    return where.name if isinstance(where, Screen) else where.title or where.address or "Untitled"


def activity_by_site(haystack: Haystack) -> dict[str, Activity]:
    """The busiest site first."""
    declared = haystack.declared_sites()
    sites: dict[str, Activity] = defaultdict(Activity)
    for run in haystack.runs():
        for host in run.web_hosts:
            sites[run.labels.site or site_of(host, declared)].hosts.add(host)
        for name in run.sites(declared):
            sites[name].runs += 1
            sites[name].successes += run.labels.outcome == "success"
            sites[name].failures += run.labels.outcome == "failure"
    return dict(sorted(sites.items(), key=lambda pair: (-pair[1].runs, pair[0])))


def survey(haystack: Haystack, sitemap: SiteMap, name: str, activity: Activity) -> Site:
    """The map may be that of a wider haystack."""
    changes = [
        change
        for change in _findings(_forms(haystack, sitemap, name, Change), _way_of)
        if all(isinstance(end, Screen) for end in change.whereabouts)
        if not change.fact.actions[0].verb.startswith(_BROWSER_VERBS)
    ]
    tasks = _tasks(_forms(haystack, sitemap, name, Workflow))
    workflows = [workflow for task in tasks for workflow in task.workflows]
    traps = _forms(haystack, sitemap, name, Pitfall)
    pitfalls = _findings(traps, lambda each: (each.whereabouts, trap_of(each.fact)))
    stories: list[Finding[Any]] = [*changes, *workflows, *pitfalls]
    for story in superseded_stories(stories, sitemap.changed_at):
        story.is_superseded = True
    return Site(
        name,
        activity,
        sitemap,
        ways=[change for change in changes if len(set(change.whereabouts)) > 1],
        effects=[change for change in changes if len(set(change.whereabouts)) == 1],
        tasks=tasks,
        pitfalls=pitfalls,
    )


def _by_screen(stories: list[Finding[S]], ends: slice) -> dict[Where, list[Finding[S]]]:
    found: dict[Where, list[Finding[S]]] = {}
    for story in stories:
        for where in story.whereabouts[ends]:
            found.setdefault(where, []).append(story)
    return found
