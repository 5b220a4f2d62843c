"""Writes a run's official files."""

from collections import defaultdict
from collections.abc import Iterator, Sequence
from typing import Any

from sitelore.bench import files, folder
from sitelore.bench.metrics import aggregate
from sitelore.bench.questions import Question, ability
from sitelore.bench.recall import CHARS_PER_TOKEN
from sitelore.bench.records import Result
from sitelore.bench.running.plan import Plan
from sitelore.bench.running.reader import sent_messages
from sitelore.bench.running.retrieval import read_build

PROMPT_ROWS = "prompt_rows.jsonl"
PROMPT_SUMMARY = "prompt_build_summary.json"

_IN_PROMPT_ROWS = (
    *("index", "stream_index", "question_id", "question_type", "category"),
    *("is_abstention_problem", "eval_function", "question_text", "question_image", "haystack_ids"),
    *("memory_context", "memory_query_duration_seconds", "memory_post_query_duration_seconds"),
    *("memory_post_query_metadata", "memory_context_original_token_count"),
    *("memory_context_token_count", "memory_context_was_truncated"),
    *("answer_gold", "prompt_messages"),
)


def write_inputs(plan: Plan, memory_type: str, memory_params: dict[str, Any]) -> None:
    run = plan.folder.path
    rows = [_runtime_row(plan, question) for question in plan.selection.questions]
    files.write_json(run / folder.QUESTIONS, rows)
    files.write_json(run / folder.HAYSTACKS, plan.selection.haystacks)
    config = {"memory_type": memory_type, "memory_params": memory_params}
    files.write_json(run / folder.MEMORY_CONFIG, config)


def write_prompts(plan: Plan, results: Sequence[Result]) -> None:
    packed = [result for result in results if result.has_pack]
    files.write_lines(plan.folder.path / PROMPT_ROWS, _prompt_rows(plan, packed))
    summary = {
        "completed_at_utc": files.now(),
        "prompt_row_count": len(packed),
        "question_ids": [result.question_id for result in packed],
        "original_question_ids": list(plan.questions),
        "shuffle_questions_seed": None,
    }
    files.write_json(plan.folder.path / PROMPT_SUMMARY, summary)


def write_results(plan: Plan, results: Sequence[Result]) -> None:
    shared = plan.selection.shared_haystack
    metrics = aggregate(results) | {"shared_haystack": shared is not None}
    if shared is not None:
        metrics["shared_haystack_ids"] = shared
    metrics["memory_build"] = read_build(plan.folder)
    if recall := _recall(results):
        metrics["evidence_recall"] = {"characters": recall_window(plan), **recall}
    plan.folder.write_results(results)
    plan.folder.write_metrics(metrics)


def recall_window(plan: Plan) -> int:
    """Recall counts characters, so that it does not hang on anyone's tokenizer."""
    limit = plan.max_context_tokens
    return CHARS_PER_TOKEN * min(plan.contender.traits.budget or limit, limit)


def _recall(results: Sequence[Result]) -> dict[str, dict[str, float]]:
    groups = defaultdict(list)
    for result in results:
        if result.evidence_recalled is not None:
            for name in ("overall", ability(result.category)):
                groups[name].append(result.evidence_recalled)
    return {
        name: {"count": len(marks), "pct_recalled": sum(marks) / len(marks)}
        for name, marks in groups.items()
    }


def _runtime_row(plan: Plan, question: Question) -> dict[str, Any]:
    row = {key: value for key, value in question.row.items() if key != "image"}
    if image := plan.dataset.image(question):
        row["question"] = {"text": question.question, "image": str(image)}
    return row


def _prompt_rows(plan: Plan, results: Sequence[Result]) -> Iterator[dict[str, Any]]:
    for result in results:
        question = plan.questions[result.question_id]
        yield {name: getattr(result, name) for name in _IN_PROMPT_ROWS} | {
            "question_item": _runtime_row(plan, question),
            "eval_name": question.eval_name,
            "messages": sent_messages(result.prompt_messages),
        }
