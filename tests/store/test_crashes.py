"""After `kill -9` the store opens, holds only whole runs, and the work can be finished."""

import os
import shutil
import signal
from collections.abc import Callable, Iterator
from pathlib import Path

import pytest

from sitelore import Memory
from tests.commands import PATIENCE, SITELORE, sitelore, started, stored_ids, wait_until
from tests.runs import many_runs, pictured, png, run, word_for, write_lines
from tests.store import crashing
from tests.store.remains import everything_in

pytestmark = pytest.mark.skipif(os.name != "posix", reason="needs fork and signals")

SECRET = word_for("secret")
Crashes = Callable[..., Iterator[None]]


@pytest.fixture(params=[5, pytest.param(60, marks=pytest.mark.heavy)])
def crashes(
    request: pytest.FixtureRequest, store: Path, monkeypatch: pytest.MonkeyPatch
) -> Crashes:
    """Yields after each killed run of a command, which always starts from the same store."""
    monkeypatch.setenv("SITELORE_EMBEDDER", "none")

    def crash(*command: object) -> Iterator[None]:
        before = shutil.copytree(store, "before") if store.exists() else None
        with started(SITELORE[0], crashing.__file__, *command, bufsize=0, stderr=None) as driver:

            def run_until(line: int) -> bytes:
                shutil.rmtree(store, ignore_errors=True)
                if before:
                    shutil.copytree(before, store)
                driver.stdin.write(b"%d\n" % line)
                return driver.stdout.readline().strip()

            lines = int(run_until(0))
            for step in range(1, request.param + 1):
                assert run_until(step * lines // (request.param + 1)) == b"killed"
                yield

    return crash


def assert_whole(store: Path, *allowed: dict) -> None:
    """Each stored run is one of those allowed, and can be found."""
    with Memory(store) as memory:
        for record in sitelore("export").lines:
            assert record in allowed
            word = record["goal"].split()[-1]
            assert word in str(memory.query(word, ids=record["id"]))
    assert sitelore("check", "--json").json["ok"]


def test_a_killed_add(crashes: Crashes, store: Path, tmp_path: Path) -> None:
    records = [pictured(each, tmp_path, n) for n, each in enumerate(many_runs("r", 3))]
    file = write_lines("f.jsonl", records)
    for _ in crashes("add", file):
        if (store / "sitelore.db").exists():
            assert_whole(store, *records)
        sitelore("add", file)
        assert stored_ids() == ["r0", "r1", "r2"]
        assert_whole(store, *records)


def test_a_killed_replace(crashes: Crashes, store: Path, tmp_path: Path) -> None:
    old, new = pictured(run("a", "Coupon"), tmp_path, 1), pictured(run("a", "Gift"), tmp_path, 2)
    sitelore("add", write_lines("old.jsonl", [old]))
    for _ in crashes("add", "--replace", write_lines("new.jsonl", [new])):
        assert stored_ids() == ["a"]
        assert_whole(store, old, new)


def test_a_killed_forget(crashes: Crashes, store: Path, tmp_path: Path) -> None:
    records = [run("kept"), pictured(run("gone", SECRET), tmp_path, 1)]
    sitelore("add", write_lines("f.jsonl", records))
    outcomes = set()
    for _ in crashes("forget", "gone"):
        outcomes.add(ids := tuple(stored_ids()))
        if "gone" not in ids:  # merely opening the store has finished the work
            remains = everything_in(store)
            assert SECRET.encode() not in remains
            assert png(1) not in remains
        assert_whole(store, *records)
    assert outcomes == {("kept", "gone"), ("kept",)}


@pytest.mark.parametrize("signal_number", [signal.SIGKILL, signal.SIGINT])
def test_no_worker_outlives_add(store: Path, signal_number: int) -> None:
    records = many_runs("r", 40)
    file = write_lines("f.jsonl", records)
    code = (
        "from sitelore.cli import main\n"
        "import sitelore.memory.ingest as p; p.workers_for = lambda files: 2\n"
        "import sitelore.memory.ingest as m; m._BATCH_SECONDS = 0\n"
        "import signal; signal.signal(signal.SIGINT, signal.default_int_handler); main()"
    )
    # Standard input never ends, so the command is still at work when the signal comes.
    with started(SITELORE[0], "-c", code, "add", file, "-") as add:
        wait_until(lambda: (store / "sitelore.db").exists() and stored_ids())
        add.send_signal(signal_number)
        add.wait(PATIENCE)
        # The workers share these pipes, which close only when the last of them has ended.
        _, err = add.communicate(timeout=PATIENCE)
    assert add.returncode in (-signal.SIGKILL, 130)
    assert b"Traceback" not in err
    assert_whole(store, *records)
    sitelore("add", file)
    assert sitelore("export").lines == records
