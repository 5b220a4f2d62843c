"""A misspelt path makes a new store, which must not answer with silence."""

from pathlib import Path

import pytest

from sitelore import Memory
from tests.runs import run


@pytest.mark.parametrize(
    "read", [lambda memory: memory.query("How?"), lambda memory: memory.advise("Pay", "Cart")]
)
def test_reading_a_store_with_no_runs_warns_once_with_its_path(read, caplog):
    for _ in range(2):  # the second time, the store exists
        caplog.clear()
        with Memory("sitelroe", embedder="none") as memory:
            read(memory), read(memory)
        (warning,) = caplog.messages
        assert f"{Path('sitelroe').absolute()} holds no runs" in warning


def test_an_empty_answer_from_a_store_with_runs_is_no_cause_for_it(memory, caplog):
    memory.insert(run("a"))
    assert not memory.query("How?", tag="none").items
    assert caplog.messages == []
