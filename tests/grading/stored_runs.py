"""Run folders as the official harness writes them, made from its documented layout."""

import json
from collections.abc import Sequence
from pathlib import Path
from typing import Any

from sitelore.bench.dataset import CATEGORIES
from sitelore.bench.folder import RunFolder
from sitelore.bench.metrics import aggregate

SCORERS = {
    "static-environment": "norm_phrase_set_match",
    "dynamic-environment": "mc_choice_match",
    "procedure": "norm_phrase_set_match_ordered",
    "errors-gotchas": "llm_gotchas_checker",
    "static-environment-abs": "llm_abstention_checker",
}


def row(id: str, kind: str = "static-environment", right: bool = True, **changes: Any) -> dict:
    answer = "A" if right else "B"
    return {
        "index": 0,
        "stream_index": 0,
        "question_id": id,
        "question_type": kind,
        "category": CATEGORIES[kind],
        "is_abstention_problem": kind.endswith("-abs"),
        "eval_function": SCORERS[kind],
        "question_text": f"What about {id}?",
        "memory_context": [{"type": "text", "value": f"The pack for {id}."}],
        "memory_query_duration_seconds": 15.0,
        "answer_gold": "A",
        "response_raw": f"I think \\boxed{{{answer}}}",
        "response_parsed_boxed": answer,
        "is_unknown": False,
        "score": float(right),
        "score_bool": right,
        "usage": {"prompt_tokens": 10, "completion_tokens": 2, "total_tokens": 12},
    } | changes


def failed(id: str, stage: str = "judge", **changes: Any) -> dict:
    return row(id, score=None, score_bool=None, error="it broke", error_stage=stage, **changes)


def rows(marks: str, prefix: str = "q", **changes: Any) -> list[dict]:
    """A question for each + or -. Their kinds go round `SCORERS`."""
    kinds = list(SCORERS)
    return [
        row(f"{prefix}{n}", kinds[n % len(kinds)], mark == "+", **changes)
        for n, mark in enumerate(marks)
    ]


def write_run(path: str, results: Sequence[dict], **arguments: Any) -> RunFolder:
    """`path` ends in `<method>_<domain>_<tier>`."""
    folder, domain = Path(path), path.split("_")[-2]
    (folder / "runtime_inputs").mkdir(parents=True, exist_ok=True)
    official = {"domain": domain, "model": "Qwen/Qwen3.5-9B", "evaluator_model": "gpt-5.2"}
    official |= {"temperature": 0.6, "top_p": 0.95, "top_k": 20, "max_completion_tokens": 20_000}
    official |= {"reader_enable_thinking": True, "evaluator_reasoning_effort": "medium"}
    official |= {"memory_context_max_tokens": 200_000}
    contents = {
        "run_args.json": official | arguments,
        "runtime_inputs/haystack.json": {each["question_id"]: ["t1"] for each in results},
        "runtime_inputs/questions.json": [
            {"id": each["question_id"], "domain": domain, "question_type": each["question_type"]}
            for each in results
        ],
    }
    for name, content in contents.items():
        (folder / name).write_text(json.dumps(content))
    (folder / "per_question.jsonl").write_text("".join(f"{json.dumps(r)}\n" for r in results))
    run = RunFolder(folder)
    run.write_metrics(aggregate(run.results()))
    return run
