"""Commands that show what is stored."""

from typing import Annotated

from typer import Argument, Option

from sitelore.cli import options
from sitelore.cli.output import say, say_json, table
from sitelore.errors import InvalidInput, NotFound
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.memory.engine import Engine
from sitelore.page.actions import clip
from sitelore.page.tree import tidy
from sitelore.trajectory import Trajectory


def list_(
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """List the stored runs."""
    with options.opened(store) as engine:
        runs = engine.runs(options.to_filter(ids, site, tags, outcome, since, until))
    if as_json:
        say_json(
            [
                {
                    "id": run.id,
                    "time": run.time.isoformat(),
                    "outcome": run.labels.outcome,
                    "states": run.states,
                    "sites": sites,
                    "tags": run.labels.tags,
                    "goal": run.goal,
                }
                for run, sites in runs
            ]
        )
        return
    rows = [
        (
            run.id,
            run.time.date().isoformat(),
            run.labels.outcome or UNKNOWN_OUTCOME,
            str(run.states),
            clip(sites[0], 32) + (f" +{len(sites) - 1}" if sites[1:] else ""),
            "".join(f"[{tag}] " for tag in run.labels.tags) + clip(tidy(run.goal), 60),
        )
        for run, sites in runs
    ]
    say(table([("ID", "TIME", "OUTCOME", "STATES", "SITE", "GOAL"), *rows]))


def show(
    place: Annotated[str, Argument(metavar="ID[:STATE]")],
    raw: Annotated[bool, Option("--raw", help="Print a state's page as it was recorded.")] = False,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Show a run's steps, or one of its states in full. States count from 0."""
    from sitelore.memory.reading import describe_state, describe_steps

    with options.opened(store) as engine:
        trajectory, index = _find(engine, place)
    if raw and index is None:
        raise InvalidInput(f"--raw prints one state; name it, as in {trajectory.id}:0")
    if as_json:
        record = trajectory.to_dict()
        say_json(record if index is None else (record.get("states") or record["content"])[index])
    elif index is None:
        say(describe_steps(trajectory))
    else:
        say(trajectory.states[index].text if raw else describe_state(trajectory, index))


def stats(store: options.Store = None, as_json: options.Json = False) -> None:
    """Count what the store holds."""
    with options.opened(store) as engine:
        figures = engine.stats()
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


def _find(engine: Engine, place: str) -> tuple[Trajectory, int | None]:
    """An id may itself hold a colon; where both readings name a run, the citation wins."""
    trajectory_id, _, number = place.rpartition(":")
    if not (trajectory_id and number.isdecimal() and len(number) < 10):
        return engine.get(place), None
    try:
        trajectory = engine.get(trajectory_id)
    except NotFound:
        return engine.get(place), None
    if int(number) >= len(trajectory.states):
        last = len(trajectory.states) - 1
        raise NotFound(f"{trajectory_id} has no state {number}; its states are 0 to {last}")
    return trajectory, int(number)
