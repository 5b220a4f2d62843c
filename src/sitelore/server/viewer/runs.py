"""The list of runs, and one run step by step."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from sitelore.errors import NotFound
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.stored import Stored
from sitelore.pack.survey.site import sites_of
from sitelore.server.viewer.paging import having, paged
from sitelore.server.viewer.recent import Recent
from sitelore.server.viewer.rendering import render
from sitelore.server.viewer.steps import Entry, entries, step
from sitelore.sites import host_of, site_of

_RUNS_A_PAGE = 50
_STEPS_A_PAGE = 50
_OUTLINES_KEPT = 32


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()
    outlines: Recent[list[Entry]] = Recent(_OUTLINES_KEPT)

    @router.get("/runs")
    def runs(
        request: Request,
        site: str = "",
        outcome: str = "",
        q: str = "",
        page: int = 1,
        forgot: bool = False,
    ) -> Response:
        everything = engine.runs(EVERYTHING)
        if not everything:
            return render("empty.html", address=request.base_url, forgot=forgot)
        where = Filter.of(site=site or None, outcome=outcome or None)
        found = everything if where == EVERYTHING else engine.runs(where)
        found = having(q, found, lambda run: " ".join([run.id, run.goal, *run.tags]))
        found.sort(key=lambda run: run.time, reverse=True)
        return render(
            "runs.html",
            shown=paged(request, found, page, _RUNS_A_PAGE),
            sites=sorted({site, *(name for run in everything for name in run.sites)} - {""}),
            chosen_site=site,
            outcome=where.outcome,
            q=q,
            forgot=forgot,
        )

    @router.get("/run")
    def run(id: str, state: int = 0) -> Response:
        stored = _load(engine, id, state)
        states = stored.trajectory.states
        start = state - state % _STEPS_A_PAGE
        listed = range(start, min(start + _STEPS_A_PAGE, len(states)))
        with engine.backend.read(Filter.of(id)) as haystack:
            declared = haystack.declared_sites()
        sites = sites_of(stored.run, declared)
        here = stored.run.labels.site or site_of(host_of(states[state].url), declared)
        return render(
            "run.html",
            run=stored.run,
            sites=sites,
            here=here if here in sites else None,
            index=state,
            step=step(states, state),
            picture=stored.screenshots.get(state),
            outline=outlines.get((stored.run.digest, start), lambda: [*entries(states, listed)]),
        )

    @router.get("/run/text")
    def recorded_text(id: str, state: int = 0) -> Response:
        text = _load(engine, id, state).trajectory.states[state].text
        return PlainTextResponse(text.encode(errors="replace"))

    return router


def _load(engine: Engine, trajectory_id: str, state: int) -> Stored:
    stored = engine.load(trajectory_id)
    if not 0 <= state < stored.run.states:
        raise NotFound(f"that run has no state {state}; its last is {stored.run.states - 1}")
    return stored
