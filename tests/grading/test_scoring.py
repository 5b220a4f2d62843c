"""The rules and LAFS, against what the official code gave for the same input."""

import json
from pathlib import Path
from typing import Any

import pytest

from sitelore.bench import grade, lafs_gain
from sitelore.bench.metrics import PUBLISHED, frontier, lafs
from sitelore.bench.scoring import extract, is_unknown
from sitelore.errors import InvalidInput


def cases(name: str) -> list[dict[str, Any]]:
    lines = (Path(__file__).with_name("conformance") / name).read_bytes().splitlines()
    return list(map(json.loads, lines))


def test_every_official_verdict_is_matched() -> None:
    official = cases("scoring.jsonl")
    assert len(official) == 600
    for case in official:
        extracted = extract(case["response"])
        assert case == case | {
            "extracted": extracted,
            "is_unknown": is_unknown(extracted),
            "correct": grade(case["eval_function"], case["response"], case["answer"]),
        }


def test_every_official_gain_is_matched() -> None:
    official = cases("lafs.jsonl")
    assert len(official) == 18
    for case in official:
        points = [(each["accuracy"], each["latency_seconds"]) for each in case["points"]]
        assert lafs(PUBLISHED[case["tier"]]) == pytest.approx(case["reference_lafs"], abs=1e-9)
        assert lafs_gain(case["tier"], points) == pytest.approx(case["lafs_gain"], abs=1e-9)


@pytest.mark.parametrize(
    ("scorer", "response", "answer", "correct"),
    [
        ("norm_phrase_set_match", "1.5", "15", True),
        ("norm_phrase_set_match", "-5", "5", True),
        ("norm_phrase_set_match", "1000", "1,000", False),
        ("norm_phrase_set_match", r"\boxed{\text{Save}}", "Save", False),
        ("norm_phrase_set_match", r"\boxed{Unknown}", "unknown", False),
        ("norm_phrase_set_match", r"\boxed{UNKNOWN.}", "unknown", True),
        ("norm_phrase_set_match", "anything", "!", False),
        (" norm_phrase_set_match || require_non_empty = FALSE ", "anything", "!", True),
        ("norm_phrase_set_match|separators=none", "b a", "a, b", False),
        ("norm_phrase_set_match_ordered", "a b", "a, b, a", False),
        ("mc_choice_match", "Option a.", "A", True),
        ("mc_choice_match", "(A)", "A", False),
        ("mc_choice_match|strip_chars=()|ignored=1", "(A)", "A", True),
        ("mc_choice_match", r"\boxed{b} \boxed{}", "B", True),
        ("mc_choice_set_match", "bad", "A,B,D", True),
        ("mc_choice_set_match", "Final answers: options A and C", "C,A", True),
    ],
)
def test_the_quirks_are_kept(scorer: str, response: str, answer: str, correct: bool) -> None:
    assert grade(scorer, response, answer) is correct


@pytest.mark.parametrize(
    ("scorer", "complaint"),
    [
        ("exact_match", "names no scorer"),
        ("mc_choice_match|lower", "malformed option"),
        ("mc_choice_match|=1", "malformed option"),
        ("mc_choice_match|a=1|a=2", "malformed option"),
        ("norm_phrase_set_match|separator=;", "unknown option"),
        ("norm_phrase_set_match|separators=[;]", "malformed separators"),
        ("norm_phrase_set_match|separators=[1]", "malformed separators"),
        ("llm_gotchas_checker", "needs a judge"),
    ],
)
def test_what_no_rule_can_grade_is_refused(scorer: str, complaint: str) -> None:
    with pytest.raises(InvalidInput, match=complaint):
        grade(scorer, "a", "a")


@pytest.mark.parametrize("point", [(60, 0), (60, -1), (101, 1), (float("nan"), 1)])
def test_an_impossible_point_is_refused(point: tuple[float, float]) -> None:
    with pytest.raises(InvalidInput, match="out of range"):
        lafs_gain("small", [point])


def test_a_slower_and_worse_point_is_off_the_frontier() -> None:
    assert frontier(PUBLISHED["small"][::-1]) == list(PUBLISHED["small"][:3])
