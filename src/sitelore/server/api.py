"""The HTTP API: one route for each thing that a `Service` does."""

import base64
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.responses import FileResponse

from sitelore.advice import Advice
from sitelore.errors import InvalidInput, NotFound
from sitelore.filters import Filter
from sitelore.memory.adding import Added
from sitelore.memory.engine import Engine
from sitelore.memory.labels import Relabelling
from sitelore.memory.remote import messages as m
from sitelore.models.images import is_screenshot_name
from sitelore.models.roles import Models
from sitelore.search.lookup import Result
from sitelore.server.media import image_type
from sitelore.server.offered import offered
from sitelore.server.replies import Json
from sitelore.store.records import Note
from sitelore.trajectory import State, Trajectory, parse_time, well_formed

_REFUSED: dict[int | str, dict[str, Any]] = {"4XX": {"model": m.Refusal, "description": "Refused"}}


def api(engine: Engine, models: Models) -> APIRouter:
    router = APIRouter(prefix=m.API, responses=_REFUSED, dependencies=[Depends(_check_query)])
    router.include_router(_asking(engine, models), tags=["Asking"])
    router.include_router(_runs(engine), tags=["Runs"])
    router.include_router(_store(engine), tags=["The store"])
    return router


def _asking(engine: Engine, models: Models) -> APIRouter:
    router = APIRouter()

    @router.post("/query", response_model=m.EvidencePack)
    def query(asked: m.Query) -> Response:
        """Cited evidence for a question."""
        image = None if asked.image is None else _from_base64(asked.image)
        choice = offered(asked.method, asked.options, models)
        pack = engine.query(
            asked.question, image, asked.budget, asked.screenshots, asked.filter, choice
        )
        return Json(m.EvidencePack.of(pack))

    @router.post("/advise", response_model=Advice)
    def advise(asked: m.Situation) -> Response:
        """The best known route from a page to a goal, and the pitfalls on it."""
        page = State(text=asked.page, url=asked.url)
        return Json(engine.advise(asked.goal, page, asked.budget, asked.filter))

    @router.post("/search", response_model=list[Result])
    def search(asked: m.Search) -> Response:
        """The places that match some words, best first."""
        return Json(engine.search(asked.text, asked.limit, asked.filter))

    @router.post("/explore", response_model=list[m.Evidence])
    def explore(call: m.ToolCall) -> Response:
        """Runs one of the read-only tools that MCP lists."""
        items = engine.explore(call.tool, call.arguments, call.filter)
        return Json([m.Evidence.of(item) for item in items])

    @router.post("/runbook", response_model=dict[str, str])
    def runbook(where: m.Where) -> Response:
        """What is known, as Markdown pages by their relative paths."""
        return Json(engine.runbook(where.filter))

    return router


def _runs(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.post("/runs", response_model=Added)
    def insert(run: dict[str, Any], replace: bool = False, time: str | None = None) -> Response:
        """Stores a run, in either LongMemEval-V2 shape. A screenshot is a `data:` URI.

        `time` stands in for the present, which is the time of a run that has none.
        """
        now = None if time is None else parse_time(time)
        return Json(engine.insert(Trajectory.from_dict(run), None, replace, now))

    @router.get("/runs", response_model=m.RunPage)
    def list_runs(
        ids: Annotated[list[str] | None, Query()] = None,
        site: str | None = None,
        tags: Annotated[list[str] | None, Query()] = None,
        outcome: str | None = None,
        since: str | None = None,
        until: str | None = None,
        offset: Annotated[int, Query(ge=0)] = 0,
        limit: Annotated[int | None, Query(ge=0)] = None,
    ) -> Response:
        """The runs that pass, in the order in which they were added."""
        runs = engine.runs(
            Filter.of(ids, site=site, tag=tags, outcome=outcome, since=since, until=until)
        )
        return Json(m.RunPage(len(runs), runs[offset:][:limit]))

    @router.get("/runs/{id:path}", response_model=m.WholeRun)
    def show(id: str) -> Response:
        """One run, whole."""
        stored = engine.load(id)
        names = {state: path.name for state, path in stored.screenshots.items()}
        return Json(m.WholeRun(stored.trajectory.to_dict(), stored.run.time, names))

    @router.get("/screenshots/{name}", response_class=FileResponse)
    def screenshot(name: str) -> Response:
        """An image, by the name that a pack or a run gives it."""
        if not (is_screenshot_name(name) and (path := engine.backend.screenshot_named(name))):
            raise NotFound("the store has no such screenshot; take its name from a pack or a run")
        return FileResponse(path, media_type=image_type(path))

    @router.post("/label", response_model=list[str])
    def label(asked: m.Labelling) -> Response:
        """Sets runs' labels, and returns their ids."""
        change = Relabelling.of(asked.outcome, asked.tags, asked.site)
        return Json(engine.label(Filter.of(asked.ids), change))

    @router.post("/forget", response_model=list[str])
    def forget(asked: m.Forgetting) -> Response:
        """Erases the runs that pass, and returns their ids. It needs at least one condition."""
        return Json(engine.forget(asked.filter, asked.dry_run))

    return router


def _store(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/stats", response_model=dict[str, Any])
    def stats() -> Response:
        """Counts of what the store holds."""
        return Json(engine.stats())

    @router.get("/sites", response_model=dict[str, str])
    def sites() -> Response:
        """The site of each host."""
        return Json(engine.sites())

    @router.patch("/sites", status_code=204)
    def name_sites(names: dict[str, str | None]) -> None:
        """Names each host's site. Null brings back the default."""
        engine.declare_sites(
            {well_formed(host): name and well_formed(name) for host, name in names.items()}
        )

    @router.get("/notes", response_model=list[m.PageNote])
    def notes() -> Response:
        """People's notes, oldest first."""
        return Json(engine.notes())

    @router.post("/notes", status_code=204)
    def put_note(note: m.PageNote) -> None:
        """Stores a note, in place of any with the same id."""
        engine.put_note(Note(**vars(note)))

    @router.post("/notes/remove", response_model=list[str])
    def remove_notes(ids: list[str]) -> Response:
        """Removes notes, and returns the ids of those that there were."""
        return Json(engine.remove_notes([well_formed(each) for each in ids]))

    @router.post("/reindex", status_code=204)
    def reindex() -> None:
        """Rebuilds all that is derived from the runs."""
        engine.rederive()
        engine.vectors.catch_up()

    @router.post("/check", response_model=list[str])
    def check() -> Response:
        """The store's faults, each with its remedy."""
        return Json(engine.check())

    return router


async def _check_query(request: Request) -> None:
    """FastAPI would ignore `?tag=old`, and erase in spite of `?dry_run=true`."""
    known = [parameter.alias for parameter in request.scope["route"].dependant.query_params]
    if unknown := [name for name in request.query_params if name not in known]:
        remedy = f"it takes {', '.join(known)}" if known else "any fields go in the body"
        raise InvalidInput(f"this route takes no {unknown[0]!r:.80} in its address; {remedy}")


def _from_base64(image: str) -> bytes:
    try:
        return base64.b64decode(image.rpartition(",")[2], validate=True)
    except ValueError:
        raise InvalidInput("the image is not base64; send its bytes, encoded so") from None
