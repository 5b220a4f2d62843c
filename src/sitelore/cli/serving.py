"""`sitelore serve`."""

import json
import sys

import click

from sitelore.cli import options
from sitelore.cli.model_options import model_options
from sitelore.cli.output import say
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
    from sitelore.memory.remote.messages import token_of_environment
    from sitelore.server.app import create_app
    from sitelore.server.guard import Rules, host_name
    from sitelore.server.listening import address_of, listen, server_of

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
