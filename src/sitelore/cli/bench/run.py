"""`sitelore bench run` and `official`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace
from pathlib import Path

import click

from sitelore.bench import run as running
from sitelore.bench.folder import StoredRun, failed_queries
from sitelore.bench.judges import Prompts
from sitelore.bench.official.harness import Harness
from sitelore.bench.official.instruction import instructed
from sitelore.bench.plan import Plan
from sitelore.bench.run import Forecast, forecast
from sitelore.cli import options
from sitelore.cli.bench.plan import data_argument, planned, prompts_option
from sitelore.cli.bench.results import say_runs
from sitelore.cli.output import progress_bar, say, say_json, table, warn
from sitelore.evidence import Usage
from sitelore.pack.markdown import count


@click.command
@data_argument
@click.option("--no-reader", is_flag=True, help="Stop after the packs, and report evidence recall.")
@click.option("--dry-run", is_flag=True, help="Estimate the calls and tokens, and call no model.")
@click.option("--isolate", is_flag=True, help="Give each haystack a store of its own.")
@prompts_option
@planned
@options.as_json
def run(
    plans: Sequence[Plan],
    no_reader: bool,
    dry_run: bool,
    isolate: bool,
    prompts: Prompts,
    as_json: bool,
) -> None:
    """Benchmark a memory on DATA: a benchmark's folder, or `sample`.

    The method may be one of ours, an oracle, an entry point, or package.module:Class.
    Repeat the command to go on after a kill or to try errors again.
    """
    plans = [
        replace(
            plan,
            entrant=replace(plan.entrant, isolate=isolate),
            prompts=prompts,
            has_reader=not no_reader,
        )
        for plan in plans
    ]
    if dry_run:
        with redirect_stdout(sys.stderr):  # someone's memory may print
            forecasts = list(map(forecast, plans))
        _say_forecasts(forecasts, as_json)
        return
    with redirect_stdout(sys.stderr):
        for plan in plans:
            running.check(plan)
        results = [each for plan in plans for each in running.run(plan, progress_bar)]
    say_runs([plan.folder for plan in plans], results, as_json)


def _say_forecasts(forecasts: Sequence[Forecast], as_json: bool) -> None:
    if as_json:
        say_json(list(map(asdict, forecasts)))
        return
    for each in forecasts:
        rows = [["still to do", "calls", "tokens in", "tokens out"]]
        rows += [[stage, *_figures(usage)] for stage, usage in each.stages.items()]
        sizes = f"{count(each.haystacks, 'haystack')} of {count(each.trajectories, 'run')} in all"
        say(f"{each.run}: {count(each.questions, 'question')}, {sizes}\n{table(rows)}\n")


def _figures(usage: Usage | None) -> list[str]:
    if usage is None:
        return ["unknown"] * 3
    if usage.calls and not usage.input_tokens:
        return [f"{usage.calls:,}", "unknown", "unknown"]
    return [f"{n:,}" for n in (usage.calls, usage.input_tokens, usage.output_tokens)]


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

    Its prompts and its truncation are the leaderboard's. Repeat the command to go on.
    """
    plans = [instructed(plan, checkout) for plan in plans]
    harness = Harness(checkout, python or sys.executable, extra_arguments)
    harness.check(plans)
    for plan in plans:
        harness.run(plan, progress_bar)
        for failed in failed_queries(StoredRun.read(plan.folder)):
            warn(f"{plan.folder.path}: {failed}.")
    say_runs([plan.folder for plan in plans], [], as_json)
