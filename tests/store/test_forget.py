"""`forget` leaves no byte of what only the forgotten runs contributed."""

import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

from sitelore import Memory, StoreError
from sitelore.filters import EVERYTHING
from sitelore.store.embedded import EmbeddedBackend, backend
from sitelore.store.embedded.database import Database
from tests.commands import SITELORE, process, sitelore, stored_ids
from tests.endpoint import Endpoint
from tests.growth.counting import lines_run
from tests.runs import many_runs, pictured, png, run, word_for, write_lines
from tests.serving import serving
from tests.store.remains import everything_in, sql

ID, WORD, HOST, TAG, EXTRA = SECRETS = [word_for(n) for n in range(5)]


def secret_run(folder: Path) -> dict:
    record = run(ID, WORD, host=f"{HOST}.example", tags=[TAG], extra=EXTRA * 9)
    return pictured(record, folder, 1, 2)


def traces(store: Path, is_open: bool = False) -> list[str]:
    remains = everything_in(store, is_open)
    # A term dictionary shares its words' first letters, so only the rest stands in one piece.
    marks = {secret: secret[3:].encode() for secret in SECRETS} | {"screenshot": png(1)}
    return [name for name, mark in marks.items() if mark in remains]


def terms_of(store: Path) -> set[str]:
    """The term dictionary is an automaton, in which no search of the bytes would find a word."""
    with closing(EmbeddedBackend(store, create=False)) as opened, opened.read(EVERYTHING) as stack:
        return {term for term, rarity in stack.rarity([WORD, "coupon"]).items() if rarity}


@pytest.mark.parametrize("embedder", ["none", "openai:test"])
def test_the_store_is_as_if_the_run_had_never_been_added(
    store: Path, tmp_path: Path, endpoint: Endpoint, embedder: str
) -> None:
    def contents() -> dict[str, object]:
        names = sql(store, "SELECT name FROM sqlite_schema WHERE type = 'table'")
        names.remove(("setting",))
        rows = {name: sql(store, f"SELECT count(*) FROM {name}") for (name,) in names}
        return rows | {"pack": sitelore("query", f"new order {WORD}").out}

    kept = [pictured(run("kept"), tmp_path, 2), *many_runs("r", 20)]
    sitelore("add", write_lines("kept.jsonl", kept), "--embedder", embedder)
    before, vectors = contents(), set(sql(store, "SELECT vector FROM text_vector"))
    sitelore("add", write_lines("secret.jsonl", [secret_run(tmp_path)]))
    vectors = set(sql(store, "SELECT vector FROM text_vector")) - vectors
    assert bool(vectors) == (embedder != "none")
    assert traces(store) == [*SECRETS, "screenshot"]
    assert terms_of(store) == {WORD, "coupon"}
    index = {path.name for path in store.rglob("*.term")}

    assert sitelore("forget", "--tag", TAG).out == f"{ID}\nForgot 1 run.\n"
    assert traces(store) == []
    assert terms_of(store) == {"coupon"}
    assert not index & {path.name for path in store.rglob("*")}
    assert not vectors & set(sql(store, "SELECT vector FROM text_vector"))
    assert contents() == before
    assert png(2) in everything_in(store)
    assert sitelore("check", "--json").json["ok"]


def test_nothing_stays_in_the_log_while_another_process_has_the_store_open(
    memory: Memory, store: Path, tmp_path: Path
) -> None:
    memory.insert(run("kept"))
    memory.insert(secret_run(tmp_path))
    assert WORD in str(memory.query(WORD))
    assert (store / "sitelore.db-wal").stat().st_size
    process(*SITELORE, "forget", ID)
    assert traces(store, is_open=True) == []
    assert not memory.query(WORD).items
    assert memory.query("coupon").items


@pytest.mark.parametrize("forgotten", [ID, "other"])
def test_what_a_replace_displaced_goes_too(
    memory: Memory, store: Path, tmp_path: Path, forgotten: str
) -> None:
    memory.insert(run("other"))
    memory.insert(secret_run(tmp_path))
    memory.insert(run(ID), replace=True)
    memory.forget(forgotten)
    assert traces(store, is_open=True) == ([] if forgotten == ID else [ID])
    assert terms_of(store) == {"coupon"}


def test_a_forgotten_run_can_come_back(memory: Memory) -> None:
    memory.insert(run("a"))
    before = memory.query("coupon")
    assert memory.forget("a") == ["a"]
    assert not memory.query("coupon").items
    assert memory.insert(run("a"))
    # Not the chances: the index keeps an empty entry as a bookmark, which shifts BM25 a little.
    assert str(memory.query("coupon")) == str(before)


def test_a_dry_run_erases_nothing(memory: Memory) -> None:
    memory.insert(run("a", outcome=False))
    memory.insert(run("b", outcome=True))
    assert memory.forget(outcome="failure", dry_run=True) == ["a"]
    assert memory.forget("b", outcome="failure") == []
    assert stored_ids() == ["a", "b"]


def test_a_long_read_delays_the_erasure_and_is_reported(
    memory: Memory, store: Path, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    monkeypatch.setattr(backend, "_READERS_SECONDS", 0)
    memory.insert(secret_run(tmp_path))
    with closing(sqlite3.connect(store / "sitelore.db")) as reader:
        reader.execute("BEGIN").execute("SELECT * FROM run").fetchall()
        with pytest.raises(StoreError, match="a long read"):
            memory.forget(ID)
        assert "unfinished" in sitelore("check", status=1).out
    assert sitelore("check", "--json").json["ok"]
    assert traces(store, is_open=True) == []


@pytest.mark.parametrize("later", [["forget", "--tag", "unused"], ["forget", "b"], ["reindex"]])
def test_what_no_erase_leaves_goes_with_the_next_erasure(
    store: Path, tmp_path: Path, later: list[str]
) -> None:
    secret = pictured(run("a", "Quagga", "quagga.example"), tmp_path, 1)
    sitelore("add", write_lines("f.jsonl", [secret, run("b"), run("c")]))
    assert sitelore("forget", "a", "--no-erase").out == "a\nForgot 1 run.\n"
    assert "Quagga" not in sitelore("query", "quagga coupon").out
    assert b"uagga" in everything_in(store)
    sitelore(*later)
    assert b"uagga" not in everything_in(store)
    assert not list(store.glob("screenshots/*/*"))


def test_the_work_of_forgetting_without_erasing_does_not_grow_with_the_store(
    tmp_path: Path, monkeypatch: pytest.MonkeyPatch, endpoint: object
) -> None:
    steps, connect = [], Database._connect

    def counting(database: Database, *arguments: float) -> object:
        db = connect(database, *arguments)
        db.set_progress_handler(lambda: steps.append(1), 10)
        return db

    def work(size: int) -> tuple[int, int]:
        """SQLite's steps, and Python's lines, which include those that feed the word index."""
        runs = (pictured(run(f"r{n}", f"Field{n}x"), tmp_path, n) for n in range(size))
        store = "--store", tmp_path / str(size)
        sitelore("add", write_lines("f.jsonl", runs), "--embedder", "openai:test", *store)
        sitelore("forget", "r0", "--no-erase", *store)  # what it imports is no work of the next
        steps.clear()
        lines = lines_run(lambda: sitelore("forget", "r1", "--no-erase", *store))
        return len(steps), lines.total()

    monkeypatch.setattr(Database, "_connect", counting)
    for small, large in zip(work(4), work(80), strict=True):
        assert 0 < large <= 1.1 * small


@pytest.fixture
def noted(store):
    """The ids of a note that two runs bear on, and of one that only `zoo` does."""
    runs = [run("a"), run("b"), run("zoo", host="zoo.example")]
    sitelore("add", write_lines("f.jsonl", runs))
    sitelore("note", "https://unvisited.example/", "On no screen at all.")
    texts = {"a:0": "Mind the coupon.", "zoo:0": "Feed the quagga."}
    return [sitelore("note", *pair, "--json").json["id"] for pair in texts.items()]


def test_forget_names_the_notes_that_it_strands_and_keeps_them(noted):
    shared, own = noted
    assert sitelore("forget", "a", "zoo", "--dry-run", "--json").json["notes"] == [own]
    assert sitelore("forget", "--site=shop.example", "--dry-run", "--json").json["notes"] == [
        shared
    ]
    assert sitelore("forget", "a").err == ""
    assert f"sitelore note --remove {own}" in sitelore("forget", "zoo").err
    assert len(sitelore("note", "--json").json) == 3


def test_forget_erases_those_notes_on_request(store, noted):
    assert sitelore("forget", "zoo", "--notes", "--dry-run").out.endswith("1 run and 1 note.\n")
    sitelore("forget", "--notes", status=1)
    assert b"quagga" in everything_in(store)
    assert sitelore("forget", "a", "zoo", "--notes").out.endswith("Forgot 2 runs and 1 note.\n")
    assert b"quagga" not in everything_in(store)
    with serving(store) as url, Memory(url) as remote:
        assert remote.forget("b", notes=True) == ["b"]
    assert [note["text"] for note in sitelore("note", "--json").json] == ["On no screen at all."]
