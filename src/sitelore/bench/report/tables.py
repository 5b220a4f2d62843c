"""The figures as tables, which the terminal and the page both show."""

from collections.abc import Callable, Iterable, Mapping, Sequence
from dataclasses import dataclass

from sitelore.bench.diagnosis import MISTAKES
from sitelore.bench.metrics import TWINNED
from sitelore.bench.report.summary import (
    ABILITIES,
    BLENDED,
    FORMATS,
    Comparison,
    Difference,
    Figures,
    Rate,
    Summary,
)
from sitelore.evidence import Usage
from sitelore.methods.paper.coding.trace import TOOL_USES

NOTHING = "-"
_TITLES = {"procedure": "Workflow", "rule": "Rule-scored"}
_USES = dict(zip(TOOL_USES, ("Setup", "Guided", "Raw", "Visual", "Output or other"), strict=True))
_SIGNIFICANT = 0.05
_FEWEST_WINS = 5  # four in a row come by chance one time in 16, whatever a bootstrap says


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
        _sites(points),
        _mistakes(points),
        _tier_means(figures),
        _comparisons(figures),
        _bootstrap(figures),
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
        _tool_use(points),
        _first_commands(points),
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


def _sites(points: Sequence[Summary]) -> Table:
    rows: list[tuple[Summary, Sequence[str | Rate]]] = [
        (p, [name, str(site.questions), site.accuracy or NOTHING, site.evidence_recall or NOTHING])
        for p in points
        for name, site in p.by_site.items()
    ]
    header = ["Site", "Questions", "Accuracy", "Evidence recall"]
    return _by_point("By site", "A question's site is its environment.", header, rows)


def _mistakes(points: Sequence[Summary]) -> Table:
    rows: list[tuple[Summary, Sequence[str | Rate]]] = []
    for point in points:
        if wrong := sum(point.mistakes.values()):
            counts = (point.mistakes.get(kind, 0) for kind in MISTAKES)
            cells = (f"{n} ({n / wrong:.0%})" if n else "0" for n in counts)
            unfair = str(point.reading_errors_without_evidence or NOTHING)
            rows.append((point, [str(wrong), next(cells), unfair, *cells]))
    note = (
        "After a reading error, the pack held a run that bears the answer, its URL or its words. "
        "No evidence counts those of them in which it still lacked the labelled evidence. "
        "A minor miss reached only another run of that task, and a major miss not even that. "
        "Other lacks the labels or citations to tell."
    )
    reading, *others = map(title, MISTAKES)
    return _by_point("Wrong answers", note, ["Wrong", reading, "No evidence", *others], rows)


def _tool_use(points: Sequence[Summary]) -> Table:
    rows: list[tuple[Summary, Sequence[str | Rate]]] = [
        (point, [f"{mean:.1f}" for mean in (*use.means.values(), sum(use.means.values()))])
        for point in points
        if (use := point.tool_use)
    ]
    note = (
        "Commands a question. Guided ones use a manifest or the helper; raw ones, the runs' files."
    )
    return _by_point("The coding agent's tool use", note, [*_USES.values(), "All"], rows)


def _first_commands(points: Sequence[Summary]) -> Table:
    rows: list[tuple[Summary, Sequence[str | Rate]]] = [
        (point, [str(number), *(f"{share:.0%}" for share in shares.values())])
        for point in points
        if point.tool_use
        for number, shares in enumerate(point.tool_use.shares, 1)
    ]
    note = "Each class's share, among the questions that got as far."
    return _by_point("The coding agent's first commands", note, ["Command", *_USES.values()], rows)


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
                _p(gap.p_value),
            ]
        )
    header = ["Run", "Against", "Tier", "Measure", "Difference", "Won", "Lost", "Of", "p"]
    note = "On the questions that count in both, in points, with McNemar's exact test."
    return Table("Paired comparison", note, header, rows)


def _bootstrap(figures: Figures) -> Table:
    labels = {point.name: label(point) for point in figures.points}
    compared = [(c, {"overall": c.difference} | c.by_ability) for c in figures.comparisons]
    groups = [group for group in ("overall", *BLENDED) if any(group in d for _, d in compared)]
    unproven = {
        (each.name, each.tier, each.measure, group)
        for each, differences in compared
        for group in groups
        if group not in differences or not _is_ahead(differences[group])
    }

    def cell(each: Comparison, group: str, gap: Difference | None) -> str:
        mark = "" if (each.name, each.tier, each.measure, group) in unproven else " !"
        return f"{100 * gap.value:+.1f} ({_p(gap.bootstrap_p)}){mark}" if gap else NOTHING

    rows = [
        [
            *(labels[each.name], labels[each.baseline], each.tier, each.measure),
            *(cell(each, group, differences.get(group)) for group in groups),
        ]
        for each, differences in compared
    ]
    note = (
        "The difference in points, with its one-sided p; each ability has its false-premise twins. "
        f"! marks a run that beats all its baselines at p < {_SIGNIFICANT}, by at least "
        f"{_FEWEST_WINS} questions won."
    )
    header = ["Run", "Against", "Tier", "Measure", *map(title, groups)]
    return Table("Paired bootstrap", note, header, rows)


def _is_ahead(gap: Difference) -> bool:
    return gap.bootstrap_p < _SIGNIFICANT and gap.won >= _FEWEST_WINS


def _p(value: float) -> str:
    return f"{value:.3f}" if value >= 0.001 else "<0.001"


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
