"""What every method is given and gives back, and the methods by name, imported when chosen."""

import logging
from collections.abc import Callable, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor, as_completed
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any, ClassVar, Generic, TypeAlias, TypeVar

import msgspec
from msgspec import Struct

from sitelore.errors import InvalidInput
from sitelore.evidence import DEFAULT_BUDGET, Item, Usage
from sitelore.filters import Filter
from sitelore.models.images import Screenshot
from sitelore.models.roles import Models
from sitelore.models.vectors import Vector
from sitelore.store.backend import Backend, Haystack

Settings = TypeVar("Settings", bound=Struct)
Progress: TypeAlias = Callable[[int, int], None]  # how many were just done, and how many are left

log = logging.getLogger(__name__)

T = TypeVar("T")

DEFAULT_METHOD = "fast"
METHODS = {
    "fast": "fast:Fast",
    "guided": "assisted.guided:Guided",
    "deep": "assisted.deep:Deep",
    "no-retrieval": "paper.method:NoRetrieval",
    "rag-slices": "paper.rag:RagSlices",
    "rag-notes": "paper.rag:RagNotes",
    "agentrunbook-r": "paper.runbook_r:RunbookR",
    "codex": "paper.coding:Codex",
    "agentrunbook-c": "paper.coding:RunbookC",
}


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
    confidence: float | None = None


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
    presets: ClassVar[Mapping[str, Mapping[str, Any]]] = {}  # by preset, other defaults of options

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


def do_each(
    work: Callable[[T], None], tasks: Sequence[T], threads: int, progress: Progress = unwatched
) -> None:
    """Calls that are under way are paid for, so they finish even after an error or Ctrl-C."""
    if threads == 1:
        for done, task in enumerate(tasks, 1):
            work(task)
            progress(1, len(tasks) - done)
        return
    pool = ThreadPoolExecutor(threads)
    try:
        futures = [pool.submit(work, task) for task in tasks]
        for done, future in enumerate(as_completed(futures), 1):
            future.result()
            progress(1, len(tasks) - done)
    except KeyboardInterrupt:
        log.warning("Stopping once the calls under way have been saved.")
        raise
    finally:
        pool.shutdown(cancel_futures=True)


@dataclass(frozen=True)
class Choice:
    """A method as a user names it. Options may be text, as a command line gives them."""

    name: str = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    models: Models | None = None  # None: those of the environment

    def make(self, method: type[Method[Any]] | None = None) -> Method[Any]:
        """`method` is for one that is not in the registry."""
        method, models = method or method_named(self.name), self.models or Models()
        given = {**method.presets.get(models.preset or "", {}), **self.options}
        return method(read_options(self.name, method.Options, given), models)


FAST = Choice()


def method_named(name: str) -> type[Method[Any]]:
    if name not in METHODS:
        raise InvalidInput(f"there is no method {name!r:.80}; choose from {', '.join(METHODS)}")
    method: type[Method[Any]] = resolve_name(f"sitelore.methods.{METHODS[name]}")
    return method


def read_options(name: str, shape: type[Struct], given: Mapping[str, Any]) -> Struct:
    """A key may be spelt with hyphens, as flags are."""
    options = {str(key).replace("-", "_"): value for key, value in given.items()}
    known = shape.__struct_fields__
    if unknown := sorted(options.keys() - known):
        remedy = f"it has {', '.join(known)}" if known else "it takes none"
        raise InvalidInput(f"{name} has no option {unknown[0]!r:.80}; {remedy}")
    try:
        return msgspec.convert(options, shape, strict=False)
    except msgspec.ValidationError as error:
        raise InvalidInput(f"an option of {name} is wrong ({error}); correct it") from None
