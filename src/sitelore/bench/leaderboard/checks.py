"""The official packager's checks, and those it lacks: coverage, protocol, and honest metrics."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from pathlib import Path
from typing import Any

from sitelore.bench import files
from sitelore.bench.folder import ARGUMENTS, INPUTS, METRICS, RESULTS
from sitelore.bench.lafs import PUBLISHED
from sitelore.bench.metrics import aggregate, overview
from sitelore.bench.points import DOMAINS, OFFICIAL_QUESTIONS, OperatingPoint, StoredRun, departures

RUN_FILES = (METRICS, RESULTS, ARGUMENTS, INPUTS)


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
    return run.arguments.method or run.name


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
    # A folder that sitelore wrote is called after the run's name, and not after its method.
    named = method or (None if run.arguments.sitelore else run.conventional.get("name"))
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
