"""What is derived can be lost at no cost, and damage to the rest is named."""

import os
import shutil
from collections.abc import Callable
from pathlib import Path

import pytest

from tests.commands import SITELORE, make_read_only, process, python, sitelore, stored_ids
from tests.runs import fingerprint, pictured, run, write_lines
from tests.store.remains import sql


@pytest.fixture(autouse=True)
def pack(isolated: None, tmp_path: Path) -> str:
    """Fills the store, and returns what a query prints while it is sound."""
    sitelore("add", write_lines("f.jsonl", [pictured(run("a"), tmp_path, 1), run("b", "Gift")]))
    return ask()


def ask() -> str:
    return sitelore("query", "new order coupon").out


def flip_a_byte(path: Path) -> None:
    content = bytearray(path.read_bytes())
    content[len(content) // 4] ^= 0xFF
    path.write_bytes(content)


@pytest.mark.parametrize(
    ("pattern", "harm"),
    [
        ("words", shutil.rmtree),
        ("words/current", lambda path: path.write_bytes(b"\xff../..")),
        ("words/*/meta.json", lambda path: path.write_text("{")),
        ("words/*/*.term", Path.unlink),
        ("words/*/*.idx", lambda path: path.write_bytes(b"")),
        ("words/*/*.fast", lambda path: path.write_bytes(b"x" * 500)),
    ],
)
def test_a_lost_or_broken_index_mends_itself(
    store: Path, pack: str, pattern: str, harm: Callable[[Path], object]
) -> None:
    for path in list(store.glob(pattern)):
        harm(path)
    assert ask() == pack
    assert sitelore("check", "--json").json["ok"]


@pytest.mark.parametrize("share", [0, 0.5])
def test_an_index_cut_short_under_an_open_store_mends_itself(
    store: Path, pack: str, share: float
) -> None:
    """In a process of its own, which SIGBUS would kill."""
    code = f"""
import os, pathlib, sitelore
with sitelore.Memory("store") as memory:
    before = str(memory.query("coupon"))
    for path in pathlib.Path("store").glob("words/*/[0-9a-f]*"):
        os.truncate(path, int({share} * path.stat().st_size))
    assert "Coupon" in before == str(memory.query("coupon"))
"""
    python(code)
    assert ask() == pack


def test_check_finds_a_flipped_bit_in_the_index(store: Path, pack: str) -> None:
    flip_a_byte(max(store.glob("words/*/*.idx"), key=lambda path: path.stat().st_size))
    assert "run `sitelore reindex`" in sitelore("check", status=1).out
    sitelore("reindex")
    assert ask() == pack


@pytest.mark.parametrize(
    "harm",
    [
        "UPDATE unit SET body = x'00'",
        "DELETE FROM unit WHERE number % 2",
        "DELETE FROM run_members",
        "DELETE FROM sighting",
    ],
)
def test_reindex_mends_the_atlas(store: Path, pack: str, harm: str) -> None:
    sql(store, harm)
    sql(store, "UPDATE setting SET value = ? WHERE name = 'needs_scrub'", "body" in harm)
    assert "run `sitelore reindex`" in sitelore("check", status=1).out
    sitelore("reindex")
    assert sitelore("check", "--json").json["ok"]
    assert ask() == pack


def test_a_query_that_stumbles_on_rot_names_it(store: Path, pack: str) -> None:
    sql(store, "UPDATE sighting SET view = 9999")
    assert "run `sitelore reindex`" in sitelore("query", "coupon", status=1).err
    sitelore("reindex")
    assert ask() == pack


def test_a_damaged_run_is_named_and_the_others_are_rescued(store: Path, pack: str) -> None:
    sql(store, "UPDATE run_record SET body = substr(body, 1, 50) WHERE run = 1")
    assert "trajectory a is damaged" in sitelore("check", status=1).out
    assert "trajectory a is damaged" in sitelore("show", "a", status=1).err
    assert sitelore("export", status=1).lines == [run("b", "Gift")]
    assert "trajectory a is damaged" in sitelore("reindex").err
    sitelore("forget", "a")
    sitelore("add", "f.jsonl")
    assert ask() == pack


@pytest.mark.parametrize("harm", [Path.unlink, flip_a_byte, lambda path: path.write_text("x")])
def test_a_damaged_screenshot_is_named_and_stops_no_query(
    store: Path, harm: Callable[[Path], object]
) -> None:
    harm(next(store.rglob("*.png")))
    assert "of a is missing or damaged" in sitelore("check", status=1).out
    assert "Coupon" in sitelore("query", "new order coupon", "--screenshots", 2).out


@pytest.mark.parametrize("keep", [0, 50, 5000, 40_000])
def test_a_cut_database_is_an_error_and_is_left_alone(store: Path, keep: int) -> None:
    os.truncate(store / "sitelore.db", keep)
    before = fingerprint(store)
    for command in ("query coupon", "add f.jsonl", "check"):
        assert "restore" in sitelore(*command.split(), status=1).err
    assert fingerprint(store) == before


def test_an_older_database_under_a_newer_index(store: Path) -> None:
    shutil.copy(store / "sitelore.db", "backup")
    sitelore("add", write_lines("c.jsonl", [run("c", "Lost")]))
    shutil.copy("backup", store / "sitelore.db")
    sitelore("add", write_lines("d.jsonl", [run("d", "Zebra"), run("e", "Yak")]))
    assert "Zebra" in sitelore("query", "zebra").out
    assert not sitelore("query", "lost").out


@pytest.mark.parametrize("since", [["forget", "b"], ["forget", "b", "--no-erase"]])
def test_a_restored_database_is_not_searched_with_the_later_index(
    store: Path, since: list[str]
) -> None:
    gift = sitelore("query", "gift").out
    shutil.copy(store / "sitelore.db", "backup")
    sitelore(*since)
    shutil.copy("backup", store / "sitelore.db")
    assert "Gift" in gift and sitelore("query", "gift").out == gift


def test_another_stores_database_is_not_searched_with_this_index(store: Path) -> None:
    others = [run("c", "Zebra"), run("d", "Yak"), run("e", "Quagga")]
    sitelore("add", write_lines("o.jsonl", others), "--store", "other")
    shutil.copy("other/sitelore.db", store)
    zebra = sitelore("query", "zebra", "--store", "other").out
    assert "Zebra" in zebra and sitelore("query", "zebra").out == zebra


def test_a_read_only_store_answers_and_refuses_changes(store: Path, pack: str) -> None:
    command = [*make_read_only(store), *SITELORE]
    before = fingerprint(store)
    assert process(*command, "query", "new order coupon").out == pack
    assert "a folder that you can write" in process(*command, "forget", "a", status=1).err
    assert fingerprint(store) == before


def test_only_the_deletions_that_the_index_lists_can_be_damaged(store: Path) -> None:
    sitelore("forget", "b", "--no-erase")
    (listed,) = store.glob("words/*/*.del")
    listed.with_name(f"{listed.name.partition('.')[0]}.9999.del").touch()  # as a kill leaves it
    assert sitelore("check", "--json").json["ok"]
    flip_a_byte(listed)
    assert "word index is damaged" in sitelore("check", status=1).out


def test_a_read_only_store_indexes_its_words_only_once(store: Path) -> None:
    code = (
        "import sys, sitelore, sitelore.store.embedded.parts as parts\n"
        "memory = sitelore.Memory(sys.argv[1]); memory.query('coupon')\n"
        "del parts.index_in_memory; print(memory.query('gift'))"
    )
    assert "Gift" in process(*make_read_only(store), SITELORE[0], "-c", code, store).out


def test_a_read_only_store_with_an_older_atlas_answers_from_a_copy(
    store: Path, pack: str, tmp_path: Path
) -> None:
    sql(store, "UPDATE setting SET value = 0 WHERE name = 'atlas_version'")
    sql(store, "UPDATE unit SET key = key + 1, body = x'00'")
    (temporary := tmp_path / "temporary").mkdir()
    command = [*make_read_only(store), "env", f"TMPDIR={temporary}", *SITELORE]
    before = fingerprint(store)
    answered = process(*command, "query", "new order coupon")
    assert (answered.out, "temporary copy" in answered.err) == (pack, True)
    assert f"{store} (it is read-only)" in process(*command, "forget", "a", status=1).err
    assert (fingerprint(store), list(temporary.iterdir())) == (before, [])


def test_a_full_disk_keeps_the_store_whole(store: Path) -> None:
    resource = pytest.importorskip("resource")
    write_lines("big.jsonl", [run("big", extra=os.urandom(1_000_000).hex())])
    code = f"import resource as r; r.setrlimit({resource.RLIMIT_FSIZE}, (400_000, 400_000))"
    command = SITELORE[0], "-c", f"{code}\nfrom sitelore.cli import main; main()"
    assert "free space" in process(*command, "add", "big.jsonl", status=1).err
    assert stored_ids() == ["a", "b"]
    assert sitelore("add", "big.jsonl").out == "Added 1 run.\n"
