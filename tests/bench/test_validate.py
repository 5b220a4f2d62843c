"""`bench validate` names each fault, with its place."""

from pathlib import Path
from typing import Any

import pytest

from tests.bench.layout import MEDIUM, PREMISE, QUESTIONS, WORDS, trajectory, write_data
from tests.commands import sitelore

RUNS = list(map(trajectory, WORDS))


def first_question(**fields: Any) -> dict[str, Any]:
    return {"questions": [QUESTIONS[0] | fields, *QUESTIONS[1:]]}


@pytest.mark.parametrize(
    ("change", "fault"),
    [
        (first_question(question=" "), "questions.jsonl:1: the question is blank"),
        (first_question(image="lost.png"), "lost.png"),
        (first_question(answer=7), "Expected `str`, got `int` - at `$.answer`"),
        (first_question(question_type="static"), "is no question_type"),
        (first_question(eval_function="exact"), "exact"),
        (first_question(eval_function="norm_phrase_set_match|separator=,"), "separator"),
        (first_question(eval_function=PREMISE), "end the question_type in -abs"),
        (first_question(sources=["w9/0"]), "its source w9 is no trajectory"),
        (first_question(sources=["w0/2"]), "w0 has no state 2"),
        (
            {"questions": [*QUESTIONS, QUESTIONS[0]]},
            "questions.jsonl:5: the id plain is used twice",
        ),
        ({"trajectories": [*RUNS, RUNS[0]]}, "trajectories.jsonl:6: the id w0 is used twice"),
        ({"trajectories": [*RUNS, {"id": "bare"}]}, "has no states"),
        ({"trajectories": [*RUNS, trajectory("w9")]}, "such as screenshots/w9/0.png"),
        ({"medium": MEDIUM | {"stray": ["w0"]}}, "stray is no question"),
        ({"medium": MEDIUM | {"plain": []}}, "question plain has no haystack"),
        ({"medium": MEDIUM | {"plain": ["w0", "w9"]}}, "w9 is no trajectory"),
        ({"medium": MEDIUM | {"plain": ["w0", "w0"]}}, "w0 is there twice"),
        ({"medium": MEDIUM | {"plain": ["w0", "e0"]}}, "e0 is not of the domain web"),
        ({"medium": ["w0"]}, "lme_v2_medium.json: Expected `object`"),
    ],
)
def test_a_fault_is_found(change: dict[str, Any], fault: str) -> None:
    write_data(**change)
    (found,) = sitelore("bench", "validate", "data", "--json", status=1).json["faults"]
    assert fault in found


def test_it_goes_on_past_a_fault(data: Path) -> None:
    for name in ("questions.jsonl", "trajectories.jsonl"):
        (data / name).write_text('{"id": \n' + (data / name).read_text())
    assert sitelore("bench", "validate", "data", status=1).out == (
        "4 questions, 5 runs, small, medium: 2 faults.\n"
    )


def test_sound_data_passes(data: Path) -> None:
    assert sitelore("bench", "validate", "data").out.endswith("valid.\n")
    assert "There are no haystacks" in sitelore("bench", "validate", "sample").err
    assert "bench download" in sitelore("bench", "validate", "elsewhere", status=1).err
