"""`sitelore bench run`."""

import sys
from collections.abc import Sequence
from contextlib import redirect_stdout
from dataclasses import asdict, replace

import click

from sitelore.bench.prompts import Prompts
from sitelore.bench.running import run as running
from sitelore.bench.running.forecast import Forecast, forecast
from sitelore.bench.running.plan import Plan
from sitelore.cli import options
from sitelore.cli.bench.planning import data_argument, planned, prompts_option
from sitelore.cli.bench.tables import say_runs
from sitelore.cli.output import progress_bar, say, say_json, table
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
