"""`sitelore mcp`."""

import click

from sitelore.cli import options
from sitelore.cli.model_options import model_options
from sitelore.filters import Filter
from sitelore.formats.redaction import Redaction
from sitelore.models.roles import Models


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
