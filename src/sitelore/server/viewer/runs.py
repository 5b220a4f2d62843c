"""The list of runs, and one run step by step."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from functools import lru_cache

from fastapi import APIRouter, Request, Response
from fastapi.responses import PlainTextResponse

from sitelore.atlas.faults import error_cause
from sitelore.atlas.screens import Sight, see
from sitelore.atlas.sitemap import site_map
from sitelore.atlas.turns import read_moves
from sitelore.errors import NotFound
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.service import Stored
from sitelore.memory.transcript import actions_into, error_of
from sitelore.pack.notes import notes_on
from sitelore.pack.survey import labels_of
from sitelore.page.actions import Action
from sitelore.page.diff import Difference, compare
from sitelore.page.read import read_page
from sitelore.page.sections import Zone
from sitelore.server.viewer.render import Recent, having, paged, render
from sitelore.sites import host_of
from sitelore.store.records import site_name
from sitelore.trajectory import State

_RUNS_A_PAGE = 50
_STEPS_A_PAGE = 25  # each is read for its title and its elements, which takes most of a page's time
_OUTLINES_KEPT = 32
_STEPS_AROUND = 4


@dataclass(frozen=True)
class Entry:
    """A state in the list of steps."""

    index: int
    title: str
    action: list[Action]  # that led here
    has_error: bool


@dataclass(frozen=True)
class Step:
    state: State
    sight: Sight
    action: list[Action]
    error: str
    next_action: list[Action]
    came_from: Sight | None  # where that was another screen
    difference: Difference | None  # from the state before
    complaints: list[str]  # with which the page refused the action
    kept_its_form: bool

    @property
    def messages(self) -> list[str]:
        return [each.text for each in self.sight.page.sections if each.zone is Zone.MESSAGE][:3]


def entries(states: Sequence[State], indexes: range) -> Iterator[Entry]:
    read = lru_cache(maxsize=8)(read_page)  # a run shows the same page again and again
    for index in indexes:
        state = states[index]
        title = read(state.text).title or state.url
        yield Entry(index, title, actions_into(states, index, read), bool(state.error))


def step(states: Sequence[State], index: int) -> Step:
    state = states[index]
    # What the run did around an action helps to tell whether it was refused.
    start = max(0, index - _STEPS_AROUND)
    near = states[start : index + _STEPS_AROUND]
    see_once = lru_cache(maxsize=None)(see)
    sights = [see_once(each.url, each.text) for each in near]
    moves = read_moves(near, sights, list(range(len(near))))
    move = next((each for each in moves if each.state == index - start), None)
    sight, before = sights[index - start], sights[index - start - 1] if index else None
    pages = {each.text: seen.page for each, seen in zip(near, sights, strict=True)}

    def action_into(at: int) -> list[Action]:
        return actions_into(states, at, pages.__getitem__) if at < len(states) else []

    return Step(
        state,
        sight,
        action=action_into(index),
        error=error_cause(state.error) if state.error else "",
        next_action=action_into(index + 1),
        came_from=before if before and before.place != sight.place else None,
        difference=compare(before.lines, sight.lines) if before else None,
        complaints=move.complaints if move else [],
        kept_its_form=bool(move and move.keeps_its_form),
    )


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
        names = {site, *(name for run in everything for name in run.sites)} - {""}
        with engine.read(EVERYTHING) as haystack:
            labels = labels_of(site_map(haystack), names)
        return render(
            "runs.html",
            shown=paged(request, found, page, _RUNS_A_PAGE),
            labels=labels,
            chosen_site=site,
            outcome=where.outcome,
            q=q,
            forgot=forgot,
        )

    @router.get("/run")
    def run(id: str, state: int = 0) -> Response:
        stored = load_state(engine, id, state)
        states = stored.trajectory.states
        start = state - state % _STEPS_A_PAGE
        listed = range(start, min(start + _STEPS_A_PAGE, len(states)))
        with engine.read(Filter.of(id)) as haystack:
            declared, notes = haystack.declared_sites(), haystack.notes()
        sites = stored.run.sites(declared)
        here = site_name(host_of(states[state].url), stored.run.labels.site, declared, None)
        shown = step(states, state)
        return render(
            "run.html",
            run=stored.run,
            error=error_of(stored.trajectory),
            sites=sites,
            here=here if here in sites else None,
            index=state,
            step=shown,
            notes=notes_on(notes, shown.sight.place, here, declared),
            picture=stored.screenshots.get(state),
            outline=outlines.get((stored.run.digest, start), lambda: [*entries(states, listed)]),
        )

    @router.get("/run/text")
    def recorded_text(id: str, state: int = 0) -> Response:
        text = load_state(engine, id, state).trajectory.states[state].text
        return PlainTextResponse(text.encode(errors="replace"))

    return router


def load_state(engine: Engine, trajectory_id: str, state: int) -> Stored:
    stored = engine.load(trajectory_id)
    if not 0 <= state < stored.run.states:
        raise NotFound(f"that run has no state {state}; its last is {stored.run.states - 1}")
    return stored
