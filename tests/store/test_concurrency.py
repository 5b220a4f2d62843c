"""Processes and threads share one store."""

import json
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from pathlib import Path
from types import SimpleNamespace

import pytest
from filelock import FileLock

from sitelore import Conflict, Memory
from sitelore.models import text
from sitelore.store.embedded.word_index import WordIndex
from tests.commands import SITELORE, process, python, sitelore, stored_ids
from tests.endpoint import Endpoint
from tests.runs import fingerprint, many_runs, run, word_for, write_lines

WORKER = """
import json, sys
from sitelore import Memory
with Memory(sys.argv[1], embedder="none") as memory:
    for number, record in enumerate(json.loads(sys.argv[2])):
        memory.insert(record)
        word = record["goal"].split()[-1]
        assert word in str(memory.query(word)), word
        if number % 3 == 2:
            memory.forget(record["id"])
            assert word not in str(memory.query(word)), word
"""


def test_processes_make_fill_query_and_prune_one_store_at_once(store: Path) -> None:
    shared = write_lines("shared.jsonl", many_runs("s", 20))
    with ThreadPoolExecutor(5) as threads:
        adds = [threads.submit(process, *SITELORE, "add", shared, "--json") for _ in range(2)]
        workers = [
            threads.submit(python, WORKER, store, json.dumps(many_runs(p, 6))) for p in "abc"
        ]
    assert [worker.result().err for worker in workers] == ["", "", ""]
    assert sum(add.result().json["added"] for add in adds) == 20
    expected = [f"{p}{n}" for p in "abc" for n in (0, 1, 3, 4)] + [f"s{n}" for n in range(20)]
    assert sorted(stored_ids()) == sorted(expected)
    assert sitelore("check", "--json").json["ok"]


def test_threads_share_one_memory(store: Path, endpoint: Endpoint) -> None:
    def work(number: int) -> None:
        word = word_for(number)
        memory.insert(run(number, word))
        memory.label(number, tags="seen")
        assert word in str(memory.query(word, tag="seen"))
        if number % 8 == 0:
            assert memory.forget(number) == [str(number)]

    with Memory(store, embedder="openai:test") as memory, ThreadPoolExecutor(6) as threads:
        list(threads.map(work, range(24)))
        stats = memory.stats()
    assert (stats["trajectories"], stats["vectors_waiting"]) == (21, 0)
    assert sitelore("check", "--json").json["ok"]


def test_of_rival_inserts_under_one_id_exactly_one_wins(memory: Memory) -> None:
    with ThreadPoolExecutor(4) as threads:
        tries = [threads.submit(memory.insert, run("a", word_for(n))) for n in range(4)]
    errors = [type(each.exception()) for each in tries]
    assert errors.count(Conflict) == 3
    assert memory.get("a").goal.endswith(word_for(errors.index(type(None))))


def test_an_open_memory_sees_another_processs_insert(memory: Memory) -> None:
    memory.insert(run("a"))
    assert not memory.query("zebra").items
    process(*SITELORE, "add", write_lines("f.jsonl", [run("b", "Zebra")]))
    assert "Zebra" in str(memory.query("zebra"))


def test_a_reader_sees_new_runs_while_a_writer_holds_the_lock_and_the_index_is_behind(
    memory: Memory, store: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    memory.insert(run("a"))
    with monkeypatch.context() as patch:
        patch.setattr(WordIndex, "catch_up", lambda *arguments: None)
        memory.insert(run("b", "Zebra"))
    behind = fingerprint(store / "words")
    with FileLock(store / "writer.lock"):
        out = process(*SITELORE, "query", "coupon zebra").out
    assert "Zebra" in out
    assert "Coupon" in out
    assert fingerprint(store / "words") == behind
    assert "Zebra" in str(memory.query("zebra"))
    assert fingerprint(store / "words") != behind


def test_no_two_threads_are_in_an_analyser_at_once(
    memory: Memory, monkeypatch: pytest.MonkeyPatch
) -> None:
    """Tantivy raises if they are, which takes a garbage collection at just the wrong moment."""
    analyser, borrowed = text._analyser, threading.Lock()

    def analyze(language: str | None, words: str) -> list[str]:
        assert borrowed.acquire(blocking=False), "Already borrowed"
        time.sleep(0.001)
        borrowed.release()
        return analyser(language).analyze(words)

    def ask(thread: int) -> str:
        return str(memory.query(" ".join(["coupon", *(word_for((thread, n)) for n in range(50))])))

    memory.insert(run("a"))
    monkeypatch.setattr(
        text, "_analyser", lambda language: SimpleNamespace(analyze=partial(analyze, language))
    )
    with ThreadPoolExecutor(4) as pool:
        assert all("Coupon" in pack for pack in pool.map(ask, range(4)))
