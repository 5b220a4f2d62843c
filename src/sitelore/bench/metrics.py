"""The official `aggregated_metrics.json`. A question with no verdict is in no rate."""

from collections import Counter
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

from sitelore.bench.files import now
from sitelore.bench.records import Result, Tokens

TWINNED = ("static", "dynamic", "procedure")  # the categories that have false-premise twins


def aggregate(results: Sequence[Result]) -> dict[str, Any]:
    """Over both domains' results, this equals the official weighting of the two files."""
    graded = [each for each in results if each.score is not None]
    premise = [each for each in graded if each.is_abstention_problem]
    plain = [each for each in graded if not each.is_abstention_problem]
    packed = [each for each in results if each.memory_query_duration_seconds is not None]
    failed = Counter(each.error_stage for each in results if each.error is not None)
    return {
        "overall": {
            "overall_full_set": _breakdown(graded)["pct_correct"],
            "overall_non_abstention_only": _breakdown(plain)["pct_correct"],
            "overall_abstention_only": _breakdown(premise)["pct_correct"],
            "count_all_questions": len(graded),
            "count_non_abstention": len(plain),
            "count_abstention": len(premise),
        },
        "non_abstention_by_category": {
            name: _of_categories(plain, name) for name in (*TWINNED, "gotchas")
        },
        "abstention_by_category": {
            f"{name}-abs": _of_categories(premise, f"{name}-abs") for name in TWINNED
        },
        "combined_abstention_by_category": {
            name: _of_categories(graded, name, f"{name}-abs") for name in TWINNED
        },
        "abstention_overall": _breakdown(premise),
        "tokens": _tokens([each.usage for each in results if each.response_raw is not None]),
        "memory_context": {
            "avg_original_tokens": _mean(r.memory_context_original_token_count for r in packed),
            "avg_final_tokens": _mean(r.memory_context_token_count for r in packed),
            "num_truncated_sequences": sum(r.memory_context_was_truncated for r in packed),
        },
        "memory_query": _timing(r.memory_query_duration_seconds for r in packed),
        "memory_post_query": _timing(r.memory_post_query_duration_seconds for r in packed),
        "errors": {"count": failed.total(), "by_stage": dict(failed)},
        "completed_at_utc": now(),
    }


def overview(metrics: dict[str, Any]) -> dict[str, float | None]:
    """The leaderboard's `metric_overview.json`."""
    blended = metrics["combined_abstention_by_category"]
    return {
        "overall_full_set": metrics["overall"]["overall_full_set"],
        "gotchas_accuracy": metrics["non_abstention_by_category"]["gotchas"]["pct_correct"],
        **{f"{name}_accuracy": blended[name]["pct_correct"] for name in TWINNED},
        "memory_query_avg_seconds": metrics["memory_query"]["avg_seconds"],
    }


def _of_categories(results: Sequence[Result], *categories: str) -> dict[str, Any]:
    return _breakdown([each for each in results if each.category in categories])


def _breakdown(results: Sequence[Result]) -> dict[str, Any]:
    return {
        "count": len(results),
        "pct_correct": _mean(bool(each.score) for each in results),
        "pct_answered_wrong": _mean(not (each.score or each.is_unknown) for each in results),
        "pct_unknown": _mean(bool(each.is_unknown) for each in results),
    }


def _tokens(usages: Sequence[Tokens]) -> dict[str, float | None]:
    counts = {name: [getattr(each, name) for each in usages] for name in Tokens.__struct_fields__}
    totals = {name: sum(each) for name, each in counts.items()}
    return totals | {f"avg_{name}": _mean(each) for name, each in counts.items()}


def _timing(durations: Iterable[float | None]) -> dict[str, float | None]:
    seconds = sorted(each for each in durations if each is not None)
    return {
        "avg_seconds": _mean(seconds),
        "p50_seconds": seconds[len(seconds) // 2] if seconds else None,
        "p95_seconds": seconds[int(0.95 * len(seconds))] if seconds else None,
        "max_seconds": max(seconds, default=None),
        "total_seconds": sum(seconds, 0.0),
    }


def _mean(values: Iterable[float]) -> float | None:
    listed = list(values)
    return fmean(listed) if listed else None
