"""A surface as data, its file, and what counts as a break.

A surface maps each owner (a function, command, route or object) to its members, and each member to
its traits. A member may be added at any time, and an input may come to accept more.

| Trait | Is | May later |
|---|---|---|
| `required` | An input that must be given | Go |
| `takes` | The types or values of an input; without it, any | Gain some, or go |
| `min...`, `max...` | A bound of an input | Widen, or go |
| `gives` | The types or values of an output | Lose some |
| Any other, such as `at` (a position) and `default` | A promise | Come, but not change or go |
"""

import json
import tomllib
from pathlib import Path

RELEASED = Path(__file__).with_name("released")

_HEADER = "# Written by `python -m tests.surface`, and never edited. ../snapshot.py explains it.\n"
_WIDTH = 100


def breaks(released, now):
    """Each way in which a program written against `released` could fail, in a line."""
    found = []
    for owner, members in released.items():
        if owner not in now:
            found.append(f"{owner} is gone")
            continue
        for name in {**members, **now[owner]}:
            faults = _faults(members.get(name), now[owner].get(name))
            found += [f"{owner}: {name} {fault}" for fault in faults]
    return found


def _faults(old, new):
    if new is None:
        return ["is gone"]
    if old is None:
        return ["is new and required"] if "required" in new else []
    return [
        f"had {_said(trait, old)}, and has {_said(trait, new)}"
        for trait in {**old, **new}
        if not _holds(trait, old.get(trait), new.get(trait))
    ]


def _holds(trait, old, new):
    is_demand = trait in ("required", "takes") or trait.startswith(("min", "max"))
    if old is None or new is None:
        return (new is None) == is_demand
    if trait == "takes":
        return _within(old, new)
    if trait == "gives":
        return _within(new, old)
    if trait.startswith("min"):
        return float(new) <= float(old)
    if trait.startswith("max"):
        return float(new) >= float(old)
    return new == old


def _within(some, others):
    allowed = others.split("|")
    return all(
        each in allowed
        or (each == "integer" and "number" in allowed)
        or (each.startswith('"') and "string" in allowed)
        for each in some.split("|")
    )


def _said(trait, traits):
    return f"`{trait} {traits[trait]}".strip() + "`" if trait in traits else f"no `{trait}`"


def literal(value):
    """A value as a trait holds it."""
    return json.dumps(value, separators=(",", ":"), default=str)


def dumps(surface):
    """As TOML. An owner lists its members, or names an earlier owner that has the same."""
    lines, first_with = [_HEADER], {}
    for owner, members in surface.items():
        entries = tuple(f"'{_entry(name, traits)}'," for name, traits in members.items())
        line = f"'{owner}' = [{' '.join(entries).rstrip(',')}]"
        if len(line) <= _WIDTH:
            lines.append(line)
        elif first_with.setdefault(entries, owner) != owner:
            lines.append(f"'{owner}' = '{first_with[entries]}'")
        else:
            lines += [f"'{owner}' = [", *_filled(entries), "]"]
    return "\n".join(lines) + "\n"


def _entry(name, traits):
    said = ", ".join(f"{trait} {value}".strip() for trait, value in traits.items())
    return f"{name}: {said}" if said else name


def _filled(entries):
    lines = [" "]
    for entry in entries:
        if lines[-1].strip() and len(lines[-1]) + len(entry) >= _WIDTH:
            lines.append(" ")
        lines[-1] += f" {entry}"
    return lines


def loads(text):
    written = tomllib.loads(text)
    return {
        owner: dict(map(_member, written[entries] if isinstance(entries, str) else entries))
        for owner, entries in written.items()
    }


def _member(entry):
    name, _, traits = entry.partition(": ")
    return name, dict(trait.partition(" ")[::2] for trait in traits.split(", ") if trait)
