"""The viewer: pages rendered on the server, which work without their little JavaScript."""

from fastapi import APIRouter, Depends

from sitelore.memory.engine import Engine
from sitelore.server.guard import Rules
from sitelore.server.viewer import ask, edit, render, runs, session, sites
from sitelore.server.viewer.render import SIGN_IN_STYLE_HASH, error_page, sign_in_page

__all__ = ["SIGN_IN_STYLE_HASH", "error_page", "sign_in_page", "viewer"]


def viewer(engine: Engine, rules: Rules) -> APIRouter:
    noting = Depends(session.noting_the_session(rules))
    router = APIRouter(include_in_schema=False, dependencies=[noting])
    router.include_router(session.routes(rules))
    router.include_router(render.router)
    for views in (ask, sites, runs, edit):
        router.include_router(views.routes(engine))
    return router
