"""A snapshot that leaves part of its page out is never taken for the page, or for a change."""

import pytest

from sitelore.page.read import PARTIAL
from sitelore.trajectory import State, Trajectory

URL = "https://bakery.example/orders"
TITLE = "- Page Title: Bakery\n"  # of one word, so that the heading helps to name the page
FORM = '- form "New order" [ref=e4]:\n  - textbox "Loaf" [ref=e5]\n  - button "Add order" [ref=e6]'
WHOLE = f'{TITLE}- heading "Orders" [ref=e2]\n- paragraph [ref=e3]: Rye is baked on Friday\n{FORM}'
CUT = f"{PARTIAL}{TITLE}{FORM}"
QUESTION = "What is on the Orders page, with the New order form and its Loaf field?"


def add(memory, name, *pages, action="click('e6')", day=1):
    states = [State(text, URL, action if at else None) for at, text in enumerate(pages)]
    memory.insert(Trajectory(name, states).to_dict() | {"time": f"2026-01-{day:02}"})


@pytest.mark.parametrize("action", ["click('e6')", "noop()"])
@pytest.mark.parametrize("pages", [(WHOLE, CUT), (WHOLE, CUT, WHOLE), (CUT, WHOLE)])
def test_it_is_no_change_no_pitfall_and_no_screen_of_its_own(memory, pages, action):
    add(memory, "a", *pages, action=action)
    stats = memory.stats()
    assert (stats["screens"], stats["changes"], stats["pitfalls"]) == (1, 0, 0)
    assert "Rye is baked on Friday" in memory.query(QUESTION).items[0].text


def test_a_whole_page_stays_the_usual_view_however_many_later_runs_saw_part_of_it(memory):
    whole, cut = (page.replace("Bakery", "Orders - Bakery") for page in (WHOLE, CUT))
    for day in range(1, 9):
        add(memory, f"run{day}", whole if day < 4 else cut, day=day)
    text = memory.query(QUESTION).items[0].text
    assert "Rye is baked on Friday" in text
    assert not any(word in text for word in ("changed", "superseded"))


def test_alone_it_is_shown_but_not_called_complete(memory):
    add(memory, "a", CUT)
    text = memory.query(QUESTION).items[0].text
    assert "; part of the page" in text
    assert ("Loaf" in text, "complete" in text) == (True, False)


def test_a_message_that_it_adds_is_still_learnt(memory):
    add(memory, "a", WHOLE, f"{PARTIAL}{TITLE}- alert [ref=e9]: Loaf cannot be blank")
    assert "Loaf cannot be blank" in str(memory.query("What goes wrong on Add order?"))
    assert memory.stats()["pitfalls"] == 1
