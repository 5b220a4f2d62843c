"""What a query returns: a pack of cited items."""

from collections.abc import Iterable, Mapping
from dataclasses import asdict, astuple, dataclass, field
from operator import add
from pathlib import Path
from typing import Any

DEFAULT_BUDGET = 8000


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
    """

    question: str
    items: tuple[Item, ...]
    tokens: int
    warnings: tuple[str, ...] = ()
    usage: Usage = field(default=Usage(), compare=False)
    failure: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict, compare=False)

    def __str__(self) -> str:
        return "\n\n".join([*preface(self.warnings), *map(str, self.items)]) if self.items else ""

    def to_context(self) -> list[dict[str, str]]:
        """The items as LongMemEval-V2's reader takes them; an image's value is its path."""
        context = []
        for item in self.items:
            context.append({"type": "text", "value": item.text})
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
        }


def preface(warnings: Iterable[str]) -> list[str]:
    """The paragraphs that a pack prints above its items."""
    return [f"> {warning}" for warning in warnings]
