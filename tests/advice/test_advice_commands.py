import asyncio
import os
from pathlib import Path

import pytest
from mcp import Client, StdioServerParameters

from sitelore import InvalidInput, Memory
from tests.advice.tracker import ORIGIN, creation, form, goal, tickets
from tests.commands import SITELORE, process, sitelore
from tests.serving import serving

GOAL = goal("Desk wobbles", "Low")
NOTE = "High pages the on-call engineer."


@pytest.fixture(autouse=True)
def taught(memory):
    memory.insert(creation("a", "Printer jams", "High"))


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_advise_reads_a_file(encoding):
    Path("page.txt").write_text(form().text, encoding, newline="\r\n")
    printed = sitelore("advise", GOAL, "page.txt", "--url", form().url, "--json").json
    assert printed["steps"][0]["value"] == "Desk wobbles"


def test_advise_reads_standard_input_or_a_stored_state():
    piped = process(*SITELORE, "advise", GOAL, "-", stdin=form().text.encode())
    assert 'fill textbox "Subject" with "Desk wobbles" [10]' in piped.out
    assert sitelore("advise", GOAL, "--at", "a:1").out == piped.out


def test_the_actions_so_far_are_heard_by_every_door(store):
    page, link = tickets(), 'click link "New ticket"'
    asked = {"goal": GOAL, "page": page.text, "url": page.url}
    taken = [link, 'fill textbox "Subject" with "Desk wobbles"', "select_option('11', 'Low')"]
    taken.append('click button "Create"')
    Path("page.txt").write_text(page.text)

    def by_command(actions):
        flags = (part for action in actions for part in ("--after", action))
        return sitelore("advise", GOAL, "page.txt", "--url", page.url, *flags).out

    async def by_mcp():
        async with Client(StdioServerParameters(command=SITELORE[0], args=mcp, env=environ)) as c:
            answers = [await c.call_tool("advise", asked | {"actions": a}) for a in ([], taken)]
            return [answer.content[0].text for answer in answers]

    mcp, environ = [*SITELORE[1:], "mcp", "--read-only"], dict(os.environ)
    with serving(store) as url, Memory(url) as remote:
        by_http = [remote.advise(**asked, actions=each).text for each in ([], taken)]
        step = remote.advise(**asked).steps[0]
        assert not remote.advise(**asked, actions=[step, step]).steps
        with pytest.raises(InvalidInput, match="cannot read the action"):
            remote.advise(**asked, actions=["?"])
    for before, after in ([by_command([]), by_command(taken)], by_http, asyncio.run(by_mcp())):
        assert link in before
        assert "no step is left" in after


def test_no_advice_prints_nothing_and_says_why():
    outcome = sitelore("advise", "Water the plants", "--at", "a:0")
    assert (outcome.out, outcome.err) == ("", "No advice: no run had a goal like this one.\n")


@pytest.mark.parametrize(
    ("arguments", "remedy"),
    [
        (["advise", GOAL], "--at"),
        (["advise", " ", "--at", "a:0"], "goal is empty"),
        (["advise", GOAL, "--at", "a"], "ID:STATE"),
        (["advise", GOAL, "--at", "a:9"], "its last is 4"),
        (["advise", GOAL, "--at", "a:0", "--budget", "0"], "1 or more"),
        (["note", "a:1"], "1 to 1,000 characters"),
        (["note", "tickets", NOTE], "ID:STATE"),
        (["note", "--remove", "abc"], "no note abc"),
    ],
)
def test_mistakes_are_explained(arguments, remedy):
    assert remedy in sitelore(*arguments, status=1).err


@pytest.mark.parametrize("screen", ["a:1", f"{ORIGIN}/tickets/new?from=menu", "/tickets/new"])
def test_a_note_is_shown_as_its_authors_on_its_screen(memory, screen):
    sitelore("note", screen, NOTE, "--author", "ops")
    for task in (GOAL, "Water the plants"):
        advice = memory.advise(task, form())
        assert [(note.author, note.text) for note in advice.notes] == [("ops", NOTE)]
        assert "written by ops" in str(advice)
    assert not memory.advise(GOAL, tickets()).notes

    pack = memory.query("Which priorities does a new ticket have?", budget=600)
    [item] = [item for item in pack.items if item.kind == "note"]
    assert NOTE in item.text
    assert "written by ops" in item.text


def test_a_note_stays_on_its_site_and_its_title(memory):
    assert "No stored run" in sitelore("note", "https://other.example/tickets/new", NOTE).err
    sitelore("note", f"{ORIGIN}/tickets/new", NOTE, "--title", "Maintenance")
    assert not memory.advise(GOAL, form()).notes
    assert NOTE not in str(memory.query("Which priorities does a new ticket have?"))


def test_notes_are_listed_and_removed_and_keep_no_credentials():
    url = "https://me:pw@tracker.example/tickets/12?token=abc"
    added = sitelore("note", url, NOTE, "--json").json
    assert added["url"] == f"{ORIGIN}/tickets/*"
    assert sitelore("note", "--json").json == [added]
    assert NOTE in sitelore("note").out
    sitelore("note", "--remove", added["id"])
    assert sitelore("note", "--json").json == []
