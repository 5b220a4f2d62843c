"""The first page, and the answer to a question."""

from collections.abc import Iterable
from dataclasses import dataclass, field
from pathlib import Path

from fastapi import APIRouter, Request, Response
from fastapi.responses import RedirectResponse

from sitelore.evidence import DEFAULT_BUDGET, Item
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.pack.survey.site import activity_by_site, sites_of
from sitelore.server.viewer.marking import marked, telling_terms
from sitelore.server.viewer.paging import paged
from sitelore.server.viewer.pictures import Picture, picture_of
from sitelore.server.viewer.rendering import render
from sitelore.store.backend import Haystack

_SITES_A_PAGE = 24
_COVER_GOALS = 5
_BUDGETS = (1000, 2000, 4000, DEFAULT_BUDGET, 16_000, 32_000)


@dataclass
class _Cover:
    """What tells a site from the others at a glance."""

    picture: Path | None = None
    goals: list[str] = field(default_factory=list)


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/")
    def home(request: Request, page: int = 1) -> Response:
        with engine.backend.read(EVERYTHING) as haystack:
            sites = paged(request, list(activity_by_site(haystack).items()), page, _SITES_A_PAGE)
            if not sites.total:
                return render("empty.html", address=request.base_url)
            covers = _covers(haystack, (name for name, _ in sites.entries))
        return render("home.html", sites=sites, covers=covers)

    @router.get("/ask")
    def ask(q: str = "", site: str = "", budget: int = DEFAULT_BUDGET) -> Response:
        if not q.strip():
            return RedirectResponse("/", 303)
        pack = engine.query(q, None, budget, 0, Filter.of(site=site or None))
        with engine.backend.read(EVERYTHING) as haystack:
            names = list(activity_by_site(haystack))
            pictures = [_picture(haystack, item) for item in pack.items]
        wanted = telling_terms(pack.question)
        return render(
            "ask.html",
            pack=pack,
            items=[(marked(i, wanted), p) for i, p in zip(pack.items, pictures, strict=True)],
            chosen_site=site,
            sites=list(dict.fromkeys(filter(None, [*names, site]))),
            budget=budget,
            budgets=sorted({*_BUDGETS, budget}),
        )

    return router


def _covers(haystack: Haystack, names: Iterable[str]) -> dict[str, _Cover]:
    declared = haystack.declared_sites()
    covers = {name: _Cover() for name in names}
    for run in haystack.runs():
        sites = sites_of(run, declared)
        for cover in filter(None, map(covers.get, sites)):
            if run.goal and len(cover.goals) < _COVER_GOALS and run.goal not in cover.goals:
                cover.goals.append(run.goal)
            if run.screenshots and not sites[1:] and not cover.picture:
                # A run's first page is often caught in mid-load.
                cover.picture = haystack.screenshot(run.id, max(run.screenshots))
    return covers


def _picture(haystack: Haystack, item: Item) -> Picture | None:
    """What its citation shows. The pack is asked for as text, so this costs it no tokens."""
    if item.kind == "absence" or not item.citations:
        return None
    return picture_of(haystack, item.citations[-1 if item.kind == "path" else 0])
