"""`bench official`, against a stand-in that is written from the harness's documented interface."""

import gzip
import json
import shutil
import socket
import sys
import tarfile
from pathlib import Path

import pytest
from PIL import Image

from sitelore import ModelUnavailable
from sitelore.bench.memories.native import Native
from sitelore.bench.official.adapter import PORT
from sitelore.bench.official.bridge import bridge
from tests.bench.layout import (
    MEDIUM,
    QUESTIONS,
    WORDS,
    bench_run,
    question,
    read,
    results,
    write_data,
)
from tests.chat_server import ChatServer, Say
from tests.commands import Outcome, sitelore

pytestmark = pytest.mark.usefixtures("data", "models")


@pytest.fixture(autouse=True)
def checkout() -> Path:
    return shutil.copytree(Path(__file__).with_name("official_stand_in"), Path("checkout"))


def official(*flags: str, data: str = "data", status: int = 0) -> Outcome:
    command = ("bench", "official", "checkout", data, "--out=out", "--domain=web")
    return sitelore(*command, *flags, status=status)


def test_per_question_instances_share_one_store_and_give_our_own_packs() -> None:
    bare_python = str(Path(sys.executable).resolve())  # outside the environment that has sitelore
    assert official("--tier=medium", f"--python={bare_python}", "--json").json
    bench_run("--tier=medium", "--no-reader", "--name=ours")
    assert len(list(Path("out/stores").iterdir())) == 1
    ours = results("ours_web_medium")
    for key, result in results("fast_web_medium").items():
        assert result["memory_context"] == ours[key]["memory_context"]
        assert {run for run in WORDS if WORDS[run] in json.dumps(result)} == set(MEDIUM[key])
    arguments = read("run_args.json", "fast_web_medium")
    assert (arguments["method"], arguments["tier"]) == ("sitelore", "medium")
    assert arguments["sitelore"]["mode"] == "fast"
    assert arguments["sitelore"]["harness"] == "official"


def test_the_models_settings_pass_by_flag_and_their_key_by_the_environment(
    monkeypatch: pytest.MonkeyPatch,
) -> None:
    for name in ("OPENAI_API_KEY", "EXPECTED_KEY"):
        monkeypatch.setenv(name, "sk-very-secret")
    official("--preset=paper", "--workers=2", "--screenshots=1", "--", "--shuffle-questions-seed=3")
    arguments = read("run_args.json")
    wanted = {"model": "Qwen/Qwen3.5-9B", "top_k": 20, "evaluator_model": "gpt-5.2"}
    assert arguments.items() >= (wanted | {"shuffle_questions_seed": 3}).items()
    assert not [p for p in Path("out").rglob("*.json*") if "very-secret" in p.read_text()]
    assert "would overwrite" in official(status=1).err
    assert "official harness" in bench_run(status=1).err


def test_two_budgets_go_on_to_a_package_and_a_report() -> None:
    write_data(questions=[*QUESTIONS[:3], QUESTIONS[3] | {"question_type": "dynamic-environment"}])
    for flags in (["--name=roomy", "--preset=paper"], ["--name=tight", "--budget=1"]):
        models = ("--reader-model=Qwen/Qwen3.5-9B", "--judge-model=gpt-5.2")
        sitelore("bench", "official", "checkout", "data", "--out=out", *models, *flags)
    assert read("run_args.json", "tight_web_small")["timeout_seconds"] == 43_200
    files = ("--description=data/questions.jsonl", "--code=checkout/evaluation/harness.py")
    packaged = sitelore("bench", "package", "out", "--name=entry", *files, "--json")
    scores = {each["name"]: each["overall_full_set"] for each in packaged.json["operating_points"]}
    assert (packaged.json["method"], scores) == ("sitelore", {"roomy": 1, "tight": 0})
    assert "tight_web_small: these settings are not the paper's" in packaged.err
    assert "roomy" not in packaged.err
    with tarfile.open("entry.tar.gz") as archive:
        inputs = "entry/operating_points/roomy/enterprise/runtime_inputs/questions.json"
        assert inputs in archive.getnames()
    report = sitelore("bench", "report", "out", "--json").json
    assert report["joint_lafs_gain"]["small"] == pytest.approx(packaged.json["lafs"]["lafs_gain"])
    assert report["points"][0]["caveats"] == ["it has 4 questions, not the official 451"]


@pytest.mark.falls_back
def test_a_methods_failure_is_noted_and_does_not_end_the_run(models: ChatServer) -> None:
    models.script("OK", "OK")
    models.default = Say(status=404)
    assert "1 of 1 queries failed or fell back" in official("--method=guided", "--limit=1").err
    (result,) = results("guided_web_small").values()
    assert "404" in result["memory_post_query_metadata"]["failure"]
    assert result["memory_context"]


def test_packed_trajectories_are_unpacked_for_it(data: Path) -> None:
    plain = data / "trajectories.jsonl"
    (data / "trajectories.jsonl.gz").write_bytes(gzip.compress(plain.read_bytes()))
    plain.unlink()
    official()
    assert len(results()) == 3


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--python=no-such-python"], "there is no program"),
        (["--method=oracle-slices"], "cannot go through the harness"),
        (["--tier=medium", "--workers=2"], "only for a shared haystack"),
        (["--", "--no-such-flag"], "unrecognized arguments: --no-such-flag"),
        (["--model-option=judge.reasoning_effort=xhigh"], "invalid choice"),
        (["--", "--evaluator-base-url=http://127.0.0.1/v1"], "pass --judge-url"),
    ],
)
def test_what_cannot_work_is_explained(flags: list[str], said: str, models: ChatServer) -> None:
    assert said in official(*flags, status=1).err
    assert not (models.requests or Path("out").exists())


def test_a_folder_that_is_no_checkout_is_refused(checkout: Path) -> None:
    shutil.rmtree(checkout / "evaluation")
    assert "name your clone" in official(status=1).err


def test_the_bridge_answers_nobody_without_the_token() -> None:
    with (
        bridge(lambda query: pytest.fail("it was asked")) as variables,
        socket.create_connection(("127.0.0.1", int(variables[PORT]))) as connection,
    ):
        connection.sendall(b"guess\n")
        assert connection.recv(1) == b""


@pytest.mark.parametrize(
    ("module", "source", "said"),
    [
        ("memory_modules/memory.py", "import agents_not_here", "No module named 'agents_not_here'"),
        ("transformers.py", "class AutoProcessor: pass", "from_pretrained"),
    ],
)
def test_the_harness_is_tried_before_any_work(checkout, models, module, source, said):
    (checkout / module).write_text(source)
    assert said in official(status=1).err
    assert not (models.requests or Path("out").exists())


@pytest.mark.parametrize(
    ("replies", "said"),
    [
        ([Say(status=401)], "SITELORE_JUDGE_KEY"),
        (["OK", Say("image input is not supported", status=500)], "each refusal as 0"),
    ],
)
def test_the_judge_and_the_reader_are_tried_before_any_work(models, replies, said):
    models.script(*replies, replies[-1])
    assert said in official(status=1).err
    assert not Path("out").exists()


class Asks(list):
    """The questions that reached the memory. Those that hold a word of `failing` fail."""

    failing = ()


@pytest.fixture
def asks(monkeypatch):
    def ask(*arguments):
        asked = arguments[-1]
        seen.append(asked.text)
        if any(word in asked.text for word in seen.failing):
            raise ModelUnavailable("the agent is unreachable")
        return real(*arguments)

    seen, real = Asks(), Native._ask
    monkeypatch.setattr(Native, "_ask", ask)
    monkeypatch.setattr("sitelore.bench.official.bridge._PAUSES", (0, 0))
    return seen


def test_a_query_that_keeps_failing_gives_no_items_and_the_run_goes_on(asks):
    asks.failing = ["(premise)"]
    official()
    assert len(asks) == 2 + 3
    assert [bool(each["memory_context"]) for each in results().values()] == [True, False, True]
    assert "unreachable" in results()["premise"]["memory_post_query_metadata"]["failure"]


def test_failures_in_a_row_stop_the_run_and_a_repeat_pays_for_nothing_twice(asks, monkeypatch):
    ids = ["good0", "good1", *(f"bad{number}" for number in range(7))]
    haystacks = {key: ["w0"] for key in ids}
    write_data(questions=[question(key, "w0") for key in ids], small=haystacks, medium=haystacks)
    asks.failing = ["(bad"]
    assert "5 queries have failed" in official(status=1).err
    assert "budget 8000 (now 500)" in official("--budget=500", status=1).err
    asks.clear()
    asks.failing = []
    monkeypatch.setenv("READER_IS_DOWN", "1")
    assert "Repeat the command" in official(status=1).err
    monkeypatch.delenv("READER_IS_DOWN")
    official()
    official()
    assert len(asks) == 7
    paid = [entry["memory_query_duration_seconds"] for entry in read("queries.jsonl")]
    assert [each["memory_query_duration_seconds"] for each in results().values()] == paid
    total = read("aggregated_metrics.json")["memory_query"]["total_seconds"]
    assert total == pytest.approx(sum(paid))


def test_webp_reaches_the_harness_as_png(data):
    for path in data.glob("screenshots/*/0.png"):
        Image.open(path).save(path, "WEBP")
    Image.open(data / "q.png").save(data / "q.webp")
    asked = [each | {"image": each["image"] and "q.webp"} for each in QUESTIONS]
    (data / "questions.jsonl").write_text("\n".join(map(json.dumps, asked)))
    official("--screenshots=1")
    result = results()["gotcha"]
    shown = [item["value"] for item in result["memory_context"] if item["type"] == "image"]
    assert [Image.open(path).format for path in (*shown, result["question_image"])] == ["PNG"] * 2


def test_fast_guided_and_deep_go_on_to_one_archive(models):
    def controller(request):
        is_plan = "The known screens" in request.text
        return (
            {"screens": [], "searches": []} if is_plan else {"verdict": "not found", "claims": []}
        )

    models.default = controller
    write_data(questions=[*QUESTIONS[:3], QUESTIONS[3] | {"question_type": "dynamic-environment"}])
    for mode in ("fast", "guided", "deep"):
        flags = ("--out=out", "--preset=paper", f"--method={mode}")
        sitelore("bench", "official", "checkout", "data", *flags)
    files = ("--description=data/questions.jsonl", "--code=checkout/evaluation/harness.py")
    overview = sitelore("bench", "package", "out", "--name=entry", *files, "--json").json
    assert overview["method"] == "sitelore"
    assert {each["name"] for each in overview["operating_points"]} == {"fast", "guided", "deep"}
