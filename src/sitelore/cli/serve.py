"""Commands that offer the memory to others: over HTTP, and over MCP."""

import json
import sys

import click

from sitelore.cli import options
from sitelore.cli.options import model_options
from sitelore.cli.output import say
from sitelore.filters import Filter
from sitelore.formats.redaction import Redaction
from sitelore.models.roles import Models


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
@model_options("controller")
@options.embedder
@options.store
@options.as_json
def serve(
    host: str,
    port: int,
    names: tuple[str, ...],
    max_body: int,
    models: Models,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Serve the viewer, the HTTP API and MCP."""
    from sitelore.memory.wire import token_of_environment
    from sitelore.server.app import address_of, create_app, listen, server_of
    from sitelore.server.guard import Rules, host_name

    hosts = {host_name(name) for name in (host, *names)} - {""}
    rules = Rules(token_of_environment(), hosts, max_body * 2**20)
    with (
        listen(host, port, rules) as listener,
        options.opened_locally(store, embedder, create=True) as engine,
    ):
        server, url = server_of(create_app(engine, rules, models)), address_of(listener)
        say(json.dumps({"url": url}) if as_json else f"Serving at {url}. Ctrl-C stops it.")
        sys.stdout.flush()
        server.run([listener])


@click.command
@click.option("--read-only", is_flag=True, help="Hide the tools that save runs.")
@click.option(
    "--redact/--no-redact", default=True, help="Mask secrets in saved runs.  [default: on]"
)
@click.option(
    "--redact-pattern",
    "patterns",
    metavar="REGEX",
    multiple=True,
    help="Also mask what matches this. Repeatable.",
)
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
