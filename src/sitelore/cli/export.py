"""Commands that take runs out of a store: to files, or to another store."""

import json
import shutil
import sys
from collections.abc import Iterable, Iterator
from contextlib import closing
from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, tracked, warn
from sitelore.errors import InvalidInput, NotFound, StoreError
from sitelore.filters import Filter
from sitelore.memory import copy as copier
from sitelore.memory.service import Loaded, Service
from sitelore.pack.markdown import count
from sitelore.store.open import open_backend
from sitelore.trajectory import Trajectory


@click.command
@options.id_arguments
@click.option(
    "--folder",
    metavar="DIR",
    type=Path,
    help="Write here, with screenshots, and not to standard output.",
)
@options.filters
@options.store
@options.as_json
def export(where: Filter, folder: Path | None, store: str | None, as_json: bool) -> None:
    """Write runs as JSON Lines, as they were added and with their present labels."""
    damaged: list[StoreError] = []
    with options.opened(store) as service:
        runs = _readable(service, tracked(service.ids(where), "Exporting"), damaged)
        if folder is None:
            sys.stdout.writelines(_json_line(stored.trajectory) for stored in runs)
        elif as_json:
            say_json({"exported": _write_folder(folder, runs), "folder": folder})
        else:
            say(f"Exported {count(_write_folder(folder, runs), 'run')} to {folder}.")
    for error in damaged:
        warn(f"Not exported: {error}.")
    if damaged:
        raise SystemExit(1)


def _readable(service: Service, ids: Iterable[str], damaged: list[StoreError]) -> Iterator[Loaded]:
    """Goes on past damage, since an export is how a damaged store is rescued."""
    for trajectory_id in ids:
        try:
            yield service.load(trajectory_id)
        except NotFound:  # forgotten since it was listed
            continue
        except StoreError as error:
            damaged.append(error)


def _write_folder(folder: Path, runs: Iterable[Loaded]) -> int:
    written = 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "trajectories.jsonl").open("x", encoding="utf-8") as file:
            for stored in runs:
                file.write(_json_line(stored.pointing_to(_copy_screenshots(stored, folder))))
                written += 1
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        raise InvalidInput(f"cannot export ({cause}); choose another folder") from None
    return written


def _copy_screenshots(stored: Loaded, folder: Path) -> dict[int, str]:
    """They are named by their content, so no id ever becomes a path."""
    names = {}
    for state, path in stored.screenshots.items():
        if path.is_file():
            names[state] = f"screenshots/{path.name}"
            (folder / "screenshots").mkdir(exist_ok=True)
            shutil.copyfile(path, folder / names[state])
    return names


def _json_line(trajectory: Trajectory) -> str:
    return json.dumps(trajectory.to_dict()) + "\n"


@click.command
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--replace", is_flag=True, help="Overwrite what differs in TO.")
@options.filters
@options.as_json
def copy(source: str, target: str, replace: bool, where: Filter, as_json: bool) -> None:
    """Copy a memory to another folder or cluster, and verify it. Run it again to resume."""
    if not (source and target):
        raise InvalidInput("FROM or TO is empty; name a folder or a cluster's store")
    with closing(open_backend(source, create=False)) as backend:
        runs = copier.runs_to_copy(backend, where)
        with (
            options.opened_locally(target, create=True) as engine,
            embedding_progress() as progress,
        ):
            report = copier.copy(
                backend,
                engine,
                runs,
                replace=replace,
                track=lambda work: tracked(work, "Copying"),
                progress=progress,
            )
    for problem in report.problems:
        warn(problem)
    if as_json:
        say_json(asdict(report))
    else:
        there = f", {report.already_there} there already" * bool(report.already_there)
        ending = (
            f"Found {count(len(report.problems), 'problem')}" if report.problems else "Verified"
        )
        say(f"Copied {count(report.copied, 'run')}{there}. {ending}.")
    if report.problems:
        raise SystemExit(1)
