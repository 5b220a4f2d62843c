"""A stand-in for the official harness, written from its description. It holds none of its code.

It drives a memory as the real one is said to. It has no reader: an answer is right if the context
holds it.
"""

import argparse
import json
import os
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from memory_modules.memory import TYPES
from transformers import AutoProcessor

REQUIRED = """domain questions-path haystack-path trajectories-path memory-config-path output-dir
model"""
OPTIONAL = """base-url api-key-env evaluator-model evaluator-base-url evaluator-api-key-env"""
INTEGERS = """max-completion-tokens memory-context-max-tokens prompt-build-max-workers top-k
shuffle-questions-seed reader-max-concurrent-requests evaluator-max-completion-tokens"""
FLOATS = "timeout-seconds temperature top-p evaluator-timeout-seconds"

parser = argparse.ArgumentParser(allow_abbrev=False)
for names, kind in ((REQUIRED, str), (OPTIONAL, str), (INTEGERS, int), (FLOATS, float)):
    for name in names.split():
        parser.add_argument(f"--{name}", type=kind, required=names is REQUIRED)
for name in ("--reasoning-effort", "--evaluator-reasoning-effort"):
    parser.add_argument(name, choices=["low", "medium", "high"])
parser.set_defaults(reader_enable_thinking=True, timeout_seconds=43_200.0)
arguments = parser.parse_args()
assert os.environ[arguments.api_key_env] == os.environ.get("EXPECTED_KEY", "none")
assert not [name for name in os.environ if name.startswith("OPENAI_")]
AutoProcessor.from_pretrained("Qwen/Qwen3.5-9B")

questions = json.loads(Path(arguments.questions_path).read_text())
haystacks = json.loads(Path(arguments.haystack_path).read_text())
config = json.loads(Path(arguments.memory_config_path).read_text())
lines = Path(arguments.trajectories_path).read_text().splitlines()
trajectories = {each["id"]: each for each in map(json.loads, lines)}
assert {question["id"] for question in questions} == set(haystacks)


def filled(ids):
    memory = TYPES[config["memory_type"]](config["memory_params"])
    assert memory.memory_params == config["memory_params"]
    memory.configure_runtime(query_trace_dir=Path(arguments.output_dir))
    for key in ids:
        memory.insert(trajectories[key])
    return memory


def record(index, question):
    asked = question["question"]
    text, image = (asked, None) if isinstance(asked, str) else (asked["text"], asked["image"])
    memory = shared or filled(haystacks[question["id"]])
    started = time.perf_counter()
    context = memory.query(text, query_image=image)
    seconds = time.perf_counter() - started
    for item in context:
        assert item["value"].strip() and (item["type"] == "text" or Path(item["value"]).is_file())
    metadata = memory.post_query_hook(query=text, query_image=image, memory_context=context)
    correct = question["answer"] in json.dumps(context)
    return {
        "index": index,
        "stream_index": index,
        "question_id": question["id"],
        "question_type": question["question_type"],
        "category": question["question_type"].replace("-environment", "").replace("errors-", ""),
        "is_abstention_problem": question["eval_function"].startswith("llm_abstention_checker"),
        "eval_function": question["eval_function"],
        "question_text": text,
        "question_image": image,
        "haystack_ids": haystacks[question["id"]],
        "memory_context": context,
        "memory_query_duration_seconds": seconds,
        "memory_post_query_metadata": metadata,
        "answer_gold": question["answer"],
        "response_raw": question["answer"] if correct else "UNKNOWN",
        "is_unknown": not correct,
        "score": float(correct),
        "score_bool": correct,
    }


def breakdown(records, *categories):
    scores = [each["score"] for each in records if not categories or each["category"] in categories]
    return {"count": len(scores), "pct_correct": sum(scores) / len(scores) if scores else None}


def metrics(records):
    """Those that the leaderboard reads."""
    seconds = sum(each["memory_query_duration_seconds"] for each in records)
    return {
        "overall": {
            "overall_full_set": breakdown(records)["pct_correct"],
            "count_all_questions": len(records),
        },
        "non_abstention_by_category": {"gotchas": breakdown(records, "gotchas")},
        "combined_abstention_by_category": {
            name: breakdown(records, name, f"{name}-abs")
            for name in ("static", "dynamic", "procedure")
        },
        "memory_query": {"avg_seconds": seconds / len(records), "total_seconds": seconds},
    }


is_shared = len({tuple(ids) for ids in haystacks.values()}) == 1
assert is_shared or arguments.prompt_build_max_workers == 1
shared = is_shared and filled(haystacks[questions[0]["id"]])
with ThreadPoolExecutor(arguments.prompt_build_max_workers) as pool:
    records = list(pool.map(record, range(len(questions)), questions))
assert not os.environ.get("READER_IS_DOWN")
out = Path(arguments.output_dir)
(out / "run_args.json").write_text(json.dumps(vars(arguments)))
(out / "per_question.jsonl").write_text("".join(json.dumps(each) + "\n" for each in records))
(out / "aggregated_metrics.json").write_text(json.dumps(metrics(records)))
print("The stand-in has finished.")
