"""A run goes on after a kill or an error, pays for nothing twice, and mixes no settings."""

import shutil
from pathlib import Path

import pytest

from sitelore.bench.folder import RunFolder
from tests.bench.layout import (
    QUESTIONS,
    asked_of_reader,
    bench_run,
    honest,
    is_for_reader,
    read,
    results,
    write_data,
)
from tests.chat_server import ChatServer, Say
from tests.commands import PATIENCE, SITELORE, sitelore, started, wait_until

pytestmark = pytest.mark.usefixtures("data")

IN_TURN = "--model-option=concurrency=1"
JOURNAL = Path("out/fast_web_small/journal.jsonl")


def test_a_killed_run_repeats_no_call(models: ChatServer) -> None:
    models.script(honest, honest, Say("never heard", delay=PATIENCE))  # the first verdict hangs
    with started(*SITELORE, "bench", "run", "data", "--out=out", "--domain=web", IN_TURN) as child:
        wait_until(lambda: len(models.requests) == 3 or child.poll() is not None)
        assert "another process is at work" in bench_run(status=1).err
        child.kill()
        child.wait()
    packs = [entry for entry in read("journal.jsonl") if entry["entry"] == "pack"]
    with JOURNAL.open("a") as journal:
        journal.write('{"entry": "answer", "question_id": "got')
    bench_run()
    assert asked_of_reader(models) == ["gotcha", "plain", "premise"]
    assert [entry for entry in read("journal.jsonl") if entry["entry"] == "pack"] == packs
    assert [each["score"] for each in results().values()] == [1, 1, 1]
    calls = len(models.requests)
    bench_run()
    assert len(models.requests) == calls


@pytest.mark.parametrize(
    ("replies", "stage"),
    [
        ([Say("too long", status=400)], "reader"),
        ([Say("")], "reader"),
        ([honest, "I cannot decide."], "judge"),
        ([honest, Say(status=401)], "judge"),
    ],
)
def test_an_error_is_set_apart_and_tried_again(
    models: ChatServer, replies: list[object], stage: str
) -> None:
    models.script(honest, *replies)
    assert f"1 error in the {stage}" in bench_run(IN_TURN, status=1).err
    failed = results()["premise"]
    assert (failed["score"], failed["error_stage"]) == (None, stage)
    overall = read("aggregated_metrics.json")["overall"]
    assert (overall["overall_full_set"], overall["count_all_questions"]) == (1, 2)
    models.requests.clear()
    bench_run()
    assert list(map(is_for_reader, models.requests)) == [True, False][stage == "judge" :]
    assert (results()["premise"]["score"], results()["premise"]["error"]) == (1, None)


def test_other_settings_are_refused(models: ChatServer) -> None:
    bench_run()
    before = JOURNAL.read_bytes(), read("run_args.json"), results()
    Path("prompts").mkdir()
    Path("prompts/judge-premise.txt").write_text("Be harsh.")
    refusals = {
        "--budget=500": "budget 8000 (now 500)",
        "--reader-model=large": "reader model scripted (now large)",
        "--model-option=judge.temperature=1": "judge temperature unset (now 1.0)",
        "--max-context-tokens=9": "max context tokens 200000 (now 9)",
        "--prompts=prompts": "the prompt judge-premise",
        "--no-reader": "reader model scripted (now unset)",
        "--limit=1": "more questions, such as gotcha",
    }
    for flag, said in refusals.items():
        assert said in bench_run(flag, status=1).err
    assert "method fast" in bench_run("--method=no-retrieval", "--name=fast", status=1).err
    write_data(questions=[each | {"answer": "other"} for each in QUESTIONS])
    assert "the hash of the questions" in bench_run(status=1).err
    assert (JOURNAL.read_bytes(), read("run_args.json"), results()) == before
    JOURNAL.unlink()
    assert "has results but no journal" in bench_run(status=1).err


def test_saved_work_is_not_adopted_once_its_settings_are_lost() -> None:
    bench_run("--no-reader")
    for name in ("run_args.json", "per_question.jsonl"):
        JOURNAL.with_name(name).unlink()
    assert "but no run_args.json" in bench_run("--no-reader", "--budget=500", status=1).err


def test_a_trial_can_grow_into_a_whole_run(models: ChatServer) -> None:
    bench_run("--no-reader", "--limit=1")
    first = results()["plain"]["memory_query_duration_seconds"]
    models.script(Say(status=404))
    bench_run("--limit=1", "--reader-model=misspelt", status=1)
    bench_run()
    assert results()["plain"]["memory_query_duration_seconds"] == first
    assert [each["score"] for each in results().values()] == [1, 1, 1]
    assert read("run_args.json")["model"] == "scripted"


def test_a_run_goes_on_after_its_folder_has_moved(models: ChatServer) -> None:
    bench_run("--no-reader", "--screenshots=1", "--out=elsewhere")
    Path("elsewhere").rename("out")
    shutil.rmtree("out/stores")
    bench_run("--screenshots=1")
    assert all(request.images for request in models.requests if is_for_reader(request))
    assert not Path("out/stores").exists()


def test_grading_again_repeats_no_answer_and_becomes_the_runs_setting(models: ChatServer) -> None:
    bench_run()
    models.requests.clear()
    models.default = {"label": 0, "reason": "It does not."}
    sitelore("bench", "grade", "out/fast_web_small")
    assert not models.requests
    sitelore("bench", "grade", "out/fast_web_small", "--judge-model=harsh")
    assert [request["model"] for request in models.requests] == ["harsh", "harsh"]
    assert [each["score"] for each in results().values()] == [1, 0, 0]
    assert "evidence_recall" in read("aggregated_metrics.json")
    assert "judge model harsh" in bench_run(status=1).err
    bench_run("--judge-model=harsh")
    sitelore("bench", "grade", "out/fast_web_small")
    assert [each.score for each in RunFolder(JOURNAL.parent).results()] == [1, 1, 1]
    assert len(models.requests) == 2
