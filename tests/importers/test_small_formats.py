"""Single pages from several tools, Chrome's Recorder, and a failed test's report."""

import json
from pathlib import Path

import pytest

from sitelore.page.read import read_page
from tests.importers.traces import CASES, FIXTURES, exported, problem_with, read_one, steps_of


def only_page(path):
    (state,) = read_one(path).trajectory.states
    return state.url, read_page(state.text)


@pytest.mark.parametrize("heading", ["", "Clicked\n## Latest page snapshot\n"])
def test_a_devtools_snapshot_keeps_its_quotes_and_line_ends(heading):
    Path("page.txt").write_text(heading + (CASES / "05-devtools-snapshot.txt").read_text())
    url, page = only_page("page.txt")
    assert (url, page.title) == (
        "https://trams.example.test/tickets/season",
        "Season ticket - Trams",
    )
    assert page.text.endswith(
        '# Buy a "Rover" season ticket\nValid on night trams. Not valid on the funicular.\n'
        "Holder (textbox, required) = Pim Tessel\n"
        "Zones (dropdown) = Inner ring; options: Inner ring | Whole network\n"
        "Renew each year (checkbox, checked)\nbutton: Pay now (disabled)"
    )


def test_in_early_devtools_a_bare_checked_is_no_state():
    boxes = '  uid=1_1 checkbox "A" checked\n  uid=1_2 checkbox "B" checked checked="true"'
    page = read_page(f'uid=1_0 RootWebArea ""\n{boxes}')
    assert page.text == "A (checkbox, unchecked)\nB (checkbox, checked)"


@pytest.mark.parametrize("saved", [str, lambda text: json.dumps({"pageText": text})])
def test_a_stagehand_tree(saved):
    Path("page").write_text(saved((CASES / "06-stagehand-tree.txt").read_text()))
    _, page = only_page("page")
    assert (page.title, page.elements["0-25"].role) == ("Plot 14 - Allotments", "button")
    assert page.text.startswith("# Plot 14: north terrace\n")
    assert "= Small; options: None | Small\nKeeps bees (checkbox, checked)" in page.text


def test_an_agent_browser_snapshot_as_text_and_as_json():
    _, page = only_page(CASES / "07-agent-browser-snapshot.txt")
    assert page.text.endswith(
        "Do not open a hive below 12 degrees.\nFrames of brood (textbox, required) = 5\n"
        "Queen seen (checkbox, checked)\nSwarm cells (checkbox, unchecked)\n"
        "Temper (combobox) = Calm\nAdd a photo\nbutton: File inspection (disabled)"
    )
    assert sorted(page.elements) == [f"e{number}" for number in range(1, 10)]
    assert page.elements["e7"].states == ("collapsed",)
    address = "https://hives.example.test/hives/7/inspect"
    assert only_page(CASES / "08-agent-browser-snapshot.json") == (address, page)


def test_what_the_real_agent_browser_printed():
    path = FIXTURES / "agent-browser-0.27.0.txt"
    url, page = only_page(path)
    assert (url.endswith("/tickets/new"), page.is_partial) == (True, False)
    assert '# New ticket\nSubject (textbox, required) = Printer "A": jams\nPriority' in page.text
    controls = (line.strip() for line in path.read_text().splitlines() if "ref=" in line)
    assert read_page("\n".join(controls)).is_partial
    Path("empty.txt").write_text("(empty page)\n")
    assert "empty page" in problem_with("empty.txt")


def test_a_chrome_recording():
    path = CASES / "09-chrome-recorder.json"
    run = read_one(path).trajectory
    assert run.goal == "Renew a borrowed ladder"
    assert steps_of(run) == [
        'fill element "Member number" with "M-5521"',
        'fill element "Password" with "REDACTED"',
        'press "Enter"',
        'click button "Renew"',
    ]
    assert {
        state.url.partition(".test")[2]: read_page(state.text).title for state in run.states
    } == {
        "/signin": "Sign in - Tool library",
        "/loans": "Your loans - Tool library",
        "/loans/31": "Loan renewed - Tool library",
    }
    assert "no page text" in read_one(path).gaps[0]
    Path("unnamed.json").write_text(path.read_text().replace("aria/Password", "aria/Enter it"))
    assert "Rung-by-rung" not in exported("unnamed.json")


def test_an_error_context_is_a_failed_run_without_its_source():
    path = CASES / "10-error-context.md"
    run = read_one(path).trajectory
    assert (run.goal, run.outcome) == ("Crossings >> a cargo bike can be booked", "failure")
    assert "Locator: getByText('Crossing booked')" in run.states[0].error
    assert "Cargo bikes need a deck permit" in only_page(path)[1].text
    assert not any(text in exported(path) for text in ("Tide-table", "Suggest a", "import {"))


def test_a_real_error_context_has_its_page_below_the_error():
    _, page = only_page(FIXTURES / "playwright-test-1.66.1/error-context.md")
    assert "alert:\nSubject cannot be blank" in page.text


@pytest.mark.parametrize("case", ["05", "06", "07", "18"])
@pytest.mark.parametrize(
    "copied",
    [lambda line: f"{line}  ", lambda line: f"\x1b[32m{line}\x1b[0m"],
    ids=["spaces", "colours"],
)
def test_a_page_copied_from_a_terminal_is_the_same_page(case, copied):
    (path,) = CASES.glob(f"{case}-*")
    first, *lines = path.read_text().splitlines()
    Path("copy").write_text("\n".join([first, *map(copied, lines)]))
    assert only_page("copy") == only_page(path)
