"""Both LongMemEval-V2 shapes are understood, and come back as they went in."""

import json
import tempfile
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import Any

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from sitelore import InvalidInput, Memory, State, Trajectory
from tests.commands import sitelore
from tests.runs import page, run, write_lines

# Lone surrogates are what a recorder leaves when it cuts an emoji in half.
texts = st.text(max_size=20) | st.sampled_from(["a\ud83d", "\x00", "\u2028", page("Cart", "Size")])
values = st.recursive(
    st.none() | st.booleans() | st.integers() | st.floats(allow_nan=False) | texts,
    lambda inner: st.lists(inner, max_size=3) | st.dictionaries(texts, inner, max_size=3),
    max_leaves=5,
)
optional_texts = st.none() | texts


def objects(required: dict[str, Any], **optional: Any) -> st.SearchStrategy[dict[str, Any]]:
    unknown = {"domain": values, "step": values, "ünknown": values}
    return st.fixed_dictionaries(required, optional=optional | unknown)


common = dict.fromkeys(("url", "action", "action_error", "thoughts"), optional_texts)
flat_states = objects(
    {}, **common, **dict.fromkeys(("accessibility_tree", "text", "thought", "screenshot"), texts)
)
nested_states = objects({}, **common, observation=objects({}, text=texts, screenshot=texts))
ids = st.integers() | st.text("ab/.:é😀", min_size=1, max_size=8)
labels = {
    "outcome": st.sampled_from(["Success", "PASS", True, "failure", 0, "partial", None]),
    "tags": st.none() | texts | st.lists(texts | st.integers(), max_size=3),
    "site": optional_texts,
    "time": st.integers(0, 10**13) | st.datetimes().map(datetime.isoformat),
}
records = objects(
    {"id": ids, "states": st.lists(flat_states, min_size=1, max_size=3)},
    goal=optional_texts,
    **labels,
) | objects(
    {"id": ids, "content": st.lists(nested_states, min_size=1, max_size=3)},
    states=st.sampled_from([None, []]),
    metadata=objects({}, original_goal=texts | st.lists(texts, max_size=3)),
    **labels,
)


@given(records)
def test_a_record_survives_our_type(record: dict[str, Any]) -> None:
    # As JSON, so that key order counts and 1 is not true.
    assert json.dumps(Trajectory.from_dict(record).to_dict()) == json.dumps(record)


@settings(max_examples=15)
@given(st.lists(records, min_size=1, max_size=4, unique_by=lambda record: str(record["id"])))
def test_export_returns_what_was_added(tmp_path: Path, records: list[dict[str, Any]]) -> None:
    store = ("--store", tempfile.mkdtemp(dir=tmp_path))
    file = write_lines("runs.jsonl", records)
    sitelore("add", file, *store)
    assert sitelore("export", *store).out == file.read_text()
    assert sitelore("add", file, "--json", *store).json["unchanged"] == len(records)
    assert sitelore("check", "--json", *store).json["ok"]


@given(records, st.sampled_from(["text", "url", "action", "thought", "error", "screenshot"]))
def test_a_change_to_a_state_is_written_where_it_is_read(record: dict[str, Any], name: str) -> None:
    trajectory = Trajectory.from_dict(record)
    changed = replace(
        trajectory, states=tuple(replace(s, **{name: "new"}) for s in trajectory.states)
    )
    assert Trajectory.from_dict(changed.to_dict()) == changed


def test_the_two_shapes_mean_the_same() -> None:
    step = {"url": "https://a.example/", "action": "click('1')", "action_error": "timeout"}
    flat = step | {"accessibility_tree": "page", "screenshot": "0.png", "thought": "next"}
    nested = step | {"observation": {"text": "page", "screenshot": "0.png"}, "thoughts": "next"}
    state = State("page", "https://a.example/", "click('1')", "next", "timeout", "0.png")
    for record in (
        {"id": 7, "goal": "Buy milk", "states": [flat]},
        {"id": "7", "metadata": {"original_goal": ["Buy", "milk"]}, "content": [nested]},
    ):
        assert Trajectory.from_dict(record) == Trajectory("7", (state,), goal="Buy milk")


def test_our_own_type_survives_the_store(memory: Memory) -> None:
    states = (State(page("Cart"), "https://a.example/", thought="hm"), State(error="timeout"))
    time = datetime(2026, 1, 31, 9, 30, tzinfo=UTC)
    trajectory = Trajectory("own", states, "Buy milk", "failure", time, ("night",), "Shop")
    assert memory.insert(trajectory)
    assert memory.get("own") == trajectory
    assert not memory.insert(trajectory)


@pytest.mark.parametrize(
    ("spellings", "outcome"),
    [
        (["success", "Success", "PASS", "true", True, 1, 1.0, " passed "], "success"),
        (["failure", "FAIL", "false", False, 0, 0.0], "failure"),
        ([None, "", "partial", 0.5], None),
    ],
)
def test_outcomes(spellings: list[Any], outcome: str | None) -> None:
    assert {Trajectory.from_dict(run("a", outcome=each)).outcome for each in spellings} == {outcome}


@pytest.mark.parametrize(
    "time",
    [
        "2026-01-31T09:30:00Z",
        "2026-01-31 09:30",
        " 2026/01/31 09:30:00",
        "2026-01-31T10:30:00+01:00",
        1769851800,
        "1769851800",
        1769851800_000,
        datetime(2026, 1, 31, 9, 30),
    ],
)
def test_times(time: Any) -> None:
    assert Trajectory.from_dict(run("a", time=time)).time == datetime(
        2026, 1, 31, 9, 30, tzinfo=UTC
    )


def test_plain_text_with_no_goal_url_or_screenshot_is_found(memory: Memory) -> None:
    memory.insert({"id": 1, "states": [{"text": "Refunds take nine working days."}]})
    assert "nine working days" in str(memory.query("How long do refunds take?"))


@pytest.mark.parametrize("record", [None, [], "text", run("a", extra={1, 2}), run("a", extra=b"x")])
def test_what_is_no_trajectory_is_refused(memory: Memory, record: Any) -> None:
    with pytest.raises(InvalidInput):
        memory.insert(record)
    assert memory.stats()["trajectories"] == 0
