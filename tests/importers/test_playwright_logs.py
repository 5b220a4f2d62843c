"""Sessions that real releases of Playwright MCP saved of one task, and lone snapshots."""

import json
import shutil
from pathlib import Path

import pytest

from sitelore.formats.importers.aria_changes import whole_snapshot
from sitelore.page.read import read_page
from tests.commands import sitelore
from tests.importers.traces import CASES, SESSIONS, problem_with, read_one, steps_of

SNAPSHOT = '- main [ref=e1]:\n  - heading "Cart" [ref=e2]\n  - list [ref=e3]:\n    - listitem: Tea'


def session(*entries) -> Path:
    blocks = (
        f"### Tool call: browser_{tool}\n- Args\n```json\n{json.dumps(arguments)}\n```\n"
        f"- Result\n```json\n{json.dumps(result)}\n```\n"
        for tool, arguments, result in entries
    )
    Path("log.md").write_text("\n".join(blocks))
    return Path("log.md")


@pytest.mark.parametrize("folder", SESSIONS, ids=lambda path: path.name)
def test_every_release_gives_the_same_run(folder):
    source = read_one(folder)  # one run: the snapshots beside the log are part of it
    run = source.trajectory
    assert steps_of(run) == [
        'fill textbox "Username" with "dana"; fill textbox "Password" with "REDACTED"',
        'click button "Sign in"',
        'click link "New ticket"',
        'click button "Create"',
        'fill textbox "Subject" with "Printer jams"; select "High" in combobox "Priority"',
        'click button "Create"',
    ]
    pages = [read_page(state.text).text for state in run.states]
    assert "alert:\nSubject cannot be blank" in pages[5]
    assert "Priority (dropdown) = High; options: Low | Normal | High" in pages[5]
    assert "| Printer jams | High |" in pages[6]
    assert run.states[3].url.endswith("/tickets/new")
    assert (source.folder / run.states[4].screenshot).is_file()
    assert run.time


def test_what_a_session_teaches_can_be_asked_for(memory):
    sitelore("add", SESSIONS[-1], "--goal", "Open a ticket")
    pack = str(memory.query("What goes wrong when creating a ticket?"))
    assert "the page objected: Subject cannot be blank" in pack


def test_missing_snapshot_files_are_reported():
    shutil.copytree(SESSIONS[0], "output")
    first, *others = sorted(Path("output").rglob("*.yml"))
    first.unlink()
    assert "some of its snapshot files are missing" in read_one("output").gaps
    for file in others:
        file.unlink()
    assert "keep its .yml files beside it" in problem_with("output")


def test_trailing_spaces_do_no_harm_and_a_damaged_call_is_reported():
    path = session(("snapshot", {}, {"snapshot": SNAPSHOT}), ("click", {"ref": "e2"}, {}))
    sound = read_one(path)
    path.write_text(path.read_text().replace("\n", "  \n"))
    assert read_one(path) == sound
    assert not any("damaged" in gap for gap in sound.gaps)
    path.write_text(path.read_text().replace('"ref":', '"ref"'))
    assert "damaged" in read_one(path).gaps[-1]


def test_a_log_leads_to_no_file_outside_its_folders(tmp_path):
    Path("elsewhere").mkdir()
    Path("elsewhere/page.yml").write_text(SNAPSHOT)
    link = {"snapshot": f"- [Snapshot]({tmp_path}/elsewhere/page.yml)"}
    assert "no snapshot" in problem_with(session(("snapshot", {}, link)))
    shutil.copy("elsewhere/page.yml", ".")
    assert read_one("log.md").trajectory.states[0].text == SNAPSHOT


def test_errors_selectors_and_a_last_call_with_no_snapshot():
    path = session(
        ("navigate", {"url": "http://a/"}, {"snapshot": SNAPSHOT}),
        ("click", {"target": "#pay", "element": "Pay"}, {"error": "Timeout"}),
        ("type", {"target": "#note", "text": "Hi", "submit": True}, {}),
    )
    run = read_one(path).trajectory
    assert steps_of(run) == [
        'click element "Pay"',
        'fill element "#note" with "Hi"; press "Enter" on element "#note"',
    ]
    assert (run.states[1].error, run.states[1].text) == ("Timeout", SNAPSHOT)


def test_changes_are_applied_to_the_snapshot_before():
    changes = '- <changed> main [ref=e1]:\n  - heading "Paid" [ref=e2]\n  - ref=e3 [unchanged]'
    assert whole_snapshot(changes, SNAPSHOT) == SNAPSHOT.replace("Cart", "Paid")
    inner = '- <changed> list [ref=e3]:\n  - listitem: Jam\n- <changed> heading "Bag" [ref=e2]'
    assert whole_snapshot(inner, SNAPSHOT) == SNAPSHOT.replace("Tea", "Jam").replace("Cart", "Bag")


def test_a_lone_snapshot_is_a_run_of_one_page():
    Path("cart.aria.yml").write_text(SNAPSHOT)
    source = read_one("cart.aria.yml")
    assert source.trajectory.id.startswith("cart-")
    assert read_page(source.trajectory.states[0].text).text == "# Cart\nTea"
    assert "no address" in source.gaps[0]


@pytest.mark.parametrize("body", [f"```yaml\n{SNAPSHOT}\n```", "- [Snapshot](out/page.yml)"])
def test_a_reply_of_the_server_gives_the_address_and_the_title(body):
    Path("page.yml").write_text(SNAPSHOT)
    head = "### Page\n- Page URL: http://a/cart\n- Page Title: Your cart\n### Snapshot\n"
    Path("reply.md").write_text(head + body)
    (state,) = read_one("reply.md").trajectory.states
    assert (state.url, read_page(state.text).title) == ("http://a/cart", "Your cart")


def test_a_reply_with_only_changes_is_a_partial_page():
    (state,) = read_one(CASES / "18-snapshot-changes-only.md").trajectory.states
    page = read_page(state.text)
    assert (page.title, page.is_partial) == ("Orders - Bakery", True)
    assert "Order 52 moved to Saturday" in page.text
    assert "changed" not in page.text


def test_closer_looks_at_a_known_page_add_nothing():
    (state,) = read_one(CASES / "19-snapshot-depth").trajectory.states
    assert "Rye loaf" in state.text
    assert not read_page(state.text).is_partial


def test_going_back_returns_to_the_inferred_address():
    states = read_one(CASES / "20-go-back").trajectory.states
    assert [state.url.removeprefix("https://") for state in states] == [
        "guide.example.test/huts",
        "larch.example.test/beds",
        "guide.example.test/huts",
        "guide.example.test/bulletin",
    ]


def test_what_a_person_did_is_read_as_steps():
    run = read_one(CASES / "21-user-actions").trajectory
    assert steps_of(run) == [
        'fill textbox "Party name" with "Marmots"',
        'press "Tab" on textbox "Party name"',
        'select "Half board" in combobox "Board"',
        'check checkbox "Bringing a dog"',
        'click button "Reserve bunk"',
    ]
    assert {state.url for state in run.states} == {"https://larch.example.test/beds"}
    assert "Dogs are not allowed" in run.states[-1].text
