"""The judges, and `sitelore bench grade`."""

import json
from pathlib import Path

import msgspec
import pytest

from sitelore.bench.folder import RunFolder
from sitelore.bench.judges import Grader, Prompts, read_ruling
from sitelore.bench.records import Failure, Result, Verdict
from sitelore.models.roles import Models
from tests.chat_server import ChatServer, Say
from tests.commands import sitelore
from tests.grading.stored_runs import row, rows, write_run

PASS = {"label": 1, "reason": "It names the missing field."}
RUN, COPY = "runs/m_web_small", "copies/m_web_small"


def verdict(kind: str, prompts: Path | None = None, **changes: object) -> Verdict | Failure:
    result = msgspec.convert(row("q", kind, **changes), Result)
    return Grader(Models(), Prompts.load(prompts)).verdict(result)


@pytest.mark.parametrize(
    ("text", "passed"),
    [
        ('{"label": 1, "reason": "r"}', True),
        ('```json\n{"label": "0"}\n```', False),
        ('So: {"reason": "not label: 1", "label": 0}', False),
        ("{'label': '1', 'reason': 'r'}", True),
        ("Label = 0.", False),
        ('{"label": 1, "reason": "cut sh', True),
        ("Perhaps label: 1. On reflection, label: 0", False),
        ('```json\n{"label": 1}\n```\nNo:\n```json\n{"label": 0}\n```', False),
        ('So {"label": 0, "reason": "it only says label: 1"}', False),
        ('{"label": 10}', None),
        ('{"label": 0.5}', None),
        ('{"label": [1]}', None),
        ("Correct.", None),
        ("", None),
    ],
)
def test_a_ruling_is_read_or_found_unreadable(text: str, passed: bool | None) -> None:
    ruling = read_ruling(text)
    assert (ruling and ruling[0]) is passed


@pytest.mark.parametrize(
    ("kind", "rubric"), [("static-environment-abs", "false premise"), ("errors-gotchas", "trap")]
)
def test_a_judge_sees_the_case_and_no_pack(chat_server: ChatServer, kind: str, rubric: str) -> None:
    chat_server.script(PASS)
    found = verdict(kind, answer_gold="No such $question.", response_raw="```\n\\boxed{None.}")
    assert (found.score_bool, found.judge_reason) == (True, PASS["reason"])
    rules, case = (message["content"] for message in chat_server.requests[0]["messages"])
    assert rubric in rules
    for text in ("What about q?", "No such $question.", "````\n```\n\\boxed{None.}\n````"):
        assert text in case
    assert "The pack" not in case


@pytest.mark.parametrize("response", ["\\boxed{unknown}", " "])
def test_no_answer_scores_nothing_and_costs_nothing(chat_server: ChatServer, response: str) -> None:
    chat_server.default = PASS
    assert verdict("static-environment-abs", response_raw=response).score_bool is False
    assert not chat_server.requests


@pytest.mark.parametrize(
    ("say", "remedy"),
    [
        (Say("Fine."), "try again"),
        (Say("", finish="length"), "max_tokens"),
        (Say('Perhaps {"label": 1}, unless', finish="length"), "max_tokens"),
        (Say('Perhaps {"label": 1}.</think>Unsure.'), "try again"),
        (Say(status=400), "400"),
    ],
)
def test_a_judge_that_fails_gives_no_score(chat_server: ChatServer, say: Say, remedy: str) -> None:
    chat_server.script(say)
    found = verdict("errors-gotchas")
    assert isinstance(found, Failure)
    assert remedy in found.message


def test_prompts_are_replaced_from_files(chat_server: ChatServer, tmp_path: Path) -> None:
    (tmp_path / "judge-gotchas.txt").write_text('Reply {"label": 0}. It costs $5.')
    (tmp_path / "judge-case.txt").write_text("$extracted for $5")
    chat_server.script(PASS)
    verdict("errors-gotchas", tmp_path)
    assert chat_server.requests[0].text == 'Reply {"label": 0}. It costs $5.\n```\nA\n``` for $5'


def test_grading_again_pays_only_for_what_is_new(chat_server: ChatServer) -> None:
    write_run(RUN, rows("+-+--", score=0.0))
    original = Path(RUN, "per_question.jsonl").read_bytes()
    chat_server.script(PASS, "no verdict")
    chat_server.default = PASS

    first = sitelore("bench", "grade", "runs", "--out=copies", "--json", status=1)
    assert first.json[0]["metrics"]["errors"] == {"count": 1, "by_stage": {"judge": 1}}
    assert first.json[0]["metrics"]["overall"]["overall_full_set"] == 3 / 4
    assert "holds no label" in first.err

    sitelore("bench", "grade", "runs", "--out=copies")
    assert [each.score for each in RunFolder(Path(COPY)).results()] == [1, 0, 1, 1, 1]
    assert "0 of 5 verdicts changed" in sitelore("bench", "grade", COPY).err
    assert len(chat_server.requests) == 3

    sitelore("bench", "grade", COPY, "--again")
    sitelore("bench", "grade", COPY, "--judge-model=another")
    assert len(chat_server.requests) == 7
    assert json.loads(Path(COPY, "run_args.json").read_text())["evaluator_model"] == "another"
    assert Path(RUN, "per_question.jsonl").read_bytes() == original


def test_rules_need_no_model() -> None:
    write_run(RUN, rows("+-+", score=0.0))
    assert "2 of 3 verdicts changed" in sitelore("bench", "grade", RUN, "--out=copies").err


@pytest.mark.parametrize("flags", [(), ("--out=runs",)])
def test_official_verdicts_are_never_overwritten(flags: tuple[str, ...]) -> None:
    write_run(RUN, rows("+"))
    assert "pass --out DIR" in sitelore("bench", "grade", RUN, *flags, status=1).err


def test_a_copy_of_another_run_is_left_alone() -> None:
    write_run(RUN, rows("+"))
    write_run(COPY, rows("-"))
    assert "other answers" in sitelore("bench", "grade", RUN, "--out=copies", status=1).err


def test_a_run_of_ours_is_mended_in_place(chat_server: ChatServer) -> None:
    chat_server.default = lambda request: "hm" if request["model"] == "judge" else "\\boxed{None.}"
    data = Path("data")
    data.joinpath("haystacks").mkdir(parents=True)
    data.joinpath("haystacks/lme_v2_small.json").write_text('{"q": ["t"]}')
    state = {"url": "http://shop.test/", "accessibility_tree": "RootWebArea 'Shop'"}
    trajectory = {"id": "t", "domain": "web", "goal": "Look", "states": [state]}
    question = {"id": "q", "domain": "web", "question_type": "errors-gotchas", "question": "Why?"}
    question |= {"answer": "No stock.", "eval_function": "llm_gotchas_checker"}
    data.joinpath("trajectories.jsonl").write_text(json.dumps(trajectory))
    data.joinpath("questions.jsonl").write_text(json.dumps(question))
    sitelore("bench", "run", data, "--out=runs", "--judge-model=judge", status=1)

    chat_server.script(PASS)
    [run] = sitelore("bench", "grade", "runs", "--judge-model=better", "--json").json
    assert run["metrics"]["overall"]["overall_full_set"] == 1
    assert [each["model"] for each in chat_server.requests] == ["scripted", "judge", "better"]
    sitelore("bench", "report", "runs")
    assert PASS["reason"] in Path("report.html").read_text(encoding="utf-8")
