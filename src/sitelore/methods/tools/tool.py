"""A tool is a struct: its name, docstring and fields are all that a model is told of it."""

import inspect
import re
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from typing import Annotated, Any, Generic, TypeAlias, TypeVar

import msgspec
from msgspec import Meta, Struct

from sitelore.errors import InvalidInput
from sitelore.evidence import Item
from sitelore.models.vectors import Vector
from sitelore.store.backend import Haystack
from sitelore.trajectory import well_formed

Embed: TypeAlias = Callable[[str], Vector | None]
Call = TypeVar("Call", bound=Struct, covariant=True)

PageNumber = Annotated[int, Meta(ge=1, description="Which page of the results.")]
StateName = Annotated[str, Meta(description="A citation as results print it: RUN:STATE.")]


@dataclass(frozen=True)
class Explorer:
    haystack: Haystack
    embed: Embed


class Exploration(Struct, frozen=True):
    def run(self, explorer: Explorer) -> list[Item]:
        raise NotImplementedError


class Tool(Generic[Call]):
    def __init__(self, call: type[Call]) -> None:
        self._call = call
        self.name = re.sub(r"(?<!^)(?=[A-Z])", "_", call.__name__).lower()
        self.description = " ".join(inspect.cleandoc(call.__doc__ or "").split())
        self.schema = schema_of(call)

    def read(self, arguments: object) -> Call:
        """Null stands for an argument that is not given."""
        takes = f"it takes {', '.join(self._call.__struct_fields__)}"
        if not isinstance(arguments, Mapping):
            raise InvalidInput(f"the arguments of {self.name} are not a JSON object; {takes}")
        if unknown := [key for key in arguments if key not in self._call.__struct_fields__]:
            raise InvalidInput(f"{self.name} has no argument {unknown[0]!r:.80}; {takes}")
        given = {key: self._meant(key, v) for key, v in arguments.items() if v is not None}
        try:
            return msgspec.convert(given, self._call, strict=False)
        except ValueError as error:
            raise InvalidInput(f"an argument of {self.name} is wrong ({error}); {takes}") from None

    def _meant(self, key: str, value: object) -> object:
        """Forgives a number for a text, and one text for a list."""
        field = self.schema["properties"][key]
        if value not in field.get("enum", [value]):
            choices = ", ".join(field["enum"])
            raise InvalidInput(f"the {key} of {self.name} is {value!r:.80}; choose from {choices}")
        if type(value) is int and field.get("type") == "string":
            return str(value)
        if not isinstance(value, str):
            return value
        return [well_formed(value)] if field.get("type") == "array" else well_formed(value)


def by_name(*calls: type[Call]) -> dict[str, Tool[Call]]:
    return {tool.name: tool for tool in map(Tool, calls)}


def tool_named(tools: Mapping[str, Tool[Call]], name: str) -> Tool[Call]:
    if name not in tools:
        raise InvalidInput(f"there is no tool {name!r:.80}; choose from {', '.join(tools)}")
    return tools[name]


def schema_of(shape: type[Struct]) -> dict[str, Any]:
    """A JSON schema with no references, which not every server or client can follow."""
    whole = msgspec.json.schema(shape)

    def inlined(node: Any) -> Any:
        if isinstance(node, list):
            return [inlined(member) for member in node]
        if not isinstance(node, dict):
            return node
        if "$ref" in node:
            named = whole["$defs"][node["$ref"].rpartition("/")[2]]
            node = {key: named[key] for key in ("type", "properties", "required")}
            node["additionalProperties"] = False
        elif "enum" in node:
            node = {"type": "string", **node}
        return {key: inlined(value) for key, value in node.items()}

    schema: dict[str, Any] = inlined(whole)
    return schema
