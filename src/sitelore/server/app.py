"""Puts the API, MCP and the viewer behind one guard."""

from functools import cache
from importlib.metadata import version

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp

from sitelore.errors import SiteloreError
from sitelore.memory.engine import Engine
from sitelore.models.roles import Models
from sitelore.server.api import api
from sitelore.server.document import completed
from sitelore.server.guard import HEALTH, MCP, Guard, Rules
from sitelore.server.mcp import build_mcp, over_http
from sitelore.server.replies import refuse
from sitelore.server.signing_in import signing_in
from sitelore.server.viewer import SIGN_IN_STYLE_HASH, viewer

_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {SIGN_IN_STYLE_HASH}; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)


def create_app(engine: Engine, rules: Rules, models: Models) -> ASGIApp:
    mcp = build_mcp(engine, local_files=False, models=models)
    mcp_endpoint, mcp_lifespan = over_http(mcp, rules.max_body)
    app = FastAPI(
        routes=[Route(MCP, mcp_endpoint)],
        lifespan=lambda app: mcp_lifespan(),
        title="sitelore",
        version=version("sitelore"),
        summary="Long-term memory for web agents.",
        description="If the server has a token, send it as `Authorization: Bearer TOKEN`.",
        docs_url=None,  # these two pages load scripts from the network
        redoc_url=None,
        redirect_slashes=False,
        generate_unique_id_function=lambda route: route.name,
        telemetry={"tracing": False, "metrics": False, "logs": False, "auto_configure": False},
    )
    for kind in (SiteloreError, HTTPException, RequestValidationError, Exception):
        app.add_exception_handler(kind, refuse)

    @app.head(HEALTH, include_in_schema=False)  # as load balancers ask
    @app.get(HEALTH, tags=["The store"])
    async def health() -> dict[str, str]:
        """Needs no token, and says nothing of the store."""
        return {"status": "ok"}

    app.include_router(api(engine, models))
    app.include_router(signing_in(rules))
    app.include_router(viewer(engine))
    plain_document = app.openapi
    app.openapi = cache(lambda: completed(plain_document()))  # type: ignore[method-assign]
    return Guard(app, rules, _POLICY, refuse)
