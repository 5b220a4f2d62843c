"""Commands that show what is stored, change it and look after it."""

import json
import os
from collections import Counter
from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.options import model_options
from sitelore.cli.output import (
    embedding_progress,
    progress_bar,
    say,
    say_json,
    table,
    tracked,
    warn,
)
from sitelore.errors import InvalidInput, NotFound
from sitelore.evidence import Usage
from sitelore.filters import EVERYTHING, UNKNOWN_OUTCOME, Filter
from sitelore.memory.service import Relabelling, Service
from sitelore.methods.method import DEFAULT_METHOD, Choice
from sitelore.models.roles import Models
from sitelore.pack.markdown import count
from sitelore.pack.runbook import INDEX, SKILL, as_skill
from sitelore.pack.runbook_folder import write_folder
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.sites import host_of
from sitelore.trajectory import Trajectory, well_formed


@click.command("list")
@options.filters
@options.store
@options.as_json
def list_(where: Filter, store: str | None, as_json: bool) -> None:
    """List the stored runs."""
    with options.opened(store) as service:
        runs = service.runs(where)
    if as_json:
        say_json([asdict(run) | {"time": run.time.isoformat()} for run in runs])
        return
    rows = [
        (
            run.id,
            run.time.date().isoformat(),
            run.outcome or UNKNOWN_OUTCOME,
            str(run.states),
            clip(run.sites[0], 32) + (f" +{len(run.sites) - 1}" if run.sites[1:] else ""),
            "".join(f"[{tag}] " for tag in run.tags) + clip(tidy(run.goal), 60),
        )
        for run in runs
    ]
    say(table([("ID", "TIME", "OUTCOME", "STATES", "SITE", "GOAL"), *rows]))


@click.command
@click.argument("place", metavar="ID[:STATE]")
@click.option("--raw", is_flag=True, help="Print a state's page as it was recorded.")
@options.store
@options.as_json
def show(place: str, raw: bool, store: str | None, as_json: bool) -> None:
    """Show a run's steps, or one of its states in full. States count from 0."""
    from sitelore.memory.transcript import describe_state, describe_steps

    with options.opened(store) as service:
        trajectory, index = _find(service, place)
    if raw and index is None:
        raise InvalidInput(f"--raw prints one state; name it, as in {trajectory.id}:0")
    if as_json:
        record = trajectory.to_dict()
        say_json(record if index is None else (record.get("states") or record["content"])[index])
    elif index is None:
        say(describe_steps(trajectory))
    else:
        say(trajectory.states[index].text if raw else describe_state(trajectory, index))


@click.command
@options.store
@options.as_json
def stats(store: str | None, as_json: bool) -> None:
    """Count what the store holds."""
    with options.opened(store) as service:
        figures = service.stats()
    if as_json:
        say_json(figures)
        return
    rows = []
    for name, value in figures.items():
        if isinstance(value, dict):
            rows += [(name, ""), *((f"  {key}", f"{number:,}") for key, number in value.items())]
        else:
            rows.append(
                (name.replace("_", " "), f"{value:,}" if isinstance(value, int) else value or "")
            )
    say(table(rows))


def _find(service: Service, place: str) -> tuple[Trajectory, int | None]:
    """An id may itself hold a colon; where both readings name a run, the citation wins."""
    trajectory_id, _, number = place.rpartition(":")
    if not (trajectory_id and number.isdecimal() and len(number) < 10):
        return service.get(place), None
    try:
        trajectory = service.get(trajectory_id)
    except NotFound:
        return service.get(place), None
    if int(number) >= len(trajectory.states):
        last = len(trajectory.states) - 1
        raise NotFound(f"{trajectory_id} has no state {number}; its states are 0 to {last}")
    return trajectory, int(number)


@click.command
@click.argument("ids", metavar="ID...", nargs=-1, required=True)
@click.option("--outcome", metavar="WORD", help="success, failure or unknown.")
@click.option(
    "--tag",
    "tags",
    metavar="TAG",
    multiple=True,
    help='Repeatable. Replaces the tags; "" clears them.',
)
@click.option("--site", metavar="NAME", help='The site of all its pages; "" clears it.')
@options.store
@options.as_json
def label(
    ids: tuple[str, ...],
    outcome: str | None,
    tags: tuple[str, ...],
    site: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Set the outcome, tags or site of runs."""
    with options.opened(store) as service:
        labelled = service.label(Filter.of(ids), Relabelling.of(outcome, tags or None, site))
    if as_json:
        say_json({"labelled": labelled})
    else:
        say(f"Labelled {count(len(labelled), 'run')}.")


@click.command
@click.argument("hosts", metavar="[HOST]...", nargs=-1)
@click.option("--name", metavar="NAME", help="Make the hosts one site of this name.")
@click.option("--apart", is_flag=True, help="Make each host a site of its own.")
@click.option("--reset", is_flag=True, help="Go back to the default for the hosts.")
@options.store
@options.as_json
def site(
    hosts: tuple[str, ...],
    name: str | None,
    apart: bool,
    reset: bool,
    store: str | None,
    as_json: bool,
) -> None:
    """Show which site each host belongs to, or change it."""
    if bool(name) + apart + reset != bool(hosts):
        raise InvalidInput("give hosts together with one of --name, --apart and --reset")
    given = [well_formed(host_of(host) or host.lower()) for host in hosts]
    with options.opened(store) as service:
        if given:
            service.declare_sites({h: h if apart else name and well_formed(name) for h in given})
        seen = {host for run in service.runs(EVERYTHING) for host in run.hosts} if given else ()
        sites = service.sites()
    for host in sorted(set(given).difference(seen)):
        warn(f"No stored run has visited {host}; this will hold once one has.")
    if as_json:
        say_json(sites)
    else:
        say(table([("HOST", "SITE"), *sites.items()]))


@click.command
@options.id_arguments
@click.option("--dry-run", is_flag=True, help="Only list what would go.")
@click.option(
    "--no-erase", is_flag=True, help="Be quick: leave the bytes to the next forget or reindex."
)
@click.option(
    "--notes", "with_notes", is_flag=True, help="Also the notes on screens that only they showed."
)
@options.filters
@options.store
@options.as_json
def forget(
    where: Filter, dry_run: bool, no_erase: bool, with_notes: bool, store: str | None, as_json: bool
) -> None:
    """Erase runs, and all that only they taught, down to their bytes on disk."""
    with options.opened(store) as service:
        if with_notes:
            forgotten, notes = service.forget_with_notes(where, dry_run, not no_erase)
        else:
            notes = service.notes_only_on(where)
            forgotten = service.forget(where, dry_run, not no_erase)
    if as_json:
        ids = {"notes": [note.id for note in notes]} if notes else {}
        say_json({"ids": forgotten, "dry_run": dry_run, **ids})
        return
    for note in notes:
        remedy = "" if with_notes else f" It stays until `sitelore note --remove {note.id}`."
        warn(f"Note {note.id} is on {note.url or note.title}, which no other run showed.{remedy}")
    verb = "Would forget" if dry_run else "Forgot"
    also = f" and {count(len(notes), 'note')}" if with_notes else ""
    say("\n".join([*forgotten, f"{verb} {count(len(forgotten), 'run')}{also}."]))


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


@click.command
@click.argument("folder", metavar="DIR", type=Path)
@click.option("--force", is_flag=True, help="Write over files that were edited, or are not pages.")
@click.option("--skill", is_flag=True, help="Write it as an Agent Skills folder, with a SKILL.md.")
@options.filters
@options.store
@options.as_json
def runbook(
    folder: Path, force: bool, skill: bool, where: Filter, store: str | None, as_json: bool
) -> None:
    """Write what is known of each site as Markdown."""
    with options.opened(store) as service:
        pages = service.runbook(where)
        visits = Counter(s for run in (service.runs(where) if skill else ()) for s in run.sites)
    if not pages:
        raise InvalidInput("there are no runs to write of; add some, or widen the filters")
    if skill:
        sites = sorted(visits, key=lambda site: (-visits[site], site))
        pages = as_skill(pages, folder.resolve().name, sites)
    report, start = write_folder(folder, pages, force), folder / (SKILL if skill else INDEX)
    if as_json:
        say_json({"index": start, **asdict(report)})
        return
    say(
        f"Wrote {count(len(report.written), 'page')}; {len(report.unchanged)} unchanged, "
        f"{len(report.removed)} removed. Start at {start}."
    )
