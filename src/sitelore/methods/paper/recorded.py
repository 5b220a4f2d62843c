"""A stored run as the paper's methods see it."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from functools import cached_property
from pathlib import Path
from typing import Any, Self

from sitelore.evidence import Citation
from sitelore.filters import UNKNOWN_OUTCOME
from sitelore.methods.paper.actions import annotated_actions
from sitelore.store.backend import Haystack
from sitelore.store.records import Run, decode_body
from sitelore.trajectory import State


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

    def around(self, centre: int) -> range:
        """The slice of radius 1."""
        return range(max(centre - 1, 0), min(centre + 2, len(self.states)))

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

    def __init__(self, haystack: Haystack) -> None:
        self._haystack = haystack
        self._read: dict[str, Recorded] = {}
        self.runs = {run.id: run for run in haystack.runs()}

    def __getitem__(self, run_id: str) -> Recorded:
        if run_id not in self._read:
            self._read[run_id] = Recorded.read(self._haystack, self.runs[run_id])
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
