"""`sitelore bench download` and `sitelore bench validate`."""

from dataclasses import asdict
from pathlib import Path

import click

from sitelore.bench.data import download as downloading
from sitelore.bench.data import validate as validating
from sitelore.bench.dataset import Dataset
from sitelore.cli import options
from sitelore.cli.bench.planning import data_argument
from sitelore.cli.output import progress_bar, say, say_json, warn
from sitelore.pack.markdown import count

_FAULTS_SHOWN = 30


@click.command
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--no-screenshots", is_flag=True, help="Leave out the trajectories' screenshots.")
@click.option("--revision", metavar="REF", help="A branch, tag or commit.  [default: the latest]")
@click.option(
    "--repository",
    metavar="NAME",
    default=downloading.REPOSITORY,
    show_default=True,
    help="The data set on Hugging Face.",
)
@options.as_json
def download(
    folder: Path, no_screenshots: bool, revision: str | None, repository: str, as_json: bool
) -> None:
    """Fetch LongMemEval-V2 into DIR, and unpack its screenshots.

    Repeat the command to go on after a break.
    """
    done = downloading.download(
        folder,
        repository=repository,
        revision=revision,
        screenshots=not no_screenshots,
        watch=progress_bar,
    )
    if as_json:
        say_json(asdict(done))
        return
    say(f"Fetched {count(done.fetched, 'file')} and kept {done.kept}, at revision {done.revision}.")
    if not no_screenshots:
        say(f"There are screenshots for {count(done.trajectories_with_screenshots, 'run')}.")


@click.command
@data_argument
@click.option("--no-screenshots", is_flag=True, help="Do not look for trajectories' screenshots.")
@options.as_json
def validate(dataset: Dataset, no_screenshots: bool, as_json: bool) -> None:
    """Check the questions, trajectories, haystacks and images of DATA."""
    with progress_bar("Checking", " runs") as progress:
        found = validating.validate(dataset, not no_screenshots, progress)
    if as_json:
        say_json(asdict(found))
    else:
        for line in (*found.faults[:_FAULTS_SHOWN], *found.remarks):
            warn(line)
        if found.faults[_FAULTS_SHOWN:]:
            warn(f"Only {_FAULTS_SHOWN} faults are shown; --json lists all.")
        if found.faults and not (no_screenshots or dataset.has_screenshots):
            warn("There is no screenshots folder; pass --no-screenshots if you left it out.")
        sizes = [count(found.questions, "question"), count(found.trajectories, "run"), *found.tiers]
        say(
            f"{', '.join(sizes)}: {count(len(found.faults), 'fault') if found.faults else 'valid'}."
        )
    if found.faults:
        raise SystemExit(1)
