"""Four times the input takes about four times the work."""

import json
import re
from contextlib import closing
from functools import partial
from pathlib import Path

import pytest
from starlette.testclient import TestClient

from sitelore import Memory, Models, Trajectory
from sitelore.filters import EVERYTHING
from sitelore.formats.files import read_paths
from sitelore.formats.redaction import Redaction, redact
from sitelore.memory.engine import Engine
from sitelore.models.text import terms
from sitelore.page import sections
from sitelore.page.read import read_page
from sitelore.search import matching
from sitelore.server.app import create_app
from sitelore.server.guard import Rules
from tests.commands import sitelore
from tests.growth.counting import assert_linear, lines_run
from tests.growth.shapes import QUESTION, SHAPES, wandering
from tests.importers.traces import CASES
from tests.runs import word_for

SMALL, LARGE = 30, 120
# Work may be quadratic up to these, so they are scaled down with the input.
CAPS = {
    "atlas.detours._MAX_PATH": 12,
    "atlas.workflows._MAX_STEPS": 30,
    "methods.advice.values._MAX_TOKENS": 30,
}
TOOL_CALLS = {
    "list_screens": {},
    "show_run": {"run_id": "a"},
    "show_states": {"states": ["a:1"]},
    "diff_states": {"before": "a:0", "after": "a:1"},
}
RUNS = SHAPES | {f"wandering {seed}": partial(wandering, seed) for seed in range(4)}


@pytest.fixture(autouse=True)
def low_caps(monkeypatch):
    for cap, value in CAPS.items():
        monkeypatch.setattr(f"sitelore.{cap}", value)


def work_on(run, store):
    page = max(run["states"], key=lambda state: len(state["accessibility_tree"]))
    actions = [call for state in run["states"][1:] for call in state["action"].split("\n")]
    with Memory(store, embedder="none") as memory:

        def use():
            memory.insert(redact(Trajectory.from_dict(run)))
            for command in (["runbook", f"{store}-runbook"], ["show", "a"], ["search", "order"]):
                sitelore(*command, "--store", store)
            assert memory.query(f"{QUESTION} {run['goal']}").items
            text, url = page["accessibility_tree"], page["url"]
            for taken in ([], actions):
                memory.advise(run["goal"], text, url=url, actions=taken)

        return lines_run(use)


@pytest.mark.parametrize("name", RUNS)
def test_the_work_on_a_run_is_linear(name, tmp_path):
    small, large = (work_on(RUNS[name](size), tmp_path / str(size)) for size in (SMALL, LARGE))
    assert_linear(small, large, allowance=40 * LARGE)


@pytest.mark.parametrize("name", ["long_table", "many_hosts", "wandering 0"])
def test_the_work_of_the_viewer_and_the_tools_is_linear(name, tmp_path):
    def look():
        with TestClient(create_app(engine, Rules(), Models()), "http://localhost") as web:
            site = engine.runs(EVERYTHING)[0].sites[0]
            for path in ("/", "/ask", "/map", "/screens", "/workflows", "/pitfalls", "/run"):
                given = {"site": site, "id": "a", "state": 1, "q": "order"}
                assert web.get(path, params=given).status_code == 200, path
        for tool, arguments in TOOL_CALLS.items():
            assert engine.explore(tool, arguments, EVERYTHING)

    counts = []
    for size in (SMALL, LARGE):
        with closing(Engine(tmp_path / str(size), create=True, embedder="none")) as engine:
            engine.insert(Trajectory.from_dict(RUNS[name](size)), None, False)
            counts.append(lines_run(look))
    assert_linear(*counts, allowance=40 * LARGE)


def repeated(path, times):
    """A trace with its steps, or a page with its lines, over and over."""
    text = path.read_text("utf-8")
    if path.suffix == ".json":
        record = json.loads(text)
        return json.dumps({k: v * times if isinstance(v, list) else v for k, v in record.items()})
    first, rest = text.split("\n", 1)
    return "\n".join([first, *[rest.rstrip("\n")] * times])


@pytest.mark.parametrize("case", [*(f"0{n}*" for n in "12345679"), "15*", "19*/*/*", "22*/*"])
def test_the_work_of_reading_a_file_is_linear(case):
    def read():
        for source in read_paths([copy], Redaction(True)):
            assert [read_page(state.text) for state in source.trajectory.states]

    (path,) = CASES.glob(case)
    counts, copy = [], Path(path.name)
    for times in (8, 32):
        copy.write_text(repeated(path, times), "utf-8")
        counts.append(lines_run(read))
    assert counts[1].total() > 2 * counts[0].total()
    assert_linear(*counts, allowance=500)


@pytest.mark.parametrize(
    ("name", "size"),
    [("long_line", 1500), ("many_sentences", 3000), ("long_table", 6000), ("many_links", 8000)],
)
def test_a_query_reads_only_a_little_of_a_huge_page(name, size, memory, monkeypatch):
    memory.insert(SHAPES[name](size))
    read = []
    monkeypatch.setattr(matching, "terms", lambda text: read.append(text) or terms(text))
    last = word_for(size - 1)
    assert last in str(memory.query(f"order {last}"))
    assert 0 < max(map(len, read)) < 5000 and sum(map(len, set(read))) < 300_000


@pytest.mark.parametrize("name", ["long_line", "long_table", "many_links", "named_cell"])
def test_a_huge_page_is_cut_without_loss(name, monkeypatch):
    text = SHAPES[name](800)["states"][1]["accessibility_tree"]
    whole = read_page(text)
    monkeypatch.setattr(sections, "_HUGE_PAGE", 1000)
    cut = read_page(text)
    assert re.findall(r"\w{12}", cut.text) == re.findall(r"\w{12}", whole.text)
    assert max(len(section.text) for section in cut.sections) < 5000
    if name == "long_table":
        assert all("| Order | Buyer |" in s.text for s in cut.sections if "| order" in s.text)
