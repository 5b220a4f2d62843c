"""Commands that offer the memory to others: over HTTP, and over MCP."""

import json
import logging
import sys
from contextlib import nullcontext
from functools import partial

import click

from sitelore.cli import options
from sitelore.cli.options import model_options
from sitelore.cli.output import say
from sitelore.filters import Filter
from sitelore.formats.redaction import Redaction
from sitelore.models.roles import Models

_redact = click.option(
    "--redact/--no-redact", default=True, help="Mask secrets in saved runs.  [default: on]"
)
_redact_pattern = click.option(
    "--redact-pattern",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Also mask what matches this. Repeatable.",
)


@click.command
@click.option(
    "--host",
    default="127.0.0.1",
    show_default=True,
    help="The address to listen on. Any but loopback needs $SITELORE_TOKEN.",
)
@click.option(
    "--port", type=click.IntRange(0, 65535), default=8742, show_default=True, help="0: a free one."
)
@click.option(
    "--allow-host",
    "names",
    metavar="NAME",
    multiple=True,
    help="A name by which clients reach the server. Repeatable.",
)
@click.option(
    "--max-body",
    metavar="MB",
    type=click.IntRange(min=1),
    default=256,
    show_default=True,
    help="The largest request.",
)
@click.option(
    "--workers",
    metavar="N",
    type=click.IntRange(0, 64),
    help="Requests to answer at once, each in a process. 0: in threads.  [default: cores, up to 8]",
)
@model_options("controller")
@options.embedder
@options.store
@options.as_json
def serve(
    host: str,
    port: int,
    names: tuple[str, ...],
    max_body: int,
    workers: int | None,
    models: Models,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Serve the viewer, the HTTP API and MCP."""
    from sitelore.memory.engine import Engine
    from sitelore.memory.ingest import usable_cores
    from sitelore.memory.wire import token_of_environment
    from sitelore.server.app import address_of, app_with_workers, create_app, listen, server_of
    from sitelore.server.guard import Rules, host_name

    hosts = {host_name(name) for name in (host, *names)} - {""}
    rules = Rules(token_of_environment(), hosts, max_body * 2**20)
    turns = usable_cores() if workers is None else workers
    reopen = partial(
        Engine, options.location(store), create=False, embedder=embedder, may_spawn=True
    )
    with (
        app_with_workers(reopen, rules, models, turns) if turns else nullcontext() as app,
        listen(host, port, rules) as listener,
        options.opened_locally(store, embedder, create=True) as engine,
    ):
        if app:
            engine.close()  # it has made the store, or brought it up to date
        server, url = server_of(app or create_app(engine, rules, models)), address_of(listener)
        say(json.dumps({"url": url}) if as_json else f"Serving at {url}. Ctrl-C stops it.")
        sys.stdout.flush()
        server.run([listener])


@click.command
@click.option("--read-only", is_flag=True, help="Hide the tools that save runs.")
@_redact
@_redact_pattern
@options.filters
@model_options("controller")
@options.embedder
@options.store
def mcp(
    read_only: bool,
    redact: bool,
    patterns: tuple[str, ...],
    where: Filter,
    models: Models,
    embedder: str | None,
    store: str | None,
) -> None:
    """Serve the memory to an MCP client, over standard input and output."""
    from sitelore.server.mcp import build_mcp, over_stdio

    redaction = Redaction(redact, patterns)
    with options.opened(store, embedder, create=not read_only) as service:
        server = build_mcp(
            service, read_only=read_only, where=where, models=models, redaction=redaction
        )
        over_stdio(server)


@click.command(context_settings={"allow_interspersed_args": False})
@click.argument("command", nargs=-1, required=True)
@_redact
@_redact_pattern
@options.embedder
@options.store
def proxy(
    command: tuple[str, ...],
    redact: bool,
    patterns: tuple[str, ...],
    embedder: str | None,
    store: str | None,
) -> None:
    """Give memory to a browser's MCP server: record its calls, and add hints to its results.

    COMMAND starts that server, as in: sitelore proxy -- npx @playwright/mcp
    """
    from sitelore.server.mcp import serve_stdio
    from sitelore.server.proxy import Proxy

    for handler in logging.getLogger("sitelore").handlers:
        handler.addFilter(_Once())
    memory = Proxy(options.location(store), embedder, Redaction(redact, patterns))
    serve_stdio(partial(memory.run, command))


class _Once(logging.Filter):
    """A broken store would be reported at every step."""

    def __init__(self) -> None:
        self._said: set[str] = set()

    def filter(self, record: logging.LogRecord) -> bool:
        is_new = record.getMessage() not in self._said
        self._said.add(record.getMessage())
        return is_new
