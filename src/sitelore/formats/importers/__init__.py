"""Readers of other tools' traces. Each gives the same trajectories, with BrowserGym's calls."""

import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from datetime import datetime
from hashlib import sha256
from typing import Any

from sitelore.errors import InvalidInput
from sitelore.formats.redaction import redact
from sitelore.limits import MAX_ID_CHARS
from sitelore.trajectory import Outcome, State, Trajectory, parse_time

NO_GOAL = "the goal is not in the trace; give it with --goal"
NO_OUTCOME = "the outcome is not in the trace; set it with `sitelore label`"


@dataclass(frozen=True)
class Imported:
    """A run that is not yet masked, with what the trace shows to be secret and what it lacks."""

    trajectory: Trajectory
    secrets: tuple[str, ...] = ()
    gaps: tuple[str, ...] = ()


def assemble(
    id: str,
    states: Sequence[State],
    *,
    goal: str = "",
    outcome: Outcome | None = None,
    time: datetime | None = None,
    **fields: Any,
) -> Trajectory:
    """The run as if read from its record, so that it meets the same checks as any other."""
    printable = "".join(char if char.isprintable() else "_" for char in id[:MAX_ID_CHARS])
    record = Trajectory(printable, states, goal, outcome, time).to_dict()
    return Trajectory.from_dict(record | {key: value for key, value in fields.items() if value})


def with_fingerprint(trajectory: Trajectory, secrets: Sequence[str] = ()) -> Trajectory:
    """The run with a hash of its steps after its id, for traces that carry no id and no time.

    The hash is of the masked run: it must not let anyone confirm a guess at a password.
    """
    digest = sha256()
    for state in redact(trajectory, secrets=secrets).states:
        digest.update(repr((state.url, state.action, state.thought, state.text)).encode())
    return replace(trajectory, id=f"{trajectory.id[: MAX_ID_CHARS - 9]}-{digest.hexdigest()[:8]}")


def time_of(value: object) -> datetime | None:
    """None for the zero or the nonsense that some writers leave."""
    try:
        return parse_time(value) if value else None
    except InvalidInput:
        return None


def without_colours(text: str) -> str:
    """What was printed for a terminal may hold its codes."""
    return re.sub(r"\x1b\[[\d;]*+m", "", text)


def on_next_state(states: Sequence[State]) -> list[State]:
    """Moves each action and error from the page where it was chosen to the page that it led to.

    A last action has no such page. One that only answers the user leaves the page as it was.
    """
    last = states[-1]
    is_answer = (last.action or "").startswith("send_msg_to_user(")
    end = (
        [replace(last, thought=None) if is_answer else State()] if last.action or last.error else []
    )
    return [
        replace(state, action=before.action, error=before.error)
        for before, state in zip([State(), *states], [*states, *end], strict=False)
    ]
