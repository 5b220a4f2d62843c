"""A method reaches no question's type, answer or labels, and nothing outside its haystack."""

import gc
import json
from functools import wraps
from pathlib import Path
from types import FunctionType, ModuleType
from typing import Any

import pytest

from sitelore.methods.fast import Fast
from tests.bench import memories
from tests.bench.layout import (
    MEDIUM,
    QUESTIONS,
    WORDS,
    bench_run,
    read,
    results,
    trajectory,
    write_data,
)
from tests.chat_server import ChatServer
from tests.runs import png

SECRETS = {
    "id": "secret-id",
    "question_type": "dynamic-environment",
    "answer": "secret-answer",
    "eval_function": "norm_phrase_set_match|separators=secret",
    "environment": "secret-environment",
    "image": "secret-name.png",
    "evidence": [{"phrases": ["secret-evidence"], "within": 9}],
    "sources": ["secret-source/0"],
    "remark": "secret-remark",
}


def texts_reachable_from(*roots: Any) -> set[str]:
    """Through attributes, items and closures, though not through the globals of modules."""
    seen: dict[int, Any] = {}
    waiting = list(roots)
    while waiting:
        each = waiting.pop()
        if id(each) not in seen and not isinstance(each, type | ModuleType):
            seen[id(each)] = each
            is_function = isinstance(each, FunctionType)
            waiting += (each.__closure__ or ()) if is_function else gc.get_referents(each)
    return {each for each in seen.values() if isinstance(each, str)}


@pytest.mark.parametrize("method", ["fast", "tests.bench.memories:Goals"])
def test_a_method_cannot_reach_a_questions_type_answer_or_labels(
    method: str, monkeypatch: pytest.MonkeyPatch
) -> None:
    write_data(questions=[QUESTIONS[0] | SECRETS], small={"secret-id": ["w0", "w1"]})
    Path("data/secret-name.png").write_bytes(png(7))
    reached: set[str] = set()

    def spy_on(owner: type, name: str) -> None:
        def spy(*given: Any, **named: Any) -> Any:
            reached.update(texts_reachable_from(given, named))
            return real(*given, **named)

        real = getattr(owner, name)
        monkeypatch.setattr(owner, name, wraps(real)(spy))

    for name in ("__init__", "build", "query"):
        spy_on(Fast, name)
    for name in ("__init__", "insert", "query"):
        spy_on(memories.Goals, name)
    bench_run(f"--method={method}", "--no-reader")
    assert QUESTIONS[0]["question"] in reached
    assert any(text.endswith(".png") for text in reached)
    assert not [text for text in reached if "secret" in text or "dynamic-environment" in text]


@pytest.mark.parametrize(
    "flags",
    [
        ["--method=fast"],
        ["--method=fast", "--isolate"],
        ["--method=guided"],
        ["--method=rag-slices", "--embedder-model=openai:any"],
        ["--method=tests.bench.memories:Goals"],
    ],
    ids=" ".join,
)
def test_no_text_or_count_comes_from_outside_the_haystack(
    flags: list[str], models: ChatServer, endpoint: object, monkeypatch: pytest.MonkeyPatch
) -> None:
    """The other runs are on the same pages, and two are copies, so any leak would show."""
    monkeypatch.setenv("SITELORE_EMBEDDER", "none")
    copies = [trajectory("w0", id=key) for key in ("copy1", "copy2")]
    crowded = MEDIUM | {"premise": ["w1", "copy1", "copy2"]}
    alone = dict.fromkeys(MEDIUM, MEDIUM["plain"])
    models.default = {"screens": [1], "searches": ["order form"], "verdict": "not found"}
    shown = []
    for name, medium in (("crowded", crowded), ("alone", alone)):
        write_data(trajectories=[*map(trajectory, WORDS), *copies], medium=medium)
        bench_run(*flags, "--tier=medium", "--no-reader", "--question=plain", f"--name={name}")
        context = results(f"{name}_web_medium")["plain"]["memory_context"]
        shown.append(sorted(item["value"] for item in context if item["type"] == "text"))
    assert shown[0] == shown[1]
    everything = json.dumps([shown, models.requests])
    assert [key for key, word in WORDS.items() if word in everything] == ["w0", "w3"]


def test_store_wide_statistics_are_recorded_and_isolate_rules_them_out(
    data: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    known, query = [], Fast.query

    def spy(method: Fast, haystack: Any, request: Any) -> Any:
        if "(premise)" in request.question:  # whose haystack lacks w0
            known.append(haystack.rarity([WORDS["w0"]])[WORDS["w0"]] > 0)
        return query(method, haystack, request)

    monkeypatch.setattr(Fast, "query", spy)
    bench_run("--no-reader", "--tier=medium", "--name=shared")
    bench_run("--no-reader", "--tier=medium", "--name=apart", "--isolate", "--screenshots=1")
    assert known == [True, False]
    bench_run("--no-reader", "--limit=1")
    runs = ("shared_web_medium", "apart_web_medium", "fast_web_small")
    recorded = [read("run_args.json", run)["sitelore"]["store_wide_statistics"] for run in runs]
    assert recorded == [True, False, False]
    assert not list(Path("out/apart_web_medium/memory_workspace").iterdir())
    context = results("apart_web_medium")["plain"]["memory_context"]
    assert [Path(item["value"]).is_file() for item in context if item["type"] == "image"] == [True]
