"""Parts of runs, tasks in a row, other sites, the actions so far, and guesses."""

from dataclasses import replace

import pytest

from sitelore import InvalidInput, Trajectory
from sitelore.atlas.facts import Workflow, from_unit
from sitelore.atlas.learn import learn
from tests.advice.tracker import creation, form, goal, page, run, tickets

GOAL = goal("Desk wobbles", "Low")
BOTH = 'Create the ticket "Printer jams", then add the team Ops.'


def home():
    return page("/", "Home", "[5] link 'Tickets'", "[6] link 'Teams'")


def listed(*subjects, message=""):
    shown = tickets(*subjects, message=message)
    return replace(shown, text=f"{shown.text}\n\t\t[6] link 'Teams'")


def teams(name="", message=""):
    alert = [f"[4] alert {message!r}"] * bool(message)
    return page("/teams", "Teams", *alert, f"[7] textbox 'Team' value={name!r}", "[8] button 'Add'")


def ticket_steps(subject):
    return [
        ("click('5')", listed()),
        ("click('3')", form()),
        (f"fill('10', {subject!r})", form(subject)),
        ("click('14')", listed(subject, message="The ticket was created")),
    ]


def team_steps(name):
    return [
        ("click('6')", teams()),
        (f"fill('7', {name!r})", teams(name)),
        ("click('8')", teams(message="The team was added")),
    ]


TWO_SAVES = run("both", BOTH, home(), *ticket_steps("Printer jams"), *team_steps("Ops"))


def names(advice):
    return [step.value or step.name for step in advice.steps]


def skills_of(record):
    units = learn(Trajectory.from_dict(record), {}).units
    [workflow] = (from_unit(unit, Workflow) for unit in units if unit.kind == Workflow.kind())
    return [leg.skill for leg in workflow.legs]


def test_a_run_is_cut_at_its_saves_and_runs_share_the_skills():
    first, _ = skills_of(TWO_SAVES)
    alone = run("a", 'Report "Lost badge"', home(), *ticket_steps("Lost badge"))
    assert skills_of(alone) == [first]


def test_a_search_ends_no_skill():
    def search(text=""):
        return page("/", "Home", f"[2] searchbox 'Search' value={text!r}")

    steps = [("fill('2', 'jam')", search("jam")), ("press('2', 'Enter')", tickets("A jam"))]
    found = run("a", "Find jam", search(), *steps, ("click('20')", page("/tickets/1", "A jam")))
    assert len(skills_of(found)) == 1


@pytest.mark.parametrize(
    ("part", "steps"),
    [
        ('Create the ticket "Leak"', ["Tickets", "New ticket", "Leak", "Create"]),
        ("Add the team Sales", ["Tickets", "Teams", "Sales", "Add"]),
        ("Go to the tickets", ["Tickets"]),
    ],
)
def test_a_part_of_a_run_gets_a_route(memory, part, steps):
    memory.insert(TWO_SAVES)
    advice = memory.advise(part, home())
    assert (advice.basis, names(advice), advice.unmet) == ("route", steps, ())


def test_a_skill_is_reached_by_the_way_of_another_run(memory):
    memory.insert(run("way", 'Create the ticket "A"', home(), *ticket_steps("A")))
    memory.insert(run("skill", "Add the team Ops", listed(), *team_steps("Ops")))
    advice = memory.advise("Add the team Sales", home())
    assert names(advice) == ["Tickets", "Teams", "Sales", "Add"]
    assert [citation.trajectory for citation in advice.citations] == ["skill", "way"]


def test_two_tasks_in_a_row_are_followed_to_the_end(memory):
    memory.insert(run("a", 'Create the ticket "A"', home(), *ticket_steps("A")))
    memory.insert(run("b", "Add the team Ops", listed(), *team_steps("Ops")))
    task, taken = 'Create the ticket "Leak" and add the team Sales', []
    pages = [home(), *(state for _, state in (*ticket_steps("Leak"), *team_steps("Sales")))]
    whole = names(memory.advise(task, pages[0]))
    assert whole == ["Tickets", "New ticket", "Leak", "Create", "Teams", "Sales", "Add"]
    for done, state in enumerate(pages):
        advice = memory.advise(task, state, actions=taken)
        assert names(advice) == whole[done:]
        taken += advice.steps[:1]
    assert advice.done


@pytest.mark.parametrize(
    "actions",
    [
        ['fill textbox "Subject" with "Desk wobbles" [10]', 'select "Low" in combobox "Priority"'],
        ["fill('10', 'Desk wobbles')", "select_option('11', 'Low')", "scroll(0, 100)"],
    ],
)
@pytest.mark.parametrize(
    "save", ['click button "Create"', "click('14', role='button', name='Create')"]
)
def test_a_save_is_not_advised_twice(memory, actions, save):
    memory.insert(creation("a", "Printer jams", "High"))
    refused = form("Desk wobbles", "Low", alert="Try later")
    assert names(memory.advise(GOAL, refused, actions=actions)) == ["Create"]
    again = memory.advise(GOAL, refused, actions=[*actions, save])
    assert (again.steps, again.done) == ((), False)
    assert names(memory.advise(GOAL, tickets()))[0] == "New ticket"
    assert memory.advise(GOAL, tickets(), actions=[*actions, save]).done


def test_an_agent_is_not_led_in_a_circle(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    round_trip = ['click link "New ticket"', "go back"]
    assert memory.advise(GOAL, tickets(), actions=round_trip).steps
    stuck = memory.advise(GOAL, tickets(), actions=round_trip * 2)
    assert not stuck.steps
    assert "repeating" in stuck.reason


def test_a_route_that_led_to_a_dead_end_is_not_started_again(memory):
    def screen(path, *nodes):
        return page(path, path, "[5] link 'Reports'", *nodes)

    steps = [
        ("click('5')", screen("/reports", "[6] button 'Export'")),
        ("click('6')", screen("/out")),
    ]
    memory.insert(run("a", "Export the report", screen("/"), *steps))
    assert names(memory.advise("Export the report", screen("/help"))) == ["Reports", "Export"]
    taken = ['click link "Reports"']
    assert not memory.advise("Export the report", screen("/reports"), actions=taken).steps


@pytest.mark.parametrize("action", ["I saved it", 7])
def test_an_action_that_cannot_be_read_is_refused(memory, action):
    memory.insert(creation("a", "Printer jams", "High"))
    with pytest.raises(InvalidInput, match="cannot read the action"):
        memory.advise(GOAL, form(), actions=[action])


def test_a_site_of_the_same_application_lends_its_route(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    advice = memory.advise(GOAL, form().text, url="https://other.example/tickets/new")
    assert (advice.basis, advice.borrowed_from) == ("route", "tracker.example")
    assert "learnt on tracker.example" in str(advice)
    assert not memory.advise(GOAL, form()).borrowed_from


def test_a_goal_that_is_only_like_a_known_one_gets_a_guess(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    advice = memory.advise("Create an urgent ticket about whatever wobbles", tickets())
    assert (advice.basis, names(advice)) == ("guess", ["New ticket"])
    assert str(advice).startswith("## Likely next step")
    assert 0.38 <= advice.confidence < memory.advise(GOAL, tickets()).confidence <= 1
    assert not memory.advise("Water the plants", tickets())


def test_a_goal_of_another_application_gets_no_guess(memory):
    """Every run pressed the button here, but none was asked for anything like this."""
    for n in range(6):
        memory.insert(creation(f"r{n}", f"Fault {n}", "High"))
    filled = form("Fault 9", "High")
    assert names(memory.advise("Create some ticket that is High", filled)) == ["Create"]
    assert not memory.advise("Find the way to the airport with the least traffic", filled).steps


def test_a_long_value_that_was_typed_counts_as_entered(memory):
    memory.insert(creation("a", "Printer jams", "High"))
    subject = "The desk wobbles " * 30 + "a lot"
    taken = [f"fill('10', {subject!r})", "select_option('11', 'Low')", 'click button "Create"']
    assert memory.advise(goal(subject, "Low"), tickets(), actions=taken).done


def test_other_likely_steps_are_named(memory):
    memory.insert(run("a", "Look around", home(), ("click('5')", tickets())))
    memory.insert(run("b", "Look around", home(), ("click('6')", teams())))
    advice = memory.advise("Look around", home())
    [other] = advice.alternatives
    assert {advice.steps[0].name, other.step.name} == {"Tickets", "Teams"}
    assert advice.confidence + other.confidence <= 1
