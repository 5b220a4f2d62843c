"""`sitelore bench package`."""

from pathlib import Path

import click
from click import option

from sitelore.bench.lafs import PUBLISHED
from sitelore.bench.leaderboard.submission import Submission, gather
from sitelore.bench.points import OFFICIAL_QUESTIONS, other_settings
from sitelore.bench.report.tables import duration
from sitelore.cli import options
from sitelore.cli.output import say, say_json, table, warn


@click.command()
@click.argument("runs", metavar="[POINT=]RUN...", nargs=-1, required=True)
@option("--name", metavar="NAME", required=True, help="The submission's name.")
@option("--description", metavar="FILE", type=Path, required=True, help="The system, in Markdown.")
@option("--code", metavar="FILE", type=Path, required=True, help="The method's one code file.")
@option("--out", metavar="DIR", type=Path, default=".", help="Where to write NAME.tar.gz.")
@option("--method", metavar="NAME", help="The method's name.  [default: that of the runs]")
@option("--tier", type=click.Choice(list(PUBLISHED)), help="[default: that of the runs]")
@option("--force", is_flag=True, help="Replace an existing archive.")
@options.as_json
def package(
    runs: tuple[str, ...],
    name: str,
    description: Path,
    code: Path,
    out: Path,
    method: str | None,
    tier: str | None,
    force: bool,
    as_json: bool,
) -> None:
    """Check runs of the official harness, and write the leaderboard's archive.

    RUN is a run's folder, or a folder of runs. A web run and an enterprise run with the same
    name, or given the same POINT, make one operating point.
    """
    submission = Submission(name, gather(map(_named, runs), tier), description, code, method)
    overview = submission.write(out, force)
    if (count := len(submission.points[0].results)) != OFFICIAL_QUESTIONS:
        warn(f"The data has {count} questions; the leaderboard's has {OFFICIAL_QUESTIONS}.")
    for run in (run for point in submission.points for run in point.runs):
        for difference in other_settings(run):
            warn(f"{run.path}: {difference}.")
    if as_json:
        say_json(overview)
        return
    rows = [
        [each["name"], f"{each['overall_full_set']:.1%}", duration(each["lafs_latency_seconds"])]
        for each in overview["operating_points"]
    ]
    say(table([["Operating point", "Accuracy", "Query"], *rows]))
    say(f"LAFS gain on the {overview['tier']} tier: {overview['lafs']['lafs_gain']:.2f}")
    say(f"Wrote {out / submission.archive_name}.")


def _named(argument: str) -> tuple[str | None, Path]:
    name, _, path = argument.partition("=")
    return (name, Path(path)) if path and not Path(argument).exists() else (None, Path(argument))
