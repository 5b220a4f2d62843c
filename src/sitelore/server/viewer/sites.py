"""What is known of one site: its map, screens, workflows and pitfalls."""

import re
from collections import defaultdict
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from itertools import chain
from typing import Any

from fastapi import APIRouter, Request, Response

from sitelore.atlas.facts import Place, View, from_unit
from sitelore.atlas.history import History
from sitelore.atlas.sitemap import Screen, SiteMap, site_map
from sitelore.errors import NotFound
from sitelore.evidence import DEFAULT_ADVICE_BUDGET, Citation
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.pack.markdown import cite
from sitelore.pack.notes import notes_on_screen
from sitelore.pack.portrait import portraits
from sitelore.pack.survey import Finding, Site, activity_by_site, survey
from sitelore.page.read import read_page
from sitelore.server.viewer.map import at_first, draw
from sitelore.server.viewer.render import (
    Picture,
    Recent,
    having,
    paged,
    picture_of,
    render,
    screen_key,
)
from sitelore.server.viewer.runs import load_state
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally
from sitelore.trajectory import State

_SURVEYS_KEPT = 16
_A_PAGE = 24
_LAYOUTS_TRIED = 8


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()
    surveys: Recent[Site] = Recent(_SURVEYS_KEPT)

    @contextmanager
    def surveyed(name: str) -> Iterator[tuple[Haystack, Site]]:
        """A survey holds until the store's runs change, whichever process changes them."""
        with engine.read(Filter.of(site=name)) as haystack:
            edition = haystack.edition()
            # Other sites of its application help to tell a site's screens, as in packs.
            with engine.read(EVERYTHING) as everything:
                sitemap = site_map(everything)
            key = name, edition, sitemap
            yield haystack, surveys.get(key, lambda: _survey(haystack, sitemap, name))

    @router.get("/map")
    def map_of_site(site: str, q: str = "", unfold: str = "") -> Response:
        with surveyed(site) as (_, known):
            found = having(q, known.screens, _names)
        keys = unfold.split()
        unfolded = {s for key, screens in _by_key(known).items() if key in keys for s in screens}
        is_chosen = bool(q.strip()) or "all" in keys
        return render(
            "map.html",
            site=known,
            drawing=draw(known, found if is_chosen else at_first(known), unfolded),
            q=q.strip(),
            found=set(found if q.strip() else ()),
            unfold=keys,
        )

    @router.get("/screens")
    def screens(request: Request, site: str, q: str = "", page: int = 1) -> Response:
        with surveyed(site) as (haystack, known):
            found = having(q, known.screens, _names)
            shown = paged(request, found, page, _A_PAGE)
            histories = known.map.usual_histories(haystack, shown.entries)
            pictures = {screen: _likeness(haystack, each) for screen, each in histories.items()}
        return render(
            "screens.html", site=known, q=q, shown=shown, histories=histories, pictures=pictures
        )

    @router.get("/screen")
    def screen(site: str, key: str, view: str = "") -> Response:
        with surveyed(site) as (haystack, known):
            found = _of_view(haystack, known, view) or _screen(haystack, known, key)
            (portrait,) = portraits(haystack, known, [found])
            pictures = _pictures(haystack, (each.showing.seen for each in portrait.variants))
            likeness = _likeness(haystack, portrait.history)
        return render(
            "screen.html", site=known, portrait=portrait, pictures=pictures, likeness=likeness
        )

    @router.get("/workflows")
    def workflows(
        request: Request, site: str, screen: str = "", q: str = "", page: int = 1
    ) -> Response:
        with surveyed(site) as (haystack, known):
            through = _screen(haystack, known, screen) if screen else None
        found = known.tasks_through.get(through, []) if through else known.tasks
        found = having(q, found, lambda t: " ".join(t.goals + [w.unit.text for w in t.workflows]))
        shown = paged(request, found, page, _A_PAGE)
        return render("workflows.html", site=known, q=q, shown=shown, through=through)

    @router.get("/pitfalls")
    def pitfalls(request: Request, site: str, q: str = "", page: int = 1) -> Response:
        with surveyed(site) as (haystack, known):
            found = having(q, known.pitfalls, lambda p: f"{p.unit.title} {p.unit.text}")
            shown = paged(request, found, page, _A_PAGE)
            pictures = _pictures(haystack, (pitfall.seen for pitfall in shown.entries))
        return render("pitfalls.html", site=known, q=q, shown=shown, pictures=pictures)

    @router.get("/runs/of")
    def witnesses(
        request: Request, site: str, lesson: str = "", task: str = "", page: int = 1
    ) -> Response:
        with surveyed(site) as (haystack, known):
            goals = {run.id: run.goal for run in haystack.runs()}
        finding = _finding(known, task or lesson)
        whole = next((each for each in known.tasks if task and finding in each.workflows), None)
        shown = paged(request, (whole or finding).runs, page, 2 * _A_PAGE)
        return render(
            "witnesses.html", site=known, fact=finding.fact, is_task=whole, shown=shown, goals=goals
        )

    @router.get("/advice")
    def advice(site: str, at: str = "", goal: str = "") -> Response:
        with surveyed(site) as (haystack, known):
            in_order = sorted(known.screens, key=lambda screen: -screen.visits.starts)
            histories = known.map.usual_histories(haystack, in_order)
        pages = {cite(history.usual.seen): screen.name for screen, history in histories.items()}
        if not (cited := Citation.parse(at) if at else next(iter(pages), None)):
            raise NotFound("no run saw a whole page of this site, so there is none to advise on")
        stored = load_state(engine, cited.trajectory, cited.state)
        state, goal = stored.trajectory.states[cited.state], goal.strip()
        # As an agent asks: with the page alone, and none of what its run went on to do.
        given = engine.advise(goal, State(state.text, state.url), DEFAULT_ADVICE_BUDGET, EVERYTHING)
        sources = engine.runs(Filter.of([each.trajectory for each in given.citations]))
        page = read_page(state.text)
        return render(
            "advice.html",
            site=known,
            pages={cited: page.title or str(cited)} | pages,
            at=cited,
            goal=goal,
            advice=given,
            sources={run.id: run for run in sources},
            page=page,
            address=state.url,
            picture=stored.screenshots.get(cited.state),
        )

    return router


def _finding(site: Site, key: str) -> Finding[Any]:
    """By any of its forms, so that a link holds when a later run makes another the most telling."""
    workflows = (workflow for task in site.tasks for workflow in task.workflows)
    findings: Iterable[Finding[Any]] = chain(site.pitfalls, site.ways, site.effects, workflows)
    if found := next((each for each in findings if key in map("{:x}".format, each.keys)), None):
        return found
    raise NotFound("no stored run teaches that; its runs may have been forgotten")


def _survey(haystack: Haystack, sitemap: SiteMap, name: str) -> Site:
    if activity := activity_by_site(haystack).get(name):
        return survey(haystack, sitemap, name, activity)
    raise NotFound(f"no stored run visited a site named {name!r:.200}; the first page lists them")


def _screen(haystack: Haystack, site: Site, key: str) -> Screen:
    """Where an old link's screen has been split, the part with people's notes, or the busiest."""
    if not (screens := _by_key(site).get(key)):
        raise NotFound("no stored run saw that screen; its runs may have been forgotten")
    notes, declared = haystack.notes(), haystack.declared_sites()
    return max(screens, key=lambda s: (len(notes_on_screen(notes, s, declared)), s.visits.runs))


def _by_key(site: Site) -> dict[str, list[Screen]]:
    """Also by the keys of 0.1.0, which had no route, and `*` for the title of a record."""
    keys: dict[str, list[Screen]] = {}
    older: dict[str, dict[Screen, None]] = defaultdict(dict)
    for place in sorted(site.map.places.values()):
        for screen in site.map.screens_at(site.name, place):
            keys[screen_key(site, screen, place)] = [screen]
            is_record = place.path.endswith("/*") and "*" in place.title
            former = Place(place.path, "", "*" if is_record else place.title)
            older[f"{former.key:x}"][screen] = None
    return {key: list(screens) for key, screens in older.items()} | keys


def _of_view(haystack: Haystack, site: Site, key: str) -> Screen | None:
    """None once the view is gone, as it is when the atlas is derived by other rules."""
    units = haystack.units([int(key, 16)] if re.fullmatch("[0-9a-f]{1,16}", key) else [])
    for view in (from_unit(unit, View) for unit in units.values() if unit.kind == View.kind()):
        if site.map.screens_at(site.name, view.place):
            return site.map.screen_of(haystack, site.name, view)
    return None


def _names(screen: Screen) -> str:
    return " ".join([screen.name, *(f"{place.title} {place.address}" for place in screen.places)])


def _likeness(haystack: Haystack, history: History) -> Picture | None:
    """The usual view's screenshot; where that run took none, another's."""
    arrivals = [history.usual.seen, *(seen for _, seen in history.layouts[:_LAYOUTS_TRIED])]
    arrivals.sort(key=lambda seen: seen.state == 0)  # a first page is often caught in mid-load
    pictures = (picture_of(haystack, seen) for seen in arrivals)
    return next(filter(None, pictures), None)


def _pictures(haystack: Haystack, sightings: Iterable[Tally]) -> dict[Tally, Picture | None]:
    return {seen: picture_of(haystack, seen) for seen in sightings}
