"""The `sitelore` command."""

import io
import logging
import sys
from typing import Annotated

import typer

from sitelore.cli import adding, asking, browsing, demo, editing, exporting, upkeep
from sitelore.cli.output import warn
from sitelore.errors import SiteloreError

app = typer.Typer(
    no_args_is_help=True,
    add_completion=False,
    pretty_exceptions_enable=False,
    rich_markup_mode=None,
    context_settings={"help_option_names": ["-h", "--help"]},
)

for command in (
    adding.add,
    asking.query,
    asking.search,
    browsing.list_,
    browsing.show,
    browsing.stats,
    exporting.export,
    editing.label,
    editing.site,
    editing.forget,
    upkeep.reindex,
    upkeep.check,
    demo.demo,
):
    app.command(command.__name__.rstrip("_"))(command)


def _print_version(is_wanted: bool) -> None:
    if is_wanted:
        from importlib.metadata import version

        print(f"sitelore {version('sitelore')}")
        raise typer.Exit


@app.callback()
def _options(
    context: typer.Context,
    store: Annotated[
        str | None, typer.Option(metavar="DIR", help="The store. Also taken after the command.")
    ] = None,
    as_json: Annotated[
        bool, typer.Option("--json", help="Print JSON. Also taken after the command.")
    ] = False,
    version: Annotated[
        bool, typer.Option("--version", callback=_print_version, help="Print the version.")
    ] = False,
) -> None:
    """Long-term memory for web agents: add their runs, then ask about the site."""
    given = {"store": store, "as_json": as_json}
    context.default_map = {
        context.invoked_subcommand or "": {name: value for name, value in given.items() if value}
    }


def main() -> None:
    if isinstance(sys.stdout, io.TextIOWrapper):
        sys.stdout.reconfigure(encoding="utf-8", errors="backslashreplace")
    log, handler = logging.getLogger("sitelore"), logging.StreamHandler()
    log.addHandler(handler)
    log.setLevel(logging.INFO)
    try:
        app(prog_name="sitelore")
    except SiteloreError as error:
        warn(f"sitelore: {error}")
        sys.exit(1)
    finally:
        log.removeHandler(handler)
