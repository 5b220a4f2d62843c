"""A lesson that is marked as wrong stays out of every answer, on both backends."""

import json
from itertools import pairwise
from pathlib import Path

import pytest

from sitelore import InvalidInput, Memory, NotFound
from sitelore.atlas import facts, pitfalls
from sitelore.filters import EVERYTHING
from sitelore.memory import engine as engines
from sitelore.memory import upkeep
from tests.advice.tracker import creation, form, goal, page, run, tickets
from tests.commands import sitelore
from tests.runs import write_lines
from tests.serving import serving

HASTY = creation("hasty", "Leak", "High", hasty=True)
# How each lesson of that run is cited, and words that only it tells.
LESSONS = {
    "pitfall": ("hasty:2", "the page objected"),
    "change": ("hasty:1", 'led to "New ticket'),
    "workflow": ("hasty:0", "with priority"),
}
# A backend only keeps the mark as a note, so few of the tests need a cluster too.
IN_A_FOLDER = pytest.mark.parametrize("location", ["embedded"], indirect=True)


def answers(location):
    """Each reader's text."""
    questions = ("Why is the subject blank?", "What does New ticket do?", "How to create a ticket?")
    with Memory(location) as memory:
        service = memory._service
        tools = [("show_screen", {"state": f"{service.ids(EVERYTHING)[0]}:1"})]
        return {
            "pack": "\n".join(str(memory.query(question)) for question in questions),
            "advice": str(memory.advise(goal("Fire", "Low"), form())),
            "runbook": "\n".join(service.runbook(EVERYTHING).values()),
            "search": str(service.search("subject blank new ticket priority", 50, EVERYTHING)),
            "tools": str([service.explore(*call, EVERYTHING) for call in tools]),
        }


def telling(location, kind):
    return {reader for reader, text in answers(location).items() if LESSONS[kind][1] in text}


@pytest.fixture
def taught(location, monkeypatch):
    monkeypatch.setenv("SITELORE_STORE", location)
    sitelore("add", write_lines("runs.jsonl", [HASTY]))
    return location


@IN_A_FOLDER
@pytest.mark.parametrize("kind", LESSONS)
def test_a_marked_lesson_is_out_until_its_mark_is_removed(taught, kind):
    before = answers(taught)
    assert {"pack", "search"} <= telling(taught, kind)
    made = sitelore("mark", LESSONS[kind][0], "It was mended", "--author", "Ada", "--json").json
    assert (made["kind"], made["reason"], made["author"]) == (kind, "It was mended", "Ada")
    assert LESSONS[kind][1] in made["lesson"]
    assert not telling(taught, kind)
    assert all("pack" in telling(taught, other) for other in LESSONS if other != kind)
    assert sitelore("mark", "--json").json == [made]
    assert sitelore("note", "--json").json == []
    sitelore("mark", "--remove", made["id"])
    assert answers(taught) == before


@IN_A_FOLDER
def test_no_change_retells_a_marked_refusal(taught):
    sitelore("mark", "hasty:2")
    other = run("other", "", form(), ("click('14')", form(alert="Priority must be chosen")))
    with Memory(taught) as memory:
        memory.insert(other)
        items = memory.query("What happens when I click Create with a blank subject?").items
        told = "\n".join(item.text for item in items if item.kind in LESSONS)
    assert "new: alert Subject cannot be blank" not in told
    assert "new: alert Priority must be chosen" in told


def test_it_holds_for_later_runs_and_outlives_the_run_that_taught_it(taught):
    for cited, _ in LESSONS.values():
        sitelore("mark", cited)
    sitelore("forget", "hasty")
    assert [mark["lesson"] for mark in sitelore("mark", "--json").json] == [""] * 3
    assert "Not exported: mark" in sitelore("export").err
    sitelore("add", write_lines("later.jsonl", [creation("later", "Smoke", "Low", hasty=True)]))
    assert not any(telling(taught, kind) for kind in LESSONS)
    assert sitelore("mark").out.count(" at later:") == 3


def test_it_holds_for_every_record_of_the_screen(memory):
    def ignored(number, subject):
        shown = page(f"/tickets/{number}", f"#{number}: {subject}", "[9] button 'Pin'")
        return run(subject, "", shown, ("click('9')", shown))

    memory.insert(ignored(12, "Leak"))
    (item,) = (
        item for item in memory.query("Why does Pin do nothing?").items if "no error" in item.text
    )
    memory.mark(item)
    memory.insert(ignored(345, "Smoke"))
    assert "no error" not in str(memory.query("Why does Pin do nothing?", ids="Smoke"))


def test_parts_of_a_long_run_go_with_its_workflow_and_those_of_another_way_stay(memory):
    def tour(id, names):
        pages = [page(f"/{a}", a, f"[9] link '{b}'") for a, b in pairwise([*names, "End"])]
        return run(id, "Tour the rooms", pages[0], *(("click('9')", each) for each in pages[1:]))

    rooms = ["attic", "bath", "cellar", "den", "garage", "hall", "kitchen", "loft", "porch"]
    memory.insert(tour("up", rooms))
    memory.insert(tour("down", rooms[::-1]))

    def parts():
        found = memory._service.search("Tour the rooms", 50, EVERYTHING)
        return sorted(each.citation.trajectory for each in found if each.kind == "workflow")

    assert parts() == ["down", "down", "up", "up"]
    memory.mark("up:3", kind="workflow")
    assert parts() == ["down", "down"]


@pytest.mark.parametrize("way", ["reindex", "copy", "export", "folder", "part", "backup", "server"])
def test_it_holds_wherever_the_memory_goes(memory, store, way):
    memory.insert(HASTY)
    memory.insert(creation("later", "Smoke", "Low", hasty=True))
    made = [memory.mark(cited, "Mended", author="Ada") for cited, _ in LESSONS.values()]
    target = store if way == "reindex" else Path("target")
    if way == "reindex":
        sitelore("reindex")
    elif way == "copy":
        sitelore("copy", store, target)
    elif way == "backup":
        sitelore("backup", "saved")
        sitelore("restore", "saved", "--store", target)
    elif way == "folder":
        sitelore("export", "--folder", "out")
        sitelore("add", "out", "--store", target)
    elif way == "server":
        with serving(store) as source, serving(target) as sink:
            Path("out.jsonl").write_text(sitelore("export", "--store", source).out)
            sitelore("add", "out.jsonl", "--store", sink)
    else:
        Path("out.jsonl").write_text(sitelore("export", *["later"] * (way == "part")).out)
        sitelore("add", "out.jsonl", "--store", target)
    assert not any(telling(target, kind) for kind in LESSONS)
    with Memory(target) as moved:
        kept = moved.marks()
        assert [(m.kind, m.reason, m.author, m.time) for m in kept] == [
            (m.kind, m.reason, m.author, m.time) for m in made
        ]
        for mark in kept:
            moved.unmark(mark)
    assert all(telling(target, kind) for kind in LESSONS)
    assert "sitelore_marks" not in sitelore("export", "--store", target).out


def test_it_holds_under_rules_that_word_the_lesson_otherwise(taught, monkeypatch):
    for cited, _ in LESSONS.values():
        sitelore("mark", cited)
    for module in (facts, engines, upkeep):
        monkeypatch.setattr(module, "ATLAS_VERSION", facts.ATLAS_VERSION + (module is facts))
    trap_of = pitfalls.trap_of
    monkeypatch.setattr(pitfalls, "trap_of", lambda pitfall: ("new", *trap_of(pitfall)))
    sitelore("copy", taught, "target")
    assert not any(telling(where, kind) for kind in LESSONS for where in ("target", taught))


def test_a_mark_keeps_no_word_of_a_forgotten_run(memory, store):
    memory.insert(HASTY)
    memory.mark("hasty:2")
    memory.forget("hasty")
    content = b"".join(path.read_bytes() for path in store.rglob("*") if path.is_file())
    assert not any(word in content for word in (b"hasty", b"cannot be blank", b"New ticket"))


def test_the_library_marks_what_it_was_told_also_through_a_server(store):
    with serving(store) as url, Memory(url) as memory:
        memory.insert(HASTY)
        advice = memory.advise(goal("Fire", "Low"), form())
        trap, route = memory.mark(advice.pitfalls[0]), memory.mark(advice.citations[0])
        assert not memory.advise(goal("Fire", "Low"), form())
        again = memory.mark("hasty:2", "A better reason")
        assert (again.id, again.reason) == (trap.id, "A better reason")
        assert memory.marks() == [again, route]
        memory.unmark(trap)
        memory.unmark(route.id)
        assert memory.advise(goal("Fire", "Low"), form()) == advice
        with pytest.raises(NotFound, match="no mark"):
            memory.unmark(trap)


def test_what_names_no_lesson_is_refused_with_a_remedy(memory):
    memory.insert(HASTY)
    screen = next(item for item in memory.query("New ticket").items if item.kind == "screen")
    with pytest.raises(InvalidInput, match="not one lesson"):
        memory.mark(screen)
    with pytest.raises(InvalidInput, match="1,000 characters"):
        memory.mark("hasty:2", "x" * 1001)
    assert "has one at state 2" in sitelore("mark", "hasty:1", "--kind", "pitfall", status=1).err
    assert "no trajectory" in sitelore("mark", "nobody:1", status=1).err
    assert "ID:STATE" in sitelore("mark", "hasty", status=1).err
    assert "no mark" in sitelore("mark", "--remove", "abc", status=1).err
    odd = write_lines("odd.jsonl", [run("odd", "", tickets(), sitelore_marks="all")])
    assert "mend or remove it" in sitelore("add", odd, status=1).err
    lost = run("lost", "", tickets(), sitelore_marks=[{"kind": "pitfall", "state": 7}])
    assert "was not set" in sitelore("add", write_lines("lost.jsonl", [lost])).err
    assert json.loads(sitelore("mark", "--json").out) == []
