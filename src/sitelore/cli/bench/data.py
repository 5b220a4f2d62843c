"""`sitelore bench download`, `validate` and `build`."""

from collections.abc import Callable, Sequence
from dataclasses import asdict
from pathlib import Path
from typing import Any

import click

from sitelore.bench import build as building
from sitelore.bench import download as downloading
from sitelore.bench import validate as validating
from sitelore.bench.dataset import Dataset
from sitelore.bench.judges import Grader, Prompts
from sitelore.bench.screening import Screen
from sitelore.cli import options
from sitelore.cli.bench.plan import data_argument, prompts_option
from sitelore.cli.options import model_options
from sitelore.cli.output import progress_bar, say, say_json, table, warn
from sitelore.errors import InvalidInput
from sitelore.models.roles import Models
from sitelore.pack.markdown import count

_FAULTS_SHOWN = 30

filter_models = click.option(
    "--filter-model",
    "names",
    metavar="NAME",
    multiple=True,
    help="A model to try each question with no history. Repeatable.  [default: the reader]",
)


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


def _size(tier: str, default: int, help: str) -> Callable[[options.Command], options.Command]:
    return click.option(
        tier, metavar="N", type=click.IntRange(1), default=default, show_default=True, help=help
    )


@click.command
@click.argument("questions", type=Path)
@click.argument("trajectories", nargs=-1, required=True, type=Path)
@click.option("--out", metavar="DIR", type=Path, required=True, help="The benchmark's folder.")
@_size("--small", 100, "Runs in the haystack that a domain shares.")
@_size("--medium", 500, "Runs in each question's own haystack.")
@click.option("--seed", metavar="N", default=0, show_default=True, help="Seeds every choice.")
@filter_models
@click.option("--no-filter", is_flag=True, help="Keep every question, and call no model.")
@prompts_option
@model_options("reader", "judge")
@options.as_json
def build(
    names: Sequence[str],
    no_filter: bool,
    prompts: Prompts,
    models: Models,
    as_json: bool,
    **recipe: Any,
) -> None:
    """Make a benchmark from labelled QUESTIONS and the TRAJECTORIES that answer them."""
    if no_filter and names:
        raise InvalidInput("--no-filter and --filter-model contradict each other; drop one")
    screen = None if no_filter else make_screen(names, models, prompts)
    report = building.build(building.Recipe(screen=screen, **recipe), progress_bar)
    if as_json:
        say_json(report)
        return
    rows = [["tier", "runs asked for", "runs in a haystack", "successes", "failures"]]
    for name, tier in report["tiers"].items():
        sizes = " to ".join(dict.fromkeys(str(tier[end]) for end in ("smallest", "largest")))
        rows.append(
            [name, str(recipe[name]), sizes, f"{tier['success']:.0%}", f"{tier['failure']:.0%}"]
        )
    say(
        f"Wrote {count(report['questions'], 'question')} and "
        f"{count(report['trajectories'], 'run')} to {recipe['out']}."
    )
    if screen:
        say(f"Dropped {count(len(report['dropped']), 'question')} that needed no history.")
    say(table(rows))


def make_screen(names: Sequence[str], models: Models, prompts: Prompts) -> Screen:
    if not (reader := models.role("reader").model) and not names:
        raise InvalidInput(
            "no model is set to try the questions; pass --filter-model, or else --no-filter"
        )
    return Screen(list(dict.fromkeys(names or [reader or ""])), Grader(models, prompts))
