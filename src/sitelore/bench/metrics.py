"""The measures of a run: the official aggregates, LAFS, and evidence recall.

A group of evidence is found when its phrases stand in the text as whole words, in order, inside a
window of `within` characters. Case and punctuation are ignored, so the score does not depend on how
a page is rendered.
"""

import bisect
import math
import re
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from statistics import fmean
from typing import Any, NamedTuple

import msgspec

from sitelore.bench.dataset import EvidenceGroup
from sitelore.bench.files import now
from sitelore.bench.records import Result, Tokens
from sitelore.errors import InvalidInput

TWINNED = ("static", "dynamic", "procedure")  # the categories that have false-premise twins

MIN_SECONDS, MAX_SECONDS = 1.0, 200.0

CHARS_PER_TOKEN = 4  # a pack is scored on this many characters for each token of its budget

_ESCAPES = re.compile(r"\\(?:u[0-9a-fA-F]{4}|x[0-9a-fA-F]{2}|[nrt])")
_NON_WORD = re.compile(r"[\W_]+")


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


class Point(NamedTuple):
    name: str
    accuracy: float  # percent
    latency_seconds: float


# As published in the paper. None of these figures is ours.
PUBLISHED = {
    "small": (
        Point("RAG: query -> slice + notes", 51.0, 0.2),
        Point("AgentRunbook-R", 58.6, 26.9),
        Point("AgentRunbook-C", 74.9, 108.3),
        Point("Codex", 69.9, 177.2),
    ),
    "medium": (
        Point("RAG: query -> slice + notes", 45.9, 0.3),
        Point("AgentRunbook-R", 57.0, 25.8),
        Point("AgentRunbook-C", 70.1, 139.9),
        Point("Codex", 68.7, 185.8),
    ),
}


def lafs_gain(tier: str, points: Iterable[tuple[float, float]]) -> float:
    """What these points, each (accuracy in percent, seconds a query), add to the published LAFS."""
    if tier not in PUBLISHED:
        raise InvalidInput(f"there is no tier {tier!r:.80}; choose from {', '.join(PUBLISHED)}")
    ours = [Point("", accuracy, seconds) for accuracy, seconds in points]
    if not all(0 <= each.accuracy <= 100 and each.latency_seconds > 0 for each in ours):
        raise InvalidInput("a point is out of range; give 0 to 100 percent, and seconds above 0")
    return lafs([*PUBLISHED[tier], *ours]) - lafs(PUBLISHED[tier])


def lafs(points: Iterable[Point]) -> float:
    """Each step up of the frontier counts from its own latency to the end of the range."""
    area = reached = 0.0
    for point in frontier(points):
        start = min(max(point.latency_seconds, MIN_SECONDS), MAX_SECONDS)
        area += (point.accuracy - reached) * math.log(MAX_SECONDS / start)
        reached = point.accuracy
    return area / math.log(MAX_SECONDS / MIN_SECONDS)


def frontier(points: Iterable[Point]) -> list[Point]:
    """The points that no other matches in both speed and accuracy, fastest first."""
    best: list[Point] = []
    for point in sorted(points, key=lambda each: (each.latency_seconds, -each.accuracy)):
        if not best or point.accuracy > best[-1].accuracy:
            best.append(point)
    return best


def recalled(evidence: Sequence[EvidenceGroup | Mapping[str, Any]], text: str) -> bool:
    """Whether every group is found. A group may be given as it stands in a questions file."""
    normalised = normalise(text)
    groups = msgspec.convert(evidence, list[EvidenceGroup])
    return all(is_found(group, normalised) for group in groups)


def text_of(context: Iterable[Mapping[str, Any]]) -> str:
    return "\n".join(item["value"] for item in context if item["type"] == "text")


def is_found(group: EvidenceGroup, normalised: str) -> bool:
    needles = [normalise(phrase) for phrase in group.phrases]
    if not all(needle in normalised for needle in needles):
        return False
    places = [[m.start() for m in re.finditer(f"(?={re.escape(n)})", normalised)] for n in needles]
    for start in places[0]:
        end = start
        for needle, starts in zip(needles, places, strict=True):
            index = bisect.bisect_left(starts, end)
            if index == len(starts):
                return False
            end = starts[index] + len(needle) - 1  # neighbours share the space between them
        if end - start <= group.within:
            return True
    return False


def normalise(text: str) -> str:
    words = _NON_WORD.sub(" ", _ESCAPES.sub(" ", text).casefold()).strip()
    return f" {words} "
