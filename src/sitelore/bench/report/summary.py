"""The figures of one operating point."""

from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from typing import Any

from msgspec import Struct

from sitelore.bench.folder import METRICS
from sitelore.bench.lafs import PUBLISHED, lafs_gain
from sitelore.bench.metrics import TWINNED, aggregate
from sitelore.bench.points import (
    OFFICIAL_QUESTIONS,
    OperatingPoint,
    StoredRun,
    departures,
    other_settings,
)
from sitelore.bench.questions import PREMISE_CHECKER, ability, scorer_name
from sitelore.bench.records import Result
from sitelore.bench.report.rates import Rate
from sitelore.bench.scoring import GOTCHAS_CHECKER, JUDGED
from sitelore.evidence import Usage
from sitelore.pack.markdown import count

ABILITIES = (*TWINNED, "gotchas", "premise")
FORMATS = {
    "norm_phrase_set_match": "phrases",
    "norm_phrase_set_match_ordered": "ordered",
    "true or false": "true/false",
    "mc_choice_match": "one choice",
    "mc_choice_set_match": "choices",
    PREMISE_CHECKER: "premise",
    GOTCHAS_CHECKER: "gotcha",
}


class Summary(Struct, frozen=True, kw_only=True):
    """A rate is None, or is left out, where no question counts towards it."""

    name: str
    tier: str
    domains: list[str]
    folders: list[str]
    oracle: bool
    questions: int
    accuracy: Rate | None
    unknown: Rate | None
    by_ability: dict[str, Rate]
    by_ability_with_twins: dict[str, Rate]
    by_scoring: dict[str, Rate]
    by_format: dict[str, Rate]
    by_domain: dict[str, Rate]
    evidence_recall: Rate | None
    recall_by_ability: dict[str, Rate]
    seconds: float | None
    p95_seconds: float | None
    lafs_gain: float | None
    pack_tokens: float | None
    truncated: int
    usage: dict[str, Usage]
    errors: dict[str, int]
    fallbacks: dict[str, int]
    commands: dict[str, int]
    caveats: list[str]


def summarise(point: OperatingPoint) -> Summary:
    results = point.results
    metrics = aggregate(results)
    accuracy, seconds = Rate.of(map(correct, results)), metrics["memory_query"]["avg_seconds"]
    oracle = any(run.is_oracle for run in point.runs)
    gain = None
    if accuracy and seconds and point.tier in PUBLISHED and not oracle:
        gain = lafs_gain(point.tier, [(100 * accuracy.value, seconds)])
    by_domain = {run.domain: Rate.of(map(correct, run.results)) for run in point.runs}
    return Summary(
        name=point.name,
        tier=point.tier,
        domains=point.domains,
        folders=[str(run.path) for run in point.runs],
        oracle=oracle,
        questions=len(results),
        accuracy=accuracy,
        unknown=Rate.of(bool(each.is_unknown) for each in results if each.score is not None),
        by_ability=_rates(results, ability_of, correct),
        by_ability_with_twins=_rates(results, lambda r: r.category.removesuffix("-abs"), correct),
        by_scoring=_rates(results, _scoring_of, correct),
        by_format=_rates(results, format_of, correct),
        by_domain={domain: rate for domain, rate in by_domain.items() if rate},
        evidence_recall=Rate.of(map(recalled, results)),
        recall_by_ability=_rates(results, ability_of, recalled),
        seconds=seconds,
        p95_seconds=metrics["memory_query"]["p95_seconds"],
        lafs_gain=gain,
        pack_tokens=metrics["memory_context"]["avg_final_tokens"],
        truncated=metrics["memory_context"]["num_truncated_sequences"],
        usage=_usage(point),
        errors=metrics["errors"]["by_stage"],
        fallbacks=_fallbacks(point),
        commands=_counts(each.memory_details.get("commands") for each in results),
        caveats=_caveats(point) if accuracy else [],
    )


def correct(result: Result) -> bool | None:
    return None if result.score is None else result.score > 0


def recalled(result: Result) -> bool | None:
    return result.evidence_recalled


def ability_of(result: Result) -> str:
    return ability(result.category)


def format_of(result: Result) -> str:
    scorer = scorer_name(result.eval_function)
    if scorer not in JUDGED and result.answer_gold.strip().lower() in ("true", "false"):
        scorer = "true or false"
    return FORMATS.get(scorer, scorer)


def _scoring_of(result: Result) -> str:
    return "judged" if scorer_name(result.eval_function) in JUDGED else "rule"


def _rates(
    results: Sequence[Result],
    group_of: Callable[[Result], str],
    outcome: Callable[[Result], bool | None],
) -> dict[str, Rate]:
    groups: dict[str, list[bool | None]] = {}
    for result in results:
        groups.setdefault(group_of(result), []).append(outcome(result))
    return {name: rate for name, outcomes in groups.items() if (rate := Rate.of(outcomes))}


def _usage(point: OperatingPoint) -> dict[str, Usage]:
    results = point.results
    built = _counts(_build(run).get("usage") for run in point.runs)
    read = [each.usage for each in results if each.response_raw is not None]
    judged = [each.judge_usage for each in results if each.judge_usage]
    stages = {
        "build": [Usage(*(built.get(k, 0) for k in ("calls", "input_tokens", "output_tokens")))],
        "query": [each.memory_usage for each in results],
        "reader": [Usage(1, each.prompt_tokens, each.completion_tokens) for each in read],
        "judge": [Usage(1, each.prompt_tokens, each.completion_tokens) for each in judged],
    }
    return {stage: sum(usages, Usage()) for stage, usages in stages.items()}


def _fallbacks(point: OperatingPoint) -> dict[str, int]:
    details = [result.memory_details for result in point.results]
    built = _counts(_build(run).get("fallbacks") for run in point.runs)
    return _counts(
        [
            {"whole pack": sum(bool(each.get("failure")) for each in details)},
            *(each.get("fallbacks") for each in details),
            {f"{kind} (build)": n for kind, n in built.items()},
        ]
    )


def _build(run: StoredRun) -> Mapping[str, Any]:
    built = run.folder.metrics().get("memory_build") if (run.path / METRICS).is_file() else None
    return built if isinstance(built, Mapping) else {}


def _counts(tallies: Iterable[object]) -> dict[str, int]:
    """Anyone's method may have written these, so whatever is not a count is passed over."""
    total: Counter[str] = Counter()
    for tally in tallies:
        if isinstance(tally, Mapping):
            total.update({kind: n for kind, n in tally.items() if isinstance(n, int) and n})
    return dict(total)


def _caveats(point: OperatingPoint) -> list[str]:
    """Why the accuracy cannot stand beside a published one."""
    found = [each for run in point.runs for each in (*departures(run), *other_settings(run))]
    if (asked := len(point.results)) != OFFICIAL_QUESTIONS:
        found.insert(0, f"it has {count(asked, 'question')}, not the official {OFFICIAL_QUESTIONS}")
    if any(result.score is None for result in point.results):
        found.append("some questions have no verdict")
    return list(dict.fromkeys(found))
