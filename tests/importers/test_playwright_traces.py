"""Traces that real releases of Playwright recorded, and small ones made to order."""

import json
import zipfile
from pathlib import Path

import pytest

from sitelore.formats import archives
from sitelore.formats.uploads import read_uploads
from sitelore.page.read import read_page
from tests.commands import SITELORE, process, sitelore, stored_ids
from tests.importers.traces import FIXTURES, exported, problem_with, read_one, steps_of

RECORDED = sorted(FIXTURES.glob("trace-*.zip"))
RESULTS = FIXTURES / "playwright-test-1.66.1"
TARGET = {"__playwright_target__": "call@1"}


def snapshot(html, frame="main", name="input"):
    fields = {"callId": "call@1", "snapshotName": f"{name}@call@1", "frameUrl": "http://a/"}
    fields |= {"frameId": frame, "isMainFrame": frame == "main", "html": html}
    return {"type": "frame-snapshot", "snapshot": fields}


def trace(*snapshots, method="click", **params):
    call = {"type": "before", "callId": "call@1", "method": method, "params": params}
    with zipfile.ZipFile("trace.zip", "w") as archive:
        archive.writestr("trace.trace", "\n".join(map(json.dumps, [call, *snapshots])))
    return "trace.zip"


def page_of(*body):
    html = ["HTML", {}, ["BODY", {}, *body]]
    return read_page(read_one(trace(snapshot(html))).trajectory.states[0].text).text


@pytest.mark.parametrize("path", RECORDED, ids=lambda path: path.stem)
def test_every_release_gives_the_same_run(path):
    run = read_one(path).trajectory
    assert (run.goal, run.outcome, bool(run.time)) == ("Open a ticket", None, True)
    assert steps_of(run) == [
        'fill textbox "Username" with "dana"',
        'fill textbox "Password" with "REDACTED"',
        'click button "Sign in"',
        'click link "New ticket"',
        'click button "Create"',
        'click button "Close"',
        'fill textbox "Subject" with "Printer jams"',
        'select "High" in combobox "Priority"',
        'uncheck checkbox "Notify me: by e-mail"',
        'click button "Create"',
    ]
    assert [state.error for state in run.states if state.error] == ["Timeout 300ms exceeded."]
    form = read_page(run.states[-2].text)
    assert form.title == "New ticket - Helpdesk"
    assert "alert:\nSubject cannot be blank" in form.text
    assert form.text.endswith(
        "Subject (textbox, required) = Printer jams\n"
        "Priority (dropdown) = High; options: Low | Normal | High\n"
        "Notify me: by e-mail (checkbox, unchecked)\nbuttons: Create | Save draft (disabled)"
    )
    assert "| Printer jams | High |" in read_page(run.states[-1].text).text
    assert run.states[0].screenshot.startswith("data:image/jpeg")
    assert not any(secret in exported(path) for secret in ("tr0ub4dor", "crumb-7731", "9f8e7d6c"))


def test_a_failed_test_is_one_failed_run_that_blames_no_action():
    run = read_one(RESULTS).trajectory
    assert (run.goal, run.outcome) == ("Tickets › a ticket needs no subject", "failure")
    assert steps_of(run)[-2:] == ['click button "Create"', "noop"]
    assert run.states[-1].error.startswith("Error: expect(locator).toBeVisible() failed")
    assert "tr0ub4dor" not in exported(RESULTS)


def test_a_trace_can_be_piped_uploaded_and_asked_about():
    content = RECORDED[-1].read_bytes()
    process(*SITELORE, "add", "-", stdin=content)
    (source,) = read_uploads([("run.zip", content)])
    assert stored_ids() == [source.trajectory.id]
    assert "Subject cannot be blank" in sitelore("query", "What goes wrong with a new ticket?").out


def test_hidden_elements_and_styles_are_no_text():
    css = ".off{display:none} .menu{display:none} @media (min-width:9px){.menu{display:block}}"
    hidden = [
        {"hidden": ""},
        {"style": "display: none"},
        {"class": "a off"},
        {"class": "d-none"},
        {"aria-hidden": "true"},
    ]
    assert (
        page_of(
            ["STYLE", {}, css],
            *(["DIV", attributes, "Unseen"] for attributes in hidden),
            ["INPUT", {"type": "hidden", "value": "Unseen"}],
            ["DIALOG", {}, "Unseen"],
            ["DETAILS", {}, ["SUMMARY", {}, "More"], ["P", {}, "Unseen"]],
            ["DIV", {"class": "menu"}, "Me", ["B", {}, "nu"]],
            ["DIV", {"class": "hidden md:block"}, "Wide"],
        )
        == "button: More\nMenu\nWide"
    )


def test_fields_are_named_as_a_browser_would():
    assert (
        page_of(
            ["SPAN", {"id": "a", "hidden": ""}, "From"],
            ["INPUT", {"aria-labelledby": "a", "value": "old", "__playwright_value_": "Oslo"}],
            ["TEXTAREA", {"placeholder": "Note", "__playwright_value_": "Hi"}, "old"],
            ["BUTTON", {"title": "Swap"}, ["svg"]],
            ["INPUT", {"type": "submit", "value": "Go"}],
        )
        == "From (textbox) = Oslo\nNote (textbox) = Hi\nbuttons: Swap | Go"
    )


def test_frames_shadow_roots_and_references_are_followed():
    shadow = ["template", {"__playwright_shadow_root_": "open"}, ["P", {}, "Total: 9"]]
    path = trace(
        snapshot(
            ["HTML", {}, ["X-SUM", {}, shadow], ["IFRAME", {"src": "/snapshot/f"}]], name="before"
        ),
        snapshot([[1, 5]]),
        snapshot(["HTML", {}, ["BUTTON", {}, ["SPAN", TARGET, "Pay"], " now"]], "f"),
    )
    run = read_one(path).trajectory
    assert read_page(run.states[0].text).text == "Total: 9\nbutton: Pay now"
    assert steps_of(run) == ['click button "Pay now"']
    assert run.states[1].error == "the trace ended before this action did"


def test_an_option_is_known_by_its_label_and_a_file_is_not_kept():
    select = ["SELECT", TARGET | {"aria-label": "To"}, ["OPTION", {"value": "no"}, "Norway"]]
    path = trace(snapshot(["HTML", {}, select]), method="selectOption", options=[{"value": "no"}])
    assert steps_of(read_one(path).trajectory) == ['select "Norway" in combobox "To"']
    path = trace(snapshot(["HTML", {}, "Hi"]), method="setInputFiles", payloads=["Private"])
    assert "Private" not in exported(path)


def test_controls_within_controls_do_not_multiply_their_names():
    nested = "Pay"
    for _ in range(100):
        nested = ["DIV", {"role": "button"}, "Pay", nested]
    (state, _) = read_one(trace(snapshot(["HTML", {}, nested]))).trajectory.states
    assert len(state.text) < 50_000


def test_what_cannot_be_read_is_refused_with_its_cause(monkeypatch):
    assert "record it with snapshots=True" in problem_with(trace())
    doubling = [snapshot(["P", {}, [[1, 0]], [[1, 0]]]) for _ in range(60)]
    assert "too large" in problem_with(trace(snapshot(["P"]), *doubling))
    Path("trace.zip").write_bytes(RECORDED[0].read_bytes()[:9000])
    assert "damaged" in problem_with("trace.zip")
    monkeypatch.setattr(archives, "MAX_ARCHIVE_FILES", 3)
    assert "record a shorter trace" in problem_with(RECORDED[0])
