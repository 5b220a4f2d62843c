"""The HTTP API: one route for each thing that a `Service` does."""

import base64
import json
import re
from collections.abc import Mapping
from functools import partial
from http import HTTPStatus
from pathlib import Path
from typing import Annotated, Any

import msgspec
from fastapi import APIRouter, Depends, Query, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import FileResponse
from msgspec import inspect
from msgspec.structs import fields
from starlette.exceptions import HTTPException

from sitelore.errors import InvalidInput, NotFound, SiteloreError
from sitelore.evidence import Advice, Citation, Mark
from sitelore.filters import Filter
from sitelore.limits import MAX_NESTING
from sitelore.memory import wire as m
from sitelore.memory.engine import Engine
from sitelore.memory.ingest import Added
from sitelore.memory.service import Relabelling
from sitelore.memory.wire import STATUS_OF, Refusal
from sitelore.methods.method import Choice, method_named
from sitelore.models.images import is_screenshot_name
from sitelore.models.roles import Models
from sitelore.search.lookup import Result
from sitelore.server.guard import HEALTH, MCP
from sitelore.server.viewer import error_page, sign_in_page
from sitelore.store.records import Note
from sitelore.trajectory import State, Trajectory, parse_time, well_formed

_HARMLESS = (
    inspect.BoolType,
    inspect.IntType,
    inspect.FloatType,
    inspect.NoneType,
    inspect.LiteralType,
    inspect.EnumType,
)


_FOR_PROGRAMS = ("/api/", MCP, "/openapi.json", HEALTH)
_SEND_JSON = "send JSON as /openapi.json describes it, with `Content-Type: application/json`"
_PLAIN_FAULTS = {
    "missing": "is missing",
    "int_parsing": "must be a whole number",
    "bool_parsing": "must be 1 or 0",
}
_FAULTS = {  # pydantic's words for these speak of Python
    "dataclass_type": "it is not a JSON object",
    "unexpected_keyword_argument": "there is no such field",
}

_CONSTANT = re.compile(r'"(?:[^"\\]++|\\.)*+"|NaN|Infinity')  # strings match, to be passed over
_AS_JSON = {"NaN": "null", "Infinity": "1e999"}

_REFUSED: dict[int | str, dict[str, Any]] = {"4XX": {"model": m.Refusal, "description": "Refused"}}


def offered(name: str, options: Mapping[str, Any], models: Models) -> Choice:
    method = method_named(name)
    if method.runs_programs:
        raise InvalidInput(f"a server does not offer {name}; run it where the store is")
    given = {key.replace("-", "_") for key in options}
    for field in fields(method.Options):
        if field.name in given and not _is_harmless(inspect.type_info(field.type)):
            raise InvalidInput(f"a server does not take the option {field.name}; leave it out")
    return Choice(name, options, models)


def _is_harmless(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.Metadata):
        return _is_harmless(kind.type)
    if isinstance(kind, inspect.UnionType):
        return all(map(_is_harmless, kind.types))
    return isinstance(kind, _HARMLESS)


def image_type(screenshot: Path) -> str:
    """The system's own table may lack WebP, and browsers are told not to guess."""
    return "image/" + screenshot.suffix[1:].replace("jpg", "jpeg")


class Json(Response):
    """In ASCII, since a stored record may hold half an emoji, which UTF-8 cannot."""

    media_type = "application/json"

    def render(self, content: Any) -> bytes:
        write = partial(json.dumps, default=_plain, separators=(",", ":"))
        try:
            return write(content, allow_nan=False).encode()
        except ValueError:  # Python reads NaN and Infinity into a run, but they are not JSON
            return _CONSTANT.sub(lambda m: _AS_JSON.get(m[0], m[0]), write(content)).encode()


def _plain(value: object) -> object:
    return vars(value) if hasattr(value, "__dataclass_fields__") else msgspec.to_builtins(value)


def refuse(request: Request, error: Exception) -> Response:
    is_for_program = request.scope["path"].startswith(_FOR_PROGRAMS)
    refusal = _as_refusal(error, is_for_program)
    status, message = refusal.status_code, refusal.detail
    if message == HTTPStatus(status).phrase:  # the router's own, which says no more
        remedy = "/openapi.json lists the routes" if is_for_program else "check the address"
        message = f"there is no {request.method} {request.scope['path']:.100} here; {remedy}"
    if is_for_program:
        response: Response = Json(Refusal(message), status)
    elif status == 401:
        response = sign_in_page(request, failed=False)
    else:
        response = error_page(request, status, message)
    response.headers.update(refusal.headers or {})
    return response


def _as_refusal(error: Exception, is_for_program: bool) -> HTTPException:
    if isinstance(error.__cause__, RecursionError):
        return HTTPException(400, f"the body nests over {MAX_NESTING} levels deep; flatten it")
    if isinstance(error, HTTPException):
        return error
    if isinstance(error, RequestValidationError):
        first = error.errors()[0]
        if not is_for_program:
            name, fault = first["loc"][-1], _PLAIN_FAULTS.get(first["type"], "cannot be read")
            return HTTPException(422, f"the value of `{name}` {fault}; check the address")
        place, fault = ".".join(map(str, first["loc"])), _FAULTS.get(first["type"], first["msg"])
        if first["type"] == "json_invalid":
            place, fault = "body", f"the JSON is broken at character {first['loc'][-1]}"
        return HTTPException(422, f"{place:.100}: {fault}; {_SEND_JSON}")
    if isinstance(error, SiteloreError):
        statuses = (status for kind, status in STATUS_OF.items() if isinstance(error, kind))
        return HTTPException(next(statuses, 400), str(error))
    return HTTPException(500, "sitelore failed; the server's log has the cause")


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
        return Json(engine.advise(asked.goal, page, asked.budget, asked.filter, asked.actions))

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
        return Json(engine.forget(asked.filter, asked.dry_run, asked.erase))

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

    @router.post("/notes/only-on", response_model=list[m.PageNote])
    def notes_only_on(where: m.Where) -> Response:
        """The notes on screens that only the runs that pass showed. Ask before forgetting those."""
        return Json(engine.notes_only_on(where.filter))

    @router.get("/marks", response_model=list[Mark])
    def marks(run: str | None = None) -> Response:
        """The marks on wrong lessons, oldest first. With `run`, each cites that run or nothing."""
        return Json(engine.marks(run))

    @router.post("/marks", response_model=Mark)
    def mark(asked: m.Marking) -> Response:
        """Marks a pitfall, a change or a workflow as wrong, which keeps it out of every answer."""
        cited = Citation.parse(asked.lesson)
        return Json(engine.mark(cited, asked.kind, asked.reason, asked.author))

    @router.post("/marks/remove", response_model=list[str])
    def unmark(ids: list[str]) -> Response:
        """Removes marks, and returns the ids of those that there were."""
        return Json(engine.unmark(ids))

    @router.post("/reindex", status_code=204)
    def reindex() -> None:
        """Rebuilds all that is derived from the runs."""
        engine.rederive()
        engine.embed()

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
