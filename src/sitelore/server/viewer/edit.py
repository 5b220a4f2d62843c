"""All that writes: adding and forgetting runs, notes, and marks on wrong lessons.

With no script, a double click sends a form twice. So the second time changes nothing, and leads
to the same page.
"""

from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from typing import Annotated

from fastapi import APIRouter, Form, Request, Response
from fastapi.concurrency import run_in_threadpool
from fastapi.responses import RedirectResponse
from msgspec import structs
from starlette.datastructures import UploadFile

from sitelore.atlas.samples import grouped
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Citation
from sitelore.filters import Filter
from sitelore.formats.files import read_paths
from sitelore.formats.sources import SAMPLE, Problem, Source
from sitelore.formats.uploads import read_uploads
from sitelore.limits import MAX_ARCHIVE_FILES
from sitelore.memory.engine import Engine
from sitelore.memory.ingest import AddReport, Clash
from sitelore.memory.service import not_found
from sitelore.pack.notes import new_note
from sitelore.server.guard import local_path, sender
from sitelore.server.viewer.render import paged, render, url
from sitelore.store.records import key_of

Field = Annotated[str, Form()]

_A_PAGE = 50
_CLASH = "the store holds other content under its id; to overwrite that, tick “Replace” below"


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()
    router.include_router(_runs(engine))
    router.include_router(_notes_and_marks(engine))
    return router


def _runs(engine: Engine) -> APIRouter:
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
            passed_over: list[Problem] = []
            contents = ((each.filename or "", each.file.read()) for each in files)
            sources = read_uploads(contents, pass_over=passed_over.append)
            return await run_in_threadpool(_add, engine, sources, "replace" in form, passed_over)

    @router.post("/add/sample")
    def add_sample() -> Response:
        return _add(engine, read_paths([SAMPLE]), False, ())

    @router.get("/forget")
    def confirm(id: str) -> Response:
        if not (runs := engine.runs(Filter.of(id))):
            raise not_found([id])
        return render("forget.html", run=runs[0], notes=engine.notes_only_on(Filter.of(id)))

    @router.post("/forget")
    def forget(id: str, notes: Field = "") -> Response:
        with suppress(NotFound):
            if notes:
                engine.forget_with_notes(Filter.of(id), dry_run=False, erase=True)
            else:
                engine.forget(Filter.of(id), dry_run=False)
        return RedirectResponse(url("/runs", forgot=1), 303)

    return router


@dataclass
class _Arrivals:
    """What the files held, noted as their runs stream past."""

    runs: list[tuple[str, str] | None] = field(default_factory=list)  # id and goal, for each source
    gaps: Counter[str] = field(default_factory=Counter)

    def noting(self, sources: Iterable[Source | Problem]) -> Iterator[Source | Problem]:
        for source in sources:
            if isinstance(source, Source):
                self.runs.append((source.trajectory.id, source.trajectory.goal))
                self.gaps.update(source.gaps)
            else:
                self.runs.append(None)
            yield source


def _add(
    engine: Engine,
    sources: Iterable[Source | Problem],
    replace: bool,
    passed_over: Sequence[Problem],
) -> Response:
    """`passed_over` fills as the sources are read."""
    arrivals = _Arrivals()
    outcomes = list(engine.ingest(arrivals.noting(engine.told_apart(sources)), replace=replace))
    engine.embed()
    pairs = zip(arrivals.runs, outcomes, strict=True)
    stored = dict(run for run, outcome in pairs if run and not isinstance(outcome, Problem))
    report = AddReport.of(Problem(e.place, _CLASH) if isinstance(e, Clash) else e for e in outcomes)
    return render(
        "added.html",
        400 if report.problems and not stored else 200,
        report=report,
        stored=stored,
        gaps=arrivals.gaps,
        passed_over=grouped(passed_over, lambda each: each.cause),
    )


def _notes_and_marks(engine: Engine) -> APIRouter:
    router = APIRouter()

    @router.get("/notes")
    def listing(request: Request, marked: str = "", back: str = "", page: int = 1) -> Response:
        notes, marks = paged(request, engine.notes()[::-1], page, _A_PAGE), engine.marks()[::-1]
        back = back and local_path(back)
        return render("notes.html", notes=notes, marks=marks, marked=marked, back=back)

    @router.post("/notes")
    def add_note(request: Request, at: Field, text: Field = "", author: Field = "") -> Response:
        page = engine.state(Citation.parse(at))
        note = new_note(page, None, text.replace("\r\n", "\n"), author.strip())
        key = key_of(note.url, note.title, note.text, note.author)
        engine.put_note(structs.replace(note, id=f"{key & 0xFFFFFFFF:08x}"))
        return RedirectResponse(f"{sender(request) or '/notes'}#notes", 303)

    @router.post("/notes/remove")
    def remove_note(request: Request, id: Field) -> Response:
        engine.remove_notes([id])
        return RedirectResponse(f"{sender(request) or '/notes'}#notes", 303)

    @router.post("/marks")
    def mark(
        request: Request, lesson: Field, kind: Field, reason: Field = "", author: Field = ""
    ) -> Response:
        made = engine.mark(Citation.parse(lesson), kind, reason, author)
        return RedirectResponse(url("/notes", marked=made.id, back=sender(request)), 303)

    @router.post("/marks/remove")
    def unmark(id: Field, back: Field = "/notes") -> Response:
        engine.unmark([id])
        return RedirectResponse(local_path(back), 303)

    return router
