import pytest
from hypothesis import given
from hypothesis import strategies as st

from sitelore.atlas.facts import Place, Recipe, Stop
from sitelore.atlas.goals import find_blanks, template
from sitelore.methods.advice.fit import Goal
from sitelore.page.actions import Action


def known(goal, *actions, titles=()):
    stops = tuple(Stop(Place("/", "", ""), "", (), action) for action in actions)
    return Recipe(goal, tuple(find_blanks(goal, actions, titles)), stops, ())


def typed(field, value):
    return Action("fill", "textbox", field, value)


def link(name):
    return Action("click", "link", name)


LOG = known(
    "Log 1.5 hours of development on issue #1.",
    typed("Hours *", "1.5"),
    Action("select", "combobox", "Activity", "Development"),
)
PROJECT = known("Create a project called Data Warehouse.", typed("Name", "Data Warehouse"))
VERSION = known("Add version 2.5 to Mobile App", typed("Name", "2.5"), titles=["Mobile App - Home"])
CLOSE = known('Close the issue "Leaky tap"', link("Leaky tap"))
SETTINGS = known("Open the settings", link("Settings"))
TWO_TASKS = known('Create the issue "A" and close it', typed("Title", "A"))
SETTING = known('In Sales, rename the board "A"', link("Sales"))
ERRAND = known('Go to the list, delete "A"', Action("click", "button", "Delete"))
OWNED = known("Star shop/orders-api for Sales's sake", *map(link, ("orders-api", "Sales")))
CHINESE = known("创建名为数据仓库的项目", typed("名称", "数据仓库"))


@pytest.mark.parametrize(
    ("recipe", "expected"),
    [
        (LOG, "Log {hours} hours of {activity} on issue #{number}."),
        (VERSION, "Add version {name} to {name_2}"),
        (CLOSE, 'Close the issue "{name}"'),
        (SETTINGS, "Open the settings"),
        (OWNED, "Star shop/{name} for {name_2}'s sake"),
        (CHINESE, "创建名为{名称}的项目"),
    ],
)
def test_values_become_placeholders(recipe, expected):
    assert template(recipe.goal, recipe.blanks) == expected


@pytest.mark.parametrize(
    ("recipe", "goal", "values"),
    [
        (LOG, "log 2 hours of design on issue #30", ["2", "design", "30"]),
        (PROJECT, "Please add a new project named Billing", ["Billing"]),
        (PROJECT, "Create a project called The Lab.", ["The Lab"]),
        (PROJECT, "Create a project 'R&D, and more'", ["R&D, and more"]),
        (VERSION, "Add version v3 to Storefront", ["v3", "Storefront"]),
        (CLOSE, "Close issue “Don’t reopen it”", ["Don’t reopen it"]),
        (CHINESE, "创建名为账单的项目", ["账单"]),
    ],
)
def test_the_same_task_with_other_values(recipe, goal, values):
    fit = Goal(goal).fit(recipe)
    assert (list(fit.values.values()), fit.unmet) == (values, ())


@pytest.mark.parametrize(
    ("recipe", "goal"),
    [
        (CLOSE, 'Reopen the issue "Leaky tap"'),
        (CLOSE, 'Close the milestone "Leaky tap"'),
        (CLOSE, 'Do not close the issue "Leaky tap"'),
        (CLOSE, 'Close the issue "Leaky tap", unless it is assigned'),
        (CLOSE, 'Close the issues that block "Leaky tap"'),
        (CLOSE, "Close the issue tracker"),
        (PROJECT, "Create a project template"),
        (PROJECT, "Delete the project called Data Warehouse"),
        (LOG, "Log all hours of development on issue #1."),
        (SETTINGS, "Open the wiki"),
        (SETTING, 'In Sales, archive the board "A"'),
        (SETTING, "In Sales"),
        (ERRAND, 'Go to the list, rename "A"'),
        (ERRAND, "Go to the list"),
        (TWO_TASKS, 'Create the issue "B"'),
        (known('"Leaky tap"'), '"Anything"'),
    ],
)
def test_another_task(recipe, goal):
    assert Goal(goal).fit(recipe) is None


@given(st.text(st.sampled_from("ab 1\"'“”,.{}#é数\n") | st.characters(codec="utf-8")), st.text())
def test_any_goal_keeps_its_own_values(goal, value):
    recipe = known(f"Find {goal}", typed("Search", value))
    fit = Goal(recipe.goal).fit(recipe)
    assert fit is not None
    assert not fit.unmet
