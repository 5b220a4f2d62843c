"""The forms that write, in Chromium."""

import json
from pathlib import Path

import pytest
from playwright.sync_api import expect

from tests import runs
from tests.advice.tracker import creation
from tests.commands import sitelore, stored_ids
from tests.importers import traces
from tests.importers.test_uploaded_files import zipped
from tests.serving import serving

pytestmark = [pytest.mark.heavy, pytest.mark.xdist_group("viewer")]

HASTY = creation("hasty", "Leak", "High", hasty=True)


def saved(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    return name


def upload(tab, *files):
    tab.goto("/add")
    tab.set_input_files("#files", list(files))
    tab.get_by_role("button", name="Add", exact=True).click()


def test_each_chosen_file_is_added_or_named(tab):
    episode = traces.write_episode("episode", traces.order_steps())
    others = {"notes.txt": "Hello", "table.csv": "a,b", "page.html": "<p>", "cat.png": runs.png(9)}
    files = {"render_0.html": traces.render(), "run.json": json.dumps(runs.run("a")), **others}
    upload(tab, *episode.iterdir(), *(saved(*each) for each in files.items()))
    expect(tab.locator("h1")).to_have_text("Added 3 runs")
    named = ", ".join(tab.locator(".passed b").all_inner_texts())
    assert sorted(named.split(", ")) == sorted(others)


def test_two_episodes_of_one_dated_name_are_two_runs(tab):
    for folder, steps in (("a", 3), ("b", 2)):
        traces.write_episode(f"{folder}/2024-11-15_00-00-00_ep", traces.order_steps()[:steps])
    files = [(str(path), path.read_bytes()) for path in Path().glob("[ab]/*/*")]
    upload(tab, saved("both.zip", zipped(files)))
    expect(tab.locator("h1")).to_have_text("Added 2 runs")
    upload(tab, "both.zip")
    expect(tab.locator("h1")).to_have_text("Stored already")


def test_a_double_click_sends_one_request(tab):
    sent = []
    tab.on("request", lambda request: request.method == "POST" and sent.append(request.url))
    tab.goto("/add")
    tab.set_input_files("#files", runs.write_lines("runs.jsonl", [HASTY]))
    tab.get_by_role("button", name="Add", exact=True).dblclick(delay=20)
    expect(tab.locator("h1")).to_have_text("Added 1 run")
    tab.goto("/forget?id=hasty")
    # Two presses that the browser does not count as one double click.
    tab.get_by_role("button", name="Forget it").evaluate(
        "button => { button.click(); setTimeout(() => button.click(), 1) }"
    )
    expect(tab.get_by_role("status").first).to_contain_text("The run is forgotten")
    assert len(sent) == 2


def test_the_second_half_of_a_double_click_removes_nothing_on_the_next_page(tab, add):
    add([HASTY])
    for text in ("First", "Second"):
        sitelore("note", "hasty:1", text)
    tab.goto("/notes")
    tab.get_by_role("button", name="Remove the note: Second").click()
    expect(tab.locator(".said")).to_have_text(["First"])
    tab.wait_for_load_state()
    tab.get_by_role("button", name="Remove the note: First").hover()
    tab.mouse.down(click_count=2)
    tab.mouse.up(click_count=2)
    expect(tab.locator("[aria-disabled]")).to_have_count(0)
    assert len(sitelore("note", "--json").json) == 1


def test_a_note_is_shown_added_listed_and_removed(tab, add):
    add([HASTY])
    sitelore("note", "hasty:1", "From the <b>terminal</b>")
    tab.goto("/run?id=hasty&state=2")
    tab.get_by_text("Add a note").click()
    tab.get_by_role("textbox", name="Note").fill("Ask first.\nThen save.")
    tab.locator("#notes").get_by_label("Your name").fill("Ada")
    tab.get_by_role("button", name="Save the note").click()
    expect(tab.locator("#notes .said")).to_have_text(
        ["From the <b>terminal</b>", "Ask first. Then save."]
    )
    assert "state=2" in tab.url
    assert "written by Ada" in sitelore("advise", "File a ticket", "--at", "hasty:1").out
    tab.get_by_role("link", name="Notes", exact=True).click()
    tab.get_by_role("button", name="Remove the note: From the").click()
    expect(tab.locator(".said")).to_have_count(1)
    tab.goto("/forget?id=hasty")
    tab.get_by_label("Also remove 1 note").check()
    tab.get_by_role("button", name="Forget it").click()
    expect(tab.locator("h1")).to_have_text("This memory is empty")
    assert sitelore("note", "--json").json == []


def test_a_lesson_is_marked_as_wrong_and_brought_back(tab, add):
    add([HASTY])
    tab.goto("/pitfalls?site=tracker.example")
    tab.get_by_text("Mark as wrong").click()
    tab.get_by_label("Why it is wrong").fill("Mended <in> May")
    tab.get_by_role("button", name="Leave this pitfall out").click()
    expect(tab.locator("article")).to_contain_text("Mended <in> May")
    tab.get_by_role("link", name="Back to where you were").click()
    expect(tab.locator(".nothing")).to_be_visible()
    tab.goto("/ask?q=Why+is+the+subject+blank")
    expect(tab.locator("main")).not_to_contain_text("the page objected")
    tab.goto("/notes")
    tab.get_by_role("button", name="Remove the mark").click()
    expect(tab.locator("article")).to_have_count(0)
    tab.goto("/pitfalls?site=tracker.example")
    expect(tab.locator("main")).to_contain_text("the page objected")


def test_an_empty_store_offers_the_sample(tab, tmp_path, monkeypatch):
    (sample := tmp_path / "sample").mkdir()
    runs.write_lines(sample / "trajectories.jsonl", [HASTY])
    monkeypatch.setattr("sitelore.server.viewer.edit.SAMPLE", sample)  # the real one takes seconds
    tab.goto("/")
    expect(tab.get_by_role("button", name="Sign out")).to_have_count(0)
    tab.get_by_role("button", name="Add the sample").click()
    expect(tab.locator("h1")).to_have_text("Added 1 run")
    assert stored_ids() == ["hasty"]


def test_signing_out_locks_every_page_again(browser, store, add):
    add([HASTY])
    with serving(store, token="a long random text") as url, browser.new_context() as context:
        tab, other = context.new_page(), context.new_page()
        tab.goto(f"{url}/runs")
        tab.get_by_label("Token").fill("a long random text")
        tab.get_by_role("button", name="Sign in").click()
        expect(tab.locator("main")).to_contain_text("Leak")
        other.goto(f"{url}/forget?id=hasty")
        tab.get_by_role("button", name="Sign out").click()
        expect(tab.locator("h1")).to_have_text("Sign in")
        assert context.cookies() == []
        tab.go_back()
        expect(tab.locator("h1")).to_have_text("Sign in")
        other.get_by_role("button", name="Forget it").click()
        other.get_by_label("Token").fill("a long random text")
        other.get_by_role("button", name="Sign in").click()
        expect(other.locator("h1")).to_have_text("Forget this run?")
    assert stored_ids() == ["hasty"]
