"""A run's folder, with the journal from which it resumes, and stored runs as operating points."""

import os
import re
import threading
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self, cast

import msgspec

from sitelore.bench import files
from sitelore.bench.records import MAX_CONTEXT_TOKENS, Arguments, Cited, Entry, Result
from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.models.settings import PRESETS

ARGUMENTS = "run_args.json"
RESULTS = "per_question.jsonl"
METRICS = "aggregated_metrics.json"
INPUTS = "runtime_inputs"
QUESTIONS = f"{INPUTS}/questions.json"
HAYSTACKS = f"{INPUTS}/haystack.json"
MEMORY_CONFIG = f"{INPUTS}/memory_config.json"
JOURNAL = "journal.jsonl"
WHEREABOUTS = "whereabouts.json"

DOMAINS = ("web", "enterprise")
OFFICIAL_QUESTIONS = 451
OFFICIAL_READER, OFFICIAL_JUDGE = "qwen3.5-9b", "gpt-5.2"
# The operating points of a submission must share a method's name.
FAMILY, MODES = "sitelore", ("fast", "guided", "deep")
MOST_FAILED = 0.1  # the share of its queries that may fail, if a run is to stand for its method

_READER, _JUDGE = PRESETS["paper"]["reader"], PRESETS["paper"]["judge"]
PAPER_ARGUMENTS = {
    **{name: _READER[name] for name in ("temperature", "top_p", "top_k")},
    "max_completion_tokens": _READER["max_tokens"],
    "reader_enable_thinking": True,
    "memory_context_max_tokens": MAX_CONTEXT_TOKENS,
    "evaluator_reasoning_effort": _JUDGE["reasoning_effort"],
}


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


class _Hooked(msgspec.Struct):
    usage: Usage
    details: dict[str, Any]
    warnings: tuple[str, ...]
    failure: str | None
    citations: tuple[Cited, ...] = ()


@dataclass(frozen=True)
class StoredRun:
    folder: RunFolder
    arguments: Arguments
    results: Sequence[Result]

    @classmethod
    def read(cls, folder: RunFolder) -> Self:
        return cls(folder, folder.arguments(), list(map(_with_details, folder.results())))

    @property
    def path(self) -> Path:
        return self.folder.path

    @property
    def domain(self) -> str:
        return self.arguments.domain

    @property
    def conventional(self) -> dict[str, str]:
        """The `name` and `tier` in the folder's name, which the official harness writes nowhere."""
        pattern = f"(?P<name>.+)_{re.escape(self.domain)}_(?P<tier>[^_]+)"
        match = re.fullmatch(pattern, self.path.resolve().name)
        return match.groupdict() if match else {}

    @property
    def name(self) -> str:
        if self.arguments.sitelore:
            return self.arguments.sitelore.name
        return self.conventional.get("name") or self.arguments.method or "unnamed"

    @property
    def tier(self) -> str:
        return self.arguments.tier or self.conventional.get("tier", "unknown")

    @property
    def failures(self) -> list[str]:
        """Of the queries whose pack is a plainer method's, or empty."""
        ours = self.results if self.arguments.sitelore else ()
        return [cause for each in ours if (cause := each.memory_details.get("failure"))]

    @property
    def is_oracle(self) -> bool:
        return bool(self.arguments.sitelore and self.arguments.sitelore.oracle)

    @property
    def gave_answers(self) -> bool:
        return bool(self.arguments.sitelore and self.arguments.sitelore.answers)


@dataclass(frozen=True)
class OperatingPoint:
    name: str
    tier: str
    runs: Sequence[StoredRun]

    @property
    def results(self) -> list[Result]:
        return [result for run in self.runs for result in run.results]

    @property
    def domains(self) -> list[str]:
        return sorted(run.domain for run in self.runs)


def find_runs(paths: Iterable[Path]) -> list[RunFolder]:
    """In the order given, each once."""
    found = {run.path.resolve(): run for path in paths for run in RunFolder.find(path)}
    return list(found.values())


def read_points(folders: Iterable[RunFolder]) -> list[OperatingPoint]:
    namesakes: dict[str, list[StoredRun]] = defaultdict(list)
    for run in map(StoredRun.read, folders):
        namesakes[run.name].append(run)
    points: dict[tuple[str, str], list[StoredRun]] = defaultdict(list)
    for runs in namesakes.values():
        name_of = next((each for each in _NAMINGS if _tells_apart(each, runs)), _by_path)
        for run in sorted(runs, key=lambda each: each.tier != "small"):
            points[name_of(run), run.tier].append(run)
    return [OperatingPoint(name, tier, runs) for (name, tier), runs in points.items()]


def departures(run: StoredRun) -> list[str]:
    """How the run is known to differ from the official protocol."""
    arguments, ours = run.arguments, run.arguments.sitelore
    found = []
    if OFFICIAL_READER not in (arguments.model or "").lower():
        found.append(f"the reader is {arguments.model or 'not recorded'}, not Qwen3.5-9B")
    if OFFICIAL_JUDGE not in (arguments.evaluator_model or "").lower():
        found.append(f"the judge is {arguments.evaluator_model or 'not recorded'}, not GPT-5.2")
    own_prompts = ours and (ours.harness != "official" or ours.replaced_prompts)
    if own_prompts or any(result.judge for result in run.results):
        found.append("the prompts are not the official harness's")
    estimated = any(result.memory_context_tokens_estimated for result in run.results)
    if estimated or (ours and ours.tokenizer is None):
        found.append("truncation was estimated")
    if run.is_oracle:
        found.append("an oracle was shown where the answers are")
    return found


def other_settings(run: StoredRun) -> list[str]:
    """The leaderboard checks none of these, and the bare harness leaves out the sampling."""
    names = [k for k, v in PAPER_ARGUMENTS.items() if getattr(run.arguments, k) != v]
    return [f"these settings are not the paper's: {', '.join(names)}"] if names else []


def failed_queries(run: StoredRun) -> list[str]:
    if not (causes := run.failures):
        return []
    return [f"{len(causes)} of {len(run.results)} queries failed or fell back ({causes[0]})"]


def _with_details(result: Result) -> Result:
    """Inside the official harness, a method can leave its details only with the hook."""
    try:
        left = msgspec.convert(result.memory_post_query_metadata, _Hooked)
    except msgspec.ValidationError:
        return result
    details = left.details | ({"failure": left.failure} if left.failure else {})
    return msgspec.structs.replace(
        result,
        memory_usage=left.usage,
        memory_details=details,
        memory_warnings=left.warnings,
        memory_citations=left.citations,
    )


def _by_path(run: StoredRun) -> str:
    return str(run.path)


_NAMINGS: tuple[Callable[[StoredRun], str], ...] = (
    lambda run: run.name,
    lambda run: f"{run.path.resolve().parent.name}/{run.name}",
    lambda run: f"{run.path.parent}/{run.name}",
)


def _tells_apart(name_of: Callable[[StoredRun], str], runs: Sequence[StoredRun]) -> bool:
    return len({(name_of(run), run.tier, run.domain) for run in runs}) == len(runs)
