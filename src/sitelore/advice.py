"""What an agent in mid-task is told: the way on from its page, and what to watch for there."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass
from typing import Any, Self

import msgspec

from sitelore.evidence import Citation

DEFAULT_ADVICE_BUDGET = 1000


@dataclass(frozen=True, kw_only=True)
class Step:
    """One action of a route, such as: fill the textbox "Title" with "Leaky tap".

    `placeholder` names the value or the element where it changes from goal to goal. If the goal
    does not give the value, `value` is empty and `example` is what the earlier run typed.
    `element` is the target's id, if it is on the given page.
    """

    verb: str
    role: str = ""
    name: str = ""
    value: str = ""
    placeholder: str = ""
    example: str = ""
    element: str | None = None
    screen: str = ""


@dataclass(frozen=True, kw_only=True)
class Trap:
    """An action that went wrong on this screen, and what the run did about it."""

    action: str
    trouble: str
    remedy: str
    citation: Citation


@dataclass(frozen=True, kw_only=True)
class Remark:
    """A person's note on this screen."""

    text: str
    author: str
    date: str


@dataclass(frozen=True, kw_only=True)
class Advice:
    """Prints as Markdown, which `text` holds. It is false if there is nothing to say.

    `steps` lead from the given page to the end of the task, and `citations` name the runs that
    took them. `done` is set, with no steps, on the page where those runs ended. `unmet` holds the
    parts of the goal that the steps do not see to. `reason` says why there is no route, if so.
    """

    steps: tuple[Step, ...] = ()
    done: bool = False
    unmet: tuple[str, ...] = ()
    pitfalls: tuple[Trap, ...] = ()
    notes: tuple[Remark, ...] = ()
    citations: tuple[Citation, ...] = ()
    reason: str = ""
    text: str = ""
    tokens: int = 0

    def __bool__(self) -> bool:
        return bool(self.text)

    def __str__(self) -> str:
        return self.text

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON."""
        return asdict(self, dict_factory=_with_lists)

    @classmethod
    def from_dict(cls, record: Mapping[str, Any]) -> Self:
        return msgspec.convert(record, cls)


def _with_lists(fields: list[tuple[str, Any]]) -> dict[str, Any]:
    return {name: list(value) if isinstance(value, tuple) else value for name, value in fields}
