"""Commands that show what is stored."""

import json
import shutil
import sys
from collections.abc import Iterable
from dataclasses import replace
from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from sitelore.cli import options
from sitelore.cli.output import say, say_json, table, tracked, warn
from sitelore.errors import InvalidInput, NotFound
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.memory.engine import Engine
from sitelore.memory.reading import describe_state, describe_steps
from sitelore.pack.markdown import count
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
    with options.opened(store) as engine:
        trajectory, index = _find(engine, place)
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
                (name.replace("_", " "), f"{value:,}" if isinstance(value, int) else f"{value}")
            )
    say(table(rows))


def export(
    folder: Annotated[
        Path | None,
        Argument(
            metavar="[FOLDER]", help="Write here, with screenshots, and not to standard output."
        ),
    ] = None,
    ids: options.Ids = None,
    site: options.Site = None,
    tags: options.Tags = None,
    outcome: options.Outcome = None,
    since: options.Since = None,
    until: options.Until = None,
    store: options.Store = None,
    as_json: options.Json = False,
) -> None:
    """Write runs as JSON Lines, as they were added and with their present labels."""
    with options.opened(store) as engine:
        where = options.to_filter(ids, site, tags, outcome, since, until)
        runs = tracked(engine.trajectories(where), "Exporting")
        if folder is None:
            sys.stdout.writelines(_json_line(trajectory) for trajectory, _ in runs)
            return
        try:
            written = _write_folder(folder, runs)
        except OSError as error:
            raise InvalidInput(
                f"cannot export to {folder} ({error}); choose a new folder"
            ) from None
    if as_json:
        say_json({"exported": written, "folder": folder})
    else:
        warn(f"Exported {count(written, 'run')} to {folder}.")


def _write_folder(folder: Path, runs: Iterable[tuple[Trajectory, dict[int, Path]]]) -> int:
    """Screenshots are named by their content, so no id ever becomes a path."""
    (folder / "screenshots").mkdir(parents=True, exist_ok=True)
    written = 0
    with (folder / "trajectories.jsonl").open("x", encoding="utf-8") as file:
        for trajectory, screenshots in runs:
            states = list(trajectory.states)
            for index, path in screenshots.items():
                if path.is_file():
                    shutil.copyfile(path, folder / "screenshots" / path.name)
                    states[index] = replace(states[index], screenshot=f"screenshots/{path.name}")
            file.write(_json_line(replace(trajectory, states=states)))
            written += 1
    return written


def _json_line(trajectory: Trajectory) -> str:
    return json.dumps(trajectory.to_dict()) + "\n"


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
