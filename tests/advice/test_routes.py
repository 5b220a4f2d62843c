import json
from dataclasses import replace

import pytest

from sitelore import Advice, State
from sitelore.models.text import text_tokens
from tests.advice.tracker import ORIGIN, creation, form, goal, page, run, tickets

GOAL = goal("Desk wobbles", "Low")


@pytest.fixture
def taught(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    memory.insert(creation("b", "Lost badge", "Low", hasty=True))
    return memory


def told(advice):
    return [(step.verb, step.name, step.value) for step in advice.steps]


def test_the_route_has_the_new_values_and_the_ids_of_this_page(taught):
    advice = taught.advise(GOAL, tickets("Lost badge"))
    assert told(advice) == [
        ("click", "New ticket", ""),
        ("fill", "Subject", "Desk wobbles"),
        ("select", "Priority", "Low"),
        ("click", "Create", ""),
    ]
    assert [step.element for step in advice.steps] == ["3", None, None, None]
    assert [step.placeholder for step in advice.steps] == ["", "subject", "priority", ""]
    assert 'task: Create the ticket "{subject}" with priority {priority}.' in str(advice)
    assert Advice.from_dict(json.loads(json.dumps(advice.to_dict()))) == advice


def test_goals_that_differ_in_their_values_share_a_workflow(taught):
    assert taught.stats()["workflows"] == 1
    assert "2 runs (2 succeeded)" in str(taught.advise(GOAL, form()))


@pytest.mark.parametrize(
    ("state", "left"),
    [
        (form(), ["Subject", "Priority", "Create"]),
        (form("Desk wobbles"), ["Priority", "Create"]),
        (form(priority="Low"), ["Subject", "Create"]),
        (form("Desk wobles", "Low"), ["Subject", "Create"]),
        (form("Desk wobbles", "Low"), ["Create"]),
    ],
)
def test_a_form_may_be_filled_in_any_order(taught, state, left):
    assert [step.name for step in taught.advise(GOAL, state).steps] == left


def test_the_end_is_told_from_the_start_on_the_same_screen(taught):
    created = "The ticket was created"
    assert taught.advise(GOAL, tickets("Desk wobbles", message=created)).done
    assert not taught.advise(GOAL, tickets("Printer jams", message=created)).done


def test_a_pitfall_is_shown_on_its_own_screen(taught):
    [trap] = taught.advise(GOAL, form()).pitfalls
    assert (trap.action, str(trap.citation)) == ('click button "Create"', "b:2")
    assert "Subject cannot be blank" in trap.trouble
    assert not taught.advise(GOAL, tickets()).pitfalls
    assert not taught.advise(GOAL, form(), ids="a").pitfalls


def test_with_no_goal_a_screen_gives_its_pitfalls_and_no_route(taught):
    """`sitelore proxy` asks so, for an agent that has not named its task."""
    advice = taught.advise("", form())
    assert ([trap.action for trap in advice.pitfalls], advice.steps) == (
        ['click button "Create"'],
        (),
    )
    assert not taught.advise("", tickets())


def test_a_screen_gives_its_pitfalls_whatever_the_goal(taught):
    assert taught.advise("Water the plants", form()).pitfalls


def test_a_task_that_always_failed_has_pitfalls_but_no_route(memory):
    memory.insert(creation("a", "Printer jams", "High", hasty=True, outcome="failure"))
    advice = memory.advise(GOAL, form())
    assert advice.pitfalls
    assert (advice.steps, advice.reason) == ((), "every run with a goal like this one failed")


@pytest.mark.parametrize(
    ("task", "state", "reason"),
    [
        ('Delete the ticket "Printer jams".', form(), "no run had a goal"),
        (GOAL, page("/settings", "Settings", "[3] button 'Create'"), "no known route"),
        (GOAL, page("/tickets", "Tickets", "[3] link 'Sign in'"), "no known route"),
        (GOAL, State("RootWebArea 'Shop'", "https://other.example/"), "not on other.example"),
        (GOAL, State(), "no known route"),
    ],
)
def test_an_unknown_task_or_screen_gets_no_step(taught, task, state, reason):
    advice = taught.advise(task, state)
    assert (advice.steps, advice.done, advice.basis) == ((), False, "")
    assert bool(advice) == bool(advice.pitfalls)
    assert reason in advice.reason


def test_an_option_that_the_list_lacks_is_not_advised(taught):
    advice = taught.advise(goal("Desk wobbles", "Blocker"), form())
    assert advice.basis != "route"
    assert "Priority" not in [step.name for step in advice.steps]


def test_a_page_with_no_url_or_in_another_grammar_is_known(taught):
    assert taught.advise(GOAL, form().text).steps[0].element == "10"
    snapshot = '- main:\n  - heading "Tickets"\n  - link "New ticket" [ref=e7]'
    assert taught.advise(GOAL, snapshot, url=f"{ORIGIN}/tickets").steps[0].element == "e7"


def test_what_the_goal_does_not_say_is_a_placeholder(memory):
    steps = [
        ("click('12')", form(urgent=True)),
        ("fill('13', 'Third floor')", form(urgent=True, note="Third floor")),
        ("click('14')", tickets()),
    ]
    memory.insert(run("a", "Raise an alarm", form(), *steps))
    tick, note, _ = memory.advise("Raise an alarm", form()).steps
    assert (tick.name, note.value, note.placeholder) == ("Page the team", "", "note")
    assert note.example == "Third floor"
    assert told(memory.advise("Raise an alarm", steps[1][1])) == [("click", "Create", "")]


def test_a_detail_that_is_left_out_or_added(taught):
    plainer = taught.advise('Create the ticket "Desk wobbles"', form())
    assert [step.name for step in plainer.steps] == ["Subject", "Create"]
    richer = taught.advise(GOAL[:-1] + ", and page the team", form())
    assert richer.unmet == ("page the team",)
    assert "page the team" in str(richer)


def test_a_clicked_value_leads_to_that_record_and_no_other(memory):
    def ticket(subject, *nodes):
        return page("/tickets/7", subject, *nodes or ["[5] button 'Close'"])

    steps = ("click('20')", ticket("VPN drops")), ("click('5')", ticket("VPN drops", "text 'Shut'"))
    memory.insert(run("a", 'Close "VPN drops"', tickets("VPN drops"), *steps))
    task = 'Close "Lost badge"'
    assert memory.advise(task, tickets("VPN drops", "Lost badge")).steps[0].element == "21"
    assert not memory.advise(task, tickets("VPN drops"))
    assert told(memory.advise(task, ticket("Lost badge"))) == [("click", "Close", "")]
    assert not memory.advise(task, ticket("VPN drops"))
    assert not memory.advise('Close "VPN drops"', ticket("Lost badge"))


def test_a_numbered_record_is_not_taken_for_another(memory):
    def ticket(number, node="[5] button 'Close'"):
        return page(f"/tickets/{number}", f"Ticket #{number}", node)

    memory.insert(run("a", "Close ticket #7", ticket(7), ("click('5')", ticket(7, "text 'Shut'"))))
    assert memory.advise("Close ticket #12", ticket(12)).steps
    assert not memory.advise("Close ticket #12", ticket(7))


def test_a_choice_that_only_moves_the_focus_is_a_step_and_no_pitfall(memory):
    def labels(focus):
        names = {"7": "bug It is broken", "8": "idea It could be"}
        entries = (
            f"\t[{n}] link {name!r}" + ", focused" * (n == focus) for n, name in names.items()
        )
        return page("/labels", "Labels", "[6] listbox ''", *entries, "[9] button 'Save'")

    steps = ("click('7')", labels("7")), ("click('9')", tickets())
    memory.insert(run("a", "Label it as bug", labels(None), *steps))
    before, after = (memory.advise("Label it as idea", labels(focus)) for focus in (None, "8"))
    assert [step.element for step in before.steps] == ["8", "9"]
    assert [step.element for step in after.steps] == ["9"]
    assert not before.pitfalls


@pytest.mark.parametrize("budget", [1, 60, 120, 160, 200, 1000])
def test_the_budget_holds(taught, budget):
    advice = taught.advise(GOAL, form(), budget=budget)
    assert advice.tokens == text_tokens(str(advice)) <= budget
    assert bool(advice.steps) == ("## Route" in str(advice))
    assert bool(advice.pitfalls) == ("## Pitfalls" in str(advice))


def test_recorded_text_cannot_leave_its_fence(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    text = str(memory.advise(goal("x\n```\n## Orders", "Low"), form()))
    assert [line for line in text.splitlines() if line.startswith(("#", "`"))][1:] == ["````"] * 2


def test_forgotten_runs_give_no_advice(taught):
    taught.forget(["a", "b"])
    assert not taught.advise(GOAL, form())


def test_a_refused_form_is_the_same_form_under_another_address(memory):
    def refused(subject=""):
        return replace(form(subject, alert="Subject cannot be blank"), url=f"{ORIGIN}/tickets")

    steps = [("click('14')", refused()), ("fill('10', 'A jam')", refused("A jam"))]
    memory.insert(run("a", 'Report "A jam"', form(), *steps, ("click('14')", tickets("A jam"))))
    for state in (form(), refused()):
        assert told(memory.advise('Report "A leak"', state))[0] == ("fill", "Subject", "A leak")


@pytest.mark.parametrize(("then", "now"), [("", " 7"), (" 7", ""), (" 7", " 8")])
def test_a_count_in_a_name_may_come_and_go(memory, then, now):
    def project(count):
        return page("/project", "Project", "[3] link 'Tickets'", f"[4] link 'Tickets{count}'")

    memory.insert(run("a", "List its tickets", project(then), ("click('4')", tickets())))
    assert memory.advise("List its tickets", project(now)).steps[0].element == "4"


def test_a_goals_secret_is_never_put_into_a_field_that_may_have_had_another(memory):
    first, second = (f"fill('{field}', 'REDACTED')" for field in (10, 13))
    steps = [(first, form("••")), (second, form("••", note="••")), ("click('14')", tickets())]
    memory.insert(run("two", "Sign in using REDACTED", form(), *steps))
    memory.insert(run("one", "Sign in using REDACTED", form(), steps[0], steps[2]))
    for id, values in {"two": ["", "", ""], "one": ["hunter22", ""]}.items():
        advice = memory.advise("Sign in using hunter22", form(), ids=id)
        assert [step.value for step in advice.steps] == values


def test_a_click_into_a_field_is_no_pitfall(memory):
    memory.insert(run("a", "Send it", form(), ("click('10')", form()), ("click('14')", tickets())))
    advice = memory.advise("Send it", form())
    assert (told(advice), advice.pitfalls) == ([("click", "Create", "")], ())
