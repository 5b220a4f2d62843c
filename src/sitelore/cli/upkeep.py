"""Commands that look after a store."""

import json
import os
from dataclasses import asdict

import click

from sitelore.cli import options
from sitelore.cli.model_options import model_options
from sitelore.cli.output import embedding_progress, progress_bar, say, say_json, tracked, warn
from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.filters import EVERYTHING, Filter
from sitelore.methods.registry import DEFAULT_METHOD, Choice
from sitelore.models.roles import Models
from sitelore.pack.markdown import count


@click.command
@options.method
@options.method_options
@click.option("--dry-run", is_flag=True, help="Only say what a method's index would cost.")
@options.filters
@model_options("controller", "embedder")
@options.embedder
@options.store
@options.as_json
def reindex(
    method: str,
    method_options: dict[str, str],
    dry_run: bool,
    where: Filter,
    models: Models,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Rebuild the atlas and the indexes, or build those of a --method.

    With --embedder, make every vector anew.
    """
    if method != DEFAULT_METHOD:
        if embedder and embedder != os.environ.get("SITELORE_EMBEDDER"):
            raise InvalidInput("--embedder is for the store's own vectors; use --embedder-model")
        _build(Choice(method, method_options, models), where, dry_run, store, as_json)
        return
    if dry_run or method_options or where != EVERYTHING:
        raise InvalidInput("--dry-run, --option and filters are for a method's index; add --method")
    with options.opened(store, embedder) as service, embedding_progress() as progress:
        service.reindex(lambda runs: tracked(runs, "Reindexing"), progress)
        figures = service.stats()
    if as_json:
        say_json(figures)
    else:
        say(f"Reindexed {count(figures['trajectories'], 'run')}.")


def _build(choice: Choice, where: Filter, dry_run: bool, store: str | None, as_json: bool) -> None:
    with options.opened_locally(store) as engine:
        estimate = engine.estimate(choice, where)
        forecast = f"{choice.name} will take about {_cost(estimate)}."
        if dry_run:
            say(json.dumps({"estimate": asdict(estimate)}, indent=2) if as_json else forecast)
            return
        if estimate.calls:
            warn(forecast)
        with progress_bar("Indexing", " parts") as progress:
            built = engine.build(choice, where, progress)
    for kind, times in built.fallbacks.items():
        warn(f"Unusable replies, replaced by the fallback: {times} ({kind}).")
    if as_json:
        say_json({"usage": asdict(built.usage), "fallbacks": dict(built.fallbacks)})
    else:
        say(f"{choice.name} is ready. It took {_cost(built.usage)}.")


def _cost(usage: Usage) -> str:
    tokens = f"{usage.input_tokens:,} tokens in and {usage.output_tokens:,} out"
    return f"{count(usage.calls, 'call')}, with {tokens}"


@click.command
@options.store
@options.as_json
def check(store: str | None, as_json: bool) -> None:
    """Verify the database, every run, the index and the screenshots."""
    with options.opened(store) as service:
        faults = service.check(lambda runs: tracked(runs, "Checking"))
    if as_json:
        say_json({"ok": not faults, "faults": faults})
    else:
        say("\n".join(faults) or "The store is sound.")
    if faults:
        raise SystemExit(1)
