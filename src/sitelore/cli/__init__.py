"""The `sitelore` command."""

import atexit
import gc
import io
import logging
import signal
import sys

import click

from sitelore.cli.lazy import LazyGroup
from sitelore.cli.output import warn
from sitelore.errors import SiteloreError

_OBJECTS_PER_COLLECTION = 50_000

COMMANDS = {
    "demo": "add:demo",
    "add": "add:add",
    "record": "add:record",
    "query": "query:query",
    "ask": "query:ask",
    "advise": "query:advise",
    "search": "query:search",
    "list": "store:list_",
    "show": "store:show",
    "stats": "store:stats",
    "serve": "serve:serve",
    "mcp": "serve:mcp",
    "proxy": "serve:proxy",
    "runbook": "store:runbook",
    "note": "note:note",
    "mark": "note:mark",
    "label": "store:label",
    "site": "store:site",
    "forget": "store:forget",
    "export": "export:export",
    "copy": "export:copy",
    "backup": "export:backup",
    "restore": "export:restore",
    "reindex": "store:reindex",
    "check": "store:check",
    "bench": "bench:bench",
}


class _Commands(LazyGroup):
    def invoke(self, ctx: click.Context) -> object:
        try:
            return super().invoke(ctx)
        except KeyboardInterrupt:  # which click would report as a plain failure
            sys.exit(128 + signal.SIGINT)


@click.group(
    cls=_Commands, commands=COMMANDS, context_settings={"help_option_names": ["-h", "--help"]}
)
@click.option("--store", metavar="DIR|URL", help="The store. Also taken after the command.")
@click.option("--json", "as_json", is_flag=True, help="Print JSON. Also taken after the command.")
@click.version_option(package_name="sitelore", message="%(prog)s %(version)s")
@click.pass_context
def app(context: click.Context, /, **given: object) -> None:
    """Long-term memory for web agents: add their runs, then ask about the site."""
    context.default_map = {
        context.invoked_subcommand or "": {name: value for name, value in given.items() if value}
    }


def main() -> None:
    # Collections would be a fifth of a query, and find nothing: what is imported stays to the end.
    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    atexit.register(gc.freeze)
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log, handler = logging.getLogger("sitelore"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(prog_name="sitelore", windows_expand_args=False)
    except SiteloreError as error:
        warn(f"sitelore: {error}")
        sys.exit(1)
    finally:
        log.removeHandler(handler)
