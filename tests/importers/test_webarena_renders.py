"""WebArena's rendered results."""

import json
from pathlib import Path

import pytest

from sitelore.page.read import read_page
from tests.commands import sitelore
from tests.importers.traces import CASES, REFERENCE_ANSWER, problem_with, read_one, render, steps_of


@pytest.fixture
def results() -> Path:
    Path("results").mkdir()
    Path("results/render_7.html").write_text(render())
    Path("results/config.json").write_text('{"model": "any"}')
    return Path("results")


def test_actions_move_to_the_pages_that_they_led_to(results):
    run = read_one(results).trajectory
    assert run.goal == "Where does Ada live?\nGive the city."
    assert steps_of(run) == [
        "click an element that the snapshot lacks",
        'fill textbox "Customer" with "Ada [VIP]"; press "Enter" on textbox "Customer"',
        'reply "Oslo"',
    ]
    assert [bool(state.error) for state in run.states] == [False, True, False, False]
    assert [state.thought for state in run.states] == [*(f"Thought {n}." for n in range(3)), None]
    assert run.states[2].url == "http://shop.example/orders?q=Ada"


def test_its_trees_keep_their_states_and_their_unescaped_text(results):
    page = read_page(read_one(results).trajectory.states[0].text)
    assert page.title == "Orders"
    assert page.text.splitlines() == [
        "Customer (textbox, required, empty)",
        "Gift (checkbox, unchecked)",
        "link: Terms </pre> & <b>more</b>",
    ]


def test_the_reference_answer_is_not_kept_even_unmasked(results):
    assert REFERENCE_ANSWER in render()
    record = read_one(results, is_masked=False).trajectory.to_dict()
    assert REFERENCE_ANSWER not in json.dumps(record)


@pytest.mark.parametrize(
    "log", ["results/merged_log.txt", "results/merge_log.txt", "log_files/a.log"]
)
def test_the_outcome_is_the_last_in_the_log(results, log):
    assert read_one(results).trajectory.outcome is None
    Path(log).parent.mkdir(exist_ok=True)
    (results / "log_files.txt").write_text("log_files/a.log\n")
    lines = ["(FAIL) config_files/7.json", "(PASS) /tmp/x/7.json", "(FAIL) config_files/17.json"]
    Path(log).write_text("".join(f"2024-01-01 - INFO - [Result] {line}\n" for line in lines))
    source = read_one(results)
    assert (source.trajectory.outcome, source.gaps) == ("success", ())


def test_its_images_are_stored_apart_from_its_record(results, memory):
    sitelore("add", results)
    assert sitelore("add", results).out == "Added 0 runs, 1 unchanged.\n"
    run = memory.get(read_one(results).trajectory.id)
    assert all(state.screenshot.is_file() for state in run.states)
    assert "base64" not in json.dumps(run.to_dict())


def test_a_file_cut_short_keeps_its_pages():
    text = render()
    Path("cut.html").write_text(text[: text.rindex("<div class='predict_action'>")])
    assert len(read_one("cut.html").trajectory.states) == 3
    Path("cut.html").write_text(text[: text.index("<h2>")])
    assert "before its first page" in problem_with("cut.html")


def test_the_sample(realsites):
    run = read_one(realsites.parent / "samples/webarena").trajectory
    assert run.goal == "What is the top-1 best-selling product in 2022"
    assert len(run.states) == 4
    assert "Lumaflex" not in json.dumps(run.to_dict())
    assert "button: Reload Data" in read_page(run.states[0].text).text


def test_a_set_of_marks_names_its_elements():
    run = read_one(CASES / "22-set-of-marks").trajectory
    assert steps_of(run)[:3] == [
        'fill textbox with "box kite"',
        'click button "Find"',
        'click link "Box kite [large]"',
    ]
    pages = [read_page(state.text) for state in run.states]
    assert not any("[" in page.title or "Tab" in page.title for page in pages)
    assert "a red kite over a field" in pages[2].text
    assert "box.jpg" not in pages[2].text


def test_the_line_of_tabs_needs_no_blank_line_below_it():
    run = read_one(CASES / "23-no-blank-line").trajectory
    titles = [read_page(state.text).title for state in run.states[:2]]
    assert titles == ["Workshop / Kite shop", "Repairs / Kite shop"]
    assert steps_of(run)[0] == 'click link "Repairs"'
