"""Describes signatures, commands, schemas and JSON, each as a part of a surface."""

import inspect
from inspect import Parameter
from typing import get_args, is_typeddict

import click

from tests.surface.snapshot import literal

_BOUNDS = ("minimum", "maximum", "minLength", "maxLength", "minItems", "maxItems")
_JSON_TYPES = {str: "string", bool: "boolean", int: "number", float: "number"}


def of_function(owner, function):
    members = {}
    parameters = [p for p in inspect.signature(function).parameters.values() if p.name != "self"]
    for position, parameter in enumerate(parameters, 1):
        if parameter.kind is Parameter.VAR_KEYWORD:
            members |= _unpacked(parameter.annotation)
        elif parameter.kind is not Parameter.VAR_POSITIONAL and parameter.name[0] != "_":
            members[parameter.name] = _of_parameter(parameter, position)
    return {owner: members}


def _unpacked(annotation):
    """The keys of `**options: Unpack[Options]`."""
    return {
        name: {"required": ""} if name in keys.__required_keys__ else {}
        for keys in filter(is_typeddict, get_args(annotation))
        for name in keys.__annotations__
    }


def _of_parameter(parameter, position):
    traits = {} if parameter.kind is Parameter.KEYWORD_ONLY else {"at": str(position)}
    if parameter.kind is Parameter.POSITIONAL_ONLY:
        traits["takes"] = "no name"
    if parameter.default is Parameter.empty:
        traits["required"] = ""
    elif isinstance(parameter.default, str | int | float | tuple | None):
        traits["default"] = literal(parameter.default)
    return traits


def of_command(owner, command):
    """With all the commands under it."""
    context = click.Context(command, **command.context_settings)
    members, arguments = {}, 0
    for parameter in command.params:
        if isinstance(parameter, click.Argument):
            arguments += 1
            # Its name in the help tells two arguments that have changed places.
            name = parameter.human_readable_name.strip("[].")
            members[name] = {"at": str(arguments)} | _of_input(parameter)
        else:
            spellings = (*parameter.opts, *parameter.secondary_opts)
            members |= dict.fromkeys(spellings, _of_input(parameter))
    members |= {
        name: {"flag": ""} for name in command.context_settings.get("help_option_names", ())
    }
    surface = {owner: members}
    if isinstance(command, click.Group):
        for name in command.list_commands(context):
            surface |= of_command(f"{owner} {name}", command.get_command(context, name))
    return surface


def _of_input(parameter):
    info = parameter.to_info_dict()
    kind, is_flag = info["type"], info.get("is_flag")
    traits = {"required": ""} if parameter.required else {}
    if is_flag:
        traits["flag"] = ""
    elif "choices" in kind:
        traits["takes"] = "|".join(map(literal, kind["choices"]))
    elif kind["param_type"].startswith(("Int", "Float")):
        traits["takes"] = "integer" if kind["param_type"].startswith("Int") else "number"
        traits |= {end: str(kind[end]) for end in ("min", "max") if kind.get(end) is not None}
    if parameter.multiple or parameter.nargs == -1:
        traits["repeats"] = ""
    if info["default"] is not None and (info["default"] or not is_flag):
        traits["default"] = literal(info["default"])
    return traits


def of_schema(owner, schema, document, is_output=False):
    """An object's properties, and each object within as an owner of its own.

    `document` is what a `$ref` points into.
    """
    surface = {}
    for form in _forms(schema, document):
        for key, suffix in (("items", "[]"), ("additionalProperties", "{}")):
            if isinstance(form.get(key), dict):
                surface |= of_schema(owner + suffix, form[key], document, is_output)
        if form.get("type") == "object" or "properties" in form:
            members = surface.setdefault(owner, {})
            for name, inner in form.get("properties", {}).items():
                is_required = name in form.get("required", ())
                members[name] = of_value(inner, document, is_required, is_output)
                surface |= of_schema(f"{owner} {name}", inner, document, is_output)
    return surface


def of_value(schema, document, is_required=False, is_output=False):
    traits = {"always" if is_output else "required": ""} if is_required else {}
    if types := _types(schema, document):
        traits["gives" if is_output else "takes"] = "|".join(types)
    if not is_output:
        for form in _forms(schema, document):
            traits |= {bound: f"{form[bound]:.12g}" for bound in _BOUNDS if bound in form}
        if schema.get("default") is not None:
            traits["default"] = literal(schema["default"])
    return traits


def _types(schema, document):
    """Empty if any will do."""
    types = []
    for form in _forms(schema, document):
        if values := form.get("enum", [form["const"]] if "const" in form else []):
            types += map(literal, values)
        elif form.get("type") == "array":
            types += [f"{each}[]" for each in _types(form.get("items", {}), document)] or ["array"]
        elif kind := form.get("type"):
            types += [kind] if isinstance(kind, str) else kind
        else:
            return []
    return list(dict.fromkeys(types))


def _forms(schema, document):
    if "$ref" in schema:
        target = document
        for key in schema["$ref"].split("/")[1:]:
            target = target[key]
        return _forms(target, document)
    if "anyOf" in schema and "type" not in schema:
        return [form for each in schema["anyOf"] for form in _forms(each, document)]
    return [schema]


def of_json(owner, *values):
    """The keys that some outputs have, and the types seen under each. Null tells no type."""
    surface = {owner: {}}
    if objects := [value for value in values if isinstance(value, dict)]:
        for name in dict.fromkeys(name for each in objects for name in each):
            inner = [each[name] for each in objects if each.get(name) is not None]
            types = sorted({_JSON_TYPES.get(type(each), type(each).__name__) for each in inner})
            surface[owner][name] = {"gives": "|".join(types)} if types else {}
            surface |= of_json(f"{owner} {name}", *inner)
    if entries := [entry for value in values if isinstance(value, list) for entry in value]:
        surface |= of_json(f"{owner}[]", *entries)
    return {owner: members for owner, members in surface.items() if members}
