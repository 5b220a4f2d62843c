import sys
from collections.abc import Callable
from contextlib import closing
from pathlib import Path

import pytest

from sitelore import Memory
from sitelore.filters import EVERYTHING
from sitelore.memory.engine import Engine
from sitelore.methods.method import Request
from sitelore.methods.paper.coding.workspace import Export, Extras, evidence_assignment
from tests.commands import Outcome, process
from tests.runs import run

Inspect = Callable[..., Outcome]


@pytest.fixture
def inspect(filled: Memory, store: Path, tmp_path: Path) -> Inspect:
    long = run("long")
    long["states"][0]["thought"] = "ponder " * 100
    rows = (f"\n\t[{n}] cell 'Row {n}'" for n in range(100, 2000))
    long["states"][0]["accessibility_tree"] += "".join(rows)
    filled.insert(long)
    extras, runs, work = Extras(helpers=True), tmp_path / "runs", tmp_path / "work"
    with closing(Engine(store, create=False)) as engine, engine.backend.read(EVERYTHING) as stack:
        Export.write(stack, runs, extras, link=False)
    request = Request("Where?", None, 1, 0, lambda text: None)
    evidence_assignment(request, [], extras).lay_out(work, runs)
    script = (sys.executable, "-S", "scripts/inspect_trajectory.py")  # with no sitelore in reach
    return lambda *arguments, status=0: process(*script, *arguments, status=status, cwd=work)


def test_the_overview_has_steps_and_no_trees(inspect: Inspect) -> None:
    overview = inspect("a").out
    assert "Reached by: click('4') # [4] button 'Save'" in overview
    assert "Screenshot: trajectories/a/screenshots/0001.png" in overview
    assert "textbox" not in overview
    assert inspect("long").out.count("ponder") == 34


def test_states_are_shown_in_full_but_for_a_long_trees_middle(inspect: Inspect) -> None:
    one = inspect("long", "--state", 0).out
    assert one.count("ponder") == 100 and "State 1" not in one
    assert "'Row 100'" in one and "'Row 1999'" in one and "'Row 1000'" not in one
    assert "Coupon was saved" in inspect("long", "--span", "0:1").out


def test_a_match_searches_whole_trees_and_shows_eight_lines(inspect: Inspect) -> None:
    found = inspect("long", "--match", r"row 100\d").out
    assert found.count("cell") == 8 and "[2 more lines match]" in found
    assert "Thought: I will fill in Coupon." in inspect("a", "--match", "fill IN").out
    assert "Nothing matches" in inspect("a", "--match", "refund").out


def test_mistakes_are_explained(inspect: Inspect) -> None:
    assert "no trajectory z" in inspect("z", status=2).err
    assert "from 0 to 1" in inspect("a", "--span", "1:2", status=2).err
    assert "regular expression" in inspect("a", "--match", "(", status=2).err
