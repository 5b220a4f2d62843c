"""The official metrics, and the statistics of a report."""

import msgspec
import pytest

from sitelore.bench.metrics import aggregate, overview
from sitelore.bench.records import Result
from sitelore.bench.report.summary import Difference, Rate
from tests.grading.stored_runs import failed, row


def metrics(*rows: dict) -> dict:
    return aggregate(msgspec.convert(rows, list[Result]))


def test_each_question_counts_in_its_official_groups() -> None:
    ruled_twin = {"is_abstention_problem": False, "eval_function": "mc_choice_match"}
    found = metrics(
        row("right"),
        row("wrong", right=False),
        row("unknown", right=False, is_unknown=True),
        row("twin", "static-environment-abs"),
        row("ruled twin", "static-environment-abs", **ruled_twin),
        failed("failed"),
    )
    assert found["overall"] == {
        "overall_full_set": 3 / 5,
        "overall_non_abstention_only": 2 / 4,
        "overall_abstention_only": 1,
        "count_all_questions": 5,
        "count_non_abstention": 4,
        "count_abstention": 1,
    }
    thirds = dict.fromkeys(("pct_correct", "pct_answered_wrong", "pct_unknown"), 1 / 3)
    assert found["non_abstention_by_category"]["static"] == {"count": 3} | thirds
    assert found["abstention_by_category"]["static-abs"]["count"] == 1
    assert found["combined_abstention_by_category"]["static"]["count"] == 5
    assert (overview(found)["static_accuracy"], overview(found)["gotchas_accuracy"]) == (0.6, None)
    assert found["errors"] == {"count": 1, "by_stage": {"judge": 1}}
    assert (found["tokens"]["total_tokens"], found["tokens"]["avg_prompt_tokens"]) == (72, 10)


def test_percentiles_are_taken_by_position() -> None:
    timed = [row(str(n), memory_query_duration_seconds=n) for n in range(20, 0, -1)]
    unpacked = failed("x", "memory", memory_query_duration_seconds=None)
    assert metrics(*timed, unpacked)["memory_query"] == {
        "avg_seconds": 10.5,
        "p50_seconds": 11,
        "p95_seconds": 20,
        "max_seconds": 20,
        "total_seconds": 210,
    }


# The expected values are SciPy's: binomtest(k, n).proportion_ci(method="wilson"), and .pvalue.
@pytest.mark.parametrize(
    ("right", "count", "low", "high"),
    [(81, 263, 0.2553, 0.3662), (0, 20, 0, 0.1611), (29, 29, 0.8830, 1)],
)
def test_the_interval_is_wilsons(right: int, count: int, low: float, high: float) -> None:
    rate = Rate.of([True] * right + [False] * (count - right) + [None])
    assert (rate.low, rate.high, rate.count) == pytest.approx((low, high, count), abs=1e-4)


@pytest.mark.parametrize(
    ("won", "lost", "p"), [(7, 1, 0.0703), (0, 0, 1), (5, 5, 1), (600, 700, 0.0060)]
)
def test_only_disagreements_count_in_a_comparison(won: int, lost: int, p: float) -> None:
    gap = Difference.of([(False, True)] * won + [(True, False)] * lost + [(True, True)] * 13)
    assert (gap.won, gap.lost, gap.p_value) == pytest.approx((won, lost, p), abs=1e-4)
    assert gap.low < gap.value == (won - lost) / (won + lost + 13) < gap.high


def test_the_interval_of_a_difference_is_agresti_and_mins() -> None:
    # By hand: the cells become 7.5 and 1.5 of 23, so 6/23 +- 1.96 * sqrt(9 - 36/23) / 23.
    gap = Difference.of([(False, True)] * 7 + [(True, False)] + [(True, True)] * 13)
    assert (gap.low, gap.high) == pytest.approx((0.0285, 0.4932), abs=1e-4)
