"""Calls to browser MCP servers: the replies of real ones, and small ones made to order."""

import json
from functools import partial
from pathlib import Path

import pytest

from sitelore.formats.importers.browser_tools import Browsing, Reply, nearby, read_reply
from sitelore.formats.redaction import redact
from sitelore.page.read import read_page
from sitelore.trajectory import Trajectory
from tests.importers.traces import FIXTURES, steps_of

CART = '- main [ref=e1]:\n  - heading "Cart" [ref=e2]\n  - button "Pay" [ref=e3]'


def at_cart():
    browsing = Browsing()
    browsing.add("browser_navigate", {"url": "http://a/"}, Reply("http://a/", "Cart", CART))
    return browsing


@pytest.mark.parametrize("folder", sorted(FIXTURES.glob("calls-*")), ids=lambda path: path.name)
def test_both_servers_give_the_same_run(folder):
    browsing = Browsing()
    for call in json.loads((folder / "calls.json").read_text()):
        reply = read_reply(call["text"], call["is_error"], partial(nearby, folder))
        assert not reply.is_lost
        browsing.add(call["tool"], call["arguments"], reply)
    run = redact(Trajectory("a", browsing.take()))
    assert "; ".join(step for step in steps_of(run) if step != "noop").split("; ") == [
        'fill textbox "Username" with "dana"',
        'fill textbox "Password" with "REDACTED"',
        'click button "Sign in"',
        'click link "New ticket"',
        'click button "Create"',
        "click an element that the snapshot lacks",
        'fill textbox "Subject" with "Printer jams"',
        'select "High" in combobox "Priority"',
        'click button "Create"',
        "go back",
    ]
    (failed,) = (state for state in run.states if state.error)
    assert failed.error.startswith("Error: ")
    page = read_page(failed.text)
    assert page.title == "New ticket - Helpdesk"
    assert "alert:\nSubject cannot be blank" in page.text
    assert "Priority (dropdown) = Normal; options: Low | Normal | High" in page.text
    assert run.states[2].url.endswith("/tickets/new")
    assert not any(read_page(state.text).is_partial for state in run.states)


@pytest.mark.parametrize("cut", [{"depth": 1}, {"target": "e1"}])
def test_a_cut_snapshot_with_news_is_partial_even_in_the_store(cut, memory):
    browsing = at_cart()
    browsing.add("browser_snapshot", cut, Reply("http://a/", "Cart", "- status [ref=e9]: Paid"))
    memory.insert(Trajectory("a", browsing.take()))
    pages = [read_page(state.text) for state in memory.get("a").states]
    assert [(page.title, page.is_partial) for page in pages] == [("Cart", False), ("Cart", True)]
    assert "Partial" not in pages[1].text


def test_changes_are_whole_only_after_a_whole_snapshot():
    changes = Reply("http://a/", "Cart", '- <changed> button "Paid" [ref=e3]')
    whole = read_page(at_cart().add("browser_click", {"ref": "e3"}, changes).text)
    assert (whole.is_partial, whole.text) == (False, "# Cart\nbutton: Paid")
    browsing = Browsing()
    for _ in range(2):
        assert read_page(browsing.add("browser_click", {"ref": "e3"}, changes).text).is_partial


def test_the_next_run_starts_on_the_open_page_unless_it_leaves_at_once():
    browsing = at_cart()
    browsing.take()
    assert browsing.take() == []
    browsing.add("browser_click", {"ref": "e3"}, Reply())
    assert steps_of(Trajectory("a", browsing.take())) == ['click button "Pay"']
    browsing.add("browser_navigate", {"url": "http://b/"}, Reply("http://b/", "Other", CART))
    assert [state.url for state in browsing.take()] == ["http://b/"]


def test_cookies_and_scripts_that_only_read_are_no_actions():
    browsing = at_cart()
    browsing.add("browser_cookie_set", {"name": "sid", "value": "s3cret"}, Reply())
    browsing.add("browser_evaluate", {"function": "() => document.title"}, Reply())
    browsing.add("emulate", {"extraHttpHeaders": "s3cret"}, Reply())
    assert browsing.pending == []
    browsing.add("browser_evaluate", {"function": "() => pay.click()"}, Reply())
    assert browsing.pending == ["evaluate('() => pay.click()')"]


def test_a_reply_leads_to_no_file_but_a_snapshot():
    Path("notes.yml").write_text("key: s3cret")
    reply = read_reply("### Snapshot\n- [Snapshot](notes.yml)", find_file=Path)
    assert (reply.snapshot, reply.is_lost) == (None, True)


def test_a_page_cannot_speak_for_the_server():
    tree = 'uid=1_0 RootWebArea "A" url="http://a/"\n  uid=1_1 "Hi\n- Page Title: B\n## More"'
    reply = read_reply(f"## Latest page snapshot\n{tree}\n\n## Console messages\nnone")
    assert reply == Reply("http://a/", snapshot=tree)
