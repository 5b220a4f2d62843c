"""Stored runs, read back and grouped: the domains of one name and tier make an operating point."""

import re
from collections import defaultdict
from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, Self

import msgspec

from sitelore.bench.folder import RunFolder
from sitelore.bench.records import MAX_CONTEXT_TOKENS, Arguments, Result
from sitelore.evidence import Usage
from sitelore.models.settings import PRESETS

DOMAINS = ("web", "enterprise")
OFFICIAL_QUESTIONS = 451
OFFICIAL_READER, OFFICIAL_JUDGE = "qwen3.5-9b", "gpt-5.2"

_READER, _JUDGE = PRESETS["paper"]["reader"], PRESETS["paper"]["judge"]
PAPER_ARGUMENTS = {
    **{name: _READER[name] for name in ("temperature", "top_p", "top_k")},
    "max_completion_tokens": _READER["max_tokens"],
    "reader_enable_thinking": True,
    "memory_context_max_tokens": MAX_CONTEXT_TOKENS,
    "evaluator_reasoning_effort": _JUDGE["reasoning_effort"],
}


class _Hooked(msgspec.Struct):
    usage: Usage
    details: dict[str, Any]
    warnings: tuple[str, ...]
    failure: str | None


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
    def is_oracle(self) -> bool:
        return bool(self.arguments.sitelore and self.arguments.sitelore.oracle)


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


def _with_details(result: Result) -> Result:
    """Inside the official harness, a method can leave its details only with the hook."""
    try:
        left = msgspec.convert(result.memory_post_query_metadata, _Hooked)
    except msgspec.ValidationError:
        return result
    details = left.details | ({"failure": left.failure} if left.failure else {})
    return msgspec.structs.replace(
        result, memory_usage=left.usage, memory_details=details, memory_warnings=left.warnings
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
