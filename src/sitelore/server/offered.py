"""Which methods and options a request may choose: none that names a file, a program or a host."""

from collections.abc import Mapping
from typing import Any

from msgspec import inspect
from msgspec.structs import fields

from sitelore.errors import InvalidInput
from sitelore.methods.registry import Choice, method_named
from sitelore.models.roles import Models

_HARMLESS = (
    inspect.BoolType,
    inspect.IntType,
    inspect.FloatType,
    inspect.NoneType,
    inspect.LiteralType,
    inspect.EnumType,
)


def offered(name: str, options: Mapping[str, Any], models: Models) -> Choice:
    method = method_named(name)
    if method.runs_programs:
        raise InvalidInput(f"a server does not offer {name}; run it where the store is")
    given = {key.replace("-", "_") for key in options}
    for field in fields(method.Options):
        if field.name in given and not _is_harmless(inspect.type_info(field.type)):
            raise InvalidInput(f"a server does not take the option {field.name}; leave it out")
    return Choice(name, options, models)


def _is_harmless(kind: inspect.Type) -> bool:
    if isinstance(kind, inspect.Metadata):
        return _is_harmless(kind.type)
    if isinstance(kind, inspect.UnionType):
        return all(map(_is_harmless, kind.types))
    return isinstance(kind, _HARMLESS)
