"""Annotates an action with the line of the accessibility tree that it acted on."""

import ast
import re
import warnings
from collections.abc import Sequence

from sitelore.trajectory import State

_ELEMENT_ID = re.compile(r"[A-Za-z]*\d[\w-]*", re.ASCII)
_MAX_ACTION = 10_000


def annotated_actions(states: Sequence[State]) -> list[str | None]:
    """For each state, the action that led to it. None led to the first, whatever it records."""
    trees = [state.text for state in states]
    return [
        annotate(state.action, trees[:index]) if index and state.action else None
        for index, state in enumerate(states)
    ]


def annotate(action: str, earlier_trees: Sequence[str]) -> str | None:
    """`click('12')` becomes `click('12')  # [12] button 'Save'`, by the latest tree that has it."""
    action = action.strip()
    lines = [line for id in _element_ids(action) if (line := _line_of(id, earlier_trees))]
    return f"{action}  # {' -> '.join(lines)}" if lines else action or None


def _element_ids(action: str) -> list[str]:
    try:
        with warnings.catch_warnings(action="ignore"):  # of bad escapes in typed text
            call = ast.parse(action[:_MAX_ACTION], mode="eval").body
    except (SyntaxError, ValueError, RecursionError, MemoryError):
        return []
    if not isinstance(call, ast.Call):
        return []
    is_drag = isinstance(call.func, ast.Name) and call.func.id == "drag_and_drop"
    values = (node.value for node in call.args[: 1 + is_drag] if isinstance(node, ast.Constant))
    return [value for value in values if isinstance(value, str) and _ELEMENT_ID.fullmatch(value)]


def _line_of(element_id: str, trees: Sequence[str]) -> str | None:
    mark = f"[{element_id}]"
    for tree in reversed(trees):
        if mark in tree:
            lines = (line.strip() for line in tree.split("\n"))
            if found := next((line for line in lines if line.startswith(mark)), None):
                return found
    return None
