"""The public interface."""

import shutil
from datetime import UTC, datetime
from pathlib import Path

import pytest

import sitelore
from sitelore import Conflict, InvalidInput, Memory, NotFound, StoreError
from tests.commands import python
from tests.runs import pictured, png, run


def test_the_public_surface_is_what_was_promised() -> None:
    assert set(sitelore.__all__) == {
        *("Memory", "Trajectory", "State", "Pack", "Item", "Citation"),
        *("Advice", "Answer", "Models", "Usage", "ModelUnavailable"),
        *("SiteloreError", "InvalidInput", "Conflict", "NotFound", "StoreError"),
    }
    methods = {name for name in vars(Memory) if not name.startswith("_")}
    assert methods == {
        "insert",
        "query",
        "ask",
        "advise",
        "get",
        "label",
        "mark",
        "marks",
        "unmark",
        "forget",
        "stats",
        "close",
    }


def test_importing_prints_nothing_and_makes_no_file(tmp_path: Path) -> None:
    outcome = python("import sitelore.cli")
    assert (outcome.out, outcome.err, list(tmp_path.iterdir())) == ("", "", [])


def test_an_insert_is_found_at_once_and_after_reopening(store: Path) -> None:
    with Memory(store, embedder="none") as memory:
        assert not memory.query("coupon").items
        memory.insert(run("a"))
        pack = memory.query("Which fields does a new order have?")
    assert "Coupon" in str(pack)
    with Memory(store) as memory:
        assert memory.query("Which fields does a new order have?") == pack


def test_every_item_cites_a_stored_state_in_its_text(memory: Memory) -> None:
    memory.insert(run("a"))
    pack = memory.query("How do I save an order with a coupon?")
    assert {item.kind for item in pack.items} >= {"screen", "change", "workflow"}
    for item in pack.items:
        assert str(item.citations[0]) in item.text
        assert all(c.state < len(memory.get(c.trajectory).states) for c in item.citations)
    assert pack.to_context() == [
        {"type": "text", "value": f"{item.text}\n\n"} for item in pack.items
    ]


def test_a_duplicate_changes_nothing(memory: Memory) -> None:
    assert memory.insert(run(7))
    before = memory.get(7), memory.query("coupon")
    reordered = dict(reversed(run("7").items()))
    for again in (run(7), reordered, memory.get(7), memory.get(7).to_dict()):
        assert not memory.insert(again)
        assert not memory.insert(again, replace=True)
    assert (memory.get("7"), memory.query("coupon")) == before


@pytest.mark.parametrize("other", [run("a", "Gift"), run("a", extra=1), run("a", outcome="pass")])
def test_other_content_under_an_id_needs_replace(memory: Memory, other: dict) -> None:
    memory.insert(run("a"))
    with pytest.raises(Conflict, match="replace"):
        memory.insert(other)
    assert memory.get("a").to_dict() == run("a")
    assert memory.insert(other, replace=True)
    assert memory.get("a").to_dict() == other


def test_replace_takes_back_what_the_old_run_taught(memory: Memory) -> None:
    memory.insert(run("a", "Coupon"))
    memory.insert(run("a", "Gift"), replace=True)
    text = str(memory.query("new order coupon gift"))
    assert "Gift" in text
    assert "Coupon" not in text


def test_a_run_has_its_own_time_or_that_of_its_insert(memory: Memory) -> None:
    before = datetime.now(UTC)
    memory.insert(run("now"))
    memory.insert(run("then", time="2020-05-01"))
    assert before <= memory.get("now").time <= datetime.now(UTC)
    assert memory.get("then").time == datetime(2020, 5, 1, tzinfo=UTC)
    assert "time" not in memory.get("now").to_dict()


def test_labels_are_set_kept_and_cleared(memory: Memory) -> None:
    def labels() -> tuple:
        trajectory = memory.get("a")
        return trajectory.outcome, trajectory.tags, trajectory.site

    memory.insert(run("a", outcome="PASS"))
    memory.label("a", tags=["x", "y"], site="Shop")
    assert labels() == ("success", ("x", "y"), "Shop")
    memory.label(["a"], outcome=False)
    assert not memory.insert(run("a", outcome="PASS"))
    assert labels() == ("failure", ("x", "y"), "Shop")
    memory.label("a", outcome="unknown", tags=[], site="")
    assert labels() == (None, (), None)


def test_a_mistaken_call_changes_nothing(memory: Memory) -> None:
    memory.insert(run("a"))
    for error, call in [
        (NotFound, lambda: memory.get("b")),
        (NotFound, lambda: memory.label(["a", "b"], tags="x")),
        (NotFound, lambda: memory.forget(["a", "b"])),
        (InvalidInput, lambda: memory.label("a")),
        (InvalidInput, lambda: memory.label(None, tags="x")),
        (InvalidInput, lambda: memory.label("a", outcome="sucess")),
        (InvalidInput, lambda: memory.forget()),
        (InvalidInput, lambda: memory.forget(tag=[""], outcome="unknown")),
        (InvalidInput, lambda: memory.query(" ")),
        (InvalidInput, lambda: memory.query("a", budget=0)),
        (InvalidInput, lambda: memory.query("a", budget="9")),
        (InvalidInput, lambda: memory.query("a", screenshots=-1)),
        (InvalidInput, lambda: memory.query("a", image=b"no image")),
        (InvalidInput, lambda: memory.query("a", image="missing.png")),
    ]:
        with pytest.raises(error):
            call()
    assert memory.forget([]) == []
    assert memory.get("a").to_dict() == run("a")


def test_any_budget_is_taken(memory: Memory) -> None:
    memory.insert(run("a"))
    assert not memory.query("coupon", budget=1).items
    assert memory.query("coupon", budget=10**30).items


def test_a_budget_may_be_smaller_than_its_warning(memory: Memory, monkeypatch) -> None:
    monkeypatch.setattr("sitelore.methods.fast._WEAK", 2)
    memory.insert(run("a"))
    pack = memory.query("coupon", budget=5)
    assert pack.warnings and not pack.items


def test_a_closed_or_missing_store_says_so(memory: Memory, tmp_path: Path) -> None:
    memory.close()
    with pytest.raises(StoreError, match="closed"):
        memory.query("coupon")
    with pytest.raises(StoreError, match="no store"):
        Memory(tmp_path / "other", create=False)
    assert not (tmp_path / "other").exists()


def test_screenshots_are_stored_once_and_move_with_the_store(store: Path, tmp_path: Path) -> None:
    (source := tmp_path / "source").mkdir()
    with Memory(store, embedder="none") as memory:
        memory.insert(pictured(run("a"), source, 1, 1), root=source)
        memory.insert(pictured(run("b"), source, 1, 2), root=source)
    shutil.rmtree(source)
    moved = store.rename(tmp_path / "moved ?#%20")
    assert len(list(moved.rglob("*.png"))) == 2
    with Memory(moved, create=False) as memory:
        assert Path(memory.get("b").states[1].screenshot).read_bytes() == png(2)
        context = memory.query("new order coupon", screenshots=1).to_context()
        (image,) = [Path(part["value"]) for part in context if part["type"] == "image"]
        assert image.is_relative_to(moved)
        assert image.read_bytes() == png(1)
        assert memory.query("", image=png(2)).items[0].citations[0].state == 1


def test_screenshots_count_as_content(memory: Memory, tmp_path: Path) -> None:
    record = run("a")
    record["states"][0]["screenshot"] = tmp_path / "late.png"
    memory.insert(record)
    (tmp_path / "late.png").write_bytes(png(1))
    assert not memory.insert(record)
    assert memory.insert(record, replace=True)
    assert memory.stats()["screenshots"] == 1
    (tmp_path / "late.png").write_bytes(png(2))
    with pytest.raises(Conflict):
        memory.insert(record)
    (tmp_path / "late.png").unlink()
    assert not memory.insert(record, replace=True)


def test_a_duplicate_is_known_without_reading_its_pages(
    memory: Memory, tmp_path: Path, monkeypatch: pytest.MonkeyPatch
) -> None:
    record = pictured(run("a"), tmp_path, 1, 2)
    memory.insert(record)
    monkeypatch.delattr("sitelore.memory.ingest.learn")
    monkeypatch.delattr("sitelore.memory.ingest.read_screenshot")
    assert not memory.insert(record)


def test_stats(memory: Memory) -> None:
    memory.insert(run("a", outcome=True))
    memory.insert(run("b", host="wiki.example"))
    expected = {
        "trajectories": 2,
        "states": 4,
        "outcomes": {"success": 1, "unknown": 1},
        "sites": {"shop.example": 1, "wiki.example": 1},
        "screens": 4,  # two on each site
        "workflows": 1,
        "embedder": "none",
        "vectors_waiting": 0,
    }
    assert {name: memory.stats()[name] for name in expected} == expected
