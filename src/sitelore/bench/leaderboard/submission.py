"""Gathers runs into the operating points of one method, and writes their archive."""

import io
import tarfile
import time
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.lafs import MAX_SECONDS, MIN_SECONDS, PUBLISHED, Point, frontier, lafs
from sitelore.bench.leaderboard import checks
from sitelore.bench.metrics import aggregate, overview
from sitelore.bench.points import OperatingPoint, StoredRun, find_runs
from sitelore.errors import Conflict, InvalidInput

DESCRIPTION = "SYSTEM_DESCRIPTION.md"
OVERVIEW = "submission_overview.json"
POINTS = "operating_points"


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
        yield from checks.name_faults("submission", self.name)
        for path in (self.description, self.code):
            if not path.is_file():
                yield f"{path} is not a single file; name one"
        if self.code.name in (DESCRIPTION, OVERVIEW, POINTS):
            yield f"the package has its own {self.code.name}; rename the code file"
        yield from checks.faults(self.points, self.method)

    def _members(self, summary: dict[str, Any]) -> Iterator[tuple[str, Path | dict[str, Any]]]:
        yield DESCRIPTION, self.description
        yield self.code.name, self.code
        yield OVERVIEW, summary
        for point in self.points:
            yield _figures_file(point), _figures(point)
            yield f"{POINTS}/{point.name}/operating_point_metadata.json", self._metadata(point)
            for run in point.runs:
                for path in filter(Path.is_file, checks.packaged_paths(run)):
                    name = path.relative_to(run.path).as_posix()
                    yield f"{POINTS}/{point.name}/{run.domain}/{name}", path

    def _heading(self) -> dict[str, str]:
        return {
            "submission_name": self.name,
            "method": self.method or checks.method_of(self.points[0].runs[0]),
            "tier": self.points[0].tier,
            "generated_at_utc": files.now(),
        }

    def _metadata(self, point: OperatingPoint) -> dict[str, Any]:
        runs = {
            run.domain: {
                "source_run_dir": str(run.path.resolve()),
                "domain": run.domain,
                "question_count": len(run.results),
                "question_type_counts": dict(checks.type_counts(run)),
                "model": run.arguments.model,
                "evaluator_model": run.arguments.evaluator_model,
            }
            for run in point.runs
        }
        return {
            **self._heading(),
            "operating_point_name": point.name,
            "included_run_files": checks.RUN_FILES,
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
