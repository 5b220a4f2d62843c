"""Adding files, and forgetting a run."""

from fastapi import APIRouter, Response
from fastapi.responses import RedirectResponse

from sitelore.filters import Filter
from sitelore.memory.engine import Engine
from sitelore.memory.service import not_found
from sitelore.server.viewer.links import url
from sitelore.server.viewer.rendering import render


def routes(engine: Engine) -> APIRouter:
    router = APIRouter()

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
