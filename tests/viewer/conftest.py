import pytest

from tests.commands import sitelore
from tests.runs import write_lines


@pytest.fixture
def add(tmp_path):
    """Adds runs to the test's store, all at one time."""
    return lambda runs, *flags: sitelore("add", write_lines(tmp_path / "runs.jsonl", runs), *flags)


@pytest.fixture
def long_runbook(monkeypatch):
    """Each site counts as long, and so gets a page for each screen."""
    monkeypatch.setattr("sitelore.pack.runbook._LONG_CHARS", 0)
