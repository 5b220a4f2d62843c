"""What a run asks of the memory under test."""

from collections.abc import Callable, Mapping, Sequence
from contextlib import AbstractContextManager
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, Protocol, TypeAlias

from sitelore.bench.dataset import Masks
from sitelore.bench.records import Cited, ContextItem
from sitelore.bench.work import Watch
from sitelore.evidence import Usage
from sitelore.methods.method import Built, Choice

Ids: TypeAlias = tuple[str, ...]  # a haystack's trajectories, in order


@dataclass(frozen=True)
class Entrant:
    """A memory as the user describes it. What is None is left to the method."""

    choice: Choice
    stores: Path
    budget: int | None = None
    screenshots: int | None = None
    embedder: str | None = None
    isolate: bool = False
    masks: Masks = None


@dataclass(frozen=True)
class Traits:
    """All that shapes a memory's packs. These are fields of `Provenance`."""

    options: dict[str, Any]
    budget: int | None = None
    screenshots: int | None = None
    embedder: str | None = None
    method_models: dict[str, Any] = field(default_factory=dict)
    oracle: bool = False
    answers: bool = False
    store_wide_statistics: bool = False


@dataclass(frozen=True)
class Asked:
    """All that a memory learns of a question. Only an oracle is given its `sources`."""

    text: str
    image: Path | None  # named by its content, so that the name gives nothing away
    sources: tuple[str, ...] = ()


@dataclass(frozen=True)
class Context:
    items: list[ContextItem]
    usage: Usage = field(default_factory=Usage)
    details: Mapping[str, Any] = field(default_factory=dict)
    warnings: tuple[str, ...] = ()
    failure: str | None = None
    citations: Sequence[Cited] = ()  # for each item, or for none


Ask: TypeAlias = Callable[[Asked], Context]

OnBuilt: TypeAlias = Callable[[Built], None]


class Contender(Protocol):
    traits: Traits

    def estimate(self, haystacks: Sequence[Ids], queries: int) -> tuple[Usage, Usage] | None:
        """What indexing and then the queries would cost; None if that cannot be known."""

    def prepared(
        self, haystacks: Sequence[Ids], watch: Watch, on_built: OnBuilt
    ) -> AbstractContextManager[Callable[[Ids], AbstractContextManager[Ask]]]:
        """Does the work that the haystacks share. Gives a way to open a memory of just one."""
