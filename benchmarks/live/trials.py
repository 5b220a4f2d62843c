"""A task for the agent, and the writes to the application that it calls for."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

Records = dict[str, dict[str, Any]]  # by kind and id, as in "orders-api issue 3"
Write = tuple[str, dict[str, Any]]


@dataclass(frozen=True)
class Trial:
    goal: str
    writes: tuple[Write, ...]
    ends_at: str = ""  # the path of the last page, for a task that only navigates


def trial(goal: str, *writes: Write, ends_at: str = "") -> Trial:
    return Trial(goal, writes, ends_at)


def new(kind: str, **fields: Any) -> Write:
    return f"new {kind}", fields


def edit(record: str, **fields: Any) -> Write:
    return record, fields


def writes_between(before: Records, after: Records) -> Iterator[Write]:
    """A new record's empty fields are left out."""
    for key, fields in after.items():
        if key not in before:
            yield new(key.rpartition(" ")[0], **{k: v for k, v in fields.items() if v})
        elif changed := {k: v for k, v in fields.items() if v != before[key][k]}:
            yield edit(key, **changed)
    yield from (edit(key, deleted=True) for key in before.keys() - after.keys())
