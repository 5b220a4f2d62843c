"""A backup is whole or says what it lacks, and a damaged database gives up what it still holds."""

import os
import random
import shutil
import tempfile
import threading
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing
from itertools import count
from pathlib import Path

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.store.embedded import backup
from tests.commands import SITELORE, make_read_only, process, sitelore, stored_ids
from tests.runs import fingerprint, pictured, png, run, write_lines
from tests.serving import serving
from tests.store.remains import sql

WORDS = ["Coupon", "Gift", "Zebra"]
HOSTS = ["shop.example", "zoo.example"]
IDS = st.sampled_from("abcd")
STEPS = st.one_of(
    st.tuples(st.just("add"), IDS, st.sampled_from(WORDS), st.sampled_from(HOSTS), st.booleans()),
    st.tuples(st.just("forget"), IDS, st.sampled_from([(), ("--no-erase",)])),
    st.tuples(st.just("label"), IDS, st.sampled_from(["--tag=x", "--outcome=failure", "--site=S"])),
    st.tuples(st.just("site"), st.sampled_from(HOSTS)),
    st.tuples(st.just("note"), IDS, st.sampled_from(WORDS)),
)


def take(step, store):
    match step:
        case "add", id, word, host, is_dated:
            record = run(id, word, host, **{"time": "2024-05-06"} if is_dated else {})
            command = [
                "add",
                "--replace",
                write_lines("f.jsonl", [pictured(record, Path(), len(word))]),
            ]
        case "forget", id, flags:
            command = ["forget", id, *flags]
        case "site", host:
            command = ["site", host, "--name", "Outlet"]
        case "note", id, word:
            command = ["note", f"{id}:0", f"Mind the {word}."]
        case _:
            command = step
    sitelore(*command, "--store", store, status=None)  # it may name a run that is not there


def all_that_shows(store):
    with closing(Engine(store, create=False)) as engine:
        runs = engine.runs(EVERYTHING)
        loaded = [engine.load(each.id) for each in runs]
        questions = [f"Where is the {word} of a new order?" for word in WORDS]
        return {
            "runs": [(each.run, each.trajectory) for each in loaded],
            "screenshots": [p.read_bytes() for each in loaded for p in each.screenshots.values()],
            "names": (engine.sites(), engine.notes()),
            "packs": [str(engine.query(q, None, None, 0, EVERYTHING)) for q in questions],
        }


@settings(max_examples=10, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.lists(STEPS, min_size=4, max_size=10))
def test_a_restored_store_holds_the_same_and_gives_the_same_packs(tmp_path, steps):
    store, copy, restored = (Path(tempfile.mkdtemp(dir=tmp_path)) for _ in range(3))
    for step in [("add", "a", "Coupon", HOSTS[0], False), *steps]:
        take(step, store)
    before = all_that_shows(store)
    assert sitelore("backup", copy, "--store", store).out.endswith("Verified.\n")
    shutil.rmtree(store)
    assert sitelore("restore", copy, "--store", restored).out.endswith("Verified.\n")
    assert all_that_shows(restored) == before


@pytest.fixture
def filled(store, tmp_path):
    sitelore("add", write_lines("f.jsonl", [pictured(run("a"), tmp_path, 1), run("b", "Gift")]))
    return store


def test_a_backup_of_a_store_in_use_is_of_one_moment(memory, tmp_path):
    done, kept = threading.Event(), []

    def churn():
        for number in count():
            memory.insert(pictured(run(f"r{number}"), tmp_path, number))
            kept.append(f"r{number}")
            memory.insert(pictured(run("same", f"W{number}"), tmp_path, 999 + number), replace=True)
            if done.is_set():
                return

    with ThreadPoolExecutor(1) as pool:
        writer = pool.submit(churn)
        try:
            for name in ("one", "two"):
                before = set(kept)
                assert process(*SITELORE, "backup", name, "--json").json["problems"] == []
                assert before <= set(stored_ids("--store", name))
        finally:
            done.set()
        writer.result()


def test_a_read_only_backup_is_checked_and_restored(filled):
    sitelore("backup", "monday")
    command = [*make_read_only(Path("monday")), *SITELORE]
    before = fingerprint(Path("monday"))
    assert process(*command, "check", "--store", "monday").out == "The store is sound.\n"
    process(*command, "restore", "monday", "--store", "new")
    process(*command, "forget", "a", "--store", "new")
    assert fingerprint(Path("monday")) == before


def test_check_names_damage_in_a_read_only_store(filled):
    next(filled.rglob("*.png")).unlink()
    next(filled.glob("words/*/*.idx")).write_bytes(b"ruined")
    faults = process(*make_read_only(filled), *SITELORE, "check", status=1).out
    assert "of a is missing" in faults and "the word index is damaged" in faults


def test_what_a_backup_lacks_is_named(filled):
    next(filled.rglob("*.png")).unlink()
    sql(filled, "UPDATE run_record SET body = x'00' WHERE run = 2")
    for command in (["backup", "monday"], ["restore", "monday", "--store", "new"]):
        outcome = sitelore(*command, status=1)
        assert "of a is missing" in outcome.err and "trajectory b is damaged" in outcome.err
        assert outcome.out.endswith("Found 2 problems.\n")


def test_an_export_names_a_lost_screenshot(filled):
    next(filled.rglob("*.png")).unlink()
    with serving(filled) as url:
        for folder, location in (("near", filled), ("far", url)):
            outcome = sitelore("export", "--folder", folder, "--store", location, status=1)
            assert "the screenshot of a:0 is missing" in outcome.err
            assert outcome.out.startswith("Exported 2 runs")


def test_nothing_is_overwritten(filled):
    sitelore("backup", "monday")
    before = fingerprint(filled), fingerprint(Path("monday"))
    for command in (["backup", "monday"], ["restore", "monday"], ["backup", "."]):
        assert "is not empty" in sitelore(*command, status=1).err
    assert "there is no store" in sitelore("restore", "typo", "--store", "new", status=1).err
    assert "can write" in sitelore("backup", "f.jsonl", status=1).err
    assert (fingerprint(filled), fingerprint(Path("monday"))) == before
    assert not Path("new").exists()


def test_a_backup_cut_short_is_no_store_and_can_be_taken_again(filled, monkeypatch):
    def fill_the_disk(*_):
        raise OSError(28, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(backup, "_copy_screenshots", fill_the_disk)
        assert "free space" in sitelore("backup", "monday", status=1).err
    assert "there is no store" in sitelore("check", "--store", "monday", status=1).err
    assert sitelore("backup", "monday", "--json").json["runs"] == 2


@pytest.fixture
def bulky(store, tmp_path):
    """Each run fills a page of the database."""
    chance = random.Random(1)
    records = [run(f"r{n}", bulk=chance.randbytes(2500).hex()) for n in range(12)]
    records[0] = pictured(records[0], tmp_path, 1)
    sitelore("add", write_lines("f.jsonl", records))
    sitelore("note", "r0:0", "Mind the coupon.")
    sitelore("site", "shop.example", "--name", "Outlet")
    sitelore("label", "r0", "--tag", "kept")
    with closing(Engine(store, create=False)) as engine:
        engine.backend.put_memos("r9", {"summary": b"paid for"})
    return records


def test_a_rescue_goes_on_past_a_ruined_page(store, bulky):
    sitelore("forget", "r1")
    before = all_that_shows(store)
    content = bytearray((store / "sitelore.db").read_bytes())
    ((body,),) = sql(store, "SELECT body FROM run_record JOIN run ON number = run WHERE id = 'r5'")
    start = content.index(body[200:300]) // 4096 * 4096
    content[start : start + 4096] = b"\xff" * 4096
    (store / "sitelore.db").write_bytes(content)
    assert "--rescue" in sitelore("list", status=1).err

    untouched = fingerprint(store)
    report = sitelore("copy", "--rescue", store, "saved", "--json", status=1).json
    assert (report["copied"], report["problems"]) == (10, ["run r5 cannot be read"])
    after = all_that_shows("saved")
    assert after["runs"] == [pair for pair in before["runs"] if pair[0].id != "r5"]
    assert (after["screenshots"], after["names"]) == ([png(1)], before["names"])
    paid = sql(Path("saved"), "SELECT id, value FROM memo JOIN run ON number = run")
    assert (paid, fingerprint(store)) == ([("r9", b"paid for")], untouched)


@pytest.mark.parametrize("pages", [1, 6])
def test_a_rescue_saves_or_names_each_run_of_a_file_cut_short(store, bulky, pages):
    os.truncate(store / "sitelore.db", (store / "sitelore.db").stat().st_size - 4096 * pages)
    assert "--rescue" in sitelore("export", status=1).err
    report = sitelore("copy", "--rescue", store, "saved", "--json", status=None).json
    saved = stored_ids("--store", "saved")
    assert len(saved) >= len(bulky) - pages
    for record in bulky:
        assert record["id"] in saved or f"run {record['id']} cannot be read" in report["problems"]
    assert sitelore("check", "--store", "saved", "--json").json["ok"]


def test_a_rescue_saves_a_run_whose_hash_alone_has_rotted(filled):
    rot = """CAST(replace(CAST(summary AS TEXT), '"digest":"', '"digest":"x') AS BLOB)"""
    sql(filled, f"UPDATE run_record SET summary = {rot} WHERE run = 2")
    assert "run b is saved" in sitelore("copy", "--rescue", filled, "saved", status=1).err
    assert sitelore("export", "b", "--store", "saved").lines == [run("b", "Gift")]


def test_a_rescue_says_when_nothing_can_be_saved(filled):
    os.truncate(filled / "sitelore.db", 50)
    assert "restore a backup" in sitelore("copy", "--rescue", filled, "saved", status=1).err
    assert not Path("saved").exists()
