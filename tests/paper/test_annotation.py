import pytest

from sitelore.methods.paper.cut import Cut
from sitelore.methods.paper.recorded import annotate, annotated_actions
from sitelore.models.settings import Role
from sitelore.models.text import text_tokens
from sitelore.trajectory import State

fitted = Cut(Role(model="local"))

OLDER = "[7] link 'Old'\n[12] button 'Cancel'"
LATEST = "RootWebArea 'Mentions [12]'\n\t[120] link 'Other'\n\t[12] button 'Save'\n\t[a3-x] cell ''"


@pytest.mark.parametrize(
    ("action", "comment"),
    [
        ("click('12')", "[12] button 'Save'"),
        ("fill('a3-x', '7')", "[a3-x] cell ''"),
        ("click('7')", "[7] link 'Old'"),
        ("drag_and_drop('12', '7')", "[12] button 'Save' -> [7] link 'Old'"),
        (r"fill('12', 'C:\docs')", "[12] button 'Save'"),
    ],
)
def test_an_action_gains_its_elements_line(action: str, comment: str) -> None:
    assert annotate(action, [OLDER, LATEST]) == f"{action}  # {comment}"


@pytest.mark.parametrize(
    "action",
    ["click('99')", "scroll(12, 7)", "goto('http://a/12')", "click [12]", "'12'", "f(" * 500, "\0"],
)
def test_any_other_action_is_unchanged(action: str) -> None:
    assert annotate(action, [OLDER, LATEST]) == action


def test_an_element_is_named_by_the_page_on_which_the_action_was_taken() -> None:
    states = [State(OLDER, action="click('7')"), State(LATEST, action="click('12')"), State()]
    assert annotated_actions(states) == [None, "click('12')  # [12] button 'Cancel'", None]


def test_the_embedder_gets_the_first_tokens_of_a_long_text() -> None:
    text = "".join(f"[{number}] button 'Save'\n" for number in range(10_000))
    assert text.startswith(fitted(text))
    assert 4000 < text_tokens(fitted(text)) <= 4096
    assert fitted(text[:500]) == text[:500]


def test_a_long_text_of_few_tokens_loses_its_middle() -> None:
    kept = fitted("start " + "b" * 100_000 + " end")
    assert (kept[:5], kept[-3:]) == ("start", "end")
    assert 39_000 < len(kept) <= 40_000
