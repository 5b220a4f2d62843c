"""Commands that show what is stored."""

from dataclasses import asdict

import click

from sitelore.cli import options
from sitelore.cli.output import say, say_json, table
from sitelore.errors import InvalidInput, NotFound
from sitelore.filters import UNKNOWN_OUTCOME, Filter
from sitelore.memory.service import Service
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.trajectory import Trajectory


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
    from sitelore.memory.reading import describe_state, describe_steps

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
