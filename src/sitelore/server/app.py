"""Puts the API, MCP and the viewer behind one guard, and serves them."""

import socket
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from functools import cache, partial
from importlib.metadata import version

import uvicorn
from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from starlette.exceptions import HTTPException
from starlette.routing import Route
from starlette.types import ASGIApp, Receive, Scope, Send

from sitelore.errors import InvalidInput, SiteloreError
from sitelore.memory.engine import Engine
from sitelore.models.roles import Models
from sitelore.server.api import Json, api, refuse
from sitelore.server.document import completed
from sitelore.server.guard import HEALTH, MCP, Guard, Rules
from sitelore.server.mcp import build_mcp, over_http
from sitelore.server.mcp_tools import STEP_BY_STEP
from sitelore.server.viewer import SIGN_IN_STYLE_HASH, viewer
from sitelore.server.workers import Recipe, Workers
from sitelore.sites import is_loopback

_POLICY = (
    f"default-src 'none'; script-src 'self'; style-src 'self' {SIGN_IN_STYLE_HASH}; "
    "img-src 'self'; connect-src 'self'; form-action 'self'; base-uri 'none'; "
    "frame-ancestors 'none'"
)

_HEALTHY = {"status": "ok"}
_SHUTDOWN_SECONDS = 5  # an MCP client may hold a stream open for ever
_IDLE_SECONDS = 75  # longer than clients keep a connection, so that they are the ones to close it


def create_app(engine: Engine, rules: Rules, models: Models) -> ASGIApp:
    """All in this process."""
    return Guard(_routes(engine, rules, models), rules, _POLICY, refuse)


@contextmanager
def app_with_workers(
    open_engine: Callable[[], Engine], rules: Rules, models: Models, turns: int
) -> Iterator[ASGIApp]:
    """This process keeps the guard and `/health`. Each worker opens the store for itself."""
    recipe = Recipe(open_engine, partial(_routes, rules=rules, models=models))

    async def app(scope: Scope, receive: Receive, send: Send) -> None:
        is_health = scope.get("path") == HEALTH and scope["method"] in ("GET", "HEAD")
        await (Json(_HEALTHY) if is_health else workers)(scope, receive, send)

    with closing(Workers(recipe, turns, _may_record)) as workers:
        yield Guard(app, rules, _POLICY, refuse)


def _may_record(path: str, body: bytes) -> bool:
    """A run that is recorded step by step stays in one process's memory until it ends."""
    return path == MCP and any(f'"{name}"'.encode() in body for name in STEP_BY_STEP)


def _routes(engine: Engine, rules: Rules, models: Models) -> FastAPI:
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
        return _HEALTHY

    app.include_router(api(engine, models))
    app.include_router(viewer(engine, rules))
    plain_document = app.openapi
    app.openapi = cache(lambda: completed(plain_document()))  # type: ignore[method-assign]
    return app


def listen(host: str, port: int, rules: Rules) -> socket.socket:
    if not (is_loopback(host) or rules.token):
        raise InvalidInput(
            f"other machines could reach {host or 'that address'}, so it needs a token; set "
            "SITELORE_TOKEN to a long random text, or leave --host out"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        listener = socket.create_server((host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InvalidInput(
            f"cannot listen on {host}:{port} ({cause}); choose another --port or --host"
        ) from None
    # asyncio sets this only on sockets of its own making. Without it, each body waits 40 ms for
    # the client to acknowledge the headers.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, True)
    return listener


def address_of(listener: socket.socket) -> str:
    host, port, *_ = listener.getsockname()
    host = {"0.0.0.0": "127.0.0.1", "::": "::1"}.get(host, host)
    return f"http://[{host}]:{port}" if ":" in host else f"http://{host}:{port}"


def server_of(app: ASGIApp) -> uvicorn.Server:
    config = uvicorn.Config(
        app,
        log_level="warning",
        ws="none",
        proxy_headers=False,
        server_header=False,
        timeout_keep_alive=_IDLE_SECONDS,
        timeout_graceful_shutdown=_SHUTDOWN_SECONDS,
    )
    return uvicorn.Server(config)
