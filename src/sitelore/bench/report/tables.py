"""The figures as tables, which the terminal and the page both show."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sitelore.bench.metrics import TWINNED
from sitelore.bench.report.summary import ABILITIES, FORMATS, Figures, Rate, Summary
from sitelore.evidence import Usage

NOTHING = "-"
_TITLES = {"procedure": "Workflow", "rule": "Rule-scored"}


@dataclass(frozen=True)
class Table:
    title: str
    note: str
    header: Sequence[str]
    rows: Sequence[Sequence[str | Rate]]


def tables(figures: Figures) -> list[Table]:
    """Those that have something to show, the overview first."""
    points = figures.points
    every = [
        _overview(figures),
        _of_rates(
            "Accuracy by ability",
            "False-premise questions count under Premise alone.",
            points,
            lambda each: each.by_ability,
            ABILITIES,
        ),
        _of_rates(
            "Accuracy as the paper blends it",
            "Each ability with its false-premise twins.",
            points,
            lambda each: each.by_ability_with_twins,
            TWINNED,
        ),
        _of_rates(
            "Accuracy by scoring and domain",
            "",
            points,
            lambda each: each.by_scoring | (each.by_domain if len(each.by_domain) > 1 else {}),
            ["rule", "judged", *sorted({domain for each in points for domain in each.domains})],
        ),
        _of_rates(
            "Accuracy by answer format",
            "A judge marks the free text of Premise and Gotcha.",
            points,
            lambda each: each.by_format,
            FORMATS.values(),
        ),
        _of_rates(
            "Evidence recall by ability",
            "The share of packs that hold the labelled evidence. It is not accuracy.",
            points,
            lambda each: each.recall_by_ability,
            ABILITIES,
        ),
        _tier_means(figures),
        _comparisons(figures),
        _cost(points),
        _of_counts(
            "Errors",
            "By stage. These questions have no verdict and are in no accuracy. "
            "Repeat the run's command to retry them.",
            points,
            lambda each: each.errors,
        ),
        _of_counts(
            "Fallbacks",
            "How often a model's reply was unusable, and something plainer took its place.",
            points,
            lambda each: each.fallbacks,
        ),
        _of_counts(
            "The coding agent's commands",
            "By kind, over all questions.",
            points,
            lambda each: each.commands,
        ),
    ]
    return [table for table in every if table.rows]


def caveats(points: Sequence[Summary]) -> list[str]:
    """A sentence for each set of runs that the same caveats apply to."""
    graded = [point for point in points if point.accuracy]
    alike: dict[str, list[str]] = {}
    for reason in dict.fromkeys(reason for point in graded for reason in point.caveats):
        names = [f"{point.name} ({point.tier})" for point in graded if reason in point.caveats]
        subject = "Every run" if len(names) == len(graded) > 1 else ", ".join(names)
        alike.setdefault(subject, []).append(reason)
    return [f"{subject}: {'; '.join(reasons)}." for subject, reasons in alike.items()]


def label(point: Summary) -> str:
    return f"{point.name} [oracle]" if point.oracle else point.name


def title(name: str) -> str:
    return _TITLES.get(name, name.replace("_", " ").capitalize())


def duration(seconds: float | None) -> str:
    if seconds is None:
        return NOTHING
    if seconds < 0.001:
        return "<1 ms"
    return f"{seconds:.1f} s" if seconds >= 1 else f"{1000 * seconds:.0f} ms"


def _overview(figures: Figures) -> Table:
    header = ["Questions", "Accuracy", "Said UNKNOWN", "Evidence recall", "Query", "LAFS gain"]
    rows = [
        (
            point,
            [
                str(point.questions),
                point.accuracy or NOTHING,
                f"{point.unknown.value:.1%}" if point.unknown else NOTHING,
                point.evidence_recall or NOTHING,
                duration(point.seconds),
                _gain(point),
                str(sum(point.errors.values()) or NOTHING),
            ],
        )
        for point in figures.points
    ]
    starred = {point.tier for point in figures.points if _gain(point).endswith("*")}
    joint = [
        f" Together, the {tier} runs gain {gain:.2f}{'*' * (tier in starred)}."
        for tier, gain in figures.joint_lafs_gain.items()
    ]
    note = "Rates are percentages, with 95% intervals. Query is the mean time." + "".join(joint)
    return _by_point("Overview", note, [*header, "Errors"], rows)


def _gain(point: Summary) -> str:
    if point.lafs_gain is None:
        return NOTHING
    return f"{point.lafs_gain:.2f}{'*' if point.caveats else ''}"


def _tier_means(figures: Figures) -> Table:
    labels = {point.name: label(point) for point in figures.points}
    rows: list[list[str | Rate]] = [
        [
            labels[each.name],
            each.measure,
            *(r or NOTHING for r in (each.small, each.medium, each.mean)),
        ]
        for each in figures.tier_means
    ]
    note = "Over the questions that count in both."
    return Table("Mean of the two tiers", note, ["Run", "Measure", "Small", "Medium", "Mean"], rows)


def _comparisons(figures: Figures) -> Table:
    labels = {point.name: label(point) for point in figures.points}
    rows = []
    for each in figures.comparisons:
        gap = each.difference
        rows.append(
            [
                *(labels[each.name], labels[each.baseline], each.tier, each.measure),
                f"{100 * gap.value:+.1f} ({100 * gap.low:+.1f} to {100 * gap.high:+.1f})",
                *map(str, (gap.won, gap.lost, gap.count)),
                f"{gap.p_value:.3f}" if gap.p_value >= 0.001 else "<0.001",
            ]
        )
    header = ["Run", "Against", "Tier", "Measure", "Difference", "Won", "Lost", "Of", "p"]
    note = "On the questions that count in both, in points, with McNemar's exact test."
    return Table("Paired comparison", note, header, rows)


def _cost(points: Sequence[Summary]) -> Table:
    stages = ("build", "query", "reader", "judge")
    rows: list[tuple[Summary, Sequence[str | Rate]]] = [
        (
            point,
            [
                duration(point.p95_seconds),
                NOTHING if point.pack_tokens is None else f"{point.pack_tokens:,.0f}",
                str(point.truncated or NOTHING),
                *(_spent(point.usage[stage]) for stage in stages),
            ],
        )
        for point in points
    ]
    header = ["Query p95", "Tokens a pack", "Truncated", *map(title, stages)]
    return _by_point("Cost", "A stage shows its model calls / their tokens.", header, rows)


def _spent(usage: Usage) -> str:
    tokens = usage.input_tokens + usage.output_tokens
    return f"{usage.calls:,} / {tokens:,}" if usage.calls else NOTHING


def _of_rates(
    name: str,
    note: str,
    points: Sequence[Summary],
    rates_of: Callable[[Summary], Mapping[str, Rate]],
    groups: Iterable[str],
) -> Table:
    groups = list(groups)
    rows = [(p, [rates_of(p).get(group, NOTHING) for group in groups]) for p in points]
    return _by_point(name, note, list(map(title, groups)), rows)


def _of_counts(
    name: str,
    note: str,
    points: Sequence[Summary],
    counts_of: Callable[[Summary], Mapping[str, int]],
) -> Table:
    kinds = list(dict.fromkeys(kind for point in points for kind in counts_of(point)))
    rows = [(p, [f"{counts_of(p).get(k, 0):,}" for k in kinds]) for p in points if counts_of(p)]
    return _by_point(name, note, [title(str(kind)) for kind in kinds], rows)


def _by_point(
    name: str,
    note: str,
    header: Sequence[str],
    rows: Sequence[tuple[Summary, Sequence[str | Rate]]],
) -> Table:
    """Rows and columns that hold nothing are left out."""
    rows = [(point, cells) for point, cells in rows if any(cell != NOTHING for cell in cells)]
    kept = [at for at in range(len(header)) if any(cells[at] != NOTHING for _, cells in rows)]
    body = [[label(point), point.tier, *(cells[at] for at in kept)] for point, cells in rows]
    return Table(name, note, ["Run", "Tier", *(header[at] for at in kept)], body)
