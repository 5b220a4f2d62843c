"""What every method is given, and what it gives back."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

from msgspec import Struct

from sitelore.evidence import DEFAULT_BUDGET, Item, Usage
from sitelore.filters import Filter
from sitelore.models.images import Screenshot
from sitelore.models.roles import Models
from sitelore.models.vectors import Vector
from sitelore.store.backend import Backend, Haystack

Settings = TypeVar("Settings", bound=Struct)
Progress: TypeAlias = Callable[[int, int], None]  # how many were just done, and how many are left


def unwatched(done: int, left: int) -> None:
    """The `Progress` that shows nothing."""


@dataclass(frozen=True)
class Request:
    question: str
    image: Screenshot | None
    budget: int
    screenshots: int
    embed: Callable[[str], Vector | None]  # by the haystack's own model; None if it has none


@dataclass(frozen=True)
class Found:
    """A method's evidence, best first. The other fields pass into the `Pack`."""

    items: Sequence[Item]
    warnings: tuple[str, ...] = ()
    usage: Usage = field(default_factory=Usage)
    failure: str | None = None
    details: Mapping[str, Any] = field(default_factory=dict)


@dataclass(frozen=True)
class Built:
    """What a method's own index cost, and how often each kind of reply had to be replaced."""

    usage: Usage = field(default_factory=Usage)
    fallbacks: Mapping[str, int] = field(default_factory=dict)


class NoOptions(Struct, frozen=True):
    pass


class Method(Generic[Settings]):
    """Threads may share an instance. One that needs no index of its own defines `query` alone."""

    Options: ClassVar[type[Struct]] = NoOptions
    default_budget: ClassVar[int] = DEFAULT_BUDGET
    default_screenshots: ClassVar[int] = 0
    runs_programs: ClassVar[bool] = False  # if so, a server does not offer it
    reads_atlas: ClassVar[bool] = True  # if not, the store's vectors and word counts play no part

    def __init__(self, options: Settings, models: Models) -> None:
        self.options = options
        self.models = models

    @property
    def roles(self) -> tuple[str, ...]:
        """Those whose models it uses."""
        return ("controller",) if self.estimate_query(self.default_budget).calls else ()

    def estimate(self, backend: Backend, where: Filter) -> Usage:
        """The calls and tokens that `build` would take now."""
        return Usage()

    def estimate_query(self, budget: int) -> Usage:
        """At most the calls, and roughly the tokens, that one `query` takes. Calls no model."""
        return Usage()

    def build(self, backend: Backend, where: Filter, progress: Progress = unwatched) -> Built:
        """Makes what `query` needs for these runs, and pays for nothing twice."""
        return Built()

    def query(self, haystack: Haystack, request: Request) -> Found:
        raise NotImplementedError
