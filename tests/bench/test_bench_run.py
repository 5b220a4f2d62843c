"""`bench run` from the data to the official files."""

import hashlib
import json
import tracemalloc
from pathlib import Path

import pytest

from sitelore.bench.dataset import Dataset
from sitelore.memory import ingest
from sitelore.methods.fast import Fast
from sitelore.methods.method import Found
from tests.bench.layout import (
    QUESTIONS,
    SMALL,
    WORDS,
    bench_run,
    is_for_reader,
    question,
    read,
    results,
    write_data,
)
from tests.chat_server import ChatServer, Say
from tests.commands import sitelore
from tests.runs import run, write_lines

pytestmark = pytest.mark.usefixtures("data")

IDENTITY_AND_MEMORY = """index stream_index question_id question_type category is_abstention_problem
eval_function question_text question_image haystack_ids memory_context memory_query_duration_seconds
memory_post_query_duration_seconds memory_post_query_metadata memory_context_original_token_count
memory_context_token_count memory_context_was_truncated answer_gold prompt_messages"""
OFFICIAL_KEYS = {
    "per_question.jsonl": f"""{IDENTITY_AND_MEMORY} response_raw response_parsed_boxed is_unknown
    score score_bool usage timestamp_utc""",
    "prompt_rows.jsonl": f"{IDENTITY_AND_MEMORY} question_item eval_name messages",
    "prompt_build_summary.json": """completed_at_utc prompt_row_count question_ids
    original_question_ids shuffle_questions_seed""",
    "aggregated_metrics.json": """overall non_abstention_by_category abstention_by_category tokens
    combined_abstention_by_category abstention_overall memory_context memory_query memory_post_query
    completed_at_utc shared_haystack shared_haystack_ids""",
    "run_args.json": """domain questions_path haystack_path trajectories_path memory_config_path
    output_dir save_memory skip_evaluation load_memory_dir model base_url api_key_env api_key_file
    max_completion_tokens memory_context_max_tokens prompt_build_max_workers shuffle_questions_seed
    reader_max_concurrent_requests timeout_seconds reasoning_effort temperature top_p top_k
    presence_penalty repetition_penalty reader_enable_thinking evaluator_model evaluator_base_url
    evaluator_api_key_env evaluator_api_key_file evaluator_reasoning_effort started_at_utc
    evaluator_max_completion_tokens evaluator_timeout_seconds""",
}


def test_a_run_writes_the_official_files_for_each_domain(models: ChatServer) -> None:
    done = sitelore("bench", "run", "data", "--out=out", "--json").json
    assert [Path(each["run"]).name for each in done] == ["fast_web_small", "fast_enterprise_small"]
    assert [each["metrics"]["overall"]["overall_full_set"] for each in done] == [1, 1]
    for name, keys in OFFICIAL_KEYS.items():
        written = read(name)
        assert set(keys.split()) <= set(written[0] if name.endswith("l") else written), name
    assert read("runtime_inputs/haystack.json") == {k: v for k, v in SMALL.items() if k != "other"}
    plain, _, gotcha = read("runtime_inputs/questions.json")
    assert plain == {key: value for key, value in QUESTIONS[0].items() if key != "image"}
    image = str(Path("data/q.png").absolute())
    assert gotcha["question"] == {"text": QUESTIONS[2]["question"], "image": image}
    assert results()["premise"]["judge_reason"] == "It agrees."


def test_the_readers_prompt_has_the_official_parts_in_order(models: ChatServer) -> None:
    bench_run("--question=gotcha", "--screenshots=1")
    system, heading, *items, asked, image = models.requests[0].parts
    assert "\\boxed{UNKNOWN}" in system["text"]
    assert heading["text"] == "### Memory context:\n"
    context = results()["gotcha"]["memory_context"]
    assert [part["type"].removesuffix("_url") for part in items] == [i["type"] for i in context]
    assert "image" in {item["type"] for item in context}
    assert asked["text"] == f"\n\n### Question to answer:\n{QUESTIONS[2]['question']}"
    assert image["image_url"]["url"].startswith("data:image/png;base64,")
    assert read("prompt_rows.jsonl")[0]["messages"] == models.requests[0]["messages"]
    assert "base64" not in json.dumps(results()["gotcha"])


def test_an_empty_context_says_so_and_unknown_scores_nothing(models: ChatServer) -> None:
    bench_run("--method=no-retrieval", "--limit=1")
    assert "### Memory context:\n(empty)" in models.requests[0].text
    (result,) = results("no-retrieval_web_small").values()
    assert (result["is_unknown"], result["score"]) == (True, 0)


def test_reasoning_stands_in_for_a_missing_answer(models: ChatServer) -> None:
    models.script(Say(" ", reasoning=f" \\boxed{{{WORDS['w0']}}} "))
    bench_run("--limit=1")
    assert results()["plain"]["score"] == 1


def test_prompts_come_from_files_and_their_hashes_are_recorded(models: ChatServer) -> None:
    sitelore("bench", "run", "data", "--out=out", "--question=plain", "--question=other")
    general, official = (request.parts[0]["text"] for request in models.requests)
    assert "ServiceNow" in official
    assert "ServiceNow" not in general and "Magento" not in general
    Path("prompts").mkdir()
    Path("prompts/reader.txt").write_text("Be brief.\r\n", encoding="utf-8-sig")
    bench_run("--prompts=prompts", "--name=brief", "--limit=1")
    assert models.requests[-1].parts[0]["text"] == "Be brief."
    ours = read("run_args.json", "brief_web_small")["sitelore"]
    assert ours["prompts"]["reader"] == hashlib.sha256(b"Be brief.").hexdigest()
    assert ours["replaced_prompts"] == ["reader"]
    Path("prompts/raeder.txt").write_text("Be brief.")
    assert "raeder.txt is no prompt" in bench_run("--prompts=prompts", status=1).err


def test_a_run_records_its_origin_and_no_key(
    models: ChatServer, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setenv("OPENAI_API_KEY", "sk-very-secret")
    Path("data/revision.txt").write_text("abc123\n")
    models.script(Say("the key sk-very-secret is over its quota", status=400))
    bench_run(status=1)
    assert models.requests[0].key == "sk-very-secret"
    for path in Path("out").rglob("*"):
        assert not path.is_file() or b"very-secret" not in path.read_bytes(), path
    ours = read("run_args.json")["sitelore"]
    assert (ours["data_revision"], ours["tokenizer"]) == ("abc123", None)
    digest = hashlib.sha256(Path("data/trajectories.jsonl").read_bytes()).hexdigest()
    assert ours["data_hashes"]["trajectories"] == digest
    assert {"sitelore", "python", "openai"} <= set(ours["versions"])


def test_a_password_in_an_options_url_is_not_recorded() -> None:
    url = "--option=base_url=http://me:hunter22@models.example/v1"
    bench_run("--method=codex", url, "--option=codex=no-such-program", "--no-reader", status=1)
    options = read("run_args.json", "codex_web_small")["sitelore"]["options"]
    assert options["base_url"] == "http://models.example/v1"


@pytest.mark.parametrize("method", ["fast", "tests.bench.memories:Goals"])
def test_trajectories_are_masked_only_on_request(method: str) -> None:
    flags = (f"--method={method}", "--no-reader", "--limit=1")
    masking = f"--redact-pattern={WORDS['w3']}"
    bench_run(*flags, "--name=clear")
    bench_run(*flags, "--name=masked", masking)
    for name, is_seen in (("clear", True), ("masked", False)):
        written = [read(file, f"{name}_web_small") for file in ("journal.jsonl", "run_args.json")]
        assert (WORDS["w3"] in json.dumps(written)) == is_seen
    assert "redaction unset" in bench_run(*flags, "--name=clear", "--redact", status=1).err


def test_with_no_reader_it_reports_evidence_recall() -> None:
    never = [{"phrases": ["Warehouse"], "within": 50}]
    asked = [QUESTIONS[0], QUESTIONS[1] | {"evidence": never}, QUESTIONS[2] | {"evidence": []}]
    write_data(questions=asked)
    assert "Evidence recall" in bench_run("--no-reader").out
    assert [each["evidence_recalled"] for each in results().values()] == [True, False, None]
    metrics = read("aggregated_metrics.json")
    assert metrics["evidence_recall"]["overall"] == {"count": 2, "pct_recalled": 0.5}
    assert metrics["overall"]["overall_full_set"] is None


def test_the_packaged_sample_needs_no_model() -> None:
    (done,) = sitelore("bench", "run", "sample", "--out=out", "--no-reader", "--json").json
    recall = done["metrics"]["evidence_recall"]["overall"]
    assert recall["count"] == 15
    assert recall["pct_recalled"] > 0.8


def test_a_dry_run_calls_no_model_and_counts_what_is_left(models: ChatServer) -> None:
    def calls(*flags: str) -> dict[str, int]:
        (forecast,) = bench_run("--dry-run", "--json", *flags).json
        return {stage: usage["calls"] for stage, usage in forecast["stages"].items()}

    assert calls() == {"indexing": 0, "queries": 0, "reader": 3, "judge": 2}
    assert not Path("out").exists()
    assert calls("--method=guided")["queries"] == 6
    assert calls("--method=oracle-slices")["indexing"] == 3
    assert calls("--embedder=openai:any").items() >= {"indexing": 1, "queries": 3}.items()
    assert "tokens in" in bench_run("--dry-run").out
    assert not models.requests
    bench_run("--limit=2")
    assert calls() == {"indexing": 0, "queries": 0, "reader": 1, "judge": 1}


def test_medium_indexes_each_trajectory_once(monkeypatch: pytest.MonkeyPatch) -> None:
    prepared, prepare = [], ingest.prepare
    monkeypatch.setattr(ingest, "prepare", lambda a: prepared.append(a.trajectory.id) or prepare(a))
    bench_run("--tier=medium", "--no-reader", "--workers=2")
    bench_run("--tier=medium", "--no-reader", "--name=again")
    assert sorted(prepared) == ["w0", "w1", "w2", "w3"]
    assert not read("aggregated_metrics.json", "fast_web_medium")["shared_haystack"]


def test_the_trajectories_file_is_never_loaded_whole() -> None:
    padded = (run(f"big{n}", padding="x" * 200_000) for n in range(200))
    write_lines("data/trajectories.jsonl", padded)
    tracemalloc.start()
    try:
        (last,) = Dataset(Path("data")).records_of(["big199"])
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert last.id == "big199"
    assert peak < Path("data/trajectories.jsonl").stat().st_size / 4


@pytest.mark.falls_back
def test_a_method_that_gives_way_is_an_error(monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(Fast, "query", lambda *given: Found([], failure="the controller is down"))
    assert (
        "3 errors in the memory: the controller is down" in bench_run("--no-reader", status=1).err
    )
    assert read("aggregated_metrics.json")["errors"] == {"count": 3, "by_stage": {"memory": 3}}


def test_an_oracle_is_marked_and_sees_only_the_sources() -> None:
    bench_run("--method=oracle-trajectories", "--no-reader")
    run_name = "oracle-trajectories_web_small"
    context = json.dumps(results(run_name)["premise"]["memory_context"])
    assert [key for key, word in WORDS.items() if word in context] == ["w1"]
    assert read("run_args.json", run_name)["sitelore"]["oracle"]
    write_data(questions=[question("plain", "w0", sources=[])])
    assert "has no `sources`" in bench_run("--method=oracle-slices", "--no-reader", status=1).err


@pytest.mark.falls_back
def test_what_a_methods_index_costs_is_recorded_and_paid_once(models: ChatServer) -> None:
    models.default = "no JSON here"
    flags = ("--method=oracle-slices", "--no-reader", "--limit=2")
    bench_run(*flags)
    built = read("aggregated_metrics.json", "oracle-slices_web_small")["memory_build"]
    assert built["usage"]["calls"] == len(models.requests) > 0
    assert sum(built["fallbacks"].values()) == 2
    bench_run(*flags, "--name=repeat")
    assert len(models.requests) == built["usage"]["calls"]
    assert not any(map(is_for_reader, models.requests))


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ([], "no model is set for the reader"),
        (["--no-reader", "--method=guided"], "no model is set for the controller"),
        (["--no-reader", "--method=quick"], "there is no method 'quick'"),
        (["--no-reader", "--option=k=1"], "fast has no option 'k'"),
        (["--no-reader", "--question=other"], "there is no question 'other' in web"),
        (["--no-reader", "--domain=shop"], "choose web or enterprise"),
        (["--no-reader", "--name=../up"], "is no name"),
        (["--no-reader", "--method=rag-slices", "--embedder=a/b"], "pass --embedder-model"),
    ],
)
def test_mistakes_stop_it_before_any_work(flags: list[str], said: str) -> None:
    assert said in bench_run(*flags, status=1).err
    assert not Path("out").exists()


def test_faults_in_the_data_name_their_place() -> None:
    write_data(small=SMALL | {"plain": ["w0", "lost"]})
    assert "has no trajectory lost" in bench_run("--no-reader", status=1).err
    write_data(questions=[QUESTIONS[0] | {"eval_function": "exact"}])
    assert "question plain: " in bench_run("--no-reader", status=1).err
    write_data(questions=[QUESTIONS[0], {"id": "short"}])
    assert "questions.jsonl:2: " in bench_run("--no-reader", status=1).err


def test_an_embedder_that_is_unavailable_is_no_quiet_run_by_words() -> None:
    said = bench_run("--no-reader", "--embedder=no-such-folder", status=1).err
    assert "or pass --embedder none" in said
