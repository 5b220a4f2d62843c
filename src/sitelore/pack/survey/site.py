"""A site as a whole: its screens, the ways between them, its workflows and its pitfalls."""

from collections import Counter, defaultdict
from collections.abc import Callable, Iterable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import TypeVar

from sitelore.atlas.facts import Change, Pitfall, Place, Workflow
from sitelore.pack.survey.findings import Finding, findings, goal_patterns
from sitelore.pack.survey.screens import screens_of
from sitelore.page.address import title_parts
from sitelore.search.candidates import Candidates, ScreenCandidate
from sitelore.search.variants import mark_variants
from sitelore.sites import site_of
from sitelore.store.backend import Haystack
from sitelore.store.records import Run

T = TypeVar("T")

_BROWSER_VERBS = ("go back", "go forward", "tab ", "new tab")  # these say nothing of the site
_BRANDED = 3  # so many titles must end alike before the ending is taken for the site's name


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
        if change.fact.place in screens and not change.fact.action.startswith(_BROWSER_VERBS)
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
