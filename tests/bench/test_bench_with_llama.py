"""From the sample to a report with a real model. It proves the wiring, and nothing of accuracy."""

import json
from pathlib import Path

import pytest

from sitelore.bench.reader import load_tokenizer
from tests.bench.layout import read, results
from tests.commands import sitelore
from tests.llama import MODEL_FOLDER, Llama

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("llama")]

TEXTS = ["Priority: Low | Normal | High\n", "Größe 12,5 cm → 日本語"]


def test_a_run_is_answered_graded_and_reported(llama: Llama) -> None:
    verdict = {"type": "object", "properties": {"label": {"enum": [0, 1]}}, "required": ["label"]}
    # A model this small writes no JSON unless the server makes it.
    as_json = {"response_format": {"type": "json_schema", "json_schema": {"schema": verdict}}}
    command = (
        *("bench", "run", "sample", "--out=out", "--embedder=none", *llama.flags),
        *("--question=sample01", "--question=sample13", "--budget=300"),
        "--model-option=max_tokens=24",
        f"--model-option=reader.tokenizer={MODEL_FOLDER}",
        f"--model-option=judge.extra_body={json.dumps(as_json)}",
    )
    sitelore(*command)
    by_rule, judged = results().values()
    for result in (by_rule, judged):
        assert result["response_raw"] and result["score"] in (0, 1)
        assert 0 < result["memory_context_token_count"] <= 400
        assert not result["memory_context_tokens_estimated"]
        assert result["usage"]["prompt_tokens"] > result["memory_context_token_count"]
    assert judged["judge_usage"]["completion_tokens"] > 0
    journal = read("journal.jsonl")
    sitelore(*command)
    assert read("journal.jsonl") == journal
    sitelore("bench", "report", "out/fast_web_small", "--out=report.html")
    assert "Which priorities" in Path("report.html").read_text()


def test_our_count_of_a_turn_is_the_servers_own(llama: Llama) -> None:
    tokenizer = load_tokenizer("HuggingFaceTB/SmolLM2-135M-Instruct")
    chat = llama.models(max_tokens=1).chat("reader")
    ours = [tokenizer.count([{"type": "text", "value": text}]) for text in TEXTS]
    theirs = [chat.complete([{"role": "user", "content": t}]).usage.input_tokens for t in TEXTS]
    assert ours[0] - ours[1] == theirs[0] - theirs[1] != 0  # their templates differ by a constant
