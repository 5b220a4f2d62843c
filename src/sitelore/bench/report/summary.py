"""A report's figures: each operating point's own, with intervals, and those that take two."""

import math
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import Any, Self, TypeAlias

import numpy as np
from msgspec import Struct

from sitelore.bench.dataset import PREMISE_CHECKER, ability, scorer_name
from sitelore.bench.diagnosis import MISTAKES, READING_ERROR, Key
from sitelore.bench.folder import (
    METRICS,
    OFFICIAL_QUESTIONS,
    OperatingPoint,
    StoredRun,
    departures,
    other_settings,
)
from sitelore.bench.metrics import PUBLISHED, TWINNED, aggregate, lafs_gain
from sitelore.bench.records import Result
from sitelore.bench.report.tool_use import ToolUse
from sitelore.bench.scoring import GOTCHAS_CHECKER, JUDGED
from sitelore.errors import InvalidInput
from sitelore.evidence import Usage
from sitelore.pack.markdown import count

_Z = NormalDist().inv_cdf(0.975)
_RESAMPLES, _SEED = 10_000, 0
NO_SITE = "(none)"

BLENDED = (*TWINNED, "gotchas")
ABILITIES = (*BLENDED, "premise")
FORMATS = {
    "norm_phrase_set_match": "phrases",
    "norm_phrase_set_match_ordered": "ordered",
    "true or false": "true/false",
    "mc_choice_match": "one choice",
    "mc_choice_set_match": "choices",
    PREMISE_CHECKER: "premise",
    GOTCHAS_CHECKER: "gotcha",
}

Measure: TypeAlias = Callable[[Result], bool | None]


class Rate(Struct, frozen=True):
    value: float
    low: float
    high: float
    count: int

    @classmethod
    def of(cls, outcomes: Iterable[float | None]) -> Self | None:
        """The mean and Wilson's interval, which is too wide if outcomes lie between 0 and 1."""
        known = [each for each in outcomes if each is not None]
        if not (count := len(known)):
            return None
        value, pull = sum(known) / count, _Z**2 / count
        centre = (value + pull / 2) / (1 + pull)
        reach = math.sqrt(pull * (value * (1 - value) + pull / 4)) / (1 + pull)
        return cls(value, max(centre - reach, 0.0), min(centre + reach, 1.0), count)


class Difference(Struct, frozen=True):
    """The second of each pair less the first."""

    value: float
    low: float
    high: float
    count: int
    won: int
    lost: int
    p_value: float
    bootstrap_p: float

    @classmethod
    def of(cls, pairs: Iterable[tuple[bool, bool]]) -> Self | None:
        """Agresti and Min's interval, which adds half a question to each cell; McNemar's test."""
        cells = Counter(pairs)
        if not (count := cells.total()):
            return None
        won, lost, padded = cells[False, True], cells[True, False], count + 2
        centre = (won - lost) / padded
        reach = _Z * math.sqrt(won + lost + 1 - (won - lost) ** 2 / padded) / padded
        low, high = max(centre - reach, -1.0), min(centre + reach, 1.0)
        tests = _sign_test(won, lost), _bootstrap(won, lost, count)
        return cls((won - lost) / count, low, high, count, won, lost, *tests)


def _sign_test(won: int, lost: int) -> float:
    tail = sum(math.comb(won + lost, fewer) for fewer in range(min(won, lost) + 1))
    return min(1.0, 2 * tail / (1 << (won + lost)))


def _bootstrap(won: int, lost: int, count: int) -> float:
    """The share of resamples of the questions in which the second run is not ahead.

    Only how many of those drawn were won and lost matters, so those counts are what is drawn.
    """
    shares = np.array([won, lost, count - won - lost]) / count
    drawn = np.random.default_rng(_SEED).multinomial(count, shares, _RESAMPLES)
    return (1 + int(np.sum(drawn[:, 0] <= drawn[:, 1]))) / (1 + _RESAMPLES)


class Site(Struct, frozen=True):
    questions: int
    accuracy: Rate | None
    evidence_recall: Rate | None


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
    by_site: dict[str, Site]
    mistakes: dict[str, int]  # the wrong answers, by class
    reading_errors_without_evidence: int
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
    tool_use: ToolUse | None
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
    keys = [Key.read(run.folder) for run in point.runs]
    keyed = [(key, each) for key, run in zip(keys, point.runs, strict=True) for each in run.results]
    classed = [(key.mistake(result), result) for key, result in keyed]
    mistakes = Counter(kind for kind, _ in classed)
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
        by_ability_with_twins=_rates(results, _blended, correct),
        by_scoring=_rates(results, _scoring_of, correct),
        by_format=_rates(results, format_of, correct),
        by_domain={domain: rate for domain, rate in by_domain.items() if rate},
        by_site=_sites(keyed),
        mistakes={kind: mistakes[kind] for kind in MISTAKES if mistakes[kind]},
        reading_errors_without_evidence=sum(
            kind == READING_ERROR and recalled(each) is False for kind, each in classed
        ),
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
        tool_use=ToolUse.of(results),
        caveats=_caveats(point) if accuracy else [],
    )


def correct(result: Result) -> bool | None:
    return None if result.score is None else result.score > 0


def recalled(result: Result) -> bool | None:
    return result.evidence_recalled


def ability_of(result: Result) -> str:
    return ability(result.category)


def _blended(result: Result) -> str:
    """Its ability as the paper counts it, where a false-premise twin goes with its original."""
    return result.category.removesuffix("-abs")


def _sites(keyed: Iterable[tuple[Key, Result]]) -> dict[str, Site]:
    """Nothing, if no question names its site."""
    groups: dict[str, list[Result]] = {}
    for key, result in keyed:
        groups.setdefault(key.site(result) or NO_SITE, []).append(result)
    return {
        site: Site(len(group), Rate.of(map(correct, group)), Rate.of(map(recalled, group)))
        for site, group in sorted(groups.items())
        if groups.keys() != {NO_SITE}
    }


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
    were_read = (run for run in point.runs if not run.gave_answers)
    read = [r.usage for run in were_read for r in run.results if r.response_raw is not None]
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


_MEASURES: dict[str, Measure] = {"accuracy": correct, "evidence recall": recalled}


class TierMean(Struct, frozen=True):
    """Over the questions that count in both tiers."""

    name: str
    measure: str
    small: Rate | None
    medium: Rate | None
    mean: Rate | None


class Comparison(Struct, frozen=True):
    name: str
    baseline: str
    tier: str
    measure: str
    difference: Difference
    by_ability: dict[str, Difference]  # each with its false-premise twins


class Figures(Struct, frozen=True):
    points: list[Summary]
    tier_means: list[TierMean]
    comparisons: list[Comparison]
    joint_lafs_gain: dict[str, float]  # by tier, where several points have a gain


def figures(points: Sequence[OperatingPoint], baselines: Sequence[str] = ()) -> Figures:
    """Without `baselines`, each tier's first point is that of the others."""
    names = dict.fromkeys(point.name for point in points)
    if unknown := [name for name in baselines if name not in names]:
        raise InvalidInput(f"no run is named {unknown[0]!r:.80}; choose from {', '.join(names)}")
    summaries = list(map(summarise, points))
    return Figures(
        summaries,
        list(_tier_means(points)),
        list(_comparisons(points, baselines)),
        dict(_joint_gains(summaries)),
    )


def _tier_means(points: Sequence[OperatingPoint]) -> Iterator[TierMean]:
    medium = {point.name: point for point in points if point.tier == "medium"}
    for small in (point for point in points if point.tier == "small" and point.name in medium):
        for name, measure in _MEASURES.items():
            if pairs := _paired(small, medium[small.name], measure):
                each_tier = map(Rate.of, zip(*pairs, strict=True))
                mean = Rate.of(sum(pair) / 2 for pair in pairs)
                yield TierMean(small.name, name, next(each_tier), next(each_tier), mean)


def _comparisons(
    points: Sequence[OperatingPoint], baselines: Sequence[str]
) -> Iterator[Comparison]:
    for point in points:
        rivals = [each for each in points if each.tier == point.tier or len(points) == 2]
        firsts = {each.name: each for each in reversed(rivals)}
        bases = [firsts[name] for name in dict.fromkeys(baselines) if name in firsts]
        bases = bases if baselines else rivals[:1]
        if all(base is not point for base in bases):
            yield from (each for base in bases for each in _compared(base, point))


def _compared(base: OperatingPoint, point: OperatingPoint) -> Iterator[Comparison]:
    tier = point.tier if point.tier == base.tier else f"{point.tier} vs {base.tier}"
    for name, measure in _MEASURES.items():
        if overall := Difference.of(_paired(base, point, measure)):
            each = {kind: Difference.of(_paired(base, point, measure, kind)) for kind in BLENDED}
            by_ability = {kind: difference for kind, difference in each.items() if difference}
            yield Comparison(point.name, base.name, tier, name, overall, by_ability)


def _paired(
    first: OperatingPoint, second: OperatingPoint, measure: Measure, ability: str | None = None
) -> list[tuple[bool, bool]]:
    """Two benchmarks may share an id, so a question is known by its text as well."""
    before = {(each.question_id, each.question_text): measure(each) for each in first.results}
    after = (each for each in second.results if ability in (None, _blended(each)))
    pairs = ((before.get((r.question_id, r.question_text)), measure(r)) for r in after)
    return [(one, other) for one, other in pairs if one is not None and other is not None]


def _joint_gains(summaries: Sequence[Summary]) -> Iterator[tuple[str, float]]:
    for tier in PUBLISHED:
        points = [
            (100 * each.accuracy.value, each.seconds)
            for each in summaries
            if each.tier == tier and each.lafs_gain is not None and each.accuracy and each.seconds
        ]
        if len(points) > 1:
            yield tier, lafs_gain(tier, points)
