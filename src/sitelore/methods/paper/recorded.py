"""A stored run as the paper's methods see it."""

import ast
import re
import warnings
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sitelore.evidence import Citation
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.store.backend import Haystack
from sitelore.store.records import Run, decode_body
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


@dataclass(frozen=True)
class Recorded:
    run: Run
    states: Sequence[State]
    start_url: str
    steps: Sequence[int]  # each state's number in its source, which may skip some
    screenshots: Mapping[int, Path]

    @classmethod
    def read(cls, haystack: Haystack, run: Run) -> Self:
        trajectory = decode_body(run.id, haystack.body(run.id) or b"")
        record = trajectory.to_dict()
        sources = record.get("states") or record["content"]
        start_url = record.get("start_url")
        return cls(
            run,
            trajectory.states,
            start_url if start_url and isinstance(start_url, str) else trajectory.states[0].url,
            [_step(source, index) for index, source in enumerate(sources)],
            {i: path for i in run.screenshots if (path := haystack.screenshot(run.id, i))},
        )

    @property
    def outcome(self) -> str:
        return self.run.labels.outcome or UNKNOWN_OUTCOME

    @property
    def overview(self) -> str:
        return f"Goal: {self.run.goal}\nOutcome: {self.outcome}\nStart URL: {self.start_url}"

    @property
    def raw_actions(self) -> list[str]:
        return [state.action for state in self.states if state.action and state.action.strip()]

    @cached_property
    def actions(self) -> list[str | None]:
        """By state: the action that led to it, annotated."""
        return annotated_actions(self.states)

    def around(self, centre: int, radius: int) -> range:
        return range(max(centre - radius, 0), min(centre + radius + 1, len(self.states)))

    def action_list(self, states: Iterable[int] | None = None) -> str:
        """The annotated actions that led to these states, or to any."""
        indices = range(len(self.states)) if states is None else states
        lines = (f"{i - 1} -> {i}: {action}" for i in indices if (action := self.actions[i]))
        return "\n".join(lines) or "(none)"

    def state_text(self, index: int, with_tree: bool = True) -> str:
        state = self.states[index]
        head = (
            f"State {index} (step {self.steps[index]})\n"
            f"URL: {state.url}\n"
            f"Reached by: {state.action or '(no action)'}"
        )
        return f"{head}\nAccessibility tree:\n{state.text}" if with_tree else head

    def cite(self, *states: int) -> tuple[Citation, ...]:
        return tuple(Citation(self.run.id, state) for state in states)


class Shelf:
    """The runs of a haystack, each decoded when first wanted."""

    def __init__(self, haystack: Haystack, order: Sequence[str] = ()) -> None:
        self.haystack = haystack
        self._read: dict[str, Recorded] = {}
        stored = {run.id: run for run in haystack.runs()}
        self.runs = {key: stored[key] for key in (*order, *stored) if key in stored}

    def __getitem__(self, run_id: str) -> Recorded:
        if run_id not in self._read:
            self._read[run_id] = Recorded.read(self.haystack, self.runs[run_id])
        return self._read[run_id]


def without_middle(text: str, limit: int) -> str:
    """At most `limit` characters: the start and the end."""
    if len(text) <= limit:
        return text
    mark = "\n[...]\n"
    half = (limit - len(mark)) // 2
    return text[:half] + mark + text[-half:]


def _step(source: Mapping[str, Any], position: int) -> int:
    given = (source.get(key) for key in ("step", "state_index"))
    return next((value for value in given if type(value) is int), position)
