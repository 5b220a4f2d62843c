"""The format version, migrations, and the size of a store."""

import sqlite3
from pathlib import Path

import pytest

from sitelore import Memory, StoreError
from sitelore.store.embedded import database
from tests.commands import sitelore, stored_ids
from tests.runs import fingerprint, run, write_lines
from tests.store.remains import sql

CURRENT = len(database.MIGRATIONS)


@pytest.fixture(autouse=True)
def filled(isolated: None) -> None:
    sitelore("add", write_lines("f.jsonl", [run("a")]))


def add_a_table(db: sqlite3.Connection) -> None:
    db.execute("CREATE TABLE later AS SELECT id FROM run")


def fail(db: sqlite3.Connection) -> None:
    db.execute("SELECT * FROM nowhere")


def test_an_older_store_is_migrated_once(store: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, add_a_table])
    assert stored_ids() == stored_ids() == ["a"]
    assert sql(store, "SELECT * FROM later") == [("a",)]
    assert sql(store, "PRAGMA user_version") == [(CURRENT + 1,)]


def test_a_failed_migration_leaves_no_trace(store: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    before = fingerprint(store)
    monkeypatch.setattr(database, "MIGRATIONS", [*database.MIGRATIONS, add_a_table, fail])
    with pytest.raises(StoreError):
        Memory(store)
    assert fingerprint(store) == before


def test_a_newer_store_is_refused_untouched(store: Path) -> None:
    sql(store, f"PRAGMA user_version = {CURRENT + 1}")
    before = fingerprint(store)
    for command in ("query coupon", "add f.jsonl", "reindex", "forget a", "check"):
        assert "upgrade sitelore" in sitelore(*command.split(), status=1).err
    assert fingerprint(store) == before


def test_an_open_memory_stops_writing_once_the_format_is_newer(memory: Memory, store: Path) -> None:
    sql(store, f"PRAGMA user_version = {CURRENT + 1}")
    with pytest.raises(StoreError, match="upgrade sitelore"):
        memory.insert(run("b"))


def test_another_programs_database_is_refused_untouched(tmp_path: Path) -> None:
    (other := tmp_path / "other").mkdir()
    sql(other, "CREATE TABLE theirs (x)")
    before = fingerprint(other)
    assert "not a sitelore store" in sitelore("add", "f.jsonl", "--store", other, status=1).err
    assert fingerprint(other) == before


def test_an_atlas_of_other_rules_is_rebuilt_once(store: Path) -> None:
    pack = sitelore("query", "coupon")
    sql(store, "UPDATE setting SET value = 0 WHERE name = 'atlas_version'")
    sql(store, "UPDATE unit SET key = key + 1, body = x'00'")
    rebuilt = sitelore("query", "coupon")
    assert (rebuilt.out, "Rebuilding the atlas" in rebuilt.err) == (pack.out, True)
    assert sitelore("query", "coupon") == pack


def test_workers_derive_the_same_atlas_as_one_process(
    store: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    units = "SELECT key FROM unit ORDER BY key"
    before, pack = sql(store, units), sitelore("query", "coupon")
    sql(store, "UPDATE unit SET key = key + 1, body = x'00'")
    monkeypatch.setattr("sitelore.memory.ingest._workers", lambda size: 2)
    monkeypatch.delattr("sitelore.memory.upkeep.learn")  # which only a worker still has
    sitelore("reindex")
    assert (sql(store, units), sitelore("query", "coupon")) == (before, pack)
