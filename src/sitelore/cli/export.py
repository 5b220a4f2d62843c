"""Commands that take runs out of a store: to files, to another store, or to a backup and back."""

import json
import shutil
import sys
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing, contextmanager
from dataclasses import asdict
from pathlib import Path

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, tracked, warn
from sitelore.errors import InvalidInput, NotFound, StoreError
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory import copy as copier
from sitelore.memory import upkeep
from sitelore.memory.marking import carried
from sitelore.memory.service import Loaded, Service
from sitelore.pack.markdown import count
from sitelore.store.backend import Backend
from sitelore.store.embedded.backup import clone, rescued
from sitelore.store.open import folder_of, open_backend
from sitelore.store.screenshots import is_name_of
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
    """Write runs as JSON Lines, as they were added and with their present labels and marks."""
    damaged: list[str] = []
    with options.opened(store) as service:
        runs = _readable(service, tracked(service.ids(where), "Exporting"), damaged)
        marks = service.marks()

        def line(run: Trajectory) -> str:
            return json.dumps(run.to_dict() | carried(marks and service.marks(run.id))) + "\n"

        if folder is None:
            sys.stdout.writelines(line(stored.trajectory) for stored in runs)
        else:
            written = _write_folder(folder, runs, line, damaged)
            if as_json:
                say_json({"exported": written, "folder": folder})
            else:
                say(f"Exported {count(written, 'run')} to {folder}.")
    for mark in (mark for mark in marks if not mark.citation and where == EVERYTHING):
        warn(f"Not exported: mark {mark.id}, whose lesson no run teaches; `copy` keeps it.")
    for error in damaged:
        warn(f"Not exported: {error}.")
    if damaged:
        raise SystemExit(1)


def _readable(service: Service, ids: Iterable[str], damaged: list[str]) -> Iterator[Loaded]:
    """Goes on past damage, so that one bad run costs no other."""
    for trajectory_id in ids:
        try:
            yield service.load(trajectory_id)
        except NotFound:  # forgotten since it was listed
            continue
        except StoreError as error:
            damaged.append(str(error))


def _write_folder(
    folder: Path, runs: Iterable[Loaded], line: Callable[[Trajectory], str], damaged: list[str]
) -> int:
    written = 0
    try:
        folder.mkdir(parents=True, exist_ok=True)
        with (folder / "trajectories.jsonl").open("x", encoding="utf-8") as file:
            for stored in runs:
                names = _copy_screenshots(stored, folder)
                file.write(line(stored.pointing_to(names)))
                damaged += (
                    f"the screenshot of {stored.trajectory.id}:{state} is missing or damaged"
                    for state in sorted({*stored.screenshots, *stored.lost_screenshots} - {*names})
                )
                written += 1
    except OSError as error:
        cause = f"{error.filename or folder}: {error.strerror}"
        raise InvalidInput(f"cannot export ({cause}); choose another folder") from None
    return written


def _copy_screenshots(stored: Loaded, folder: Path) -> dict[int, str]:
    """They are named by their content, so no id ever becomes a path."""
    names = {}
    for state, path in stored.screenshots.items():
        if is_name_of(path.name, path):
            names[state] = f"screenshots/{path.name}"
            (folder / "screenshots").mkdir(exist_ok=True)
            shutil.copyfile(path, folder / names[state])
    return names


@click.command
@click.argument("source", metavar="FROM")
@click.argument("target", metavar="TO")
@click.option("--replace", is_flag=True, help="Overwrite what differs in TO.")
@click.option("--rescue", is_flag=True, help="FROM is damaged: take all that can still be read.")
@options.filters
@options.as_json
def copy(
    source: str, target: str, replace: bool, rescue: bool, where: Filter, as_json: bool
) -> None:
    """Copy a memory to another folder or cluster, and verify it. Run it again to resume."""
    if not (source and target):
        raise InvalidInput("FROM or TO is empty; name a folder or a cluster's store")
    with _source(source, rescue) as (backend, losses):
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
    report.problems[:0] = losses
    for problem in report.problems:
        warn(problem)
    if as_json:
        say_json(asdict(report))
    else:
        there = f", {report.already_there} there already" * bool(report.already_there)
        say(f"Copied {count(report.copied, 'run')}{there}. {_verdict(report.problems)}.")
    if report.problems:
        raise SystemExit(1)


@contextmanager
def _source(location: str, rescue: bool) -> Iterator[tuple[Backend, list[str]]]:
    if rescue:
        with rescued(folder_of(location)) as found:
            yield found
    else:
        with closing(open_backend(location, create=False)) as backend:
            yield backend, []


@click.command
@click.argument("folder", metavar="DIR")
@options.store
@options.as_json
def backup(folder: str, store: str | None, as_json: bool) -> None:
    """Copy the whole store to a new folder, even while it is in use, and verify the copy."""
    _clone("Backed up", folder_of(options.location(store)), folder_of(folder), as_json)


@click.command
@click.argument("folder", metavar="DIR")
@options.store
@options.as_json
def restore(folder: str, store: str | None, as_json: bool) -> None:
    """Make the store anew from a backup, and verify it."""
    _clone("Restored", folder_of(folder), folder_of(options.location(store)), as_json)


def _clone(done: str, source: Path, target: Path, as_json: bool) -> None:
    clone(source, target)
    with closing(open_backend(target, create=False)) as backend:
        runs = copier.runs_to_copy(backend, EVERYTHING)
        problems = upkeep.check(backend, tracked(runs, "Checking"))
    for problem in problems:
        warn(problem)
    if as_json:
        say_json({"runs": len(runs), "folder": target, "problems": problems})
    else:
        say(f"{done} {count(len(runs), 'run')} to {target}. {_verdict(problems)}.")
    if problems:
        raise SystemExit(1)


def _verdict(problems: list[str]) -> str:
    return f"Found {count(len(problems), 'problem')}" if problems else "Verified"
