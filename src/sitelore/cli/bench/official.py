"""`sitelore bench official`."""

import sys
from collections.abc import Sequence
from pathlib import Path

import click

from sitelore.bench.official.harness import Harness
from sitelore.bench.running.plan import Plan
from sitelore.cli import options
from sitelore.cli.bench.planning import data_argument, planned
from sitelore.cli.bench.tables import say_runs
from sitelore.cli.output import progress_bar


@click.command
@click.argument("checkout", type=Path)
@data_argument
@click.argument("extra_arguments", metavar="[-- HARNESS_FLAG...]", nargs=-1)
@click.option("--python", metavar="PATH", help="The harness's Python.  [default: sitelore's own]")
@planned
@options.as_json
def official(
    plans: Sequence[Plan],
    checkout: Path,
    extra_arguments: Sequence[str],
    python: str | None,
    as_json: bool,
) -> None:
    """Run one of our methods on DATA through CHECKOUT, your copy of the official harness.

    Its prompts and its truncation are the leaderboard's. It cannot resume.
    """
    harness = Harness(checkout, python or sys.executable, extra_arguments)
    for plan in plans:
        harness.check(plan)
    for plan in plans:
        harness.run(plan, progress_bar)
    say_runs([plan.folder for plan in plans], [], as_json)
