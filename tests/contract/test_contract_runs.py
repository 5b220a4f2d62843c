"""What every store does with runs, labels, screenshots, notes and memos."""

from collections.abc import Callable
from pathlib import Path

import pytest
from msgspec.structs import replace

from sitelore.errors import StoreError
from sitelore.filters import EVERYTHING, Filter
from sitelore.memory.engine import Engine
from sitelore.memory.service import Relabelling
from sitelore.store.records import Note, Verdict
from tests.commands import sitelore
from tests.contract.stores import NOW, atlas, counts, entry, finds, ids, put
from tests.runs import many_runs, pictured, png, run, write_lines

Open = Callable[..., Engine]


def test_only_a_write_makes_a_store(location: str) -> None:
    for _ in range(2):
        with pytest.raises(StoreError, match="no store"):
            Engine(location, create=False)


def test_runs_come_back_whole_and_in_order(
    engine: Engine, location: str, open_engine: Open
) -> None:
    awkward = ["z", "é" * 512, 'a/b?c="d" *', "_all", "0"]
    records = [run(id, tags=["t" * 200], extra={"big": 2**70, "": [None]}) for id in awkward]
    entries = [entry(record) for record in records]
    assert engine.backend.put(entries, False) == [Verdict.ADDED] * 5

    other = open_engine(location)
    with other.backend.read(EVERYTHING) as haystack:
        assert list(haystack.runs()) == [each.run for each in entries]
        assert [haystack.body(id) for id in awkward] == [each.body for each in entries]
        assert haystack.body("absent") is None
    assert other.get(awkward[1]).to_dict()["extra"] == records[1]["extra"]
    assert other.check() == []


def test_an_id_is_added_once_and_replaced_only_on_request(engine: Engine) -> None:
    first, second = run("a", "Coupon"), run("a", "Voucher")
    assert put(engine, [first, first, second]) == ["added", "unchanged", "refused"]
    before = counts(engine)
    assert not finds(engine, "Voucher")

    assert put(engine, [second, second], replace=True) == ["replaced", "unchanged"]
    assert finds(engine, "Voucher") and not finds(engine, "Coupon")
    assert counts(engine) == before
    assert {tally.runs for _, tallies in atlas(engine).values() for tally in tallies} == {1}


def test_filters_select_runs(engine: Engine) -> None:
    put(
        engine,
        [
            run(
                "a", host="www.shop.example", outcome="success", tags=["x", "y"], time="2025-01-01"
            ),
            run("b", host="dev1.desk.example", outcome="failure", tags=["x"], time="2025-02-01"),
            run("c", host="dev2.desk.example", time="1960-01-01"),
            run("d", host="dev3.desk.example", site="Help Desk", time="2025-03-01"),
            run("e", host="dev4.desk.example", time="2025-03-01"),
        ],
    )
    engine.declare_sites({"dev4.desk.example": "Staging", "dev3.desk.example": "Staging"})
    expected = [
        (Filter.of(["e", "a", "absent"]), "ae"),
        (Filter.of([]), ""),
        (Filter.of("a", outcome="failure"), ""),
        (Filter.of(tag="x"), "ab"),
        (Filter.of(tag=["x", "y"]), "a"),
        (Filter.of(outcome="unknown"), "cde"),
        (Filter.of(since="2025-02-01"), "bde"),
        (Filter.of(until="2025-02-01"), "abc"),
        (Filter.of(site="shop.example"), "a"),
        (Filter.of(site="dev*.desk.example"), "bc"),
        (Filter.of(site="dev3.desk.example"), "d"),
        (Filter.of(site="help desk"), "d"),
        (Filter.of(site="staging"), "e"),
    ]
    assert [(where, "".join(ids(engine, where))) for where, _ in expected] == expected

    engine.declare_sites({"dev4.desk.example": None})
    engine.label(Filter.of(["b", "c"]), Relabelling.of("success", ["z"], "Old"))
    assert ids(engine, Filter.of(site="dev*.desk.example")) == ["e"]
    assert ids(engine, Filter.of(site="old", outcome="success", tag="z")) == ["b", "c"]
    assert ids(engine) == list("abcde")


def test_forget_leaves_a_store_like_one_that_never_had_the_runs(
    engine: Engine, open_engine: Open, tmp_path: Path
) -> None:
    kept = pictured(run("kept", "Coupon"), tmp_path, 1, 2)
    gone = pictured(run("gone", "Zebra", "zoo.example", tags=["old"]), tmp_path, 2, 3)
    put(engine, [gone, kept])
    put(never := open_engine(tmp_path / "never"), [kept])
    shared, own = entry(gone).run.screenshots.values()
    path = engine.backend.screenshot_named(own)
    assert path and path.read_bytes() == png(3)

    assert engine.forget(Filter.of(tag="old"), dry_run=False) == ["gone"]
    assert engine.forget(Filter.of(tag="old"), dry_run=False) == []
    assert atlas(engine) == atlas(never)
    assert counts(engine) == counts(never)
    assert engine.backend.screenshot_named(own) is None and not path.exists()
    assert engine.backend.screenshot_named(shared).read_bytes() == png(2)
    with engine.backend.read(EVERYTHING) as haystack:
        assert haystack.rarity(["zebra"]) == {"zebra": 0}
    assert engine.check() == []


def test_without_erasing_the_runs_leave_every_result_all_the_same(
    engine: Engine, open_engine: Open, tmp_path: Path
) -> None:
    kept = pictured(run("kept", "Coupon"), tmp_path, 1, 2)
    gone = pictured(run("gone", "Zebra", "zoo.example", tags=["old"]), tmp_path, 2, 3)
    put(engine, [kept, gone])
    put(never := open_engine(tmp_path / "never"), [kept])
    shared, own = entry(gone).run.screenshots.values()

    assert engine.forget(Filter.of(tag="old"), dry_run=False, erase=False) == ["gone"]
    assert (atlas(engine), counts(engine)) == (atlas(never), counts(never))
    assert finds(engine, "coupon") and not finds(engine, "zebra")
    assert engine.backend.screenshot_named(shared) and not engine.backend.screenshot_named(own)
    put(engine, [gone])
    assert finds(engine, "zebra") and engine.check() == []


def test_memos_last_as_long_as_their_run(engine: Engine) -> None:
    put(engine, many_runs("r", 3))
    for id in ("r0", "r1", "r2", "absent"):
        engine.backend.put_memos(id, {id: b"\0\xff", "shared": b"old"})
        engine.backend.put_memos(id, {"shared": b"new"})
    engine.label(Filter.of("r0"), Relabelling.of("success", None, None))
    engine.reindex()
    engine.forget(Filter.of("r1"), dry_run=False)
    put(engine, [run("r2", "Other")], replace=True)

    kept = {"r0": b"\0\xff", "shared": b"new"}
    with engine.backend.read(EVERYTHING) as haystack:
        assert haystack.memos(["r0", "r1", "r2", "absent", "shared"]) == kept
        assert [haystack.memos_of(id) for id in ("r0", "r1", "r2")] == [kept, {}, {}]
    with engine.backend.read(Filter.of("r2")) as haystack:
        assert haystack.memos_of("r0") == {}


def test_notes_are_replaced_by_id_and_listed_oldest_first(engine: Engine) -> None:
    late = Note("settings", "https://shop.example/", "Shop", "Mind the gap.", "ana", NOW)
    early = replace(late, id="b", time=NOW.replace(year=2020))
    for note in (replace(late, text="Draft"), late, early):
        engine.put_note(note)
    assert engine.notes() == [early, late]
    assert engine.remove_notes(["settings", "absent"]) == ["settings"]
    assert engine.notes() == [early]


def test_rederive_swaps_what_a_run_taught_unless_the_run_has_changed(engine: Engine) -> None:
    put(engine, [run("a", "Coupon"), run("b", "Voucher")])
    before = atlas(engine), counts(engine)
    other = entry(run("x", "Zebra")).derived
    engine.backend.rederive([(entry(run("a", "Stale")).run, other), (entry(run("x")).run, other)])
    assert not finds(engine, "Zebra")

    engine.backend.rederive([(entry(run("a", "Coupon")).run, other)])
    assert finds(engine, "Zebra", Filter.of("a")) and not finds(engine, "Coupon")
    engine.reindex()
    assert (atlas(engine), counts(engine)) == before


def test_the_commands_work(location: str, tmp_path: Path, monkeypatch: pytest.MonkeyPatch) -> None:
    monkeypatch.setenv("SITELORE_STORE", location)
    file = write_lines("runs.jsonl", [pictured(run("a"), tmp_path, 1), run("b", "Zebra")])
    assert sitelore("add", file, "--embedder", "none").out == "Added 2 runs.\n"
    assert "2 unchanged" in sitelore("add", file).out
    assert "Coupon" in sitelore("query", "Which fields has the order form?", "--id", "a").out
    assert "a:0" in sitelore("query", "What is this?", "--image", "1.png").out
    assert "Zebra" in sitelore("search", "zebra").out
    assert "Zebra" in sitelore("show", "b:0").out
    figures = sitelore("stats", "--json").json
    assert (figures["trajectories"], figures["screens"], figures["screenshots"]) == (2, 2, 1)
    assert figures["bytes"] > 0
    sitelore("export", "--folder", "backup")
    assert [path.read_bytes() for path in Path("backup").rglob("*.png")] == [png(1)]
    sitelore("forget", "b")
    sitelore("reindex")
    assert "Zebra" not in sitelore("query", "Which fields has the order form?").out
    assert sitelore("check").out == "The store is sound.\n"
