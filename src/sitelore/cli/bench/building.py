"""`sitelore bench build`."""

from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

import click

from sitelore.bench.building import build as building
from sitelore.bench.building.screening import Screen
from sitelore.bench.judges import Grader
from sitelore.bench.prompts import Prompts
from sitelore.cli import options
from sitelore.cli.bench.planning import prompts_option
from sitelore.cli.model_options import model_options
from sitelore.cli.output import progress_bar, say, say_json, table
from sitelore.errors import InvalidInput
from sitelore.models.roles import Models
from sitelore.pack.markdown import count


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
@click.option(
    "--filter-model",
    "names",
    metavar="NAME",
    multiple=True,
    help="A model to try each question with no history. Repeatable.  [default: the reader]",
)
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
    screen = None if no_filter else _screen(names, models, prompts)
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


def _screen(names: Sequence[str], models: Models, prompts: Prompts) -> Screen:
    if not (reader := models.role("reader").model) and not names:
        raise InvalidInput(
            "no model is set to try the questions; pass --filter-model, or else --no-filter"
        )
    return Screen(list(dict.fromkeys(names or [reader or ""])), Grader(models, prompts))
