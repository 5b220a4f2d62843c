"""All that writes: adding and forgetting runs, notes, and marks on wrong lessons."""

from collections import Counter
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated
from urllib.parse import urlsplit

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from starlette.datastructures import UploadFile

from sitelore.errors import InvalidInput
from sitelore.evidence import Citation
from sitelore.filters import Filter
from sitelore.formats.sources import Problem, Source
from sitelore.formats.uploads import read_uploads
from sitelore.limits import MAX_ARCHIVE_FILES
from sitelore.memory.engine import Engine
from sitelore.memory.service import not_found
from sitelore.pack.notes import new_note
from sitelore.server.guard import local_path
from sitelore.server.viewer.render import render, url

Field = Annotated[str, Form()]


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

    @router.get("/notes")
    def notes_and_marks(marked: str = "", back: str = "") -> Response:
        notes, marks = engine.notes()[::-1], engine.marks()[::-1]
        back = back and local_path(back)
        return render("notes.html", notes=notes, marks=marks, marked=marked, back=back)

    @router.post("/notes")
    def add_note(request: Request, at: Field, text: Field = "", author: Field = "") -> Response:
        page = engine.state(Citation.parse(at))
        engine.put_note(new_note(page, None, text.replace("\r\n", "\n"), author.strip()))
        return RedirectResponse(f"{_origin(request)}#notes", 303)

    @router.post("/notes/remove")
    def remove_note(request: Request, id: Field) -> Response:
        engine.remove_notes([id])
        return RedirectResponse(f"{_origin(request)}#notes", 303)

    @router.post("/marks")
    def mark(
        request: Request, lesson: Field, kind: Field, reason: Field = "", author: Field = ""
    ) -> Response:
        made = engine.mark(Citation.parse(lesson), kind, reason, author)
        return RedirectResponse(url("/notes", marked=made.id, back=_origin(request)), 303)

    @router.post("/marks/remove")
    def unmark(id: Field, back: Field = "/notes") -> Response:
        engine.unmark([id])
        return RedirectResponse(local_path(back), 303)

    return router


def _origin(request: Request) -> str:
    """The page that sent a form, or the list of notes if the browser does not say."""
    with suppress(ValueError):
        if (page := urlsplit(request.headers.get("referer", ""))).path:
            return local_path(page.path + f"?{page.query}" * bool(page.query))
    return "/notes"


def _add(engine: Engine, files: list[UploadFile], replace: bool) -> Response:
    arrivals = _Arrivals()
    sources = read_uploads((each.filename or "", each.file.read()) for each in files)
    report = engine.add(arrivals.noting(sources), replace=replace)
    refused = {problem.place for problem in report.problems}
    stored = {id: goal for place, id, goal in arrivals.runs if place not in refused}
    status = 400 if report.problems and not stored else 200
    return render("added.html", status, report=report, stored=stored, gaps=arrivals.gaps)
