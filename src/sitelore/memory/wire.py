"""The bodies of requests and replies. The server's OpenAPI document is made from them."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field
from datetime import datetime
from pathlib import Path
from typing import Any, ClassVar, Self

from sitelore.errors import Conflict, InvalidInput, ModelUnavailable, NotFound, StoreError
from sitelore.evidence import (
    DEFAULT_ADVICE_BUDGET,
    Citation,
    Item,
    LessonKind,
    Pack,
    Step,
    Usage,
    preface,
)
from sitelore.filters import Filter
from sitelore.memory.service import Listed
from sitelore.methods.method import DEFAULT_METHOD

API = "/api/v1"
STATUS_OF = {
    InvalidInput: 400,
    NotFound: 404,
    Conflict: 409,
    ModelUnavailable: 424,
    StoreError: 503,
}


def token_of_environment() -> str | None:
    token = os.environ.get("SITELORE_TOKEN", "").strip()
    if not token.isprintable():
        raise InvalidInput("SITELORE_TOKEN cannot be sent in a header; use printable characters")
    return token or None


@dataclass(frozen=True, kw_only=True)
class Strict:
    # A misspelt filter must not widen a `forget`.
    __pydantic_config__: ClassVar[Any] = {"extra": "forbid"}


@dataclass(frozen=True, kw_only=True)
class Where(Strict):
    """A run passes if it meets every condition that is given."""

    ids: list[str] | None = None
    site: str | None = None
    tags: list[str] = field(default_factory=list)
    outcome: str | None = None
    since: str | None = None
    until: str | None = None

    @classmethod
    def of(cls, where: Filter, **others: Any) -> Self:
        return cls(
            ids=None if where.ids is None else sorted(where.ids),
            site=where.site,
            tags=list(where.tags),
            outcome=where.outcome,
            since=where.since.isoformat() if where.since else None,
            until=where.until.isoformat() if where.until else None,
            **others,
        )

    @property
    def filter(self) -> Filter:
        return Filter.of(
            self.ids,
            site=self.site,
            tag=self.tags,
            outcome=self.outcome,
            since=self.since,
            until=self.until,
        )


@dataclass(frozen=True, kw_only=True)
class Query(Where):
    """`image` is the image itself, in base64."""

    question: str
    image: str | None = None
    budget: int | None = None
    screenshots: int | None = None
    method: str = DEFAULT_METHOD
    options: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Situation(Where):
    """An agent's goal, the text and address of the page that it is on, and its actions so far."""

    goal: str
    page: str
    url: str = ""
    budget: int = DEFAULT_ADVICE_BUDGET
    actions: list[Step | str] = field(default_factory=list)


@dataclass(frozen=True, kw_only=True)
class Search(Where):
    text: str
    limit: int = 10


@dataclass(frozen=True, kw_only=True)
class ToolCall(Where):
    tool: str
    arguments: dict[str, Any] = field(default_factory=dict)


@dataclass(frozen=True, kw_only=True)
class Forgetting(Where):
    """Without `erase`, the bytes stay on disk until the next forget or reindex."""

    dry_run: bool = False
    erase: bool = True


@dataclass(frozen=True, kw_only=True)
class Labelling(Strict):
    """Null keeps a label. "unknown", no tags and an empty site clear one."""

    ids: list[str]
    outcome: str | None = None
    tags: list[str] | None = None
    site: str | None = None


@dataclass(frozen=True, kw_only=True)
class PageNote(Strict):
    """A person's note on the screen with this address and title."""

    id: str
    url: str
    title: str
    text: str
    author: str
    time: datetime


@dataclass(frozen=True, kw_only=True)
class Marking(Strict):
    """`lesson` is a citation, ID:STATE. With no `kind`, a pitfall there comes before a change."""

    lesson: str
    kind: LessonKind | None = None
    reason: str = ""
    author: str = ""


@dataclass(frozen=True)
class RunPage:
    total: int
    runs: list[Listed]


@dataclass(frozen=True)
class WholeRun:
    """The record as it was added, with its present labels. Screenshots are named, by state."""

    trajectory: dict[str, Any]
    time: datetime
    screenshots: dict[int, str]


@dataclass(frozen=True)
class Evidence:
    """An item of a pack. `screenshot` is a name under /screenshots."""

    kind: str
    text: str
    citations: tuple[Citation, ...]
    screenshot: str | None
    why: str

    @classmethod
    def of(cls, item: Item) -> Self:
        name = item.screenshot.name if item.screenshot else None
        return cls(item.kind, item.text, item.citations, name, item.why)

    def to_item(self, fetch: Callable[[str], Path | None]) -> Item:
        path = fetch(self.screenshot) if self.screenshot else None
        return Item(
            kind=self.kind, text=self.text, citations=self.citations, screenshot=path, why=self.why
        )


@dataclass(frozen=True)
class EvidencePack:
    question: str
    markdown: str
    items: tuple[Evidence, ...]
    tokens: int
    warnings: tuple[str, ...]
    usage: Usage
    failure: str | None
    details: dict[str, Any]
    confidence: float | None = None

    @classmethod
    def of(cls, pack: Pack) -> Self:
        items = tuple(map(Evidence.of, pack.items))
        texts = [*preface(pack.warnings), *(item.text for item in items)] if items else []
        fields: dict[str, Any] = {**vars(pack), "items": items, "details": dict(pack.details)}
        return cls(**fields, markdown="\n\n".join(texts))

    def to_pack(self, fetch: Callable[[str], Path | None]) -> Pack:
        fields = {name: value for name, value in vars(self).items() if name != "markdown"}
        fields["items"] = tuple(item.to_item(fetch) for item in self.items)
        return Pack(**fields)


@dataclass(frozen=True)
class Refusal:
    """What went wrong, and what to do about it."""

    error: str
