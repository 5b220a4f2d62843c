"""A disk that really fills, at each stage of each command, and bytes that rot at random."""

import random
import shutil
from pathlib import Path

import pytest

from tests.commands import process, sitelore
from tests.runs import write_lines
from tests.store.soak.ledger import audit, made_up

pytestmark = [pytest.mark.soak, pytest.mark.usefixtures("as_if_large")]

QUESTION = "How do I save a new order?"


@pytest.fixture
def runs(store):
    chance = random.Random(1)
    runs = {str(n): made_up(str(n), chance) for n in range(8)}
    sitelore("add", write_lines("f.jsonl", runs.values()))
    return runs


@pytest.fixture
def small_disk(tmp_path):
    """`make faults` gives the tests a mount namespace of their own."""
    (disk := tmp_path / "disk").mkdir()
    process("mount", "-t", "tmpfs", "-o", "size=8m", "tmpfs", disk)
    yield disk
    process("umount", "--lazy", disk)


@pytest.mark.parametrize("command", ["add new.jsonl", "forget 0 1", "reindex", "query order"])
def test_a_full_disk_gives_a_clear_error_and_loses_nothing(store, runs, small_disk, command):
    chance = random.Random(2)
    new = {f"new{n}": made_up(f"new{n}", chance) for n in range(4)}
    write_lines("new.jsonl", new.values())
    wanted = {"add": runs | new, "forget": {id: runs[id] for id in runs.keys() - {"0", "1"}}}
    wanted = wanted.get(command.split()[0], runs)
    statuses = set()
    for free in range(0, 1_500_000, 24_576):
        copy = shutil.copytree(store, small_disk / "store")
        (small_disk / "filler").write_bytes(bytes(shutil.disk_usage(small_disk).free - free))
        outcome = sitelore(*command.split(), "--store", copy, status=None)
        (small_disk / "filler").unlink()
        statuses.add(outcome.status)
        assert not outcome.status or "free space" in outcome.err, outcome.err
        assert audit(copy) in ((runs, wanted) if outcome.status else (wanted,))
        shutil.rmtree(copy)
    assert statuses == {0, 1}


def rotted(store: Path, pattern: str, chance: random.Random) -> Path:
    shutil.rmtree("copy", ignore_errors=True)
    copy = shutil.copytree(store, Path("copy"))
    file = chance.choice([path for path in sorted(copy.glob(pattern)) if path.stat().st_size])
    content = bytearray(file.read_bytes())
    used = [place for place, byte in enumerate(content) if byte]
    start, length = chance.choice(used), chance.choice([1, 1, 8, 512])
    content[start : start + length] = chance.randbytes(len(content[start : start + length]))
    file.write_bytes(content)
    return copy


@pytest.mark.parametrize("seed", range(300))
def test_rot_in_the_database_that_changes_a_run_is_named_by_check(store, runs, seed):
    copy = rotted(store, "sitelore.db", random.Random(seed))
    for command in (["query", QUESTION], ["list"], ["stats"]):
        sitelore(*command, "--store", copy, status=None)
    exported = sitelore("export", "--store", copy, status=None)
    checked = sitelore("check", "--store", copy, status=None)
    assert checked.status or exported.lines == list(runs.values())
    rescue = sitelore("copy", "--rescue", copy, "saved", status=None)
    saved = sitelore("export", "--store", "saved", status=None).lines
    assert {r["id"] for r in exported.lines if r in runs.values()} <= {r["id"] for r in saved}
    assert rescue.status or len(saved) == len(runs)


@pytest.mark.parametrize("seed", range(150))
def test_rot_in_the_index_is_mended(store, runs, seed):
    sound = sitelore("query", QUESTION).out
    copy = rotted(store, "words/*/*", random.Random(seed))
    if sitelore("query", QUESTION, "--store", copy).out != sound:
        assert "reindex" in sitelore("check", "--store", copy, status=1).out
    sitelore("reindex", "--store", copy)
    assert sitelore("query", QUESTION, "--store", copy).out == sound
