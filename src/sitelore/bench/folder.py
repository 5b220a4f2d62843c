"""A run's folder: the official files, and the journal from which a killed run goes on."""

import os
import threading
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

from sitelore.bench import files
from sitelore.bench.records import Arguments, Entry, Result
from sitelore.errors import InvalidInput

ARGUMENTS = "run_args.json"
RESULTS = "per_question.jsonl"
METRICS = "aggregated_metrics.json"
INPUTS = "runtime_inputs"
QUESTIONS = f"{INPUTS}/questions.json"
HAYSTACKS = f"{INPUTS}/haystack.json"
MEMORY_CONFIG = f"{INPUTS}/memory_config.json"
JOURNAL = "journal.jsonl"


@dataclass(frozen=True)
class RunFolder:
    """It may as well have been written by the official harness."""

    path: Path

    @classmethod
    def find(cls, path: Path) -> list[Self]:
        """The run at this path, or else the runs directly below it."""
        below = [path] if (path / ARGUMENTS).is_file() else sorted(path.glob("*/"))
        if runs := [cls(each) for each in below if (each / ARGUMENTS).is_file()]:
            return runs
        raise InvalidInput(f"{path} holds no run; name a folder that `sitelore bench run` wrote")

    @property
    def is_finished(self) -> bool:
        results = self.path / RESULTS
        return results.is_file() and results.stat().st_size > 0

    def arguments(self) -> Arguments:
        return files.read_json(self.path / ARGUMENTS, Arguments)

    def amend_arguments(self, **changes: Any) -> None:
        """Keeps the keys that `Arguments` does not know."""
        written = files.read_json(self.path / ARGUMENTS, dict[str, Any])
        files.write_json(self.path / ARGUMENTS, written | changes)

    def questions(self) -> list[dict[str, Any]]:
        return files.read_json(self.path / QUESTIONS, list[dict[str, Any]])

    def haystacks(self) -> dict[str, list[str]]:
        return files.read_json(self.path / HAYSTACKS, dict[str, list[str]])

    def results(self) -> list[Result]:
        if not self.is_finished:
            raise InvalidInput(f"{self.path} has no results; repeat its command to finish it")
        return list(files.read_lines(self.path / RESULTS, Result))

    def write_results(self, results: Iterable[Result]) -> None:
        files.write_lines(self.path / RESULTS, results)

    def metrics(self) -> dict[str, Any]:
        return files.read_json(self.path / METRICS, dict[str, Any])

    def write_metrics(self, metrics: dict[str, Any]) -> None:
        files.write_json(self.path / METRICS, metrics)

    @contextmanager
    def journal(self) -> Iterator["Journal"]:
        """One process at a time holds it, so that two never pay for the same call."""
        with files.locked(self.path):
            yield Journal(self.path / JOURNAL)


class Journal:
    """Each pack, answer, verdict and error, on disk as it arrives. Threads may share it."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._mutex = threading.Lock()
        with files.writing(path):
            _drop_torn_line(path)

    def __iter__(self) -> Iterator[Entry]:
        return read_journal(self._path)

    def append(self, entry: Entry) -> None:
        line = f"{files.to_json(entry)}\n".encode()
        with self._mutex, files.writing(self._path), self._path.open("ab") as file:
            file.write(line)
            file.flush()
            os.fsync(file.fileno())


def read_journal(path: Path) -> Iterator[Entry]:
    """The whole lines, oldest first."""
    if not path.exists():
        return
    with files.reading(path), path.open("rb") as file:
        for number, line in enumerate(file, 1):
            if line.endswith(b"\n"):
                yield files.parse(line, cast(type[Entry], Entry), f"{path}:{number}")


def _drop_torn_line(path: Path) -> None:
    with path.open("a+b") as file:
        file.seek(0)
        file.truncate(sum(len(line) for line in file if line.endswith(b"\n")))
