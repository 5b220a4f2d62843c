"""A report's figures: each operating point's own, and those that take two points."""

from collections.abc import Callable, Iterator, Sequence
from typing import TypeAlias

from msgspec import Struct

from sitelore.bench.lafs import PUBLISHED, lafs_gain
from sitelore.bench.points import OperatingPoint
from sitelore.bench.records import Result
from sitelore.bench.report.rates import Difference, Rate
from sitelore.bench.report.summary import Summary, correct, recalled, summarise
from sitelore.errors import InvalidInput

Measure: TypeAlias = Callable[[Result], bool | None]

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


class Figures(Struct, frozen=True):
    points: list[Summary]
    tier_means: list[TierMean]
    comparisons: list[Comparison]
    joint_lafs_gain: dict[str, float]  # by tier, where several points have a gain


def figures(points: Sequence[OperatingPoint], baseline: str | None = None) -> Figures:
    """Without a `baseline`, each tier's first point is that of the others."""
    names = dict.fromkeys(point.name for point in points)
    if baseline is not None and baseline not in names:
        raise InvalidInput(f"no run is named {baseline!r:.80}; choose from {', '.join(names)}")
    summaries = list(map(summarise, points))
    return Figures(
        summaries,
        list(_tier_means(points)),
        list(_comparisons(points, baseline)),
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


def _comparisons(points: Sequence[OperatingPoint], baseline: str | None) -> Iterator[Comparison]:
    for point in points:
        rivals = [each for each in points if each.tier == point.tier or len(points) == 2]
        base = next((each for each in rivals if baseline in (None, each.name)), point)
        if base is point:
            continue
        tier = point.tier if point.tier == base.tier else f"{point.tier} vs {base.tier}"
        for name, measure in _MEASURES.items():
            if difference := Difference.of(_paired(base, point, measure)):
                yield Comparison(point.name, base.name, tier, name, difference)


def _paired(
    first: OperatingPoint, second: OperatingPoint, measure: Measure
) -> list[tuple[bool, bool]]:
    """Two benchmarks may share an id, so a question is known by its text as well."""
    before = {(each.question_id, each.question_text): measure(each) for each in first.results}
    pairs = ((before.get((r.question_id, r.question_text)), measure(r)) for r in second.results)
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
