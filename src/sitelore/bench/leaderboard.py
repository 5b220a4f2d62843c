"""Gathers runs into the operating points of one method, and writes their archive."""

import io
import math
import re
import tarfile
import time
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.folder import (
    ARGUMENTS,
    DOMAINS,
    FAMILY,
    INPUTS,
    METRICS,
    MODES,
    MOST_FAILED,
    OFFICIAL_QUESTIONS,
    RESULTS,
    OperatingPoint,
    StoredRun,
    departures,
    failed_queries,
    find_runs,
)
from sitelore.bench.metrics import (
    MAX_SECONDS,
    MIN_SECONDS,
    PUBLISHED,
    Point,
    aggregate,
    frontier,
    lafs,
    overview,
)
from sitelore.errors import Conflict, InvalidInput

RUN_FILES = (METRICS, RESULTS, ARGUMENTS, INPUTS)


DESCRIPTION = "SYSTEM_DESCRIPTION.md"
OVERVIEW = "submission_overview.json"
POINTS = "operating_points"


def name_faults(what: str, name: str) -> Iterator[str]:
    if not re.fullmatch("[A-Za-z0-9._-]+", name) or not name.strip("."):
        yield f"the {what}'s name {name!r:.80} is not valid; use letters, digits, '.', '_' and '-'"


def faults(points: Sequence[OperatingPoint], method: str | None) -> Iterator[str]:
    """`method` is the name that the user gave, if any."""
    runs = [run for point in points for run in point.runs]
    for point in points:
        yield from name_faults("operating point", point.name)
        yield from (f"{point.name}: {fault}" for fault in _point_faults(point))
    for run in runs:
        found = (
            *_identity_faults(run, method),
            *_record_faults(run),
            *_metric_faults(run),
            *_file_faults(run),
        )
        yield from (f"{run.path}: {fault}" for fault in found)
    if len(tiers := {point.tier for point in points}) > 1:
        yield f"the tiers differ ({', '.join(sorted(tiers))}); make one package for each"
    if len(methods := {method or method_of(run) for run in runs}) > 1:
        yield f"the methods differ ({', '.join(sorted(methods))}); a package holds one"
    for domain in DOMAINS:
        haystacks = [run.folder.haystacks() for run in runs if run.domain == domain]
        if any(each != haystacks[0] for each in haystacks):
            yield f"the {domain} runs differ in their questions or haystacks; use the same data"


def method_of(run: StoredRun) -> str:
    """Version 0.1.0 recorded a mode as the method."""
    recorded = run.arguments.method
    return FAMILY if run.arguments.sitelore and recorded in MODES else recorded or run.name


def _point_faults(point: OperatingPoint) -> Iterator[str]:
    if point.tier not in PUBLISHED:
        yield f"the tier is {point.tier}; it must be small or medium, which --tier can say"
    if point.domains != sorted(DOMAINS):
        yield f"it has {' and '.join(point.domains)}; give one web run and one enterprise run"
        return
    figures = overview(aggregate(point.results))
    if missing := [name for name, value in figures.items() if value is None]:
        yield f"it has no {', '.join(missing)}; run and grade every question"
    elif not figures["memory_query_avg_seconds"]:
        yield "its latency is not a positive number; run it again"
    sizes = [_questions_in_domain(run) for run in point.runs]
    expected = sum(sizes) if all(sizes) else OFFICIAL_QUESTIONS
    if len(point.results) != expected:
        yield f"it is partial, with {len(point.results)} of {expected} questions; run them all"


def _questions_in_domain(run: StoredRun) -> int:
    """0 if neither the run nor the data beside its trajectories tells."""
    if run.arguments.sitelore and run.arguments.sitelore.questions_in_domain:
        return run.arguments.sitelore.questions_in_domain
    trajectories = run.arguments.trajectories_path
    if not trajectories or not (path := Path(trajectories).parent / "questions.jsonl").is_file():
        return 0
    return sum(row.get("domain") == run.domain for row in files.read_lines(path, dict[str, Any]))


def _identity_faults(run: StoredRun, method: str | None) -> Iterator[str]:
    if found := departures(run):
        yield f"{', and '.join(found)}; make the run with `sitelore bench official`"
    recorded = run.arguments.method
    # What sitelore wrote it may rename, and its folder is called after the run, not the method.
    named = None if run.arguments.sitelore else method or run.conventional.get("name")
    if recorded and named and recorded != named:
        yield f"it records the method {recorded}, not {named}; pass --method {recorded}"
    if not (method or recorded or run.conventional):
        yield "it records no method; pass --method"


def _record_faults(run: StoredRun) -> Iterator[str]:
    questions = run.folder.questions()
    asked = [str(each.get("id") or each.get("question_id")) for each in questions]
    answered = [each.question_id for each in run.results]
    if any(each.get("domain") != run.domain for each in questions):
        yield f"a question's domain is not {run.domain}; run one domain at a time"
    if len(set(asked)) < len(asked) or len(set(answered)) < len(answered):
        yield "a question's id stands twice; run it again"
    elif set(asked) != set(answered):
        yield f"it is partial: {RESULTS} and {INPUTS} hold different questions; finish the run"
    elif Counter(str(each.get("question_type")) for each in questions) != type_counts(run):
        yield f"the question types of {RESULTS} and {INPUTS} differ; run it again"
    if set(asked) != run.folder.haystacks().keys():
        yield "its haystacks are not those of its questions; run it again"
    if ungraded := sum(each.score is None for each in run.results):
        yield f"it is partial: {ungraded} of its questions lack a verdict; finish the run"
    if len(run.failures) > MOST_FAILED * len(run.results):
        yield f"{failed_queries(run)[0]}; mend that, and run it again under another --name"


def type_counts(run: StoredRun) -> Counter[str]:
    return Counter(sorted(each.question_type for each in run.results))


def _metric_faults(run: StoredRun) -> Iterator[str]:
    written, derived = map(_headlines, (run.folder.metrics(), aggregate(run.results)))
    if not written:
        yield f"{METRICS} lacks a figure of the overview; run it again"
    elif wrong := [name for name in derived if not _agree(written[name], derived[name])]:
        yield f"{wrong[0]} in {METRICS} does not follow from {RESULTS}; run it again"


def _headlines(metrics: dict[str, Any]) -> dict[str, object]:
    try:
        count = metrics["overall"]["count_all_questions"]
        return {"count_all_questions": count, **overview(metrics)}
    except (KeyError, TypeError):
        return {}


def _agree(written: object, derived: object) -> bool:
    if isinstance(written, int | float) and isinstance(derived, int | float):
        return math.isclose(written, derived, rel_tol=1e-6)
    return written == derived


def _file_faults(run: StoredRun) -> Iterator[str]:
    for path in packaged_paths(run):
        if path.is_symlink() or not (path.is_file() or path.is_dir()):
            yield f"{path.relative_to(run.path)} is a link or a special file; put a copy there"


def packaged_paths(run: StoredRun) -> list[Path]:
    return [*(run.path / name for name in RUN_FILES), *sorted((run.path / INPUTS).rglob("*"))]


def gather(named: Iterable[tuple[str | None, Path]], tier: str | None) -> list[OperatingPoint]:
    """A run that is given no point's name goes by its own."""
    points: dict[tuple[str, str], dict[Path, StoredRun]] = {}
    for name, path in named:
        for run in map(StoredRun.read, find_runs([path])):
            if tier and run.tier not in (tier, "unknown"):
                raise InvalidInput(
                    f"{run.path} is of the {run.tier} tier, not {tier}; leave it out"
                )
            points.setdefault((name or run.name, tier or run.tier), {})[run.path.resolve()] = run
    return [OperatingPoint(*key, list(runs.values())) for key, runs in points.items()]


@dataclass(frozen=True)
class Submission:
    name: str
    points: Sequence[OperatingPoint]
    description: Path
    code: Path
    method: str | None = None  # None: that of the runs

    @property
    def archive_name(self) -> str:
        return f"{self.name}.tar.gz"

    def write(self, folder: Path, force: bool) -> dict[str, Any]:
        """Returns the overview. Nothing is written unless every check passes."""
        if faults := list(self._faults()):
            raise InvalidInput("\n  ".join(["these runs cannot be packaged:", *faults]))
        archive = folder / self.archive_name
        if archive.exists() and not force:
            raise Conflict(f"{archive} exists; pass --force to replace it")
        summary, partial = self._overview(), archive.with_name(f"{archive.name}.part")
        with files.writing(archive):
            folder.mkdir(parents=True, exist_ok=True)
            try:
                with tarfile.open(partial, "w:gz", compresslevel=6) as tar:
                    for name, content in self._members(summary):
                        _add(tar, f"{self.name}/{name}", content)
                partial.replace(archive)
            finally:
                partial.unlink(missing_ok=True)
        return summary

    def _faults(self) -> Iterator[str]:
        yield from name_faults("submission", self.name)
        for path in (self.description, self.code):
            if not path.is_file():
                yield f"{path} is not a single file; name one"
        if self.code.name in (DESCRIPTION, OVERVIEW, POINTS):
            yield f"the package has its own {self.code.name}; rename the code file"
        yield from faults(self.points, self.method)

    def _members(self, summary: dict[str, Any]) -> Iterator[tuple[str, Path | dict[str, Any]]]:
        yield DESCRIPTION, self.description
        yield self.code.name, self.code
        yield OVERVIEW, summary
        for point in self.points:
            yield _figures_file(point), _figures(point)
            yield f"{POINTS}/{point.name}/operating_point_metadata.json", self._metadata(point)
            for run in point.runs:
                for path in filter(Path.is_file, packaged_paths(run)):
                    name = path.relative_to(run.path).as_posix()
                    content = self._arguments(run) if name == ARGUMENTS else path
                    yield f"{POINTS}/{point.name}/{run.domain}/{name}", content

    def _arguments(self, run: StoredRun) -> Path | dict[str, Any]:
        """The official check wants the submission's method in every run that records one."""
        path, method = run.path / ARGUMENTS, self._heading()["method"]
        if not run.arguments.sitelore or run.arguments.method in (None, method):
            return path
        written = files.read_json(path, dict[str, Any])
        written["sitelore"]["mode"] = run.arguments.sitelore.mode or run.arguments.method
        return written | {"method": method}

    def _heading(self) -> dict[str, str]:
        return {
            "submission_name": self.name,
            "method": self.method or method_of(self.points[0].runs[0]),
            "tier": self.points[0].tier,
            "generated_at_utc": files.now(),
        }

    def _metadata(self, point: OperatingPoint) -> dict[str, Any]:
        runs = {
            run.domain: {
                "source_run_dir": str(run.path.resolve()),
                "domain": run.domain,
                "question_count": len(run.results),
                "question_type_counts": dict(type_counts(run)),
                "model": run.arguments.model,
                "evaluator_model": run.arguments.evaluator_model,
            }
            for run in point.runs
        }
        return {
            **self._heading(),
            "operating_point_name": point.name,
            "included_run_files": RUN_FILES,
            "runs": runs,
        }

    def _overview(self) -> dict[str, Any]:
        entries, ours = [], []
        for point in self.points:
            figures = _figures(point)
            accuracy, seconds = figures["overall_full_set"], figures["memory_query_avg_seconds"]
            ours.append(Point(point.name, 100 * accuracy, seconds))
            entries.append(
                {
                    "name": point.name,
                    "metric_overview_file": _figures_file(point),
                    "overall_full_set": accuracy,
                    "memory_query_avg_seconds": seconds,
                    "lafs_accuracy_percentage_points": 100 * accuracy,
                    "lafs_latency_seconds": seconds,
                }
            )
        return {
            **self._heading(),
            "archive_name": self.archive_name,
            "system_description_file": DESCRIPTION,
            "code_file": self.code.name,
            "lafs": _lafs(self.points[0].tier, ours),
            "operating_points": entries,
        }


def _figures(point: OperatingPoint) -> dict[str, Any]:
    return overview(aggregate(point.results))


def _figures_file(point: OperatingPoint) -> str:
    return f"{POINTS}/{point.name}/metric_overview.json"


def _lafs(tier: str, ours: Sequence[Point]) -> dict[str, Any]:
    published, union = PUBLISHED[tier], [*PUBLISHED[tier], *ours]
    return {
        "tier": tier,
        "t_min_seconds": MIN_SECONDS,
        "t_max_seconds": MAX_SECONDS,
        "floor_accuracy": 0.0,
        "accuracy_unit": "percentage_points",
        "reference_lafs": lafs(published),
        "submission_lafs": lafs(union),
        "lafs_gain": lafs(union) - lafs(published),
        "reference_frontier": [point._asdict() for point in frontier(published)],
        "submission_frontier": [point._asdict() for point in frontier(union)],
    }


def _add(tar: tarfile.TarFile, name: str, content: Path | dict[str, Any]) -> None:
    """As a plain file, with nothing of its owner or its links."""
    if isinstance(content, Path):
        with files.reading(content):
            data = content.read_bytes()
    else:
        data = f"{files.to_json(content, indent=2)}\n".encode()
    member = tarfile.TarInfo(name)
    member.size, member.mtime = len(data), int(time.time())
    tar.addfile(member, io.BytesIO(data))
