"""Finds trajectories in files and folders."""

import sys
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from itertools import islice
from pathlib import Path

from sitelore.errors import InvalidInput
from sitelore.formats.json_stream import Found, read_records
from sitelore.trajectory import Trajectory

STANDARD_INPUT = Path("-")

_SUFFIXES = (".json", ".jsonl", ".ndjson")


@dataclass(frozen=True)
class Problem:
    """Why a record was not added. `place` is `file:line`."""

    place: str
    cause: str

    def __str__(self) -> str:
        return f"{self.place}: {self.cause}"


@dataclass(frozen=True)
class Source:
    """A trajectory, where it was read, and the folder that its screenshot paths start from.

    With no folder, no path in it is opened.
    """

    trajectory: Trajectory
    place: str
    folder: Path | None


def read_paths(paths: Iterable[Path]) -> Iterator[Source | Problem]:
    for file in find_files(paths):
        if isinstance(file, Problem):
            yield file
        else:
            yield from _read_file(file)


def find_files(paths: Iterable[Path]) -> Iterator[Path | Problem]:
    """The paths, with each folder replaced by the JSON files below it."""
    for path in paths:
        files = list(_files_in(path)) if _is_folder(path) else [path]
        yield from files or [Problem(str(path), "the folder has no JSON file; name a file")]


def _files_in(folder: Path) -> Iterator[Path | Problem]:
    try:
        entries = sorted(path for path in folder.iterdir() if not path.name.startswith("."))
        files = list(filter(_is_json, entries))
        folders = [path for path in entries if path.is_dir() and not path.is_symlink()]
    except OSError as error:
        yield Problem(str(folder), f"cannot read the folder ({error.strerror}); check the path")
        return
    stems = [path.name.partition(".")[0] for path in files]
    if {"trajectories", "questions"} <= set(stems):  # a data set, whose other files are not runs
        yield from (path for path in files if path.name.startswith("trajectories"))
    elif folder / "sitelore.db" not in entries:  # nor are a store's
        yield from files
        for below in folders:
            yield from _files_in(below)


def _is_folder(path: Path) -> bool:
    try:
        return path.is_dir()
    except OSError:  # reading it as a file will say why
        return False


def _is_json(path: Path) -> bool:
    return path.name.lower().removesuffix(".gz").endswith(_SUFFIXES) and path.is_file()


def _read_file(path: Path) -> Iterator[Source | Problem]:
    try:
        is_piped = path == STANDARD_INPUT
        with open(sys.stdin.fileno() if is_piped else path, "rb", closefd=not is_piped) as file:
            results = (_to_source(found, path) for found in read_records(file))
            yield from _unless_foreign(results, path)
    except OSError as error:
        yield Problem(str(path), f"cannot read the file ({error.strerror}); check the path")


def _unless_foreign(results: Iterator[Source | Problem], path: Path) -> Iterator[Source | Problem]:
    """The results, with a file that opens with nothing but problems reported in brief."""
    held: list[Problem] = []
    for result in results:
        if isinstance(result, Source):
            yield from held
            yield result
            yield from results
            return
        held.append(result)
    if not held:
        yield Problem(str(path), "the file holds no records; name a trajectory file")
    yield from islice(held, 3)
    if len(held) > 3:
        cause = f"none of its {len(held):,} records is a trajectory; each needs an id and states"
        yield Problem(str(path), cause)


def _to_source(found: Found, path: Path) -> Source | Problem:
    place = f"{path}:{found.line}"
    if found.problem:
        return Problem(place, found.problem)
    try:
        return Source(Trajectory.from_dict(found.value), place, path.parent)
    except InvalidInput as error:
        return Problem(place, str(error))
