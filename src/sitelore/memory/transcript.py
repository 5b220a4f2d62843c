"""A stored run, or one of its states, as text to read."""

from collections import ChainMap
from collections.abc import Callable, Mapping, Sequence
from functools import lru_cache

from msgspec.structs import replace

from sitelore.atlas.faults import error_cause
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.page.actions import MISSING_ELEMENT, Action, clip, read_actions, read_calls, told
from sitelore.page.read import Page, read_page
from sitelore.trajectory import State, Trajectory, well_formed

_PAGES_BACK = 4
_ID_CHARS = 40


def actions_into(
    states: Sequence[State], index: int, read: Callable[[str], Page] = read_page
) -> list[Action]:
    """What led to a state, for a person to read.

    A snapshot may lack an element that was there, so others of the same address are asked too.
    """
    state = states[index]
    if not (text := state.action or "").strip():
        return []
    before = states[max(0, index - _PAGES_BACK) : index][::-1]
    actions = read_actions(text, read(before[0].text).elements if before else {})
    if state.error or all(action.role != MISSING_ELEMENT for action in actions):
        return actions
    near = [each for each in (*before, state) if not before or each.url == before[0].url]
    actions = read_actions(text, ChainMap(*(read(each.text).elements for each in near)))
    return [
        replace(action, role=f"element [{clip(call.arguments[0], _ID_CHARS)}]")
        if action.role == MISSING_ELEMENT
        else action
        for action, call in zip(actions, read_calls(text), strict=True)
    ]


def error_of(trajectory: Trajectory) -> str:
    """What stopped the run as a whole, where its recorder said."""
    error = trajectory.to_dict().get("error")
    return well_formed(error).strip() if isinstance(error, str) else ""


def describe_steps(trajectory: Trajectory) -> str:
    facts = {
        "run": trajectory.id,
        "goal": trajectory.goal,
        "outcome": trajectory.outcome or UNKNOWN_OUTCOME,
        "error": (error := error_of(trajectory)) and error_cause(error),
        "time": trajectory.time and trajectory.time.isoformat(),
        "site": trajectory.site,
        "tags": ", ".join(trajectory.tags),
    }
    lines = [*_fields(facts), ""]
    read = lru_cache(maxsize=2 * _PAGES_BACK)(read_page)
    for index, state in enumerate(trajectory.states):
        page = read(state.text)
        if state.action:
            lines.append(f"     {told(actions_into(trajectory.states, index, read))}")
        if state.error:
            lines.append(f"     error: {error_cause(state.error)}")
        lines.append(f"{index:>3}  {page.title or state.url or 'untitled'}")
    return "\n".join(lines)


def describe_state(trajectory: Trajectory, index: int) -> str:
    state = trajectory.states[index]
    page = read_page(state.text)
    facts = {
        "state": f"{trajectory.id}:{index}",
        "title": page.title,
        "url": state.url,
        "reached by": told(actions_into(trajectory.states, index)),
        "error": state.error and error_cause(state.error),
        "thought": state.thought,
        "screenshot": state.screenshot,
    }
    return "\n".join([*_fields(facts), "", page.text])


def _fields(facts: Mapping[str, object]) -> list[str]:
    return [f"{name}: {value}" for name, value in facts.items() if value]
