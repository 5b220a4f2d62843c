"""The surface that a Python program sees. A type that is not exported is named by the way to it."""

import dataclasses
import inspect
from importlib import import_module
from types import SimpleNamespace
from typing import get_args, get_type_hints

from sitelore import Advice, Answer, Models, Pack
from sitelore.recording import record, record_env
from tests.surface.shapes import of_function

_MODULES = ("sitelore", "sitelore.recording", "sitelore.bench")
_UNDOCUMENTED = {Models: {"role", "has", "chat", "embedder"}, Answer: {"__init__"}}
_PROTOCOLS = {
    *("__init__", "__str__", "__bool__", "__iter__", "__add__", "__getattr__"),
    *("__enter__", "__exit__", "__aenter__", "__aexit__"),
}


def library():
    surface = {}
    for module in map(import_module, _MODULES):
        exports = {name: getattr(module, name) for name in module.__all__}
        surface[f"import {module.__name__}"] = {n: _nature(each) for n, each in exports.items()}
        for name, export in exports.items():
            surface |= of_class(name, export) if inspect.isclass(export) else _call(name, export)
    # `ask` hands its other keywords to `query`, and an answer gets its pack when it is made.
    keywords = {name: {} for name in surface["Memory.query()"]}
    surface["Memory.ask()"] = keywords | surface["Memory.ask()"]
    surface["Answer"] |= _attributes(Answer(Pack(question="", items=(), tokens=0), None), "pack")
    for name in ("steps", "pitfalls", "notes"):
        entry = get_args(get_type_hints(Advice)[name])[0]
        surface[f"Advice.{name}[]"] = {field.name: {} for field in dataclasses.fields(entry)}
    return surface | _recordings()


def _recordings():
    surface = {}
    for kind in get_args(inspect.signature(record).return_annotation):
        name = "async with record()" if hasattr(kind, "__aenter__") else "with record()"
        surface |= of_class(name, kind, is_made_by_users=False)
    env = record_env(SimpleNamespace(unwrapped=None), None)
    surface |= of_class("record_env(...)", type(env), is_made_by_users=False)
    surface["record_env(...)"] |= _attributes(env, "trajectory")
    return surface


def of_class(owner, kind, is_made_by_users=True):
    if issubclass(kind, Exception):
        return {owner: {f"a {base.__name__}": {} for base in kind.__mro__[1:-3]}}
    surface = {owner: {}}
    if dataclasses.is_dataclass(kind):
        surface[owner] = {f.name: {} for f in dataclasses.fields(kind) if f.name[0] != "_"}
    hidden = _UNDOCUMENTED.get(kind, set()) | (set() if is_made_by_users else {"__init__"})
    own = {name: each for base in kind.__mro__[-2::-1] for name, each in vars(base).items()}
    for name, member in own.items():
        if name in hidden or (name[0] == "_" and name not in _PROTOCOLS):
            continue
        if name == "__init__":
            surface |= _call(owner, member)
        elif isinstance(member, property):
            surface[owner][name] = {"settable": ""} if member.fset else {}
        elif inspect.isroutine(member):
            surface[owner][name] = _nature(getattr(kind, name))
            if name[0] != "_":
                surface |= _call(f"{owner}.{name}", getattr(kind, name))
    return surface


def _call(name, function):
    return of_function(f"{name}()", function)


def _nature(thing):
    if inspect.isclass(thing):
        return {"is": "class"}
    return {"is": "async def" if inspect.iscoroutinefunction(thing) else "def"}


def _attributes(instance, *names):
    return {name: {} for name in names if hasattr(instance, name)}
