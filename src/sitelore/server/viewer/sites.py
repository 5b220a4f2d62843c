"""What is known of one site: its map, screens, workflows and pitfalls."""

from collections.abc import Iterable, Iterator
from contextlib import contextmanager

import msgspec
from fastapi import APIRouter, Request, Response

from sitelore.atlas.facts import Place
from sitelore.errors import NotFound
from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.pack.portrait import portraits
from sitelore.pack.survey import Site, activity_by_site, survey
from sitelore.search.candidates import ScreenCandidate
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
from sitelore.store.backend import Haystack
from sitelore.store.records import Tally, key_of

_SURVEYS_KEPT = 4
_A_PAGE = 24
_LAYOUTS_TRIED = 8


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()
    surveys: Recent[Site] = Recent(_SURVEYS_KEPT)

    @contextmanager
    def surveyed(name: str) -> Iterator[tuple[Haystack, Site]]:
        """A survey holds until the site's runs change, whichever process changes them."""
        with engine.backend.read(Filter.of(site=name)) as haystack:
            state = msgspec.msgpack.encode([list(haystack.runs()), haystack.declared_sites()])
            yield haystack, surveys.get(key_of(name, state), lambda: _survey(haystack, name))

    @router.get("/map")
    def site_map(site: str, q: str = "", unfold: str = "") -> Response:
        with surveyed(site) as (_, known):
            found = [screen.place for screen in having(q, known.screens.values(), _names)]
        keys = unfold.split()
        unfolded = {place for place in known.screens if screen_key(place) in keys}
        wanted = found if q.strip() or "all" in keys else at_first(known)
        return render(
            "map.html",
            site=known,
            drawing=draw(known, wanted, unfolded),
            q=q.strip(),
            found=set(found if q.strip() else ()),
            unfold=keys,
        )

    @router.get("/screens")
    def screens(request: Request, site: str, q: str = "", page: int = 1) -> Response:
        with surveyed(site) as (haystack, known):
            found = having(q, known.screens.values(), _names)
            shown = paged(request, found, page, _A_PAGE)
            pictures = {screen: _likeness(haystack, screen) for screen in shown.entries}
        return render("screens.html", site=known, q=q, shown=shown, pictures=pictures)

    @router.get("/screen")
    def screen(site: str, key: str) -> Response:
        with surveyed(site) as (haystack, known):
            place = _place(known, key)
            (portrait,) = portraits(haystack, known, [place])
            pictures = _pictures(haystack, (each.showing.seen for each in portrait.variants))
            likeness = _likeness(haystack, portrait.screen)
        return render(
            "screen.html", site=known, portrait=portrait, pictures=pictures, likeness=likeness
        )

    @router.get("/workflows")
    def workflows(
        request: Request, site: str, screen: str = "", q: str = "", page: int = 1
    ) -> Response:
        with surveyed(site) as (_, known):
            through = _place(known, screen) if screen else None
        found = known.workflows_through.get(through, []) if through else known.workflows
        found = having(q, found, lambda w: " ".join([w.unit.text, *(f.goal for f, _ in w.forms)]))
        shown = paged(request, found, page, _A_PAGE)
        return render("workflows.html", site=known, q=q, shown=shown, through=through)

    @router.get("/pitfalls")
    def pitfalls(request: Request, site: str, q: str = "", page: int = 1) -> Response:
        with surveyed(site) as (haystack, known):
            found = having(q, known.pitfalls, lambda p: f"{p.unit.title} {p.unit.text}")
            shown = paged(request, found, page, _A_PAGE)
            pictures = _pictures(haystack, (pitfall.seen for pitfall in shown.entries))
        return render("pitfalls.html", site=known, q=q, shown=shown, pictures=pictures)

    return router


def _survey(haystack: Haystack, name: str) -> Site:
    if activity := activity_by_site(haystack).get(name):
        return survey(haystack, name, activity)
    raise NotFound(f"no stored run visited a site named {name!r:.200}; the first page lists them")


def _place(site: Site, key: str) -> Place:
    for place in site.screens:
        if screen_key(place) == key:
            return place
    raise NotFound("no stored run saw that screen; its runs may have been forgotten")


def _names(screen: ScreenCandidate) -> str:
    return " ".join([screen.place.path, *(each.place.title for each in screen.siblings)])


def _likeness(haystack: Haystack, screen: ScreenCandidate) -> Picture | None:
    """The usual view's screenshot; where that run took none, another's."""
    arrivals = [screen.usual.seen, *(seen for _, seen in screen.layouts[:_LAYOUTS_TRIED])]
    arrivals.sort(key=lambda seen: seen.state == 0)  # a first page is often caught in mid-load
    pictures = (picture_of(haystack, seen) for seen in arrivals)
    return next(filter(None, pictures), None)


def _pictures(haystack: Haystack, sightings: Iterable[Tally]) -> dict[Tally, Picture | None]:
    return {seen: picture_of(haystack, seen) for seen in sightings}
