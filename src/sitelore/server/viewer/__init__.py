"""The viewer: pages rendered on the server, which work without their little JavaScript."""

from fastapi import APIRouter

from sitelore.memory.engine import Engine
from sitelore.server.viewer import asking, assets, editing, runs, sites
from sitelore.server.viewer.refusals import SIGN_IN_STYLE_HASH, error_page, sign_in_page

__all__ = ["SIGN_IN_STYLE_HASH", "error_page", "sign_in_page", "viewer"]


def viewer(engine: Engine) -> APIRouter:
    router = APIRouter(include_in_schema=False)
    router.include_router(assets.router)
    for views in (asking, sites, runs, editing):
        router.include_router(views.routes(engine))
    return router
