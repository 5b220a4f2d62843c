"""What a memory returns: a pack of cited items for a question, and advice for an agent."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field
from datetime import datetime
from operator import add
from pathlib import Path
from typing import Any, Literal, Self, TypeAlias

import msgspec

from sitelore.errors import InvalidInput

DEFAULT_BUDGET = 8000

DEFAULT_ADVICE_BUDGET = 1000

ITEM_END = "\n\n"

LessonKind: TypeAlias = Literal["pitfall", "change", "workflow"]
LESSON_KINDS: tuple[LessonKind, ...] = ("pitfall", "change", "workflow")


@dataclass(frozen=True)
class Usage:
    """What some work took: calls to models, their tokens, and time."""

    calls: int = 0
    input_tokens: int = 0
    output_tokens: int = 0
    seconds: float = 0.0

    def __add__(self, other: "Usage") -> "Usage":
        return Usage(*map(add, astuple(self), astuple(other)))


@dataclass(frozen=True)
class Citation:
    """A state of a stored trajectory, counted from 0. Prints as `sitelore show` takes it."""

    trajectory: str
    state: int

    def __str__(self) -> str:
        return f"{self.trajectory}:{self.state}"

    @classmethod
    def parse(cls, text: str) -> Self:
        """The citation that prints as this text."""
        trajectory, _, number = text.rpartition(":")
        if not trajectory or not number.isdecimal() or len(number) > 9:
            raise InvalidInput(
                f"{text!r:.300} names no state; write it as ID:STATE, as packs cite it"
            )
        return cls(trajectory, int(number))


@dataclass(frozen=True, kw_only=True)
class Item:
    """One whole piece of evidence. `text` is Markdown; `why` says how it was chosen."""

    kind: str
    text: str
    citations: tuple[Citation, ...]
    screenshot: Path | None = None
    why: str = ""

    def __str__(self) -> str:
        if self.screenshot is None:
            return self.text
        return f"{self.text}\n![screenshot]({self.screenshot.absolute().as_uri()})"


@dataclass(frozen=True, kw_only=True)
class Pack:
    """Evidence for one question, best first. Prints as Markdown, or as nothing if empty.

    `failure` says why the chosen method gave way to a plainer one. `details` is the method's own.
    `confidence` is the chance that the items hold the answer's evidence, if the method can tell.
    """

    question: str
    items: tuple[Item, ...]
    tokens: int
    warnings: tuple[str, ...] = ()
    usage: Usage = field(default=Usage(), compare=False)
    failure: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)
    confidence: float | None = field(default=None, compare=False)

    def __str__(self) -> str:
        return "\n\n".join([*preface(self.warnings), *map(str, self.items)]) if self.items else ""

    def to_context(self) -> list[dict[str, str]]:
        """The items as LongMemEval-V2's reader takes them; an image's value is its path.

        A chat template may join texts with nothing, so each ends in a blank line.
        """
        context = []
        for item in self.items:
            context.append({"type": "text", "value": item.text + ITEM_END})
            if item.screenshot:
                context.append({"type": "image", "value": str(item.screenshot)})
        return context

    def to_dict(self) -> dict[str, Any]:
        """Plain data for JSON. A screenshot's file name is the hash of its content."""
        items = [
            {
                "kind": item.kind,
                "text": item.text,
                "citations": [vars(citation).copy() for citation in item.citations],
                "screenshot": item.screenshot and str(item.screenshot),
                "why": item.why,
            }
            for item in self.items
        ]
        return {
            "question": self.question,
            "tokens": self.tokens,
            "warnings": list(self.warnings),
            "items": items,
            "usage": asdict(self.usage),
            "failure": self.failure,
            "details": dict(self.details),
            "confidence": self.confidence,
        }


def preface(warnings: Iterable[str]) -> list[str]:
    """The paragraphs that a pack prints above its items."""
    return [f"> {warning}" for warning in warnings]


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
class Alternative:
    """Another step that could come next, and the chance that it does."""

    step: Step
    confidence: float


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
class Mark:
    """A person's word that a lesson is wrong.

    `lesson` tells its commonest form, which `citation` cites. `runs` counts those that teach it,
    on `sites`. All four are empty while no stored run does.
    """

    id: str
    kind: LessonKind
    reason: str
    author: str
    time: datetime
    lesson: str = ""
    citation: Citation | None = None
    runs: int = 0
    sites: tuple[str, ...] = ()


@dataclass(frozen=True, kw_only=True)
class Advice:
    """Prints as Markdown, which `text` holds. It is false if there is nothing to say.

    If `basis` is "route", `steps` lead from the given page to the end of the task, and `unmet`
    holds the parts of the goal that they do not see to. `done` is set, with no steps, where the
    route ends. If it is "guess", there is one step. `confidence` is the chance that a successful
    run would act next on the first step's element. `citations` name the runs that took the steps,
    and `borrowed_from` their site, if it is another. `reason` says why there is no step, if so.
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
    basis: Literal["route", "guess", ""] = ""
    confidence: float = 0.0
    alternatives: tuple[Alternative, ...] = ()
    borrowed_from: str = ""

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
