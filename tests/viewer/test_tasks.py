"""Which goals are one task."""

import pytest

from sitelore.atlas.facts import Workflow
from sitelore.pack.tasks import stretches, task_numbers
from sitelore.server.viewer.contrast import contrast

REPLY = " The output must be a single integer, with no extra text, spaces or line breaks."


def tasks(*goals):
    return len(set(task_numbers([Workflow(goal, (), 0, "", (), (), 0) for goal in goals])))


@pytest.mark.parametrize(
    "goals",
    [
        ('Order 3 "Lamp" with {"colour": "red"}', 'Order 1 "Rug" with {"size": "L"}'),
        ("Assign the issue on login in Shop to Ada", "Assign the issue on tax in web-api to Bo Li"),
        ("List the tags of my first project.", f"List the tags of my last project.{REPLY}"),
        ("创建一个名为“甲”的项目", "创建一个名为“乙丙”的项目"),
    ],
)
def test_other_values_make_no_other_task(goals):
    assert tasks(*goals) == 1


@pytest.mark.parametrize(
    "goals",
    [
        ("Create a new issue in my project", "Create a new milestone in my project"),
        ("Close the oldest issue of Shop", "Reopen the oldest issue of Shop"),
        ("Open Settings", "Open Reports"),
        (f"Tell me the number of stars.{REPLY}", f"Tell me the number on my last invoice.{REPLY}"),
    ],
)
def test_another_deed_or_thing_does(goals):
    assert tasks(*goals) == 2


def test_a_heading_is_the_start_of_a_real_goal():
    goals = [f'Rename "{name}" and tell its owner about that' for name in ("A b", "C", "D")]
    assert stretches(goals[0], goals, 24) == ["Rename ", '"A b"', " and tell…"]
    assert stretches(goals[0], goals, 11) == ["Rename ", '"A…']
    assert stretches(goals[0], goals[:1], 99) == goals[:1]


@pytest.mark.parametrize("words", [50, 150, 5000])
def test_both_changes_in_a_long_line_are_shown(words):
    same = " ".join(f"word{n}" for n in range(words))
    old, new = contrast(f"{same} red {same} big {same}", f"{same} blue {same} wee {same}")
    assert (old[1][:3], old[-2][-3:], new[1][:4], new[-2][-3:]) == ("red", "big", "blue", "wee")
    assert len("".join(old)) < 800
