"""Histories that real releases of browser-use wrote of one task."""

import json
from pathlib import Path

import pytest

from sitelore.formats.importers.browser_use import call_of
from sitelore.page.browser_use import page_text
from sitelore.page.read import read_page
from tests.commands import sitelore
from tests.importers.making.helpdesk import GOAL, PASSWORD
from tests.importers.traces import (
    CASES,
    HISTORIES,
    LATEST_HISTORY,
    problem_with,
    read_one,
    steps_of,
)
from tests.runs import png


def changed(change) -> Path:
    history = json.loads(LATEST_HISTORY.read_bytes())
    change(history["history"])
    Path("history.json").write_text(json.dumps(history))
    return Path("history.json")


@pytest.mark.parametrize("path", HISTORIES, ids=lambda path: path.stem)
def test_every_release_gives_the_same_steps(path):
    run = read_one(path, is_masked=False).trajectory
    steps = [step.lower() for step in steps_of(run)]
    verbs = ["fill", "click", "click", "click", "click", "fill", "click", "reply"]
    assert [step.split()[0] for step in steps] == verbs
    assert steps[0].endswith(f'fill textbox "password" with "{PASSWORD}"')
    assert (
        steps[5]
        == 'fill textbox "subject" with "printer jams"; select "high" in combobox "priority"'
    )
    assert [index for index, state in enumerate(run.states) if state.error] == [5]
    assert run.states[3].url.endswith("/tickets/new")
    assert run.states[3].thought == "Create the ticket."
    assert run.outcome == "success"


def test_a_recent_history_has_its_goal_and_its_pages():
    run = read_one(LATEST_HISTORY, is_masked=False).trajectory
    assert run.goal == GOAL
    assert read_page(run.states[6].text).text.splitlines()[2:7] == [
        "Subject cannot be blank",
        "Subject (textbox, required) = Printer jams",
        "Priority (dropdown); options: Low | Normal | High",
        "Notify me: by e-mail (checkbox, checked)",
        "button: Create",
    ]


def test_an_old_history_says_what_it_lacks_and_takes_a_goal(memory):
    old = LATEST_HISTORY.with_name("browser-use-0.5.5.json")
    said = sitelore("add", old, "--dry-run").err
    assert "no page text" in said
    assert "--goal" in said
    assert "--goal" not in sitelore("add", old, "--goal", "Open a ticket").err
    run = memory.get(read_one(old).trajectory.id)
    assert run.goal == "Open a ticket"
    assert run.states[0].screenshot.is_file()
    pack = str(memory.query("How is a ticket opened?"))
    assert 'click link "New ticket"' in pack
    assert "did nothing" not in pack


def test_screenshots_are_found_in_a_copy_of_the_agents_folder():
    def move(steps):
        for step in steps:
            step["state"]["screenshot_path"] = "C:\\Temp\\agent_1\\screenshots\\step_1.png"

    assert "screenshots could not be read" in sitelore("add", changed(move)).err
    Path("agent_1/screenshots").mkdir(parents=True)
    Path("agent_1/screenshots/step_1.png").write_bytes(png(1))
    assert sitelore("add", "history.json", "--replace").err == ""
    assert sitelore("stats", "--json").json["screenshots"] == 1


@pytest.mark.parametrize(
    ("result", "outcome"),
    [
        ({"is_done": True, "success": False}, "failure"),
        ({"is_done": True, "success": True, "judgement": {"verdict": False}}, "failure"),
        ({"error": "Failed to complete task in maximum steps"}, "failure"),
        ({"is_done": False}, None),
    ],
)
def test_the_outcome(result, outcome):
    path = changed(lambda steps: steps[-1].update(result=[result]))
    assert read_one(path).trajectory.outcome == outcome


def test_actions_that_a_change_of_page_cut_off_are_left_out():
    path = changed(lambda steps: steps[5]["result"].pop())
    assert steps_of(read_one(path).trajectory)[5] == 'fill textbox "Subject" with "Printer jams"'


def test_a_step_whose_model_failed_keeps_its_error():
    path = changed(lambda steps: steps[2].update(model_output=None, result=[{"error": "429"}]))
    state = read_one(path).trajectory.states[3]
    assert (state.action, state.error) == (None, "429")


def test_a_damaged_history_names_the_field():
    assert "history[1].result" in problem_with(changed(lambda steps: steps[1].update(result=3)))
    assert "no steps" in problem_with(changed(list.clear))


@pytest.mark.parametrize(
    ("action", "parameters", "call"),
    [
        ("go_to_url", {"url": "http://a/", "new_tab": False}, "goto('http://a/')"),
        ("send_keys", {"keys": "Control+Enter"}, "keyboard_press('Control+Enter')"),
        ("send_keys", {"keys": "some words"}, "keyboard_type('some words')"),
        ("click", {"index": None, "coordinate_x": 3, "coordinate_y": 4}, "mouse_click('3', '4')"),
        ("extract", {"query": "prices"}, "noop('prices')"),
        ("ask-human", {"question": "Which?"}, "ask_human('Which?')"),
    ],
)
def test_other_actions(action, parameters, call):
    assert call_of(action, parameters) == call


@pytest.mark.parametrize(
    ("url", "title", "named"),
    [
        ("http://10.0.0.1:8080/tickets?page=2", "10.0.0.1:8080/tickets?page=2", "/tickets"),
        ("https://a.example/", "a.example", "/"),
        ("https://a.example/", "Tickets", "Tickets"),
    ],
)
def test_an_address_given_as_the_title_is_cut_to_its_path(url, title, named):
    assert page_text(url, title, "") == f"Page title: {named}"


def test_actions_that_a_changed_page_cut_off_are_not_steps():
    run = read_one(CASES / "13-browser-use-2025-cut-step.json").trajectory
    *clicks, reply = steps_of(run)
    assert clicks == [f'click button "{name}"' for name in ("Dry bag", "Long route", "Hire canoe")]
    assert "Forty crowns, paid at the jetty" in reply


@pytest.mark.parametrize(
    ("case", "words"), [("13*", "jetty"), ("14*", "Heron Weir"), ("14*", "dusk")]
)
def test_what_an_agent_extracted_or_reported_can_be_found(case, words):
    sitelore("add", *CASES.glob(case))
    assert words in sitelore("search", words).out


def test_an_extract_does_not_pass_for_the_whole_page():
    states = read_one(CASES / "14-browser-use-2025-extracted.json").trajectory.states
    assert [read_page(state.text).is_partial for state in states] == [False, True, True, True]
    assert "Extracted from" not in states[1].text


def test_initial_actions_are_no_screen_and_an_icon_gets_its_name():
    run = read_one(CASES / "15-browser-use-2026.json").trajectory
    assert not any("Initial Actions" in state.text for state in run.states)
    assert steps_of(run)[0] == 'fill textbox "Night" with "Friday"; click button "Apply filter"'
    first, second = (read_page(state.text).text for state in run.states[:2])
    assert "button: Apply filter" in first
    assert first == second
