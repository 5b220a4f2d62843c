"""Anyone's class can be benchmarked, by its path or by an entry point."""

import json
import sys
from pathlib import Path

import pytest

from tests.bench.layout import MEDIUM, bench_run, read, results
from tests.bench.memories import SEEN
from tests.chat_server import ChatServer

pytestmark = pytest.mark.usefixtures("data")

GOALS = ("--method=tests.bench.memories:Goals", "--name=own")
SAYS = ("--method=tests.bench.memories:Says", "--name=own", "--no-reader")


@pytest.fixture(autouse=True)
def forgetful(monkeypatch: pytest.MonkeyPatch) -> None:
    SEEN.clear()
    monkeypatch.setattr(sys, "path", list(sys.path))


def test_a_shared_haystack_fills_one_instance(models: ChatServer) -> None:
    bench_run(*GOALS, "--option=top-k=5", "--option=style=short", "--workers=2")
    assert [each[0] for each in SEEN] == ["new", *["insert"] * 4, *["query"] * 3, "close"]
    assert SEEN[0] == ("new", {"top_k": 5, "style": "short"})
    assert SEEN[1][1]["states"][0]["screenshot"] == str(
        Path("data/screenshots/w0/0.png").absolute()
    )
    (image,) = [each[2] for each in SEEN if each[0] == "query" and each[2]]
    assert Path(image).read_bytes() == Path("data/q.png").read_bytes()
    assert read("aggregated_metrics.json", "own_web_small")["overall"]["overall_full_set"] == 1


def test_each_other_haystack_gets_a_new_instance_and_its_own_copies_in_order() -> None:
    assert bench_run(*GOALS, "--tier=medium", "--no-reader", "--json").json
    inserted = [each[1]["id"] for each in SEEN if each[0] == "insert"]
    assert inserted == [*MEDIUM["plain"], *MEDIUM["premise"], *MEDIUM["gotcha"]]
    assert SEEN.count(("new", {})) == 3


def test_a_module_in_the_current_folder_and_an_entry_point_are_found() -> None:
    Path("my_own_memory.py").write_text("from tests.bench.memories import Goals as Mine")
    bench_run("--method=my_own_memory:Mine", "--no-reader")
    assert len(results("my_own_memory-Mine_web_small")) == 3
    Path("mine-1.0.dist-info").mkdir()
    Path("mine-1.0.dist-info/METADATA").write_text("Name: mine\nVersion: 1.0\n")
    entry = "[sitelore.memories]\nmine = my_own_memory:Mine\n"
    Path("mine-1.0.dist-info/entry_points.txt").write_text(entry)
    bench_run("--method=mine", "--no-reader")
    assert len(results("mine_web_small")) == 3


def test_an_exception_costs_one_question_and_gives_no_key_away() -> None:
    flags = ("--option=api-key=hunter22", "--option=url=https://me:hunter23@db.example")
    said = bench_run(*SAYS, *flags, status=1).err
    assert "memories.py:" in said and "RuntimeError: the key [hidden] was refused" in said
    assert [bool(each["error"]) for each in results("own_web_small").values()] == [1, 0, 0]
    assert not [p for p in Path("out").rglob("*.json*") if "hunter" in p.read_text()]


def test_a_generator_is_drained_and_an_exit_costs_one_question() -> None:
    option = '--option=servers=[{"api_key": "hunter24"}]'
    said = bench_run(*SAYS, "--method=tests.bench.memories:Yields", option, status=1).err
    assert "SystemExit" in said and "{'api_key': '[hidden]'}" in said
    assert results("own_web_small")["plain"]["memory_context"][0]["value"] == "Found."
    assert not [p for p in Path("out").rglob("*.json*") if "hunter" in p.read_text()]


def test_what_a_module_prints_stays_out_of_an_estimate() -> None:
    Path("noisy_memory.py").write_text("print('Hello')\nfrom tests.bench.memories import Goals")
    assert bench_run("--method=noisy_memory:Goals", "--no-reader", "--dry-run", "--json").json


@pytest.mark.parametrize(
    ("reply", "kinds"),
    [
        ("one text", ["text"]),
        (" ", []),
        (["a", {"type": "image", "value": "data/q.png"}], ["text", "image"]),
        (None, None),
        ([""], None),
        ([{"type": "audio", "value": "a"}], None),
        ([{"type": "image", "value": "missing.png"}], None),
    ],
)
def test_what_a_query_may_return(reply: object, kinds: list[str] | None) -> None:
    bench_run(*SAYS, f"--option=reply={json.dumps(reply)}", "--limit=1", status=kinds is None)
    (result,) = results("own_web_small").values()
    assert [item["type"] for item in result["memory_context"]] == (kinds or [])


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        (["--method=nowhere:Memory"], "cannot import nowhere:Memory"),
        (["--method=collections:deque"], "has no `query`"),
        (["--method=sitelore:Memory"], "failed in its constructor (TypeError"),
        (["--method=tests/bench/memories.py:Goals"], "write module:Class"),
        (["--method=tests.bench.memories:INSTANCE"], "is no class"),
        (["--method=tests.bench.memories:Awaits"], "is async"),
        ([*GOALS, "--budget=9"], "takes no --budget"),
    ],
)
def test_a_class_that_will_not_do_is_explained(flags: list[str], said: str) -> None:
    assert said in bench_run(*flags, "--no-reader", status=1).err
