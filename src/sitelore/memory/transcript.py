"""A stored run, or one of its states, as text to read."""

from collections.abc import Mapping

from sitelore.atlas.faults import error_cause
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.page.actions import read_actions
from sitelore.page.read import Page, read_page
from sitelore.trajectory import State, Trajectory


def describe_steps(trajectory: Trajectory) -> str:
    facts = {
        "run": trajectory.id,
        "goal": trajectory.goal,
        "outcome": trajectory.outcome or UNKNOWN_OUTCOME,
        "time": trajectory.time and trajectory.time.isoformat(),
        "site": trajectory.site,
        "tags": ", ".join(trajectory.tags),
    }
    lines = [*_fields(facts), ""]
    before = None
    for index, state in enumerate(trajectory.states):
        page = read_page(state.text)
        if state.action:
            lines.append(f"     {_action(state, before)}")
        if state.error:
            lines.append(f"     error: {error_cause(state.error)}")
        lines.append(f"{index:>3}  {page.title or state.url or 'untitled'}")
        before = page
    return "\n".join(lines)


def describe_state(trajectory: Trajectory, index: int) -> str:
    state = trajectory.states[index]
    page = read_page(state.text)
    before = read_page(trajectory.states[index - 1].text) if index else None
    facts = {
        "state": f"{trajectory.id}:{index}",
        "title": page.title,
        "url": state.url,
        "reached by": state.action and _action(state, before),
        "error": state.error and error_cause(state.error),
        "thought": state.thought,
        "screenshot": state.screenshot,
    }
    return "\n".join([*_fields(facts), "", page.text])


def _action(state: State, before: Page | None) -> str:
    return ", ".join(map(str, read_actions(state.action or "", before.elements if before else {})))


def _fields(facts: Mapping[str, object]) -> list[str]:
    return [f"{name}: {value}" for name, value in facts.items() if value]
