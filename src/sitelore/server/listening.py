"""Opens the server's socket, and serves on it until the process is told to stop."""

import socket

import uvicorn
from starlette.types import ASGIApp

from sitelore.errors import InvalidInput
from sitelore.server.guard import Rules
from sitelore.sites import is_loopback

_SHUTDOWN_SECONDS = 5  # an MCP client may hold a stream open for ever
_IDLE_SECONDS = 75  # longer than clients keep a connection, so that they are the ones to close it


def listen(host: str, port: int, rules: Rules) -> socket.socket:
    if not (is_loopback(host) or rules.token):
        raise InvalidInput(
            f"other machines could reach {host or 'that address'}, so it needs a token; set "
            "SITELORE_TOKEN to a long random text, or leave --host out"
        )
    family = socket.AF_INET6 if ":" in host else socket.AF_INET
    try:
        return socket.create_server((host, port), family=family)
    except (OSError, ValueError, TypeError) as error:
        cause = str(getattr(error, "strerror", error)).partition(" (")[0]
        raise InvalidInput(
            f"cannot listen on {host}:{port} ({cause}); choose another --port or --host"
        ) from None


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
