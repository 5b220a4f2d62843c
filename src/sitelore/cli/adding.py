"""`sitelore add`. It imports the modules that write on use, so that a query starts sooner."""

import os
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import asdict
from itertools import chain
from pathlib import Path
from typing import TYPE_CHECKING

import click

from sitelore.cli import options
from sitelore.cli.output import embedding_progress, say, say_json, tracked, warn
from sitelore.pack.markdown import count
from sitelore.store.records import Verdict

if TYPE_CHECKING:
    from sitelore.memory.adding import AddReport

_WORTH_WORKERS = 4_000_000  # bytes; below this, starting processes takes longer than the work
_MAX_WORKERS = 8


@click.command
@click.argument("paths", metavar="PATH...", nargs=-1, required=True, type=Path)
@click.option("--replace", is_flag=True, help="Overwrite a stored run that has the same id.")
@click.option("--no-screenshots", is_flag=True, help="Do not copy screenshots into the store.")
@options.embedder
@options.store
@options.as_json
def add(
    paths: Sequence[Path],
    replace: bool,
    no_screenshots: bool,
    embedder: str | None,
    store: str | None,
    as_json: bool,
) -> None:
    """Add trajectories from files, folders or - for standard input.

    Bad records are reported and skipped.
    """
    report = add_paths(paths, store, embedder, replace=replace, screenshots=not no_screenshots)
    counts = {v.value: report.verdicts[v] for v in Verdict if v is not Verdict.REFUSED}
    for problem in report.problems:
        warn(str(problem))
    if report.unreadable_screenshots:
        missing = count(report.unreadable_screenshots, "screenshot")
        warn(f"{missing} could not be read; their runs are stored without them.")
    if as_json:
        say_json(counts | {"problems": [asdict(problem) for problem in report.problems]})
    else:
        others = {**counts, "not added": len(report.problems)}
        rest = "".join(f", {n} {name}" for name, n in others.items() if n and name != "added")
        say(f"Added {count(counts['added'], 'run')}{rest}.")
    if report.problems:
        raise SystemExit(1)


def add_paths(
    paths: Sequence[Path],
    store: str | None,
    embedder: str | None,
    *,
    replace: bool,
    screenshots: bool,
) -> "AddReport":
    from sitelore.formats.files import Problem, find_files, read_paths
    from sitelore.memory.adding import AddReport

    sources = read_paths(paths)
    problems = []
    for first in sources:
        if not isinstance(first, Problem):
            break
        problems.append(first)
    else:  # nothing to add, so no store is made
        return AddReport(problems=problems)
    with options.opened(store, embedder, create=True) as service, embedding_progress() as progress:
        return service.add(
            tracked(chain(problems, [first], sources), "Adding"),
            replace=replace,
            screenshots=screenshots,
            workers=_workers([path for path in find_files(paths) if isinstance(path, Path)]),
            progress=progress,
        )


def _workers(files: list[Path]) -> int:
    size = 0
    for file in files:
        with suppress(OSError):  # reading it will say why
            size += file.stat().st_size * (10 if file.suffix == ".gz" else 1)
    cores = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count()
    return min(cores or 1, _MAX_WORKERS) if size >= _WORTH_WORKERS else 1
