"""Which goals get a route, and with what values. Every wording here is model-written."""

import pytest
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st

from sitelore import Memory
from sitelore.atlas.goals import find_blanks, template
from sitelore.page.actions import Action
from tests.advice.tracker import page, run


def typed(field, value):
    return Action("fill", "textbox", field, value)


def link(name):
    return Action("click", "link", name)


@pytest.mark.parametrize(
    ("goal", "actions", "addresses", "expected"),
    [
        (
            "Log 1.5 hours of development on issue #1.",
            [typed("Hours *", "1.5"), Action("select", "combobox", "Activity", "Development")],
            [],
            "Log {hours} hours of {activity} on issue #{number}.",
        ),
        ("Add 2.5 to Mobile App", [typed("Name", "2.5")], ["Mobile App"], "Add {name} to {name_2}"),
        ('Close the issue "Leaky tap"', [link("Leaky tap")], [], 'Close the issue "{name}"'),
        ("Open the settings", [link("Settings")], ["/settings"], "Open the settings"),
        ("Star deploy", [link("deploy")], ["/shop/deploy"], "Star {name}"),
        ("Star shop/orders-api", [link("orders-api")], [], "Star shop/{name}"),
        ("Mount /srv/data.", [typed("Path", "/srv/data")], [], "Mount {path}."),
        ('Send {"a": [1, 2]}', [typed("Body", '{"a": [1, 2]}')], [], "Send {body}"),
        ("创建名为数据仓库的项目", [typed("名称", "数据仓库")], [], "创建名为{名称}的项目"),
    ],
)
def test_values_become_placeholders(goal, actions, addresses, expected):
    assert template(goal, find_blanks(goal, actions, addresses)) == expected


def desk(*values):
    fields = (f"[{10 + n}] textbox 'Field {n}' value={(*values, '', '')[n]!r}" for n in range(2))
    return page("/desk", "Desk", *fields, "[3] button 'Go'", "[4] link 'Tags'")


def task(goal, *values):
    """A run that types the values and sends the form."""
    fills = [(f"fill('{10 + n}', {v!r})", desk(*values[: n + 1])) for n, v in enumerate(values)]
    return run("", goal, desk(), *fills, ("click('3')", page("/done", "Done")))


KNOWN = {
    "log": ("Log 1.5 hours on issue #1.", "1.5", "1"),
    "project": ("Create a project called Data Warehouse.", "Data Warehouse"),
    "version": ("Add version 2.5 to Mobile App", "2.5", "Mobile App"),
    "close": ('Close the issue "Leaky tap"', "Leaky tap"),
    "pin": ('Pin the issue "Leaky tap"', "Leaky tap"),
    "comment": ('Comment "Seen it." on the issue "Leaky tap"', "Seen it.", "Leaky tap"),
    "open": ('Open the issue "Leaky tap", labelled bug', "Leaky tap", "bug"),
    "label": ("Add the label urgent", "urgent"),
    "both": ('Create the issue "A" and close it', "A"),
    "errand": ('Go to the list, delete "A"', "A"),
    "mount": (
        "Mount /srv/data from https://a.example/x?y=1.",
        "/srv/data",
        "https://a.example/x?y=1",
    ),
    "json": ('Create the variable limits with the value {"a": 1}', "limits", '{"a": 1}'),
    "move": ("Move the card from Inbox to Done", "Inbox", "Done"),
    "chinese": ("创建名为数据仓库的项目", "数据仓库"),
    "bare": ('"Leaky tap"', "Leaky tap"),
}


@pytest.fixture(scope="module")
def known(tmp_path_factory):
    with Memory(tmp_path_factory.mktemp("goals"), embedder="none") as memory:
        for name, (goal, *values) in KNOWN.items():
            memory.insert(task(goal, *values) | {"id": name})
        yield memory


@pytest.mark.parametrize(
    ("name", "goal", "values"),
    [
        ("log", "log 2 hours on issue #30", ["2", "30"]),
        ("log", "On ticket #30, please record 2 hours", ["2", "30"]),
        ("project", "Please add a new project named Billing", ["Billing"]),
        ("project", "I need a project called data lake", ["data lake"]),
        ("project", "Create a project called The Lab.", ["The Lab"]),
        ("project", "Create a project 'R&D, and more'", ["R&D, and more"]),
        ("version", "Add version v3 to Storefront", ["v3", "Storefront"]),
        ("close", "Close issue “Don’t reopen it”", ["Don’t reopen it"]),
        ("close", 'Mark the "Dripping" ticket as closed', ["Dripping"]),
        ("comment", 'On the issue "Dripping", leave the remark "Me too."', ["Me too.", "Dripping"]),
        ("open", 'File a ticket titled "Dripping" and tag it as idea', ["Dripping", "idea"]),
        ("open", 'Open the issue "Dripping"', ["Dripping"]),
        (
            "mount",
            "From http://b.example/, mount ~/my.files/",
            ["~/my.files/", "http://b.example/"],
        ),
        (
            "json",
            'Add a variable named quota with the value {"b": [1, "x, y"]}.',
            ["quota", '{"b": [1, "x, y"]}'],
        ),
        ("move", "Move the card to Inbox from Later", ["Later", "Inbox"]),
        ("chinese", "创建名为账单的项目", ["账单"]),
    ],
)
def test_the_same_task_in_other_words(known, name, goal, values):
    advice = known.advise(goal, desk())
    assert (advice.basis, advice.unmet, advice.citations[0].trajectory) == ("route", (), name)
    assert [step.value for step in advice.steps[:-1]] == values


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("close", 'Close the milestone "Leaky tap"'),
        ("close", 'Close the issue "Leaky tap", unless it is assigned'),
        ("close", 'Close the issues that block "Leaky tap"'),
        ("close", "Close the issue tracker"),
        ("close", 'Is the issue "Leaky tap" closed?'),
        ("close", 'Who closed the issue "Leaky tap"?'),
        ("close", 'Show the closed issue "Leaky tap"'),
        ("comment", 'Edit the comment "Seen it." on the issue "Leaky tap"'),
        ("open", 'Show the issue "Leaky tap"'),
        ("open", 'Add the label bug to the issue "Leaky tap"'),
        ("label", "Add the tag urgent"),  # the site has tags of its own
        ("project", "Create a project template"),
        ("log", "Log all hours on issue #1."),
        ("errand", "Go to the list"),
        ("both", 'Create the issue "B"'),
        ("bare", '"Anything"'),
    ],
)
def test_another_task_gets_no_route(known, name, goal):
    assert known.advise(goal, desk(), ids=name).basis != "route"


@pytest.mark.parametrize(
    ("name", "goal"),
    [
        ("close", 'Reopen the issue "Leaky tap"'),
        ("close", 'Do not close the issue "Leaky tap"'),
        ("pin", 'Unpin the issue "Leaky tap"'),
        ("project", "Delete the project called Data Warehouse"),
        ("errand", 'Go to the list, rename "A"'),
    ],
)
@pytest.mark.parametrize("filled", [False, True])
def test_the_opposite_task_gets_not_even_a_guess(known, name, goal, filled):
    advice = known.advise(goal, desk(*KNOWN[name][1:] * filled), ids=name)
    assert (advice.steps, advice.alternatives) == ((), ())


@settings(max_examples=40, deadline=None, suppress_health_check=list(HealthCheck))
@given(st.text(st.sampled_from("ab 1\"'“”,.{}[/#é数\n") | st.characters(codec="utf-8")))
def test_any_goal_is_answered(known, text):
    for goal in (f"{text}.", f"Close the issue {text}"):
        advice = known.advise(goal, desk())
        assert bool(advice.steps or advice.done) != bool(advice.reason)
