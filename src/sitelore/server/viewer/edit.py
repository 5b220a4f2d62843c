"""Adding files, and forgetting a run."""

from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field

from fastapi import APIRouter, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from sitelore.errors import InvalidInput
from sitelore.filters import Filter
from sitelore.formats.sources import Problem, Source
from sitelore.formats.uploads import read_uploads
from sitelore.limits import MAX_ARCHIVE_FILES
from sitelore.memory.engine import Engine
from sitelore.memory.service import not_found
from sitelore.server.viewer.render import render, url


@dataclass
class _Arrivals:
    """What the files held, noted as their runs stream past."""

    runs: list[tuple[str, str, str]] = field(default_factory=list)  # place, id and goal
    gaps: Counter[str] = field(default_factory=Counter)

    def noting(self, sources: Iterable[Source | Problem]) -> Iterator[Source | Problem]:
        for source in sources:
            if isinstance(source, Source):
                self.runs.append((source.place, source.trajectory.id, source.trajectory.goal))
                self.gaps.update(source.gaps)
            yield source


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/add")
    def choose() -> Response:
        return render("add.html")

    @router.post("/add")
    async def add(request: Request) -> Response:
        async with request.form(max_files=MAX_ARCHIVE_FILES) as form:
            files = [f for f in form.getlist("files") if isinstance(f, UploadFile) and f.filename]
            if not files:
                raise InvalidInput("no file came with the form; choose or drop one")
            return await run_in_threadpool(_add, engine, files, "replace" in form)

    @router.get("/forget")
    def confirm(id: str) -> Response:
        if not (runs := engine.runs(Filter.of(id))):
            raise not_found([id])
        return render("forget.html", run=runs[0])

    @router.post("/forget")
    def forget(id: str) -> Response:
        engine.forget(Filter.of(id), dry_run=False)
        return RedirectResponse(url("/runs", forgot=1), 303)

    return router


def _add(engine: Engine, files: list[UploadFile], replace: bool) -> Response:
    arrivals = _Arrivals()
    sources = read_uploads((each.filename or "", each.file.read()) for each in files)
    report = engine.add(arrivals.noting(sources), replace=replace)
    refused = {problem.place for problem in report.problems}
    stored = {id: goal for place, id, goal in arrivals.runs if place not in refused}
    status = 400 if report.problems and not stored else 200
    return render("added.html", status, report=report, stored=stored, gaps=arrivals.gaps)
