"""The methods by name. Each is imported when it is chosen."""

from collections.abc import Mapping
from dataclasses import dataclass, field
from pkgutil import resolve_name
from typing import Any

import msgspec
from msgspec import Struct

from sitelore.errors import InvalidInput
from sitelore.methods.method import Method
from sitelore.models.roles import Models

DEFAULT_METHOD = "fast"
METHODS = {
    "fast": "fast:Fast",
    "guided": "assisted.guided:Guided",
    "deep": "assisted.deep:Deep",
    "no-retrieval": "paper.nothing:NoRetrieval",
    "rag-slices": "paper.rag:RagSlices",
    "rag-notes": "paper.rag:RagNotes",
    "agentrunbook-r": "paper.runbook_r:RunbookR",
    "codex": "paper.coding:Codex",
    "agentrunbook-c": "paper.coding:RunbookC",
}


@dataclass(frozen=True)
class Choice:
    """A method as a user names it. Options may be text, as a command line gives them."""

    name: str = DEFAULT_METHOD
    options: Mapping[str, Any] = field(default_factory=dict)
    models: Models | None = None  # None: those of the environment

    def make(self) -> Method[Any]:
        method = method_named(self.name)
        options = read_options(self.name, method.Options, self.options)
        return method(options, self.models or Models())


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
