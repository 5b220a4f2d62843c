"""`sitelore add` tells formats by their content, and says what it found."""

import gzip
import shutil
from pathlib import Path

import pytest

from tests.commands import SITELORE, process, sitelore, stored_ids
from tests.importers import traces
from tests.runs import run, write_lines

FILES = {
    "WebArena": traces.render(),
    "browser-use": traces.LATEST_HISTORY.read_text(),
    "Playwright MCP": next(traces.SESSIONS[-1].glob("*/session.md")).read_text(),
    "ARIA snapshot": '- heading "Café" [level=1]\n- button "Pay"',
}


@pytest.fixture
def mixed() -> Path:
    shutil.copytree(traces.SESSIONS[-1], "mixed/mcp")
    shutil.copy(traces.LATEST_HISTORY, "mixed")
    traces.write_episode(f"mixed/study/{traces.EPISODE}", traces.order_steps())
    write_lines("mixed/runs.jsonl", [run("a")])
    Path("mixed/README.md").write_text("# Runs\n- link them here")
    Path("mixed/ci.yml").write_text('- name: "Test"\n- text: more')
    return Path("mixed")


@pytest.mark.parametrize("name", FILES)
@pytest.mark.parametrize(
    "saved",
    [
        lambda text: gzip.compress(text.encode()),
        lambda text: text.replace("\n", "\r\n").encode("utf-8-sig"),
        lambda text: text.encode("utf-16"),
    ],
    ids=["gzip", "windows", "utf-16"],
)
def test_neither_the_name_nor_the_encoding_matters(name, saved):
    Path("trace").write_text(FILES[name])
    plain = traces.read_one("trace")
    Path("trace").write_bytes(saved(FILES[name]))
    assert plain.format == name
    assert traces.read_one("trace") == plain


def test_a_dry_run_lists_the_runs_and_makes_no_store(mixed, store):
    said = sitelore("add", mixed, "--dry-run").out
    assert "Found 4 runs (1 browser-use, 1 LongMemEval-V2, 1 Playwright MCP, 1 BrowserGym)" in said
    last = sitelore("add", mixed, "--dry-run", "--json").json["runs"][-1]
    assert (last["id"], last["states"], last["outcome"]) == (traces.EPISODE, 3, "success")
    assert not store.exists()


def test_a_mixed_folder_is_added_once_wherever_it_lies(mixed):
    assert sitelore("add", mixed).out == "Added 4 runs.\n"
    assert sitelore("add", mixed.rename("moved")).out == "Added 0 runs, 4 unchanged.\n"
    assert sitelore("check").status == 0


def test_an_export_of_imported_runs_is_known_as_the_same_runs(mixed):
    sitelore("add", mixed)
    sitelore("export", "--folder", "exported")
    assert sitelore("add", "exported", "--redact").out == "Added 0 runs, 4 unchanged.\n"


def test_standard_input_may_hold_any_format():
    process(*SITELORE, "add", "-", stdin=traces.render().encode())
    assert stored_ids()[0].startswith("webarena-7-")


@pytest.mark.parametrize(
    "content", [b"a,b\n1,2\n", b'{"log": {"entries": []}}', b"PK\x03\x04\xff", b"<html>"]
)
def test_an_unknown_format_is_told_the_known_ones(content, store):
    Path("trace").write_bytes(content)
    (line,) = sitelore("add", "trace", status=1).err.splitlines()
    assert all(
        name in line for name in ("LongMemEval", "BrowserGym", "WebArena", "browser-use", "MCP")
    )
    assert not store.exists()


def test_an_archive_is_to_be_unpacked(mixed):
    assert "unpack it" in traces.problem_with(shutil.make_archive("runs", "zip", mixed))


def test_a_broken_run_among_results_is_reported_and_their_settings_are_not():
    Path("results").mkdir()
    Path("results/render_7.html").write_text(FILES["WebArena"])
    Path("results/config.json").write_text('{"model": "x", ')
    Path("results/history.json").write_text(FILES["browser-use"][:9000])
    (problem,) = sitelore("add", "results", "--json", status=1).json["problems"]
    assert problem["place"] == "results/history.json:1"


@pytest.mark.parametrize("session", traces.SESSIONS, ids=lambda folder: folder.name)
def test_a_session_whose_files_are_gzipped_one_by_one_is_the_same_run(session):
    shutil.copytree(session, "mcp")
    plain = traces.read_one("mcp").trajectory
    for file in [*Path("mcp").rglob("*.yml"), *Path("mcp").rglob("*.md")]:
        Path(f"{file}.gz").write_bytes(gzip.compress(file.read_bytes()))
        file.unlink()
    assert traces.read_one("mcp").trajectory == plain


def test_a_folder_with_no_runs_is_told_them_too():
    Path("notes").mkdir()
    Path("notes/a.md").write_text("# Notes")
    assert "WebArena" in traces.problem_with("notes")


def test_one_file_of_an_episode_points_to_its_folder():
    folder = traces.write_episode("episode", traces.order_steps())
    assert "name its folder" in traces.problem_with(folder / "step_0.pkl.gz")


def test_files_that_are_passed_over_are_named(mixed):
    Path("mixed/runs.har").write_text("{}")
    said = sitelore("add", mixed, "--json")
    places = [Path(each["place"]).name for each in said.json["passed_over"]]
    assert places == ["README.md", "ci.yml", "runs.har"]
    assert said.err.endswith("2 other files: passed over: it is in no format that sitelore reads\n")


def test_what_lies_beside_an_episode_or_a_data_set_is_added_or_named():
    episode = traces.write_episode("episode", traces.order_steps())
    traces.write_episode(episode / "nested", traces.order_steps()[:2])
    (episode / "render_7.html").write_text(traces.render())
    (episode / "package_versions.txt").write_text("browsergym==1")
    Path("set").mkdir()
    for name in ("episode/run.json", "set/trajectories.jsonl", "set/more.jsonl"):
        write_lines(name, [run(name)])
    for name in ("episode/table.csv", "set/questions.jsonl"):
        Path(name).write_text("{}")
    said = sitelore("add", episode, "set", "--json").json
    assert said["added"] == 5
    assert [each["place"] for each in said["passed_over"]] == [
        "episode/table.csv",
        "set/more.jsonl",
    ]


def test_pages_under_other_keys_are_reported_with_the_keys():
    first, second, third = sitelore(
        "add", traces.CASES / "11-plain-other-keys.jsonl"
    ).err.splitlines()
    assert 'no page text, which is read from "accessibility_tree", "text"' in first
    assert ('"page"' in first, '"snapshot"' in second, '"observation.axtree_txt"' in third) == (
        (True,) * 3
    )


def test_clear_outcomes_are_read_and_the_others_are_reported():
    said = sitelore("add", traces.CASES / "12-outcome-spellings.jsonl", "--dry-run", "--json")
    outcomes = {run["id"].removeprefix("outcome-"): run["outcome"] for run in said.json["runs"]}
    failed = [name for name, outcome in outcomes.items() if outcome == "failure"]
    assert failed == ["FAILED", "timeout", "unsuccessful", "other-key"]
    assert [name for name, outcome in outcomes.items() if not outcome] == ["completed", "typo"]
    completed, typo = said.err.splitlines()
    assert "'completed' is taken as unknown; write success, passed" in completed
    assert "'sucess'" in typo


def test_an_earlier_attempt_in_a_study_is_added_with_a_tag(memory):
    assert sitelore("add", traces.CASES / "24-agentlab-study").out == "Added 2 runs.\n"
    runs = [memory.get(name) for name in sorted(stored_ids())]
    assert [(run.outcome, run.tags) for run in runs] == [
        ("failure", ("earlier-attempt",)),
        ("success", ()),
    ]
