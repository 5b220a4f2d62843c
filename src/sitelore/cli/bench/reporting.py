"""`sitelore bench report`."""

from pathlib import Path

import click
import msgspec

from sitelore.bench.files import write_text
from sitelore.bench.folder import RunFolder
from sitelore.bench.points import find_runs, read_points
from sitelore.bench.report.figures import figures
from sitelore.bench.report.page import PACK_CHARACTERS, render
from sitelore.cli import options
from sitelore.cli.bench.tables import as_text
from sitelore.cli.output import say, say_json, warn


@click.command()
@click.argument("runs", metavar="RUN...", nargs=-1, required=True, type=Path)
@click.option(
    "--out",
    metavar="FILE",
    type=click.Path(dir_okay=False, path_type=Path),
    default="report.html",
    show_default=True,
    help="Where to write the page.",
)
@click.option(
    "--baseline", metavar="NAME", help="The run to compare the others with.  [default: the first]"
)
@click.option(
    "--whole-packs", is_flag=True, help=f"Show more of a pack than {PACK_CHARACTERS:,} characters."
)
@options.as_json
def report(
    runs: tuple[Path, ...], out: Path, baseline: str | None, whole_packs: bool, as_json: bool
) -> None:
    """Print the figures of stored runs, and write them as one HTML page.

    RUN is a run's folder, or a folder of runs.
    """
    points = read_points(_finished(find_runs(runs)))
    found = figures(points, baseline)
    if as_json:
        say_json(msgspec.to_builtins(found))
    else:
        say(as_text(found))
    write_text(out, render(points, found, whole_packs))
    warn(f"Wrote {out}.")


def _finished(runs: list[RunFolder]) -> list[RunFolder]:
    """One run that is under way should not hide the others."""
    if not (finished := [run for run in runs if run.is_finished]):
        return runs
    for run in runs:
        if run not in finished:
            warn(f"{run.path} has no results yet, and is left out.")
    return finished
